"""Finding the forms of command that always need and do the same, in the moves of training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, permutations
from typing import NamedTuple, TypeVar

from ootd.learning.transitions import Transition
from ootd.text.commands import PLACEHOLDERS, Template, arguments_of
from ootd.text.operators import CountChange, Operator, Quantity, counts_in, filled, free_things
from ootd.text.rules import Rules
from ootd.text.schema import Graph, Schema, Triple
from ootd.text.vocabulary import Vocabulary

_NEARLY_ALL = 0.95
_MIN_CASES, _MAX_CASES = 4, 64  # of one form
_MAX_TRIED = 1024  # moves of one form that are looked through for its cases
_STATES = 64  # in which needs are held against the admissible commands
_LOOK_BACK = 12  # steps, for commands that were admissible and for states that have ended
_MAX_THINGS = 10  # of a state, that are put in a form's places

_Item = TypeVar("_Item")
_Commands = Mapping[Template, set[tuple[str, ...]]]
"""For each form, the names that fill it."""


class _Case(NamedTuple):
    """A move, with placeholders for the things that its command names."""

    before: Graph
    after: Graph
    counts_before: Mapping[Quantity, int]
    counts_after: Mapping[Quantity, int]
    numbers: Mapping[str, int]
    """Those of its command, by their placeholders."""
    is_lost: bool
    previous: Transition
    things: Mapping[str, str]
    """The placeholder of each."""


class _State(NamedTuple):
    names: Sequence[str]
    facts: Graph
    counts: Mapping[Quantity, int]
    admissible: _Commands
    earlier: _Commands
    """Those that were admissible in the steps before."""


def find_operators(moves: Sequence[Transition], vocabulary: Vocabulary) -> tuple[Operator, ...]:
    """One for each form whose effects it explains, and whose needs say when the game takes it."""
    by_form: dict[int, list[Transition]] = defaultdict(list)
    for move in moves:
        by_form[move.observation.action.item(1)].append(move)
    found = []
    for index, form in enumerate(vocabulary.templates):
        cases = [*islice(_cases(by_form[index], form, vocabulary), _MAX_CASES)]
        if len(cases) >= _MIN_CASES and (operator := _explaining(form, cases, vocabulary.schema)):
            found.append(replace(operator, bars=(*_bars(cases, vocabulary),)))
    states = [_state(move, vocabulary) for move in _spread(moves, _STATES if found else 0)]
    exact = [operator for operator in found if _tells_when_it_lapses(operator, states)]
    return tuple(
        replace(operator, is_general=_is_general(operator, states, exact, vocabulary.schema))
        for operator in exact
    )


def _spread(items: Sequence[_Item], limit: int) -> list[_Item]:
    """Up to `limit` of them, in an order of which every beginning is spread over them all."""
    golden = (5**0.5 - 1) / 2
    places = dict.fromkeys(int(draw * golden % 1 * len(items)) for draw in range(limit))
    return [items[place] for place in places] if items else []


def _is_nearly_always(answers: Iterable[bool]) -> bool:
    listed = [*answers]
    return sum(listed) >= _NEARLY_ALL * len(listed)


def _cases(moves: Sequence[Transition], form: Template, vocabulary: Vocabulary) -> Iterator[_Case]:
    schema, arity = vocabulary.schema, Operator(form).arity
    for move in _spread(moves, _MAX_TRIED):
        # A command that names nothing may be admissible with no thing to act on.
        if not (move.previous and move.was_admissible and (arity or move.changes)):
            continue
        before, after = (
            frozenset(
                fact for fact in step.graph(vocabulary) if fact[1] not in schema.goal_relations
            )
            for step in (move.previous, move)
        )
        rows = arguments_of(move.observation.action)[:arity].tolist()
        names = [move.observation.names[row] for row in rows]
        acted_on = {subject for subject, _, _ in before ^ after}.difference(schema.constants)
        if not arity and len(acted_on) == 1:
            names = [*acted_on]
        places = dict(zip(PLACEHOLDERS, names, strict=False))
        numbers = {place: int(name) for place, name in places.items() if name in schema.numbers}
        things = {name: place for place, name in places.items() if place not in numbers}
        before, after = _lifted(before, things), _lifted(after, things)
        counts = [counts_in(facts, schema.count_relations) for facts in (before, after)]
        yield _Case(
            before, after, counts[0], counts[1], numbers, move.step.lost, move.previous, things
        )


def _lifted(facts: Graph, places: Mapping[str, str]) -> Graph:
    return frozenset(
        (places.get(subject, subject), relation, places.get(target, target))
        for subject, relation, target in facts
    )


def _explaining(form: Template, cases: Sequence[_Case], schema: Schema) -> Operator | None:
    """None too for a form that may lose the game, as an operator has no price for that."""

    def usual(graphs: Iterable[Graph]) -> set[Triple]:
        times = Counter(chain.from_iterable(graphs))
        common = (fact for fact in times if times[fact] >= _NEARLY_ALL * len(cases))
        return {fact for fact in common if fact[:2] not in counted}

    counts = tuple(_count_changes(cases, top=len(schema.numbers) - 1))
    counted = {(change.subject, change.relation) for change in counts}
    held = usual(case.before for case in cases)
    deletes = usual(case.before - case.after for case in cases)
    adds = usual(case.after for case in cases) - held
    needs = deletes | {
        fact
        for fact in held
        if fact[0] in PLACEHOLDERS or fact[2] in PLACEHOLDERS or fact[0] in schema.constants
    }

    def is_explained(case: _Case) -> bool:
        used_up = {quantity[0] for quantity in counted if not case.counts_after.get(quantity)}
        ended = (fact for fact in case.before - case.after - deletes if fact[0] not in used_up)
        return all(fact[:2] in counted for fact in chain(ended, case.after - case.before - adds))

    is_safe = not any(case.is_lost for case in cases)
    if is_safe and (adds or deletes or counts) and _is_nearly_always(map(is_explained, cases)):
        return Operator(form, (*sorted(needs),), (*sorted(adds),), (*sorted(deletes),), counts)
    return None


def _bars(cases: Sequence[_Case], vocabulary: Vocabulary) -> Iterator[Triple]:
    """The states that its things had in the steps before, and had nearly always lost by then."""
    schema, ended = vocabulary.schema, Counter[Triple]()
    states = Rules.states_of(schema)
    for case in cases:
        steps = islice(case.previous.history(), _LOOK_BACK)
        facts = chain.from_iterable(step.graph(vocabulary) for step in steps)
        earlier = frozenset(fact for fact in facts if fact[0] in case.things and fact[2] in states)
        ended.update(_lifted(earlier, case.things) - case.before)
    for fact, times in sorted(ended.items()):
        is_lacked = _is_nearly_always(fact not in case.before for case in cases)
        if times >= _MIN_CASES and is_lacked and fact[1] not in schema.goal_relations:
            yield fact


def _count_changes(cases: Sequence[_Case], top: int) -> Iterator[CountChange]:
    """`top` is the largest number, at which counts stop."""
    changed = {fact[:2] for case in cases for fact in case.before ^ case.after}
    counted = {quantity for case in cases for quantity in (*case.counts_before, *case.counts_after)}
    for quantity in sorted(changed & counted):
        pairs = [
            (case.counts_before.get(quantity, 0), case.counts_after.get(quantity, 0))
            for case in cases
        ]
        amounts = sorted(cases[0].numbers)
        if len({old for old, _ in pairs}) > 1:  # a count that is always the same is a plain need
            ((usual, _),) = Counter(abs(new - old) for old, new in pairs).most_common(1)
            amounts += [str(usual)] if usual else []
        sign = 1 if sum(new - old for old, new in pairs) > 0 else -1
        for amount in amounts:
            fixed = int(amount) if amount.isdecimal() else 0
            changes = (sign * case.numbers.get(amount, fixed) for case in cases)
            fits = (_fits(*pair, change, top) for pair, change in zip(pairs, changes, strict=True))
            if _is_nearly_always(fits):
                yield CountChange(*quantity, sign, amount)
                break


def _fits(old: int, new: int, change: int, top: int) -> bool:
    """A count at the top may stand for a larger one."""
    return new == min(old + change, top) or (old == top and new > old + change)


def _state(move: Transition, vocabulary: Vocabulary) -> _State:
    names, facts = move.observation.names, move.graph(vocabulary)

    def commands(steps: Iterable[Transition]) -> _Commands:
        found: dict[Template, set[tuple[str, ...]]] = defaultdict(set)
        codes = {tuple(code) for step in steps for code in step.admissible.tolist()}
        for first, form, *later in codes:
            if form < len(vocabulary.templates):
                filling = tuple(names[row] for row in (first, *later) if row)
                found[vocabulary.templates[form]].add(filling)
        return found

    counts = counts_in(facts, vocabulary.schema.count_relations)
    earlier = commands(islice(move.history(), _LOOK_BACK))
    return _State(names, facts, counts, commands([move]), earlier)


def _is_met(operator: Operator, names: Sequence[str], state: _State) -> bool:
    if not filled(operator.needs, names) <= state.facts:
        return False
    changes = operator.changes(names) or {}
    return all(state.counts.get(quantity, 0) + changes[quantity] >= 0 for quantity in changes)


def _tells_when_it_lapses(operator: Operator, states: Iterable[_State]) -> bool:
    """Whether a need has ended, where a command that was admissible no longer is."""
    return _is_nearly_always(
        not _is_met(operator, names, state)
        for state in states
        for names in state.earlier[operator.form] - state.admissible[operator.form]
    )


def _is_general(
    operator: Operator, states: Iterable[_State], operators: Sequence[Operator], schema: Schema
) -> bool:
    if not operator.arity:
        return True
    if operator.arity > 2 or any(change.amount in PLACEHOLDERS for change in operator.counts):
        return False
    answers = []
    for state in states:
        things = free_things(state.names, schema.constants, operators)[:_MAX_THINGS]
        for names in permutations(things, operator.arity):
            if _is_met(operator, names, state):
                answers.append(names in state.admissible[operator.form])
    return len(answers) >= _MIN_CASES and _is_nearly_always(answers)
