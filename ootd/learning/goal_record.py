"""How the goals of training episodes came about, which tells whether they must be guessed.

The replay cannot tell, as it keeps only the triples whose names a text has brought.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ootd.envs.episode import Step, as_graph
from ootd.envs.protocol import Wording
from ootd.learning.labels import Labeller
from ootd.store.state import State
from ootd.text.cues import sentences_of, words_of
from ootd.text.kinds import kind_of
from ootd.text.readings import Hedge
from ootd.text.rules import IT, Role, Rules, roles_in
from ootd.text.schema import ANY, Graph, Schema, Triple
from ootd.text.shapes import is_named
from ootd.world.guessers import kinds_in

_KEY = "goal_record"  # in a checkpoint
MIN_CASES = 8
"""From which a guesser is fitted."""
_NEARLY_ALL = 0.9


@dataclass
class _EpisodeSoFar:
    opening: Wording | None
    """None once the goal is no longer the opening's."""
    facts: Graph = frozenset()
    goal: Graph = frozenset()
    subjects: set[str] = field(default_factory=set)
    roles: set[tuple[str, Role]] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)


class GoalRecord(Labeller):
    """Gives another labeller's labels, and takes notes on the way.

    Once goals are known to come thing by thing, it leaves them out. The posterior cannot read them,
    and its errors would pass for discoveries, and crowd out the mistakes that it can learn from.
    """

    def __init__(self, labeller: Labeller, schema: Schema) -> None:
        self._labeller, self._schema = labeller, schema
        self.needs_facts, self.states = labeller.needs_facts, Rules.states_of(schema)
        self._playing: dict[int, _EpisodeSoFar] = {}
        self.openings: dict[Wording, None] = {}
        """Those that came with a goal, each once."""
        self.counts = Counter[str]()
        """Of `tasks` that an opening set, and of those that `changed` later. Of the `subjects` of
        goals, and of those whose goal came `at sight` of them, with no sentence to tell it. Of the
        steps that `met` a fact of the goal."""
        self.paid = 0.0
        """The rewards of those steps."""
        self.belongings: set[Triple] = set()
        """What came at sight, by kind."""
        self.roles_had, self.roles_wanted = Counter[Role](), Counter[Role]()
        """How many things came to have each role, and how many of those had a goal then."""
        self.roles_paid = defaultdict[Role, float](float)
        """The rewards of the steps that gave those roles to things with a goal."""

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        labelled = self._labeller.label(steps)
        for number, step in labelled.items():
            if step.graph is not None and (recording := self._schema.goal_relations):
                facts = frozenset(fact for fact in step.graph if fact[1] not in recording)
                self._note(number, step, facts)
                labelled[number] = replace(step, graph=facts) if self.marks() else step
        return labelled

    def marks(self) -> list[Role]:
        """The roles of the things that bring a goal. Empty, unless goals come thing by thing."""
        wanted, had, counts = self.roles_wanted, self.roles_had, self.counts
        if (
            len(self.belongings) < MIN_CASES
            or counts["at sight"] < _NEARLY_ALL * counts["subjects"]
        ):
            return []
        return sorted(role for role in wanted if wanted[role] >= _NEARLY_ALL * had[role])

    def hedge(self) -> Hedge | None:
        """The best paid of the roles that are whole facts. Meeting a goal pays on top of it."""
        wanted, met = self.roles_wanted, self.counts["met"]
        roles = [role for role in wanted if wanted[role] and role[0] == IT and role[2] != ANY]
        pays = {role: self.roles_paid[role] / wanted[role] for role in sorted(roles)}
        best = max(pays, key=pays.__getitem__, default=None)
        if not (best and pays[best] > 0 and self.paid > 0):
            return None
        return Hedge(*best[1:], pays[best] / (pays[best] + self.paid / met))

    def tasks(self) -> list[Wording]:
        """The openings that set a goal. Empty, if later texts often change it."""
        is_lasting = self.counts["changed"] <= (1 - _NEARLY_ALL) * self.counts["tasks"]
        return [*self.openings] if is_lasting else []

    def _note(self, number: int, step: Step, facts: Graph) -> None:
        if step.opens:
            opening = Wording(step.text, step.goal, kinds_in(facts)) if step.goal else None
            self._playing[number] = _EpisodeSoFar(opening)
            self.openings |= {opening: None} if opening else {}
            self.counts["tasks"] += bool(opening)
        episode = self._playing[number]
        if episode.opening and episode.opening.goal != step.goal:
            episode.opening = None
            self.counts["changed"] += 1
        added = facts - episode.facts
        roles = {pair for fact in added for pair in roles_in(fact, self.states)} - episode.roles
        found = {name for name, _ in roles} - episode.seen
        for fact in sorted(step.goal - episode.goal):
            if fact[0] not in episode.subjects:
                self._note_subject(fact, fact[0] in found, step.text)
                episode.subjects.add(fact[0])
        self.roles_had.update(role for _, role in roles)
        for role in (role for name, role in roles if name in episode.subjects):
            self.roles_wanted[role] += 1
            self.roles_paid[role] += step.reward
        if not (step.opens or added.isdisjoint(step.goal)):
            self.counts["met"] += 1
            self.paid += step.reward
        episode.facts, episode.goal = facts, step.goal
        episode.roles |= roles
        episode.seen |= found

    def _note_subject(self, fact: Triple, is_found: bool, text: str) -> None:
        subject, relation, target = fact
        self.counts["subjects"] += 1
        if is_found and is_named(relation, target) and not _tells(text, subject, target):
            self.counts["at sight"] += 1
            self.belongings.add((kind_of(subject), relation, kind_of(target)))

    def state(self) -> State:
        """No episode outlasts a checkpoint."""
        tensors, data = self._labeller.state()
        notes = {
            "openings": [(text, sorted(goal), sorted(seen)) for text, goal, seen in self.openings],
            "counts": self.counts,
            "paid": self.paid,
            "belongings": sorted(self.belongings),
            "roles": [
                (role, had, self.roles_wanted[role], self.roles_paid[role])
                for role, had in sorted(self.roles_had.items())
            ],
        }
        return State(tensors, data | {_KEY: notes})

    def restore(self, state: State) -> None:
        """A stored run may have no notes."""
        self._labeller.restore(state)
        if not (notes := state.data.get(_KEY)):
            return
        self.openings = {
            Wording(text, as_graph(goal), frozenset(seen)): None
            for text, goal, seen in notes["openings"]
        }
        self.counts, self.belongings = Counter(notes["counts"]), {*as_graph(notes["belongings"])}
        self.paid = notes["paid"]
        for listed, *amounts in notes["roles"]:
            role = tuple(listed)
            self.roles_had[role], self.roles_wanted[role], self.roles_paid[role] = amounts


def _tells(text: str, *names: str) -> bool:
    """Whether one sentence has all the names."""
    spelt = [" ".join(("", *words_of(name), "")) for name in names]
    sentences = (" ".join(("", *words, "")) for words in sentences_of(words_of(text)))
    return any(all(name in sentence for name in spelt) for sentence in sentences)
