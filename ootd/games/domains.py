"""The names and the schema that a set of games brings."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ootd.games import cooking
from ootd.games.memory import TASK, Telling
from ootd.text.schema import Schema


class Domain(NamedTuple):
    schema: Schema
    lexicon: set[str]
    trained: set[str]
    """The names of the training games."""
    varying: set[str]
    """The names that say nothing of a thing's part in a game."""


def of_cooking(train: Sequence[Path]) -> Domain:
    every, varying = cooking.generator_names()
    trained = cooking.names_in(train)
    return Domain(cooking.SCHEMA, every | trained, trained, varying)


def of_any(train: Sequence[Path], others: Iterable[Path]) -> Domain:
    """A name has a part of its own if every training game has it, and all or none ask for it."""
    from ootd.games import survey  # and with it TextWorld

    surveys = [survey.load(game)[1] for game in train]
    names = [each.lexicon for each in surveys]
    tellings = [each.telling for each in surveys]
    if set(tellings) == {cooking.TELLING}:
        schema, lexicon, trained, varying = of_cooking(train)
        return Domain(schema, lexicon | lexicon_of(others), trained, varying)
    asked = [{thing for thing, _, _ in telling.task} for telling in tellings]
    fixed = frozenset.intersection(*names) - (set.union(*asked) - set.intersection(*asked))
    schema = Telling(
        _every(telling.relations for telling in tellings),
        _every(telling.states for telling in tellings),
        _every(telling.ways for telling in tellings),
    ).schema(TASK)
    trained = set().union(*names) - {*schema.constants, *schema.directions}
    lexicon = (trained | lexicon_of(others)) - {*schema.constants, *schema.directions}
    return Domain(schema, lexicon, trained, lexicon - fixed)


def _every(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(sorted({word for words in lists for word in words}))


def lexicon_of(games: Iterable[Path]) -> set[str]:
    from ootd.games import survey

    return {name for game in games for name in survey.load(game)[1].lexicon}
