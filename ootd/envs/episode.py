"""What a game says, step by step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ootd.envs.protocol import Game, Info
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.schema import Graph, Schema


@dataclass(frozen=True)
class Step:
    """A command and the game's answer. An opening stands as the answer to `RESTART`."""

    action: str
    text: str
    commands: tuple[str, ...]
    reward: float = 0.0
    won: bool = False
    lost: bool = False
    max_score: float = 1.0
    graph: Graph | None = None
    """The true facts after the step, if the game gives them. In the replay, the step's labels."""
    goal: Graph = frozenset()
    last: bool = False
    """No step can follow, even if the game is neither won nor lost."""
    listed: bool = True
    """False in a game that is played from text alone. Its `commands` are then only labels."""
    padded: tuple[str, ...] = ()
    """A list that the player is shown in place of the `commands`."""
    foreign: bool = False
    """The `action` was not among the game's candidates."""
    chosen: bool = True
    """False if the `action` was played in place of the player's choice."""
    opens: bool = False
    """The step is a game's opening."""
    terminated: bool = False
    """The game itself has ended, and not just the time for it, even if neither won nor lost."""

    @staticmethod
    def opening(text: str, info: Info) -> "Step":
        """From what an environment's `reset` gave."""
        return replace(Step.answer(RESTART, text, 0, False, False, info), opens=True)

    @staticmethod
    def answer(
        command: str, text: str, reward: float, terminated: bool, truncated: bool, info: Info
    ) -> "Step":
        """From what an environment's `step` gave."""
        won = bool(info.get("won"))
        return Step(
            command,
            text,
            tuple(info["admissible_commands"]),
            reward,
            won,
            bool(info.get("lost", terminated and not won)),
            info.get("max_score", 1),
            as_graph(info["facts"]) if "facts" in info else None,
            as_graph(info.get("goal", ())),
            bool(terminated or truncated),
            terminated=bool(terminated),
        )

    @property
    def ended(self) -> bool:
        return self.won or self.lost or self.terminated

    @property
    def is_final(self) -> bool:
        return self.last or self.ended

    def filtered(self, by: CommandFilter) -> "Step":
        commands, padded = tuple(by.apply(self.commands)), tuple(by.apply(self.padded))
        return replace(self, commands=commands, padded=padded)

    def with_goal_apart(self, schema: Schema | None) -> "Step":
        """Move the facts that record a goal, as TextWorld's do, from `graph` to `goal`."""
        if not schema or self.graph is None:
            return self
        facts = frozenset(fact for fact in self.graph if fact[1] not in schema.goal_relations)
        return replace(self, graph=facts, goal=self.goal or schema.goal_in(self.graph))

    @property
    def shown(self) -> tuple[str, ...] | None:
        """The candidates that the player is given."""
        return (self.padded or self.commands) if self.listed else None


def as_graph(triples: Iterable[Sequence[str]]) -> Graph:
    return frozenset((subject, relation, target) for subject, relation, target in triples)


@dataclass(eq=False)
class Episode:
    """One play of a game, from its opening."""

    game: Game
    steps: list[Step] = field(default_factory=list)

    @property
    def moves(self) -> int:
        return len(self.steps) - 1

    def score(self, moves: int | None = None) -> float:
        """Points over the maximum, times 100, after that many moves or after all."""
        steps = self.steps if moves is None else self.steps[: moves + 1]
        return 100 * sum(step.reward for step in steps) / self.steps[0].max_score
