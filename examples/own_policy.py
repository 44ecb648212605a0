"""Play by imagining each command one step ahead: python examples/own_policy.py GAME.z8"""

import sys

import textworld

import ootd

world = ootd.load_world("cooking")
game = textworld.start(sys.argv[1], textworld.EnvInfos(admissible_commands=True))
state, done, played = game.reset(), False, list[str]()
belief = world.begin(state.feedback, state.admissible_commands)


def value(command: str, step: ootd.ImaginedStep) -> float:
    """Seek points, news and things to hold. Avoid losing, and tire of repeats."""
    held = sum(fact[1:] == ("in", "player") for fact in step.belief.facts)
    return 5 * step.reward - 50 * step.lost + 2 * step.reveals + held - played.count(command) / 4


while not done and state.moves < 100:
    steps = world.imagine([belief] * len(belief.commands), belief.commands)
    _, command = max(zip(map(value, belief.commands, steps), belief.commands, strict=True))
    played.append(command)
    state, _, done = game.step(command)
    belief = world.observe(belief, command, state.feedback, state.admissible_commands)
print(f"{state.score} of {state.max_score} points in {state.moves} moves")
