"""World models that know the true rules of the example worlds, to test the planner alone."""

import functools
from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random
from types import SimpleNamespace

import numpy as np
import torch

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.learning.operators import find_operators
from ootd.learning.rules import RuleFinder
from ootd.learning.transitions import Transition
from ootd.planning.policy import Planner
from ootd.planning.values import Values
from ootd.settings.playing import GoalSettings, Incentives
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.lexicon import Lexicon
from ootd.text.reader import Reader
from ootd.text.schema import ANY, ASKED, PLAYER, Schema
from ootd.text.vocabulary import Vocabulary, indices
from ootd.world.belief import Belief, Contents, contents
from ootd.world.memory import Memory
from ootd.world.scores import REVEALS, WON, Scores

SIDES = "ahead", "right", "behind", "left"


class Rules:
    """Of one world: its words, and what each admissible command does to a belief's facts."""

    counts: tuple[str, ...] = ()
    numbered, arity = False, 2

    def reveals(self, facts, after):
        return 0.0

    def wins(self, goal, facts):
        return goal <= facts


class Blocks(Rules):
    relations, states = ("in", "is", "on"), ("clear", "empty")

    def names(self, env):
        return [*env.below, "table"]

    def successors(self, env, facts):
        clear = sorted(block for block, _, state in facts if state == "clear")
        empty, found = (PLAYER, "is", "empty"), {}
        for block in sorted(block for block, way, _ in facts if way == "in"):
            rest = facts - {(block, "in", PLAYER)} | {empty, (block, "is", "clear")}
            found[f"put down {block}"] = rest | {(block, "on", "table")}
            for top in clear:
                stacked = rest - {(top, "is", "clear")} | {(block, "on", top)}
                found[f"stack {block} on {top}"] = stacked
        for block, way, base in sorted(facts) if empty in facts else ():
            if way == "on" and block in clear:
                rest = facts - {empty, (block, "is", "clear"), (block, way, base)}
                rest |= {(block, "in", PLAYER)}
                if base == "table":
                    found[f"pick up {block}"] = rest
                else:
                    found[f"unstack {block} from {base}"] = rest | {(base, "is", "clear")}
        return found


class Workshop(Rules):
    relations, states = ("in", "is", "needs_1", "needs_2", "needs_3", "stock"), ("raw",)
    counts, arity = ("stock",), 8

    def names(self, env):
        return [*env.raw, *env.recipes]

    def successors(self, env, facts):
        bag = defaultdict(int, {thing: int(count) for thing, way, count in facts if way == "stock"})
        moves = {f"gather {n} {thing}": (thing, n, {}) for thing in env.raw for n in (1, 2, 3)}
        moves |= {recipe.command(): recipe for recipe in env.recipes.values()}
        found = {}
        for command, (item, count, needs) in moves.items():
            left = {thing: bag[thing] - needs[thing] for thing in needs}
            left[item] = min(bag[item] + count, 9)
            if min(left.values()) >= 0:
                old = [fact for thing in left for fact in self.held(thing, bag[thing])]
                new = [fact for thing in left for fact in self.held(thing, left[thing])]
                found[command] = facts.difference(old).union(new)
        return found

    def held(self, thing, count):
        return [(thing, "in", PLAYER), (thing, "stock", str(count))] if count else []


