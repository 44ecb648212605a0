"""The encoders that the main network lacks: a transformer, a dense R-GCN, and no attention."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ootd.ops import attention_op, linear_op
from ootd.paper.layouts import Layout
from ootd.world.batch import Graphs, Ragged
from ootd.world.encoders import Bidaf, Convolution, GraphEncoder, GraphLayer, TextEncoder, gather
from ootd.world.transfer import HOST, index_work

_MATCHING = 12.0  # the first similarity of two equal vectors whose entries have variance 1


def embedding(count: int, size: int, width: int) -> nn.Module:
    table = nn.Embedding(count, size)
    return table if size == width else nn.Sequential(table, nn.Linear(size, width))


class PaperTextEncoder(TextEncoder):
    def __init__(self, layout: Layout, layers: int) -> None:
        nn.Module.__init__(self)
        self.words = embedding(layout.vocabulary, layout.word_size, layout.width)
        if layout.text_encoder == "transformer":
            self.context = Transformer(layout.width)
        else:
            self.context = Convolution(layout.width, layers)


def attention(layout: Layout, matching: bool = False) -> nn.Module:
    """If `matching`, it starts as a dot product, by which an object finds its own name."""
    if not layout.attention:
        return NoAttention()
    bidaf = Bidaf(layout.width)
    if matching:
        nn.init.constant_(bidaf.similarity[2], _MATCHING / layout.width)
    return bidaf


class NoAttention(nn.Module):
    """Stands in for `Bidaf` in the ablation NAt (§4.2), with plain means."""

    def forward(
        self, objects: Tensor, object_rows: Ragged, known: Tensor, tokens: Tensor, rows: Ragged
    ) -> tuple[Tensor, Tensor]:
        return object_rows.spread(rows.mean(tokens)), object_rows.mean(objects, known)


class Transformer(nn.Module):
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
        block, weights, linear = self.block, self.block.self_attn, linear_op.linear
        places = torch.arange(len(tokens), device=tokens.device) - rows.spread(rows.starts)
        angles = (
            torch.arange(max(rows.sizes, default=0), device=tokens.device)[:, None] * self.rates
        )
        tokens = tokens + gather(torch.cat([angles.sin(), angles.cos()], 1), places)

        (query, key, value), output = weights.in_proj_weight.chunk(3), weights.out_proj
        query_bias, _, value_bias = weights.in_proj_bias.chunk(3)
        queries = linear(tokens, key.T @ query, query_bias @ key, False)
        read, _ = attention_op.attention(
            queries, rows.offsets, torch.ones_like(places), tokens, rows.offsets, self.dot_product
        )
        tokens = block.norm1(
            tokens + linear(read, output.weight @ value, output(value_bias), False)
        )
        hidden = linear(tokens, block.linear1.weight, block.linear1.bias, True)
        return block.norm2(tokens + linear(hidden, block.linear2.weight, block.linear2.bias, False))


@dataclass(frozen=True)
class DenseEdges:
    """A weight for every relation between every two objects of each sample."""

    weights: Tensor  # [samples, 2 * relations, receiver, sender], along the edges and against them
    places: Tensor  # [samples, longest], the rows
    real: Tensor  # [samples, longest]

    @staticmethod
    def of(weights: Tensor, rows: Ragged, known: Tensor | None = None) -> "DenseEdges":
        """From `[samples, relations, subject, object]`. Only `known` objects keep their edges."""
        places, real = rows.pad(torch.arange(len(rows), device=HOST))
        kept = real if known is None else real & known[places]
        weights = weights * (kept[:, None, :, None] & kept[:, None, None, :])
        return DenseEdges(torch.cat([weights.mT, weights], 1), places, real)

    @staticmethod
    def of_graphs(graphs: Graphs, relations: int) -> "DenseEdges":
        rows, side = graphs.rows, max(graphs.rows.sizes)
        subject, relation, target = graphs.edges.unbind(1)
        sample = rows.owner[subject]
        weights = sample.new_zeros(len(rows), relations, side, side, dtype=torch.float32)
        weights[sample, relation, subject - rows.starts[sample], target - rows.starts[sample]] = 1
        return DenseEdges.of(weights, rows)

    @property
    def adjacency(self) -> Tensor:
        """`[samples, relations, subject, object]`."""
        return self.weights.chunk(2, 1)[1]


class WeightedGraphEncoder(GraphEncoder):
    """An R-GCN over an edge list, or over dense weights."""

    def forward(self, nodes: Tensor, edges: Tensor | DenseEdges) -> Tensor:
        if isinstance(edges, Tensor):
            return super().forward(nodes, edges)
        for layer, coefficients in zip(self.layers, self.coefficients, strict=True):
            assert isinstance(layer, GraphLayer)
            nodes = _dense_layer(layer, nodes, edges, coefficients)
        return nodes


def _dense_layer(layer: GraphLayer, nodes: Tensor, edges: DenseEdges, scales: Tensor) -> Tensor:
    width = nodes.shape[1]
    of_itself, bases = torch.addmm(layer.bias, nodes, layer.weight).tensor_split([width], dim=1)
    heard = edges.weights.flatten(1, 2) @ gather(bases, edges.places)
    messages = heard.new_zeros(())
    by_relation = heard.unflatten(1, edges.weights.shape[1:3]).unbind(1)
    for part, scale in zip(by_relation, scales.transpose(0, 1).flatten(0, 1), strict=True):
        messages = messages.addcmul(part, scale)  # all at once, they would not fit the cache
    update = of_itself + messages[edges.real].unflatten(1, (-1, width)).sum(1)
    return nn.functional.layer_norm(nodes + update.relu(), (width,), layer.gain, layer.shift)


@index_work
def group(triples: Tensor, rows: Ragged) -> Ragged:
    """Which of these triples, given in order of sample, belong to which sample."""
    owner = rows.owner.numpy()[triples.numpy()[:, 0]]
    return Ragged.counting(np.bincount(owner, minlength=len(rows)))
