"""A goal as users write it, turned into facts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

from ootd.errors import OotdError
from ootd.text import limits
from ootd.text.kinds import counted
from ootd.text.normalise import normalise_phrase
from ootd.text.places import can_hold
from ootd.text.reader import ARTICLES, Reader
from ootd.text.schema import IS, PLAYER, Graph, Triple

Goal = str | Iterable[str | Sequence[str]]
"""Facts, each as ("knife", "in", "fridge") or as "knife in fridge"."""
_EXAMPLE = 'such as "knife in fridge" or ("carrot", "is", "sliced")'
_DENIAL = re.compile(r"\b(not|no|never|cannot|nothing|out of|outside)\b|n['\u2019]t\b")
_JOINED = re.compile(r"\b(and|or)\b|[,;]")
_THE_PLAYER = re.compile(r"(\S+ )?(hands?|inventory)|i|me|you|myself|yourself|agent")


def read_goal(goal: object, reader: Reader) -> Graph:
    """Its facts, in the model's own words. One fact alone needs no list around it."""
    if isinstance(goal, str) or _is_one_fact(goal, reader):
        goal = [goal]
    if not isinstance(goal, Iterable) or isinstance(goal, bytes | Mapping):
        raise OotdError(f"goal must be a list of facts, {_EXAMPLE}, not {type(goal).__name__}.")
    return frozenset(_read(fact, reader) for fact in goal)


def named_in(goal: Graph, reader: Reader) -> list[str]:
    """The things and places that a goal speaks of."""
    ends = {_uncounted(end, reader) for fact in goal for end in fact[::2]}
    return sorted(ends.difference(reader.vocabulary.schema.constants))


def _uncounted(name: str, reader: Reader) -> str:
    return counted(name)[1] if reader.lexicon.numbered else name


def _is_triple(fact: Any) -> TypeGuard[Sequence[str]]:
    is_three = isinstance(fact, tuple | list) and len(fact) == 3
    return is_three and all(isinstance(part, str) for part in fact)


def _is_one_fact(goal: object, reader: Reader) -> bool:
    """Three strings are a triple, unless the second is a fact by itself."""
    return _is_triple(goal) and not _splits(goal[1][: limits.COMMAND], reader)


def _relation(words: str, reader: Reader) -> str | None:
    """Both "north of" and "is north of" stand for `north_of`."""
    plain = normalise_phrase(words.replace("_", " "))
    spelt = {name.replace("_", " "): name for name in reader.vocabulary.schema.fact_relations}
    plain = IS + plain[3:] if plain.partition(" ")[0] == "are" and plain not in spelt else plain
    return spelt.get(plain) or spelt.get(plain.removeprefix(f"{IS} "))


def _name(words: str, reader: Reader) -> str:
    name = reader.lexicon.respelt(normalise_phrase(words))
    first, _, rest = name.partition(" ")
    return rest if first in ARTICLES and rest and name not in reader.lexicon else name


def _read(fact: object, reader: Reader) -> Triple:
    if isinstance(fact, str):
        limits.check(len(fact), limits.COMMAND, "characters in a fact", "Shorten it")
        splits = _splits(fact.strip().rstrip(".!,;"), reader)
    elif _is_triple(fact):
        limits.check(sum(map(len, fact)), limits.COMMAND, "characters in a fact", "Shorten it")
        splits = [fact]
    else:
        raise OotdError(f"A goal holds facts, {_EXAMPLE}. {fact!r} is not one.")
    found = [
        (_name(subject, reader), relation, _name(target, reader))
        for subject, words, target in splits
        if (relation := _relation(words, reader))
    ]
    known = [
        triple
        for triple in found
        if all(reader.knows(_uncounted(name, reader)) for name in triple[::2])
    ]
    if not known:
        _check_wording(fact, reader)
    if not found:
        relations = ", ".join(reader.vocabulary.schema.fact_relations)
        raise OotdError(
            f"{fact!r} needs two names, and between them a relation of this model: {relations}."
        )
    if len(known or found) > 1:
        ways = " or as ".join(map(repr, known or found))
        raise OotdError(f"{fact!r} can be read as {ways}. Give one fact at a time, as a triple.")
    triple = (known or found)[0]
    _check_names(triple, reader)
    _check_kind(triple, reader)
    for name in (_uncounted(end, reader) for end in triple[::2] if isinstance(fact, str)):
        if not reader.knows(name) and any(map(reader.knows, reader.lexicon.split(name))):
            raise OotdError(
                f"In {fact!r}, {name!r} is a known name with other words. Write just two names and "
                f"a relation. If it is a new name, give the fact as the triple {triple!r}."
            )
    return triple


