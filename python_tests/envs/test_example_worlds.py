"""Each example world keeps to the protocol, can be won, and has facts that its text tells."""

import re
from collections import Counter, deque
from random import Random

import pytest
from babyai import GoToLocal, PickupLoc
from blocksworld import BLOCKS, Blocksworld, EightBlocks, TwelveBlocks
from courier import Courier
from crafting import Crafting, DeepCrafting

from ootd.envs.worlds import name_of
from ootd.experiments.game_sets import open_games
from ootd.experiments.presets import resolve
from ootd.progress import Reporter
from ootd.text.normalise import normalise

WORLDS = [Blocksworld, EightBlocks, TwelveBlocks, Crafting, DeepCrafting, GoToLocal, PickupLoc]


def wander(env, seed, moves):
    """Each command of random play, with its text and info. The opening's command is empty."""
    random = Random(seed)
    text, info = env.reset(seed=seed)
    yield "", text, info
    for _ in range(moves):
        command = random.choice(info["admissible_commands"])
        text, _, terminated, truncated, info = env.step(command)
        yield command, text, info
        if terminated or truncated:
            return


def assert_wins(env, info, plan):
    """The plan is admissible throughout, and only its last move pays."""
    for move, command in enumerate(plan, 1):
        assert command in info["admissible_commands"]
        _, reward, terminated, _, info = env.step(command)
        assert (reward, terminated) == ((1, True) if move == len(plan) else (0, False))
    return info


@pytest.mark.parametrize("world", WORLDS)
def test_the_check_accepts_a_world(world):
    games = {"env": name_of(world), "train": 6, "held_out": 3}
    assert open_games(resolve({"games": games}), world, Reporter()).checked.rejects


@pytest.mark.parametrize("world", WORLDS)
def test_a_command_that_is_not_admissible_changes_nothing(world):
    env = world("train")
    *_, (_, _, info) = wander(env, 0, moves=2)
    for command in "dance", info["admissible_commands"][0] + " twice":
        text, *ending, after = env.step(command)
        assert (text, ending) == ("You cannot do that.", [0, False, False])
        assert (after["facts"], after["goal"]) == (info["facts"], info["goal"])


@pytest.mark.parametrize("world", WORLDS)
def test_the_splits_have_different_games(world):
    envs = [world(split) for split in ("train", "valid", "test")]
    assert len({env.reset(seed=seed)[0] for env in envs for seed in range(4)}) == 12


def test_the_couriers_facts_have_no_states_and_only_the_towns_that_were_visited():
    env, visited = Courier("train"), set()
    for _, text, info in wander(env, 1, moves=6):
        visited |= {*re.findall(r"You are in (\w+)", text)}
        assert {relation for _, relation, _ in info["facts"]} <= {"in", "with"}
        assert {place for _, relation, place in info["facts"] if relation == "in"} <= visited


def restacking(info):
    """Put every block on the table, and build the goal's towers from the bottom."""
    below = {block: base for block, relation, base in info["facts"] if relation == "on"}
    wanted, plan = {block: base for block, _, base in info["goal"]}, []
    while not wanted.items() <= below.items():
        tops = sorted(below.keys() - below.values())
        if not (stacked := [top for top in tops if below[top] != "table"]):
            break
        plan += [f"unstack {stacked[0]} from {below[stacked[0]]}", f"put down {stacked[0]}"]
        below[stacked[0]] = "table"
    while wanted:
        block = next(block for block, base in wanted.items() if base not in wanted)
        plan += [f"pick up {block}", f"stack {block} on {wanted.pop(block)}"]
    return plan


@pytest.mark.parametrize(
    ("world", "sizes"), [(Blocksworld, {4, 5}), (EightBlocks, {8}), (TwelveBlocks, {12})]
)
def test_blocksworld_is_won_by_taking_the_towers_apart_and_building_them_anew(world, sizes):
    env, seen = world("test"), set()
    for seed in range(20):
        _, info = env.reset(seed=seed)
        blocks = {block for block, relation, _ in info["facts"] if relation == "on"}
        seen.add(len(blocks))
        assert blocks == {*BLOCKS[: len(blocks)]}
        assert not {*info["goal"]} <= {*info["facts"]}
        assert {*info["goal"]} <= {*assert_wins(env, info, restacking(info))["facts"]}
    assert seen == sizes


