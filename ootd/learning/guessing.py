"""Fitting the guesser that a world's goals call for, if they call for any."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from ootd.envs.protocol import Wording
from ootd.learning.goal_record import MIN_CASES, GoalRecord
from ootd.learning.regression import Case, fit
from ootd.text import cues
from ootd.text.kinds import COUNT, counts_apart
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise
from ootd.text.schema import Graph
from ootd.text.shapes import Filled
from ootd.text.vocabulary import index_by_item
from ootd.world.guessers import Guesser, TaskGuesser, ThingGuesser, chosen_cues, form_of

_MAX_WEIGHTS = 2_000_000  # of one byte each
_UNTOLD = 0.1  # of the tasks, that must name something which their text does not
_SWAPPED = 0.5  # of the tasks that spell their first name, that get a copy with another
_STOCK = 0.002  # of the tasks, that must have a stock sentence's form
_SAME = 0.98  # of the tasks with such a sentence, that must have one shape
_CASES_A_SHAPE = 4  # with fewer on average, a new task is unlikely to have a known shape


def recorded_guesser(record: GoalRecord, numbered: bool) -> Guesser | None:
    """From the episodes that training has had. `numbered` is as for `Lexicon`."""
    return _thing_guesser(record) if record.marks() else task_guesser(record.tasks(), numbered)


def task_guesser(wordings: Sequence[Wording], numbered: bool) -> TaskGuesser | None:
    """None if the posterior can read these tasks, or if they are too few or too varied."""
    goals = [Filled.of(wording.goal) for wording in wordings]
    shapes = sorted({goal.shape for goal in goals})
    if len(goals) < max(MIN_CASES, _CASES_A_SHAPE * len(shapes)):
        return None
    lexicon = Lexicon({name for goal in goals for name in goal.names}, numbered)
    untold = sum(
        not {*lexicon.split(normalise(wording.text))}.issuperset(goal.names)
        for wording, goal in zip(wordings, goals, strict=True)
    )
    if untold < _UNTOLD * len(goals):
        return None

    random = np.random.default_rng(0)
    wordings = [*wordings, *_with_other_things(wordings, goals, random)]
    goals = [Filled.of(wording.goal) for wording in wordings]
    texts = [cues.words_of(wording.text) for wording in wordings]
    columns = takewhile(lambda words: len({*words}) == 1, zip(*texts, strict=False))
    lead = tuple(words[0] for words in columns)
    tasks = [text[len(lead) :] for text in texts]
    bags = [*map(cues.cues_of, tasks)]
    blanks = range(max(len(goal.names) for goal in goals))
    names = [sorted({name for goal in goals for name in goal.names[at : at + 1]}) for at in blanks]
    max_cues = _MAX_WEIGHTS // (len(shapes) + sum(map(len, names)))
    shape_index = index_by_item(shapes)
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
        _usual_count([wording.goal for wording in wordings]),
        tuple(shapes),
        tuple(map(tuple, names)),
        tuple(classifiers),
        _stock_forms(tasks, goals),
    )


def _with_other_things(
    wordings: Sequence[Wording], goals: Sequence[Filled], random: np.random.Generator
) -> Iterator[Wording]:
    """Without these copies, where training usually puts a thing would outweigh the words."""
    firsts = sorted({name for goal in goals for name in goal.names[:1]})
    for (text, goal, in_view), (shape, names) in zip(wordings, goals, strict=True):
        if not names or random.random() >= _SWAPPED:
            continue
        new = firsts[random.integers(len(firsts))]
        pieces = re.split(rf"\b{re.escape(names[0])}(?=s?\b)", normalise(text))
        if len(pieces) > 1 and new not in names:
            swapped = Filled(shape, (new, *names[1:])).goal(_usual_count([goal]))
            yield Wording(
                new.join(pieces), swapped, in_view | {new} if names[0] in in_view else in_view
            )


def _stock_forms(tasks: Sequence[cues.Words], goals: Sequence[Filled]) -> tuple[int, ...]:
    """The common sentences that name all their goal's things, and always ask for the same."""
    sentences = [*map(cues.without_names, tasks, (goal.names for goal in goals))]
    forms = [*map(form_of, tasks, goals)]
    of_sentence, of_form = Counter(sentences), Counter(forms)
    stock = {
        form
        for sentence, form, goal in zip(sentences, forms, goals, strict=True)
        if of_form[form] >= max(MIN_CASES, _STOCK * len(tasks), _SAME * of_sentence[sentence])
        and all(f"<{place}>" in sentence for place in range(len(goal.names)))
    }
    return tuple(sorted(stock))


def _usual_count(goals: Sequence[Graph]) -> str:
    facts = (fact for goal in goals for fact in sorted(counts_apart(goal)))
    counts = Counter(count for _, relation, count in facts if relation == COUNT)
    return max(counts, key=counts.__getitem__, default="")


def _thing_guesser(record: GoalRecord) -> ThingGuesser:
    options = sorted({(relation, target) for _, relation, target in record.belongings})
    cases, targets = [], [target for _, target in options]
    for thing, relation, target in sorted(record.belongings):
        words = cues.words_of(thing)
        matches = cues.matches(words, (), targets)
        cases.append(Case(cues.cues_of(words), matches, options.index((relation, target))))
    max_cues = _MAX_WEIGHTS // len(options)
    classifier = fit(cases, len(options), max_cues, np.random.default_rng(0))
    return ThingGuesser(
        tuple(record.marks()), record.states, tuple(options), (classifier,), record.hedge()
    )
