"""All that is found in a world's episodes, and the order in which it is found."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import permutations
from random import Random
from typing import NamedTuple

from ootd.envs.episode import Step
from ootd.learning.finding import goals, naming, payoffs
from ootd.learning.finding.events import ARRIVAL, Form, Interpreter, Trace, find_interpreter, way
from ootd.learning.finding.facts import Fact, Follower, Pattern, State
from ootd.learning.finding.goals import Task, Wish
from ootd.learning.finding.kinds import Kinds
from ootd.learning.finding.naming import Label
from ootd.learning.finding.needs import Need, find_needs
from ootd.learning.finding.probes import MIN_COUNT, Columns, command_probes, payoff_probes
from ootd.learning.finding.retelling import amended, given_back, listings, told_states

_MAX_RULES = 48  # forms of command, as the search grows with the square of their number


class Rule(NamedTuple):
    """When a form of command works."""

    needs: tuple[Need, ...] = ()
    further: tuple[Need, ...] = ()
    """What it needs besides, where a game lists commands that it then refuses."""


@dataclass(frozen=True)
class Findings:
    interpreter: Interpreter
    kinds: Kinds
    facts: Sequence[Fact]
    labels: Sequence[Label]
    """Of each fact."""
    rules: Mapping[Form, Rule]
    tasks: Mapping[Form, Task]

    @cached_property
    def follower(self) -> Follower:
        return Follower(self.facts)

    @cached_property
    def numbers(self) -> Mapping[Fact, int]:
        return {fact: number for number, fact in enumerate(self.facts)}


def find(episodes: Sequence[Sequence[Step]]) -> Findings:
    """From texts, commands and wins, and from candidates and rewards where there are any."""
    random, interpreter = Random(0), find_interpreter(episodes)
    traces = [*map(interpreter.trace, episodes)]
    kinds, columns = Kinds(traces, interpreter), Columns(traces)
    given = _of_places(interpreter)
    usual = {form for form, count in kinds.episodes.most_common(_MAX_RULES) if count >= MIN_COUNT}
    rules = {form: Rule() for form in kinds.episodes if form in usual}
    probes = command_probes(traces, interpreter, kinds, columns, random)
    probes = [probe for probe in probes if probe.form in rules]
    retold = cache(partial(amended, traces=traces))

    def amend(facts: Sequence[Fact]) -> list[Fact]:
        facts = [*map(retold, facts)]
        return [given_back(fact, facts) for fact in facts]

    needs = find_needs(probes, [*given, *told_states(traces), *listings(traces)], amend)
    for probe in probes:
        part = "needs" if probe.is_gate else "further"
        rules[probe.form] = rules[probe.form]._replace(**{part: tuple(needs[probe])})
    used = (need.fact for rule in rules.values() for need in (*rule.needs, *rule.further))
    facts = [*dict.fromkeys([*given, *used])]

    tasks, facts = _tasks(traces, facts, [*rules])
    facts += (fact for fact in payoffs.visits(traces) if fact not in facts)
    is_listed = all(steps[0].commands for steps in episodes)
    if is_listed:  # or else a logged player's choices would pass for causes
        found = payoffs.causes(payoff_probes(traces, tasks, columns, random), facts, kinds)
        found = [*dict.fromkeys(found + payoffs.worded_alike(found, traces))]
        facts += (f for f in found if f not in facts and all(m.form not in tasks for m in f.makers))
    commands = (moment.command for trace in traces for moment in trace if not moment.failed)
    things = {name for command in commands if command for name in command.names}
    tied = payoffs.ties(traces, _states(traces, facts), things)
    facts += (f for f in tied if f not in facts and all(m.form not in tasks for m in f.makers))
    counts = Counter(event.form for trace in traces for moment in trace for event in moment.events)
    labels = naming.labels_of(facts, counts, given, _overlapping(_states(traces, facts)))
    return Findings(interpreter, kinds, facts, labels, rules, tasks)


def _of_places(interpreter: Interpreter) -> dict[Fact, Label]:
    """Where the player is, and the map."""
    if not interpreter.geography.clause:
        return {}
    place = Fact(frozenset({Pattern(ARRIVAL, (0,))}), frozenset({Pattern(ARRIVAL, (None,))}))
    return {place: naming.at_place()} | {
        payoffs.lasting(Pattern(way(direction), (0, 1))): naming.towards(direction)
        for direction in interpreter.geography.ways_back
    }


def _states(traces: Sequence[Trace], facts: Sequence[Fact]) -> list[list[State]]:
    follower = Follower(facts)
    return [follower.states(moment.events for moment in trace) for trace in traces]


def _overlapping(states: Sequence[Sequence[State]]) -> set[tuple[int, int]]:
    """The pairs of facts that some episode has about the same two things."""
    pairs = set[tuple[int, int]]()
    for followed in states:
        facts_about: dict[frozenset[str], list[int]] = defaultdict(list)
        for fact, things in frozenset().union(*followed):
            facts_about[frozenset(things)] += [fact] * (len(things) == 2)
        pairs.update(pair for facts in facts_about.values() for pair in permutations(facts, 2))
    return pairs


def _tasks(
    traces: Sequence[Trace], facts: Sequence[Fact], forms: Sequence[Form]
) -> tuple[dict[Form, Task], list[Fact]]:
    """Also gives the facts, with those that record a command which a task asks for.

    A command that changes no known fact must do something to its first thing. One that names two
    may also leave the first with the second.
    """
    changing = {pattern.form for fact in facts for pattern in (*fact.makers, *fact.enders)}
    idle = [Pattern(form, (0,)) for form in forms if form.arity and form not in changing]
    joining = [Pattern(form, (0, 1)) for form in forms if form.arity > 1]
    every = [*facts, *map(payoffs.lasting, idle + joining)]
    tasks = goals.find_tasks(traces, _states(traces, every), every, len(facts))
    verbs = {len(facts) + at: pattern.form.words.split()[0] for at, pattern in enumerate(idle)}
    opening = dict.fromkeys(form for trace in traces for form in goals.fillings_in(trace))
    tasks |= dict(goals.by_analogy([*opening], tasks, verbs))
    kept = sorted({*range(len(facts)), *(w.fact for task in tasks.values() for w in task.wishes)})
    for form, task in tasks.items():
        wishes = (Wish(kept.index(wish.fact), wish.places) for wish in task.wishes)
        tasks[form] = task._replace(wishes=tuple(wishes))
    return tasks, [every[number] for number in kept]
