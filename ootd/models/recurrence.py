"""How states last from step to step when no labelled graph carries them (§3.1 a and b, C.1)."""

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.models.batch import DenseEdges, Ragged
from ootd.models.encoders import Linear
from ootd.models.settings import ModelSettings

_FADING = 0.6  # of a recent mark, at each step
_FAINT = -3.0  # the logit at which each latent edge starts, as an object hears all the others
_LEARNED_SHARE = 0.25  # learned states grow large, and would drown the marks


def leave_marks(marks: Tensor, actions: Tensor) -> Tensor:
    """`[objects, 2 * columns]`: the templates ever played on each object, and how lately.

    The first half is a running maximum, so it needs no gradient to be kept for a whole episode.
    """
    if not marks.shape[1]:
        return marks
    ever, lately = marks.chunk(2, 1)
    played = torch.zeros_like(ever)
    played[actions[:, 0], actions[:, 1] % ever.shape[1]] = 1
    return torch.cat([ever.maximum(played), (_FADING * lately).maximum(played)], 1)


class StateReader(nn.Module):
    """From whole states, the learned part and then the marks, to `[objects, width]`."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.layer = Linear(settings.whole_state_size, settings.width)
        nn.init.normal_(self.layer.weight[:, settings.state_size :], std=0.5)
        shares = torch.ones(settings.whole_state_size)
        shares[: settings.state_size] = _LEARNED_SHARE
        self.shares: Tensor
        self.register_buffer("shares", shares)

    def forward(self, states: Tensor) -> Tensor:
        return self.layer(states * self.shares)


class LatentGraph(nn.Module):
    """The soft graph that states decode to. Its relations mean whatever training makes of them."""

    def __init__(self, relations: int, size: int) -> None:
        super().__init__()
        self.relations = nn.Parameter(0.2 * torch.randn(relations, size))
        self.bias = nn.Parameter(torch.full((relations,), _FAINT))

    def forward(self, states: Tensor, rows: Ragged, known: Tensor | None = None) -> DenseEdges:
        """Objects that are not `known` have no edges."""
        learned = states[:, : self.relations.shape[1]].contiguous()
        logits = ops.complex_scores(learned, rows.offsets, self.relations, self.bias)
        return DenseEdges.of(logits.sigmoid(), rows, known)
