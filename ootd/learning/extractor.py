"""The object extractor (A.4): graph labels for games whose facts are not used."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import torch

from ootd.games.episode import Step
from ootd.games.pool import GamePool
from ootd.learning.batches import Batch
from ootd.learning.config import Config
from ootd.learning.guide import Guide
from ootd.learning.objectives import graph_loss
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.learning.rollout import Rollout
from ootd.learning.settings import LearningSettings, ObjectiveSettings
from ootd.models.batch import separate
from ootd.models.belief import NO_TRIPLES
from ootd.models.settings import ModelSettings
from ootd.models.world import LanguageModule
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.language import Indices, Language

_DETOURS = 0.4  # the chance of a random command in place of the walkthrough's next one


class ObjectExtractor(LanguageModule):
    """The observation encoder and the graph decoder, without noise or a prior."""

    def __init__(self, language: Language, commands: CommandFilter) -> None:
        super().__init__(ModelSettings(), language)
        self._filter = commands
        self._memories: dict[int, tuple[tuple[str, ...], Indices]] = {}

    @torch.inference_mode()
    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        """The next step of each seat's game, with the graph that its text leads to."""
        language, percepts, before = self.language, [], []
        for seat, step in steps.items():
            fresh = language.initial_names, NO_TRIPLES
            names, edges = fresh if step.action == RESTART else self._memories[seat]
            commands = self._filter.apply(step.commands)
            percepts.append(
                language.read(names, step.action, step.text, commands, language.lexicon)
            )
            before.append(edges)
        _, _, graphs = self.follow(percepts, before)
        labelled = {}
        for seat, percept, edges in zip(
            steps, percepts, separate(graphs.edges, graphs.rows), strict=True
        ):
            self._memories[seat] = percept.names, edges
            labelled[seat] = replace(steps[seat], graph=language.graph(edges, percept.names))
        return labelled

    def pretrain(
        self,
        pool: GamePool,
        games: Sequence[Path],
        config: Config,
        moves: int,
        report: Callable[[int, int], None],
    ) -> None:
        """Play that many `moves` in a pool that gives true graphs, and fit those graphs."""
        random = np.random.default_rng([config.seed, 2])
        settings, replay = LearningSettings(), Replay(self.language, self._filter)
        rollout = Rollout(pool, cycle(games), config.learning.seats, config.learning.episode_moves)
        for steps in rollout.rounds(Guide(games, self._filter, _DETOURS, random), moves):
            replay.extend(steps)

        optimiser, updates = Optimiser(self, settings), config.labels.extractor_updates
        generator = torch.Generator().manual_seed(config.seed)
        dynamics, grammar = self.dynamics, self.grammar
        for update in range(1, updates + 1):
            records = replay.sample(settings, random)
            batch = Batch.of(records, self, settings.word_dropout, random)
            given = batch.steps
            expectation = dynamics.expect(given.graphs, given.actions, grammar, given.known)
            states = dynamics.posterior(expectation, given, grammar).mean
            errors = graph_loss(dynamics, states, batch, ObjectiveSettings(), generator)
            optimiser.step(errors.mean(), update, update / updates)
            replay.note_mistake(records, batch.by_move(errors))
            report(update, updates)
