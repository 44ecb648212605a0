"""Commands that the text's goal vouches for.

Training may show that pencils never go on beds. A task that asks for a pencil on a bed shows that
in this game they do. So a command that joins them works wherever its operator allows it.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product

from ootd.text.commands import PLACEHOLDERS, fill
from ootd.text.kinds import kind_of, uncounted
from ootd.text.operators import filled
from ootd.text.reader import Reader
from ootd.text.readings import Reading
from ootd.text.schema import Graph, Triple
from ootd.world.belief import Asked, Contents

_FITS = 0.95  # the chance that things fit together, if the text asks for that
_LEAST = 0.03  # a fact that is less likely to be asked for vouches for nothing


def asked_for(held: Contents) -> Iterator[Asked]:
    """In a belief that a real step has led to."""
    reader = held.reader
    operators = [it for it in reader.vocabulary.operators if it.arity == 2 and not it.is_general]
    chances = _chances(held) if operators else {}
    for (subject, relation, target), operator in product(sorted(chances), operators):
        if (PLACEHOLDERS[0], relation, PLACEHOLDERS[1]) not in operator.adds:
            continue
        alike = ([n for n in reader.names if end in (n, kind_of(n))] for end in (subject, target))
        for names in product(*alike):
            needs, code = filled(operator.needs, names), reader.encode(fill(operator.form, names))
            if code and {end for fact in needs for end in fact[::2]} <= {*reader.names}:
                bars = filled(operator.bars, names)
                chance = _FITS * min(chances[subject, relation, target], 1)
                yield Asked(code, _edges(needs, reader), _edges(bars, reader), chance)


def _edges(facts: Graph, reader: Reader) -> frozenset[tuple[int, ...]]:
    return frozenset(map(tuple, reader.vocabulary.edges(facts, reader.names).tolist()))


def _chances(held: Contents) -> dict[Triple, float]:
    """That the text asks for each fact, over all of its readings."""
    parts = held.reader.readings.parts or [[Reading(held.memory.goal(held.reader), 1)]]
    chances = defaultdict[Triple, float](float)
    for goal, chance in chain(*parts):
        for fact in uncounted(goal):
            chances[fact] += chance
    return {fact: chance for fact, chance in chances.items() if chance >= _LEAST}
