"""A frozen model's states along recorded episodes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.games.episode import Episode, Step
from ootd.learning.batches import edges_of
from ootd.learning.records import Record
from ootd.models.belief import Belief
from ootd.models.world import WorldModel
from ootd.text.commands import CommandFilter
from ootd.text.language import Indices

Control = Literal["Random", "Real"]
"""What the graph encoder gets in place of the model's own last graph."""


class View(NamedTuple):
    """One move. The states are samples, `[objects, state]`, less the unlearned marks.

    The prior has only the objects of `before`, as a new one would give away what the text names.
    """

    previous: Step
    step: Step
    before: Belief
    after: Belief
    prior: Tensor
    posterior: Tensor


@torch.no_grad()
def trace(
    model: WorldModel,
    commands: CommandFilter,
    episodes: Sequence[Episode],
    seed: int,
    control: Control | None = None,
) -> list[list[View]]:
    """Each episode's moves. The model follows the text with its own beliefs, as it does in play."""
    dynamics, language, size = model.dynamics, model.language, model.settings.state_size
    random, noise = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    views: list[list[View]] = [[] for _ in episodes]
    beliefs, records = dict.fromkeys(range(len(episodes)), model.start("")), dict[int, Record]()
    for time in count():
        beliefs = {n: belief for n, belief in beliefs.items() if time <= episodes[n].moves}
        if not beliefs:
            break
        for n in beliefs:
            step = episodes[n].steps[time]
            step = replace(step, commands=tuple(commands.apply(step.commands)))
            records[n] = Record.of(step, records.get(n), language)
        before, percepts = list(beliefs.values()), [records[n].percept for n in beliefs]
        after = model.observe(before, percepts)
        edges = [
            _control(control, records[n], model, random) if control else belief.edges
            for n, belief in beliefs.items()
        ]
        steps = model.collate(percepts, edges)
        known, last = (
            None if control == "Real" else steps.known,
            steps.extend([b.states for b in before]),
        )
        expectation = dynamics.expect(steps.graphs, steps.actions, model.grammar, known, last)
        prior = dynamics.prior(expectation, steps.graphs, noise).sample[:, :size]
        posterior = dynamics.posterior(expectation, steps, model.grammar, noise).sample[:, :size]
        for n, own, rows in zip(list(beliefs), after, steps.graphs.rows.slices(), strict=True):
            if time:
                foreseen = prior[rows][: None if control == "Real" else len(beliefs[n].names)]
                move = episodes[n].steps[time - 1 : time + 1]
                views[n].append(View(move[0], move[1], beliefs[n], own, foreseen, posterior[rows]))
            beliefs[n] = own
    return views


def _control(
    control: Control, record: Record, model: WorldModel, random: np.random.Generator
) -> Indices:
    """The true graph after the step, or as many random edges as there were before it."""
    if control == "Real":
        return edges_of(record)
    edges, objects = edges_of(record.previous), record.percept.known
    bounds = objects, model.grammar.relations, objects
    return np.unique(random.integers(bounds, size=edges.shape), axis=0)
