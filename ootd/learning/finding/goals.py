"""Finding what an opening asks for: facts about its names that hold at a win, and not before."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ootd.learning.finding.clauses import changed_word
from ootd.learning.finding.events import Form, Trace
from ootd.learning.finding.facts import Fact, Names, State
from ootd.text.kinds import COUNTS, kind_of
from ootd.text.vocabulary import stem

_MIN_WINS = 2
_EXCEPTIONS = 0.1  # the share of wins that may lack a goal, as a game has its quirks
_SAMPLE = 150  # of the episodes that are won, and of the others
_MIN_GAIN = 0.03  # the share of the episodes in which a further fact must rule out a false win
_MAX_EARLY = 0.3  # the share of the episodes in which a goal may hold with no win
_SURPRISING = 0.02  # the chance that so many wins of other tasks would all have a fact


class Wish(NamedTuple):
    fact: int
    places: tuple[int, ...]
    """Of its things, among the names of the opening's clause."""


class Task(NamedTuple):
    """What a form of clause asks for, when an opening has it."""

    wishes: tuple[Wish, ...]
    things: int
    """How many things of the first wish's first kind it is about."""
    wins: int
    """That showed it. With none, it was taken from a task that is worded alike."""


class _Case(NamedTuple):
    """An episode whose opening has a form."""

    fillings: list[Names]
    before: list[State]
    """Its distinct states that are no wins, with only the facts about those names."""
    win: State | None


def find_tasks(
    traces: Sequence[Trace], states: Sequence[Sequence[State]], facts: Sequence[Fact], needed: int
) -> dict[Form, Task]:
    """The facts from `needed` on each record a command. One about two things is a last resort."""
    episodes: dict[Form, list[int]] = defaultdict(list)
    for number, trace in enumerate(traces):
        for form in fillings_in(trace):
            episodes[form].append(number)
    wins = {number for number, trace in enumerate(traces) if trace[-1].step.won}
    usual = Counter(fact for number in wins for fact in {fact for fact, _ in states[number][-1]})
    tasks, told = dict[Form, Task](), set[tuple[int, tuple[int, Names]]]()
    for form, numbers in sorted(episodes.items(), key=lambda item: -len(item[1])):
        won = [number for number in numbers if number in wins]
        if len(won) < _MIN_WINS:
            continue
        ends = [_case(form, traces[n], states[n][-1:]) for n in won[:_SAMPLE]]
        if not (wishes := _common(ends, facts, form)):
            continue
        sample = won[:_SAMPLE] + [number for number in numbers if number not in wins][:_SAMPLE]
        cases = [_case(form, traces[number], states[number]) for number in sample]
        plain = [wish for wish in wishes if wish.fact < needed or len(wish.places) == 1]
        elsewhere = {
            w: (max(usual[w.fact] - len(won), 0) + 1) / (len(wins) - len(won) + 1) for w in plain
        }
        rare = [w for w in plain if w.fact >= needed and elsewhere[w] ** len(won) < _SURPRISING]
        task = _task(cases, plain, rare)
        if _named(task) < form.arity:  # an opening seldom names a thing for nothing
            joined = [wish for wish in wishes if len(wish.places) > 1]
            task = max(task, _task(cases, wishes, rare + joined[:1]), key=_named)
        if task:
            if _named(task) < form.arity:
                task = _about_each_name(task, cases, plain)
            asked = {
                (n, wish) for n in numbers for wish in wanted(task, fillings_in(traces[n])[form])
            }
            if not asked <= told:  # or else it only repeats another clause
                tasks[form] = task._replace(wins=len(won))
                told |= asked
    return tasks


def _named(task: Task | None) -> int:
    """How many of its clause's names it is about."""
    return len({place for wish in task.wishes for place in wish.places}) if task else 0


def _about_each_name(task: Task, cases: Sequence[_Case], wishes: Sequence[Wish]) -> Task:
    """Adds the least usual wish about a name that it leaves out. Experts never try without."""

    def times_met(wish: Wish) -> int:
        return sum(_meets(s, case.fillings, [wish], 1) for case in cases for s in case.before)

    for wish in sorted(wishes, key=times_met):
        wider = task._replace(wishes=(*task.wishes, wish))
        at_first = (_meets(s, c.fillings, [wish], 1) for c in cases for s in c.before[:1])
        is_news = _named(wider) > _named(task) and sum(at_first) <= _EXCEPTIONS * len(cases)
        if is_news and _meet_nearly_all(cases, wider.wishes, task.things):
            task = wider
    return task


def wanted(task: Task, fillings: Sequence[Names]) -> Iterator[tuple[int, Names]]:
    """The facts that it asks for. Their things may be kinds, as in "two pencil"."""
    word = next((f"{word} " for word, count in COUNTS.items() if count == task.things), "")
    for names, wish in product(fillings, task.wishes):
        first = task.wishes[0].places[0]
        yield wish.fact, tuple(word * (place == first) + names[place] for place in wish.places)


