"""Learning what makes and ends a fact from the texts that tell it again, or leave it out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ootd.learning.finding.events import Event, Form, Trace
from ootd.learning.finding.facts import Fact, Names, Pattern, scopes
from ootd.learning.finding.probes import MIN_COUNT

_SURE = 0.85
_MAX_LISTINGS = 3
_SAMPLE = 1000  # episodes


def amended(fact: Fact, traces: Sequence[Trace]) -> Fact:
    """With the commands after which a state is told anew, or a listing has gained or lost a thing.

    A listing, such as that of what lies on a desk, tells a fact between many things and one.
    """
    told = [maker for maker in fact.makers if maker.form.source != "command"]
    if not (fact.arity and told):
        return fact
    changes: dict[tuple[Pattern, bool], Counter[bool]] = defaultdict(Counter)
    for trace in traces[:: len(traces) // _SAMPLE + 1]:
        retold = _relistings(trace, told) if fact.arity == 2 else _restatements(trace, fact)
        for command, was_told, is_told in retold:
            changes[command, was_told][is_told] += 1
    makers, enders = {*fact.makers}, {*fact.enders}
    untold = sum(counts[False] for (_, was_told), counts in changes.items() if was_told)
    if fact.arity == 1 and untold < MIN_COUNT:
        return fact  # the command that tells the state also brings it about
    for (command, was_told), counts in changes.items():
        if counts[not was_told] >= max(MIN_COUNT, _SURE * counts.total()):
            (enders if was_told else makers).add(command)
    return Fact(frozenset(makers), frozenset(enders - makers))


def listings(traces: Sequence[Trace]) -> list[Fact]:
    """The usual clauses about two things that commands change. The listed thing comes first."""
    names = Counter[tuple[Form, int]]()  # in each place of a clause, summed over the texts
    for moment in (moment for trace in traces for moment in trace):
        pairs = (e for e in moment.events if e.form.source == "clause" and e.form.arity == 2)
        for form, place, _ in dict.fromkeys(
            (e.form, at, e.names[at]) for e in pairs for at in (0, 1)
        ):
            names[form, place] += 1
    listed: dict[Form, Pattern] = {}
    for (form, place), _ in names.most_common():
        listed.setdefault(form, Pattern(form, (place, 1 - place)))
    facts = (amended(Fact(frozenset({p})), traces) for p in [*listed.values()][:_MAX_LISTINGS])
    return [fact for fact in facts if fact.enders]


def told_states(traces: Sequence[Trace]) -> list[Fact]:
    """The clauses that a command on a thing brings each time, until another command ends them."""
    retold: dict[tuple[Form, Pattern | None], Counter[bool]] = defaultdict(Counter)
    for trace in traces[:: len(traces) // _SAMPLE + 1]:
        for clause, between, is_told in _repeats(trace):
            if not (is_told and between[1:]):  # as a later command may have brought it back
                retold[clause, between[0] if between else None][is_told] += 1
    enders: dict[Form, set[Pattern]] = defaultdict(set)
    for (clause, first), counts in retold.items():
        otherwise = retold.get((clause, None), Counter())
        is_lasting = otherwise[True] >= _SURE * otherwise.total()
        if first and is_lasting and counts[False] >= max(MIN_COUNT, _SURE * counts.total()):
            enders[clause].add(first)
    return [Fact(frozenset({Pattern(form, (0,))}), frozenset(enders[form])) for form in enders]


def _repeats(trace: Trace) -> Iterator[tuple[Form, list[Pattern], bool]]:
    """When a command is played again: each clause that it brought about its thing, the other
    commands on that thing since, and whether it brings the clause again."""
    brought: dict[Event, tuple[list[Form], int]] = {}
    played: dict[str, list[Pattern]] = defaultdict(list)  # on each thing
    for _, command, failed, events, _ in trace:
        if not command or failed:
            continue
        if command.form.arity == 1:
            thing = command.names[0]
            told = [
                form for form, names in events if form.source == "clause" and names[:-1] == (thing,)
            ]
            earlier, since = brought.get(command, ([], 0))
            between = played[thing][since:]
            yield from ((clause, between, clause in told) for clause in earlier)
            brought[command] = told, len(played[thing]) + 1
        for place, name in enumerate(command.names[:-1]):
            played[name].append(Pattern(command.form, (place,)))


def _restatements(trace: Trace, fact: Fact) -> Iterator[tuple[Pattern, bool, bool]]:
    """The last command on a thing whose state has been ended, whether it held before that command,
    and whether it is told again."""
    for clause, between, is_told in _repeats(trace):
        if Pattern(clause, (0,)) in fact.makers and not fact.enders.isdisjoint(between):
            yield between[-1], fact.enders.isdisjoint(between[:-1]), is_told


def given_back(fact: Fact, others: Sequence[Fact]) -> Fact:
    """A fact that a thing gains as it leaves a listing ends when a command puts it in one again."""

    def of_first(patterns: frozenset[Pattern]) -> set[Pattern]:
        return {Pattern(p.form, p.places[:1]) for p in patterns if p.form.source == "command"}

    for other in (other for other in others if other.arity == 2 and fact.arity == 1):
        if fact.makers & of_first(other.enders):
            fact = fact._replace(enders=fact.enders | (of_first(other.makers) - fact.makers))
    return fact


def _relistings(trace: Trace, told: Sequence[Pattern]) -> Iterator[tuple[Pattern, bool, bool]]:
    """The one command on two things between two listings, and whether each listing has them."""
    listed: set[Names] = set()
    since: dict[Names, list[Pattern]] = defaultdict(list)
    for moment in trace:
        if (command := moment.command) and not moment.failed:
            for places in (scope for scope in scopes(command.names) if len(scope) == 2):
                since[tuple(command.names[at] for at in places)].append(
                    Pattern(command.form, places)
                )
        pairs = {
            tuple(map(str, pattern.things(event)))
            for event in moment.events
            for pattern in told
            if pattern.form == event.form
        }
        holders = {holder for _, holder in pairs}
        for pair in [pair for pair in since if pair[1] in holders]:
            if len(commands := since.pop(pair)) == 1:
                yield commands[0], pair in listed, pair in pairs
        listed = {pair for pair in listed if pair[1] not in holders} | pairs
