"""Labelling the steps of a world that has no facts, as training plays them."""

from collections.abc import Mapping
from dataclasses import replace

from ootd.envs.episode import Step
from ootd.learning.finding.events import Moment
from ootd.learning.finding.facts import State
from ootd.learning.finding.scheme import Scheme
from ootd.learning.labels import FactLabels, Labeller
from ootd.text.commands import parse, told_fillers
from ootd.text.schema import Graph, Schema


class FoundLabels(Labeller):
    """Whatever facts and goal the game gives are replaced."""

    def __init__(self, scheme: Scheme, schema: Schema) -> None:
        self._scheme, self._recorded = scheme, FactLabels(schema)
        self._playing: dict[int, _Episode] = {}

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        self._playing |= {number: _Episode(self._scheme) for number in steps if steps[number].opens}
        found = {number: self._playing[number].label(step) for number, step in steps.items()}
        return self._recorded.label(found)


class _Episode:
    """The names that it brings stay with it, so no label depends on the episodes before."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme, self._interpreter = scheme, scheme.new_interpreter()
        self._templates = {tuple(form.words.split()) for form in scheme.forms}
        self._last: Moment | None = None
        self._state: State = frozenset()
        self._goal: Graph = frozenset()

    def label(self, step: Step) -> Step:
        scheme, last = self._scheme, self._last
        self._learn_names(step)
        # A game may take a command that it does not list.
        had_effect = last is not None and (step.commands != last.step.commands or step.reward > 0)
        heard = replace(step, foreign=False) if had_effect else step
        moment = self._last = self._interpreter.moment(heard, last.place if last else "")
        self._state = scheme.follower.after(self._state, moment.events)
        if step.opens:
            self._goal = scheme.goal_of([moment])
        return replace(step, graph=scheme.graph_of(self._state), goal=self._goal)

    def _learn_names(self, step: Step) -> None:
        lexicon, known = self._interpreter.lexicon, self._templates
        strange = [command for command in step.commands if parse(command, lexicon)[0] not in known]
        new = told_fillers(step.text, strange, sorted(known))
        words = {word for template in known for word in template}
        self._interpreter.lexicon = lexicon.including(name for name in new if name not in words)
