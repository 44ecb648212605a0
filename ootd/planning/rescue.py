"""Taking over from a planner that has stopped getting anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from numpy.typing import NDArray

from ootd.planning.objectives import Objective
from ootd.planning.planners import Branch, Planner
from ootd.planning.repeats import Repeats
from ootd.planning.routes import Route, find_route
from ootd.settings.playing import RescueSettings
from ootd.world.model import WorldModel

_LEAD = 0.01  # of the route's command, over the best estimate


@dataclass
class _Attempt:
    route: Route = ()
    """What is left of it."""
    spent: set[object] = field(default_factory=set)
    """The kinds of leg that did not do what was expected of them."""
    surprising: set[object] = field(default_factory=set)
    """Those that once led to news, such as full hands. A second time, the model is just wrong."""
    waiting: int = 0
    """Moves before the next search, after one that found nothing."""
    leading: bool = False


class Rescue:
    """A `Planner` that follows a route after some moves with no gain and no discovery.

    Q is unsure of a gain that is many moves off, and a tree is too shallow to reach it.
    """

    def __init__(
        self, usual: Planner, world: WorldModel, objective: Objective, settings: RescueSettings
    ) -> None:
        self._usual, self._world = usual, world
        self._objective, self._settings = objective, settings
        self._attempts: dict[int, tuple[Repeats, _Attempt]] = {}

    def values(self, games: Mapping[int, Repeats]) -> list[NDArray]:
        found = {}
        for seat, game in games.items():
            if seat not in self._attempts or self._attempts[seat][0] is not game:
                self._attempts[seat] = game, _Attempt()
            attempt = self._attempts[seat][1]
            choice = self._choose(game, attempt)
            attempt.leading = choice is not None
            if choice is not None:
                self._usual.move(seat, None)
                found[seat] = values = self._objective.estimates(game.belief)
                values[choice] = values.max() + _LEAD
        if others := {seat: game for seat, game in games.items() if seat not in found}:
            found |= zip(others, self._usual.values(others), strict=True)
        return [found[seat] for seat in games]

    def move(self, seat: int, choice: int | None) -> None:
        self._usual.move(seat, choice)

    def outline(self, seat: int) -> Branch | None:
        return None if self._attempts[seat][1].leading else self._usual.outline(seat)

    def _choose(self, game: Repeats, attempt: _Attempt) -> int | None:
        """A route is kept while it can be played. Planning anew at each move would dither."""
        commands = [own.lower() for own in game.belief.commands]
        if game.stalled < self._settings.after:
            attempt.route, attempt.waiting = (), 0
            return None
        if attempt.route:
            last, attempt.route = attempt.route[0], attempt.route[1:]
            if game.played != last.command:
                attempt.route = ()
            elif not attempt.route or game.belief.facts == last.belief.facts:
                attempt.spent.add(last.kind)
                attempt.route = ()
            elif last.kind not in attempt.surprising and (
                game.belief.facts - attempt.route[0].belief.facts - last.belief.facts
            ):
                attempt.surprising.add(last.kind)
                attempt.route = ()
            elif attempt.route[0].command not in commands:
                attempt.spent.add(attempt.route[0].kind)
                attempt.route = ()
        attempt.waiting -= 1
        if not attempt.route and attempt.waiting < 0:
            budget = self._settings.budget
            attempt.route = find_route(self._world, game.belief, attempt.spent, budget)
            attempt.waiting = 0 if attempt.route else 2 * self._settings.after
        return commands.index(attempt.route[0].command) if attempt.route else None
