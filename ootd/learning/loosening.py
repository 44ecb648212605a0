"""Which real moves a batch has in a looser form. `retelling` and `forgetting` make the changes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ootd.learning.forgetting import Furniture
from ootd.learning.retelling import Teller
from ootd.learning.transitions import Transition, draw
from ootd.text.schema import Schema

_BARER = 0.25  # of the moves of a batch
_IDLE_SHARE = 0.2  # of a template's moves, above which it only restates. At first it may tell news
_JOINED, _REFUSED = 0.5, 0.2  # of the loose moves
ByTemplate = Mapping[int, Sequence[Transition]]


class Loosener:
    def __init__(self, schema: Schema, taken: ByTemplate, rejected: ByTemplate) -> None:
        """`taken` and `rejected` are a replay's moves, and grow with it."""
        self._taken, self._rejected, self._furniture = taken, rejected, Furniture(schema)
        self._bare: dict[int, list[Transition]] = defaultdict(list)  # that restate, by template
        self._idle: Counter[int] = Counter()  # those of them that named things and changed nothing

    def note(self, move: Transition, schema: Schema) -> None:
        """Hear of a move that the game took."""
        self._furniture.note(move)
        if move.was_admissible and move.may_restate(schema):
            template = int(move.observation.action[1])
            self._bare[template].append(move)
            self._idle[template] += not move.changes and bool(move.observation.mentions.max() > 0)

    def barer(self, moves: Sequence[Transition], random: np.random.Generator) -> list[Transition]:
        """The moves, some of them without furniture that they do not concern."""
        drawn = zip(moves, random.random(len(moves)) < _BARER, strict=True)
        return [self._furniture.forgotten(move, random) if bare else move for move, bare in drawn]

    def moves(self, count: int, teller: Teller, random: np.random.Generator) -> list[Transition]:
        """Made-up moves, that restate the state, have a sloppy command or are refused."""
        forms = {
            form for form, idle in self._idle.items() if idle > _IDLE_SHARE * len(self._taken[form])
        }
        restating, moves = [self._bare[form] for form in sorted(forms)], []
        for kind in random.random(count if self._taken else 0):
            if kind < _JOINED and restating:
                moves.append(teller.joined(_any_of(restating, random), forms))
                continue
            # A rejected command may name a thing that is not there.
            was_rejected = kind > 1 - _REFUSED / 2 and self._rejected
            move = _any_of([*(self._rejected if was_rejected else self._taken).values()], random)
            is_told = move.observation.action[0] or not move.reveals  # as a direction is not
            is_refused = kind > 1 - _REFUSED or not is_told
            moves.append(teller.refused(move) if is_refused else teller.sloppy(move))
        return moves


def _any_of(pools: Sequence[Sequence[Transition]], random: np.random.Generator) -> Transition:
    """Each pool is as likely, however few moves it has."""
    return draw(draw(pools, 1, random)[0], 1, random)[0]
