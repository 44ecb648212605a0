"""The object extractor (A.4): graph labels for games whose facts are not used."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch

from ootd.games.episode import Step
from ootd.learning.batches import Batch
from ootd.learning.config import Config
from ootd.learning.migration import upgraded
from ootd.learning.objectives import graph_loss
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.learning.settings import LearningSettings, ObjectiveSettings
from ootd.models.batch import separate
from ootd.models.belief import NO_TRIPLES
from ootd.models.settings import ModelSettings
from ootd.models.world import Follower
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.language import Indices, Language

SHAPE = ModelSettings(**upgraded({})["model"])
"""No stored file records the extractor's settings, so they stay the defaults of format 1."""


class ObjectExtractor(Follower):
    """The observation encoder and the graph decoder, without noise or a prior."""

    def __init__(self, language: Language, commands: CommandFilter) -> None:
        super().__init__(SHAPE, language)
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
        replay: Replay,
        config: Config,
        random: np.random.Generator,
        report: Callable[[int, int], None],
    ) -> None:
        """Fit the true graphs that `replay` holds."""
        settings = LearningSettings()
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
