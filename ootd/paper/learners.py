"""What `ootd.experiments.learners` takes from this package: vocabularies, labels and learners."""

import functools
from dataclasses import replace
from itertools import cycle

import numpy as np
import torch

from ootd.envs.protocol import Domain, GameSet
from ootd.envs.rollout import Rollout
from ootd.experiments.game_sets import open_pool
from ootd.learning.labels import FactLabels, Labeller, NoLabels
from ootd.learning.loop import Learner
from ootd.learning.objective import Elbo
from ootd.learning.q_learning import QLearning
from ootd.paper.baselines.a2c import ActorCritic
from ootd.paper.baselines.dqn import DoubleDqn
from ootd.paper.baselines.idle import Idle
from ootd.paper.baselines.learner import Recipe
from ootd.paper.baselines.network import METHODS, ModelFree
from ootd.paper.baselines.replay import RewardedReplay
from ootd.paper.layouts import EXTRACTOR, Layout
from ootd.paper.learning import pretraining
from ootd.paper.learning.guide import Guide
from ootd.paper.learning.labels import ExtractedLabels, GoalLabels
from ootd.paper.learning.objective import PaperElbo, SentencesElbo
from ootd.paper.learning.q_learning import PaperQLearning, PooledQLearning, SentencesQLearning
from ootd.paper.learning.replay import FocusedReplay, ResamplingReplay
from ootd.paper.learning.self_supervised import SelfSupervisedElbo
from ootd.paper.networks.network import Extractor
from ootd.paper.replay import PaperReplay, SentencesReplay, WorldsReplay
from ootd.paper.schemas import without_facts, without_goals
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.text.lexicon import Lexicon
from ootd.text.schema import Schema
from ootd.text.vocabulary import Vocabulary
from ootd.world.network import Network
from ootd.world.world_network import WorldNetwork

_GUIDED_EPSILON = 0.4
_EXPLORING_SHARE = 0.3  # of a baseline's run, over which its epsilon falls


def first_vocabulary(config: Config, domain: Domain) -> Vocabulary:
    has_facts = config.objective.kind == "os"
    if not config.has_world_model:
        has_facts = METHODS[config.agent].graph in ("rules", "extractor")
    schema, goal_states = replace(domain.schema, count_relations=()), domain.goal_states
    if config.labels.source == "none":
        schema, goal_states = without_goals(schema), ()
    if not (has_facts or schema.learned):
        schema = without_facts(schema, goal_states)
    return _vocabulary(domain._replace(schema=schema), Layout.of(config))


def _vocabulary(domain: Domain, layout: Layout) -> Vocabulary:
    schema, lexicon, trained, varying = domain[:4]
    if layout.tagger:
        lexicon, varying = trained, varying & trained
    identities = trained - (varying if layout.hide_identity == 1 else domain.rare)
    return Vocabulary(
        schema,
        Lexicon(lexicon, domain.numbered),
        (*schema.constants, *sorted(identities)),
        frozenset(varying),
        (*schema.constants, *sorted(trained)) if layout.all_objects else schema.constants,
        layout.vocabulary,
        guesses=layout.sentences,
    ).started()


def labels_without_facts(config: Config, schema: Schema) -> Labeller:
    return GoalLabels(schema) if config.labels.source == "recipes" else NoLabels()


def extracted_labels(
    network: WorldNetwork, config: Config, games: GameSet, reporter: Reporter
) -> ExtractedLabels:
    """With them, the `network` may have an R-GCN that only pre-training changes."""
    if config.labels.encoder_updates:
        pretraining.graph_encoder(network).requires_grad_(False)
    domain = games.spare(config.labels.extractor_games, reporter).domain()
    extractor = Extractor(_vocabulary(domain, EXTRACTOR))
    return ExtractedLabels(extractor.to(config.device), config.commands)


def new_objective(
    network: WorldNetwork, config: Config, random: np.random.Generator, noise: torch.Generator
) -> Elbo:
    settings, vocabulary = (config.objective, config.learning), network.vocabulary
    if config.objective.kind == "ss":
        resampler = FocusedReplay if config.model.is_published else ResamplingReplay
        resampling = resampler(vocabulary, config.commands)
        return SelfSupervisedElbo(network, *settings, resampling, random, noise)
    if config.model.reads_sentences_alone:
        kind = WorldsReplay if config.games.is_learned else SentencesReplay
        replay = kind(vocabulary, config.commands, fine=True)
        return SentencesElbo(network, *settings, replay, random, noise)
    plain = PaperReplay(vocabulary, config.commands, fine=not config.model.is_published)
    return PaperElbo(network, *settings, plain, random, noise)


def q_learning_for(network: WorldNetwork) -> type[QLearning]:
    if network.settings.reads_sentences_alone:
        return SentencesQLearning
    return PaperQLearning if network.heads.scores.foresees else PooledQLearning


def baseline_learner(network: Network, config: Config) -> Learner:
    if not isinstance(network, ModelFree):
        return Idle(network)
    pretrained = config.labels.extractor_share if network.updater else 0
    exploring = PooledQLearning.exploring_share if config.model.is_published else _EXPLORING_SHARE
    recipe = Recipe(
        config.learning, config.incentives, config.search.discount, pretrained, exploring
    )
    replay = RewardedReplay(network.vocabulary, config.commands)
    kind = ActorCritic if network.method.actor_critic else DoubleDqn
    return kind(network, recipe, replay, np.random.default_rng([config.seed, 1]))


def pretrain_on_spare_games(
    network: Network, labeller: Labeller, config: Config, games: GameSet, reporter: Reporter
) -> int:
    """Fit the extractor or the graph updater, and give the real steps taken."""
    updater = network.updater if isinstance(network, ModelFree) else None
    owner = network
    if isinstance(labeller, ExtractedLabels):
        updater = owner = labeller.extractor
    if not updater:
        return 0
    moves = max(1, int(config.env_steps * config.labels.extractor_share))
    spare = games.spare(config.labels.extractor_games, reporter)
    random = np.random.default_rng([config.seed, 2])
    played, replay = spare.splits["train"], PaperReplay(updater.vocabulary, config.commands)
    guide = Guide(map(spare.walkthrough, played), config.commands, _GUIDED_EPSILON, random)
    labels = FactLabels(updater.vocabulary.schema) if isinstance(updater, Extractor) else NoLabels()
    with open_pool(spare, config, labels.needs_facts) as pool:
        rollout = Rollout(pool, cycle(played), config.learning.seats, config.learning.episode_moves)
        for steps in rollout.rounds(guide, moves):
            replay.extend(labels.label(steps))
    owner.adopt(replay.vocabulary)
    report = functools.partial(reporter.advance, "Pre-training")
    updates = config.labels.extractor_updates
    pretraining.pretrain(updater, replay, updates, random, config.seed, report)
    if config.labels.encoder_updates and isinstance(network, WorldNetwork):
        report = functools.partial(reporter.advance, "Pre-training the R-GCN")
        pretraining.pretrain_encoder(network, replay, config.labels.encoder_updates, random, report)
    return moves
