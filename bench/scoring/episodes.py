"""One timed episode of an agent, and the figures of many."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol

import ootd
from ootd.text.goals import Goal
from scoring.options import Options

MAX_MOVES = 100
FORESEEN = 0.8
"""A win was foreseen if the model gave it a higher chance than this."""
Figures = dict[str, Any]


@dataclass(frozen=True)
class Move:
    text: str
    command: str
    """The agent's choice."""
    seconds: float


@dataclass(frozen=True)
class Outcome:
    game: str
    score: float
    """From 0 to 100."""
    won: bool
    moves: Sequence[Move]
    win_chance: float | None = field(default=None, kw_only=True)
    """The `won` that the agent imagined for its winning move, in a row that asks for it."""
    loss_chance: float | None = field(default=None, kw_only=True)
    """Likewise the `lost` of its losing move."""


class Games(Protocol):
    """A row's games, and how one is played. Both methods run in worker processes."""

    def find(self, options: Options, limit: int | None) -> Sequence[Any]:
        """The first `limit` games, or all. Raises `NotRun` if they cannot be had."""

    def play(self, agent: ootd.Agent, game: Any) -> Outcome: ...


class TimedAgent:
    """Starts an episode. It times moves in CPU seconds, which other processes do not add to."""

    def __init__(self, agent: ootd.Agent, goal: Goal | None = None) -> None:
        agent.reset(goal=goal)
        self._agent = agent
        self.moves: list[Move] = []

    def act(
        self, text: str, commands: Sequence[str] | None = None, played: str | None = None
    ) -> str:
        start = time.process_time()
        command = self._agent.act(text, commands, played)
        self.moves.append(Move(text, command, time.process_time() - start))
        return command


def imagined(agent: ootd.Agent, command: str) -> ootd.ImaginedStep:
    """The step of `command`, from the belief in which the agent last chose."""
    assert agent.belief is not None
    return agent.world.imagine(agent.belief, command)


def figures_of(outcomes: Sequence[Outcome]) -> Figures:
    wins = [len(outcome.moves) for outcome in outcomes if outcome.won]
    times = [(move.seconds, outcome.game) for outcome in outcomes for move in outcome.moves]
    slowest_move, slowest_game = max(times, default=(0.0, None))
    figures = {
        "games": len(outcomes),
        "score": fmean(outcome.score for outcome in outcomes),
        "won": len(wins),
        "moves_to_win": fmean(wins) if wins else None,
        "slowest_move": slowest_move,
        "slowest_game": slowest_game,
        "agent_seconds": sum(seconds for seconds, _ in times),
    }
    chances = [outcome.win_chance for outcome in outcomes if outcome.win_chance is not None]
    if chances:
        figures["wins_foreseen"] = fmean(chance > FORESEEN for chance in chances)
    risks = [outcome.loss_chance for outcome in outcomes if outcome.loss_chance is not None]
    if risks:
        figures |= {"lost": len(risks), "losses_foreseen": sum(risk > 0.5 for risk in risks)}
    return figures
