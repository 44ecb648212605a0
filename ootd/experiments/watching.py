"""One episode, step by step, with what the agent believed, weighed and expected."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ootd.games.episode import Step
from ootd.games.pool import GamePool
from ootd.models.belief import Belief, Floats
from ootd.models.world import WorldModel
from ootd.planning.lookahead import Branch
from ootd.planning.player import Player
from ootd.text.schema import Graph, Triple


@dataclass(frozen=True)
class Outcome:
    """What a command did, or what the model expects of it. The last three are chances."""

    added: list[Triple]
    removed: list[Triple]
    reward: float
    won: float
    lost: float
    reveals: float | None = None


@dataclass(frozen=True)
class Option:
    """A command, with those that the search tried after it."""

    command: str
    value: float
    visits: int | None
    """None without a search."""
    expected: Outcome | None
    then: list["Option"]


@dataclass(frozen=True)
class Frame:
    step: Step
    score: float
    graph: list[Triple]
    goal: list[Triple]
    expected: Outcome | None
    """Of the command that led here. None for the opening, and for one that the agent ignores."""
    real: Outcome
    """The reward and the ending are the game's. The changes are those of the agent's belief."""
    options: list[Option]
    """The best first."""


class Watch:
    """`frames` grows by one with each command."""

    def __init__(self, model: WorldModel, player: Player, pool: GamePool, game: Path) -> None:
        self._model, self._player, self._pool = model, player, pool
        self.frames: list[Frame] = []
        player.reset(0)
        self._advance(game, None)

    def expect(self, command: str) -> Outcome | None:
        """What the model expects of a command now, unless the agent never considers it."""
        if command not in self._thought.commands:
            return None
        before = self._thought.belief
        (after,), (outcome,) = self._model.imagine(
            [before], [self._thought.commands.index(command)]
        )
        return self._imagined(before, after, outcome)

    def play(self, command: str) -> None:
        expected = self.expect(command)
        self._player.commit(0, self._thought, command)
        self._advance(command, expected)

    def _advance(self, request: Path | str, expected: Outcome | None) -> None:
        self._pool.send({0: request})
        step = self._pool.receive()[0]
        thought = self._thought = self._player.think({0: (step.text, step.commands)})[0]
        graph, last = self._model.graph(thought.belief), self.frames[-1] if self.frames else None
        changes = _changes(frozenset(last.graph if last else ()), graph)
        goal_relations = self._model.language.schema.goal_relations
        root = self._player.outline(0) or Branch(thought.belief, None, thought.values, None, {})
        self.frames.append(
            Frame(
                step,
                step.reward + (last.score if last else 0),
                sorted(graph),
                sorted(triple for triple in graph if triple[1] in goal_relations),
                expected,
                Outcome(*changes, step.reward, float(step.won), float(step.lost)),
                [] if step.ended else self._options(root, thought.commands),
            )
        )

    def _options(self, branch: Branch, commands: list[str] | None = None) -> list[Option]:
        """Every one of the real `commands` at the root, and below it those that were tried."""
        options, belief = [], branch.belief
        for choice in np.argsort(-branch.values, kind="stable").tolist():
            child = branch.children.get(choice)
            if not commands and not child:
                continue
            spelt = self._model.language.spell(belief.commands[choice], belief.names)
            expected = None
            if child and child.outcome is not None:
                expected = self._imagined(belief, child.belief, child.outcome)
            options.append(
                Option(
                    commands[choice] if commands else spelt,
                    float(branch.values[choice]),
                    None if branch.visits is None else int(branch.visits[choice]),
                    expected,
                    self._options(child) if child else [],
                )
            )
        return options

    def _imagined(self, before: Belief, after: Belief, outcome: Floats) -> Outcome:
        return Outcome(*_changes(*map(self._model.graph, (before, after))), *outcome.tolist())


def _changes(before: Graph, after: Graph) -> tuple[list[Triple], list[Triple]]:
    return sorted(after - before), sorted(before - after)
