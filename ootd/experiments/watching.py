"""One episode, step by step, with what the agent believed, weighed and expected."""

from dataclasses import dataclass

import numpy as np

from ootd.agents.player import Player
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.planning.outlines import Branch, Departure
from ootd.text.schema import Graph, Triple
from ootd.world.belief import Belief, contents
from ootd.world.scores import LIKELY
from ootd.world.simulator import ImaginedStep


@dataclass(frozen=True)
class ShownOutcome:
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
    expected: ShownOutcome | None
    then: list["Option"]


@dataclass(frozen=True)
class ShownStep:
    step: Step
    score: float
    graph: list[Triple]
    goal: list[Triple]
    """The one that the agent was given, or else what it has read."""
    expected: ShownOutcome | None
    """Of the command that led here. None for the opening, and for one that the agent ignores."""
    real: ShownOutcome
    """The reward and the ending are the game's. The changes are those of the agent's belief."""
    options: list[Option]
    """The best first."""
    best: str
    """What the agent would play, even if it has no option."""
    plan: list[str]
    """The commands of the plan that it follows, from `best` on."""
    departure: list[str]
    """How the world differed from the last step's plan, if it did."""
    verdict: str = ""
    """Why the command that led here should have failed, if it should."""


class WatchedGame:
    """A game that is played, or a log's. The player plays with `world`."""

    def __init__(
        self, world: WorldModel, player: Player, opening: Step, goal: Graph | None = None
    ) -> None:
        self._world, self._player, self._goal = world, player, goal
        self.steps: list[ShownStep] = []
        player.reset(0, goal)
        self._advance(opening, None, "")

    def expect(self, command: str) -> ShownOutcome | None:
        """What the model expects of a command now, unless the agent never considers it."""
        if command not in self._belief.commands:
            return None
        return _imagined(self._belief, self._world.imagine(self._belief, command))

    def add(self, step: Step) -> None:
        verdict = self._world.check(self._belief, step.action)
        objection = str(verdict) if verdict.chance < LIKELY else ""
        self._advance(step, self.expect(step.action), objection)

    def _advance(self, step: Step, expected: ShownOutcome | None, verdict: str) -> None:
        last = self.steps[-1] if self.steps else None
        best = self._player.act({0: (step.text, step.shown)}, played={0: step.action})[0]
        belief = self._player.belief(0)
        assert belief
        self._belief, graph = belief, contents(belief).triples
        changes = _changes(frozenset(last.graph if last else ()), graph)
        has_goals = contents(belief).reader.vocabulary.schema.has_goals
        goal = self._goal or (belief.goal if has_goals else frozenset())
        outline = None if step.ended else self._player.outline(0)
        self.steps.append(
            ShownStep(
                step,
                step.reward + (last.score if last else 0),
                sorted(graph),
                sorted(goal),
                expected,
                ShownOutcome(*changes, step.reward, float(step.won), float(step.lost)),
                _options(outline, belief) if outline else [],
                best,
                [*outline.plan] if outline else [],
                _in_words(outline.departure) if outline and outline.departure else [],
                verdict,
            )
        )


def _options(branch: Branch, real: Belief | None = None) -> list[Option]:
    """Every command of the `real` belief at the root, and below it those that were tried."""
    options, commands = [], (real or branch.belief).commands
    for choice in np.argsort(-branch.values, kind="stable").tolist():
        child = branch.children.get(choice)
        if real or child:
            options.append(
                Option(
                    commands[choice],
                    float(branch.values[choice]),
                    None if branch.visits is None else int(branch.visits[choice]),
                    _imagined(branch.belief, child.step) if child and child.step else None,
                    _options(child) if child else [],
                )
            )
    return options


def _in_words(departure: Departure) -> list[str]:
    missing, unexpected, refused = departure
    lines = [f"expected {' '.join(fact)}" for fact in sorted(missing)]
    lines += [f"found {' '.join(fact)}" for fact in sorted(unexpected)]
    return lines or [f"{refused} now seems impossible or unsafe"]


def _imagined(before: Belief, step: ImaginedStep) -> ShownOutcome:
    changes = _changes(contents(before).triples, contents(step.belief).triples)
    return ShownOutcome(*changes, step.reward, step.won, step.lost, step.reveals)


def _changes(before: Graph, after: Graph) -> tuple[list[Triple], list[Triple]]:
    return sorted(after - before), sorted(before - after)
