"""Store stopped runs of the main network: `python record_main.py FOLDER`.

As with `record.py`, run it once, with a release. `bench` and `python_tests` must be on PYTHONPATH.
"""

import json
import sys
import tempfile
from pathlib import Path

import tomli_w
from record import stop_in_mid_run
from record_layouts import behaviour, episode
from stored import beliefs

import ootd

STEPS = 600
TINY = {
    "env_steps": STEPS,
    "checkpoints": 2,
    "workers": 1,
    "scored": ["dyna-q"],
    "games": {"train": 30, "held_out": 4, "moves": 4},
    "goals": {"budget": 10},
    "learning": {"batch_size": 8, "updates_per_step": 1.0, "learning_rate": 0.01},
    "model": dict.fromkeys(["width", "state_size", "mixing_size"], 8)
    | {"vocabulary": 64, "graph_layers": 1},
}
ENVS = {"given-facts": "frozen_worlds:Shed", "found-facts": "frozen_worlds:ShedWithoutFacts"}


def believed(run, episodes):
    """The facts and the goal after each step."""
    return [
        [sorted(map(list, graph)) for graph in (belief.facts, belief.goal)]
        for belief in beliefs(ootd.load_world(run), episodes)
    ]


def record(out, config):
    config.write_text(tomli_w.dumps(TINY))
    for name, env in ENVS.items():
        run, episodes = out / name, [episode()]
        stop_in_mid_run(["train", "--env", env, "--config", config], run)
        (run / ".lock").unlink(missing_ok=True)
        recorded = {"episodes": episodes, "believed": believed(run, episodes)}
        text = json.dumps(recorded | behaviour(run, episodes))
        rounded = json.loads(text, parse_float=lambda x: round(float(x), 5))
        (out / f"{name}.json").write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]), Path(scratch, "config.toml"))
