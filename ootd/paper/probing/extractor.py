"""How exact the labels of the object extractor (A.4) are."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from ootd.envs.protocol import Game, GameSet
from ootd.experiments.game_sets import open_pool
from ootd.experiments.scoring import Scorer
from ootd.learning.labels import Labeller
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.world.tracker import Tracker


def exact_labels(
    labeller: Labeller,
    model: Tracker,
    config: Config,
    games: GameSet,
    splits: Mapping[Split, Sequence[Game]],
) -> dict[Split, float]:
    """In each split, the share of the agent's steps whose labels are exactly the true facts."""
    shares = {}
    with open_pool(games, config, facts=True) as pool:
        for split, listed in splits.items():
            episodes = Scorer(model, config, pool).explore(listed)
            steps = [step for episode in episodes for step in episode.steps]
            labelled = [labeller.label({0: step})[0] for step in steps]
            shares[split] = fmean(
                label.graph == step.graph for label, step in zip(labelled, steps, strict=True)
            )
    return shares
