"""Where each name stood in the facts of training, which tells the kinds of fact that can hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from ootd.text.kinds import counted, kind_of
from ootd.text.schema import ASKED, IS, Schema, Triple

Places = Mapping[str, Set[str]]
"""For each name, places such as "_ in", "on _" and "_ is open"."""
_ALIKE = 0.75  # the share of a name's places that another must have to stand for it


def note(places: dict[str, set[str]], facts: Iterable[Triple], schema: Schema) -> None:
    """A fact that a text has asked for counts too."""
    for subject, relation, target in facts:
        if schema.learned or relation not in schema.goal_relations:
            for name, place in _places((subject, relation.removeprefix(ASKED), target)):
                places.setdefault(name, set()).add(place)


def joined(*records: Places) -> Places:
    places: dict[str, set[str]] = defaultdict(set)
    for record in records:
        for name in record:
            places[name] |= record[name]
    return dict(places)


def can_hold(fact: Triple, places: Places, schema: Schema) -> bool:
    """Whether training had each of its names in that place, or a name that was used much alike.

    A new name could be like any thing. With no record at all, every fact can hold.
    """
    things = [places[name] for name in places if name not in schema.constants]

    def fits(name: str, place: str) -> bool:
        used = places.get(name, frozenset())
        peers = [used] if name in schema.constants else things
        return any(place in peer and len(used & peer) >= _ALIKE * len(used) for peer in peers)

    return not places or all(fits(name, place) for name, place in _places(fact))


def is_usual(fact: Triple, places: Places) -> bool:
    """Whether training had each of its names in that very place. A new one may be in any."""
    return all(
        place in places[name] if name in places else any(place in used for used in places.values())
        for name, place in _places(fact)
    )


def _places(fact: Triple) -> list[tuple[str, str]]:
    subject, relation, target = fact
    first, second = (kind_of(counted(name)[1]) for name in (subject, target))
    if target.isdecimal():  # a count that training never had is like the others
        return [(first, f"_ {relation}")]
    if relation == IS:
        return [(first, f"_ {IS} {target}")]
    return [(first, f"_ {relation}"), (second, f"{relation} _")]
