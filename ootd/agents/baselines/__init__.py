"""The networks of the paper's model-free agents (§4), from the parts of the world model."""

from ootd.agents.baselines.chance import Chance
from ootd.agents.baselines.network import METHODS, ModelFree
from ootd.settings.config import Config
from ootd.text.vocabulary import Vocabulary


def new_network(config: Config, vocabulary: Vocabulary) -> Chance | ModelFree:
    if config.agent == "random":
        return Chance(config.model, vocabulary, config.seed)
    return ModelFree(config.model, vocabulary, METHODS[config.agent], config.baseline)
