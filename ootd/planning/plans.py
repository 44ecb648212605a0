"""Plans, found by searching the world model's imagination. The search is in `csrc/plans`."""

from collections.abc import Sequence

from ootd.native import _C
from ootd.planning.heuristics import Heuristic
from ootd.planning.history import History
from ootd.planning.imagination import NativeImagination, imagination_of
from ootd.planning.queries import Query
from ootd.planning.steps import Plan, PlannedStep
from ootd.planning.targets import Target, native_costs
from ootd.settings.playing import GoalSettings
from ootd.text.goals import named_in
from ootd.text.grounding import unmet
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.native_switch import with_one_check
from ootd.world.scores import WON
from ootd.world.simulator import Simulator
from ootd.world.tracker import alike


@with_one_check
def find_plans(
    world: Simulator, queries: Sequence[tuple[History, Target]], budget: int, heuristic: Heuristic
) -> list[Plan | None]:
    """From the latest belief of each history. A plan is empty if its target is reached."""
    plans: list[Plan | None] = [None] * len(queries)
    roots = [history.belief for history, _ in queries]
    for group in alike(enumerate(contents(root).reader.extra_templates for root in roots)):
        asked = tuple(Query(world, *queries[at], heuristic) for at in group)
        model = imagination_of(world, [roots[at] for at in group])
        is_native = isinstance(model, NativeImagination)
        paths = _C.plans.search(asked, native_costs(), budget, model, is_native, _poll)
        for at, path in zip(group, paths, strict=True):
            if path:
                plans[at] = _as_plan(path[0], model.beliefs_along(*path))
    return plans


def _poll(steps: int) -> None:
    """Before each batch of so many steps. That Python runs at all lets Ctrl-C end a search."""


def _as_plan(choices: Sequence[int], beliefs: Sequence[Belief]) -> Plan:
    expected = [*map(graph_of, beliefs[1:]), None]
    return tuple(map(PlannedStep, beliefs, choices, expected))


def plan_commands(
    world: Simulator,
    beliefs: Sequence[Belief],
    goals: Sequence[Graph | None],
    settings: GoalSettings,
    heuristic: Heuristic,
) -> list[list[str] | None]:
    """The work of `WorldModel.plan`. A goal of None is the one that the text has asked for."""
    queries = {}
    for place, (belief, given) in enumerate(zip(beliefs, goals, strict=True)):
        goal = belief.goal if given is None else given
        names = named_in(unmet(goal, graph_of(belief)), contents(belief).reader)
        if {*names} <= {*belief.objects} and (goal or given is not None):
            prize = WON if given is None else None
            is_guess = given is None and contents(belief).reader.readings.are_guessed
            target = Target(goal, settings.most_risk, prize, explores=False, is_guess=is_guess)
            queries[place] = History(belief), target
    found = find_plans(world, [*queries.values()], settings.budget, heuristic)
    commands: list[list[str] | None] = [None] * len(beliefs)
    for place, plan in zip(queries, found, strict=True):
        if plan is not None:
            commands[place] = [step.command for step in plan]
    return commands
