"""Encoders of text and graphs, and the attention between them."""

import torch
from torch import Tensor, nn

from ootd.ops import attention_op, graph_layer_op, linear_op
from ootd.settings.model import ModelSettings
from ootd.world.batch import REACH, Ragged, Texts


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a faster backward pass."""
    if rows.dim() == 1:
        return values.index_select(0, rows)
    return values.index_select(0, rows.flatten()).view(*rows.shape, *values.shape[1:])


class Linear(nn.Linear):
    """A linear layer on rows, with a ReLU after it if `rectify`."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True, rectify: bool = False) -> None:
        super().__init__(inputs, outputs, bias)
        self.rectify = rectify

    def forward(self, input: Tensor) -> Tensor:
        return linear_op.linear(input, self.weight, self.bias, self.rectify)


def two_layers(inputs: int, hidden: int, outputs: int, rectify: bool = False) -> nn.Sequential:
    return nn.Sequential(
        Linear(inputs, hidden, rectify=True), Linear(hidden, outputs, rectify=rectify)
    )


class GraphLayer(nn.Module):
    """An R-GCN layer with inverse relations. Relations share `bases`, and scale each channel."""

    def __init__(self, width: int, bases: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, (1 + bases) * width) / (3 * width) ** 0.5)
        self.bias = nn.Parameter(torch.zeros((1 + bases) * width))
        self.gain = nn.Parameter(torch.ones(width))
        self.shift = nn.Parameter(torch.zeros(width))

    def forward(self, nodes: Tensor, edges: Tensor, coefficients: Tensor) -> Tensor:
        return graph_layer_op.graph_layer(
            nodes, edges, self.weight, self.bias, coefficients, self.gain, self.shift
        )


class GraphEncoder(nn.Module):
    """An R-GCN (§3.1 b), from `[nodes, width]` and `[edges, 3]` to `[nodes, width]`."""

    def __init__(self, width: int, bases: int, relations: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphLayer(width, bases) for _ in range(layers))
        self.coefficients = nn.ParameterList(
            torch.randn(relations, 2, bases * width) / bases**0.5 for _ in range(layers)
        )

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        for layer, coefficients in zip(self.layers, self.coefficients, strict=True):
            nodes = layer(nodes, edges, coefficients)
        return nodes


class Convolution(nn.Module):
    """A text as a graph, in which each distance between tokens up to `REACH` is a relation."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.graph = GraphEncoder(width, 1, REACH, layers)

    def forward(self, tokens: Tensor, rows: Ragged) -> Tensor:
        return self.graph(tokens, rows.neighbours)


class TextEncoder(nn.Module):
    """The paper's psi. A name is one token, embedded as the object that it names."""

    def __init__(self, settings: ModelSettings, layers: int) -> None:
        super().__init__()
        self.words: nn.Module = nn.Embedding(settings.vocabulary, settings.width)
        self.context: nn.Module = Convolution(settings.width, layers)

    def forward(self, texts: Texts, identities: Tensor) -> Tensor:
        """`[tokens, width]`, given the objects' `identities`, `[objects, width]`."""
        naming, named = texts.names
        tokens = self.words(texts.words)
        if len(naming):
            tokens = tokens.index_add(0, naming, gather(identities, named))
        return self.context(tokens, texts.rows)


class Bidaf(nn.Module):
    """Attention in both directions between a sample's objects and its text (Eq. 3 and 8)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.similarity = nn.Parameter(torch.randn(3, width) / width**0.5)

    def forward(
        self, objects: Tensor, object_rows: Ragged, known: Tensor, tokens: Tensor, rows: Ragged
    ) -> tuple[Tensor, Tensor]:
        """What each object reads, `[objects, width]`, and the attended object, `[samples, width]`.

        Only `known` objects can be attended to.
        """
        return attention_op.attention(
            objects, object_rows.offsets, known.long(), tokens, rows.offsets, self.similarity
        )
