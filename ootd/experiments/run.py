"""One training run, from its first network to its scores."""

import functools
import gc
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ootd.agents.loading import load_network
from ootd.agents.table import new_network, new_player, new_tracker
from ootd.agents.world_model import WorldModel
from ootd.envs import transcripts
from ootd.envs.protocol import Domain, Game
from ootd.experiments import game_sets, growth, learners, logs
from ootd.experiments.diagnosis import diagnose
from ootd.experiments.held_out import SCORED, Division
from ootd.experiments.scoring import Scorer
from ootd.experiments.summaries import say_parsed
from ootd.experiments.survey import Survey
from ootd.learning.dyna import DynaQ
from ootd.learning.finding.live import FoundLabels
from ootd.learning.finding.scheme import Scheme
from ootd.learning.goal_record import GoalRecord
from ootd.learning.guessing import recorded_guesser, task_guesser
from ootd.learning.loop import Loop, OfflineLoop, Position, Schedule, return_free_memory
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.tables import Tables
from ootd.store.migration import stored_vocabulary
from ootd.store.run_folder import LEDGER, RunFolder, Weights
from ootd.store.state import load_data
from ootd.text import places
from ootd.text.commands import Template
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import Vocabulary
from ootd.world.guessers import Guesser
from ootd.world.world_network import WorldNetwork

_GROWING = 0.7  # the share of a run in which its model is given room for more
_FORMS, _SCHEME = "first_forms", "found"  # in a checkpoint
_EXACT_LABELS = "ootd.paper.probing.extractor:exact_labels"


