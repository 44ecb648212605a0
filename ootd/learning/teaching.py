"""Labelling logs that have no facts with the beliefs of a trained model, so that it can adapt."""

import warnings
from collections.abc import Iterator, Sequence
from statistics import fmean

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.learning.finding.events import Trace, find_interpreter
from ootd.learning.finding.labelling import Held, labelled
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import UNKNOWABLE
from ootd.world.supposing import supposing

_AT_ONCE = 20  # episodes
_LIKELY = 0.5


class Teacher:
    def __init__(self, world: WorldModel, episodes: Sequence[Sequence[Step]]) -> None:
        """Those `episodes` show which answers are rejections."""
        self._world, self._interpreter = world, find_interpreter(episodes)

    def familiarity(self, episodes: Sequence[Sequence[Step]]) -> float:
        """The share of the commands that worked which it would have allowed, from text alone."""
        allowed = [
            self._world.imagine(before, moment.step.action).works > _LIKELY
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
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # of text that is new to the model
                beliefs = self._follow(traces, listed)
            yield from zip(traces, beliefs, strict=True)

    def _follow(self, traces: Sequence[Trace], listed: bool) -> list[list[Belief]]:
        def candidates(step: Step) -> Sequence[str] | None:
            return step.commands if listed and step.commands else None

        openings = [trace[0].step for trace in traces]
        first = self._world.begin([step.text for step in openings], [*map(candidates, openings)])
        beliefs = [[belief] for belief in first]
        for time in range(1, max(map(len, traces))):
            going = [number for number, trace in enumerate(traces) if time < len(trace)]
            moments = [traces[number][time] for number in going]
            after = self._world.observe(
                [beliefs[number][-1] for number in going],
                [moment.step.action for moment in moments],
                [moment.step.text for moment in moments],
                [candidates(moment.step) for moment in moments],
                rejected=[moment.failed for moment in moments],
            )
            for number, moment, belief in zip(going, moments, after, strict=True):
                before = beliefs[number][-1]
                is_unread = not moment.failed and graph_of(belief) == graph_of(before)
                heard = self._as_expected(before, moment.step, belief) if is_unread else belief
                beliefs[number].append(heard)
        return beliefs

    def _as_expected(self, before: Belief, step: Step, after: Belief) -> Belief:
        """A command that worked did what it should, even if its answer is in new words."""
        imagined = self._world.imagine(before, step.action)
        if imagined.reveals > UNKNOWABLE or graph_of(imagined.belief) == graph_of(after):
            return after
        return supposing(self._world, after, graph_of(imagined.belief))


def _held(beliefs: Sequence[Belief]) -> Iterator[Held]:
    """Commands are spelt as at the episode's end, when its dialect is best known."""
    spell = contents(beliefs[-1]).reader.spell
    for belief in beliefs:
        held = contents(belief)
        goals = held.reader.vocabulary.schema.goal_relations
        facts = frozenset(fact for fact in graph_of(belief) if fact[1] not in goals)
        codes = held.scores.commands[held.scores.is_likely]
        yield Held(facts, belief.goal, map(spell, codes.tolist()))
