"""Finding a world's names: in its commands, and then in the clauses that name the same things."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ootd.envs.episode import Step
from ootd.learning.finding.clauses import ARTICLES, SLOT, Words, bare, sentences, shape
from ootd.text.kinds import kind_of
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise_phrase

MAX_WORDS = 5
"""Of a name."""
MAX_NAMES = 3
"""Of a command or a clause."""
NO_NAMES = Lexicon(())

_USUALLY = 0.8
_TOLD = 0.6  # the share of a name's first uses in an episode before which the text has told it
_MIN_FILLERS, _MIN_LAST_FILLERS = 5, 2  # a place before the last may hold "in" or "on"
_MIN_OPEN_FILLERS = 10  # kinds that a clause must have named, for it to bring new names
_MAX_UNNAMED = 0.02  # the share of its uses in which it may have had something else
_Run = tuple[str, ...]
"""Words of a command, as spaces divide them."""


def lexicon_of(names: Collection[str]) -> Lexicon:
    return Lexicon(names, any(kind_of(name) != name for name in names), MAX_NAMES)


def names_in_commands(episodes: Iterable[Sequence[Step]]) -> set[str]:
    """A name is a run of a command's words that the text has told, and whose place takes others.

    The commands are the candidates and, where there are none, those that were not `foreign`.
    """
    evidence = _Evidence()
    for steps in episodes:
        evidence.add(steps)
    names = set(_names_after([(words[:1], words[1:]) for words in evidence.commands], evidence))
    inner = Lexicon(names)
    return {name for name in names if not _joins_names(name, inner)}


class _Evidence:
    """How the texts use the runs of words that commands have."""

    def __init__(self) -> None:
        self.commands: dict[_Run, None] = {}
        self._used, self._told = Counter[_Run](), Counter[_Run]()
        self._ending: set[Words] = set()  # the runs that end a part of a sentence, or a command
        self._with_article: set[Words] = set()
        self._spaced: dict[str, str] = {}

    def add(self, steps: Sequence[Step]) -> None:
        told, met = "", set[str]()
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            told += self._read(step.text)
            played = [following.action] if following and not following.foreign else []
            for command in step.commands or played:
                if command not in met:
                    met.add(command)
                    self._use(tuple(normalise_phrase(command).split()), told)

    def _read(self, text: str) -> str:
        """Its tokens, between spaces."""
        if text not in self._spaced:
            parts = [part for parts in sentences(text, NO_NAMES) for part in parts]
            for part in parts:
                for start, end in spans(len(part)):
                    if end == len(part):
                        self._ending.add(part[start:])
                    if start and part[start - 1] in ARTICLES:
                        self._with_article.add(part[start:end])
            self._spaced[text] = "".join(f" {' '.join(part)} ," for part in parts)
        return self._spaced[text]

    def _use(self, words: _Run, told: str) -> None:
        self.commands[words] = None
        for start, end in spans(len(words)):
            run, tokens = words[start:end], _tokens(words[start:end])
            self._used[run] += 1
            self._told[run] += f" {' '.join(tokens)} " in told
            if end == len(words):
                self._ending.add(tokens)

    def longest(self, words: _Run) -> _Run:
        """The longest start of those words that could be a name."""
        for run in (words[:end] for end in range(min(len(words), MAX_WORDS), 0, -1)):
            is_told = self._told[run] >= _TOLD * self._used[run]
            if is_told and _tokens(run) in self._ending and _may_begin(run[0]):
                return run
        return ()

    def has_article(self, run: _Run) -> bool:
        return _tokens(run) in self._with_article


def _names_after(commands: Sequence[tuple[_Run, _Run]], evidence: _Evidence) -> Iterator[str]:
    """Each command is its form so far, and its words that are left. All are read left to right."""
    by_form: dict[_Run, list[_Run]] = defaultdict(list)
    for form, rest in commands:
        if rest:
            by_form[form].append(rest)
    further = []
    for form, rests in by_form.items():
        runs = {rest: evidence.longest(rest) for rest in rests}
        usual, count = Counter(rest[0] for rest in runs).most_common(1)[0]
        is_fixed = len(runs) > 2 and count >= _USUALLY * len(runs)
        fillers = len({*runs.values()} - {()})
        for rest, run in runs.items():
            is_kind = len(run) == 2 and run[1].isdecimal()
            is_word = is_fixed and rest[0] == usual and not is_kind
            needed = _MIN_LAST_FILLERS if run == rest else _MIN_FILLERS
            if run and not is_word and (fillers >= needed or evidence.has_article(run)):
                yield " ".join(run)
                further.append(((*form, SLOT), rest[len(run) :]))
            else:
                further.append(((*form, rest[0]), rest[1:]))
    yield from _names_after(further, evidence) if further else ()


def _joins_names(name: str, lexicon: Lexicon) -> bool:
    """As "pen on desk" does, if the text has no articles."""
    words = name.split()
    cuts = range(1, len(words))
    has_first = any(" ".join(words[:cut]) in lexicon.names for cut in cuts)
    return has_first and any(" ".join(words[cut:]) in lexicon.names for cut in cuts)


def open_shapes(texts: Iterable[str], lexicon: Lexicon) -> frozenset[Words]:
    """The shapes of parts in whose slots anything is a name, as in "there is a {}".

    Where names have numbers, the number shows a name, so any shape with many fillers will do.
    """
    parts = _parts(texts, lexicon)
    kinds: dict[Words, set[str]] = defaultdict(set)
    named = Counter[Words]()
    for part, count in parts.items():
        kinds[shape(part, lexicon)].update(map(kind_of, filter(lexicon.has_thing, part)))
        named[shape(part, lexicon)] += count
    varied = frozenset(form for form in kinds if len(kinds[form]) >= _MIN_OPEN_FILLERS)
    if lexicon.numbered:
        return varied
    unnamed = Counter[Words]()
    for part, count in parts.items():
        unnamed.update({form: count for form, _ in _fillings(part, lexicon, varied)})
    worded = (form for form in varied if {*bare(form)} != {SLOT})
    return frozenset(form for form in worded if unnamed[form] <= _MAX_UNNAMED * named[form])


def names_in_texts(texts: Iterable[str], lexicon: Lexicon, shapes: frozenset[Words]) -> set[str]:
    """The new names that stand in the slots of those `shapes`."""
    parts = _parts(texts, lexicon) if shapes else ()
    return {name for part in parts for _, name in _fillings(part, lexicon, shapes)}


def _parts(texts: Iterable[str], lexicon: Lexicon) -> Mapping[Words, int]:
    return Counter(part for text in texts for parts in sentences(text, lexicon) for part in parts)


def _fillings(
    part: Words, lexicon: Lexicon, shapes: frozenset[Words]
) -> Iterator[tuple[Words, str]]:
    """The `shapes` that a part would have if runs of its words were names, and each such name."""
    whole = shape(part, lexicon)
    for form in sorted(form for form in shapes if {*form} <= {*whole, SLOT}):
        for runs in _runs_for(form, whole, 0):
            names = [part[run] for run in runs]
            if all(name[-1].isdecimal() == lexicon.numbered and is_wordy(name) for name in names):
                yield from ((form, " ".join(name)) for name in names)


def _runs_for(form: Words, whole: Words, start: int) -> Iterator[tuple[slice, ...]]:
    """Each way in which runs of words make the `whole` from `start` on into that form."""
    if not form or start == len(whole):
        yield from [()] if not form and start == len(whole) else ()
    elif form[0] == whole[start]:
        yield from _runs_for(form[1:], whole, start + 1)
    elif form[0] == SLOT:
        for end in range(start + 1, min(start + MAX_WORDS, len(whole)) + 1):
            if whole[end - 1] == SLOT:
                break
            yield from ((slice(start, end), *rest) for rest in _runs_for(form[1:], whole, end))


def is_wordy(run: Words) -> bool:
    """Whether it is spelt as a name could be."""
    return _may_begin(run[0]) and all(w.isalnum() and w not in ARTICLES for w in run)


def spans(length: int) -> Iterator[tuple[int, int]]:
    """The start and the end of each run that is short enough for a name."""
    for start in range(length):
        yield from ((start, end) for end in range(start + 1, min(start + MAX_WORDS, length) + 1))


def _may_begin(word: str) -> bool:
    return word not in ARTICLES and not word.isdecimal()


def _tokens(run: _Run) -> Words:
    return tuple(NO_NAMES.split(" ".join(run)))
