"""A game's facts and candidate commands, followed through its rules.

TextWorld does the same with objects that it builds and sorts at every turn of the search, which
takes most of a step. Here a fact is a tuple of strings.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

Atom = tuple[str, ...]
"""A predicate and its arguments: entities' ids in a fact, and placeholders in a rule."""
Assignment = dict[str, str]
"""The entity that each placeholder stands for."""
_Known = dict[str | tuple[str, int, str], list[Atom]]
"""The arguments of facts, by their predicate, and by that with a place and the entity in it."""

_EXISTS = ""  # the predicate that binds a placeholder which only a rule's effects name


class _Rule(NamedTuple):
    conditions: list[Atom]
    before: list[Atom]
    after: list[Atom]
    fits: dict[str, frozenset[str]]
    """The entities of each placeholder's type."""
    command: str
    event: str
    """What Inform's trace calls it."""


@dataclass(frozen=True)
class RulesState:
    """Where a game stands. Two that are equal have the same future."""

    facts: tuple[Atom, ...]
    """In the order in which they became true, on which the order of things in a text depends."""
    reached: frozenset[int]
    """The quests' events that have ever held, as a point is paid only once."""
    commands: tuple[str, ...] = field(compare=False)
    possible: list[tuple[_Rule, Assignment]] = field(compare=False)

    def admits(self, command: str) -> bool:
        return command.lower() in map(str.lower, self.commands)


class GameRules:
    """The logic of one `textworld.Game`."""

    def __init__(self, game: Any) -> None:
        knowledge, state = game.kb, game.world.state
        self._names = {key: info.name for key, info in game.infos.items()}
        self._constants = {p.name: v.name for p, v in knowledge.types.constants_mapping.items()}
        self._events = [
            facts_of(event.condition.preconditions)
            for quest in game.quests
            for event in (*quest.win_events, *quest.fail_events)
        ]

        def compiled(rule: Any) -> _Rule:
            before = [_atom(each.name, each.parameters) for each in rule.preconditions]
            after = [_atom(each.name, each.parameters) for each in rule.postconditions]
            bound = {*self._constants, *(name for atom in before for name in atom[1:])}
            free = [(_EXISTS, each.name) for each in rule.placeholders if each.name not in bound]
            fits = {
                each.name: frozenset(
                    entity.name
                    for kind in knowledge.logic.types.get(each.type).subtypes
                    for entity in state.variables_of_type(kind.name)
                )
                for each in rule.placeholders
            }
            texts = knowledge.inform7_commands[rule.name], knowledge.inform7_events[rule.name]
            return _Rule(before + free, before, after, fits, *texts)

        # Where rules share an event, TextWorld takes the one with the most conditions.
        self._rules = sorted(map(compiled, knowledge.rules.values()), key=lambda r: -len(r.before))
        self._loose = list(map(self._without_counters, self._rules))
        self.start = self._arrive(tuple(sorted(facts_of(state.facts))), frozenset())

    def _without_counters(self, rule: _Rule) -> _Rule:
        """Less its facts about things that have no name, such as the slots of the inventory."""
        counters = {
            placeholder
            for placeholder, entities in rule.fits.items()
            if entities and not any(map(self._names.get, entities))
        }.difference(self._constants)
        kept = ([atom for atom in atoms if counters.isdisjoint(atom)] for atoms in rule[:3])
        conditions, before, after = kept
        return rule._replace(conditions=conditions, before=before, after=after)

    def follow(self, situation: RulesState, event: str, admissible: bool = True) -> RulesState:
        """Apply the rule that an event of Inform's trace stands for, if there is one.

        A game may start with more in hand than its rules have slots for. The story then takes
        commands that were not `admissible`.
        """
        loose = () if admissible else self._possible(self._loose, situation.facts)
        for rule, assignment in chain(situation.possible, loose):
            if self._spell(rule.event, assignment).lower() == event.lower():
                before, after = _ground(rule.before, assignment), _ground(rule.after, assignment)
                if before == after:
                    break
                gone, new = before - after, after.difference(situation.facts)
                kept = (fact for fact in situation.facts if fact not in gone)
                return self._arrive((*kept, *sorted(new)), situation.reached)
        return situation

    def _arrive(self, facts: tuple[Atom, ...], reached: frozenset[int]) -> RulesState:
        holds = frozenset(facts).issuperset
        reached |= {index for index, event in enumerate(self._events) if holds(event)}
        possible = list(self._possible(self._rules, facts))
        spelt = {self._spell(rule.command, assignment) for rule, assignment in possible}
        return RulesState(facts, reached, tuple(sorted(map(sys.intern, spelt))), possible)

    def _possible(
        self, rules: Iterable[_Rule], facts: Sequence[Atom]
    ) -> Iterator[tuple[_Rule, Assignment]]:
        known: _Known = defaultdict(list)
        entities = {(_EXISTS, entity) for fact in facts for entity in fact[1:]}
        for fact in sorted([*facts, *entities]):
            known[fact[0]].append(arguments := fact[1:])
            for place, entity in enumerate(arguments):
                known[fact[0], place, entity].append(arguments)
        for rule in rules:
            if all(atom[0] in known for atom in rule.conditions):
                for assignment in _assignments(rule.conditions, rule.fits, known, self._constants):
                    yield rule, assignment

    def _spell(self, template: str, assignment: Assignment) -> str:
        return template.format_map(
            {key: self._names.get(value) for key, value in assignment.items()}
        )


def _atom(predicate: str, arguments: Iterable[Any]) -> Atom:
    return (predicate, *(argument.name for argument in arguments))


def facts_of(propositions: Iterable[Any]) -> frozenset[Atom]:
    return frozenset(_atom(fact.name, fact.arguments) for fact in propositions)


def _ground(atoms: Iterable[Atom], assignment: Assignment) -> set[Atom]:
    return {(atom[0], *(assignment[name] for name in atom[1:])) for atom in atoms}


def _assignments(
    conditions: Sequence[Atom],
    fits: Mapping[str, frozenset[str]],
    known: _Known,
    assignment: Assignment,
) -> Iterator[Assignment]:
    """Each way to meet the conditions, with a different entity for each placeholder."""
    if not conditions:
        yield assignment
        return
    predicate, *placeholders = conditions[0]
    matches = known[predicate]
    for place, name in enumerate(placeholders):
        if name in assignment:
            matches = known.get((predicate, place, assignment[name]), [])
            break
    for entities in matches:
        if len(entities) != len(placeholders):
            continue
        longer = assignment
        for name, entity in zip(placeholders, entities, strict=True):
            if name in longer:
                if longer[name] != entity:
                    break
            elif entity in fits[name] and entity not in longer.values():
                longer = longer | {name: entity}
            else:
                break
        else:
            yield from _assignments(conditions[1:], fits, known, longer)
