"""Store stopped runs that mix the switches of format 1: `python record_layouts.py FOLDER`.

As with `record.py`, run it once, with a release. `bench` and `python_tests` must be on PYTHONPATH.
"""

import json
import sys
import tempfile
from pathlib import Path

import tomli_w
from frozen_worlds import Shed
from record import stop_in_mid_run
from stored import beliefs, choices, outcomes

import ootd
from ootd.settings.tables import merge

TINY = {
    "env_steps": 80,
    "checkpoints": 2,
    "workers": 1,
    "scored": ["dyna-q"],
    "games": {"train": 20, "held_out": 2, "moves": 4},
    "goals": {"budget": 10},
    "learning": {"batch_size": 8, "updates_per_step": 1.0, "learning_rate": 0.02},
    "model": dict.fromkeys(["width", "state_size", "word_size", "node_size", "mixing_size"], 4)
    | {"vocabulary": 64, "graph_layers": 1, "head_layers": 1, "binding": 0},
}
LAYOUTS = {
    "main-with-parts-missing": {"model": {"relational": False, "whereabouts": False}},
    "sentences-and-candidates": {
        "model": {"reads_candidates": True, "tagger": False, "binding": 1, "bases": 2},
        "objective": {"kl_ramp": 0.5},
    },
    "relational-adjectives": {
        "model": {"sentences": False, "word_size": 6, "node_size": 2, "mixing_size": 0}
        | {"listed_names": False, "goal": False, "head_layers": 0}
    },
    "pooled-latent": {
        "objective": "ss",
        "model": {"named_objects": False, "text_encoder": "transformer", "attention": False}
        | {"latent_relations": 2, "marks": 3, "carry": False, "masked": True},
    },
}


def episode():
    """It opens both chests, and plays one command that is rejected."""
    env = Shed("test")
    text, info = env.reset(seed=0)
    steps = [[None, text, info["admissible_commands"]]]
    for command in [f"take {env.wanted}", *(f"open {chest}" for chest in env.tools)]:
        text, _, _, _, info = env.step(command)
        steps.append([command, text, info["admissible_commands"]])
    return steps


def behaviour(run, episodes):
    """What the agent plays, and what its model believes and expects, with and without lists."""
    world = ootd.load_world(run)
    alone = [[[command, text, None] for command, text, _ in steps] for steps in episodes]
    believed = list(beliefs(world, episodes + alone))
    return {
        "plays": choices(run, "dyna-q", episodes, text_alone=False),
        "states": [belief.states.flatten().tolist() for belief in believed],
        "outcomes": [outcomes(world, belief) for belief in believed],
    }


def record(out, config):
    for name, settings in LAYOUTS.items():
        config.write_text(tomli_w.dumps(merge(TINY, settings)))
        stop_in_mid_run(["train", "--env", "frozen_worlds:Shed", "--config", config], out / name)
        (out / name / ".lock").unlink(missing_ok=True)
        recorded = {"episodes": [episode()]} | behaviour(out / name, [episode()])
        text = json.dumps(
            json.loads(json.dumps(recorded), parse_float=lambda x: round(float(x), 5))
        )
        (out / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]), Path(scratch, "config.toml"))
