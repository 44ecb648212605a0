"""The risk of a command that turns on what no text has told yet.

A player that has learned to look first seldom gambles, so the heads see few such steps and call
them safe. `Rules.blind_risks` then gives the odds.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from ootd.text.vocabulary import Vocabulary
from ootd.world.batch import Graphs
from ootd.world.forecast import Forecast
from ootd.world.scores import LOST, REVEALS, UNKNOWABLE


def with_gambles(forecast: Forecast, graphs: Graphs, vocabulary: Vocabulary) -> Forecast:
    """Both are on the host. Once the goal is told, a form's risk counts only for the unforeseen."""
    if not vocabulary.rules.blind_risks:
        return forecast
    commands, outcomes = forecast.commands.numpy(), forecast.outcomes.numpy().copy()
    risks = np.zeros(len(commands), np.float32)
    for form, risk in vocabulary.rules.blind_risks:
        risks[commands[:, 1] == vocabulary.template_index[form]] = risk
    has_goal = _has_goal(graphs, vocabulary)[graphs.rows.owner.numpy()[commands[:, 0]]]
    unforeseen = outcomes[:, REVEALS] * (outcomes[:, REVEALS] > UNKNOWABLE)
    outcomes[:, LOST] = np.maximum(outcomes[:, LOST], risks * np.where(has_goal, unforeseen, 1))
    return forecast._replace(outcomes=torch.from_numpy(outcomes))


def _has_goal(graphs: Graphs, vocabulary: Vocabulary) -> NDArray[np.bool_]:
    """`[beliefs]`."""
    edges, asks = graphs.edges.numpy(), vocabulary.schema.in_goal
    owners = graphs.rows.owner.numpy()[edges[asks[edges[:, 1]], 0]]
    return np.bincount(owners, minlength=len(graphs.rows)) > 0
