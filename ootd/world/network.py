"""What every network that follows a game has, be it a world model or a baseline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.text.commands import Template
from ootd.text.reader import Observation, Reader
from ootd.text.vocabulary import UNKNOWN, Indices, Vocabulary
from ootd.world.grammar import Grammar
from ootd.world.inputs import ObservationBatch
from ootd.world.memory import Memory
from ootd.world.scores import Forecasts

IN_TRAINING = "in training"


class ReadingModule(nn.Module):
    """Weights, with the vocabulary that they read."""

    grammars: ClassVar[type[Grammar]] = Grammar

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings, self.vocabulary = settings, vocabulary
        self.sizes = len(vocabulary.identities) + 1, len(vocabulary.schema.relations)
        """Its slots and its relations."""
        self.takes_listed_names = vocabulary.schema.learned
        """Whether a candidate of a known form gives the words in an object's place as a name."""
        self._anchor: Tensor
        self.register_buffer("_anchor", torch.zeros(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def adopt(self, vocabulary: Vocabulary) -> None:
        """Take another form of its vocabulary, with more words or names. Play never does this."""
        if vocabulary is not self.vocabulary:
            for module in self.modules():
                if isinstance(module, ReadingModule):
                    module.vocabulary = vocabulary

    def grammar(self, extra_templates: tuple[Template, ...] = ()) -> Grammar:
        return self.grammars.of(self.vocabulary, extra_templates, self.device)

    def slots(self, names: Sequence[str]) -> Indices:
        """The slots to play with. An identity is hidden only if training always hides it."""
        slots = self.vocabulary.slots(names)
        if self.settings.hide_identity == 1:
            slots[self.vocabulary.is_varying[slots]] = UNKNOWN
        return slots

    def collate(
        self, observations: Sequence[Observation], edges: Sequence[Indices]
    ) -> ObservationBatch:
        """The observations must have the same extra templates."""
        slots = [self.slots(observation.parts) for observation in observations]
        grammar = self.grammar(observations[0].extra_templates)
        return ObservationBatch.collate(observations, slots, edges, grammar)


class Network(ReadingModule, ABC):
    """What a `Tracker` runs."""

    fingerprint = IN_TRAINING
    """Loading sets it to a checksum of the weights, by which a belief names its model."""

    knows_commands = False
    """Whether it can play with no candidates."""

    def find_names(self, readers: Sequence[Reader], texts: Sequence[str]) -> Sequence[Reader]:
        """The readers, each told of the new names in its text."""
        return readers

    def read_goal(self, reader: Reader, text: str, memory: Memory) -> Reader:
        """The reader after a real step, with what that step's text and facts imply of the goal."""
        return reader

    @abstractmethod
    def start(self) -> Memory:
        """The memory from which a game's opening is observed."""

    @abstractmethod
    def observe(
        self, memories: Sequence[Any], observations: Sequence[Observation]
    ) -> tuple[Sequence[Memory], Forecasts]:
        """The memories after one real step each, and what it expects of the candidates."""


def running(network: ReadingModule) -> AbstractContextManager[object]:
    """Around each use of a network in play. The caller's autocast may be for its own model."""
    device = network.device.type
    return _uncast(device) if torch.is_autocast_enabled(device) else torch.inference_mode()


@contextmanager
def _uncast(device: str) -> Iterator[None]:
    with torch.inference_mode(), torch.autocast(device, enabled=False):
        yield
