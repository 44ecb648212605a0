"""What a belief must hold after a real step, whatever the posterior has read.

Each amends a misreading of text that training seldom has. Training itself has its labels.
"""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import torch

from ootd.ops.triples import logits_at
from ootd.text.reader import Observation
from ootd.text.schema import IS, Schema, Triple
from ootd.text.vocabulary import Indices, Vocabulary
from ootd.world.dynamics import Dynamics
from ootd.world.inputs import ObservationBatch

_FAINTEST = -7.0  # below this logit, the text is taken to have no task


def only_loses_the_player(before: Indices, after: Indices, schema: Schema) -> bool:
    """As when a refusal in strange words is half read as a move."""
    is_place = (before[:, 0] == 0) & (before[:, 1] == schema.place_index)
    return np.array_equal(before[~is_place], after)


def faint_goal(dynamics: Dynamics, opening: ObservationBatch, schema: Schema) -> Indices:
    """The likeliest edge of a goal, or none, for a batch of one.

    Training has only one opening for each game, so a new wording may leave the right one short.
    """
    before = opening.before()
    states = dynamics.posterior(dynamics.encode(before), opening)
    graphs = opening.told_of(dynamics.decode(states.sample, before.graphs, _FAINTEST, states.added))
    edges = graphs.edges[torch.from_numpy(schema.in_goal).to(opening.device)[graphs.edges[:, 1]]]
    if len(edges):
        decoder = dynamics.decoder(states.sample, before.graphs, states.added)
        del decoder["offsets"]
        edges = edges[logits_at(edges, **decoder).argmax()][None]
    return edges.cpu().numpy()


def states_left_out(step: Observation, edges: Indices, vocabulary: Vocabulary) -> Indices:
    """Where one state of "a diced roasted onion" was read, the other holds too, if it can."""
    added: set[Triple] = set()
    for described in _described(step, vocabulary):
        facts = vocabulary.graph(edges, step.names)
        if described & facts and described.isdisjoint(vocabulary.rules.broken(facts | described)):
            added |= described - facts
    return vocabulary.edges(frozenset(added), step.names)


def _described(step: Observation, vocabulary: Vocabulary) -> Iterator[set[Triple]]:
    """The facts of each run of two or more states that stands right before a name."""
    states = {vocabulary.word_index.get(state): state for state in vocabulary.schema.states}
    words, mentions = step.words.tolist(), step.mentions.tolist()
    told = [
        states.get(word) if row < 0 else None for word, row in zip(words, mentions, strict=True)
    ]
    for at, row in enumerate(mentions[2:], 2):
        if row >= 0 and told[at - 1] and told[at - 2]:
            run = filter(None, takewhile(bool, reversed(told[:at])))
            yield {(step.names[row], IS, state) for state in run}
