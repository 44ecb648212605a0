"""What a belief must hold after a real step, whatever the posterior has read.

Each amends a misreading of text that training seldom has. Training itself has its labels.
"""

import functools

import numpy as np
import torch
from torch import Tensor

from ootd.ops.triples import logits_at
from ootd.text.commands import arguments_of
from ootd.text.reader import Observation
from ootd.text.schema import IS, Graph, Schema, Triple
from ootd.text.vocabulary import Indices, Vocabulary
from ootd.world.batch import Graphs
from ootd.world.dynamics import Dynamics
from ootd.world.inputs import ObservationBatch
from ootd.world.object_layers import Gaussian

_FAINTEST = -7.0  # below this logit, the text is taken to have no task
_SURE = 3.0  # a logit
_LONG = 8  # tokens. A shorter answer, such as "Taken.", often names nothing


def only_loses_the_player(before: Indices, after: Indices, schema: Schema) -> bool:
    if len(after) >= len(before):
        return False
    is_place = (before[:, 0] == 0) & (before[:, 1] == schema.place_index)
    return np.array_equal(before[~is_place], after)


def is_aside(step: Observation, vocabulary: Vocabulary) -> bool:
    """Whether its answer is long, and names nothing that the game or training has had before."""
    rows = {*step.mentions.tolist()} - {-1}
    is_new = all(r >= step.known and step.names[r] not in vocabulary.trained_names for r in rows)
    return is_new and len(step.words) >= _LONG


def is_unsure(dynamics: Dynamics, step: ObservationBatch, before: Indices, after: Indices) -> bool:
    """Of every change that it has read, for a batch of one."""
    changed = sorted({*map(tuple, before.tolist())} ^ {*map(tuple, after.tolist())})
    edges = torch.tensor(changed, dtype=step.graphs.edges.dtype, device=step.device)
    states = dynamics.posterior(dynamics.encode(step.before()), step)
    return bool(edge_logits(dynamics, states, step.before().graphs, edges).abs().max() < _SURE)


def faint_goal(dynamics: Dynamics, opening: ObservationBatch, schema: Schema) -> Indices:
    """The likeliest edge of a goal, or none, for a batch of one.

    Training has only one opening for each game, so a new wording may leave the right one short.
    """
    before = opening.before()
    states = dynamics.posterior(dynamics.encode(before), opening)
    graphs = opening.told_of(dynamics.decode(states.sample, before.graphs, _FAINTEST, states.added))
    edges = graphs.edges[torch.from_numpy(schema.in_goal).to(opening.device)[graphs.edges[:, 1]]]
    if len(edges):
        edges = edges[edge_logits(dynamics, states, before.graphs, edges).argmax()][None]
    return edges.cpu().numpy()


def edge_logits(dynamics: Dynamics, states: Gaussian, before: Graphs, edges: Tensor) -> Tensor:
    decoder = dynamics.decoder(states.sample, before, states.added)
    del decoder["offsets"]
    return logits_at(edges, **decoder)


def with_states_told(
    before: Indices, step: Observation, read: Indices, vocabulary: Vocabulary
) -> Indices:
    """The states that stand right before a name are that thing's, unless that breaks a rule.

    Such a word may be a verb. So it counts only if the posterior has read another of that run, as
    in "a diced roasted onion", or has given this one to a thing that nothing says it of.
    """
    runs, elsewhere = _runs_of_states(step, vocabulary)
    if not runs:
        return read
    facts = as_read = vocabulary.graph(read, step.names)
    told = frozenset[Triple]().union(*runs)
    acted_on = {step.names[row] for row in arguments_of(step.action).tolist()}
    new = facts - told - vocabulary.graph(before, step.names)
    unfounded = {f for f in new if f[1] == IS and f[0] not in acted_on and f[2] not in elsewhere}
    for run in (run for run in runs if not run <= facts):
        strays = {fact for fact in unfounded if fact[2] in {state for *_, state in run - facts}}
        amended = (facts - strays) | run
        if (strays or run & facts) and run.isdisjoint(vocabulary.rules.broken(amended)):
            facts = amended
    return read if facts is as_read else vocabulary.edges(facts, step.names)


def _runs_of_states(step: Observation, vocabulary: Vocabulary) -> tuple[list[Graph], set[str]]:
    """The facts of each run that ends at a name, and the states that the text has anywhere else."""
    states, words = _states_by_word(vocabulary), step.words.tolist()
    runs, elsewhere, run = [], set[str](), list[str]()
    if states.keys().isdisjoint(words):
        return [], elsewhere
    for word, row in zip(words, step.mentions.tolist(), strict=True):
        if row < 0 and word in states:
            run.append(states[word])
        elif run and row >= 0:
            runs.append(frozenset((step.names[row], IS, state) for state in run))
            run = []
        elif run:
            elsewhere, run = elsewhere.union(run), []
    return runs, elsewhere.union(run)


@functools.lru_cache(8)
def _states_by_word(vocabulary: Vocabulary) -> dict[int | None, str]:
    return {vocabulary.word_index.get(state): state for state in vocabulary.schema.states}
