"""Commands that the text's goal vouches for.

Training may show that pencils never go on beds. A task that asks for a pencil on a bed shows that
in this game they do. So a command that joins them works wherever its operator allows it.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product

import numpy as np

from ootd.text.commands import PLACEHOLDERS, fill
from ootd.text.kinds import kind_of, uncounted
from ootd.text.operators import filled
from ootd.text.reader import Reader
from ootd.text.readings import Reading
from ootd.text.schema import Graph, Triple
from ootd.world.belief import Asked, Contents
from ootd.world.scores import Scores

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


def with_asked(held: Contents, asked: tuple[Asked, ...]) -> Contents:
    """Its scores have those commands wherever they are allowed, unless a game listed others."""
    if not asked:
        return held
    forecasts = functools.cache(lambda: [_vouched(held, asked)])
    return held._replace(forecasts=forecasts, place=0, asked=asked)


def _vouched(held: Contents, asked: tuple[Asked, ...]) -> Scores:
    scores, edges = held.scores, {*map(tuple, held.memory.edges.tolist())}
    for code, _, _, chance in (it for it in asked if it.is_allowed(edges)):
        if scores.find(code) is None and held.candidates is None:
            zeros = np.zeros(1, np.float32)
            added = Scores(np.array([code]), np.zeros((1, 4), np.float32), zeros, zeros)
            scores = Scores.joined([scores, added])
        assert scores.chances is not None
        least = np.float32(chance) * (scores.commands == code).all(1)
        scores = replace(scores, chances=np.maximum(scores.chances, least))
    return scores
