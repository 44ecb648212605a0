"""The head that says which commands the game will take.

A command is scored as its form, and then one object after another. Each step may rule it out, and
only the beginnings that pass are carried on. So the work grows with the objects, and not with their
square or cube, and no command is thought of that could not be.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, Ragged, add_rows
from ootd.world.encoders import Linear, gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.links import Joints
from ootd.world.transfer import on_host, send

LEAD = 3.0
"""Added to the logit of a mere beginning, which can only guess at the objects still to come."""
START = -4.0
"""The logit at which every command starts, as most are false."""
HARD = -4.0
"""In training, a false beginning with a larger logit is carried on, to be ruled out later."""
MAX_FALSE = 8
"""Such beginnings of one length, for each belief."""
MAX_BEGINNINGS = 256
"""Of one length, for each belief in play."""


class Choices(NamedTuple):
    """What the commands of a batch of beliefs are made of."""

    graphs: Graphs
    grammar: Grammar
    forms: Tensor  # [templates, width]
    places: Tensor  # [templates * arity, width], each place of each form
    situations: Tensor  # [beliefs, width]
    objects: Tensor  # [objects, width]
    joints: Joints


class _Beginnings(NamedTuple):
    """Commands of which so many objects have been chosen."""

    commands: Indices  # [n, 1 + arity], with the player in the places still open
    length: int
    is_whole: NDArray[np.bool_]  # [n]
    logits: Tensor  # [n], of the last choice
    parents: Tensor  # [n], rows of `earlier`
    earlier: Tensor  # [any, width], the states before the last choice
    chosen: Tensor  # [n, width], the last object in the light of those before it


class CommandHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.situation = Linear(2 * width, width)
        self.objects = two_layers(width, width, width)
        self.gate, self.earlier = Linear(width, width), Linear(width, width)
        self.query = two_layers(width, 2 * width, width + 1)

    def read(
        self,
        graphs: Graphs,
        grammar: Grammar,
        forms: Tensor,
        places: Tensor,
        objects: Tensor,
        joints: Joints,
    ) -> Choices:
        pooled = [gather(objects, graphs.rows.starts), graphs.rows.max(objects)]
        situations = self.situation(torch.cat(pooled, 1))
        return Choices(graphs, grammar, forms, places, situations, self.objects(objects), joints)

    def logits(self, choices: Choices, commands: Indices) -> Tensor:
        """`[commands]`: each one's smallest logit on the way."""
        begun = self._begin(choices, commands)
        smallest, going = _led(begun), np.arange(len(commands))
        while len(kept := np.flatnonzero(~begun.is_whole)):
            going = going[kept]
            rows = commands[going, _column(begun.length)]
            begun = self._extend(choices, begun, kept, np.arange(len(kept)), rows)
            smallest = smallest.scatter_reduce(0, _sent(going, smallest), _led(begun), "amin")
        return smallest

    def expected(self, choices: Choices, min_logit: float) -> tuple[Indices, NDArray]:
        """The sorted commands whose `logits` are above `min_logit`, with those logits."""
        begun, found = self._begin(choices, _every_form(choices)), []
        smallest = _led(begun).cpu().numpy()
        while True:
            passes = smallest > min_logit
            found.append(
                (begun.commands[passes & begun.is_whole], smallest[passes & begun.is_whole])
            )
            kept = _best(choices, begun, passes & ~begun.is_whole, smallest, MAX_BEGINNINGS)
            if not len(kept):
                break
            each, rows = _every_object(choices, begun.commands[kept])
            begun = self._extend(choices, begun, kept, each.owner.numpy(), rows)
            smallest = np.minimum(smallest[kept][each.owner.numpy()], _led(begun).cpu().numpy())
        commands, logits = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort(commands.T[::-1])
        return commands[order], logits[order]

    def loss(self, choices: Choices, admissible: Indices) -> Tensor:
        """`[beliefs]`: the cross-entropy of whether each beginning is that of an admissible one."""
        owners, costs = on_host(choices.graphs.rows.owner).numpy(), []
        for begun, is_true in self._taught(choices, admissible):
            labels = _sent(is_true.astype(np.float32), begun.logits)
            cost = functional.binary_cross_entropy_with_logits(
                begun.logits, labels, reduction="none"
            )
            beliefs = _sent(owners[begun.commands[:, 0]], cost)
            costs.append(add_rows(cost, beliefs, len(choices.graphs.rows)))
        return torch.stack(costs).sum(0)

    def _taught(
        self, choices: Choices, admissible: Indices
    ) -> Iterator[tuple[_Beginnings, NDArray[np.bool_]]]:
        """The beginnings of each length, and which are true."""
        rows, grammar = on_host(choices.graphs.rows), choices.grammar
        admissible = admissible[admissible[:, 1] < grammar.trained]
        begun = self._begin(choices, _every_form(choices))
        true = rows.owner.numpy()[admissible[:, 0]] * grammar.trained + admissible[:, 1]
        while True:
            is_true = np.bincount(true, minlength=len(begun.commands)) > 0
            yield begun, is_true
            if begun.is_whole.all():
                return
            logits = begun.logits.detach().cpu().numpy()
            is_hard = ~is_true & ~begun.is_whole & (logits + LEAD > HARD)
            hard = _best(choices, begun, is_hard, logits, MAX_FALSE)
            kept = np.union1d(np.flatnonzero(is_true & ~begun.is_whole), hard)
            each, objects = _every_object(choices, begun.commands[kept])
            turns = _turns(choices, admissible[:, _column(begun.length)])
            goes_on = ~begun.is_whole[true] & (turns >= 0)
            admissible, true = admissible[goes_on], true[goes_on]
            true = each.starts.numpy()[kept.searchsorted(true)] + turns[goes_on]
            begun = self._extend(choices, begun, kept, each.owner.numpy(), objects)

    def _begin(self, choices: Choices, commands: Indices) -> _Beginnings:
        """The forms of the `commands`, with no object yet."""
        rows, forms = on_host(choices.graphs.rows), commands[:, 1]
        bare = rows.firsts[commands[:, :1]].repeat(commands.shape[1], 1)
        bare[:, 1] = forms
        beliefs, sent_forms = _sent(
            np.stack([rows.owner.numpy()[bare[:, 0]], forms]), choices.forms
        )
        gates = gather(self.gate(choices.forms), sent_forms)
        states = gather(choices.forms, sent_forms) + gates * gather(choices.situations, beliefs)
        logits = self.query(states)[:, -1] + START
        is_whole = on_host(choices.grammar.arity).numpy()[forms] == 0
        parents = torch.arange(len(states), device=states.device)
        return _Beginnings(bare, 0, is_whole, logits, parents, states, states[:0])

    def _extend(
        self, choices: Choices, begun: _Beginnings, kept: Indices, parents: Indices, rows: Indices
    ) -> _Beginnings:
        """The objects in `rows`, each after one of the `kept` beginnings, which `parents` says."""
        length, arity = begun.length, begun.commands.shape[1] - 1
        sent_kept, places = _sent(np.stack([kept, begun.commands[kept, 1] * arity]), begun.logits)
        states = gather(begun.earlier, gather(begun.parents, sent_kept))
        if length:
            last = gather(choices.places, places + (length - 1))
            states = states + last * gather(begun.chosen, sent_kept)
        queries = self.query(states + gather(choices.places, places + length))

        commands = begun.commands[kept][parents]
        commands[:, _column(length)] = rows
        sent_parents, sent_rows = _sent(np.stack([parents, rows]), states)
        chosen = gather(choices.objects, sent_rows)
        if length:
            joints = choices.joints.find(commands[:, [*map(_column, range(length))]], rows[:, None])
            which, place = np.nonzero(joints < len(choices.joints.keys) - 1)
            linked = np.stack([which, joints[which, place], commands[which, 1] * arity + place])
            sent_which, sent_joints, earlier = _sent(linked, states)
            links = gather(choices.joints.vectors, sent_joints)
            links = links * gather(self.earlier(choices.places), earlier)
            chosen = chosen.index_add(0, sent_which, links)
        fits = (gather(queries[:, :-1], sent_parents) * chosen).sum(1)
        logits = fits + gather(queries[:, -1], sent_parents) + START
        is_whole = on_host(choices.grammar.arity).numpy()[commands[:, 1]] == length + 1
        return _Beginnings(commands, length + 1, is_whole, logits, sent_parents, states, chosen)


