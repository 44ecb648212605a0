"""How right the shipped world model is under random play, through the public interface.

The games are level 4's `unseen`. Their true facts only judge the model, which never sees them.
"""

import argparse
import json
import random
from collections import Counter
from typing import Any

import torch
from outputs import add_json_flag

import ootd
from ootd.envs.textworld import cooking
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark
from ootd.files import write_whole
from ootd.store.run_folder import RunFolder
from ootd.text.schema import Graph

EPISODES, MOVES, KNOWABLE = 100, 100, 0.2


def placed_and_prepared(facts: Graph) -> Graph:
    relations, states = cooking.OBSERVABLE.relations, cooking.OBSERVABLE.told_on_change
    return frozenset(f for f in facts if f[1] in relations or (f[1] == "is" and f[2] in states))


def measure(world: ootd.WorldModel, env: TextWorldEnv, every_command: bool) -> dict[str, Any]:
    """With `every_command`, play also draws those that the model never considers."""
    draw, count = random.Random(0), Counter[str]()
    for seed in range(EPISODES):
        text, info = env.reset(seed=seed)
        belief, over = world.begin(text, info["admissible_commands"]), False
        for _ in range(MOVES):
            command = draw.choice(info["admissible_commands"] if every_command else belief.commands)
            step = world.imagine(belief, command)
            text, reward, over, _, info = env.step(command)
            belief = world.observe(belief, command, text, info["admissible_commands"])
            count.update(steps=1, no_false_fact=placed_and_prepared(belief.facts) <= info["facts"])
            if step.reveals < KNOWABLE:
                facts = step.belief.facts == belief.facts
                expected = round(step.reward), step.won > 0.5, step.lost > 0.5
                outcome = expected == (reward, info["won"], info["lost"])
                count.update(knowable=1, facts=facts, facts_and_outcome=facts and outcome)
                count.update(true_facts=step.belief.facts == info["facts"])
            if over:
                break
    of_all = {name: count[name] / count["steps"] for name in ("no_false_fact", "knowable")}
    names = "facts", "true_facts", "facts_and_outcome"
    return {"steps": count["steps"], **of_all, **{n: count[n] / count["knowable"] for n in names}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_json_flag(parser)
    path = parser.parse_args().json
    torch.set_num_threads(1)
    world = ootd.load_world("cooking")
    env = TextWorldEnv(
        obtain(benchmark(4, "unseen")), RunFolder.named("cooking").read_weights().config.memory
    )
    rows = {"considered": measure(world, env, False), "offered": measure(world, env, True)}
    print(text := json.dumps(rows, indent=2))
    if path:
        write_whole(path, text + "\n")


if __name__ == "__main__":
    main()
