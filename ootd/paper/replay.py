"""The replay of this package's world models and baselines."""

from ootd.learning.replay import Replay, Shares
from ootd.paper.transitions import PaperTransition


class PaperReplay(Replay):
    transitions = PaperTransition
    shares = Shares(paying=0.375, revealing=0.1875, discovering=0, template=0, mistaken=0.1875)

    def generalise(self) -> None:
        """Its networks go by no rules."""


class SentencesReplay(PaperReplay):
    """Of the network `sentences`, on TextWorld's games."""

    shares = Shares(
        paying=0.28125, revealing=0.0625, discovering=0.1875, template=0, mistaken=0.15625
    )


class WorldsReplay(PaperReplay):
    """Of the network `sentences`, in a world that brings no schema."""

    shares = Shares(
        paying=0.1875, revealing=0.0625, discovering=0.125, template=0.25, mistaken=0.15625
    )
