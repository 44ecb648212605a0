"""Finding the clause that says where the player is, and the commands that lead elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from statistics import fmean

from ootd.envs.episode import Step
from ootd.learning.finding.clauses import SLOT, Words, sentences
from ootd.learning.finding.names import NO_NAMES, is_wordy, spans
from ootd.text.normalise import normalise_phrase

_SAMPLE = 300  # episodes
_OPENINGS = 0.9  # the share of them that must tell the place
_CONTRAST = 0.15  # by which two texts of one place are more alike than texts of two
_MAX_DIRECTIONS = 12
_MIN_RETURNS = 3


@dataclass(frozen=True)
class Geography:
    """What a world says of the player's place. It is empty for one that says nothing."""

    clause: Words = ()
    """Such as "you are in the {}", in single words."""
    ways_back: Mapping[str, str] = field(default_factory=dict)
    """Each direction, with the one that leads back. That is "" if none does."""

    def place_in(self, text: str) -> str | None:
        """The place that a text describes, if it names just one."""
        return _only_filler(self.clause, _parts(text)) if self.clause else None

    def direction_of(self, command: str) -> str | None:
        last = normalise_phrase(command).rpartition(" ")[2]
        return last if last in self.ways_back else None


def find_geography(episodes: Sequence[Sequence[Step]]) -> Geography:
    """Openings tell the place, and a text repeats itself when the player comes back to one."""
    sample = episodes[:: len(episodes) // _SAMPLE + 1]
    parts = {step.text: _parts(step.text) for steps in sample for step in steps}
    opening = Counter[Words]()
    for first, *_ in sample:
        frames = Counter(frame for part in parts[first.text] for frame in _frames(part))
        opening.update(frame for frame, count in frames.items() if count == 1)
    usual = {frame for frame, count in opening.items() if count >= _OPENINGS * len(sample)}
    fillers: dict[Words, set[Words]] = defaultdict(set)
    alone = Counter[Words]()  # the texts that have it once, less those that have it more often
    for listed in parts.values():
        found = [(frame, part) for part in listed for frame in _frames(part) if frame in usual]
        for frame, part in found:
            fillers[frame].add(part)
        for frame, count in Counter(frame for frame, _ in found).items():
            alone[frame] += 1 if count == 1 else -1
    order = {
        frame: at for at, part in enumerate(parts[sample[0][0].text]) for frame in _frames(part)
    }
    ranked = sorted(fillers, key=lambda frame: (-alone[frame], order.get(frame, inf), -len(frame)))
    varied = (frame for frame in ranked if len(fillers[frame]) > 1)
    clause = next((frame for frame in varied if _contrast(frame, sample, parts) >= _CONTRAST), ())
    return Geography(clause, _ways_back(episodes, Geography(clause)))


def _parts(text: str) -> list[Words]:
    """The first of each sentence."""
    return [first for first, *_ in sentences(text, NO_NAMES)]


def _frames(part: Words) -> Iterator[Words]:
    for start, end in spans(len(part)):
        if end - start < len(part) and is_wordy(part[start:end]):
            yield (*part[:start], SLOT, *part[end:])


def _only_filler(clause: Words, parts: Sequence[Words]) -> str | None:
    start = clause.index(SLOT)
    after = len(clause) - start - 1
    runs = [
        part[start : len(part) - after]
        for part in parts
        if len(part) >= len(clause) and (*part[:start], SLOT, *part[len(part) - after :]) == clause
    ]
    return " ".join(runs[0]) if len(runs) == 1 and is_wordy(runs[0]) else None


def _contrast(
    clause: Words, episodes: Sequence[Sequence[Step]], parts: Mapping[str, list[Words]]
) -> float:
    """How much more the rest of a text is like an earlier one that had the same filler."""
    alike: dict[bool, list[float]] = {True: [], False: []}
    for steps in episodes:
        earlier: dict[str, set[Words]] = {}
        for step in steps:
            if filler := _only_filler(clause, parts[step.text]):
                rest = {part for part in parts[step.text] if not _only_filler(clause, [part])}
                for other, said in earlier.items():
                    if rest | said:
                        alike[other == filler].append(len(rest & said) / len(rest | said))
                earlier[filler] = rest
    return fmean(alike[True]) - fmean(alike[False]) if all(alike.values()) else 0.0


def _ways_back(episodes: Sequence[Sequence[Step]], geography: Geography) -> dict[str, str]:
    """A direction is the last word of a command that leads to a place which it does not name."""
    walks: list[list[tuple[str, str, str]]] = []  # from where, by which word, and to where
    for steps in episodes:
        told = [(step, place) for step in steps if (place := geography.place_in(step.text))]
        walks.append(
            [
                (start, command.rpartition(" ")[2], end)
                for (_, start), (step, end) in pairwise(told)
                if start != end and end not in (command := normalise_phrase(step.action))
            ]
        )
    used = Counter(word for walk in walks for _, word, _ in walk)
    returns: dict[str, Counter[str]] = defaultdict(Counter)
    for walk in walks:
        words = {(start, end): word for start, word, end in walk}
        for (start, end), word in words.items():
            if (end, start) in words:
                returns[word][words[end, start]] += 1

    def way_back(word: str) -> str:
        usual = (
            back for back, count in returns[word].items() if count >= 0.9 * returns[word].total()
        )
        return next(usual, "") if returns[word].total() >= _MIN_RETURNS else ""

    directions = sorted(word for word, count in used.items() if count >= _MIN_RETURNS)
    return {word: way_back(word) for word in directions if len(directions) <= _MAX_DIRECTIONS}
