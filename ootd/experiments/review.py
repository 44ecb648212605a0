"""Reading another agent's logs with a model: which commands failed, and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.errors import OotdError
from ootd.experiments.accuracy import follow_text
from ootd.experiments.lost_episodes import PostMortem, look_back
from ootd.experiments.rejections import Rejections, has_changed
from ootd.progress import Reporter
from ootd.text.reader import Reader
from ootd.text.sentences import quoted
from ootd.verdicts.verdict import Verdict
from ootd.world.belief import Belief, contents
from ootd.world.scores import LIKELY

_MIN_WORKED = 4  # commands, by which to tell whether the model knows the world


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
        return self.verdict["chance"] < LIKELY

    @property
    def cause(self) -> str:
        """Of one that failed."""
        return self.verdict["cause"] or ("no reason found" if self.is_foreseen else "not foreseen")


class Review(NamedTuple):
    episode: Episode
    moves: list[CheckedMove]
    post_mortem: PostMortem | None
    """None if it was won."""


class _Draft(NamedTuple):
    """A review before the other episodes have shown their rejections and their wording."""

    episode: Episode
    verdicts: list[dict[str, Any]]
    post_mortem: PostMortem | None
    reader: Reader


def review(
    world: WorldModel, episodes: Sequence[Episode], reporter: Reporter, in_full: bool = False
) -> list[Review]:
    """The model gets only the commands and the texts, as it would beside the agent.

    Only `in_full` do the verdicts have more than their chances and causes, as that takes longer.
    """
    rejections, drafts = Rejections(world, episodes), list[_Draft]()
    for episode, beliefs in follow_text(world, episodes):
        reporter.advance("checking episodes", len(drafts), len(episodes))
        verdicts = world.check(beliefs[:-1], [step.action for step in episode.steps[1:]])
        for at, verdict in enumerate(verdicts, 1):
            rejections.note(beliefs[at - 1], episode.steps[at], verdict, beliefs[at])
        post_mortem = (
            None if _is_won(world, episode, beliefs) else look_back(world, episode, beliefs)
        )
        parts = [_parts(verdict, in_full) for verdict in verdicts]
        drafts.append(_Draft(episode, parts, post_mortem, contents(beliefs[-1]).reader))
    proven = {form for draft in drafts for form in draft.reader.dialect.proven}
    reviews = []
    for episode, parts, post_mortem, reader in drafts:
        steps = enumerate(zip(episode.steps[1:], parts, strict=True), 1)
        moves = [
            CheckedMove(n, step, it, rejections.failed(episode, step)) for n, (step, it) in steps
        ]
        reviews.append(Review(episode, moves, post_mortem and post_mortem.worded(reader, proven)))
    _check_world(reviews)
    return reviews


def _is_won(world: WorldModel, episode: Episode, beliefs: Sequence[Belief]) -> bool:
    """With no outcome in the log, it is won if the game took a command that should win."""
    if episode.steps[-1].ended:
        return episode.steps[-1].won
    times = [at for at in range(episode.moves) if has_changed(beliefs[at], beliefs[at + 1])]
    commands = [episode.steps[at + 1].action for at in times]
    return any(step.won > LIKELY for step in world.imagine([beliefs[at] for at in times], commands))


def _check_world(reviews: Sequence[Review]) -> None:
    """A model of another world would call every command wrong, and so foresee every failure."""
    worked = [move for reviewed in reviews for move in reviewed.moves if not move.failed]
    doubted = [move.step.action for move in worked if move.is_foreseen]
    if len(worked) >= _MIN_WORKED and 2 * len(doubted) > len(worked):
        raise OotdError(
            f"The model rejects {len(doubted):,} of the {len(worked):,} commands that worked, such "
            f"as {quoted(doubted[0])}, so it does not know this world. Name another run, or learn "
            "one with ootd train --transcripts."
        )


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
        "lost": sum(reviewed.post_mortem is not None for reviewed in reviews),
        "moves": len(moves),
        "failed": len(failures),
        "foreseen": len(foreseen),
        "false_alarms": sum(move.is_foreseen for move in moves) - len(foreseen),
        "causes": dict(causes.most_common()),
        "rejections": dict(answers.most_common(10)),
    }
