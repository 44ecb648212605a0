"""Plans, found by searching the world model's imagination."""

from collections.abc import Sequence

from ootd.planning.best_first import Move, Path, Search
from ootd.planning.heuristics import Heuristic
from ootd.planning.history import History
from ootd.planning.problems import GoalProblem, Imagined
from ootd.planning.steps import Plan, PlannedStep, shortened
from ootd.planning.targets import Target
from ootd.settings.playing import GoalSettings
from ootd.text.goals import named_in
from ootd.text.grounding import unmet
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import WON
from ootd.world.simulator import Simulator, imagine_choices

_LEAVES = 8  # steps that each search has imagined at once
_PATIENCE = 1 / 8  # of its budget, which a search may spend without getting any nearer
_MIN_PATIENCE = 100


class _Attempt:
    """The searches for one plan. It starts again from the root at each of its problem's insights.

    A first search wanders until it has seen a way to each fact. The next goes straight there.
    """

    def __init__(self, problem: GoalProblem, budget: int) -> None:
        self.problem, self._patience = problem, max(_MIN_PATIENCE, int(_PATIENCE * budget))
        self._earlier: list[Path[Imagined] | None] = []
        self._start(budget)

    def _start(self, budget: int) -> None:
        self.search = Search(self.problem, self.problem.start(), budget, self._patience)
        self._insights = self.problem.insights

    def next_moves(self) -> list[Move[Imagined]]:
        if self._insights != self.problem.insights and self.search.budget:
            self._earlier.append(self.search.path())
            self._start(self.search.budget)
        return self.search.next_moves(_LEAVES)

    def plan(self) -> Plan | None:
        last = self.search.path()
        solutions = [path for path in (last, *self._earlier) if path and path.is_solved]
        path = min(solutions, key=lambda solution: solution.cost, default=last)
        return _as_plan(path) if path else None


def find_plans(
    world: Simulator, queries: Sequence[tuple[History, Target]], budget: int, heuristic: Heuristic
) -> list[Plan | None]:
    """From the latest belief of each history. A plan is empty if its target is reached."""
    problems = (GoalProblem(world, target, history, heuristic) for history, target in queries)
    attempts = [_Attempt(problem, budget) for problem in problems]
    while asked := [(attempt, move) for attempt in attempts for move in attempt.next_moves()]:
        beliefs = [move.state.belief for _, move in asked]
        steps = imagine_choices(world, beliefs, [move.action for _, move in asked])
        for (attempt, move), step in zip(asked, steps, strict=True):
            if state := attempt.problem.after(move, step):
                attempt.search.add(move, state)
    plans = [attempt.plan() for attempt in attempts]
    return [
        shortened(world, *query, plan) if plan and plan[-1].expected is not None else plan
        for query, plan in zip(queries, plans, strict=True)
    ]


def _as_plan(path: Path[Imagined]) -> Plan:
    beliefs = [state.belief for state in path.states]
    expected = [*(state.facts for state in path.states[1:]), None]
    return tuple(map(PlannedStep, beliefs, path.actions, expected))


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
