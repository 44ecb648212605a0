"""Encoders of text and graphs, and the attention between them."""

import torch
from torch import Tensor, nn

from ootd.ops import _attention, _graph_layer, _linear
from ootd.settings.model import ModelSettings
from ootd.world.batch import REACH, DenseEdges, Ragged, Texts

_MATCHING = 12.0  # the first similarity of two equal vectors whose entries have variance 1


def embedding(count: int, size: int, width: int) -> nn.Module:
    table = nn.Embedding(count, size)
    return table if size == width else nn.Sequential(table, nn.Linear(size, width))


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
        return _linear.linear(input, self.weight, self.bias, self.rectify)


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
        self.gain, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, nodes: Tensor, edges: Tensor | DenseEdges, coefficients: Tensor) -> Tensor:
        if isinstance(edges, Tensor):
            return _graph_layer.graph_layer(
                nodes, edges, self.weight, self.bias, coefficients, self.gain, self.shift
            )
        width = nodes.shape[1]
        own, bases = torch.addmm(self.bias, nodes, self.weight).tensor_split([width], dim=1)
        heard = edges.weights.flatten(1, 2) @ gather(bases, edges.places)
        scales = coefficients.transpose(0, 1).flatten(0, 1)[:, None]
        messages = (heard.unflatten(1, edges.weights.shape[1:3]) * scales).sum(1)
        update = own + messages[edges.real].unflatten(1, (-1, width)).sum(1)
        return nn.functional.layer_norm(nodes + update.relu(), (width,), self.gain, self.shift)


class GraphEncoder(nn.Module):
    """An R-GCN (§3.1 b), over an edge list or over dense weights."""

    def __init__(self, width: int, bases: int, relations: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphLayer(width, bases) for _ in range(layers))
        self.coefficients = nn.ParameterList(
            torch.randn(relations, 2, bases * width) / bases**0.5 for _ in range(layers)
        )

    def forward(self, nodes: Tensor, edges: Tensor | DenseEdges) -> Tensor:
        for layer, coefficients in zip(self.layers, self.coefficients, strict=True):
            nodes = layer(nodes, edges, coefficients)
        return nodes


class _Convolution(nn.Module):
    """A text as a graph, in which each distance between tokens up to `REACH` is a relation."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.graph = GraphEncoder(width, 1, REACH, layers)

    def forward(self, tokens: Tensor, rows: Ragged) -> Tensor:
        return self.graph(tokens, rows.neighbours)


class _Transformer(nn.Module):
    """One block with one head and sinusoidal positions. `block` only holds the weights.

    It gives what `block` would, but on unpadded rows. With one head, the keys' weights can move to
    the queries and the values' to the output, and what is left is the attention of BiDAF.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = nn.TransformerEncoderLayer(width, 1, 2 * width, dropout=0.0, batch_first=True)
        dot_product = torch.tensor([0, 0, width**-0.5])[:, None].repeat(1, width)
        self.dot_product: Tensor
        self.register_buffer("dot_product", dot_product, persistent=False)
        self.rates: Tensor
        self.register_buffer("rates", torch.logspace(0, -4, width // 2), persistent=False)

    def forward(self, tokens: Tensor, rows: Ragged) -> Tensor:
        block, weights, linear = self.block, self.block.self_attn, _linear.linear
        places = torch.arange(len(tokens), device=tokens.device) - rows.spread(rows.starts)
        angles = places[:, None] * self.rates
        tokens = tokens + torch.cat([angles.sin(), angles.cos()], 1)

        (query, key, value), output = weights.in_proj_weight.chunk(3), weights.out_proj
        query_bias, _, value_bias = weights.in_proj_bias.chunk(3)
        queries = linear(tokens, key.T @ query, query_bias @ key, False)
        read, _ = _attention.attention(
            queries, rows.offsets, torch.ones_like(places), tokens, rows.offsets, self.dot_product
        )
        tokens = block.norm1(
            tokens + linear(read, output.weight @ value, output(value_bias), False)
        )
        hidden = linear(tokens, block.linear1.weight, block.linear1.bias, True)
        return block.norm2(tokens + linear(hidden, block.linear2.weight, block.linear2.bias, False))


class TextEncoder(nn.Module):
    """The paper's psi. A name is one token, embedded as the object that it names."""

    def __init__(self, settings: ModelSettings, layers: int) -> None:
        super().__init__()
        self.words = embedding(settings.vocabulary, settings.word_size, settings.width)
        self.context = (
            _Transformer(settings.width)
            if settings.text_encoder == "transformer"
            else _Convolution(settings.width, layers)
        )

    def forward(self, texts: Texts, identities: Tensor) -> Tensor:
        """`[tokens, width]`, given the objects' `identities`, `[objects, width]`."""
        naming, named = texts.names
        tokens = self.words(texts.words)
        if len(naming):
            tokens = tokens.index_add(0, naming, gather(identities, named))
        return self.context(tokens, texts.rows)


class Bidaf(nn.Module):
    """Attention in both directions between a sample's objects and its text (Eq. 3 and 8)."""

    def __init__(self, width: int, matching: bool = False) -> None:
        """If `matching`, it starts as a dot product, by which an object finds its own name."""
        super().__init__()
        similarity = torch.randn(3, width) / width**0.5
        if matching:
            similarity[2] = _MATCHING / width
        self.similarity = nn.Parameter(similarity)

    def forward(
        self, objects: Tensor, object_rows: Ragged, known: Tensor, tokens: Tensor, rows: Ragged
    ) -> tuple[Tensor, Tensor]:
        """What each object reads, `[objects, width]`, and the attended object, `[samples, width]`.

        Only `known` objects can be attended to.
        """
        return _attention.attention(
            objects, object_rows.offsets, known.long(), tokens, rows.offsets, self.similarity
        )


class NoAttention(nn.Module):
    """Stands in for `Bidaf` in the ablation NAt (§4.2), with plain means."""

    def forward(
        self, objects: Tensor, object_rows: Ragged, known: Tensor, tokens: Tensor, rows: Ragged
    ) -> tuple[Tensor, Tensor]:
        return object_rows.spread(rows.mean(tokens)), object_rows.mean(objects, known)
