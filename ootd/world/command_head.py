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
MAX_FALSE = 4
"""Such beginnings of one length, for each belief."""
MAX_BEGINNINGS = 256
"""Of one length, for each belief in play."""


class Choices(NamedTuple):
    """What the commands of a batch of beliefs are made of."""

    graphs: Graphs
    grammar: Grammar
    forms: Tensor  # [templates, width]
    places: Tensor  # [templates * arity, width], each place of each form
    as_earlier: Tensor  # [templates * arity, width], each as a later place looks back on it
    situations: Tensor  # [beliefs, width]
    objects: Tensor  # [objects, width]
    by_belief: Tensor  # [beliefs, most objects, width], the same, padded
    joints: Joints


class _Beginnings(NamedTuple):
    """Commands of which so many objects have been chosen, in the order of their beliefs."""

    commands: Indices  # [n, 1 + arity], with the player in the places still open
    length: int
    is_whole: NDArray[np.bool_]  # [n]
    logits: Tensor  # [n], of the last choice
    parents: Indices  # [n], rows of `earlier`
    earlier: Tensor  # [any, width], the states before the last choice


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
        objects, beliefs = self.objects(objects), _sent(np.arange(len(situations)), objects)
        by_belief = gather(objects, graphs.rows.pad(beliefs)[0])
        as_earlier = self.earlier(places)
        return Choices(
            graphs, grammar, forms, places, as_earlier, situations, objects, by_belief, joints
        )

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
            logits = begun.logits.detach().cpu().numpy()
            is_hard = ~is_true & ~begun.is_whole & (logits + LEAD > HARD)
            hard = _best(choices, begun, is_hard, logits, MAX_FALSE)
            kept = np.union1d(np.flatnonzero(is_true & ~begun.is_whole), hard)
            if not len(kept):
                return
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
        return _Beginnings(bare, 0, is_whole, logits, np.arange(len(states)), states)

    def _extend(
        self, choices: Choices, begun: _Beginnings, kept: Indices, parents: Indices, rows: Indices
    ) -> _Beginnings:
        """The objects in `rows`, each after one of the `kept` beginnings, which `parents` says."""
        length, commands = begun.length, begun.commands[kept]
        states = gather(begun.earlier, _sent(begun.parents[kept], begun.earlier))
        places = _sent(commands[:, 1] * (commands.shape[1] - 1) + length, states)
        if length:
            last = gather(choices.objects, _sent(commands[:, _column(length - 1)], states))
            last = last.index_add(0, *_links(choices, commands, length - 1))
            states = states + gather(choices.places, places - 1) * last
        queries = self.query(states + gather(choices.places, places))
        queries, biases = queries[:, :-1], queries[:, -1]

        fits = _products(choices, queries, commands[:, 0], parents, rows)
        commands, sent_parents = commands[parents], _sent(parents, states)
        commands[:, _column(length)] = rows
        linked, links = _links(choices, commands, length)
        fits = fits.index_add(0, linked, (gather(queries, sent_parents[linked]) * links).sum(1))
        logits = fits + gather(biases, sent_parents) + START
        is_whole = on_host(choices.grammar.arity).numpy()[commands[:, 1]] == length + 1
        return _Beginnings(commands, length + 1, is_whole, logits, parents, states)


def _links(choices: Choices, commands: Indices, place: int) -> tuple[Tensor, Tensor]:
    """What joins the object in that place to each earlier one: whose it is, and its vector."""
    earlier = commands[:, [*map(_column, range(place))]]
    joints = choices.joints.find(earlier, commands[:, _column(place), None])
    which, before = np.nonzero(joints < len(choices.joints.keys) - 1)
    places = commands[which, 1] * (commands.shape[1] - 1) + before
    sent = _sent(np.stack([which, joints[which, before], places]), choices.objects)
    return sent[0], gather(choices.joints.vectors, sent[1]) * gather(choices.as_earlier, sent[2])


def _products(
    choices: Choices, queries: Tensor, named: Indices, parents: Indices, rows: Indices
) -> Tensor:
    """Of `queries[parents]` and the objects in `rows`. `named` has a row of each query's belief.

    One product of matrices for each belief is far quicker than a copy of both for each pair.
    """
    beliefs = on_host(choices.graphs.rows)
    owners = beliefs.owner.numpy()[named]
    turns = np.arange(len(owners)) - owners.searchsorted(owners)
    table = np.zeros((len(beliefs), turns.max(initial=0) + 1), np.int64)
    table[owners, turns] = np.arange(len(owners))
    products = gather(queries, _sent(table, queries)) @ choices.by_belief.mT
    places = (owners * table.shape[1] + turns)[parents] * products.shape[2]
    return gather(products.flatten(), _sent(places + rows - beliefs.firsts[rows], queries))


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
