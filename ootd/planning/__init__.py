"""Monte-Carlo tree search over any batched model."""

from ootd.planning.search import Expansion, SearchSettings, Tree, search

__all__ = ["Expansion", "SearchSettings", "Tree", "search"]
