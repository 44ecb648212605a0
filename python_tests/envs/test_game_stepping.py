"""Our adapter beside stock TextWorld."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
import textworld

from ootd.envs.textworld import cache, cooking, machine
from ootd.envs.textworld.environment import Play
from ootd.envs.textworld.levels import GameSpec, benchmark
from ootd.text.normalise import normalise


def walk_both(path, walks, moves=25):
    """Follow part of the walkthrough, all of it the first time, then wander. Gives the endings."""
    stock = textworld.start(str(path), textworld.EnvInfos(admissible_commands=True, facts=True))
    draw, walkthrough, endings = random.Random(0), cooking.walkthrough(path), []

    def check(step, state, score):
        facts = {
            (f.name, *("player" if a.type in ("P", "I") else a.name.lower() for a in f.arguments))
            for f in state.facts
        }
        assert set(ours.facts()) == facts
        assert normalise(step.text) == normalise(state.feedback)
        assert list(step.commands) == state.admissible_commands
        assert (score, step.max_score) == (state.score, state.max_score)
        assert (step.won, step.lost) == (state.won, state.lost)

    for walk in range(walks):
        planned = walkthrough[: draw.randrange(len(walkthrough)) if walk else None]
        ours = Play(path, None)
        step, score = ours.latest, 0
        check(step, stock.reset(), score)
        for command in [*planned, *[None] * moves]:
            step = ours.step(command or draw.choice([*step.commands, "xyzzy", "go up"]))
            score += step.reward
            check(step, stock.step(step.action)[0], score)
            if step.ended:
                endings.append("won" if step.won else "lost")
                break
    return endings


@pytest.mark.parametrize(
    "spec",
    [benchmark(4, "valid")[0], GameSpec(3, recipe=3, take=2, go=12, cook=True, drop=True)],
    ids=lambda spec: spec.name,
)
def test_a_cooking_game_steps_as_in_stock_textworld_to_either_ending(game_cache, spec):
    assert set(walk_both(*cache.obtain([spec]), walks=5)) == {"won", "lost"}


def test_a_game_with_locks_and_keys_steps_as_in_stock_textworld(tmp_path):
    path, maker = tmp_path / "simple.z8", Path(sys.executable).with_name("tw-make")
    flags = ["tw-simple", "--rewards", "dense", "--goal", "brief", "--seed", "1", "--output", path]
    subprocess.run([sys.executable, maker, *flags], check=True)
    assert walk_both(path, walks=3)[0] == "won"


def test_a_state_reached_by_another_way_is_answered_from_the_cache(game_cache):
    (path,) = cache.obtain([benchmark(0, "valid")[0]])
    stock = textworld.start(str(path), textworld.EnvInfos(score=True))
    winning = cooking.walkthrough(path)
    take = next(command for command in winning if command.startswith("take"))
    food, at = take.split(" from ")[0].removeprefix("take "), winning.index(take) + 1

    def misses_on(commands):
        before, ours = machine.answer.cache_info().misses, Play(path, None)
        stock.reset()
        score = 0
        for command in commands:
            step, state = ours.step(command), stock.step(command)[0]
            score += step.reward
            assert (normalise(step.text), score) == (normalise(state.feedback), state.score)
        assert step.won
        return machine.answer.cache_info().misses - before

    machine.answer.cache_clear()
    assert misses_on(winning) == len(winning)
    assert misses_on(["inventory", "inventory", *winning]) == 0  # and the last words count 2 more
    assert misses_on([*winning[:at], *[f"drop {food}", f"take {food}"] * 3, *winning[at:]]) <= 5
    assert misses_on(["xyzzy", *winning]) == 1 + len(winning)
