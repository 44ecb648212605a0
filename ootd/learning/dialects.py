"""Finding the forms of command that are one command, as different games word it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from ootd.text.commands import PLACEHOLDERS, Template, parse
from ootd.text.dialects import Wordings
from ootd.text.lexicon import Lexicon
from ootd.text.schema import Graph

Change = tuple[Graph, Graph]
"""The facts that a command has ended, and those that it has begun."""
_MIN_EXPECTED = 2  # episodes in which two forms would have met by chance


def find_dialects(
    listed: Iterable[Collection[str]],
    changes: Mapping[str, Change],
    lexicon: Lexicon,
    constants: Collection[str],
) -> tuple[Wordings, ...]:
    """They do the same, and no episode has `listed` two of them, although many have listed each."""
    parsed = {command: parse(command, lexicon) for command in changes}
    effects: dict[Template, Counter[Change]] = defaultdict(Counter)
    for command, (form, names) in parsed.items():
        ended, begun = (_lifted(facts, names, constants) for facts in changes[command])
        effects[form][ended, begun] += 1
    alike: dict[tuple[int, Change], list[Template]] = defaultdict(list)
    for form, seen in effects.items():
        ((usual, _),) = seen.most_common(1)
        if any(usual):
            alike[sum(word in PLACEHOLDERS for word in form), usual].append(form)
    groups = [forms for forms in alike.values() if len(forms) > 1]
    episodes = [{parse(command, lexicon)[0] for command in each} for each in listed if groups]
    return tuple(sorted(filter(None, (_apart(forms, episodes) for forms in groups))))


def _lifted(facts: Graph, names: Iterable[str], constants: Collection[str]) -> Graph:
    """Those about nothing but the command's names and constants, with placeholders for names."""
    places = {name: name for name in constants} | dict(zip(names, PLACEHOLDERS, strict=False))
    return frozenset(
        (places[subject], relation, places[target])
        for subject, relation, target in facts
        if subject in places and target in places
    )


def _apart(forms: Collection[Template], episodes: Collection[set[Template]]) -> Wordings:
    """The most usual form, and those that never met it or each other. Empty if there are none."""
    counts = Counter(chain.from_iterable(episodes))
    usual, *others = sorted(forms, key=lambda form: (-counts[form], form))
    wordings = [usual]
    for form in others:
        has_met = any(form in each and each.intersection(wordings) for each in episodes)
        if not has_met and counts[usual] * counts[form] >= _MIN_EXPECTED * len(episodes):
            wordings.append(form)
    return tuple(wordings) if len(wordings) > 1 else ()
