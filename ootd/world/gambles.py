"""The risk of a command that turns on what no text has told yet.

A player that has learned to look first seldom gambles, so the heads see few such steps and call
them safe. `Rules.blind_risks` then gives the odds.
"""

import functools
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from ootd.text.commands import arguments_of
from ootd.text.vocabulary import Indices, Vocabulary
from ootd.world.batch import Graphs
from ootd.world.belief import Contents
from ootd.world.forecast import Forecast
from ootd.world.scores import LOST, REVEALS, UNKNOWABLE, WON, Floats, Scores


def with_gambles(forecast: Forecast, graphs: Graphs, vocabulary: Vocabulary) -> Forecast:
    """Both are on the host. Once the goal is told, a form's risk counts only for the unforeseen."""
    if not vocabulary.rules.blind_risks:
        return forecast
    commands, outcomes = forecast.commands.numpy(), forecast.outcomes.numpy().copy()
    risks = _blind_risks(commands, vocabulary)
    has_goal = _has_goal(graphs, vocabulary)[graphs.rows.owner.numpy()[commands[:, 0]]]
    unforeseen = outcomes[:, REVEALS] * (outcomes[:, REVEALS] > UNKNOWABLE)
    outcomes[:, LOST] = np.maximum(outcomes[:, LOST], risks * np.where(has_goal, unforeseen, 1))
    return forecast._replace(outcomes=torch.from_numpy(outcomes))


def undescribed(before: Contents, after: Contents) -> frozenset[int]:
    """After a real step. "You drop the onion" does not tell whether that is raw."""
    step, vocabulary = after.observation, after.reader.vocabulary
    if not (step and vocabulary.rules.blind_risks):
        return frozenset()
    old, new = (vocabulary.schema.in_goal[held.memory.edges[:, 1]] for held in (before, after))
    told = {*step.mentions.tolist()} - {*arguments_of(step.action).tolist()}
    unknown = before.undescribed.union(range(step.known, len(step.names)))
    return unknown if new.sum() > old.sum() else unknown - told


def with_undescribed(held: Contents, things: frozenset[int]) -> Contents:
    """A command on one of the `things` is a gamble whatever the goal, unless it should win."""
    if not things:
        return held

    def scores() -> list[Scores]:
        commands, outcomes = held.scores.commands, held.scores.outcomes.copy()
        risks = _blind_risks(commands, held.reader.vocabulary) * np.isin(commands[:, 0], [*things])
        outcomes[:, LOST] = np.maximum(outcomes[:, LOST], risks * (outcomes[:, WON] <= 0.5))
        return [replace(held.scores, outcomes=outcomes)]

    return held._replace(forecasts=functools.cache(scores), place=0, undescribed=things)


def _blind_risks(commands: Indices, vocabulary: Vocabulary) -> Floats:
    risks = np.zeros(len(commands), np.float32)
    for form, risk in vocabulary.rules.blind_risks:
        risks[commands[:, 1] == vocabulary.template_index[form]] = risk
    return risks


def _has_goal(graphs: Graphs, vocabulary: Vocabulary) -> NDArray[np.bool_]:
    """`[beliefs]`."""
    edges, asks = graphs.edges.numpy(), vocabulary.schema.in_goal
    owners = graphs.rows.owner.numpy()[edges[asks[edges[:, 1]], 0]]
    return np.bincount(owners, minlength=len(graphs.rows)) > 0
