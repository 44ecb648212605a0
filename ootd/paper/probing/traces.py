"""A frozen model's states along recorded episodes."""

import copy
import functools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.experiments.accuracy import follow
from ootd.text.commands import CommandFilter
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents
from ootd.world.simulator import imagine_taken
from ootd.world.supposing import supposing
from ootd.world.world_network import WorldNetwork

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


def trace(
    network: WorldNetwork,
    commands: CommandFilter,
    episodes: Sequence[Episode],
    seed: int,
    control: Control | None = None,
) -> list[list[View]]:
    """Each episode's moves. The model follows the text with its own beliefs, as it does in play."""
    world, size = WorldModel(network, commands), network.settings.state_size
    sampler = WorldModel(_sampling(network, torch.Generator().manual_seed(seed)), commands)
    random, views = np.random.default_rng(seed), []
    for episode, beliefs in zip(episodes, follow(world, episodes), strict=True):
        steps, before, after = episode.steps, beliefs[:-1], beliefs[1:]
        given = before
        if control == "Real":  # the true graph after each move
            moves = zip(after, steps[1:], strict=True)
            given = [supposing(world, belief, step.graph or frozenset()) for belief, step in moves]
        elif control == "Random":
            moves = zip(before, steps[:-1], strict=True)
            given = [supposing(world, b, _random_facts(b, step, random)) for b, step in moves]
        actions = [step.action for step in steps[1:]]
        priors = [belief.states[:, :size] for belief in imagine_taken(sampler, given, actions)]
        texts, listed = [s.text for s in steps[1:]], [s.commands for s in steps[1:]]
        posteriors = [b.states[:, :size] for b in sampler.observe(given, actions, texts, listed)]
        views.append(list(map(View, steps, steps[1:], before, after, priors, posteriors)))
    return views


def _sampling(network: WorldNetwork, noise: torch.Generator) -> WorldNetwork:
    """The same weights, with states that are samples where they were means."""

    def fast(part: Any) -> Any:
        usual = network.fast(part)
        if part is not network.dynamics:
            return usual
        observe = functools.partial(usual.observe, generator=noise)
        imagine = functools.partial(usual.imagine, generator=noise)
        return SimpleNamespace(observe=observe, imagine=imagine)

    twin = copy.copy(network)
    vars(twin)["fast"] = fast
    return twin


def _random_facts(belief: Belief, step: Step, random: np.random.Generator) -> Graph:
    """As many as the step had true ones."""
    vocabulary, objects = contents(belief).reader.vocabulary, len(belief.objects)
    bounds = objects, len(vocabulary.schema.relations), objects
    edges = random.integers(bounds, size=(len(step.graph or ()), 3))
    return vocabulary.graph(edges, belief.objects)