@dataclass
class TrainingRun:
    """A run that has a checkpoint needs no `survey` and no `init`."""

    config: Config
    division: Division
    folder: RunFolder
    position: Position
    reporter: Reporter
    domain: Domain | None
    """That of its games, if they bring one."""
    survey: Survey | None
    init: Weights | None

    def finish(self) -> dict[str, Any]:
        """Gives what goes into `results.json`."""
        config, games = self.config, self.division.games
        facts = config.has_world_model and config.labels.source == "facts"
        saved = load_data(self.folder.checkpoint) if self.folder.checkpoint.exists() else {}
        start, self._scheme = self._first_vocabulary(saved), self._found_scheme(saved)
        # Commands are made up in these forms. They stay the same when the model grows.
        self._forms: tuple[Template, ...] = tuple(map(tuple, saved.get(_FORMS, start.templates)))
        names = Lexicon(self.domain.trained if self.domain and not config.games.is_learned else ())
        names = self._scheme.lexicon if self._scheme else names
        with game_sets.training_pool(games, config, facts, names, self._forms) as self._pool:
            self._build(start)
            self._begin()
            path = self._say_path()
            while not self._loop.run(self._larger):
                with self.position.timing("growing"):
                    self._grow()
            with self.position.timing("scoring"):
                scores = self._score()
        position = self.position
        return {
            "env_steps": position.env_steps,
            "wall_seconds": sum(position.seconds.values()),
            **scores,
            "chosen": {"env_steps": position.best_env_steps, "valid": position.best_valid},
            "seconds": position.seconds,
            "path": path,
        }

    def _first_vocabulary(self, saved: Tables) -> Vocabulary:
        config, survey = self.config, self.survey
        if saved.get(growth.START):
            return stored_vocabulary(saved[growth.START])
        if survey and survey.adapts and self.init:
            return survey.with_forms(self.init.vocabulary, config.commands)
        domain = survey.domain(config) if survey else self.domain
        assert domain
        start = learners.first_vocabulary(config, domain)
        start = start.following(self.init.vocabulary) if self.init else start
        return survey.with_forms(start, config.commands) if survey else start

    def _found_scheme(self, saved: Tables) -> Scheme | None:
        """That of the facts which were found in its games."""
        if self.survey and self.survey.found:
            return self.survey.found.annotator.scheme
        return Scheme.from_json(saved[_SCHEME]) if _SCHEME in saved else None

    def _build(self, start: Vocabulary) -> None:
        """A new network for that vocabulary, and the loop that trains it."""
        config, games = self.config, self.division.games
        with self.position.timing("setting up"):
            self._start, self._network = start, new_network(config, start).to(config.device)
            self._labeller = (
                FoundLabels(self._scheme, start.schema)
                if self._scheme
                else learners.new_labeller(self._network, config, games, self.reporter)
            )
        self._model = new_tracker(self._network, config)
        guesses = config.has_main_network and start.schema.learned
        self._record = GoalRecord(self._labeller, start.schema) if guesses else None
        learner = learners.new_learner(self._network, self._record or self._labeller, config)
        self._dyna = learner if isinstance(learner, DynaQ) else None
        recorded = {"config": config.to_dict(), LEDGER: self.division.ledger, _FORMS: self._forms}
        if start.schema.learned or config.init:
            recorded[growth.START] = start.to_json()
        if self._scheme:
            recorded[_SCHEME] = self._scheme.to_json()
        self._loop = (OfflineLoop if config.games.transcripts else Loop)(
            learner,
            functools.partial(new_player, self._model, config, "dyna-q"),
            self._pool,
            games.splits.get("train", ()),
            Schedule(
                config.seed,
                config.env_steps,
                config.checkpoints,
                config.learning.seats,
                config.learning.episode_moves,
                config.tensorboard,
                config.keep,
                config.stop_after,
            ),
            recorded,
            self.folder,
            self.reporter,
            self._validate,
            self._keep,
            self.position,
        )

    def _begin(self) -> None:
        config, reporter, loop, network = self.config, self.reporter, self._loop, self._network
        if self.folder.checkpoint.exists():
            loop.resume()
            self.position = loop.position
            reporter.say(f"Going on from step {loop.position.env_steps:,} of {config.env_steps:,}.")
            return
        if self.init:
            growth.take_over(network, self.init, config, reporter)
            if self._record and isinstance(network, WorldNetwork):
                network.take_guesser(self.init.tensors)
        position, games = self.position, self.division.games
        with position.timing("pre-training"):
            position.env_steps = learners.pretrain(network, self._labeller, config, games, reporter)
        if self.survey:
            say_parsed(network.vocabulary, reporter)
            with position.timing("remembering"):
                for steps in self.survey.with_few_forms(network.vocabulary).steps():
                    loop.learner.remember(steps)
                self._generalise()
            position.env_steps = self.survey.moves
        if position.env_steps or self.survey or self.init:
            loop.save()

    @property
    def _valid(self) -> Sequence[Game]:
        return self.division.games.splits.get("valid", ())[: self.config.games.validated]

    def _validate(self) -> Sequence[float]:
        self._generalise()
        self._network.eval()
        scores = Scorer(self._model, self.config, self._pool).validate(self._valid)
        self._network.train()
        return scores

    def _generalise(self) -> None:
        if self._dyna:
            self._dyna.generalise()
        if self.config.finds_facts:
            vocabulary = self._network.vocabulary
            rules = replace(vocabulary.rules, only_goal_wins=True)
            self._network.adopt(replace(vocabulary, rules=rules))
        if self._start.is_generalised:
            return  # an adapted model keeps its guesser, which learned from more than these steps
        if self._record and isinstance(network := self._network, WorldNetwork):
            numbered = network.vocabulary.lexicon.numbered
            fitted = self._offered_guesser or recorded_guesser(self._record, numbered)
            network.guesser = fitted or (network.guesser if self.config.init else None)

    @functools.cached_property
    def _offered_guesser(self) -> Guesser | None:
        """From the wordings that the games offer, which no step changes."""
        does_without = self.config.games.transcripts or self.config.finds_facts
        wordings = [] if does_without else [*self.division.games.wordings()]
        return task_guesser(wordings, self._network.vocabulary.lexicon.numbered)

    def _keep(self) -> None:
        network = self._network
        known = places.joined(network.vocabulary.places, self._places)
        vocabulary = replace(network.vocabulary, places=known)
        tensors = network.state_dict()
        self.folder.write_weights(tensors, self.config, vocabulary, self.division.ledger)

    @property
    def _places(self) -> places.Places:
        return self._dyna.replay.places if self._dyna else {}

    @property
    def _met(self) -> Domain | None:
        """What the steps so far have shown of a world that brings no schema."""
        census = self._dyna.replay.census if self._dyna else None
        return census.domain() if census else None

    def _larger(self) -> Vocabulary | None:
        """The vocabulary that the steps so far call for, if the model has no room for them."""
        is_late = self.position.env_steps > _GROWING * self.config.env_steps
        if is_late or self.config.games.transcripts or not (met := self._met):
            return None
        new = learners.first_vocabulary(self.config, met)
        has_outgrown = growth.has_outgrown(self._start, new)
        return new.following(self._network.vocabulary) if has_outgrown else None

    def _grow(self) -> None:
        """Rewrite the checkpoint for a larger network, and resume from that."""
        larger, folder, vocabulary = self._larger(), self.folder, self._network.vocabulary
        assert larger
        self._drop_learner()
        state = growth.grown(folder.read_checkpoint(), vocabulary, larger, self.config)
        state.save(folder.checkpoint)
        del state
        if larger.schema != self._start.schema:
            say_parsed(larger, self.reporter)
        self._build(larger)
        self._loop.resume()
        self._loop.position = self.position

    def _drop_learner(self) -> None:
        """Its networks and its replay are most of a run's memory."""
        del self._loop, self._dyna, self._model, self._network
        gc.collect()
        return_free_memory()

    def _score(self) -> dict[str, Any]:
        """The results of the kept agent."""
        config, games = self.config, self.division.games
        known, met = self._places, self._met
        self._drop_learner()
        kept = load_network(self.folder, config.device)[0]
        if self.domain and not config.games.text_alone:
            kept.adopt(kept.vocabulary.naming(self.domain.lexicon))
        scorer = Scorer(new_tracker(kept, config), config, self._pool, self.reporter)
        planners = config.scored or config.planners
        # On all of valid, as a checkpoint's few games often miss the ones that a planner loses.
        planner = scorer.usual_planner(planners, games.splits["valid"] if self._valid else ())
        self.folder.amend_weights(planner, self.division.ledger, known)
        held_out = self.division.reported(SCORED)
        details = scorer.details(planners, held_out)
        results: dict[str, Any] = {
            split: {name: scores["score"] for name, scores in details.get(split, {}).items()}
            for split in SCORED
        }
        results |= {"details": details, "planner": planner}
        results["diagnosis"] = diagnose(scorer.model, config, self.division, details, planner)
        if self.folder.held_out.exists() and isinstance(scorer.model, WorldModel):
            logged = transcripts.read([self.folder.held_out])
            results["diagnosis"]["held_out_logs"] = logs.foresight(scorer.model, logged)
        if config.labels.source == "extractor" and config.has_world_model and held_out:
            arguments = self._labeller, scorer.model, config, games, held_out
            results["extractor_exact_graphs"] = pkgutil.resolve_name(_EXACT_LABELS)(*arguments)
        if unlearned := met and _unlearned(met, kept.vocabulary):
            results["unlearned"] = unlearned
            self.reporter.warn(
                f"The agent has not learned the facts with {', '.join(map(repr, unlearned))}, "
                "which training met too late. Train with a larger --env-steps."
            )
        return results

    def _say_path(self) -> str:
        if not isinstance(self._network, WorldNetwork):
            return "torch"
        cause = self._network.why_torch()
        self.reporter.say(f"Path: Torch, as {cause}." if cause else "Path: native.")
        return "torch" if cause else "native"


def _unlearned(met: Domain, kept: Vocabulary) -> list[str]:
    """The relations, states and counts of training that the kept agent has no room for."""
    relations = [name for name in met.schema.relations if name not in kept.schema.relations]
    words = *met.schema.states, *met.schema.numbers
    states = (state for state in words if state not in kept.schema.constants)
    return relations + [state for state in states if state not in kept.lexicon]
