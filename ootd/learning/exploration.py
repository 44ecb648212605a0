"""Which command to try when training does not take the best one."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from ootd.text.commands import arguments_of
from ootd.text.grounding import names_in, unmet
from ootd.text.kinds import kind_of, uncounted
from ootd.text.vocabulary import NO_TRIPLES, Indices
from ootd.world.belief import Belief, contents
from ootd.world.memory import GraphMemory
from ootd.world.scores import LOST, Floats, Scores

_RISKY_TRIES = 3  # of a command, before a predicted loss counts against it
_ON_TASK = 0.4  # of the moves that are not random
_PER_NAME = 4.0  # the factor on a command's weight for each name of the goal that it has


class Experience:
    """What has been tried, by the template, the second object and each fact about the first.

    So "unlock {0} with key" is new on something that is locked, however often it has failed on
    other things. If it is `fine`, so is each new set of facts.
    """

    def __init__(self, fine: bool = False) -> None:
        self._fine = fine
        self._tries: Counter[tuple[int, ...]] = Counter()
        self._uses: Counter[int] = Counter()
        self._events: Counter[int] = Counter()
        self._once_met: dict[int, list[bool]] = defaultdict(list)  # whether each use paid

    def add(self, slots: Indices, edges: Indices, command: Indices, eventful: bool) -> None:
        """Count a command played in a graph. An eventful one pays, ends the game or reveals."""
        self._tries.update(*_kinds(slots, edges, command[None], self._fine))
        self._uses[int(command[1])] += 1
        self._events[int(command[1])] += eventful

    def add_once_met(self, template: int, paid: bool) -> None:
        """Count a command that was played while the text's goal held."""
        self._once_met[template].append(paid)

    def hopes(self, templates: Indices) -> NDArray[np.float64]:
        """That each pays while the text's goal holds. It is 1 for one that was never tried then."""
        uses = (self._once_met.get(template, []) for template in templates.tolist())
        return np.array([(1 + sum(paid)) / (1 + len(paid)) for paid in uses])

    def weights(self, belief: Belief) -> NDArray[np.float64]:
        """`[commands]`: high for the new, and otherwise for safe commands that are seldom used."""
        held, scores = contents(belief), contents(belief).scores
        # A baseline's replay has no graphs, so none of its facts were counted.
        edges = held.memory.edges if isinstance(held.memory, GraphMemory) else NO_TRIPLES
        slots = held.reader.vocabulary.slots(held.reader.names)
        kinds = _kinds(slots, edges, scores.commands, self._fine)
        templates = scores.commands[:, 1]
        tries = np.array([min(self._tries[kind] for kind in each) for each in kinds])
        uses = 1 + np.array([self._uses[template] for template in templates.tolist()])
        events = 1 + np.array([self._events[template] for template in templates.tolist()])
        safety = _safety(scores)
        novelty = events / uses / (1 + tries) ** 2 * np.where(tries < _RISKY_TRIES, 1, safety)
        return novelty + safety / uses / np.bincount(templates)[templates] + 1e-9


def _kinds(
    slots: Indices, edges: Indices, commands: Indices, fine: bool
) -> list[list[tuple[int, ...]]]:
    slot, facts = slots.tolist(), defaultdict[int, list[tuple[int, ...]]](list)
    for subject, relation, target in edges.tolist():
        facts[subject].append((relation, slot[target]))
    for of_subject in facts.values() if fine else ():
        of_subject.append(tuple(number for fact in sorted(of_subject) for number in fact))
    return [
        [(template, slot[second], *fact) for fact in [(slot[first],), *facts[first]]]
        for first, template, second, *_ in commands.tolist()
    ]


def random_choice(
    belief: Belief,
    epsilon: float,
    random: np.random.Generator,
    experience: Experience | None = None,
) -> int | None:
    """Epsilon-greedy: one of the belief's commands, or None to take the best.

    With `experience`, the draw favours what is new and avoids known losses.
    """
    if random.random() >= epsilon:
        return None
    weights = experience.weights(belief) if experience else np.ones(len(belief.commands))
    return int(random.choice(len(weights), p=weights / weights.sum()))


def task_choice(belief: Belief, random: np.random.Generator) -> int | None:
    """At times, a safe command that names things of the text's goal, or else None.

    Random play seldom brings those things together, and they are what a plan will ask about.
    """
    if random.random() >= _ON_TASK:
        return None
    held, wanted = contents(belief), names_in(uncounted(belief.goal))
    is_wanted = np.array([name in wanted or kind_of(name) in wanted for name in held.reader.names])
    scores, templates = held.scores, held.scores.commands[:, 1]
    named = is_wanted[arguments_of(scores.commands)].sum(1)
    if not named.any():
        return None
    alike = np.bincount(templates, named > 0)[templates].clip(min=1)
    weights = (named > 0) * _PER_NAME**named / alike * (_safety(scores) + 1e-9)
    weights *= 1 if scores.chances is None else scores.chances + 1e-3
    return int(random.choice(len(weights), p=weights / weights.sum()))


def next_stage(belief: Belief, random: np.random.Generator, experience: Experience) -> int | None:
    """If the text's goal holds and the game goes on, at times a command that may pay only now.

    To prepare a meal does nothing until all is ready, and by then Q has learned to leave it alone.
    """
    if not belief.goal or unmet(belief.goal, belief.facts):
        return None
    scores = contents(belief).scores
    templates = scores.commands[:, 1]
    hopes = experience.hopes(templates) * (_safety(scores) + 1e-9)
    weights = hopes**2 / np.bincount(templates)[templates]
    choice = int(random.choice(len(weights), p=weights / weights.sum()))
    return choice if random.random() < hopes[choice] else None


def _safety(scores: Scores) -> Floats:
    return (1 - scores.outcomes[:, LOST]) ** 4
