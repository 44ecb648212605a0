"""Monte-Carlo tree search over any batched model."""

from ootd.planning.tree import Expansion, SearchSettings, Tree, search

__all__ = ["Expansion", "SearchSettings", "Tree", "search"]
