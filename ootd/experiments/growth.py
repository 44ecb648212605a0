"""Starting from another run's model, and giving a model room for what its world has since shown."""

from collections.abc import Callable
from dataclasses import replace

import torch

from ootd.agents.table import new_network
from ootd.errors import OotdError
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.store.migration import missing_parts
from ootd.store.run_folder import Weights
from ootd.store.state import State
from ootd.store.transplant import Transplant
from ootd.text.vocabulary import Vocabulary
from ootd.world.network import Network

START = "first_language"
"""In a checkpoint, the vocabulary from which its replay is read."""
_MORE_NAMES = 0.15  # of the slots, which are worth a new network


def has_outgrown(old: Vocabulary, new: Vocabulary) -> bool:
    def outline(of: Vocabulary) -> tuple[object, ...]:
        return of.schema, of.lexicon.numbered, of.lexicon.arity, {*of.identities} - of.varying

    more = len({*new.identities}.difference(old.identities))
    return outline(old) != outline(new) or more > _MORE_NAMES * len(old.identities)


def take_over(network: Network, init: Weights, config: Config, reporter: Reporter) -> None:
    """Give a new network the weights of `--init`."""
    carry = Transplant(_maker(config), init.vocabulary, network.vocabulary)
    fresh = network.state_dict()
    taken = {n: carry(n, init.tensors[n], fresh[n]) for n in fresh.keys() & init.tensors.keys()}
    kept = {name: tensor for name, tensor in taken.items() if tensor is not None}
    share = sum(map(torch.numel, kept.values())) / sum(map(torch.numel, fresh.values()))
    if share < 0.25:
        raise OotdError(
            f"Only {share:.0%} of this model's weights fit those of {config.init}. Leave its "
            "agent, its objective and its sizes as they are."
        )
    network.load_state_dict(fresh | kept | missing_parts(init.tensors, fresh))
    reporter.say(f"{share:.0%} of the weights start from {config.init}.")


def grown(state: State, old: Vocabulary, new: Vocabulary, config: Config) -> State:
    """A world model's checkpoint, for the `new` vocabulary."""
    carry, tensors = Transplant(_maker(config), old, new), dict(state.tensors)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        fresh = new_network(config, new).state_dict()
    for key, tensor in state.tensors.items():
        part, _, path = key.partition(":")
        path, _, moment = path.partition("/")
        owner = {"model": "", "target": "heads."}.get(part, part.replace("_optimiser", "."))
        if (name := owner + path) in fresh and moment != "step":
            start = torch.zeros_like(fresh[name]) if moment else fresh[name]
            carried = carry(name, tensor, start)
            tensors[key] = start if carried is None else carried
    return State(tensors, state.data | {START: new.to_json()})


def _maker(config: Config) -> Callable[[Vocabulary], Network]:
    def make(vocabulary: Vocabulary) -> Network:
        model = replace(config.model, vocabulary=vocabulary.capacity)
        return new_network(replace(config, model=model), vocabulary)

    return make
