"""The tree's questions, answered in C++ for a model that takes the native path.

So a whole search is one call. `expansion.py` is its twin, and the one to change first.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ootd.native import _C
from ootd.planning.objectives import Objective, Points, PointsWithoutQ
from ootd.planning.penalties import Penalties
from ootd.planning.repeats import Repeats
from ootd.planning.search import Model
from ootd.world.belief import contents
from ootd.world.grammar import Grammar
from ootd.world.model import WorldModel, native_parts
from ootd.world.native_parts import native_grammar
from ootd.world.transfer import HOST


def covering(
    world: WorldModel, objective: Objective, discount: float, penalties: Penalties
) -> "NativeExpander | None":
    """None unless C++ has a twin of the model, of the objective and of the penalties."""
    own = penalties.incentives
    if not native_parts(world) or penalties != Penalties(own, discount, penalties.exploring):
        return None
    if objective not in (Points(own), PointsWithoutQ(own, discount)):
        return None
    return NativeExpander(world, (own, discount, objective == Points(own), penalties.exploring))


class NativeExpander:
    """The `States` of a `Lookahead`."""

    def __init__(
        self, world: WorldModel, wishes: tuple[Any, ...], saved: tuple[Any, int] = ([], 0)
    ) -> None:
        self._world, self._wishes = world, wishes
        self._native = _C.model.Expander(*wishes)
        self._native.restore(*saved)

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeExpander, (self._world, self._wishes, self._native.save())

    def roots(self, games: Mapping[int, Repeats]) -> list[int]:
        return [self._root(seat, game) for seat, game in games.items()]

    def _root(self, seat: int, game: Repeats) -> int:
        own: Any = contents(game.belief)
        scores, grammar = (
            own.scores,
            Grammar.of(own.reader.vocabulary, own.reader.extra_templates, HOST),
        )
        arrays = own.memory.slots, own.memory.edges, scores.commands, scores.outcomes, scores.values
        packed = [array.tobytes() for array in arrays]
        packed.append(b"" if scores.chances is None else scores.chances.tobytes())
        return self._native.add_root(seat, native_grammar(grammar), tuple(packed), *game.tried)

    def start(self, state: int) -> NDArray:
        return self._native.start(state)

    def agree(self, imagined: int, real: int) -> bool:
        return self._native.agree(imagined, real)

    def model(self, held: Sequence[int]) -> Model:
        self._native.keep(held)
        parts = native_parts(self._world)
        assert parts
        dynamics, heads = parts
        least_scale = dynamics.settings.min_scale
        return self._native.model(dynamics.weights, heads.weights, least_scale, *heads.offering())

    def belief(self, state: int) -> None:
        return None
