"""Watch a belief change as a game goes on: python examples/watch_a_belief.py GAME.z8"""

import sys

import textworld

import ootd

world = ootd.load_world("cooking")
wanted = textworld.EnvInfos(admissible_commands=True, extras=["walkthrough"])
game = textworld.start(sys.argv[1], wanted)
state = game.reset()
belief = world.begin(state.feedback, state.admissible_commands)
print(f"The opening gives {len(belief.facts)} facts.")

for command in state["extra.walkthrough"]:
    state, _, _ = game.step(command)
    before = belief
    belief = world.observe(before, command, state.feedback, state.admissible_commands)
    print(f"\n> {command}")
    for sign, facts in [("+", belief.facts - before.facts), ("-", before.facts - belief.facts)]:
        for fact in sorted(facts):
            print(" ", sign, *fact)
    for fact in sorted(belief.goal - before.goal):
        print("  goal:", *fact)
