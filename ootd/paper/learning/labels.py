"""The labels of the paper's agents: goals alone, or the facts that the object extractor reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ootd.envs.episode import Step
from ootd.learning.labels import Labeller
from ootd.paper.networks.network import Extractor
from ootd.store.state import State, restore_parts, save_parts
from ootd.text.commands import CommandFilter
from ootd.text.schema import Schema
from ootd.world.belief import Belief
from ootd.world.tracker import Tracker, before_opening


@dataclass
class GoalLabels(Labeller):
    """The game's goal alone, which is the SS-ELBo's one hand-made signal (A.3)."""

    schema: Schema

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        return {
            n: replace(step, graph=self.schema.recorded(step.goal)) for n, step in steps.items()
        }


class ExtractedLabels(Labeller):
    """The facts that the object extractor (A.4) reads from the text."""

    def __init__(self, extractor: Extractor, commands: CommandFilter) -> None:
        self.extractor, self._tracker = extractor, Tracker(extractor, commands)
        self._beliefs: dict[int, Belief] = {}

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        empty = before_opening(self._tracker)
        beliefs = self._tracker.observe(
            [empty if step.opens else self._beliefs[n] for n, step in steps.items()],
            [step.action for step in steps.values()],
            [step.text for step in steps.values()],
            [step.commands for step in steps.values()],
        )
        self._beliefs |= zip(steps, beliefs, strict=True)
        return {
            number: replace(step, graph=self._beliefs[number].facts)
            for number, step in steps.items()
        }

    def state(self) -> State:
        words = {"extractor_language": self.extractor.vocabulary.to_json()}
        return State(save_parts({"extractor": self.extractor}), words)

    def restore(self, state: State) -> None:
        restore_parts({"extractor": self.extractor}, state.tensors)
        self.extractor.adopt(self.extractor.vocabulary.recalling(state.data["extractor_language"]))
