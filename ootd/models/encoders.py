"""Encoders of text and graphs, and the attention between them."""

import torch
from torch import Tensor, nn

from ootd.models.batch import Ragged, Texts
from ootd.models.settings import ModelSettings
from ootd.ops._graph_layer import graph_layer

_REACH = 4  # tokens to each side, in each layer


def embedding(count: int, size: int, width: int) -> nn.Module:
    table = nn.Embedding(count, size)
    return table if size == width else nn.Sequential(table, nn.Linear(size, width))


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a faster backward pass."""
    return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)


class GraphLayer(nn.Module):
    """An R-GCN layer with inverse relations. Relations share `bases`, and scale each channel."""

    def __init__(self, width: int, bases: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, (1 + bases) * width) / (3 * width) ** 0.5)
        self.bias = nn.Parameter(torch.zeros((1 + bases) * width))
        self.gain, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, nodes: Tensor, edges: Tensor, coefficients: Tensor) -> Tensor:
        return graph_layer(
            nodes, edges, self.weight, self.bias, coefficients, self.gain, self.shift
        )


class GraphEncoder(nn.Module):
    """An R-GCN over the edge list (§3.1 b)."""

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


class _Convolution(nn.Module):
    """A text as a graph, in which each distance between tokens up to `reach` is a relation."""

    def __init__(self, width: int, reach: int, layers: int) -> None:
        super().__init__()
        self.reach = reach
        self.graph = GraphEncoder(width, 1, reach, layers)

    def forward(self, tokens: Tensor, rows: Ragged) -> Tensor:
        places = torch.arange(len(tokens), device=tokens.device)
        following = (rows.spread(rows.offsets[1:]) - places - 1).clamp(max=self.reach)
        pairs = Ragged.of(following)
        gaps = torch.arange(len(pairs.owner), device=tokens.device) - pairs.spread(pairs.starts)
        return self.graph(tokens, torch.stack([pairs.owner, gaps, pairs.owner + gaps + 1], 1))


class _Transformer(nn.Module):
    """One block, with sinusoidal positions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = nn.TransformerEncoderLayer(width, 1, 2 * width, dropout=0.0, batch_first=True)

    def forward(self, tokens: Tensor, rows: Ragged) -> Tensor:
        places = torch.arange(len(tokens), device=tokens.device) - rows.spread(rows.starts)
        rates = torch.logspace(0, -4, tokens.shape[1] // 2, device=tokens.device)
        angles = places[:, None] * rates
        tokens = tokens + torch.cat([angles.sin(), angles.cos()], 1)
        encoded = torch.zeros_like(tokens)
        for chosen in rows.by_length():
            padded, real = rows.pad(chosen)
            states = self.block(gather(tokens, padded), src_key_padding_mask=~real)
            encoded = encoded.index_add(0, padded[real], states[real])
        return encoded


class TextEncoder(nn.Module):
    """The paper's psi. A name is one token, embedded as the object that it names."""

    def __init__(self, settings: ModelSettings, layers: int) -> None:
        super().__init__()
        self.words = embedding(settings.vocabulary, settings.word_size, settings.width)
        self.context = (
            _Transformer(settings.width)
            if settings.text_encoder == "transformer"
            else _Convolution(settings.width, _REACH, layers)
        )

    def forward(self, texts: Texts, identities: Tensor) -> Tensor:
        """`[tokens, width]`, given the objects' `identities`, `[objects, width]`."""
        naming = (texts.mentions >= 0).nonzero()[:, 0]
        tokens = self.words(texts.words)
        tokens = tokens.index_add(0, naming, gather(identities, texts.mentions[naming]))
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
        for_object, for_token, for_both = self.similarity
        read = torch.zeros_like(objects)
        attended = objects.new_zeros(len(rows), objects.shape[1])
        for chosen in rows.by_length():
            object_places, is_object = object_rows.pad(chosen)
            token_places, is_token = rows.pad(chosen)
            nodes, words = gather(objects, object_places), gather(tokens, token_places)
            padding = torch.where(is_token, 0.0, -torch.inf)[:, None]
            scores = torch.baddbmm(padding, nodes * for_both + for_token, words.transpose(1, 2))
            found = (scores.softmax(2) @ words) * is_object[..., None]
            read = read.index_add(0, object_places.flatten(), found.flatten(0, 1))
            best = scores.max(2).values + nodes @ for_object
            weights = best.masked_fill(~(is_object & known[object_places]), -torch.inf).softmax(1)
            attended = attended.index_add(0, chosen, (weights[..., None] * nodes).sum(1))
        return read, attended
