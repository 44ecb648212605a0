"""Play by imagining each command one step ahead: python examples/own_policy.py GAME.z8"""

import sys

import textworld

import ootd

world = ootd.load_world("cooking")
game = textworld.start(sys.argv[1], textworld.EnvInfos(admissible_commands=True))
state, done, seen = game.reset(), False, list[tuple[str, str, str]]()
belief = world.begin(state.feedback, state.admissible_commands)


def value(step: ootd.ImaginedStep) -> float:
    """Seek points, news, things to hold and facts that were seldom seen. Avoid losing."""
    novelty = max((1 / (1 + seen.count(f)) for f in step.belief.facts - belief.facts), default=0)
    held = sum(fact[1:] == ("in", "player") for fact in step.belief.facts)
    return 5 * step.reward - 50 * step.lost + 2 * step.reveals + held + novelty


while not done and state.moves < 100:
    steps = world.imagine([belief] * len(belief.commands), belief.commands)
    step, command = max(zip(steps, belief.commands, strict=True), key=lambda own: value(own[0]))
    seen += step.belief.facts - belief.facts
    state, _, done = game.step(command)
    belief = world.observe(belief, command, state.feedback, state.admissible_commands)
print(f"{state.score} of {state.max_score} points in {state.moves} moves")
