"""An environment and a transcript of it keep to one set of rules."""

import json

import numpy as np
import pytest
import torch

from ootd import OotdError
from ootd.envs import transcripts
from ootd.envs.episode import Step
from ootd.envs.user_environment import UserEnvironment

LISTED = {"admissible_commands": ["go"]}


def played(opening, answers, tmp_path):
    class Recited:
        def __init__(self, split):
            self.left = iter(answers)

        def reset(self, *, seed):
            return "A road.", LISTED | opening

        def step(self, command):
            info = LISTED | next(self.left)
            flags = (info.pop(key, False) for key in ("terminated", "truncated"))
            return "On.", info.pop("reward", 0), *flags, info

    env = UserEnvironment(Recited, "train")
    return [
        Step.opening(*env.reset(seed=0)),
        *(Step.answer("go", *env.step("go")) for _ in answers),
    ]


def logged(opening, answers, tmp_path):
    moves = (LISTED | {"command": "go", "text": "On."} | answer for answer in answers)
    lines = map(json.dumps, [LISTED | {"text": "A road."} | opening, *moves])
    (tmp_path / "log").write_text("\n".join(lines))
    return transcripts.read([tmp_path / "log"])[0].steps


def rewritten(opening, answers, tmp_path):
    transcripts.write(tmp_path / "log", [played(opening, answers, tmp_path)])
    return transcripts.read([tmp_path / "log"])[0].steps


END = {"terminated": True}
ENDINGS = {
    "all points at once": ({}, [END | {"reward": 1}], "won"),
    "all points by degrees": ({"max_score": 0.3}, [{"reward": 0.1}, END | {"reward": 0.2}], "won"),
    "the prize, less a toll": ({}, [{"reward": -0.1}, END | {"reward": 1}], "won"),
    "a crumb at death": ({}, [END | {"reward": 0.01}], "ended"),
    "a part of the points": ({"max_score": 5}, [END | {"reward": 1}], "ended"),
    "nothing": ({}, [END], "lost"),
    "a fine": ({}, [END | {"reward": -1}], "lost"),
    "said to be won": ({}, [{"won": True, "admissible_commands": []}], "won"),
    "said to be lost": ({}, [END | {"reward": 1, "lost": True}], "lost"),
    "said not to be won": ({}, [END | {"reward": 1, "won": False}], "lost"),
    "a draw": ({}, [END | {"won": False, "lost": False}], "ended"),
    "out of time": ({}, [{"truncated": True, "reward": 1, "admissible_commands": []}], "last"),
    "with spare keys": (
        {"max_reward": 1},
        [END | {"reward": 1, "done": True, "is_success": True}],
        "won",
    ),
}


@pytest.mark.parametrize("way", [played, logged, rewritten])
@pytest.mark.parametrize("case", ENDINGS)
def test_an_ending_means_the_same_either_way(case, way, tmp_path):
    opening, answers, ending = ENDINGS[case]
    end = way(opening, answers, tmp_path)[-1]
    assert end.last
    assert (end.won, end.lost, end.ended) == (ending == "won", ending == "lost", ending != "last")
    assert end.reward == answers[-1].get("reward", 0)


FACTS = {"facts": [["a", "in", "b"]]}
FAULTS = {
    "add up to 100, and max_score is 1. Give the most": ({}, [END | {"reward": 100}]),
    "add up to 6.*not the score so far": ({"max_score": 5}, [{"reward": n} for n in (1, 2, 3)]),
    "the key done is true.*Give terminated": ({}, [{"done": True}]),
    "the key success is true.*Give won": ({}, [END | {"success": True}]),
    "the key Truncated is true": ({}, [{"Truncated": True}]),
    "the key Lost is true": ({}, [{"Lost": True}]),
    "the key maxScore is not read": ({"maxScore": 5}, [{}]),
    "won and lost are both true": ({}, [{"won": True, "lost": True}]),
    "facts at some steps only": (FACTS, [FACTS] * 30 + [{}]),
    "is empty, although the game goes on": ({}, [{"admissible_commands": []}, {}]),
    "which is no command": ({}, [{"admissible_commands": ["go" * 5000]}]),
    "has 10,001, and the limit": ({}, [{"admissible_commands": [*map(str, range(10_001))]}]),
}


@pytest.mark.parametrize("way", [played, logged])
@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_either_way_at_any_move(message, way, tmp_path):
    with pytest.raises(OotdError, match=message):
        way(*FAULTS[message], tmp_path)


@pytest.mark.parametrize("way", [played, logged, rewritten])
def test_a_goal_holds_until_another_is_given_and_an_ending_needs_no_facts(way, tmp_path):
    goal = {"goal": [["a", "in", "\x1b[31mc"]]}
    steps = way(FACTS | goal, [FACTS, FACTS | {"goal": []}, END], tmp_path)
    assert [step.goal for step in steps] == [{("a", "in", "c")}] * 2 + [set()] * 2
    assert steps[-1].graph == {("a", "in", "b")}


def test_arrays_and_tensors_are_as_good_as_plain_values(tmp_path):
    given = {"admissible_commands": np.array(["go"]), "reward": torch.tensor(1.0)}
    steps = played({}, [given | {"terminated": np.array(True)}], tmp_path)
    assert steps == played({}, [END | {"reward": 1}], tmp_path)
    assert type(steps[-1].commands[0]) is str
