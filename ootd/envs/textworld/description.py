"""What a game's description says of its names, its relations and its task."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import textworld

from ootd.envs.textworld import cooking
from ootd.envs.textworld.memory import NEEDS, PART_OF, Observable
from ootd.envs.textworld.stories import description_of
from ootd.errors import OotdError
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import PLAYER, TASK, Triple

_OF_DOORS = {"free", "link"}  # the memory has a door beside the way that it closes
_OF_LIDS = {"open", "closed", "locked"}
_UUID = re.compile(r"tw-.+-(\w{8,})")


class Description(NamedTuple):
    names: dict[str, str]
    """For each entity's id. The player and the inventory are one node."""
    lexicon: frozenset[str]
    """The names that its text can use."""
    observable: Observable
    seeds: str
    """Equal for games that were made from one seed."""
    shut: tuple[str, ...]
    """The containers and doors that no fact calls open or closed, as in the games of `rl.0.2`.
    The story has them closed, and says so."""


def load(path: Path) -> tuple[Any, Description]:
    """The `textworld.Game` of the `.json` beside `path`, and what we read from it."""
    description = description_of(path)
    try:
        game = textworld.Game.deserialize(json.loads(description.read_bytes()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise OotdError(
            f"{description} is no description of a TextWorld game ({error!r}). "
            "Restore it, or make the game again."
        ) from None
    names = {
        key: PLAYER if info.type in ("P", "I") else normalise_phrase(info.name or key)
        for key, info in game.infos.items()
    }
    lexicon = frozenset(names[key] for key, info in game.infos.items() if info.name) - {PLAYER}
    is_cooking = cooking.is_cooking(fact.name for fact in game.world.facts)
    observable = cooking.OBSERVABLE if is_cooking else _observable(game, names)
    return game, Description(names, lexicon, observable, _seeds(game, names), _shut(game, names))


def _seeds(game: Any, names: dict[str, str]) -> str:
    """`tw-make custom` has them only at the end of its uuid. With no seeds, the world stands in."""
    if seeds := game.metadata.get("seeds"):
        return json.dumps(seeds, sort_keys=True)
    if encoded := _UUID.fullmatch(str(game.metadata.get("uuid"))):
        return encoded[1]
    return json.dumps(sorted([fact.name, *_arguments(fact, names)] for fact in game.world.facts))


def _arguments(fact: Any, names: dict[str, str]) -> list[str]:
    return [names[argument.name] for argument in fact.arguments]


def _shut(game: Any, names: dict[str, str]) -> tuple[str, ...]:
    stated = {fact.arguments[0].name for fact in game.world.facts if fact.name in _OF_LIDS}
    opens = {kind for base in ("c", "d") for kind in (base, *game.kb.types.descendants(base))}
    return tuple(
        names[key] for key, info in game.infos.items() if info.type in opens and key not in stated
    )


def _observable(game: Any, names: dict[str, str]) -> Observable:
    """A text is taken to tell the facts that a rule can change, and where the exits are."""
    changing = {
        (predicate.name, len(predicate.parameters))
        for rule in game.kb.rules.values()
        for predicate in {*rule.preconditions} ^ {*rule.postconditions}
        if predicate.name not in _OF_DOORS
    }
    states = sorted(name for name, arity in changing if arity == 1)
    relations = sorted(name for name, arity in changing if arity == 2)
    ways = sorted({fact.name for fact in game.world.facts if fact.name.endswith("_of")})
    portable = {"o", *game.kb.types.descendants("o")} if "o" in game.kb.types else set()
    return Observable(
        tuple(relations),
        tuple(states),
        tuple(ways),
        frozenset(_task(game, names)),
        quest=frozenset(_quest(game, names)),
        portable=frozenset(names[key] for key, info in game.infos.items() if info.type in portable),
    )


def _stated(game: Any, names: dict[str, str]) -> set[str]:
    """The names in the game's objective."""
    objective = normalise_phrase(game.objective)
    return {n for n in names.values() if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", objective)}


def _quest(game: Any, names: dict[str, str]) -> Iterator[Triple]:
    """What the last step of each quest makes true, of the things that the objective names."""
    stated = {PLAYER, *_stated(game, names)}
    for event in (event for quest in game.quests for event in quest.win_events):
        changed = {*event.condition.preconditions}.difference(game.world.facts)
        for fact in event.actions[-1].added if event.actions else changed:
            thing, *others = _arguments(fact, names)
            if stated.issuperset([thing, *others]) and fact.name not in _OF_DOORS:
                yield (thing, fact.name, others[0]) if others else (thing, "is", fact.name)


def _task(game: Any, names: dict[str, str]) -> Iterator[Triple]:
    """What the quests want changed, of the things that the game's objective names."""
    stated = _stated(game, names)
    events = (event for quest in game.quests for event in quest.win_events)
    wanted = {fact for event in events for fact in event.condition.preconditions}
    for fact in wanted.difference(game.world.facts):
        thing, *others = _arguments(fact, names)
        if thing in stated - {PLAYER} and fact.name not in _OF_DOORS:
            yield thing, PART_OF, TASK
            if not others or others[0] in {*stated, PLAYER}:
                yield thing, NEEDS, others[0] if others else fact.name
