"""Imagine the best and the worst command of a moment: python examples/two_futures.py GAME.z8"""

import sys

import textworld

import ootd

agent = ootd.load("cooking")
game = textworld.start(sys.argv[1], textworld.EnvInfos(admissible_commands=True))
state, done = game.reset(), False
while not done:
    chosen = agent.act(state.feedback, state.admissible_commands)
    belief = agent.belief
    assert belief
    steps = agent.world.imagine([belief] * len(belief.commands), belief.commands)
    futures = dict(zip(belief.commands, steps, strict=True))
    worst = max(futures, key=lambda command: futures[command].lost)
    if futures[chosen].reward > 0.5 and futures[worst].lost > 0.5 and belief.goal:
        for command in chosen, worst:
            step = futures[command]
            print(f"> {command}: reward {step.reward:.1f}, chance of losing {step.lost:.0%}")
            print("  then", sorted(step.belief.facts - belief.facts), "would hold")
            print("  and", sorted(belief.facts - step.belief.facts), "would not")
        break
    state, _, done = game.step(chosen)
