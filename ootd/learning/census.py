"""Working out a world's relations, states and names from the steps of its training games."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from statistics import median

from ootd.envs.episode import Step
from ootd.envs.protocol import Domain
from ootd.learning.dialects import Change, find_dialects
from ootd.text import limits
from ootd.text.commands import PLACEHOLDERS, Template, parse
from ootd.text.kinds import COUNT, kind_of
from ootd.text.lexicon import Lexicon
from ootd.text.mining import CommandMine
from ootd.text.normalise import normalise
from ootd.text.schema import ANY, ASKED, AT, IS, PLAYER, Graph, Schema

_MAX_STATES = 48  # beyond this many, what follows "is" is taken for names
_MAX_SLOTS = 400
_FIXED = 0.9  # a name is in every game if this share of the longer episodes met it
_ALIKE = 4  # so many names that facts and commands use in the same ways are no more than labels


@dataclass
class _EpisodeSoFar:
    text: str = " "
    """Its words so far, with a space at each end."""
    graph: Graph = frozenset()
    ends: set[str] = field(default_factory=set)
    commands: set[str] = field(default_factory=set)


class Census:
    """Takes steps whose graphs are their labels, with goals as a learned schema records them."""

    def __init__(self) -> None:
        self._playing: dict[int, _EpisodeSoFar] = {}
        self._met: list[tuple[set[str], set[str]]] = []  # each episode's ends and commands
        self._mine = CommandMine()
        self._relations: dict[str, None] = {}
        self._subjects: set[str] = set()
        self._states: set[str] = set()
        self._untold: Counter[str] = Counter()  # episodes whose facts had it before their text
        self._brought: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by verb
        self._moves: Counter[str] = Counter()  # changes of the player's only fact of a relation
        self._several: set[str] = set()
        self._numbers: dict[str, Counter[int]] = defaultdict(Counter)  # the targets of a relation
        self._changes: dict[str, Change] = {}  # by command, the latest
        self._uses: dict[str, set[tuple[str, ...]]] = defaultdict(set)

    def add(self, environment: int, step: Step) -> list[str]:
        """Gives what its facts name for the first time in the episode, and may be things."""
        if step.opens:
            self._playing[environment] = opened = _EpisodeSoFar()
            self._met.append((opened.ends, opened.commands))
        episode, graph = self._playing[environment], step.graph or frozenset()
        episode.text += _words(normalise(step.text)) + " "
        for command in sorted({*step.commands} - episode.commands):
            self._mine.add(command, episode.text)
        episode.commands.update(step.commands)
        added, fresh = sorted(graph - episode.graph), []
        if graph != episode.graph and not (step.opens or step.foreign):
            self._changes[step.action] = episode.graph - graph, frozenset(added)
        kinds = {subject for subject, way, _ in added if way == ASKED + COUNT}  # may be plurals
        for subject, recorded, target in added:
            self._relations[recorded] = None
            self._subjects.add(subject)
            relation = recorded.removeprefix(ASKED)
            self._uses[subject].add((recorded, target if relation == IS else ANY))
            self._uses[target].add((recorded,))
            if target.isdecimal():
                self._numbers[relation][int(target)] += 1
            if relation in (IS, COUNT):
                self._states.add(target)
            if target not in episode.ends and not step.opens:
                self._brought[step.action.lower().partition(" ")[0], relation][target] += 1
            for end in sorted({subject, target} - episode.ends - kinds):
                episode.ends.add(end)
                is_told = f" {_words(end)}" in episode.text
                self._untold[end] += not is_told
                if is_told and end not in self._states and not end.isdecimal():
                    fresh.append(end)
        for relation in {relation for subject, relation, _ in added if subject == PLAYER}:
            self._moves[relation] += 1
            if sum(fact[:2] == (PLAYER, relation) for fact in graph) > 1:
                self._several.add(relation)
        episode.graph = graph
        return fresh

    def domain(self) -> Domain:
        episodes = Counter(end for ends, _ in self._met for end in ends)
        counting, numbers = self._counts()
        beyond = {str(number) for relation in counting for number in self._numbers[relation]}
        constants = self._constants(episodes) - beyond.union(numbers)
        named = {*map(kind_of, episodes)}
        goals = tuple(sorted(name for name in self._relations if name.startswith(ASKED)))
        facts = sorted(self._relations.keys() - goals)
        places = (name for name, _ in self._moves.most_common() if name not in {IS, *self._several})
        schema = Schema(
            (*(facts or [AT]), *goals),
            (PLAYER, *numbers, *sorted(constants)),
            goals,
            tuple(((goal, ANY), (goal.removeprefix(ASKED), ANY)) for goal in goals),
            place=AT if AT in self._moves or not facts else next(places, AT),
            learned=True,
            count_relations=counting,
            of_things=tuple(
                relation
                for relation in facts
                if relation.endswith("_of") and relation.removesuffix("_of") in named - constants
            ),
        )
        reserved = {*schema.constants, *schema.directions, *beyond}
        things = episodes.keys() - reserved
        by_command = self._mine.names(things.union(numbers), has_facts=bool(facts))
        met = [
            {*map(kind_of, ends.union(*map(by_command.__getitem__, commands)) - reserved)}
            for ends, commands in self._met
        ]
        counts = Counter(name for names in met for name in names)
        fullest = [names for names in met if len(names) >= median(map(len, met))]
        fixed = {
            name
            for name in counts
            if sum(name in names for names in fullest) >= _FIXED * len(fullest)
        }
        fixed -= self._interchangeable(fixed, by_command)
        numbered = any(kind_of(name) != name for name in things.union(*by_command.values()))
        lexicon = Lexicon(counts, numbered, len(PLACEHOLDERS), len(numbers))
        often = sorted((name for name in counts if counts[name] > 1), key=lambda n: (-counts[n], n))
        fixed |= self._tools(lexicon, len(counts))
        listed = (commands for _, commands in self._met)
        return Domain(
            replace(
                schema, dialects=find_dialects(listed, self._changes, lexicon, schema.constants)
            ),
            {*counts},
            {*counts},
            counts.keys() - fixed,
            schema.states,
            numbered=numbered,
            rare=frozenset(counts.keys() - often[:_MAX_SLOTS] - fixed),
            arity=max([2, *(len(parse(command, lexicon)[1]) for command in by_command)]),
        )

    def _counts(self) -> tuple[tuple[str, ...], list[str]]:
        """The relations whose numbers are mostly small enough to be counts, and those numbers."""
        counting = tuple(
            relation
            for relation, numbers in sorted(self._numbers.items())
            if relation in self._relations and median(numbers.elements()) <= limits.COUNT
        )
        largest = max((max(self._numbers[relation]) for relation in counting), default=-1)
        return counting, [*map(str, range(min(largest, limits.COUNT) + 1))]

    def _tools(self, lexicon: Lexicon, names: int) -> set[str]:
        """Those in a place of a command that takes only a few of the world's many `names`."""
        fillers: dict[tuple[Template, int], Counter[str]] = defaultdict(Counter)  # by episodes
        for _, commands in self._met:
            parsed = (parse(command, lexicon) for command in commands)
            filled = {(form, at, kind_of(n)) for form, each in parsed for at, n in enumerate(each)}
            for form, at, kind in filled:
                fillers[form, at][kind] += 1
        return {
            kind
            for kinds in fillers.values()
            if len(kinds) < min(_ALIKE, names / _ALIKE) and kinds.total() >= _ALIKE * len(kinds)
            for kind in kinds.keys() & lexicon.names
        }

    def _interchangeable(self, names: set[str], by_command: dict[str, set[str]]) -> set[str]:
        """Those that are used just as several others are, like the blocks of a tower."""
        uses = {name: {*self._uses.get(name, ())} for name in names}
        for command, named in by_command.items():
            for name in names & named:
                uses[name].add(("command", command.partition(" ")[0]))
        alike = Counter(map(frozenset, uses.values()))
        return {name for name in names if alike[frozenset(uses[name])] >= _ALIKE}

    def _constants(self, episodes: Counter[str]) -> set[str]:
        """The nodes that a model needs before any text names them."""
        states = self._states - self._subjects if len(self._states) <= _MAX_STATES else set()
        foreseen = {  # what a verb nearly always brings, such as "lit" after "light"
            target
            for brought in self._brought.values()
            for target, count in brought.items()
            if count > 2 and count >= 0.8 * brought.total()
        }

        def is_constant(end: str) -> bool:
            untold = self._untold[end] / episodes[end]
            if end in self._subjects:  # such as a way out that leads to no known room
                return untold > 0.1 and episodes[end] > len(self._met) / 3
            return untold >= 0.5 or end in foreseen

        others = filter(is_constant, episodes.keys() - self._mine.naming(episodes))
        return {*states, *others} - {PLAYER}


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s]", text))
