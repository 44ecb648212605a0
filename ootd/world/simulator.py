"""Following a game and imagining steps of it: all that a planner asks of a world model."""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, overload

import numpy as np

from ootd.settings.model import ModelSettings
from ootd.text.commands import parse
from ootd.text.grounding import comes_to_hold
from ootd.text.reader import Code
from ootd.text.schema import Graph
from ootd.text.vocabulary import Indices
from ootd.world import arguments
from ootd.world.belief import Belief, Contents, contents, graph_of
from ootd.world.corrections import corrected
from ootd.world.memory import GraphMemory
from ootd.world.native_switch import with_one_check
from ootd.world.network import running
from ootd.world.scores import DOUBTFUL, LIKELY, LOST, REVEALS, REWARD, UNKNOWABLE, WON, Floats
from ootd.world.tracker import Tracker, alike
from ootd.world.world_network import WorldNetwork

_WORKS = 4  # the column after those of an outcome
_UNKNOWN: Floats = np.eye(5, dtype=np.float32)[REVEALS]
"""Of a command that the model has no means to judge."""
_IGNORED: Floats = _UNKNOWN + np.eye(5, dtype=np.float32)[_WORKS] * LIKELY
"""Of one that `commands.drop` kept out of training, and that the game may well take."""


class ImaginedStep:
    """What a model expects of a command. The numbers are worked out when one is first read."""

    __slots__ = ("_belief", "_unit", "_work")

    def __init__(
        self, belief: Belief, outcome: Floats | Callable[[], Floats], unit: float = 1.0
    ) -> None:
        self._belief, self._work, self._unit = belief, outcome, unit

    def _outcome(self) -> Floats:
        work = self._work
        self._work = outcome = work if isinstance(work, np.ndarray) else work()
        return outcome

    @property
    def belief(self) -> Belief:
        """The most likely belief after the command."""
        return self._belief

    @property
    def works(self) -> float:
        """The chance that the game takes the command. Below one half, `belief` has not changed."""
        return self._outcome().item(_WORKS)

    @property
    def reward(self) -> float:
        """The expected points."""
        return self._outcome().item(REWARD) * self._unit

    @property
    def won(self) -> float:
        """The chance that the step wins the game."""
        return self._outcome().item(WON)

    @property
    def lost(self) -> float:
        """The chance that the step loses the game."""
        return self._outcome().item(LOST)

    @property
    def reveals(self) -> float:
        """The chance that the step tells what the model cannot foresee, and `belief` is a guess."""
        return self._outcome().item(REVEALS)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImaginedStep, (self._belief, self._outcome(), self._unit)

    def __repr__(self) -> str:
        names = "works", "reward", "won", "lost", "reveals"
        numbers = (f"{name} {getattr(self, name):.2f}" for name in names)
        return f"<ImaginedStep: {', '.join(numbers)}>"


class Simulator(Tracker):
    """`ootd.WorldModel` is this, with planning."""

    _network: WorldNetwork

    @overload
    def imagine(self, belief: Belief, command: str) -> ImaginedStep: ...
    @overload
    def imagine(self, belief: Sequence[Belief], command: Sequence[str]) -> list[ImaginedStep]: ...
    @with_one_check
    def imagine(self, belief: Any, command: Any) -> ImaginedStep | list[ImaginedStep]:
        """What the model expects of any command, with no game to ask.

        A command that the game should reject keeps the belief. So does one that names a thing not
        met yet, or that is no candidate and has a form which training never had. The model cannot
        tell what that would do, and its `reveals` is 1.
        """
        if not arguments.is_list(belief):
            return self.imagine([belief], [command])[0]
        beliefs = list(belief)
        before = list(map(self._contents, beliefs))
        commands = [*map(arguments.command, arguments.batch(command, "command", len(beliefs)))]
        steps, codes = [], {}
        for place, (held, spelt) in enumerate(zip(before, commands, strict=True)):
            is_considered = spelt in (held.candidates or ())
            is_considered = is_considered or self._filter.stays(held.reader.plain(spelt))
            steps.append(ImaginedStep(beliefs[place], _UNKNOWN if is_considered else _IGNORED))
            if is_considered and (code := _encode(held, spelt)):
                codes[place] = code
        imagined = self._imagine([before[place] for place in codes], np.array([*codes.values()]))
        discounts = self._network.settings.network == "main"
        for place, step in zip(codes, imagined, strict=True):
            step = _with_win(beliefs[place], step)
            steps[place] = _gated(beliefs[place], codes[place], step, discounts)
        return steps

    def _should_change(self, before: Contents, command: Indices) -> bool:
        if not (before.reader.has_begun and before.scores.expects(command)):
            return False
        (step,) = self._imagine([before], command[None])
        facts, after = before.memory.facts(before.reader), graph_of(step.belief)
        return bool(facts - after) or (facts != after and step.reveals <= UNKNOWABLE)

    def _imagine(self, before: Sequence[Contents], commands: Indices) -> list[ImaginedStep]:
        network, steps = self._network, {}
        for group in alike(enumerate(held.reader.extra_templates for held in before)):
            memories: list[Any] = [before[n].memory for n in group]
            extra = before[group[0]].reader.extra_templates
            with running(network):
                after, forecasts, outcomes = network.imagine(memories, commands[group], extra)
            for place, (n, memory) in enumerate(zip(group, after, strict=True)):
                held = before[n]
                imagined = Contents(held.model, held.reader, memory, None, None, forecasts, place)
                imagined = corrected(network, imagined, held.asked, held.undescribed)
                outcome = functools.partial(self._outcome, held, commands[n], outcomes, place)
                steps[n] = ImaginedStep(Belief(imagined), outcome, network.settings.reward_unit)
        return [steps[n] for n in range(len(before))]

    def _outcome(
        self, before: Contents, command: Indices, outcomes: Callable[[], Floats], place: int
    ) -> Floats:
        """Taken from the belief's scores where they have it, which saves running the heads."""
        scores, choice = before.scores, before.scores.find(command)
        if choice is None or not scores.foresees:
            outcome = outcomes()[place].copy()
        else:
            outcome = np.append(scores.outcomes[choice], np.float32(1))
        if choice is not None and scores.chances is not None:
            outcome[_WORKS] = scores.chances[choice]
        outcome[:_WORKS] *= outcome[_WORKS] >= DOUBTFUL
        if choice is None and scores.chances is None:  # such a model knows only its own commands
            outcome[_WORKS] = 0
        return outcome


