"""A target in the world model's imagination, described to the best-first search.

It knows facts and the player, and nothing of any kind of game.
"""

import functools
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ootd.planning import costs
from ootd.planning.best_first import Move, Options
from ootd.planning.effects import Effects
from ootd.planning.endings import Endings
from ootd.planning.heuristics import Heuristic, checked
from ootd.planning.history import History
from ootd.planning.novelty import Features, Novelty, features
from ootd.planning.operators import Instances
from ootd.planning.situations import ByFacts, has_place
from ootd.planning.targets import Target, outcomes_of
from ootd.text.commands import arguments_of
from ootd.text.grounding import by_kind, names_in, unseen
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import REVEALS, SURE, UNKNOWABLE, Floats
from ootd.world.simulator import ImaginedStep, Simulator, imagine_choices, outcome_of

_MAX_CHANGED = 2  # things, by a command that names none, before it counts as moving the player


@dataclass(eq=False)
class Imagined:
    """A state of the search. The fields with defaults are filled in with its options."""

    belief: Belief
    facts: Graph
    goal: Graph
    """About the things that came closest to meeting it, when the plan last got nearer."""
    features: Features
    asides: int
    """The steps that have named only unwanted things, since the plan last got nearer."""
    commands: list[str] = field(default_factory=list)
    is_aside: list[bool] = field(default_factory=list)
    helpful: Collection[str] = ()
    moves_left: float = 0.0


