"""The native path: stand-ins for the default model's Torch modules, which run in `csrc/model`.

Each has the methods of its module that play and training call, and holds a copy of the weights as
they were when it was made. So it never changes, and any number of threads may use it.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd.native import _C
from ootd.settings.model import ModelSettings
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, Ragged, join
from ootd.world.dynamics.base import Gaussian
from ootd.world.dynamics.object_layers import SlotWeight, draw_noise
from ootd.world.grammar import Grammar
from ootd.world.heads.base import LISTED, Forecast, least_logit
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.transfer import HOST

_grammar = functools.lru_cache(64)(_C.model.Grammar)


class _Weights:
    def __init__(self, module: nn.Module, settings: ModelSettings) -> None:
        self.settings = settings
        with torch.inference_mode(False):  # training may be the next to use it
            tensors = dict(_named_tensors(module))
        self._native = _C.model.Weights(tensors)
        self._tensors = list(tensors.values())

    def _tape(self) -> Any:
        """For work that needs no gradient."""
        return _C.model.Tape(self._native, False)

    def _recording(self) -> "_Recording":
        tape = _C.model.Tape(self._native, True)
        return _Recording(tape, _Backward.apply(tape, *self._tensors))


class NativeDynamics(_Weights):
    def imagine(
        self, before: Before, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        return self.observe(before, None, generator)

    def observe(
        self,
        before: Before,
        steps: ObservationBatch | None,
        generator: torch.Generator | None = None,
    ) -> tuple[Tensor, Graphs]:
        graphs, actions, grammar, known, _ = before
        noise, least = self._noise(graphs, generator), self.settings.min_scale
        states, edges = self._tape().step(
            _grammar(grammar), graphs, actions, known.long(), steps, noise, least
        )
        return _tensor(states), graphs.with_edges(torch.from_numpy(edges))

    def distributions(
        self, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Gaussian, Gaussian]:
        noises, own = [self._noise(steps.graphs, generator) for _ in range(2)], self._recording()
        values = own.tape.distributions(
            _grammar(steps.grammar), steps, steps.known.long(), *noises, self.settings.min_scale
        )
        tensors = own.tensors(*values)
        return Gaussian(*tensors[:3]), Gaussian(*tensors[3:])

    def _noise(self, graphs: Graphs, generator: torch.Generator | None) -> Tensor | None:
        return draw_noise(len(graphs.slots), self.settings.state_size, generator, HOST)


class _Reading(NamedTuple):
    native: Any
    recording: "_Recording"


class NativeHeads(_Weights):
    def __init__(self, module: nn.Module, settings: ModelSettings) -> None:
        super().__init__(module, settings)
        self._least = least_logit(settings, module.training)

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        tape, lead = self._tape(), None if self.settings.reads_candidates else LISTED * listed
        reading = tape.read(_grammar(grammar), graphs, states)
        return _forecast(*tape.forecast(reading, commands, self._least, lead))

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> _Reading:
        """The states get no gradient."""
        own = self._recording()
        return _Reading(own.tape.read(_grammar(grammar), graphs, states), own)

    def score(self, reading: _Reading, commands: Tensor) -> tuple[Tensor, Tensor]:
        """These have no gradient."""
        own = _forecast(*self._tape().forecast(reading.native, commands, 0, None))
        return own.outcomes, own.values

    def predict(
        self, reading: _Reading, commands: Tensor, next_states: Tensor
    ) -> tuple[Tensor, Tensor]:
        native, own = reading
        values, logits = own.tensors(*own.tape.predict(native, commands))
        return values[:, 0], logits

    def commands_loss(self, reading: _Reading, offered: Tensor) -> Tensor:
        native, own = reading
        return own.tensors(own.tape.commands_loss(native, offered))[0][:, 0]


class NativeTagger(_Weights):
    def __call__(self, texts: Sequence[Indices], grammar: Grammar) -> tuple[Tensor, ...]:
        arguments = _grammar(grammar), Ragged.over(texts, HOST), join(texts, HOST)
        if not torch.is_grad_enabled():
            return tuple(map(_tensor, self._tape().tag(*arguments)))
        own = self._recording()
        return own.tensors(*own.tape.tag(*arguments))


def _named_tensors(module: nn.Module, prefix: str = "") -> Any:
    """Its parameters and buffers, with each slot's shared and own weights added up."""
    for name, own in (*module._parameters.items(), *module._buffers.items()):
        if own is not None:
            yield prefix + name, own
    for name, child in module._modules.items():
        if isinstance(child, SlotWeight):
            yield prefix + name, child()
        elif child is not None:
            yield from _named_tensors(child, f"{prefix}{name}.")


def _tensor(value: Any) -> Tensor:
    return torch.from_numpy(np.asarray(value))


def _forecast(commands: Indices, outcomes: Any, values: Any, chances: Any) -> Forecast:
    def flat(column: Any) -> Tensor:
        return torch.from_numpy(np.asarray(column)[:, 0])

    chances = None if chances is None else flat(chances)
    return Forecast(torch.from_numpy(commands), _tensor(outcomes), flat(values), chances)


class _Recording(NamedTuple):
    """A tape, as one node of Torch's autograd."""

    tape: Any
    link: Tensor
    """Empty. Autograd gets to it after all the tape's results, and then runs the tape back."""

    def tensors(self, *values: Any) -> tuple[Tensor, ...]:
        return _Results.apply(self.link, self.tape, values)


class _Backward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tape: Any, *weights: Tensor) -> Tensor:
        ctx.tape, ctx.shapes = tape, [own.shape for own in weights]
        return weights[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, link: Tensor) -> tuple[Tensor | None, ...]:
        parts = _tensor(ctx.tape.backward())[0].split([shape.numel() for shape in ctx.shapes])
        return None, *map(Tensor.view, parts, ctx.shapes)


class _Results(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, link: Tensor, tape: Any, values: Sequence[Any]) -> tuple[Tensor, ...]:
        ctx.link, ctx.tape, ctx.values = link.detach(), tape, values
        ctx.set_materialize_grads(False)
        return tuple(map(_tensor, values))

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        for value, gradient in zip(ctx.values, upstream, strict=True):
            if gradient is not None:
                ctx.tape.seed(value, gradient)
        return ctx.link, None, None
