"""The replay of this package's world models and baselines."""

from ootd.learning.replay import Replay
from ootd.paper.transitions import PaperTransition


class PaperReplay(Replay):
    transitions = PaperTransition

    def generalise(self) -> None:
        """Its networks go by no rules."""