def fillings_in(trace: Trace) -> dict[Form, list[Names]]:
    """The names in each clause of an opening."""
    fillings = defaultdict(list)
    for form, names in trace[0].events:
        if form.source == "clause" and form.arity:
            fillings[form].append(names[:-1])
    return fillings


def _case(form: Form, trace: Trace, states: Sequence[State]) -> _Case:
    fillings = fillings_in(trace)[form]
    named = {name for names in fillings for name in names}
    relevant = [
        frozenset(fact for fact in state if all(n in named or kind_of(n) in named for n in fact[1]))
        for state in states
    ]
    last = trace[-1].step
    end = relevant.pop() if last.won or not last.is_final else None  # which may be an untold win
    win = end if last.won else None
    return _Case(fillings, [*dict.fromkeys(relevant)], win)


def _common(wins: Sequence[_Case], facts: Sequence[Fact], form: Form) -> list[Wish]:
    """The wishes that nearly every win meets."""
    wishes = (
        Wish(number, places)
        for number, fact in enumerate(facts)
        for places in product(range(form.arity), repeat=fact.arity)
        if places and len({*places}) == len(places)
    )
    return [wish for wish in wishes if _meet_nearly_all(wins, [wish], 1)]


def _meet_nearly_all(cases: Sequence[_Case], wishes: Sequence[Wish], count: int) -> bool:
    met = [_meets(case.win, case.fillings, wishes, count) for case in cases if case.win is not None]
    return met.count(False) <= max(_EXCEPTIONS * len(met), count == 1 and len(met) > _MIN_WINS)


def _task(cases: Sequence[_Case], wishes: Sequence[Wish], rare: Sequence[Wish]) -> Task | None:
    """Adds the wish that rules out most states in which the goal would hold with no win.

    It starts with the `rare` ones: other tasks' wins lack them, and experts never try without.
    """

    def early(chosen: Sequence[Wish], count: int) -> float:
        """For each episode, 1 if it has such a state, and a little for each."""
        shares = (
            sum(_meets(state, case.fillings, chosen, count) for state in case.before)
            / len(case.before)
            for case in cases
            if case.before
        )
        return sum(bool(share) + share / 4 for share in shares)

    def counted(chosen: list[Wish]) -> tuple[list[Wish], int]:
        counts = range(1, max(COUNTS.values()) + 1)
        return chosen, max((n for n in counts if _meet_nearly_all(cases, chosen, n)), default=0)

    chosen, count = counted([*rare]) if rare else ([], 0)
    if not count:
        chosen, count = [], 1
    while True:
        left = early(chosen, count)
        tries = [counted([*chosen, wish]) for wish in wishes if wish not in chosen]
        gains = [left - early(*tried) if tried[1] else 0 for tried in tries]
        if max(gains, default=0) < max(1, _MIN_GAIN * len(cases)):
            break
        chosen, count = tries[gains.index(max(gains))]
    if not chosen or left > _MAX_EARLY * len(cases):
        return None
    return Task(tuple(chosen), count, 0)


def _meets(state: State, fillings: Sequence[Names], wishes: Sequence[Wish], count: int) -> bool:
    return not wishes or all(_ways(state, names, wishes) >= count for names in fillings)


def _ways(state: State, names: Names, wishes: Sequence[Wish]) -> int:
    """The most things of the first kind that meet all the wishes, with the same other things."""
    places = [*dict.fromkeys(place for wish in wishes for place in wish.places)]
    there = {thing for _, things in state for thing in things}
    options = [[t for t in there if names[place] in (t, kind_of(t))] for place in places]
    ways = Counter(
        things[1:]
        for things in product(*options)
        if all((w.fact, tuple(things[places.index(p)] for p in w.places)) in state for w in wishes)
    )
    return max(ways.values(), default=0)


def by_analogy(
    forms: Sequence[Form], tasks: Mapping[Form, Task], words: Mapping[int, str]
) -> Iterator[tuple[Form, Task]]:
    """A task that no episode won may differ from another by one word, which names a fact in each.

    `words` has the verb of each fact that records a command.
    """
    named = {stem(word): fact for fact, word in words.items()}
    for form, (like, task) in product((form for form in forms if form not in tasks), tasks.items()):
        if changed := changed_word(form.words.split(), like.words.split()):
            new, old = (named.get(stem(word)) for word in changed)
            if new is not None and any(wish.fact == old for wish in task.wishes):
                wishes = (w._replace(fact=new) if w.fact == old else w for w in task.wishes)
                yield form, Task(tuple(wishes), task.things, 0)
