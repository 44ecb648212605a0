"""The network and the learner of each `--agent`."""

import functools
from pathlib import Path

import numpy as np

from ootd.baselines.a2c import ActorCritic
from ootd.baselines.chance import Chance, Idle
from ootd.baselines.dqn import DoubleDqn
from ootd.baselines.network import ModelFree
from ootd.games import cooking, domains
from ootd.games.cache import obtain
from ootd.games.domains import Domain
from ootd.games.levels import spare
from ootd.learning.config import Config
from ootd.learning.dyna import DynaQ
from ootd.learning.extractor import SHAPE, ObjectExtractor
from ootd.learning.guide import guided_replay
from ootd.learning.loop import Learner
from ootd.learning.presets import BASELINES
from ootd.models.settings import ModelSettings
from ootd.models.world import WorldModel
from ootd.progress import Reporter
from ootd.text.language import Language
from ootd.text.lexicon import Lexicon

Model = WorldModel | ModelFree | Chance


def build(config: Config, language: Language) -> Model:
    if config.has_world_model:
        return WorldModel(config.model, language)
    return (Chance if config.agent == "random" else ModelFree)(config, language)


def new_model(config: Config, domain: Domain) -> Model:
    has_facts = config.objective.kind == "os"
    if not config.has_world_model:
        has_facts = BASELINES[config.agent].graph in ("rules", "extractor")
    if not has_facts:
        domain = domain._replace(schema=cooking.without_facts(domain.schema))
    return build(config, new_language(domain, config.model)).to(config.device)


def new_language(domain: Domain, settings: ModelSettings) -> Language:
    """The names of the training games get slots. Words and templates come with play."""
    schema, lexicon, trained, varying = domain
    identities = sorted(trained - varying if settings.hide_identity == 1 else trained)
    return Language(
        schema,
        Lexicon(lexicon),
        (*schema.constants, *identities),
        frozenset(varying),
        (*schema.constants, *sorted(trained)) if settings.all_objects else schema.constants,
        settings.vocabulary,
    )


def new_extractor(config: Config, reporter: Reporter) -> ObjectExtractor | None:
    """The one that gives a world model its labels, if any does."""
    if not config.has_world_model or config.labels.source != "extractor":
        return None
    domain = domains.of_cooking(_spare_games(config, reporter))
    return ObjectExtractor(new_language(domain, SHAPE), config.commands).to(config.device)


def new_learner(model: Model, config: Config, extractor: ObjectExtractor | None) -> Learner:
    if isinstance(model, WorldModel):
        return DynaQ(model, config, extractor)
    if isinstance(model, Chance):
        return Idle(model, config)
    return (ActorCritic if model.method.actor_critic else DoubleDqn)(model, config)


def pretrain(
    model: Model, extractor: ObjectExtractor | None, config: Config, reporter: Reporter
) -> int:
    """Fit the extractor or the graph updater to other games, and give the real steps taken."""
    updater = model.updater if isinstance(model, ModelFree) else extractor
    if not updater:
        return 0
    moves = max(1, int(config.env_steps * config.labels.extractor_share))
    games, random = _spare_games(config, reporter), np.random.default_rng([config.seed, 2])
    with config.pool(labels=isinstance(updater, ObjectExtractor)) as pool:
        replay = guided_replay(updater.language, pool, games, config, moves, random)
    updater.pretrain(replay, config, random, functools.partial(reporter.advance, "Pre-training"))
    return moves


def _spare_games(config: Config, reporter: Reporter) -> list[Path]:
    making = functools.partial(reporter.advance, "Making games for pre-training")
    return obtain(spare(config.level, config.labels.extractor_games), making)
