"""Labelling logs that have no facts with the beliefs of a trained model, so that it can adapt."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow
from ootd.learning.finding.events import Moment, Trace, find_interpreter
from ootd.learning.finding.labelling import Held, labelled
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import LIKELY, UNKNOWABLE
from ootd.world.supposing import supposing

_AT_ONCE = 20  # episodes
_LOGGED = Game("train", 0, "a logged episode")


class Teacher:
    def __init__(self, world: WorldModel, episodes: Sequence[Sequence[Step]]) -> None:
        """Those `episodes` show which answers are rejections."""
        self._world, self._interpreter = world, find_interpreter(episodes)

    def familiarity(self, episodes: Sequence[Sequence[Step]]) -> float:
        """The share of the commands that worked which it would have allowed, from text alone."""
        allowed = [
            self._world.imagine(before, moment.step.action).works > LIKELY
            for trace, beliefs in self._followed(episodes, listed=False)
            for moment, before in zip(trace[1:], beliefs, strict=False)
            if not moment.failed
        ]
        return fmean(allowed or [0])

    def label(self, episodes: Sequence[Sequence[Step]]) -> list[list[Step]]:
        followed = self._followed(episodes, listed=True)
        return [labelled(trace, _held(beliefs)) for trace, beliefs in followed]

    def _followed(
        self, episodes: Sequence[Sequence[Step]], listed: bool
    ) -> Iterator[tuple[Trace, list[Belief]]]:
        for start in range(0, len(episodes), _AT_ONCE):
            traces = [*map(self._interpreter.trace, episodes[start : start + _AT_ONCE])]
            heard = [Episode(_LOGGED, [_heard(m, listed) for m in trace]) for trace in traces]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # of text that is new to the model
                beliefs = follow(self._world, heard, is_told=True, amend=self._as_expected)
            yield from zip(traces, beliefs, strict=True)

    def _as_expected(self, before: Belief, step: Step, after: Belief) -> Belief:
        """A command that worked did what it should, even if its answer is in new words."""
        if step.foreign or graph_of(after) != graph_of(before):
            return after
        imagined = self._world.imagine(before, step.action)
        if imagined.reveals > UNKNOWABLE or graph_of(imagined.belief) == graph_of(after):
            return after
        return supposing(self._world, after, graph_of(imagined.belief))


def _heard(moment: Moment, listed: bool) -> Step:
    return replace(moment.step, foreign=moment.failed, listed=listed and bool(moment.step.commands))


def _held(beliefs: Sequence[Belief]) -> Iterator[Held]:
    """Commands are spelt as at the episode's end, when its dialect is best known."""
    spell = contents(beliefs[-1]).reader.spell
    for belief in beliefs:
        held = contents(belief)
        goals = held.reader.vocabulary.schema.goal_relations
        facts = frozenset(fact for fact in graph_of(belief) if fact[1] not in goals)
        yield Held(facts, belief.goal, map(spell, held.scores.likely.tolist()))
