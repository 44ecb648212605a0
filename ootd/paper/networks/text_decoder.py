"""The observation decoder of Eq. 7."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd.world.batch import Ragged, Texts
from ootd.world.encoders import Linear, gather


class TextDecoder(nn.Module):
    """Seq2Seq: an LSTM that attends to the objects, and writes a word or points at an object."""

    def __init__(self, inputs: int, width: int, vocabulary: int) -> None:
        super().__init__()
        self.objects = Linear(inputs, width)
        self.words = nn.Embedding(vocabulary, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.mixing = Linear(2 * width, width)
        self.pointer = Linear(width, width)
        self.writer = nn.Linear(width, vocabulary)

    def forward(
        self, states: Tensor, rows: Ragged, texts: Texts, chosen: Tensor, words: int
    ) -> Tensor:
        """`[chosen]`: those texts' negative log-likelihood, with teacher forcing.

        Only the first `words` of the vocabulary are in use.
        """
        (places, is_object), (tokens, is_token) = rows.pad(chosen), texts.rows.pad(chosen)
        objects = self.objects(gather(states, places.flatten())).unflatten(0, places.shape)
        said, named = texts.words[tokens], texts.mentions[tokens] - rows.starts[chosen, None]
        is_name = (named >= 0) & is_token
        pointed = objects.gather(1, (named * is_name)[..., None].expand(-1, -1, objects.shape[2]))
        inputs = torch.where(is_name[..., None], pointed, self.words(said))
        pooled = (objects * is_object[..., None]).sum(1) / is_object.sum(1, keepdim=True)
        earlier = functional.pad(inputs[:, :-1], (0, 0, 1, 0))
        hidden, _ = self.lstm(earlier + pooled[:, None])

        absent = torch.where(is_object, 0.0, -torch.inf)[:, None]
        keys = objects.mT / objects.shape[2] ** 0.5
        read = torch.baddbmm(absent, hidden, keys).softmax(2) @ objects
        hidden = self.mixing(torch.cat([hidden, read], 2).flatten(0, 1)).tanh()
        pointers = torch.baddbmm(absent, self.pointer(hidden).view_as(read), keys)[is_token]
        written = functional.linear(
            hidden[is_token.flatten()], self.writer.weight[:words], self.writer.bias[:words]
        )
        targets = torch.where(is_name, words + named, said)[is_token]
        costs = functional.cross_entropy(
            torch.cat([written, pointers], 1), targets, reduction="none"
        )
        return costs.new_zeros(len(chosen)).index_add(0, is_token.nonzero()[:, 0], costs)