class Room(Rules):
    """It expects a discovery only of a turn to a side whose wall is not known."""

    relations, counts, numbered = ("in", "is", *SIDES), SIDES, True
    states = "blue", "green", "grey", "purple", "red", "yellow"

    def names(self, env):
        return ["ball", "box", "key", "wall"]

    def successors(self, env, facts):
        places, walls = defaultdict(lambda: [0, 0]), {}
        for thing, way, count in sorted(facts):
            if thing == "wall":
                walls[SIDES.index(way)] = int(count)
            elif way in SIDES:
                side = SIDES.index(way)
                places[thing][side % 2] = int(count) * (1 if side < 2 else -1)
        rest = frozenset(fact for fact in facts if fact[1] not in SIDES)
        held = sorted(thing for thing, way, _ in facts if way == "in")
        faced = [thing for thing in places if places[thing] == [1, 0]]

        def seen(places, walls, rest=rest):
            found = [("wall", SIDES[side % 4], str(min(walls[side], 9))) for side in walls]
            for thing, (ahead, right) in places.items():
                found.append((thing, "ahead" if ahead >= 0 else "behind", str(min(abs(ahead), 9))))
                found.append((thing, "right" if right >= 0 else "left", str(min(abs(right), 9))))
            return rest.union(found)

        found = dict.fromkeys(["go forward", "pick up", "drop", "toggle"], facts)
        for name, turn in (("turn left", 1), ("turn right", -1)):
            turned = {thing: (-turn * r, turn * a) for thing, (a, r) in places.items()}
            found[name] = seen(turned, {side + turn: walls[side] for side in walls})
        if not faced and walls.get(0) != 1:
            moved = {thing: (ahead - 1, right) for thing, (ahead, right) in places.items()}
            nearer = {side: max(walls[side] + (-1, 0, 1, 0)[side], 1) for side in walls}
            found["go forward"] = seen(moved, nearer)
            for thing in held:
                found["drop"] = seen(
                    places | {thing: (1, 0)}, walls, rest - {(thing, "in", PLAYER)}
                )
        for thing in faced if not held else ():
            others = {other: places[other] for other in places if other != thing}
            found["pick up"] = seen(others, walls, rest | {(thing, "in", PLAYER)})
        return found

    def reveals(self, facts, after):
        return 0.05 if any(fact[:2] == ("wall", "ahead") for fact in after) else 0.9

    def wins(self, goal, facts):
        (kind,) = {subject for subject, _, _ in goal}
        things = {subject for subject, _, _ in facts if subject.startswith(f"{kind} ")}
        return any(all((thing, way, end) in facts for _, way, end in goal) for thing in things)


class RestlessRoom(Room):
    """It expects a discovery of every step that changes anything."""

    def reveals(self, facts, after):
        return 0.0 if facts == after else 0.5


class _Scores(Scores):
    foresees_discoveries = True


@dataclass(frozen=True, eq=False)
class _Memory(Memory):
    has_facts = True

    reader: Reader
    graph: frozenset

    def facts(self, reader):
        return self.graph

    def goal(self, reader):
        return reader.vocabulary.schema.goal_in(self.graph)


class TrueNetwork:
    """In `slips` of the steps that it imagines, one of the facts that change comes out wrong."""

    fingerprint, device, whereabouts = "true", torch.device("cpu"), None
    settings, heads = SimpleNamespace(reward_unit=1.0), SimpleNamespace(scores=_Scores)

    def __init__(self, rules, env, vocabulary, slips=0.0):
        self.rules, self.env, self.vocabulary, self.slips = rules, env, vocabulary, slips
        self.imagined = 0
        self._successors = functools.lru_cache(4096)(functools.partial(rules.successors, env))

    def belief(self, reader, observation, graph):
        memory = self._memory(reader, graph)
        return Belief(
            Contents("true", reader, memory, observation, None, self._forecasts([memory]), 0)
        )

    def imagine(self, memories, commands, extra_templates):
        self.imagined += len(memories)
        after, outcomes = [], []
        for memory, code in zip(memories, commands.tolist(), strict=True):
            command = memory.reader.spell(code)
            graph = self._successors(memory.graph).get(command, memory.graph)
            outcomes.append([*self._outcome(memory, graph), 1])
            after.append(self._memory(memory.reader, self._slipped(memory.graph, graph)))
        return after, self._forecasts(after), lambda: np.array(outcomes)

    def _slipped(self, before, after):
        if self.slips and before != after:
            random = Random(repr((sorted(before), sorted(after))))
            if random.random() < self.slips:
                return after ^ {random.choice(sorted(before ^ after))}
        return after

    def _memory(self, reader, graph):
        return _Memory(self.vocabulary.edges(graph, reader.names), reader, graph)

    def _forecasts(self, memories):
        return functools.cache(lambda: [*map(self._scores, memories)])

    def _outcome(self, memory, after):
        outcome = np.zeros(4, np.float32)
        is_won = self.rules.wins(self.goal, after) and not self.rules.wins(self.goal, memory.graph)
        outcome[WON], outcome[REVEALS] = is_won, self.rules.reveals(memory.graph, after)
        return outcome

    def _scores(self, memory):
        successors = self._successors(memory.graph)
        coded = sorted((memory.reader.encode(command), command) for command in successors)
        codes = indices([code for code, _ in coded]).reshape(-1, 1 + self.rules.arity)
        outcomes = [self._outcome(memory, successors[command]) for _, command in coded]
        zeros = np.zeros(len(coded), np.float32)
        return _Scores(codes, np.array(outcomes, np.float32).reshape(-1, 4), zeros, zeros + 1)


