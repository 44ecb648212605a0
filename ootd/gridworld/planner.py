"""Choosing an action by Monte-Carlo search with Sarsa(lambda) (Algorithms 2 and 3)."""

import math
from collections.abc import Hashable, Iterable, Sequence
from random import Random

from ootd.gridworld.models import GridModel
from ootd.gridworld.settings import PlannerSettings


class StateNode:
    """A state's estimates, shared by every path that leads to it."""

    __slots__ = ("actions", "state", "values", "visits")

    def __init__(self, state: Hashable, actions: Iterable[Hashable], initial_value: float) -> None:
        self.state = state
        self.actions = list(actions)
        self.values = [initial_value] * len(self.actions)
        self.visits = [0] * len(self.actions)


SimulatedStep = tuple[StateNode, int, float]
"""A state, the index of the action taken there, and the reward less the action's cost."""


def estimate_values(
    model: GridModel,
    state: Hashable,
    actions: Iterable[Hashable],
    settings: PlannerSettings,
    rng: Random,
) -> list[float]:
    """The value of each admissible action in `state` (Algorithm 3)."""
    root = StateNode(state, actions, settings.initial_value)
    nodes = {state: root}
    for _ in range(settings.simulations):
        node, episode, last_value = root, [], 0.0
        for _ in range(settings.depth):
            prediction = None
            if node.actions:
                index = select(node, model, settings, rng)
                node.visits[index] += 1
                prediction = model.sample(node.state, node.actions[index], rng)
            if prediction is None:
                last_value = settings.initial_value
                break
            reward, after = prediction
            episode.append((node, index, reward - settings.action_cost))
            if after is None:
                break
            if after not in nodes:
                nodes[after] = StateNode(after, model.actions(after), settings.initial_value)
            node = nodes[after]
        back_up(episode, last_value, settings)
    return root.values


def select(node: StateNode, model: GridModel, settings: PlannerSettings, rng: Random) -> int:
    """An untried action if there is one, else the one with the highest upper bound."""
    if 0 in node.visits:
        return _pick([index for index, visits in enumerate(node.visits) if not visits], rng)
    total = sum(node.visits)
    if settings.bonus == "ucb1":
        merits, spread = node.values, 2 * math.log(total)
        bonuses = [math.sqrt(spread / visits) for visits in node.visits]
    else:
        predictions = (model.sample(node.state, action, rng) for action in node.actions)
        merits = [each[0] if each else settings.initial_value for each in predictions]
        bonuses = [math.sqrt(2 * math.log(total / visits)) for visits in node.visits]
    low = min(merits)
    span = max(merits) - low or 1.0
    return best([(merit - low) / span + bonuses[i] for i, merit in enumerate(merits)], rng)


def back_up(episode: Sequence[SimulatedStep], last_value: float, settings: PlannerSettings) -> None:
    """Sarsa(lambda), last step first. As printed, an error uses the next value after its update."""
    trace, next_value = 0.0, last_value
    for node, index, reward in reversed(episode):
        error = reward + settings.discount * next_value - node.values[index]
        trace = settings.trace_decay * settings.discount * trace + error
        node.values[index] += settings.step_size * trace
        next_value = node.values[index]


def best(values: Sequence[float], rng: Random) -> int:
    """The index of the highest value, with ties broken at random."""
    top = max(values)
    if values.count(top) == 1:
        return values.index(top)
    return _pick([index for index, value in enumerate(values) if value == top], rng)


def softmax_choice(values: Sequence[float], log_temperature: float, rng: Random) -> int:
    """An index drawn in proportion to exp(value / temperature) (Algorithm 2)."""
    top, temperature = max(values), math.exp(log_temperature)
    weights = [math.exp((value - top) / temperature) for value in values]
    return rng.choices(range(len(values)), weights)[0]


def _pick(indices: Sequence[int], rng: Random) -> int:
    # Several times faster than `rng.choice`, in the study's innermost loop.
    return indices[int(rng.random() * len(indices))]
