"""The learner of the agent `random`."""

from collections.abc import Mapping

from ootd.envs.episode import Step
from ootd.store.state import State
from ootd.world.belief import Belief
from ootd.world.network import Network


class Idle:
    """A `Learner` that only keeps the templates, so that its agent reads commands as others do."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def explore(self, belief: Belief, progress: float) -> None:
        return None

    def remember(self, steps: Mapping[int, Step]) -> None:
        commands = (command for step in steps.values() for command in step.commands)
        self._network.adopt(self._network.vocabulary.including("", commands))

    def learn(self, progress: float, more: bool = False) -> list[dict[str, float]]:
        return []

    def state(self) -> State:
        return State({}, {"language": self._network.vocabulary.to_json()})

    def restore(self, state: State) -> None:
        self._network.adopt(self._network.vocabulary.recalling(state.data["language"]))