def test_one_sentence_of_blocksworld_tells_just_its_facts():
    for command, text, info in wander(EightBlocks("train"), 2, moves=30):
        state, *goal = text.lower().removesuffix(".").split(". ")
        told = {
            (a, "on", b) for a, b in re.findall(r"(\w+ block) is on the (\w+ block|table)", state)
        }
        told |= {(a, "is", "clear") for a in re.findall(r"(\w+ block) is clear", state)}
        told |= {(a, "in", "player") for a in re.findall(r"you hold the (\w+ block)", state)}
        told |= {("player", "is", "empty") for _ in re.findall("your hand is empty", state)}
        assert told == {*info["facts"]}
        assert len(goal) == (0 if command else 1)
        for sentence in goal:
            asked = re.findall(r"(\w+ block) on the (\w+ block)", sentence)
            assert {(a, "on", b) for a, b in asked} == {*info["goal"]}


def recipes_of(opening):
    """By item: its command, its yield and its needs, as a model's normalised text has them."""
    recipes = {}
    for line in normalise(opening).splitlines():
        if line.startswith("craft "):
            (count, item), *needs = re.findall(r"(\d) (\w+)", line)
            recipes[item] = line, int(count), {thing: int(each) for each, thing in needs}
    return recipes


def obtaining(thing, count, recipes, bag):
    """The commands after which the bag has that many, with the crafted ingredients got first."""
    plan = []
    while bag[thing] < count:
        command, made, needs = recipes.get(thing, (f"gather 3 {thing}", 3, {}))
        for part in sorted(needs, key=lambda part: part not in recipes):
            plan += obtaining(part, needs[part], recipes, bag)
        bag.subtract(needs)
        bag[thing] += made
        plan.append(command)
    return plan


def depth_of(thing, recipes):
    needs = recipes[thing][2] if thing in recipes else ()
    return max((1 + depth_of(part, recipes) for part in needs), default=0)


@pytest.mark.parametrize(("world", "depth"), [(Crafting, 2), (DeepCrafting, 3)])
def test_crafting_is_won_by_following_the_openings_recipes(world, depth):
    env = world("test")
    for seed in range(50):
        text, info = env.reset(seed=seed)
        recipes, ((goal, _, _),) = recipes_of(text), info["goal"]
        plan = obtaining(goal, 1, recipes, Counter())
        assert depth_of(goal, recipes) == depth
        assert len(plan) == env.shortest_plan() < 40
        assert sum(command not in plan for command, _, _ in recipes.values()) in (2, 3)
        assert (goal, "in", "player") in assert_wins(env, info, plan)["facts"]


def test_craftings_facts_and_commands_follow_from_the_recipes_and_the_answers():
    bag, spilt, crafted = Counter(), 0, 0
    for command, text, info in wander(DeepCrafting("train"), 3, moves=80):
        if not command:
            recipes = recipes_of(text)
            raw = re.split(", | and ", re.match("The raw things are (.*)\\.", text)[1])
        else:
            verb, count, thing = re.fullmatch(r"You (craft|gather) (\d) (\w+)\.", text).groups()
            bag -= Counter(recipes[thing][2] if verb == "craft" else ())
            crafted += verb == "craft"
            spilt += bag[thing] + int(count) > 9
            bag[thing] = min(bag[thing] + int(count), 9)
        facts = {(thing, "is", "raw") for thing in raw}
        facts |= {(thing, "in", "player") for thing in bag}
        facts |= {(thing, "stock", str(count)) for thing, count in bag.items()}
        commands = {f"gather {count} {thing}" for count in (1, 2, 3) for thing in raw}
        for item, (line, _, needs) in recipes.items():
            facts |= {(item, f"needs_{count}", thing) for thing, count in needs.items()}
            commands |= {line} if Counter(needs) <= bag else set()
        assert ({*info["facts"]}, {*info["admissible_commands"]}) == (facts, commands)
    assert spilt and crafted


def test_craftings_splits_share_no_name():
    train, valid, test = ({*Crafting(split).names} for split in ("train", "valid", "test"))
    assert not train & valid and not train & test and not valid & test


