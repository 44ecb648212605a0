"""The network and the player of each `--agent`."""

from dataclasses import replace
from typing import get_args

from ootd.agents.player import Explorer, Player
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
from ootd.world.model import WorldModel
from ootd.world.network import Network
from ootd.world.tracker import Tracker
from ootd.world.world_network import WorldNetwork


def new_vocabulary(domain: Domain, settings: ModelSettings, facts: bool = True) -> Vocabulary:
    """The names of the training games get slots. Words and templates come with play."""
    schema, lexicon, trained, varying, goal_states, numbered, rare = domain
    schema = schema if facts or schema.learned else schema.without_facts(goal_states)
    if settings.tagger:
        lexicon, varying = trained, varying & trained
    identities = sorted(trained - varying if settings.hide_identity == 1 else trained - rare)
    return Vocabulary(
        schema,
        Lexicon(lexicon, numbered),
        (*schema.constants, *identities),
        frozenset(varying),
        (*schema.constants, *sorted(trained)) if settings.all_objects else schema.constants,
        settings.vocabulary,
        guesses=settings.sentences,
    ).started()


def new_network(config: Config, vocabulary: Vocabulary) -> Network:
    if config.has_world_model:
        return WorldNetwork(config.model, vocabulary)
    from ootd.agents import baselines  # which an agent with a world model has no use for

    return baselines.new_network(config, vocabulary)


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
    if isinstance(model, WorldModel) and planner.endswith("mcts"):
        tree, stall_limit = Lookahead(model, values, config.search), config.rescue.after
    goals = replace(config.goals, read=planner == "goal")
    return Player(model, Planner(model, values, goals, tree, stall_limit, heuristic), explorer)
