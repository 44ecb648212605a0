"""The check of a user's environment names what is wrong with it."""

import random
import signal
import sys
from itertools import count
from typing import ClassVar

import numpy as np
import pytest
from boxes import Boxes, Hanging
from courier import Courier
from gymnasium.wrappers import TimeLimit

from ootd import OotdError
from ootd.envs.user_environment import UserEnvironment
from ootd.envs.worlds import name_of
from ootd.experiments.game_sets import open_games
from ootd.experiments.presets import resolve
from ootd.progress import Reporter


def check(env, **settings):
    return open_games(resolve({"games": {"env": name_of(env)}}, settings), env, Reporter()).checked


def with_info(change):
    class Changed(Courier):
        def reset(self, *, seed):
            text, info = super().reset(seed=seed)
            return text, change(info)

    return Changed


def with_step(change):
    return type("Changed", (Courier,), {"step": lambda s, c: change(Courier.step(s, c))})


class Drifting(Courier):
    seeds = count()

    def reset(self, *, seed):
        return super().reset(seed=next(self.seeds))


class Underscored(Courier):
    def info(self):
        info = super().info()
        return info | {"facts": [(f"the_{s}", r, t) for s, r, t in info["facts"]]}


class OneServer(Courier):
    """Each is a new object, and all have the same state."""

    state: ClassVar = {}

    def __init__(self, split):
        self.__dict__ = self.state
        super().__init__("train")


class Stale(Courier):
    """Only its answers show that it was played before."""

    moves = count()

    def step(self, command):
        text, *rest = super().step(command)
        return f"{text} Move {next(self.moves)}.", *rest


SHARED = Boxes()
WRONG = {
    "the factory gave the same object twice": lambda split: TimeLimit(SHARED, 5),
    "environments share their state": OneServer,
    "seed does not repeat: game 0000 of train gave other text at move 1": Stale,
    "admissible_commands is missing.*actions": with_info(lambda info: {"actions": []}),
    "admissible_commands is empty": with_info(lambda info: {"admissible_commands": []}),
    "admissible_commands must be a list": with_info(lambda info: {"admissible_commands": "go"}),
    r"facts has \('a', 'b'\), which is no triple": with_info(lambda i: i | {"facts": [("a", "b")]}),
    "goal has 'abc'": with_info(lambda info: info | {"goal": ["abc"]}),
    "facts at some steps only": with_info(lambda info: info | {"facts": None}),
    "max_score must be above 0": with_info(lambda info: info | {"max_score": 0}),
    "info must be a dictionary": with_info(lambda info: None),
    r"step must give \(text, reward, .* gave 4 values": with_step(lambda answer: answer[:4]),
    "the reward must be a finite number": with_step(lambda a: (a[0], float("nan"), *a[2:])),
    "terminated must be true or false": with_step(lambda a: (*a[:2], "no", *a[3:])),
    "the text must be a string": with_step(lambda answer: ([], *answer[1:])),
    "game 0 of train: its seed does not repeat": Drifting,
    "that its text and commands never do": Underscored,
    "It raised SystemExit: 3 on": with_step(lambda answer: sys.exit(3)),
    "the factory gave a str": str,
    "no module 'nowhere.at_all'": "nowhere.at_all:make",
    "has no function or class 'Postman'": "courier:Postman",
}


@pytest.mark.parametrize("message", WRONG)
def test_a_fault_is_named(message):
    with pytest.raises(OotdError, match=message):
        check(WRONG[message])


@pytest.mark.parametrize("holder", [set, np.array])
def test_numpy_values_capitals_and_sets_are_as_good_as_plain_ones(holder):
    class Loud(Courier):
        def step(self, command):
            assert command.isupper()
            text, reward, over, cut, info = super().step(command.lower())
            return text, np.float32(reward), np.bool_(over), cut, info

        def reset(self, *, seed):
            text, info = super().reset(seed=seed)
            facts = holder([tuple(part.upper() for part in fact) for fact in info["facts"]])
            commands = {command.upper() for command in info["admissible_commands"]}
            return text, info | {"facts": facts, "admissible_commands": commands}

    plain, loud = (UserEnvironment(kind, "train") for kind in (Courier, Loud))
    info = plain.reset(seed=0)[1]
    assert loud.reset(seed=0)[1]["facts"] == info["facts"]
    command = info["admissible_commands"][0]
    assert loud.step(command) == plain.step(command)


def test_each_environment_that_is_made_is_closed():
    running = []

    class Server(Courier):
        def __init__(self, split):
            super().__init__(split)
            running.append(split)

        def close(self):
            running.pop()

    kept = UserEnvironment(Server, "train")
    check(Server)
    assert len(running) == 1
    del kept
    assert not running


def test_a_world_that_cannot_take_a_wrong_command_is_noticed():
    class Strict(Courier):
        def step(self, command):
            assert command in self.info()["admissible_commands"]
            return super().step(command)

    assert check(Courier).rejects
    assert not check(Strict).rejects


@pytest.mark.parametrize("env", [Hanging, "boxes:Hanging"], ids=["here", "in a worker"])
def test_an_environment_that_hangs_in_its_first_moves_is_ended(env):
    handler = signal.getsignal(signal.SIGALRM)
    with pytest.raises(OotdError, match="no answer in 1 s on game 0000 of train"):
        check(env, patience=1)
    assert signal.getsignal(signal.SIGALRM) is handler


def test_environments_that_seed_the_global_generators_do_not_disturb_each_other_or_the_caller():
    class Global(Courier):
        def reset(self, *, seed):
            random.seed(seed), np.random.seed(seed)
            return super().reset(seed=seed)

        def step(self, command):
            text, *rest = super().step(command)
            return f"{text} {random.random()} {np.random.random()}", *rest

    draws = []
    for work in (lambda: check(Global), int):
        random.seed(5), np.random.seed(5)
        work()
        draws.append((random.random(), np.random.random()))
    assert draws[0] == draws[1]