def _graph(info, schema):
    return schema.recorded(frozenset(info["goal"])).union(info["facts"])


def _naming(vocabulary, rules, env):
    return replace(vocabulary, lexicon=vocabulary.lexicon.including(rules.names(env)))


def random_play(rules, env, episodes=30, length=30):
    """Its moves, and a vocabulary with the rules and the operators that they show."""
    numbers = tuple(map(str, range(10 if rules.counts else 0)))
    asked = tuple(ASKED + relation for relation in rules.relations)
    schema = Schema(
        (*rules.relations, *asked),
        (PLAYER, *numbers, *rules.states),
        asked,
        tuple(((goal, ANY), (goal.removeprefix(ASKED), ANY)) for goal in asked),
        learned=True,
        count_relations=rules.counts,
    )
    lexicon = Lexicon((), rules.numbered, rules.arity, len(numbers))
    vocabulary = Vocabulary(schema, lexicon, (), frozenset(), schema.constants, 500).started()
    random, moves, finder = Random(0), [], RuleFinder(schema)
    for seed in range(episodes):
        (text, info), command, last, is_over = env.reset(seed=seed), RESTART, None, False
        vocabulary = _naming(vocabulary, rules, env)
        for _ in range(length):
            commands, graph = info["admissible_commands"], _graph(info, schema)
            vocabulary = vocabulary.including("", commands)
            last = Transition.of(Step(command, text, (*commands,), graph=graph), last, vocabulary)
            if last.previous:
                moves.append(last)
                finder.add(last.previous.graph(vocabulary), last.graph(vocabulary))
            if is_over:
                break
            verb = random.choice(sorted({command.split()[0] for command in commands}))
            command = random.choice([command for command in commands if command.startswith(verb)])
            text, _, is_over, _, info = env.step(command)
    operators = find_operators(moves, vocabulary)
    return moves, replace(vocabulary, rules=finder.rules(), operators=operators)


class Game:
    """One game, followed by a model that believes its true facts."""

    def __init__(self, rules, env, vocabulary, seed, slips=0.0):
        text, info = env.reset(seed=seed)
        self.env, self.played, self.is_won = env, [], False
        self.network = TrueNetwork(rules, env, _naming(vocabulary, rules, env), slips)
        self.network.goal = frozenset(info["goal"])
        self.world = WorldModel(self.network, CommandFilter())
        self._observe(Reader.of(self.network.vocabulary), RESTART, text, info)

    def step(self, command):
        text, _, self.is_won, _, info = self.env.step(command)
        self.played.append(command)
        self._observe(contents(self.belief).reader, command, text, info)

    def play(self, moves):
        """With the planner "goal"."""
        planner = Planner(self.world, Values(Incentives(), 0.9), GoalSettings(read=True))
        planner.begin(0, self.belief)
        while len(self.played) < moves and not self.is_won:
            (values,) = planner.values([0])
            self.step(self.belief.commands[np.argmax(values)])
            planner.advance(0, self.belief)
        return self

    def _observe(self, reader, command, text, info):
        observation = reader.read(command, text, None)
        graph = _graph(info, reader.vocabulary.schema)
        self.belief = self.network.belief(reader.after(observation), observation, graph)
