"""The network and the player of each `--agent`."""

import pkgutil
from dataclasses import replace
from typing import get_args

from ootd.agents.player import Explorer, Player
from ootd.agents.world_model import WorldModel
from ootd.envs.protocol import Domain
from ootd.errors import OotdError
from ootd.planning.heuristics import Heuristic, relaxed_plan
from ootd.planning.lookahead import Lookahead
from ootd.planning.policy import Planner
from ootd.planning.values import Values
from ootd.settings.config import Config
from ootd.settings.model import ModelSettings
from ootd.settings.playing import PlannerName
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import Vocabulary
from ootd.world.network import Network
from ootd.world.tracker import Tracker
from ootd.world.world_network import WorldNetwork


def new_vocabulary(domain: Domain, settings: ModelSettings) -> Vocabulary:
    """For the main network. Names of training get slots, and words and templates come with play."""
    schema, trained, varying = domain.schema, domain.trained, domain.varying & domain.trained
    identities = trained - (varying if settings.hide_identity == 1 else domain.rare)
    return Vocabulary(
        schema,
        Lexicon(trained, domain.numbered, domain.arity, len(schema.numbers)),
        (*schema.constants, *sorted(identities)),
        frozenset(varying),
        schema.constants,
        settings.vocabulary,
        guesses=True,
        loose=True,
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
    model: Tracker,
    config: Config,
    planner: PlannerName = "dyna-q",
    explorer: Explorer | None = None,
    heuristic: Heuristic = relaxed_plan,
) -> Player:
    if planner not in get_args(PlannerName):
        raise OotdError(f"There is no planner {planner!r}. Use one of {get_args(PlannerName)}.")
    if planner != "dyna-q" and not isinstance(model, WorldModel):
        raise OotdError(f'{config.agent} has no world model to search. Use the planner "dyna-q".')
    if planner == "goal" and not config.has_facts:
        raise OotdError('The planner "goal" needs facts, which --objective ss does not learn.')
    values = Values(
        config.incentives,
        config.search.discount,
        uses_q=planner != "mcts",
        exploring=explorer is not None,
    )
    tree, stall_limit = None, 0
    if isinstance(model, WorldModel) and planner not in ("dyna-q", "goal"):
        tree, stall_limit = Lookahead(model, values, config.search), config.rescue.after
    goals = replace(config.goals, read=planner == "goal")
    waits = planner == "dyna-q+rescue"
    policy = Planner(model, values, goals, tree, stall_limit, heuristic, tree_waits=waits)
    return Player(model, policy, explorer)
