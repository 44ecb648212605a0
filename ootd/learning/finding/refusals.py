"""Working out which answers say that a command failed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ootd.envs.episode import Step
from ootd.learning.finding.clauses import shape
from ootd.text.commands import verb_of
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise

_DENIAL = re.compile(r"[^.!]*(\b(not|cannot|no such|unable|invalid)|n ['\u2019] t)\b")
_MAX_WORDS = 24
_EXCEPTIONS = 0.05


def answer_of(text: str, lexicon: Lexicon) -> str:
    """An answer without its names."""
    return " ".join(shape(tuple(lexicon.split(normalise(text).replace("\n", " "))), lexicon))


def is_short(answer: str) -> bool:
    """Enough to be a refusal."""
    return len(answer.split()) <= _MAX_WORDS


def find_refusals(episodes: Iterable[Sequence[Step]], lexicon: Lexicon) -> frozenset[str]:
    """A refusal is a short answer that never pays, and that a repeat of the command gets again.

    Either it answers several verbs and names nothing, as "Nothing happens." does, or it has a word
    of denial. Its verbs have other answers too, or else they would be no commands.
    """
    verbs: dict[str, Counter[str]] = defaultdict(Counter)  # by answer
    answers: dict[str, Counter[str]] = defaultdict(Counter)  # by verb
    effects, repeats, changes = Counter[str](), Counter[str](), Counter[str]()
    for steps in episodes:
        moves = steps[1:]
        given = [answer_of(move.text, lexicon) for move in moves]
        for before, move, answer in zip(steps, moves, given, strict=False):
            verb = verb_of(move.action)
            verbs[answer][verb] += 1
            answers[verb][answer] += 1
            effects[answer] += move.reward > 0 or move.won or move.commands != before.commands
        for (first, answer), (second, later) in pairwise(zip(moves, given, strict=True)):
            if first.action == second.action:
                repeats[answer] += 1
                changes[answer] += later != answer

    def is_refusal(answer: str) -> bool:
        count = verbs[answer].total()
        is_idle = effects[answer] <= _EXCEPTIONS / 10 * count
        is_stable = changes[answer] <= _EXCEPTIONS * repeats[answer] + 1
        is_general = len(verbs[answer]) > 1 and "{}" not in answer and is_shared(answer)
        return (
            is_short(answer)
            and is_idle
            and is_stable
            and (is_general or bool(_DENIAL.match(answer)))
        )

    def is_shared(answer: str) -> bool:
        """Two words for one command, such as "i" and "inventory", have all their answers alike."""
        others = [answers[verb].keys() - {answer} for verb in verbs[answer]]
        return any(not first & second for first, second in pairwise(others) if first or second)

    return frozenset(filter(is_refusal, verbs))