def _check_wording(fact: str | Sequence[str], reader: Reader) -> None:
    """For words that would otherwise be taken for a part of a new name."""
    written = normalise_phrase(fact if isinstance(fact, str) else " ".join(fact)).rstrip(".!,;")
    schema = reader.vocabulary.schema
    for words in (*reader.lexicon.split(written), *schema.states, *schema.fact_relations):
        if words in reader.lexicon or " " in words:
            written = written.replace(words, "")
    if _DENIAL.search(written):
        raise OotdError(
            f"{fact!r} asks for something not to hold, which a goal cannot. Write what should "
            "hold instead: where the thing should be, or which state it should have."
        )
    if isinstance(fact, str) and _JOINED.search(written):
        raise OotdError(f"{fact!r} has more than one fact. Give one fact at a time, in a list.")


def _splits(fact: str, reader: Reader) -> list[Sequence[str]]:
    """Each way to find a relation between two names. Of "is in", neither word counts alone."""
    words = fact.split()
    spans = [
        (start, end)
        for start in range(1, len(words))
        for end in range(start + 1, min(start + 5, len(words)))
        if _relation(" ".join(words[start:end]), reader)
    ]
    return [
        [" ".join(part) for part in (words[:start], words[start:end], words[end:])]
        for start, end in spans
        if sum(first <= start and end <= last for first, last in spans) == 1
    ]


def _check_names(fact: Triple, reader: Reader) -> None:
    (subject, relation, target), vocabulary = fact, reader.vocabulary
    states, numbers = vocabulary.schema.states, vocabulary.schema.numbers
    if relation in vocabulary.schema.count_relations and target.isdecimal():
        if target not in numbers:
            raise OotdError(f"This model counts from 0 to {numbers[-1]}, and not to {target}.")
    elif relation == IS and target not in states:
        raise OotdError(f"This model has no state {target!r}. It has: {', '.join(states)}.")
    first, second = (
        PLAYER if _THE_PLAYER.fullmatch(name) and not reader.knows(name) else name
        for name in (subject, target)
    )
    if (first, second) != (subject, target):
        advice = _advice((first, relation, second), reader)
        raise OotdError(f"In the goal {' '.join(fact)!r}, the player is {PLAYER!r}.{advice}")
    for name in (subject,) if relation == IS else (subject, target):
        if name in states or not (reader.knows(name) or (name and vocabulary.usable_names([name]))):
            raise OotdError(
                f"In the goal {' '.join(fact)!r}, {name!r} cannot be a thing or a place. What is "
                'carried is "in player", and a state follows "is".'
            )


def _check_kind(fact: Triple, reader: Reader) -> None:
    """A model would never believe such a fact, and an agent would search for it in vain."""
    if not can_hold(fact, reader.vocabulary.places, reader.vocabulary.schema):
        raise OotdError(
            f"Training never had a fact like {' '.join(fact)!r}, so the model cannot tell when it "
            f"holds.{_advice(fact, reader)}"
        )


def _advice(fact: Triple, reader: Reader) -> str:
    """The fact if it can hold, or else those that can and that join the same two names."""
    (subject, _, target), vocabulary = fact, reader.vocabulary
    relations = [relation for relation in vocabulary.schema.fact_relations if relation != IS]
    ahead = [(subject, relation, target) for relation in relations]
    for facts in ([fact], ahead, [triple[::-1] for triple in ahead]):
        possible = [
            triple for triple in facts if can_hold(triple, vocabulary.places, vocabulary.schema)
        ]
        if possible:
            return f" Write {' or '.join(repr(' '.join(triple)) for triple in possible)}."
    return ""
