"""The one place where the agents that play the rows are loaded."""

import functools
import pkgutil

import ootd
from ootd.settings.playing import PlannerName
from scoring.options import Options


@functools.lru_cache(4)
def load(run: str, planner: PlannerName | None, hindsight: bool, options: Options) -> ootd.Agent:
    """Each worker process calls this. With no `planner`, the agent has its usual one."""
    if hindsight:
        from scoring.hindsight import load_agent  # no row of the suite needs its learning code

        return load_agent(run, options.runs)
    if options.heuristic:
        return ootd.load(run, planner, heuristic=pkgutil.resolve_name(options.heuristic))
    return ootd.load(run, planner)
