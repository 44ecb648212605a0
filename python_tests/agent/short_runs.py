"""Runs that take a few seconds."""

import json

BRIEF = {
    "preset": "smoke",
    "level": 0,
    "env_steps": 120,
    "checkpoints": 2,
    "games": {"moves": 3},
    "learning": {"imagine_after": 2, "episode_moves": 6},
}


def lines_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