def _column(place: int) -> int:
    return place + (place > 0)


def _sent(array: NDArray, beside: Tensor) -> Tensor:
    return send(torch.from_numpy(array), beside.device)


def _led(begun: _Beginnings) -> Tensor:
    return begun.logits + LEAD * _sent(~begun.is_whole, begun.logits)


def _every_form(choices: Choices) -> Indices:
    """For each belief, each template of training with the player in every place."""
    players, grammar = on_host(choices.graphs.rows).starts.numpy(), choices.grammar
    commands = players.repeat(grammar.trained)[:, None].repeat(1 + grammar.placeholders.shape[1], 1)
    commands[:, 1] = np.tile(np.arange(grammar.trained), len(players))
    return commands


def _every_object(choices: Choices, commands: Indices) -> tuple[Ragged, Indices]:
    """For each command, the rows that may fill a place: its belief's numbers, then its things."""
    rows, grammar = on_host(choices.graphs.rows), choices.grammar
    states = grammar.constants - 1 - grammar.numbers
    each = Ragged.counting(rows.lengths.numpy()[rows.owner.numpy()[commands[:, 0]]] - 1 - states)
    turns = np.arange(len(each.owner)) - each.firsts
    players = rows.firsts[commands[each.owner.numpy(), 0]]
    return each, players + 1 + turns + states * (turns >= grammar.numbers)


def _turns(choices: Choices, objects: Indices) -> Indices:
    """Where each object stands among those of `_every_object`. Negative if it is not there."""
    grammar, within = choices.grammar, objects - on_host(choices.graphs.rows).firsts[objects]
    of_things = np.where(
        within >= grammar.constants, within - grammar.constants + grammar.numbers, -1
    )
    return np.where(within <= grammar.numbers, within - 1, of_things)


def _best(
    choices: Choices, begun: _Beginnings, allowed: NDArray[np.bool_], logits: NDArray, limit: int
) -> Indices:
    """The sorted places of the `allowed` beginnings, but only the best `limit` of each belief."""
    places = np.flatnonzero(allowed)
    if len(places) <= limit:
        return places
    beliefs = on_host(choices.graphs.rows.owner).numpy()[begun.commands[places, 0]]
    ranks = np.arange(len(places)) - beliefs.searchsorted(beliefs)
    return np.sort(places[np.lexsort((-logits[places], beliefs))][ranks < limit])
