"""The labels that the dynamics train on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ootd.envs.episode import Step
from ootd.store.state import State
from ootd.text.schema import Schema


class Labeller(ABC):
    """Labels training steps. A scored agent has only what its own model generates."""

    needs_facts = False

    @abstractmethod
    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        """The next step of each environment's game, with its labels as its graph."""

    def state(self) -> State:
        return State({}, {})

    def restore(self, state: State) -> None:  # noqa: B027
        """Only an extractor has anything to restore."""


class NoLabels(Labeller):
    """For a learner that has only the rewards."""

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        return {number: replace(step, graph=None) for number, step in steps.items()}


@dataclass
class FactLabels(Labeller):
    """The game's own facts and goal."""

    schema: Schema
    other: Schema | None = None
    """The game's own, if that records goals in another way than the model's."""
    needs_facts = True

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        steps = {number: step.with_goal_apart(self.other) for number, step in steps.items()}
        return {
            number: replace(step, graph=self.schema.recorded(step.goal).union(step.graph or ()))
            for number, step in steps.items()
        }
