"""One training run, from its first network to its scores."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ootd.agents.loading import load_network
from ootd.agents.table import new_network, new_player, new_tracker
from ootd.envs.pool import Pool
from ootd.envs.protocol import Domain, GameSet
from ootd.experiments import game_sets, growth, learners
from ootd.experiments.held_out import Division
from ootd.experiments.scoring import REPORTED, Scorer
from ootd.experiments.survey import Survey
from ootd.learning.census import Census
from ootd.learning.dyna import DynaQ
from ootd.learning.labels import Labeller
from ootd.learning.loop import Loop, Position, Schedule, Study
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.store.migration import stored_vocabulary
from ootd.store.run_folder import LEDGER, RunFolder, Weights
from ootd.store.state import load_data
from ootd.text import places
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import Vocabulary
from ootd.world.network import Network
from ootd.world.world_network import WorldNetwork

_GROWING = 0.7  # the share of a run in which its model is given room for more


@dataclass
class TrainingRun:
    config: Config
    division: Division
    folder: RunFolder
    position: Position
    reporter: Reporter

    @property
    def games(self) -> GameSet:
        return self.division.games

    def finish(
        self, domain: Domain | None, first: Survey | None, init: Weights | None
    ) -> dict[str, Any]:
        """Gives what goes into `results.json`. A checkpoint stands in for the last two arguments,
        and for the `domain` of a learned schema."""
        config, folder = self.config, self.folder
        saved = (
            load_data(folder.checkpoint).get(growth.START) if folder.checkpoint.exists() else None
        )
        start = stored_vocabulary(saved) if saved else self._first_vocabulary(domain, first, init)
        facts = config.has_world_model and config.labels.source == "facts"
        names = Lexicon(domain.trained if domain and not start.schema.learned else ())
        with game_sets.training_pool(self.games, config, facts, names) as pool:
            loop, network, labeller = self._loop(start, pool)
            self._begin(loop, network, labeller, first, init)
            path = self._say_path(network)
            while not loop.run(functools.partial(self._larger, loop, start, network)):
                with self.position.timing("growing"):
                    start = self._grow(loop, start, network)
                    loop, network, labeller = self._loop(start, pool)
                    loop.resume()
                loop.position = self.position
            with self.position.timing("scoring"):
                scorer = Scorer(config, self.division, pool, self.reporter)
                kept = self._kept(domain)
                model = new_tracker(kept, config)
                planner = scorer.usual_planner(model)
                folder.amend_weights(planner, self.division.ledger, _places(loop))
                scores, labels = scorer.final(model), scorer.of_labels(model, labeller)
        position, rows = self.position, {str(split): scores.get(split, {}) for split in REPORTED}
        unlearned = self._say_unlearned(loop, kept.vocabulary)
        extras = {"extractor_exact_graphs": labels, "unlearned": unlearned}
        return {
            "env_steps": position.env_steps,
            "wall_seconds": sum(position.seconds.values()),
            **{split: {n: s["score"] for n, s in row.items()} for split, row in rows.items()},
            "details": scores,
            "chosen": {"env_steps": position.best_env_steps, "valid": position.best_valid},
            "seconds": position.seconds,
            "path": path,
            "planner": planner,
        } | {key: value for key, value in extras.items() if value}

    def _first_vocabulary(
        self, domain: Domain | None, first: Survey | None, init: Weights | None
    ) -> Vocabulary:
        assert domain
        start = learners.first_vocabulary(self.config, domain)
        start = start.following(init.vocabulary) if init else start
        steps = (step[0].filtered(self.config.commands) for step in first.steps()) if first else ()
        return start.including("", (command for step in steps for command in step.commands))

    def _loop(self, start: Vocabulary, pool: Pool) -> tuple[Loop, Network, Labeller]:
        config, splits, learning = self.config, self.games.splits, self.config.learning
        with self.position.timing("setting up"):
            network = new_network(config, start).to(config.device)
            labeller = learners.new_labeller(network, config, self.games, self.reporter)
        model = new_tracker(network, config)
        player = functools.partial(new_player, model, config, "dyna-q")

        def validate() -> Sequence[float]:
            network.eval()
            scores = Scorer(config, self.division, pool, self.reporter).validate(model)
            network.train()
            return scores

        def keep() -> None:
            known = places.joined(network.vocabulary.places, _places(loop))
            vocabulary = replace(network.vocabulary, places=known)
            self.folder.write_weights(network.state_dict(), config, vocabulary, ledger)

        ledger = self.division.ledger
        records_start = start.schema.learned or config.init
        loop = (Study if config.games.transcripts else Loop)(
            learners.new_learner(network, labeller, config),
            player,
            pool,
            splits.get("train", ()),
            Schedule(
                config.seed,
                config.env_steps,
                config.checkpoints,
                learning.seats,
                learning.episode_moves,
                config.tensorboard,
                config.keep,
                config.stop_after,
            ),
            {"config": config.to_dict(), LEDGER: ledger}
            | ({growth.START: start.to_json()} if records_start else {}),
            self.folder,
            self.reporter,
            validate,
            keep,
            self.position,
        )
        return loop, network, labeller

    def _begin(
        self,
        loop: Loop,
        network: Network,
        labeller: Labeller,
        first: Survey | None,
        init: Weights | None,
    ) -> None:
        config, position, reporter = self.config, self.position, self.reporter
        if self.folder.checkpoint.exists():
            loop.resume()
            self.position = loop.position
            reporter.say(f"Going on from step {loop.position.env_steps:,} of {config.env_steps:,}.")
            return
        if init:
            growth.take_over(network, init, config, reporter)
        with position.timing("pre-training"):
            position.env_steps = learners.pretrain(network, labeller, config, self.games, reporter)
        if first:
            _say_schema(network.vocabulary, reporter)
            with position.timing("remembering"):
                for steps in first.with_few_forms(network.vocabulary).steps():
                    loop.learner.remember(steps)
            position.env_steps = first.moves
        if position.env_steps or first or init:
            loop.save()

    def _larger(self, loop: Loop, start: Vocabulary, network: Network) -> Vocabulary | None:
        """The vocabulary that the steps so far call for, if the model has no room for them."""
        census, steps, total = _census(loop), loop.position.env_steps, self.config.env_steps
        if not census or self.config.games.transcripts or steps > _GROWING * total:
            return None
        new = learners.first_vocabulary(self.config, census.domain())
        return new.following(network.vocabulary) if growth.has_outgrown(start, new) else None

    def _grow(self, loop: Loop, start: Vocabulary, network: Network) -> Vocabulary:
        larger, path = self._larger(loop, start, network), self.folder.checkpoint
        assert larger
        growth.grown(self.folder.read_checkpoint(), network.vocabulary, larger, self.config).save(
            path
        )
        if larger.schema != start.schema:
            _say_schema(larger, self.reporter)
        return larger

    def _say_path(self, network: Network) -> str:
        if not isinstance(network, WorldNetwork):
            return "torch"
        cause = network.why_torch()
        self.reporter.say(f"Path: Torch, as {cause}." if cause else "Path: native.")
        return "torch" if cause else "native"

    def _kept(self, domain: Domain | None) -> Network:
        """The network of the run's agent, with the names that it is scored with."""
        config = self.config
        loaded = load_network(self.folder, config.device)[0]
        if not (config.games.env or config.games.text_alone):
            named = domain if domain and not config.games.is_learned else self.games.domain()
            loaded.adopt(loaded.vocabulary.naming(named.lexicon))
        return loaded

    def _say_unlearned(self, loop: Loop, kept: Vocabulary) -> list[str]:
        """The relations and states that training met, and that the kept agent has no room for."""
        if not (census := _census(loop)):
            return []
        met = census.domain().schema
        unlearned = [
            relation for relation in met.relations if relation not in kept.schema.relations
        ]
        states = (state for state in met.states if state not in kept.schema.constants)
        unlearned += (state for state in states if state not in kept.lexicon)
        if unlearned:
            self.reporter.warn(
                f"The agent has not learned the facts with {', '.join(map(repr, unlearned))}, "
                "which training met too late. Train with a larger --env-steps."
            )
        return unlearned


def _census(loop: Loop) -> Census | None:
    return loop.learner.replay.census if isinstance(loop.learner, DynaQ) else None


def _places(loop: Loop) -> places.Places:
    return loop.learner.replay.places if isinstance(loop.learner, DynaQ) else {}


def _say_schema(vocabulary: Vocabulary, reporter: Reporter) -> None:
    schema, names = vocabulary.schema, sorted(vocabulary.lexicon.names)
    parts = {"Names": [*names[:6], f"and {len(names) - 6} more"] if len(names) > 7 else names}
    if len(schema.relations) > 1 or schema.states:
        parts = {"Relations": [*schema.fact_relations], "States": [*schema.states]} | parts
    lists = (f"{title}: {', '.join(words)}." for title, words in parts.items() if words)
    reporter.say(" ".join(lists))
