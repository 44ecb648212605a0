"""Facts as plain sentences, for a person or a language model to read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ootd.text.schema import IS, PLAYER, Triple

_HELD = "in", PLAYER
_MAX_QUOTED = 200  # characters


def quoted(text: str) -> str:
    plain = "".join(filter(str.isprintable, " ".join(text.split())))
    return f'"{plain:.{_MAX_QUOTED}}"'


def listed(phrases: Sequence[str], word: str = "and") -> str:
    *others, last = phrases
    return f"{', '.join(others)} {word} {last}" if others else last


def clauses(facts: Iterable[Triple]) -> list[str]:
    """Those of the player come first. Things of which the same holds share a clause."""
    subjects = defaultdict[tuple[str, str, bool], list[str]](list)
    for subject, relation, target in sorted(facts):
        subjects[relation, target, subject == PLAYER].append(subject)
    said = [
        clause
        for (relation, target, _), things in subjects.items()
        for clause in _clauses(things, relation, target)
    ]
    return sorted(said, key=lambda clause: not clause.startswith(f"the {PLAYER} "))


def sentences(facts: Iterable[Triple]) -> list[str]:
    return [f"T{clause[1:]}." for clause in clauses(facts)]


def _clauses(things: Sequence[str], relation: str, target: str) -> list[str]:
    if (relation, target) == _HELD:
        return [f"the {PLAYER} holds the {listed(things)}"]
    words, copula = relation.replace("_", " "), "are" if len(things) > 1 else "is"
    if relation == IS:
        return [f"the {listed(things)} {copula} {target}"]
    if target.isdecimal():
        return [f"the {words} of the {listed(things)} is {target}"]
    if words.partition(" ")[0].endswith("s"):  # a verb, as in "wants" or "has taken"
        return [f"the {thing} {words} the {target}" for thing in things]
    return [f"the {listed(things)} {copula} {words} the {target}"]