class GoalProblem:
    """A `Problem`, which learns what commands do from each step that a search has it imagine.

    Two things that it may learn call for a new search, and it counts them as `insights`: a way to
    every fact of the goal, and that one of them takes a gamble.
    """

    def __init__(
        self, world: Simulator, target: Target, history: History, heuristic: Heuristic
    ) -> None:
        self._world, self._target, self._history = world, target, history
        self._heuristic, self._reader = heuristic, contents(history.belief).reader
        schema, facts = self._reader.vocabulary.schema, graph_of(history.belief)
        goal = target.wanted(history.belief)
        self._root = Imagined(history.belief, facts, goal, {}, asides=0)
        self._constants, self._goal_kinds = frozenset(schema.constants), {*map(by_kind, goal)}
        self._missing = frozenset(unseen(goal - facts, facts, schema))
        self._endings = Endings(world, target, history, self._missing)
        self._spell = functools.cache(self._reader.spell)
        self._rows = functools.cache(self._rows_of)
        self._effects = Effects(facts, self._constants, schema.count_relations)
        self._instances = Instances(self._reader, self._effects)
        self._instances.note_facts(goal)
        self._novelty, self._has_place = Novelty(), has_place(history.belief)
        self._place = schema.place
        self._foresees_discoveries = contents(history.belief).scores.foresees_discoveries
        self._is_guided = self._has_ways(goal)
        """Its estimates mean something from the start, so a plan that lowers them is of use."""
        self._knows_ways, self._needs_gamble = self._is_guided, False
        self._gambles: set[str] = set()  # those that it has imagined

    @property
    def insights(self) -> int:
        return self._knows_ways + self._needs_gamble

    def start(self) -> Imagined:
        """The root of a new search, to which every step is new again."""
        self._novelty = Novelty()
        return self._root

    def key(self, state: Imagined) -> Hashable:
        return state.facts

    def is_solved(self, state: Imagined) -> bool:
        return self._target.suffices and self._target.is_met(state.goal, state.facts)

    def after(self, move: Move[Imagined], step: ImaginedStep) -> Imagined | None:
        """The state that a move leads to, unless it has proved too risky."""
        before, facts, goal = move.state, graph_of(step.belief), move.state.goal
        if self._goal_kinds.intersection(map(by_kind, facts - before.facts)):
            goal = self._target.wanted(step.belief)
        changes = features(facts - self._root.facts, goal, self._constants, self._place)
        is_nearer = len(goal - facts) < len(before.goal - before.facts)
        asides = 0 if is_nearer else before.asides + before.is_aside[move.action]
        state = Imagined(step.belief, facts, goal, changes, asides)
        if self._target.risks(outcome_of(step), self.is_solved(state)) > self._target.max_risk:
            return None
        is_guess = self._foresees_discoveries and outcome_of(step)[REVEALS] > UNKNOWABLE
        if is_guess and facts <= before.facts:  # such as a walk through a door to an unknown room
            return None
        self._learn(move, facts)
        self._knows_ways |= self._has_ways(goal)
        return state

    def _learn(self, move: Move[Imagined], facts: Graph) -> None:
        """From a move, and the facts that it leads to."""
        before, command = move.state, move.state.commands[move.action]
        rows = arguments_of(contents(before.belief).scores.commands[move.action]).tolist()
        names = [self._reader.names[row] for row in rows if row]
        changed = {subject for subject, _, _ in before.facts ^ facts}
        if not (names or self._has_place) and len(changed) > _MAX_CHANGED:
            return
        if effect := self._effects.note_step(command, names, before.facts, facts, move.cost):
            self._novelty.note(effect, before.features, before.moves_left)

    def _has_ways(self, goal: Graph) -> bool:
        """To every fact that the search must make true. A count has its distance to go by."""
        needed, effects = goal - self._root.facts, self._effects
        return bool(needed) and all(effects.adding(f) or effects.is_count(f) for f in needed)

    def delay(self, state: Imagined, action: int) -> float:
        effect, is_helpful = self._effect(state, action), state.commands[action] in state.helpful
        return self._novelty.delay(effect, state.features, state.moves_left if is_helpful else None)

    def take(self, state: Imagined, action: int) -> None:
        self._novelty.note(self._effect(state, action), state.features, state.moves_left)

    def options(self, state: Imagined) -> Options:
        belief, scores = state.belief, contents(state.belief).scores
        outcomes = outcomes_of(self._world, belief) if state is self._root else scores.outcomes
        is_likely = scores.is_likely
        codes = list(map(tuple, scores.commands.tolist()))
        state.commands = list(map(self._spell, codes))
        self._instances.note_facts(state.facts)
        self._instances.note_commands(compress(codes, is_likely.tolist()))
        self._effects.note_admissible(compress(state.commands, is_likely.tolist()), state.facts)
        estimate = self._heuristic(state.facts, state.goal, self._effects)
        state.moves_left, state.helpful = checked(estimate)

        named = arguments_of(scores.commands)
        is_bare = named[:, 0] == 0
        to_change = (state.goal - state.facts) | (self._target.avoids & state.facts)
        is_relevant = self._rows(names_in(to_change))[named].any(1)
        is_helpful = np.array([command in state.helpful for command in state.commands], bool)
        self._look_for_gambles(state, outcomes, np.flatnonzero(is_relevant))
        tries = self._history.for_plans(belief)
        step_costs = self._target.step_costs(belief, outcomes, tries)
        # A long shot at a thing that no text has told of only ever works in imagination.
        step_costs[self._rows(self._missing)[named].any(1) & ~is_likely] = costs.NEVER
        is_spent = tries.is_spent | self._endings.leads_back(belief)
        is_idle = self._target.suffices and not (self._missing or self._needs_gamble)
        prices = np.where(is_spent, costs.NEVER, self._endings.prices(belief, outcomes, is_idle))
        if self._is_guided and self._target.explores and state.moves_left < self._root.moves_left:
            prices[is_helpful] = prices[is_helpful].clip(max=costs.UNFINISHED)

        # Until it knows a way to every fact, what looks like progress may have to be undone.
        greed = costs.GREED if self._knows_ways else 1
        asides = np.where(is_relevant | is_helpful, 0, state.asides + ~is_bare)
        state.is_aside = (~(is_relevant | is_helpful | is_bare)).tolist()
        # The estimate has counted one move for a step that training has shown, whatever it costs.
        is_declared = [*map(self._effects.is_declared, state.commands)]
        counted = np.where(is_helpful, np.where(is_declared, 1, step_costs), 0)
        moves_left = (state.moves_left - counted).clip(min=0)
        estimates = greed * moves_left + costs.ASIDE * asides
        # Of a step that reveals something, any model foresees what it does to the things it names.
        is_foreseen = is_relevant if self._missing else ~is_bare | self._foresees_discoveries
        is_foreseen |= (outcomes[:, REVEALS] <= UNKNOWABLE) | is_spent
        estimates[~is_foreseen | (prices == 0)] = costs.NEVER
        if self._endings.looks_around and ((prices + step_costs)[is_bare] < costs.NEVER).any():
            estimates[is_bare] = costs.NEVER  # or it would try every way to a slightly better view
        return Options(step_costs, estimates, greed * state.moves_left + prices)

    def _look_for_gambles(self, state: Imagined, outcomes: Floats, relevant: NDArray) -> None:
        """For one that makes a wanted fact true. A discovery may settle it, as a recipe does a cut.

        To search on instead would find some state in which the model underrates the risk.
        """
        if self._needs_gamble or not (self._target.explores and self._target.suffices):
            return
        risks = self._target.risks(outcomes[relevant], reaches_goal=True)
        gambles = relevant[(risks > self._target.max_risk) & (risks < SURE)]
        new = [action for action in gambles.tolist() if state.commands[action] not in self._gambles]
        self._gambles.update(state.commands[action] for action in new)
        steps = imagine_choices(self._world, [state.belief] * len(new), new)
        unmet = state.goal - self._root.facts - state.facts
        self._needs_gamble = any(unmet & graph_of(step.belief) for step in steps)

    def _rows_of(self, names: frozenset[str]) -> NDArray[np.bool_]:
        """`[objects]`: those that have one of the names, but for numbers."""
        things = names.difference(self._reader.vocabulary.schema.numbers)
        return np.array([name in things for name in self._reader.names])

    def _effect(self, state: Imagined, action: int) -> Hashable:
        """Until a command's effect here is known, it may depend on where the player is.

        With no name and no place to go by, it may depend on anything.
        """
        command = state.commands[action]
        if not (self._has_place or contents(state.belief).scores.commands[action, 0]):
            return command, state.facts
        effect = self._effects.expected(command, state.facts)
        return effect or (command, ByFacts.of(state.belief).room)
