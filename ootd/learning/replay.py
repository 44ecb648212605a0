"""Every real step of a run."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from torch import Tensor

from ootd.games.episode import Step
from ootd.learning.exploration import Kind
from ootd.learning.records import Record
from ootd.learning.settings import LearningSettings
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.language import Language

_MISTAKES = 256


class Replay:
    """Keeps episodes as text, candidates, rewards and optional graphs, and teaches `language`."""

    def __init__(self, language: Language, commands: CommandFilter) -> None:
        self._language, self._filter = language, commands
        self._arrivals: list[tuple[int, Record]] = []
        self._latest: dict[int, Record] = {}
        self._moves: list[Record] = []
        self._paying: list[Record] = []
        self._revealing: list[Record] = []
        self._mistaken: deque[Record] = deque(maxlen=_MISTAKES)
        self.tried: Counter[Kind] = Counter()

    def __len__(self) -> int:
        """The number of moves, which leaves out the openings."""
        return len(self._moves)

    def extend(self, steps: Mapping[int, Step]) -> None:
        """Keep the next step of each seat's episode."""
        for seat, step in steps.items():
            step = replace(step, commands=tuple(self._filter.apply(step.commands)))
            self._language.learn(step.text, [step.action, *step.commands])
            previous = None if step.action == RESTART else self._latest[seat]
            record = self._latest[seat] = Record.of(step, previous, self._language)
            self._arrivals.append((seat, record))
            if previous:
                first, template, _ = record.percept.action.tolist()
                self.tried[template, self._language.slots(record.percept.names)[first]] += 1
                self._moves.append(record)
                if step.reward or step.ended:
                    self._paying.append(record)
                if record.reveals:
                    self._revealing.append(record)

    def sample(self, settings: LearningSettings, random: np.random.Generator) -> list[Record]:
        """A batch of moves, with shares kept for paying, revealing and mistaken ones."""
        count = settings.batch_size
        each, again = int(count * settings.notable_share / 2), int(count * settings.mistaken_share)
        pools: list[tuple[Sequence[Record], int]] = [
            (self._paying, each),
            (self._revealing, each),
            (self._mistaken, again),
            (self._moves, count - 2 * each - again),
        ]
        return [r for pool, size in pools for r in _draw(pool or self._moves, size, random)]

    def note_mistake(self, moves: Sequence[Record], errors: Tensor) -> None:
        """Serve the move with the largest error more often for a while."""
        self._mistaken.append(moves[int(errors.argmax())])

    def forget_mistakes(self) -> None:
        self._mistaken.clear()

    def sample_sequences(
        self, count: int, length: int, random: np.random.Generator
    ) -> list[list[Record]]:
        """Runs of steps in order of play, cut short where an episode began."""
        ends = _draw(self._moves, count, random)
        return [list(islice(end.history(), length))[::-1] for end in ends]

    def to_json(self) -> list[Any]:
        def graph(record: Record) -> Any:
            return None if record.edges is None else sorted(record.graph(self._language))

        return [[seat, vars(r.step) | {"graph": graph(r)}] for seat, r in self._arrivals]

    def restore(self, saved: list[Any]) -> None:
        """Fill an empty replay, and teach its language, as the saved one was."""
        for seat, fields in saved:
            graph = None if fields["graph"] is None else frozenset(map(tuple, fields["graph"]))
            self.extend({seat: Step(**fields | {"graph": graph})})


def _draw(pool: Sequence[Record], count: int, random: np.random.Generator) -> list[Record]:
    return [pool[index] for index in random.integers(len(pool), size=count)]
