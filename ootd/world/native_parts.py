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
from ootd.world.heads.base import LISTED, Forecast, activate, least_logit
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.transfer import HOST

native_grammar = functools.lru_cache(64)(_C.model.Grammar)
Sources = dict[str, Tensor | SlotWeight]


def sources(module: nn.Module, prefix: str = "") -> Sources:
    """Its parameters and buffers, in which a slot's shared and own weights count as one."""
    found: Sources = dict(module.named_parameters(prefix, recurse=False))
    found |= module.named_buffers(prefix, recurse=False)
    for name, child in module.named_children():
        path = f"{prefix}.{name}" if prefix else name
        found |= {path: child} if isinstance(child, SlotWeight) else sources(child, path)
    return found


class _Part:
    def __init__(self, given: Sources, settings: ModelSettings, training: bool) -> None:
        self.settings, self._training = settings, training
        with torch.inference_mode(False):  # training may be the next to use it
            tensors = {n: own() if type(own) is SlotWeight else own for n, own in given.items()}
        self.weights = _C.model.Weights(tensors)
        self._tensors = list(tensors.values())

    def _tape(self) -> Any:
        """For work that needs no gradient."""
        return _C.model.Tape(self.weights, False)

    def _recording(self) -> "_Recording":
        tape = _C.model.Tape(self.weights, True)
        return _Recording(tape, _Backward.apply(tape, *self._tensors))


class NativeDynamics(_Part):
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
            native_grammar(grammar), graphs, actions, known.long(), steps, noise, least
        )
        return _tensor(states), graphs.with_edges(torch.from_numpy(edges))

    def distributions(
        self, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Gaussian, Gaussian]:
        noises, own = [self._noise(steps.graphs, generator) for _ in range(2)], self._recording()
        values = own.tape.distributions(
            native_grammar(steps.grammar),
            steps,
            steps.known.long(),
            *noises,
            self.settings.min_scale,
        )
        tensors = own.tensors(*values)
        return Gaussian(*tensors[:3]), Gaussian(*tensors[3:])

    def _noise(self, graphs: Graphs, generator: torch.Generator | None) -> Tensor | None:
        return draw_noise(len(graphs.slots), self.settings.state_size, generator, HOST)


class _Reading(NamedTuple):
    native: Any
    recording: "_Recording"


class NativeHeads(_Part):
    def offering(self, listed: bool = False) -> tuple[float, float | None]:
        """The least logit of a proposed command, and what is added to that of a chance."""
        lead = None if self.settings.reads_candidates else LISTED * listed
        return least_logit(self.settings, self._training), lead

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        offered, outcomes, values, chances = self._tape().forecast(
            native_grammar(grammar), graphs, states, commands, *self.offering(listed)
        )
        chances = None if chances is None else _column(chances)
        return Forecast(torch.from_numpy(offered), _tensor(outcomes), _column(values), chances)

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> _Reading:
        """The states get no gradient."""
        own = self._recording()
        return _Reading(own.tape.read(native_grammar(grammar), graphs, states), own)

    def score(self, reading: _Reading, commands: Tensor) -> tuple[Tensor, Tensor]:
        """These have no gradient."""
        values, logits = self._tape().predict(reading.native, commands)
        return activate(_tensor(logits)), _column(values)

    def predict(
        self, reading: _Reading, commands: Tensor, next_states: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        native, own = reading
        values, logits = own.tensors(*own.tape.predict(native, commands))
        return values[:, 0], logits

    def commands_loss(self, reading: _Reading, offered: Tensor) -> Tensor:
        native, own = reading
        return own.tensors(own.tape.commands_loss(native, offered))[0][:, 0]


class NativeTagger(_Part):
    def __call__(self, texts: Sequence[Indices], grammar: Grammar) -> tuple[Tensor, ...]:
        arguments = native_grammar(grammar), Ragged.over(texts, HOST), join(texts, HOST)
        if not torch.is_grad_enabled():
            return tuple(map(_tensor, self._tape().tag(*arguments)))
        own = self._recording()
        return own.tensors(*own.tape.tag(*arguments))


def _tensor(value: Any) -> Tensor:
    return torch.from_numpy(np.asarray(value))


def _column(value: Any) -> Tensor:
    return torch.from_numpy(np.asarray(value)[:, 0])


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
