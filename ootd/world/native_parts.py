"""The native path: stand-ins for the parts of the main network, which run in `csrc/model`.

Each has the methods of its module that play and training call, and holds a copy of the weights as
they were when it was made. So it never changes, and any number of threads may use it.
"""

import functools
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ootd.native import _C
from ootd.text.vocabulary import Indices
from ootd.world.added import Added
from ootd.world.batch import Graphs, Ragged, join
from ootd.world.dynamics import GraphDynamics
from ootd.world.forecast import LISTED, Forecast, activate
from ootd.world.grammar import Grammar
from ootd.world.heads import Heads
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.object_layers import MIN_SCALE, Gaussian, SlotWeight, draw_noise
from ootd.world.tagger import Tagger
from ootd.world.transfer import HOST

native_grammar = functools.lru_cache(64)(_C.model.Grammar)
_Sources = dict[str, Tensor | SlotWeight]
# Torch counts a tensor's edits in place. It has a public way to add to that count, and only this
# attribute to read it. To compare the weights themselves would take longer than a step does.
_version_of = attrgetter("_version")
_is_trained = attrgetter("requires_grad")


class _CountedParameter(nn.Parameter):
    """Torch does not count an edit that is made through `data`, and this does."""

    @property
    def data(self) -> Tensor:
        return self.detach()

    @data.setter
    def data(self, values: Tensor) -> None:
        super(_CountedParameter, type(self)).data.__set__(self, values)  # type: ignore[attr-defined]
        torch.autograd.graph.increment_version(self)


def count_edits(network: nn.Module) -> None:
    """From now on, an edit through the `data` of a parameter counts too."""
    for weight in network.parameters():
        if type(weight) is nn.Parameter:
            weight.__class__ = _CountedParameter


def native_part(module: nn.Module) -> "NativePart":
    kinds = {GraphDynamics: NativeDynamics, Heads: NativeHeads, Tagger: NativeTagger}
    return kinds[type(module)](module, _sources(module), [*module.parameters(), *module.buffers()])


def _sources(module: nn.Module, prefix: str = "") -> _Sources:
    """Its parameters and buffers, in which a slot's shared and own weights count as one."""
    found: _Sources = dict(module.named_parameters(prefix, recurse=False))
    found |= module.named_buffers(prefix, recurse=False)
    for name, child in module.named_children():
        path = f"{prefix}.{name}" if prefix else name
        found |= {path: child} if isinstance(child, SlotWeight) else _sources(child, path)
    return found


class NativePart:
    def __init__(self, module: Any, sources: _Sources, watched: list[Tensor]) -> None:
        self._module, self._sources, self._watched = module, sources, watched
        self._versions, self._trained = [*map(_version_of, watched)], [*map(_is_trained, watched)]
        with torch.inference_mode(False):  # training may be the next to use it
            self._tensors = [s() if isinstance(s, SlotWeight) else s for s in sources.values()]
        self._weights = _C.model.Weights(dict(zip(sources, self._tensors, strict=True)))

    def renewed(self) -> Self:
        """Itself, or a new one if the module's weights have been edited."""
        is_thawed = torch.is_grad_enabled() and [*map(_is_trained, self._watched)] != self._trained
        if [*map(_version_of, self._watched)] == self._versions and not is_thawed:
            return self
        return type(self)(self._module, self._sources, self._watched)

    def tape(self) -> Any:
        """For work that needs no gradient."""
        return _C.model.Tape(self._weights, False)

    def _recording(self) -> "_Recording":
        tape = _C.model.Tape(self._weights, True)
        return _Recording(tape, _Backward.apply(tape, *self._tensors))

    def _recording_if_needed(self) -> "_Recording":
        return self._recording() if torch.is_grad_enabled() else _Recording(self.tape(), None)


class NativeDynamics(NativePart):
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
        texts, noise = steps.texts if steps else None, self._noise(graphs, generator)
        states, edges = self.tape().step(
            native_grammar(grammar), graphs, actions, known.numpy(), texts, noise, MIN_SCALE
        )
        return _tensor(states), graphs.with_edges(torch.from_numpy(edges))

    def distributions(
        self, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Gaussian, Gaussian]:
        noises = [self._noise(steps.graphs, generator) for _ in range(2)]
        recording, grammar = self._recording(), native_grammar(steps.grammar)
        prior, posterior = recording.tape.distributions(
            grammar, steps, steps.known.numpy(), *noises, MIN_SCALE
        )
        return _gaussian(recording, *prior), _gaussian(recording, *posterior)

    def _noise(self, graphs: Graphs, generator: torch.Generator | None) -> Tensor | None:
        shape = graphs.slots.shape[0], self._module.settings.state_size
        return draw_noise(*shape, generator, HOST)


class NativeHeads(NativePart):
    """Its reading is the native one, with the recording that made it."""

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        min_logit = self._module.min_logit()
        found, outcomes, values, chances = self.tape().forecast(
            native_grammar(grammar), graphs, commands, min_logit, LISTED * listed
        )
        columns = _tensor(outcomes), _column(values), _column(chances)
        return Forecast(torch.from_numpy(found), *columns)

    def read(self, graphs: Graphs, states: Any, grammar: Grammar) -> tuple[Any, "_Recording"]:
        recording = self._recording_if_needed()
        return recording.tape.read(native_grammar(grammar), graphs), recording

    def score(self, reading: tuple[Any, "_Recording"], commands: Tensor) -> tuple[Tensor, Tensor]:
        """These have no gradient."""
        values, logits = self.tape().predict(reading[0], commands)
        return activate(_tensor(logits)), _column(values)

    def predict(self, reading: tuple[Any, "_Recording"], commands: Tensor) -> tuple[Tensor, Tensor]:
        native, recording = reading
        values, logits = recording.tensors(*recording.tape.predict(native, commands))
        return values[:, 0], logits

    def commands_loss(self, reading: tuple[Any, "_Recording"], admissible: Tensor) -> Tensor:
        native, recording = reading
        return recording.tensors(recording.tape.commands_loss(native, admissible))[0][:, 0]


class NativeTagger(NativePart):
    def __call__(self, texts: Sequence[Indices], grammar: Grammar) -> tuple[Tensor, ...]:
        arguments = native_grammar(grammar), Ragged.over(texts, HOST), join(texts, HOST)
        recording = self._recording_if_needed()
        return recording.tensors(*recording.tape.tag(*arguments))


def _gaussian(
    recording: "_Recording", mean: Any, scale: Any, sample: Any, logits: Any, edges: Indices
) -> Gaussian:
    if logits is None:
        mean, scale, sample = recording.tensors(mean, scale, sample)
        return Gaussian(mean, scale, sample)
    mean, scale, sample, logits = recording.tensors(mean, scale, sample, logits)
    return Gaussian(mean, scale, sample, Added(torch.from_numpy(edges), logits.view(-1)))


def _tensor(value: Any) -> Tensor:
    return torch.from_numpy(np.asarray(value))


def _column(value: Any) -> Tensor:
    return torch.from_numpy(np.asarray(value)[:, 0])


class _Recording(NamedTuple):
    """A tape, as one node of Torch's autograd."""

    tape: Any
    link: Tensor | None
    """Empty. Autograd gets to it after all the tape's results, and then runs the tape back. A tape
    that does not record has none."""

    def tensors(self, *values: Any) -> tuple[Tensor, ...]:
        if self.link is None:
            return tuple(map(_tensor, values))
        return _Results.apply(self.link, self.tape, values)


class _Backward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tape: Any, *weights: Tensor) -> Tensor:
        ctx.tape, ctx.shapes = tape, [weight.shape for weight in weights]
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
