"""What is wrong with a command's words: a name that no text has told, or its form."""

import difflib
from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

from ootd.text.commands import Template, fill, parse, places_filled
from ootd.text.kinds import kind_of
from ootd.text.normalise import normalise_phrase
from ootd.text.operators import Operator
from ootd.text.reader import ARTICLES, Reader
from ootd.verdicts.strange_verbs import ALIKE, guess_meaning, possible_commands
from ootd.world.belief import Belief, contents
from ootd.world.simulator import Simulator

_MAX_FILLINGS = 256


class Fault(NamedTuple):
    """With neither a wrong form nor an unknown name, a name is not given in full."""

    is_of_form: bool
    unknown: tuple[str, ...] = ()
    meant: str | None = None
    choices: tuple[str, ...] = ()
    """The things for which such a name may stand."""


def find_fault(world: Simulator, belief: Belief, command: str) -> Fault | None:
    """For a command that should fail. None if its words are right."""
    reader, things = contents(belief).reader, things_in(belief)
    form, names = _parsed(command, reader)
    options = [_standing_for(name, things) for name in names]
    unknown = tuple(
        name
        for name, alike in zip(names, options, strict=True)
        if not (name in things or (alike and kind_of(alike[0]) == name))
    )
    if form in reader.vocabulary.taken_forms and not reader.refuses(form, names):
        if {*names} <= {*things} and not reader.misspells(command):
            longer = _completion(belief, command)
            is_right = reader.encode(reader.as_trained(command)) and not longer
            return None if is_right else Fault(True, meant=longer)
        vague = (thing for alike in options if len(alike) > 1 for thing in alike)
        return Fault(False, unknown, _only_one(belief, form, options), (*vague,))
    if right := _with_same_verb(form, names, reader):
        return Fault(True, unknown, _only_one(belief, right, options))
    return Fault(True, unknown, None if unknown else guess_meaning(world, belief, command))


def things_in(belief: Belief) -> list[str]:
    """What a command may name: no word for a state, and no mere kind, as "mug" of "mug 1"."""
    held = contents(belief)
    names, schema = held.reader.names, held.reader.vocabulary.schema
    others = {*schema.constants}.difference(schema.numbers)
    if held.reader.lexicon.numbered and held.memory.has_facts:
        placed = {end for fact in belief.facts for end in fact[::2]}.union(schema.numbers)
        others |= {name for name in names if name == kind_of(name)} - placed
    return [name for name in names if name not in others]


def _parsed(command: str, reader: Reader) -> tuple[Template, tuple[str, ...]]:
    """As `parse`, but strange words in the place of a thing are a name. "hot mug 1" is none."""
    forms = reader.vocabulary.taken_forms
    form, names = parse(reader.as_trained(command), reader.lexicon)
    for fitting, fillers in () if form in forms else places_filled(command, forms):
        fillers = tuple(map(_without_article, fillers))
        several = (tokens for tokens in map(reader.lexicon.split, fillers) if len(tokens) > 1)
        if not any({*tokens} & {*names} & {*reader.names} for tokens in several):
            return fitting, fillers
    return form, names


def _without_article(phrase: str) -> str:
    first, _, rest = phrase.partition(" ")
    return rest if rest and first in ARTICLES else phrase


def _standing_for(name: str, things: Sequence[str]) -> list[str]:
    """The things of which it is the name, the kind, the last words or a misspelling."""
    if name in things:
        return [name]
    if fuller := [
        thing for thing in things if kind_of(thing) == name or thing.endswith(f" {name}")
    ]:
        return fuller
    digits = [*filter(str.isdecimal, name)]
    numbered_alike = [thing for thing in things if [*filter(str.isdecimal, thing)] == digits]
    return difflib.get_close_matches(name, numbered_alike, 1, ALIKE)


def _only_one(belief: Belief, form: Template, options: Sequence[Sequence[str]]) -> str | None:
    """The form with one of the `options` in each place, if only one filling exists or works."""
    commands = [fill(form, names) for names in islice(product(*options), _MAX_FILLINGS)]
    if len(commands) > 1:
        held = contents(belief)
        codes = zip(commands, map(held.reader.encode, commands), strict=True)
        commands = [command for command, code in codes if code and held.scores.expects(code)]
    return commands[0] if len(commands) == 1 else None


def _completion(belief: Belief, command: str) -> str | None:
    """The one possible command that begins with it: "take pot from shelf" for "take pot"."""
    start = normalise_phrase(contents(belief).reader.as_trained(command)) + " "
    longer = [option for option in possible_commands(belief) if option.startswith(start)]
    return longer[0] if len(longer) == 1 else None


def _with_same_verb(form: Template, names: tuple[str, ...], reader: Reader) -> Template | None:
    """The one form with its first word and as many things, in a wording that the game may take."""
    alike = [
        other
        for other in reader.vocabulary.taken_forms
        if names and other[0] == form[0] and Operator(other).arity == len(names)
    ]
    if len(alike) != 1:
        return None
    return reader.worded(alike[0]) if reader.refuses(alike[0], names) else alike[0]
