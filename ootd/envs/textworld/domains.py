"""The names and the schema that a set of games brings."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ootd.envs.protocol import Domain
from ootd.envs.textworld import cooking
from ootd.envs.textworld.memory import CRAMPED, Observable, for_quests
from ootd.envs.textworld.stories import description_of
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import TASK

_GOAL_STATES = tuple(cooking.VERBS.values())


def of_benchmark(train: Sequence[Path]) -> Domain:
    every, varying = cooking.generator_names()
    trained = {
        normalise_phrase(entity["name"])
        for game in train
        for _, entity in json.loads(description_of(game).read_bytes())["infos"]
        if entity["name"]
    }
    return Domain(cooking.SCHEMA, every | trained, trained, varying, _GOAL_STATES)


def of_any(train: Sequence[Path], others: Iterable[Path], quests: bool = False) -> Domain:
    """A name gets weights of its own if every training game has it, and all or none ask for it."""
    from ootd.envs.textworld import description  # and with it TextWorld

    described = [description.load(game)[1] for game in train]
    names = [each.lexicon for each in described]
    observables = [each.observable for each in described]
    if set(observables) == {cooking.OBSERVABLE}:
        domain = of_benchmark(train)
        return domain._replace(lexicon=domain.lexicon | lexicon_of(others))
    asked = [{thing for thing, _, _ in each.task} for each in observables]
    fixed = frozenset.intersection(*names) - (set.union(*asked) - set.intersection(*asked))
    relations = _every(each.relations for each in observables)
    schema = Observable(
        relations,
        _every(each.states for each in observables),
        _every(each.ways for each in observables),
    ).schema(TASK, goal_forms=cooking.GOAL_FORMS)
    schema = for_quests(schema, relations) if quests else schema
    trained = set().union(*names) - {*schema.constants, *schema.directions}
    lexicon = (trained | lexicon_of(others)) - {*schema.constants, *schema.directions}
    return Domain(schema, lexicon, trained, lexicon - fixed, _GOAL_STATES)


def is_like_benchmark(domain: Domain) -> bool:
    """Whether what was learned from the benchmark's spare games can carry over."""
    constants = tuple(word for word in domain.schema.constants if word != CRAMPED)
    return replace(domain.schema, constants=constants) == cooking.SCHEMA


def _every(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(sorted({word for words in lists for word in words}))


def lexicon_of(games: Iterable[Path]) -> set[str]:
    from ootd.envs.textworld import description

    return {name for game in games for name in description.load(game)[1].lexicon}