def _with_win(belief: Belief, step: ImaginedStep) -> ImaginedStep:
    """Exploring seldom wins, so the heads may not know that to meet the goal does."""
    reader = contents(belief).reader
    rules = reader.vocabulary.rules
    if not (rules.goal_wins and comes_to_hold(belief.goal, *map(graph_of, (belief, step.belief)))):
        return step
    outcome, chance = step._outcome().copy(), rules.goal_wins * reader.readings.chance
    outcome[WON] = max(outcome[WON], chance * (1 - outcome[LOST]))
    outcome[REWARD] = max(outcome[REWARD], outcome[WON] * rules.winning_reward)
    return ImaginedStep(step.belief, outcome, step._unit)


def _gated(belief: Belief, command: Code, step: ImaginedStep, discounts: bool) -> ImaginedStep:
    """From what a command does if it works, to what should come of it.

    Unless it `discounts` them, a doubtful command keeps its numbers, as stored runs must.
    """
    held, after, outcome = contents(belief), contents(step.belief).memory, step._outcome().copy()
    has_failed = command in held.idle and not np.array_equal(after.edges, held.memory.edges)
    if has_failed or command in held.rejected:
        outcome[_WORKS] = 0
    if outcome[_WORKS] >= LIKELY:
        return step
    if discounts or command in held.rejected:
        outcome[:_WORKS] *= outcome[_WORKS]
    return ImaginedStep(belief, outcome, step._unit)


def outcome_of(step: ImaginedStep) -> Floats:
    """`[4]`, with the reward in the model's own unit."""
    return step._outcome()[:_WORKS]


def chances_of_finding(world: Simulator, belief: Belief, names: Collection[str]) -> Floats:
    """`[objects]`: the chance of finding one of the `names` at each, over the largest such chance.

    It is 1 for all if the model has no idea.
    """
    network, held = world._network, world._contents(belief)
    if not (network.whereabouts and names):
        return np.ones(len(held.reader.names), np.float32)
    slots, wanted = map(network.vocabulary.slots, (held.reader.names, sorted(names)))
    chances = network.whereabouts.chances(wanted)[slots]
    return chances / chances.max()


def settings_of(world: Simulator) -> ModelSettings:
    return world._network.settings


def imagine_choices(
    world: Simulator, beliefs: Sequence[Belief], choices: Sequence[int]
) -> list[ImaginedStep]:
    """What commands of the beliefs do if they work. Each is given by its place."""
    before = list(map(world._contents, beliefs))
    commands = [held.scores.commands[choice] for held, choice in zip(before, choices, strict=True)]
    return world._imagine(before, np.array(commands))


def chance_after(world: Simulator, belief: Belief, choice: int, facts: Graph) -> float:
    """That all the `facts` hold after one of the belief's commands, by the prior."""
    held = world._contents(belief)
    memory, reader = held.memory, held.reader
    assert isinstance(memory, GraphMemory)
    command, edges = held.scores.commands[choice], reader.vocabulary.edges(facts, reader.names)
    return float(world._network.edge_chances(memory, command, reader.extra_templates, edges).prod())


def imagine_taken(
    world: Simulator, beliefs: Sequence[Belief], commands: Sequence[str]
) -> list[Belief]:
    """After commands that the game is known to take. One that it cannot judge keeps the belief."""
    before = list(map(world._contents, beliefs))
    codes = {place: code for place, code in enumerate(map(_encode, before, commands)) if code}
    steps = world._imagine([before[place] for place in codes], np.array([*codes.values()]))
    after = {place: step.belief for place, step in zip(codes, steps, strict=True)}
    return [after.get(place, belief) for place, belief in enumerate(beliefs)]


def _encode(belief: Contents, command: str) -> Code | None:
    """None if the model has no means to judge the command."""
    reader = belief.reader
    if reader.refuses(*parse(trained := reader.as_trained(command), reader.lexicon)):
        return None
    if reader.misspells(command) and command not in (belief.candidates or ()):
        return None
    code = reader.encode(command) or reader.encode(trained)
    if code is None or code[1] < len(reader.vocabulary.templates):
        return code
    is_candidate = belief.observation and (belief.observation.candidates == code).all(1).any()
    return code if is_candidate else None
