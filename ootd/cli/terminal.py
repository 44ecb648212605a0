"""An episode in the terminal."""

import math
import re
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from ootd.experiments.watching import ShownOutcome, ShownStep
from ootd.screen import harmless
from ootd.text.grounding import unmet
from ootd.text.normalise import normalise_phrase, tidy
from ootd.text.schema import Triple

_PROMPT = "Your command (Enter for the best, ? lists, quit): "
_OPTIONS = 3
_NOTABLE = 0.05  # a smaller chance or reward is not worth a line


class TerminalView:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._goal: list[Triple] = []

    def arrival(self, shown: ShownStep) -> None:
        self._print(tidy(shown.step.text))
        if shown.verdict:
            self._print(f"  check: {shown.verdict}", "yellow")
        self._changes("belief", shown.real)
        if shown.goal != self._goal:
            self._goal = shown.goal
            self._print(f"  goal: {_listed(shown.goal) or 'none'}", "magenta")

    def options(self, shown: ShownStep) -> None:
        if shown.departure:
            self._print(f"  off the plan: {', '.join(shown.departure)}", "yellow")
        if shown.plan:
            self._print(f"  plan: {', '.join(shown.plan)}", "magenta")
        for option in [] if shown.plan else shown.options[:_OPTIONS]:
            visits = "" if option.visits is None else f"{option.visits:4} visits"
            self._print(f"  value {option.value:5.2f}{visits}  {option.command}", "dim")

    def ask(self, shown: ShownStep) -> str | None:
        """One of the game's candidates or, from text alone, any. None if the user stops."""
        listed = shown.step.listed
        known = shown.step.commands if listed else [option.command for option in shown.options]
        commands = {normalise_phrase(command): command for command in known}
        while True:
            try:
                typed = normalise_phrase(input(_PROMPT))
            except EOFError:
                return None
            if typed in commands or typed == "quit":
                return commands.get(typed)
            if not typed:
                return shown.best
            if not listed and typed != "?" and _is_move(typed):
                return typed
            source = "The game admits" if listed else "The model has"
            self._print(f"{source}: {', '.join(commands.values())}")

    def command(self, command: str, expected: ShownOutcome | None) -> None:
        self._print(f"\n> {command}", "bold cyan")
        if expected:
            figures = {
                "reward": expected.reward,
                "chance to win": expected.won,
                "chance to lose": expected.lost,
                "chance of news": expected.reveals or 0,
            }
            notable = [f"{name} {x:.2f}" for name, x in figures.items() if abs(x) >= _NOTABLE]
            self._print(f"  expected: {', '.join(notable) or 'no reward'}", "yellow")
            self._changes("expected", expected)

    def ending(self, shown: ShownStep, moves: int) -> None:
        how = "Won" if shown.step.won else "Lost" if shown.step.lost else "Stopped"
        scored = points(shown.score, shown.step.max_score)
        self._print(f"\n{how} after {moves} moves, with {scored}.", "bold")

    def verdict(self, shown: ShownStep) -> None:
        """Say whether the user's goal holds in the game's true facts."""
        left = sorted(unmet(frozenset(shown.goal), shown.step.graph or frozenset()))
        cause = "the game is lost" if shown.step.lost else _listed(left)
        self._print(f"Not reached: {cause}." if cause else "The goal is reached.", "bold")

    def _changes(self, label: str, outcome: ShownOutcome) -> None:
        for sign, triples, style in [("+", outcome.added, "green"), ("-", outcome.removed, "red")]:
            if triples:
                self._print(f"  {label} {sign} {_listed(triples)}", style)

    def _print(self, text: str, style: str = "") -> None:
        self._console.print(Text(harmless(text), style))


def _is_move(typed: str) -> bool:
    """The interpreter cuts a long line short, and has commands for files and for going back."""
    meta = {"save", "restore", "restart", "undo", "script", "transcript", "q", "quit"}
    return len(typed.encode()) <= 100 and meta.isdisjoint(re.findall(r"\w+", typed))


def points(score: float, max_score: float) -> str:
    """A game may have no points, or unlimited points."""
    limit = f" of {max_score:g}" if 0 < max_score < math.inf else ""
    return f"{score:g}{limit} points"


def _listed(triples: Iterable[Triple]) -> str:
    return ", ".join(map(" ".join, triples))
