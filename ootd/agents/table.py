"""The network and the player of each `--agent`."""

import pkgutil
from dataclasses import replace
from typing import get_args

from ootd.agents.player import Explorer, Player
from ootd.envs.protocol import Domain
from ootd.errors import OotdError
from ootd.planning.lookahead import Lookahead
from ootd.planning.objectives import Points, PointsWithoutQ
from ootd.planning.penalties import Penalties
from ootd.planning.planners import Greedy
from ootd.planning.pursuit import Pursuit
from ootd.settings.config import Config
from ootd.settings.model import ModelSettings
from ootd.settings.playing import Planner, RescueSettings
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import Vocabulary
from ootd.world.model import WorldModel
from ootd.world.network import Network
from ootd.world.tracker import Tracker
from ootd.world.world_network import WorldNetwork


def new_vocabulary(domain: Domain, settings: ModelSettings) -> Vocabulary:
    """For the main network. Names of training get slots, and words and templates come with play."""
    schema, trained, varying = domain.schema, domain.trained, domain.varying & domain.trained
    identities = trained - (varying if settings.hide_identity == 1 else domain.rare)
    return Vocabulary(
        schema,
        Lexicon(trained, domain.numbered),
        (*schema.constants, *sorted(identities)),
        frozenset(varying),
        schema.constants,
        settings.vocabulary,
        guesses=True,
    ).started()


def new_network(config: Config, vocabulary: Vocabulary) -> Network:
    if config.has_main_network:
        return WorldNetwork(config.model, vocabulary)
    kind = "networks" if config.has_world_model else "baselines"
    return pkgutil.resolve_name(f"ootd.paper.{kind}.network:new_network")(config, vocabulary)


def new_tracker(network: Network, config: Config) -> Tracker:
    if isinstance(network, WorldNetwork):
        return WorldModel(network, config.commands)
    return Tracker(network, config.commands)


def new_player(
    model: Tracker, config: Config, planner: Planner = "dyna-q", explorer: Explorer | None = None
) -> Player:
    if planner not in get_args(Planner):
        raise OotdError(f"There is no planner {planner!r}. Use one of {get_args(Planner)}.")
    incentives, search = config.incentives, config.search
    penalties = Penalties(incentives, search.discount, exploring=explorer is not None)
    points = (
        PointsWithoutQ(incentives, search.discount) if planner == "mcts" else Points(incentives)
    )
    if not isinstance(model, WorldModel):
        if planner == "dyna-q":
            return Player(model, Greedy(points, penalties), explorer)
        raise OotdError(f'{config.agent} has no world model to search. Use the planner "dyna-q".')
    if planner == "goal" and not config.has_facts:
        raise OotdError('The planner "goal" needs facts, which --objective ss does not learn.')
    searches = "mcts" in planner
    usual = Lookahead(model, points, search, penalties) if searches else Greedy(points, penalties)
    rescue = config.rescue if searches else RescueSettings()
    goals = replace(config.goals, read=planner == "goal")
    return Player(model, Pursuit(usual, model, points, rescue, goals), explorer)
