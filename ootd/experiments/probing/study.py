"""The whole probe of some runs: their table and their pictures."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ootd.errors import OotdError
from ootd.experiments.evaluation import play
from ootd.experiments.probing import pictures
from ootd.experiments.probing.fitting import Example, fit
from ootd.experiments.probing.traces import Control, View, trace
from ootd.files import check_output, write_figure, write_whole
from ootd.games.cache import obtain
from ootd.games.cooking import SCHEMA, without_facts
from ootd.games.episode import Episode
from ootd.games.levels import Level, spare
from ootd.learning.config import Config
from ootd.learning.guide import Guide
from ootd.models.world import WorldModel
from ootd.progress import Reporter

SOURCES = ("prior", "posterior")
_WANDERING = 20, 30  # games and moves of random play, for the t-SNE
_LONGEST_WALKTHROUGH = 200


@dataclass(frozen=True)
class Study:
    level: Level
    games: int
    updates: int
    seed: int
    reporter: Reporter

    def run(self, runs: Mapping[str, tuple[WorldModel, Config]], out: Path) -> dict[str, Any]:
        """Write `probe.json` and the pictures. The first supervised run gives the controls."""
        for name, (model, _) in runs.items():
            if model.language.schema not in (SCHEMA, without_facts(SCHEMA)):
                raise OotdError(f"{name} was not trained on cooking games, which the probe plays.")
        out.mkdir(parents=True, exist_ok=True)
        check_output(out / "probe.json")
        games = obtain(
            spare(self.level, self.games), functools.partial(self.reporter.advance, "Making games")
        )
        table: dict[str, Any] = {
            "level": self.level,
            "games": self.games,
            "scored_games": self._held_out,
            "runs": {},
            "controls": {},
        }
        panels: list[pictures.Adjacency] = []
        wandering = {}
        supervised = [name for name in runs if runs[name][1].objective.kind == "os"]
        if not supervised:
            self.reporter.say("The controls are left out, as they need a supervised run.")
        _, labelling = runs[(supervised or list(runs))[0]]
        episodes = self._play(labelling, games, 0, _LONGEST_WALKTHROUGH)
        wandered = self._play(labelling, games[-_WANDERING[0] :], 1, _WANDERING[1])
        for name, (model, config) in runs.items():
            views = trace(model, config.commands, episodes, self.seed)
            table["runs"][name] = self._scores(name, views)
            for control in get_args(Control) if [name] == supervised[:1] else ():
                given = trace(model, config.commands, episodes, self.seed, control)
                table["controls"][control] = self._scores(control, given)
            shown = views[-1][-3:][0]  # of a test game, before its food becomes a meal
            panels += [] if panels else [pictures.true_adjacency(shown)]
            panels.append(pictures.adjacency(name, model, shown))
            wandering[name] = _flat(trace(model, config.commands, wandered, self.seed))

        write_whole(out / "probe.json", json.dumps(table, indent=2) + "\n")
        write_figure(out / "graphs.png", pictures.graphs_picture(panels), dpi=100)
        if find_spec("sklearn"):
            write_figure(out / "states.png", pictures.states_picture(wandering, self.seed), dpi=100)
        else:
            self.reporter.say("The t-SNE is left out. For it, run: pip install scikit-learn")
        return table

    @property
    def _held_out(self) -> int:
        """The games that choose the heads, and as many that score them."""
        return self.games // 10

    def _play(self, config: Config, games: list[Path], detours: float, moves: int) -> list[Episode]:
        guide = Guide(games, config.commands, detours, np.random.default_rng(self.seed))
        with config.pool(labels=True) as pool:
            return sorted(play(guide, pool, games, moves), key=lambda e: games.index(e.game))

    def _scores(self, name: str, views: list[list[View]]) -> dict[str, dict[str, float]]:
        tenth, scores = self._held_out, {}
        splits = views[: -2 * tenth], views[-2 * tenth : -tenth], views[-tenth:]
        for done, source in enumerate(SOURCES):
            self.reporter.advance(f"Fitting heads to {name}", done, len(SOURCES))
            examples = [[Example.of(v, getattr(v, source)) for v in _flat(s)] for s in splits]
            scores[source] = fit(examples, self.updates, self.seed)
        return scores


def _flat(episodes: Sequence[list[View]]) -> list[View]:
    return [view for episode in episodes for view in episode]
