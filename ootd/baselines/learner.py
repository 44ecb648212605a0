"""What the baselines' learners share: the replay, each step's graph, and the checkpoint."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
import torch

from ootd.baselines.network import ModelFree, Seen
from ootd.games.episode import Step
from ootd.learning.config import Config
from ootd.learning.optimiser import Optimiser
from ootd.learning.records import Record
from ootd.learning.replay import Replay
from ootd.learning.state import State, as_tensor, restore_parts, save_parts
from ootd.models.batch import join
from ootd.models.belief import NO_TRIPLES


def reward_of(move: Record, config: Config) -> float:
    """With any incentives, and DRQN+'s bonus for the first sight of a text (Yuan et al., 2018)."""
    step, incentives, bonus = move.step, config.incentives, config.baseline.count_bonus
    gain = incentives.gain(np.array([[step.reward, step.won, step.lost]], np.float32)).item()
    earlier = (record.step.text for record in islice(move.history(), 1, None))
    first = bool(bonus) and step.text not in earlier
    return gain + incentives.discovery_bonus * move.discovers + bonus * first


class BaselineLearner:
    """A `Learner`, once a subclass adds `explorer` and `learn`."""

    def __init__(self, model: ModelFree, config: Config) -> None:
        self._model, self._config = model, config
        self._random = np.random.default_rng([config.seed, 1])
        self._replay = Replay(model.language, config.commands)
        self._seen: dict[Record, Seen] = {}
        self._optimiser = Optimiser(model.policy, config.learning)
        self._parts: dict[str, object] = {"model": model, "optimiser": self._optimiser}
        self._updates = 0

    def remember(self, steps: Mapping[int, Step]) -> None:
        self._track(self._replay.extend(steps))

    def _track(self, records: Mapping[int, Record]) -> None:
        blank = self._model.start("").states[0]
        last = [self._seen[r.previous] if r.previous else None for r in records.values()]
        seen = self._model.track(
            [record.percept for record in records.values()],
            [step.edges if step else NO_TRIPLES for step in last],
            torch.stack([step.code if step else blank for step in last]),
        )
        self._seen |= zip(records.values(), seen, strict=True)

    def state(self) -> State:
        edges = [step.edges for step in self._seen.values()]
        codes = [step.code for step in self._seen.values()]
        tensors = {
            "replay": as_tensor(self._replay.journal()),
            "edges": join([NO_TRIPLES, *edges], torch.device("cpu")),
            "edge_counts": torch.tensor([*map(len, edges)], dtype=torch.long),
            "codes": torch.stack(codes) if codes else torch.zeros(0),
        }
        data = {
            "updates": self._updates,
            "random": self._random.bit_generator.state,
            "language": self._model.language.to_json(),  # pre-training teaches it too
        }
        return State(save_parts(self._parts) | tensors, data)

    def restore(self, state: State) -> None:
        tensors, data = state
        restore_parts(self._parts, tensors)
        self._updates, self._random.bit_generator.state = data["updates"], data["random"]
        self._model.language.recall(data["language"])
        records = self._replay.restore(tensors["replay"].numpy().tobytes())
        edges = np.split(tensors["edges"].numpy(), tensors["edge_counts"].cumsum(0).tolist())
        codes = tensors["codes"].to(self._model.device)
        for record, own, code in zip(records, edges, codes, strict=False):
            self._seen[record] = Seen(record.percept, own, code)
