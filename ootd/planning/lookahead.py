"""Algorithm 2: the tree search, run on the world model's imagination."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ootd.planning.expansion import Expander
from ootd.planning.objectives import Objective
from ootd.planning.penalties import Penalties
from ootd.planning.planners import Branch
from ootd.planning.repeats import Repeats
from ootd.planning.search import Model, Tree, search, statistics
from ootd.settings.playing import SearchSettings
from ootd.world.belief import Belief
from ootd.world.model import WorldModel, imagine_choices


class States(Protocol):
    """The beliefs that trees know by number."""

    def roots(self, games: Mapping[int, Repeats]) -> list[int]:
        """New numbers for the games' latest beliefs."""

    def start(self, state: int) -> NDArray:
        """The values of its commands before any search."""

    def agree(self, imagined: int, real: int) -> bool:
        """Whether a search from the first holds for the second, which has the same objects."""

    def model(self, held: Sequence[int]) -> Model:
        """For one search. All states but those `held` are dropped."""

    def belief(self, state: int) -> Belief | None:
        """None if it is not kept, and is to be imagined again."""


class Lookahead:
    """A `Planner` with one tree for each seat."""

    def __init__(
        self,
        world: WorldModel,
        objective: Objective,
        settings: SearchSettings,
        penalties: Penalties,
    ) -> None:
        arguments = world, objective, settings.discount, penalties
        self._world, self._settings = world, settings
        self._states: States = Expander(*arguments)
        self._trees: dict[int, Tree] = {}
        self._beliefs: dict[int, Belief] = {}

    def values(self, games: Mapping[int, Repeats]) -> list[NDArray]:
        states, trees = self._states, self._trees
        for (seat, game), root in zip(games.items(), states.roots(games), strict=True):
            is_kept = seat in trees and self._beliefs[seat].objects == game.belief.objects
            if not (is_kept and states.agree(trees[seat].state, root)):
                trees[seat] = Tree(root, states.start(root), self._settings)
            self._beliefs[seat] = game.belief
        held = np.concatenate([tree.states() for tree in trees.values()]).tolist()
        search([trees[seat] for seat in games], states.model(held))
        return [trees[seat].values for seat in games]

    def move(self, seat: int, choice: int | None) -> None:
        """Keep the subtree of the command that was played, in case the game agrees with it."""
        tree = self._trees.get(seat)
        if tree and (choice is None or not tree.move(choice)):
            del self._trees[seat]

    def outline(self, seat: int) -> Branch:
        root, *below = statistics(self._trees[seat])
        belief = self._states.belief(root.state) or self._beliefs[seat]
        branches = [Branch(belief, None, root.values, root.visits, {})]
        for node in below:
            parent = branches[node.parent]
            (step,) = imagine_choices(self._world, [parent.belief], [node.action])
            belief = self._states.belief(node.state) or step.belief
            branches.append(Branch(belief, step, node.values, node.visits, {}))
            parent.children[node.action] = branches[-1]
        return branches[0]
