"""The whole probe of some runs: their table and their pictures."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ootd.envs.episode import Episode
from ootd.envs.protocol import Domain, Game, GameSet
from ootd.envs.textworld.memory import CRAMPED
from ootd.errors import OotdError
from ootd.experiments.evaluation import play
from ootd.experiments.game_sets import open_pool
from ootd.files import check_output, write_figure, write_whole
from ootd.paper.learning.guide import Guide
from ootd.paper.probing import pictures
from ootd.paper.probing.fitting import ProbeExample, fit, labelling
from ootd.paper.probing.traces import Control, View, trace
from ootd.paper.schemas import without_facts
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Level
from ootd.text.schema import Schema
from ootd.text.vocabulary import Vocabulary
from ootd.world.world_network import WorldNetwork

Runs = Mapping[str, tuple[WorldNetwork, Config]]
SOURCES = ("prior", "posterior")
_WANDERING = 20, 30  # games and moves of random play, for the t-SNE
_LONGEST_WALKTHROUGH = 200


@dataclass(frozen=True)
class ProbeStudy:
    kind: GameSet
    """Its spare games are played."""
    level: Level
    games: int
    updates: int
    seed: int
    reporter: Reporter

    def run(self, runs: Runs, out: Path) -> dict[str, Any]:
        """Write `probe.json` and the pictures. The first supervised run gives the controls."""
        domain = self.kind.domain()
        schema = domain.schema
        for name, (network, _) in runs.items():
            if not is_of_domain(network.vocabulary, domain):
                raise OotdError(f"{name} was not trained on cooking games, which the probe plays.")
        out.mkdir(parents=True, exist_ok=True)
        check_output(out / "probe.json")
        spare = self.kind.spare(self.games, self.reporter)
        games = spare.splits["train"]
        table: dict[str, Any] = {
            "level": self.level,
            "games": self.games,
            "scored_games": self._held_out,
            "runs": {},
            "controls": {},
        }
        panels: list[pictures.Adjacency] = []
        wandering = {}
        if not (supervised := _supervised(runs)):
            self.reporter.say("The controls are left out, as they need a supervised run.")
        config = leading_config(runs)
        episodes = self._play(config, spare, games, 0, _LONGEST_WALKTHROUGH)
        wandered = self._play(config, spare, games[-_WANDERING[0] :], 1, _WANDERING[1])
        for name, (network, config) in runs.items():
            views = trace(network, config.commands, episodes, self.seed)
            table["runs"][name] = self._scores(name, views, schema)
            for control in get_args(Control) if [name] == supervised[:1] else ():
                given = trace(network, config.commands, episodes, self.seed, control)
                table["controls"][control] = self._scores(control, given, schema)
            shown = views[-1][-3:][0]  # of a test game, shortly before its end
            if not panels:
                panels.append(pictures.true_adjacency(shown, schema))
            panels.append(pictures.adjacency(name, network, shown))
            wandering[name] = _flat(trace(network, config.commands, wandered, self.seed))

        write_whole(out / "probe.json", json.dumps(table, indent=2) + "\n")
        write_figure(out / "graphs.png", pictures.graphs_picture(panels), dpi=100)
        if find_spec("sklearn"):
            write_figure(
                out / "states.png", pictures.states_picture(wandering, schema, self.seed), dpi=100
            )
        else:
            self.reporter.say("The t-SNE is left out. For it, run: pip install scikit-learn")
        return table

    @property
    def _held_out(self) -> int:
        """The games that choose the heads, and as many that score them."""
        return self.games // 10

    def _play(
        self, config: Config, spare: GameSet, games: Sequence[Game], epsilon: float, moves: int
    ) -> list[Episode]:
        random = np.random.default_rng(self.seed)
        guide = Guide(map(spare.walkthrough, games), config.commands, epsilon, random)
        with open_pool(spare, config, facts=True) as pool:
            return sorted(play(guide, pool, games, moves), key=lambda episode: episode.game.seed)

    def _scores(
        self, name: str, views: list[list[View]], schema: Schema
    ) -> dict[str, dict[str, float]]:
        labels = labelling(schema)
        tenth, scores = self._held_out, {}
        splits = views[: -2 * tenth], views[-2 * tenth : -tenth], views[-tenth:]
        for done, source in enumerate(SOURCES):
            self.reporter.advance(f"Fitting heads to {name}", done, len(SOURCES))
            examples = [
                [ProbeExample.of(v, getattr(v, source), labels) for v in _flat(s)] for s in splits
            ]
            scores[source] = fit(examples, schema, self.updates, self.seed)
        return scores


def is_of_domain(vocabulary: Vocabulary, domain: Domain) -> bool:
    """A model is told by its states, or by its names if it had no labels or learned its schema."""
    known, schema, names = vocabulary.schema, domain.schema, vocabulary.lexicon.names
    if known.learned:  # it has only the names that its training games showed
        return len(names.intersection(domain.lexicon)) > len(names) / 2
    if not known.has_goals:
        return names >= domain.lexicon
    kinds = schema, without_facts(schema, domain.goal_states)
    return any({*known.constants} ^ {*kind.constants} <= {CRAMPED} for kind in kinds)


def leading_config(runs: Runs) -> Config:
    """That of the run whose labels all of them get."""
    return runs[(_supervised(runs) or list(runs))[0]][1]


def _supervised(runs: Runs) -> list[str]:
    return [name for name, (network, _) in runs.items() if network.dynamics.memory.has_facts]


def _flat(episodes: Sequence[list[View]]) -> list[View]:
    return [view for episode in episodes for view in episode]
