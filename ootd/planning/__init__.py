"""Planning with a world model. Start reading at `policy.py`.

Its public names are those of a heuristic for plans, and of the tree search over any batched model.
"""

from ootd.planning.effects import Effect, Effects
from ootd.planning.heuristics import Estimate, Heuristic, relaxed_plan
from ootd.planning.tree import Expansion, SearchSettings, Tree, search

__all__ = [
    "Effect",
    "Effects",
    "Estimate",
    "Expansion",
    "Heuristic",
    "SearchSettings",
    "Tree",
    "relaxed_plan",
    "search",
]
