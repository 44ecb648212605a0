"""What trains a run. All that is not the main network's own training comes from `ootd.paper`."""

import pkgutil
from typing import Any

import numpy as np
import torch

from ootd.agents import table
from ootd.envs.protocol import Domain, GameSet
from ootd.experiments.game_sets import goal_schema
from ootd.learning.dyna import DynaQ
from ootd.learning.labels import FactLabels, Labeller, NoLabels
from ootd.learning.loop import Learner
from ootd.learning.objective import Elbo
from ootd.learning.q_learning import QLearning
from ootd.learning.replay import Replay
from ootd.learning.transitions import Transition
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.model import ModelSettings
from ootd.text.schema import Schema
from ootd.text.vocabulary import Vocabulary
from ootd.world.network import Network
from ootd.world.world_network import WorldNetwork


def first_vocabulary(config: Config, domain: Domain) -> Vocabulary:
    if config.has_main_network:
        return table.new_vocabulary(domain, config.model)
    return _paper("first_vocabulary")(config, domain)


def true_labels(config: Config, schema: Schema, games: Schema | None = None) -> Labeller:
    """What the environment says of the triples that such a model keeps. `games`: their schema."""
    if config.objective.kind == "ss":
        return _paper("labels_without_facts")(config, schema)
    return FactLabels(schema, games if schema.learned else None)


def new_labeller(network: Network, config: Config, games: GameSet, reporter: Reporter) -> Labeller:
    if not config.has_world_model:
        return NoLabels()
    if config.labels.source == "extractor":
        return _paper("extracted_labels")(network, config, games, reporter)
    return true_labels(config, network.vocabulary.schema, goal_schema(config))


def new_objective(network: WorldNetwork, config: Config) -> Elbo:
    random, noise = np.random.default_rng([config.seed, 1]), torch.Generator()
    noise.manual_seed(config.seed)
    if not config.has_main_network:
        return _paper("new_objective")(network, config, random, noise)
    replay = Replay(network.vocabulary, config.commands, fine=True)
    return Elbo(network, config.objective, config.learning, replay, random, noise)


def transitions_for(model: ModelSettings) -> type[Transition]:
    return Transition if model.network == "main" else _paper("PaperReplay").transitions


def new_q_learning(network: WorldNetwork, config: Config) -> QLearning:
    kind = QLearning if config.has_main_network else _paper("q_learning_for")(network)
    return kind(network, config.learning, config.incentives, config.search.discount)


def new_learner(network: Network, labeller: Labeller, config: Config) -> Learner:
    if not isinstance(network, WorldNetwork):
        return _paper("baseline_learner")(network, config)
    objective, q = new_objective(network, config), new_q_learning(network, config)
    return DynaQ(objective, q, labeller, has_tasks=config.goals.read)


def pretrain(
    network: Network, labeller: Labeller, config: Config, games: GameSet, reporter: Reporter
) -> int:
    """Fit any extractor or graph updater to spare games, and give the real steps taken."""
    if config.has_world_model and config.labels.source != "extractor":
        return 0
    return _paper("pretrain_on_spare_games")(network, labeller, config, games, reporter)


def _paper(name: str) -> Any:
    return pkgutil.resolve_name(f"ootd.paper.learners:{name}")
