"""The steps with which a plan may end short of its goal, and the price of each."""

import numpy as np
from numpy.typing import NDArray

from ootd.planning import costs
from ootd.planning.history import History
from ootd.planning.situations import ByFacts, has_place
from ootd.planning.targets import Target
from ootd.text.commands import arguments_of
from ootd.world.belief import Belief, contents
from ootd.world.scores import REVEALS, UNKNOWABLE, Floats
from ootd.world.simulator import Simulator, chances_of_finding, imagine_choices

_FAINT = UNKNOWABLE / 2  # added to the chance of a discovery, from a new point of view


class Endings:
    """A step that should bring the target's prize, or one that may reveal something."""

    def __init__(
        self, world: Simulator, target: Target, history: History, missing: frozenset[str]
    ) -> None:
        """`missing` are the names in the goal that have not been seen."""
        self._world, self._target, self._history = world, target, history
        held = contents(history.belief)
        self._first_chances: dict[bytes, float] = {}  # of revealing, by command
        self._finds = chances_of_finding(world, history.belief, missing)
        self._is_ruled_out = np.array([name in target.ruled_out for name in held.reader.names])
        seeks = target.explores and bool(missing) and held.scores.foresees_discoveries
        self._tries_places = seeks and has_place(history.belief)
        self.looks_around = seeks and not self._tries_places
        """It seeks a thing, and no fact says where the player has been. So a command that names
        nothing may reveal it whenever it leads to a state that is new to the episode."""

    def leads_back(self, belief: Belief) -> NDArray[np.bool_]:
        """`[commands]`: while it looks around, those that give no new point of view."""
        commands = contents(belief).scores.commands
        leads_back = np.zeros(len(commands), bool)
        if self.looks_around:
            choices = np.flatnonzero(commands[:, 0] == 0).tolist()
            steps = imagine_choices(self._world, [belief] * len(choices), choices)
            leads_back[choices] = [self._history.recalls(step.belief) for step in steps]
        return leads_back

    def prices(self, belief: Belief, outcomes: Floats, is_idle: bool) -> NDArray:
        """`[commands]`. Exploring `is_idle` if the goal should be within reach without it."""
        target, reveals = self._target, outcomes[:, REVEALS]
        named = arguments_of(contents(belief).scores.commands)
        is_bare = named[:, 0] == 0
        prices = np.full(len(outcomes), costs.NEVER)
        if target.explores:
            may_reveal = reveals > UNKNOWABLE
            reveals = self._as_first_met(belief, reveals, may_reveal & ~is_bare)
            if self.looks_around:
                may_reveal, reveals = may_reveal | is_bare, (reveals + _FAINT).clip(max=1)
            chances = (reveals * self._finds[named[:, 0]])[may_reveal]
            prices[may_reveal] = costs.DISCOVERY * (1 - np.log(chances))
            if self._tries_places and ByFacts.of(belief).room not in self._history.rooms:
                prices = prices.clip(max=costs.NEW_PLACE)
            if is_idle:
                prices += costs.IDLE_DISCOVERY
        rules = contents(belief).reader.vocabulary.rules
        must_meet_goal = rules.only_goal_wins and target.suffices and bool(target.goal)
        if target.prize is not None and not (target.is_guess or must_meet_goal):
            may_bring = outcomes[:, target.prize] > 0.5
            if target.ruled_out:  # the model would expect the same of those things again
                may_bring &= ~(is_bare | self._is_ruled_out[named].any(1))
            prices[may_bring] = 0
        prices[target.risks(outcomes, reaches_goal=False) > target.max_risk] = costs.NEVER
        return prices

    def _as_first_met(self, belief: Belief, reveals: Floats, chosen: NDArray[np.bool_]) -> Floats:
        """No `chosen` command has a better chance than where the search first found it possible.

        Or a plan would make a detour to wherever the model happens to rate it highest.
        """
        scores, reveals = contents(belief).scores, reveals.copy()
        for choice in np.flatnonzero(chosen & scores.is_likely).tolist():
            chance = reveals.item(choice)
            first = self._first_chances.setdefault(scores.commands[choice].tobytes(), chance)
            reveals[choice] = min(first, chance)
        return reveals
