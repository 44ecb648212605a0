"""Our adapter beside stock TextWorld."""

import random

import pytest
import textworld
from cooking_games import walkthrough
from own_games import make
from stand_ins import compiled

from ootd.envs.episode import Step
from ootd.envs.textworld import cooking, machine
from ootd.envs.textworld.cooking import GameSpec
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark
from ootd.settings.games import MemorySettings
from ootd.text.normalise import normalise


def play(env, command):
    return Step.answer(command, *env.step(command))


def walk_both(path, walks, moves=25):
    """Follow part of the walkthrough, all of it the first time, then wander. Gives the endings."""
    stock = textworld.start(str(path), textworld.EnvInfos(admissible_commands=True, facts=True))
    ours, draw, winning, endings = TextWorldEnv([path]), random.Random(0), walkthrough(path), []

    def check(step, state, score):
        facts = {
            (f.name, *("player" if a.type in ("P", "I") else a.name.lower() for a in f.arguments))
            for f in state.facts
        }
        assert set(ours.all_facts()) == facts
        assert normalise(step.text) == normalise(state.feedback)
        assert list(step.commands) == state.admissible_commands
        assert (score, step.max_score) == (state.score, state.max_score)
        assert (step.won, step.lost) == (state.won, state.lost)
        assert step.last == (state.won or state.lost)

    for walk in range(walks):
        planned = winning[: draw.randrange(len(winning)) if walk else None]
        step, score = Step.opening(*ours.reset(seed=0)), 0
        check(step, stock.reset(), score)
        for command in [*planned, *[None] * moves]:
            step = play(ours, command or draw.choice([*step.commands, "xyzzy", "go up"]))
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
    assert set(walk_both(*compiled([spec]), walks=5)) == {"won", "lost"}


def test_a_game_with_locks_and_keys_steps_as_in_stock_textworld(game_cache, tmp_path):
    path = make("tw-simple", "--rewards dense --goal brief", 1, tmp_path)
    assert walk_both(path, walks=3)[0] == "won"


def test_a_state_reached_by_another_way_is_answered_from_the_cache(game_cache):
    (path,) = compiled([benchmark(1, "valid")[0]])
    stock = textworld.start(str(path), textworld.EnvInfos(score=True))
    winning = walkthrough(path)
    take = next(command for command in winning if command.startswith("take"))
    food, at = take.split(" from ")[0].removeprefix("take "), winning.index(take) + 1

    def misses_on(commands):
        before, ours = machine.answer.cache_info().misses, TextWorldEnv([path])
        ours.reset(seed=0)
        stock.reset()
        score = 0
        for command in commands:
            step, state = play(ours, command), stock.step(command)[0]
            score += step.reward
            assert (normalise(step.text), score) == (normalise(state.feedback), state.score)
        assert step.won
        return machine.answer.cache_info().misses - before

    machine.answer.cache_clear()
    assert misses_on(winning) == len(winning)
    assert misses_on(["inventory", "inventory", *winning]) == 0  # and the last words count 2 more
    assert misses_on([*winning[:at], *[f"drop {food}", f"take {food}"] * 3, *winning[at:]]) <= 5
    assert misses_on(["xyzzy", *winning]) == 1 + len(winning)


def test_the_environment_has_gymnasiums_shape_and_gives_facts_only_if_asked(game_cache):
    games = compiled(benchmark(1, "valid")[:1])
    keys = {"admissible_commands", "goal", "won", "lost", "max_score"}
    for memory, expected in [(None, keys), (MemorySettings(), {*keys, "facts"})]:
        env = TextWorldEnv(games, memory)
        text, info = env.reset(seed=0)
        assert ("-= Kitchen =-" in text, info.keys()) == (True, expected)
        texts, rewards, terminated, truncated, infos = zip(
            *map(env.step, walkthrough(games[0])), strict=True
        )
        assert "You eat the meal" in texts[-1]
        assert sum(rewards) == info["max_score"] == 4
        assert terminated == (False,) * (len(texts) - 1) + (True,)
        assert not any(truncated)
        assert all(later.keys() == expected for later in infos)


def test_a_seed_chooses_the_game_and_a_reset_forgets_the_last(game_cache):
    env = TextWorldEnv(compiled(benchmark(1, "valid")[:2]), MemorySettings())
    first, second = env.reset(seed=0), env.reset(seed=1)
    assert first != second
    assert env.step("examine cookbook")[-1]["goal"]
    assert [env.reset(seed=seed) for seed in (1, 2)] == [second, first]


def test_the_goal_read_from_the_text_is_the_one_that_the_facts_record(game_cache):
    (game,) = compiled(benchmark(4, "valid")[:1])
    env, commands = TextWorldEnv([game], MemorySettings()), walkthrough(game)
    infos = [env.reset(seed=0)[1], *(env.step(command)[-1] for command in commands)]
    read = commands.index("examine cookbook") + 1
    assert [len(info["goal"]) for info in infos] == [0] * read + [9] * (len(infos) - read)
    for info in infos:
        assert info["goal"] == cooking.SCHEMA.goal_in(info["facts"])
        assert cooking.SCHEMA.recorded(info["goal"]) <= info["facts"]
