"""Routes to an objective, found in the world model's imagination."""

from collections.abc import Sequence

from ootd.planning.best_first import search
from ootd.planning.grounding import unmet
from ootd.planning.imagination import Imagination
from ootd.planning.legs import Leg, Query, Route, imagine
from ootd.planning.objectives import Reach
from ootd.planning.setbacks import Setbacks
from ootd.settings.playing import GoalSettings
from ootd.text.goals import named_in
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.model import WorldModel

_LEAVES = 8
_SLACK = 3.0  # moves, by which a command may cost more in a shorter route


def find_routes(world: WorldModel, queries: Sequence[Query], budget: int) -> list[Route | None]:
    """Each search imagines `budget` steps at most. A route is empty if its objective holds."""
    queries = [query._replace(past_news=True) for query in queries]
    imagination = Imagination(world, queries)
    paths = search(imagination.roots(), imagination.expand, budget, _LEAVES)
    routes = (path and imagination.route(*path) for path in paths)
    return [
        own and _shortened(world, query, own) for query, own in zip(queries, routes, strict=True)
    ]


def _shortened(world: WorldModel, query: Query, route: Route) -> Route:
    """The search is greedy, and may close a door that it has to open again.

    So each leg of a route that reaches its goal is left out in turn, with the later ones that can
    then not be played.
    """
    if route[-1].expected is None:
        return route

    def cost(*legs: Leg) -> float:
        return sum(query.costs(leg.belief)[leg.choice] for leg in legs)

    tries = [(route[:at], leg.belief) for at, leg in enumerate(route[:-1])]
    for at, leg in enumerate(route[1:], 1):
        most = cost(leg) + _SLACK
        moved = {n: leg.moved_to(end) for n, (_, end) in enumerate(tries[:at]) if query.unmet(end)}
        legs = {n: own for n, own in moved.items() if own and cost(own) <= most}
        for (n, own), step in zip(legs.items(), imagine(world, [*legs.values()]), strict=True):
            if query.trusts(own, step, query.unmet(step.belief)):
                tries[n] = (*tries[n][0], own._replace(expected=graph_of(step.belief))), step.belief
    best = min(
        [route, *(legs for legs, end in tries if not query.unmet(end))], key=lambda r: cost(*r)
    )
    return route if best is route else _shortened(world, query, best)


def plans(
    world: WorldModel,
    beliefs: Sequence[Belief],
    goals: Sequence[Graph | None],
    settings: GoalSettings,
) -> list[list[str] | None]:
    """The work of `WorldModel.plan`. A goal of None is the one that the text has asked for."""
    queries = {}
    for place, (belief, given) in enumerate(zip(beliefs, goals, strict=True)):
        goal = belief.goal if given is None else given
        names = named_in(unmet(goal, graph_of(belief)), contents(belief).reader)
        if {*names} <= {*belief.objects} and (goal or given is not None):
            reach = Reach(goal, settings.most_risk, wins=given is None, explores=False)
            queries[place] = Query(belief, reach, Setbacks())
    routes = zip(queries, find_routes(world, [*queries.values()], settings.budget), strict=True)
    found = {place: [leg.command for leg in own] for place, own in routes if own is not None}
    return [found.get(place) for place in range(len(beliefs))]
