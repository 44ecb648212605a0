"""Finding the names in a world's commands, with no list of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise_phrase

_USUALLY = 0.8
# How many different things a place in a command must take. Facts name nearly all things, and what
# is left is mostly a direction, of which there are few.
_FILLERS, _FILLERS_BESIDE_FACTS = 2, 11
_NOWHERE = Lexicon(())


class CommandMine:
    """A name is a run of words that the text has told by the time a command has it, and whose
    place in that command takes others too."""

    def __init__(self) -> None:
        self._commands: set[str] = set()
        self._listed: Counter[str] = Counter()  # of a word, or of a pair of words
        self._told: Counter[str] = Counter()

    def add(self, command: str, text: str) -> None:
        """When an episode first lists it. `text` is the tokens so far, between spaces."""
        self._commands.add(command)
        words = normalise_phrase(command).split()[1:]
        for run in (*words, *map(" ".join, pairwise(words))):
            self._listed[run] += 1
            self._told[run] += f" {' '.join(_NOWHERE.split(run))} " in text

    def naming(self, names: Iterable[str]) -> set[str]:
        """Those that a command has after its first word."""
        lexicon = Lexicon(names)
        rests = {normalise_phrase(command).partition(" ")[2] for command in self._commands}
        return {token for rest in rests for token in lexicon.split(rest)} & lexicon.names

    def names(self, known: set[str], has_facts: bool) -> dict[str, set[str]]:
        """The names in each command, of which the `known` ones need no finding."""
        lexicon = Lexicon(known)
        runs = {command: self._runs(command, lexicon) for command in self._commands}
        places: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for parts in runs.values():
            frame = ["" if run in known else run for run in parts]
            for at in range(1, len(parts)):
                places[(*frame[:at], "?", *frame[at + 1 :])].add(parts[at])
        min_fillers = _FILLERS_BESIDE_FACTS if has_facts else _FILLERS
        found = set(known)
        for pattern, fillers in places.items():
            is_last = pattern[-1] == "?"  # earlier places need more, as "in" and "on" are two
            if len(fillers) >= max(min_fillers, 2 if is_last else 5) or fillers & known:
                found |= {run for run in fillers if all(map(self._is_told, run.split()))}
        return {command: found.intersection(parts[1:]) for command, parts in runs.items()}

    def _runs(self, command: str, known: Lexicon) -> list[str]:
        """Its first word, its known names, and the other words in runs that the text has too."""
        runs: list[str] = []
        phrase, end = normalise_phrase(command), 0
        for token in known.split(phrase):
            start = phrase.index(token, end)
            is_free = len(runs) > 1 and runs[-1] not in known and token not in known
            if is_free and (start == end or self._is_told(f"{runs[-1].split()[-1]} {token}")):
                runs[-1] += phrase[end:start] + token
            else:
                runs.append(token)
            end = start + len(token)
        return runs

    def _is_told(self, run: str) -> bool:
        return self._told[run] >= _USUALLY * max(self._listed[run], 1)
