"""Encoders of text and graphs, and the attention between them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd.models.batch import Graphs, Ragged, Texts, add_rows
from ootd.models.settings import ModelSettings


def embedding(count: int, size: int, width: int) -> nn.Module:
    table = nn.Embedding(count, size)
    return table if size == width else nn.Sequential(table, nn.Linear(size, width))


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a faster backward pass."""
    return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)


class _Convolution(nn.Module):
    """Each token reads the two that lie `reach` tokens away in its own text."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.mix = nn.Linear(3 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, rows: Ragged) -> Tensor:
        reach, count = self.reach, len(tokens)
        padded = functional.pad(tokens, (0, 0, reach, reach))
        owner = functional.pad(rows.owner, (reach, reach), value=-1)
        before = padded[:count] * (owner[:count] == rows.owner)[:, None]
        after = padded[2 * reach :] * (owner[2 * reach :] == rows.owner)[:, None]
        return self.norm(tokens + self.mix(torch.cat([before, tokens, after], 1)).relu())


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

    def __init__(self, settings: ModelSettings, reaches: tuple[int, ...]) -> None:
        super().__init__()
        self.words = embedding(settings.vocabulary, settings.word_size, settings.width)
        self.layers = nn.ModuleList(
            [_Transformer(settings.width)]
            if settings.text_encoder == "transformer"
            else [_Convolution(settings.width, reach) for reach in reaches]
        )

    def forward(self, texts: Texts, identities: Tensor) -> Tensor:
        """`[tokens, width]`, given the objects' `identities`, `[objects, width]`."""
        naming = (texts.mentions >= 0).nonzero()[:, 0]
        tokens = self.words(texts.words)
        tokens = tokens.index_add(0, naming, gather(identities, texts.mentions[naming]))
        for layer in self.layers:
            tokens = layer(tokens, texts.rows)
        return tokens


def pass_messages(values: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Send `values` along each edge, and back along its inverse, and sum what each row receives.

    `weights`, `[relations, 2, width]`, scale each channel by relation and by direction.
    """
    subject, relation, target = edges.unbind(1)
    scales = gather(weights.flatten(0, 1), torch.cat([2 * relation, 2 * relation + 1]))
    messages = gather(values, torch.cat([subject, target])) * scales
    return add_rows(messages, torch.cat([target, subject]), len(values))


class _GraphLayer(nn.Module):
    def __init__(self, width: int, relations: int, bases: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width)
        self.bases = nn.Linear(width, bases * width, bias=False)
        self.coefficients = nn.Parameter(torch.randn(relations, 2, bases * width) / bases**0.5)
        self.norm = nn.LayerNorm(width)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        received = pass_messages(self.bases(nodes), edges, self.coefficients)
        update = sum(received.split(nodes.shape[1], 1), self.own(nodes))
        return self.norm(nodes + update.relu())


class GraphEncoder(nn.Module):
    """An R-GCN over the edge list, with inverse relations (§3.1 b)."""

    def __init__(self, settings: ModelSettings, relations: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            _GraphLayer(settings.width, relations, settings.bases) for _ in range(layers)
        )

    def forward(self, nodes: Tensor, graphs: Graphs) -> Tensor:
        for layer in self.layers:
            nodes = layer(nodes, graphs.edges)
        return nodes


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
