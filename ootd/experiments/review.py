"""Reading another agent's logs with a model: which commands failed, and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.experiments.accuracy import follow_text
from ootd.experiments.lost_episodes import Hindsight, look_back
from ootd.learning.finding.refusals import answer_of, find_refusals
from ootd.progress import Reporter
from ootd.text.reader import Reader
from ootd.verdicts.verdict import Verdict
from ootd.world.belief import Belief, contents
from ootd.world.simulator import imagine_taken
from ootd.world.tracker import before_opening

_LIKELY = 0.5
_MAX_WORDS = 24  # of an answer that rejects a command


@dataclass(frozen=True)
class CheckedMove:
    number: int
    """From 1 on."""
    step: Step
    verdict: dict[str, Any]
    """Its parts, without the belief that a `Verdict` holds."""
    failed: bool

    @property
    def is_foreseen(self) -> bool:
        """To fail."""
        return self.verdict["chance"] < _LIKELY

    @property
    def cause(self) -> str:
        """Of one that failed."""
        return self.verdict["cause"] or ("no reason found" if self.is_foreseen else "not foreseen")


class Review(NamedTuple):
    episode: Episode
    moves: list[CheckedMove]
    hindsight: Hindsight | None
    """None if it was won."""


class _Answers:
    """Tells rejections from other answers, however few the logs are.

    Training's own test needs many steps. So an answer also counts if it never changed a fact, and
    once met a command that should have.
    """

    def __init__(self, world: WorldModel, episodes: Sequence[Episode]) -> None:
        self._world, self._lexicon = world, contents(before_opening(world)).reader.lexicon
        self._evident = find_refusals([episode.steps for episode in episodes], self._lexicon)
        self._effective, self._vain = set[str](), set[str]()

    def note(self, before: Belief, step: Step, verdict: Verdict, after: Belief) -> None:
        answer = answer_of(step.text, self._lexicon)
        if step.reward or step.won or _edges(before) != _edges(after):
            self._effective.add(answer)
        elif answer not in self._vain and len(answer.split()) <= _MAX_WORDS:
            (taken,) = imagine_taken(self._world, [before], [verdict.instead or step.action])
            strangers = [name for name in verdict.unknown if name not in step.text.lower()]
            if strangers or _edges(taken) != _edges(before):
                self._vain.add(answer)

    def marked(self, episode: Episode, moves: list[CheckedMove]) -> list[CheckedMove]:
        """With those failed that got a rejection. A log with candidates has marked its own."""
        if episode.steps[0].commands:
            return moves
        rejections = self._evident | (self._vain - self._effective)
        answers = (answer_of(move.step.text, self._lexicon) for move in moves)
        pairs = zip(moves, answers, strict=True)
        return [replace(move, failed=move.failed or answer in rejections) for move, answer in pairs]


def _edges(belief: Belief) -> bytes:
    return contents(belief).memory.edges.tobytes()


def review(
    world: WorldModel, episodes: Sequence[Episode], reporter: Reporter, in_full: bool = False
) -> list[Review]:
    """The model gets only the commands and the texts, as it would beside the agent.

    Only `in_full` do the verdicts have more than their chances and causes, as that takes longer.
    """
    answers, reviews, readers = _Answers(world, episodes), list[Review](), list[Reader]()
    marks_wins = any(episode.steps[-1].won for episode in episodes)
    for episode, beliefs in follow_text(world, episodes):
        reporter.advance("checking episodes", len(reviews), len(episodes))
        steps, last = episode.steps[1:], episode.steps[-1]
        verdicts, moves = world.check(beliefs[:-1], [step.action for step in steps]), []
        for number, (step, verdict) in enumerate(zip(steps, verdicts, strict=True), 1):
            answers.note(beliefs[number - 1], step, verdict, beliefs[number])
            moves.append(CheckedMove(number, step, _parts(verdict, in_full), step.foreign))
        # Logs that mark no win may just not say.
        is_open = bool(steps) and not (marks_wins or last.ended)
        won = last.won or (is_open and world.imagine(beliefs[-2], last.action).won > _LIKELY)
        reviews.append(Review(episode, moves, None if won else look_back(world, episode, beliefs)))
        readers.append(contents(beliefs[-1]).reader)
    proven = {form for reader in readers for form in reader.dialect.proven}
    return [
        Review(
            episode, answers.marked(episode, moves), hindsight and hindsight.worded(reader, proven)
        )
        for (episode, moves, hindsight), reader in zip(reviews, readers, strict=True)
    ]


def _parts(verdict: Verdict, in_full: bool) -> dict[str, Any]:
    parts = {"chance": verdict.chance, "cause": verdict.cause}
    return parts | verdict.parts() if in_full else parts


def totals(reviews: Sequence[Review]) -> dict[str, Any]:
    moves = [move for reviewed in reviews for move in reviewed.moves]
    failures = [move for move in moves if move.failed]
    foreseen = [move for move in failures if move.is_foreseen]
    causes = Counter(move.cause for move in failures)
    answers = Counter(" ".join(move.step.text.split()) for move in failures)
    return {
        "episodes": len(reviews),
        "lost": sum(reviewed.hindsight is not None for reviewed in reviews),
        "moves": len(moves),
        "failed": len(failures),
        "foreseen": len(foreseen),
        "false_alarms": sum(move.is_foreseen for move in moves) - len(foreseen),
        "causes": dict(causes.most_common()),
        "rejections": dict(answers.most_common(10)),
    }
