"""The fastest plain Torch forms that we know. Their index work is done ahead, and is not timed."""

import oracles
import torch
from torch import Tensor
from torch.nn import functional

from ootd.world.batch import Ragged
from ootd.world.encoders import gather


class PaddedMlp:
    """Packs rows into tiles of one slot each, for `bmm`. Without a height, a slot is one tile."""

    def __init__(self, slots: Tensor, slot_count: int, height: int | None = None) -> None:
        counts = torch.bincount(slots, minlength=slot_count)
        self.height = height or int(counts.max())
        tiles = -(-counts // height) if height else torch.ones_like(counts)
        self.tile_slots = torch.repeat_interleave(tiles) if height else None
        self.tiles = int(tiles.sum())
        rank = slots.argsort().argsort() - (counts.cumsum(0) - counts)[slots]
        self.places = (tiles.cumsum(0) - tiles)[slots] * self.height + rank

    def __call__(self, inputs: Tensor, slots: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        *weights, noise = rest
        if self.tile_slots is not None:
            weights = [weight.index_select(0, self.tile_slots) for weight in weights]
        first, first_bias, second, second_bias = weights
        padded = inputs.new_zeros(self.tiles * self.height, inputs.shape[1])
        padded = padded.index_copy_(0, self.places, inputs).view(self.tiles, self.height, -1)
        hidden = torch.baddbmm(first_bias[:, None], padded, first).relu_()
        outputs = torch.baddbmm(second_bias[:, None], hidden, second).flatten(0, 1)
        mean, raw_scale = outputs.index_select(0, self.places).chunk(2, dim=1)
        scale = functional.softplus(raw_scale) + 1e-3
        return mean, scale, torch.addcmul(mean, scale, noise)


class PaddedComplex:
    """Pads every graph to the largest, and scores the batch with one `bmm`."""

    def __init__(
        self, offsets: Tensor, relation_count: int, edges: Tensor, previous: Tensor
    ) -> None:
        sizes = offsets.diff()
        self.offsets, self.side = offsets, int(sizes.max())
        present = torch.arange(self.side, device=offsets.device) < sizes[:, None]
        self.pairs = present[:, :, None, None] & present[:, None, None, :]
        self.padding = torch.where(self.pairs, 0.0, -1e4)
        self.places = present.flatten().nonzero()[:, 0]

        def flat(triples: Tensor) -> Tensor:
            subject, relation, target = triples.unbind(1)
            query = self.places[subject] * relation_count + relation
            return query * self.side + self.places[target] % self.side

        self.edges, self.edge_graphs = flat(edges), self.places[edges[:, 0]] // self.side
        self.previous, self.previous_relations = flat(previous), previous[:, 1].contiguous()

    def logits(self, states: Tensor, relations: Tensor, bias: Tensor, bonus: Tensor) -> Tensor:
        """`[graphs, subjects, relations, objects]`, very negative in the padding."""
        graphs, width = len(self.offsets) - 1, states.shape[1]
        numbers = torch.complex(*states.chunk(2, dim=1))
        padded = numbers.new_zeros(graphs * self.side, width // 2).index_copy(
            0, self.places, numbers
        )
        queries = padded[:, None] * torch.complex(*relations.chunk(2, dim=1))
        initial = (self.padding + bias[:, None]).flatten()
        initial.index_add_(0, self.previous, bonus.index_select(0, self.previous_relations))
        logits = torch.baddbmm(
            initial.view(graphs, -1, self.side),
            torch.view_as_real(queries).view(graphs, -1, width),
            torch.view_as_real(padded).view(graphs, -1, width).mT,
        )
        return logits.view(graphs, self.side, -1, self.side)

    def scores(self, *parameters: Tensor) -> Tensor:
        return self.logits(*parameters).where(self.pairs, 0.0).transpose(1, 2)

    def exact_loss(self, *parameters: Tensor) -> Tensor:
        logits = self.logits(*parameters)
        hits = logits.flatten().index_select(0, self.edges)
        return functional.softplus(logits).sum((1, 2, 3)).index_add(0, self.edge_graphs, -hits)

    def decode(self, *parameters: Tensor) -> Tensor:
        graph, subject, relation, target = (self.logits(*parameters) > 0).nonzero().unbind(1)
        first = self.offsets[graph]
        return torch.stack([first + subject, relation, first + target], dim=1)


class BucketedAttention:
    """Pads texts of about one length together."""

    def __init__(self, object_offsets: Tensor, token_offsets: Tensor) -> None:
        objects, tokens = Ragged.of(object_offsets.diff()), Ragged.of(token_offsets.diff())
        sizes = (tokens.lengths.clamp(min=32) - 1).float().log2().floor().long() // 2
        buckets = [(sizes == size).nonzero()[:, 0] for size in sizes.unique()]
        self.pads = [(*objects.pad(chosen), *tokens.pad(chosen)) for chosen in buckets]
        self.samples = torch.cat(buckets).argsort()
        rows = torch.cat(
            [rows.where(real, len(objects.owner)).flatten() for rows, real, *_ in self.pads]
        )
        self.rows = rows.argsort()[: len(objects.owner)]

    def __call__(self, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        objects, _, _, tokens, _, similarity = arguments
        results = [
            oracles.padded_attention(
                gather(objects, rows), real, gather(tokens, places), words, similarity
            )
            for rows, real, places, words in self.pads
        ]
        read = torch.cat([read.flatten(0, 1) for read, _ in results])
        attended = torch.cat([attended for _, attended in results])
        return gather(read, self.rows), gather(attended, self.samples)
