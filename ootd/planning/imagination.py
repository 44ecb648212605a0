"""A world model, as the native search asks it. `csrc/plans/imagination.h` has the questions."""

from collections.abc import Sequence

from ootd.text.vocabulary import Indices
from ootd.world.belief import Belief, contents
from ootd.world.corrections import native_corrections
from ootd.world.memory import GraphMemory
from ootd.world.native_parts import NativeDynamics, NativeHeads, native_grammar
from ootd.world.notes import NOTE_KINDS
from ootd.world.object_layers import MIN_SCALE
from ootd.world.scores import DOUBTFUL, Scores
from ootd.world.simulator import Simulator, imagine_choices, outcome_of
from ootd.world.world_network import WorldNetwork


class PythonImagination:
    """For any model, on any device. The search knows each belief by its place in a list."""

    def __init__(self, world: Simulator, roots: Sequence[Belief]) -> None:
        self._world, self._beliefs = world, list(roots)

    def imagine(self, choices: Sequence[tuple[int, int]]) -> list[tuple[int, Indices, list[float]]]:
        """For a belief and the place of a command: the next belief, its edges, and the outcome."""
        beliefs, places = [self._beliefs[at] for at, _ in choices], [at for _, at in choices]
        steps, first = imagine_choices(self._world, beliefs, places), len(self._beliefs)
        self._beliefs += [step.belief for step in steps]
        return [
            (number, contents(step.belief).memory.edges, outcome_of(step).tolist())
            for number, step in enumerate(steps, first)
        ]

    def scores(self, number: int) -> Scores:
        return contents(self._beliefs[number]).scores

    def beliefs_along(self, choices: Sequence[int], numbers: Sequence[int]) -> list[Belief]:
        return [self._beliefs[number] for number in numbers]


class NativeImagination:
    """For the native path, which makes no `Belief` during a search. The roots share a grammar."""

    note_kinds, min_scale, doubtful = NOTE_KINDS, MIN_SCALE, DOUBTFUL

    def __init__(self, world: Simulator, roots: Sequence[Belief]) -> None:
        network, held = world._network, [*map(world._contents, roots)]
        dynamics, heads = network.fast(network.dynamics), network.fast(network.heads)
        assert isinstance(dynamics, NativeDynamics) and isinstance(heads, NativeHeads)
        self._world, self._roots = world, roots
        self.dynamics, self.heads = dynamics.tape(), heads.tape()
        self.grammar = native_grammar(network.grammar(held[0].reader.extra_templates))
        self.min_logit = network.heads.min_logit()
        self.origins = []
        for root in held:
            assert isinstance(root.memory, GraphMemory)
            corrections = native_corrections(network, root.asked, root.undescribed)
            self.origins.append((root.memory.slots, root.memory.notes, corrections))

    def beliefs_along(self, choices: Sequence[int], numbers: Sequence[int]) -> list[Belief]:
        """They are imagined again, which on this path gives the same bits."""
        beliefs = [self._roots[number] for number in numbers[:1]]
        for choice in choices[: len(numbers) - 1]:
            beliefs.append(imagine_choices(self._world, beliefs[-1:], [choice])[0].belief)
        return beliefs


def imagination_of(
    world: Simulator, roots: Sequence[Belief]
) -> PythonImagination | NativeImagination:
    is_native = isinstance(world._network, WorldNetwork) and not world._network.why_torch()
    return (NativeImagination if is_native else PythonImagination)(world, roots)
