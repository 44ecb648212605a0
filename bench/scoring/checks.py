"""How well `world.check` foresees failures, and whether its advice works in the real game."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import ootd
from ootd.experiments.accuracy import calibration_error, follow_text
from ootd.experiments.review import review
from ootd.progress import Reporter
from scoring.episodes import Figures
from scoring.hand_rules import HandRules
from scoring.replays import Replay

_OF_FACTS = "missing fact", "blocking fact"


class Check(NamedTuple):
    verdict: ootd.Verdict
    failed: bool
    seconds: float
    """Of the check, with all its parts but `first`."""
    seconds_with_first: float
    helped: bool | None
    """Whether the game took the command after the advice. None if there was none."""


def checks_of(world: ootd.WorldModel, replay: Replay) -> Iterator[Check]:
    """From text alone. Advice is tried for each command that should fail, even if it did not."""
    ((_, beliefs),) = follow_text(world, [replay.episode])
    for moves, (belief, step) in enumerate(zip(beliefs, replay.episode.steps[1:], strict=False)):
        start = time.process_time()
        verdict = world.check(belief, step.action)
        _ = verdict.chance, verdict.missing, verdict.unknown
        instead, middle = verdict.instead, time.process_time()
        first, end = verdict.first, time.process_time()
        helped = None
        if first or instead:
            advised = [instead] if instead else [*(first or ()), step.action]
            answer = replay.answer(moves, advised)
            helped = bool(answer and answer.is_taken)
        yield Check(verdict, step.foreign, middle - start, end - start, helped)


def check_figures(world: ootd.WorldModel, replays: Sequence[Replay], of_logs: bool) -> Figures:
    checks = [check for replay in replays for check in checks_of(world, replay)]
    chances, failed = np.array([(check.verdict.chance, check.failed) for check in checks]).T
    foreseen = [check for check in checks if check.failed and check.verdict.chance < 0.5]
    causes = Counter(check.verdict.cause or "none" for check in foreseen)
    advised = [check for check in checks if check.helped is not None]
    with_first = [check for check in advised if check.verdict.first]
    searched = [check for check in checks if check.verdict.cause in _OF_FACTS]
    figures = {
        "episodes": len(replays),
        "moves": len(checks),
        "failures": int(failed.sum()),
        **_foresight(chances < 0.5, failed),
        "calibration_error": calibration_error(chances, 1 - failed),
        "with_reason": 100 * (1 - causes["none"] / len(foreseen)),
        "with_missing_unknown_or_advice": _percent(
            check.verdict.missing or check.verdict.unknown or check.helped is not None
            for check in foreseen
        ),
        "causes": dict(causes.most_common()),
        "with_advice": _percent(check.helped is not None for check in foreseen),
        "advice_works": _percent(check.helped for check in advised),
        "first": _trials(with_first),
        "instead": _trials([check for check in advised if check.verdict.instead]),
        "milliseconds": _times(check.seconds for check in checks),
        "milliseconds_of_failures": _times(check.seconds for check in foreseen),
        "milliseconds_with_first": _times(check.seconds_with_first for check in searched),
    }
    if of_logs:
        figures["hand_rules"] = _foresight([*_refused_by_hand(replays)], failed)
        figures["would_have_won"] = _wins_in_retrospect(world, replays)
    return figures


def _wins_in_retrospect(world: ootd.WorldModel, replays: Sequence[Replay]) -> Figures:
    """Of `ootd check`. ALFWorld's games end only with a win."""
    reviews, answers = review(world, [replay.episode for replay in replays], Reporter()), []
    for replay, (_, _, post_mortem) in zip(replays, reviews, strict=True):
        if post_mortem and post_mortem.move and post_mortem.would_have_won:
            answers.append(replay.answer(post_mortem.move - 1, post_mortem.would_have_won))
    return {
        "lost": sum(reviewed.post_mortem is not None for reviewed in reviews),
        "given": len(answers),
        "worked": sum(answer is None or answer.is_over for answer in answers),
    }


def _refused_by_hand(replays: Iterable[Replay]) -> Iterator[bool]:
    for opening, *steps in (replay.episode.steps for replay in replays):
        rules = HandRules(opening.text)
        for step in steps:
            yield not rules.allows(step.action)
            rules.observe(step.action, step.text)


def _foresight(foreseen: Iterable[object], failed: Iterable[object]) -> Figures:
    pairs = [*zip(foreseen, failed, strict=True)]
    return {
        "precision": _percent(real for said, real in pairs if said),
        "recall": _percent(said for said, real in pairs if real),
    }


def _trials(checks: Sequence[Check]) -> Figures:
    return {"given": len(checks), "worked": sum(bool(check.helped) for check in checks)}


def _percent(answers: Iterable[object]) -> float | None:
    listed = [*map(bool, answers)]
    return 100 * sum(listed) / len(listed) if listed else None


def _times(seconds: Iterable[float]) -> Figures:
    median, high = 1000 * np.percentile([*seconds] or [0], [50, 95])
    return {"median": median, "95th_percentile": high}
