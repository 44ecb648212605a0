"""A ReAct loop that checks each command before it is played: python checked_react.py game.z8"""

import sys
from collections.abc import Callable

import textworld

import ootd


def play(world: ootd.WorldModel, game: str, ask: Callable[[str], str], moves: int = 50) -> bool:
    """`ask` is any function from a prompt to a command, such as a call of a language model."""
    env = textworld.start(game)
    state = env.reset()
    belief, history = world.begin(state.feedback), state.feedback
    for _ in range(moves):
        prompt = f"{history}\nKnown: {belief}\nAction: "
        command = ask(prompt)
        for _ in range(2):  # the model may be wrong, so the third answer is played unchecked
            verdict = world.check(belief, command)
            if verdict.chance >= 0.5:
                break
            prompt += f"{command}\nNot played. {verdict}\nAction: "
            command = verdict.instead or ask(prompt)
        state, _, done = env.step(command)
        belief = world.observe(belief, command, state.feedback)
        history += f"\nAction: {command}\nObservation: {state.feedback}"
        if done:
            break
    return bool(state.won)


if __name__ == "__main__":  # you stand in for the language model
    print("won" if play(ootd.load_world("cooking"), sys.argv[1], input) else "not won")