class Reckoner:
    """Works out BabyAI's facts from the commands and the texts alone."""

    def __init__(self):
        self.places, self.colours, self.walls, self.carried = {}, {}, {}, None

    def move(self, command):
        if command == "go forward":
            if (1, 0) not in self.places.values() and self.walls[1, 0] > 1:
                self.places = {name: (a - 1, r) for name, (a, r) in self.places.items()}
                self.walls = {way: far - way[0] for way, far in self.walls.items()}
        elif turn := {"turn right": 1, "turn left": -1}.get(command):
            self.places = {name: (turn * r, -turn * a) for name, (a, r) in self.places.items()}
            self.walls = {(turn * r, -turn * a): far for (a, r), far in self.walls.items()}

    def read(self, text):
        """What should be in view and is not told has gone."""
        self.places = {n: (a, r) for n, (a, r) in self.places.items() if a < 0 or abs(r) > 3}
        for what, where in re.findall(r"You see (.*?), (.*?)\.", text):
            steps = Counter({way: int(n) for n, way in re.findall(r"(\d) steps? (\w+)", where)})
            ahead, right = steps["forward"], steps["right"] - steps["left"]
            if what == "a wall":
                far = ahead + abs(right)
                self.walls[ahead // far, right // far] = far
            else:
                colour, name = what.split(" ", 1)
                self.places[name], self.colours[name] = (ahead, right), colour
        self.carried = next(iter(re.findall(r"You carry \w+ (\w+ \d)", text)), None)

    def facts(self):
        sides = {(1, 0): "ahead", (-1, 0): "behind", (0, 1): "right", (0, -1): "left"}
        facts = {("wall", sides[way], str(far)) for way, far in self.walls.items()}
        for name, (ahead, right) in self.places.items():
            facts.add((name, "behind" if ahead < 0 else "ahead", str(abs(ahead))))
            facts.add((name, "left" if right < 0 else "right", str(abs(right))))
            facts.add((name, "is", self.colours[name]))
        if name := self.carried:
            facts |= {(name, "in", "player"), (name, "is", self.colours[name])}
        return facts


@pytest.mark.parametrize("world", [GoToLocal, PickupLoc])
def test_babyais_facts_are_just_what_its_texts_let_the_player_know(world):
    env, relations, gone = world("train"), set(), 0
    for seed in range(8):
        reckoner = Reckoner()
        for command, text, info in wander(env, seed, moves=64):
            reckoner.move(command)
            reckoner.read(text)
            assert {*info["facts"]} == reckoner.facts()
            relations |= {relation for _, relation, _ in info["facts"]}
        gone += len(reckoner.colours) - len(reckoner.places) - bool(reckoner.carried)
    assert relations == {"ahead", "behind", "left", "right", "is", "in"}
    assert gone


def test_babyai_tells_the_things_of_the_engines_own_view():
    env = GoToLocal("valid")
    for _, text, _ in wander(env, 5, moves=40):
        grid, is_visible = env.engine.gen_obs_grid()
        cells = [(6 - y, x - 3, grid.get(x, y)) for x, y in zip(*is_visible.nonzero(), strict=True)]
        shown = {
            (cell.color, cell.type, ahead, right)
            for ahead, right, cell in cells
            if cell and cell.type != "wall" and (ahead or right)
        }
        reckoner = Reckoner()
        reckoner.read(text)
        told = reckoner.places.items()
        assert {(reckoner.colours[name], name.split()[0], *at) for name, at in told} == shown


def walk(engine):
    """The shortest way to face a thing that the mission means, by search in the engine's grid."""
    targets = engine.instrs.desc.obj_poss
    queue, seen = deque([(*engine.agent_pos, *engine.dir_vec, [])]), set()
    while True:
        x, y, dx, dy, plan = queue.popleft()
        if (x + dx, y + dy) in targets and plan:
            return plan
        if (x, y, dx, dy) not in seen:
            seen.add((x, y, dx, dy))
            queue.append((x, y, dy, -dx, [*plan, "turn left"]))
            queue.append((x, y, -dy, dx, [*plan, "turn right"]))
            if not engine.grid.get(x + dx, y + dy):
                queue.append((x + dx, y + dy, dx, dy, [*plan, "go forward"]))


@pytest.mark.parametrize(("world", "last"), [(GoToLocal, []), (PickupLoc, ["pick up"])])
def test_babyai_is_won_where_a_thing_of_the_goals_kind_meets_the_goal(world, last, capsys):
    env = world("test")
    for seed in range(15):
        text, info = env.reset(seed=seed)
        assert text.startswith(f"Your mission is to {env.engine.mission}. ")
        info = assert_wins(env, info, walk(env.engine) + last)
        assert (info["won"], info["lost"]) == (True, False)
        assert any(
            {(name, *fact[1:]) for fact in info["goal"]} <= {*info["facts"]}
            for name, _, _ in info["facts"]
            if name.split()[0] == info["goal"][0][0]
        )
    assert capsys.readouterr() == ("", "")


def test_babyais_time_limit_is_neither_a_win_nor_a_loss():
    env = PickupLoc("train")
    env.reset(seed=0)
    answers = [env.step("turn left") for _ in range(64)]
    assert [answer[1:4] for answer in answers] == [(0, False, False)] * 63 + [(0, False, True)]
    assert (answers[-1][-1]["won"], answers[-1][-1]["lost"]) == (False, False)
