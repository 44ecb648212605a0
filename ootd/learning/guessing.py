"""Fitting the guesser that a world's goals call for, if they call for any."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ootd.envs.protocol import Wording
from ootd.learning.goal_record import GoalRecord
from ootd.learning.regression import Case, fit
from ootd.text import cues
from ootd.text.kinds import COUNT, counts_apart
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise
from ootd.text.shapes import Filled
from ootd.text.vocabulary import index_by_item
from ootd.world.guessers import Guesser, TaskGuesser, ThingGuesser, chosen_cues

_MAX_WEIGHTS = 2_000_000  # of one byte each
_MIN_CASES = 8
_UNTOLD = 0.1  # of the tasks, that must name something which their text does not
_NEARLY_ALL = 0.9
_CASES_A_SHAPE = 4  # with fewer on average, a new task is unlikely to have a known shape


def recorded_guesser(record: GoalRecord, numbered: bool) -> Guesser | None:
    """From the episodes that training has had. `numbered` is as for `Lexicon`."""
    is_lasting = record.counts["changed"] <= (1 - _NEARLY_ALL) * record.counts["tasks"]
    openings = [*record.openings] if is_lasting else []
    return _thing_guesser(record) or task_guesser(openings, numbered)


def task_guesser(wordings: Sequence[Wording], numbered: bool) -> TaskGuesser | None:
    """None if the posterior can read these tasks, or if they are too few or too varied."""
    goals = [Filled.of(wording.goal) for wording in wordings]
    shapes = sorted({goal.shape for goal in goals})
    if len(goals) < max(_MIN_CASES, _CASES_A_SHAPE * len(shapes)):
        return None
    lexicon = Lexicon({name for goal in goals for name in goal.names}, numbered)
    untold = sum(
        not {*lexicon.split(normalise(wording.text))}.issuperset(goal.names)
        for wording, goal in zip(wordings, goals, strict=True)
    )
    if untold < _UNTOLD * len(goals):
        return None

    texts = [cues.words_of(wording.text) for wording in wordings]
    columns = takewhile(lambda words: len({*words}) == 1, zip(*texts, strict=False))
    lead = tuple(words[0] for words in columns)
    tasks = [text[len(lead) :] for text in texts]
    bags = [*map(cues.cues_of, tasks)]
    blanks = range(max(len(goal.names) for goal in goals))
    names = [sorted({name for goal in goals for name in goal.names[at : at + 1]}) for at in blanks]
    max_cues = _MAX_WEIGHTS // (len(shapes) + sum(map(len, names)))
    random, shape_index = np.random.default_rng(0), index_by_item(shapes)
    cases = [Case(bag, (), shape_index[goal.shape]) for bag, goal in zip(bags, goals, strict=True)]
    classifiers = [fit(cases, len(shapes), max_cues, random)]
    for blank, options in enumerate(names):
        cases = [
            Case(
                bag.union(chosen_cues(shape_index[goal.shape], goal.names[:blank])),
                cues.matches(task, wording.in_view, options),
                options.index(goal.names[blank]),
            )
            for wording, task, bag, goal in zip(wordings, tasks, bags, goals, strict=True)
            if blank < len(goal.names)
        ]
        classifiers.append(fit(cases, len(options), max_cues, random))
    return TaskGuesser(
        lead,
        1 + max(text.count("\n") for text in texts),
        _usual_count(wordings),
        tuple(shapes),
        tuple(map(tuple, names)),
        tuple(classifiers),
    )


def _usual_count(wordings: Sequence[Wording]) -> str:
    facts = (fact for wording in wordings for fact in sorted(counts_apart(wording.goal)))
    counts = Counter(count for _, relation, count in facts if relation == COUNT)
    return max(counts, key=counts.__getitem__, default="")


def _thing_guesser(record: GoalRecord) -> ThingGuesser | None:
    """None unless seeing a thing brings a goal for it, which no sentence tells."""
    wanted, had = record.roles_wanted, record.roles_had
    marks = sorted(role for role in wanted if wanted[role] >= _NEARLY_ALL * had[role])
    is_by_thing = record.counts["at sight"] >= _NEARLY_ALL * record.counts["subjects"]
    if not (marks and is_by_thing and len(record.belongings) >= _MIN_CASES):
        return None
    options = sorted({(relation, target) for _, relation, target in record.belongings})
    cases, targets = [], [target for _, target in options]
    for thing, *option in sorted(record.belongings):
        words = cues.words_of(thing)
        matches = cues.matches(words, (), targets)
        cases.append(Case(cues.cues_of(words), matches, options.index((*option,))))
    max_cues = _MAX_WEIGHTS // len(options)
    classifier = fit(cases, len(options), max_cues, np.random.default_rng(0))
    return ThingGuesser(tuple(marks), record.states, tuple(options), (classifier,))
