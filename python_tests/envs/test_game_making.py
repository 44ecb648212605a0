import json
import random
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cooking_games import walkthrough
from stand_ins import compiled

from ootd.envs.textworld import cache
from ootd.envs.textworld.cooking import GameSpec
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark, spare
from ootd.errors import OotdError
from ootd.text.normalise import normalise


def test_the_splits_have_the_protocols_sizes_and_share_no_game():
    for level in range(6):
        splits = [benchmark(level, split) for split in ("train", "valid", "test", "unseen")]
        assert list(map(len, splits)) == [100, 20, 20, 20]
        assert len({spec for split in [*splits, spare(level, 50)] for spec in split}) == 210


def test_level_five_takes_a_quarter_from_each_of_four_levels():
    for split, each in [("train", 25), ("valid", 5), ("test", 5)]:
        mixed = set(benchmark(5, split))
        assert [len(mixed & set(benchmark(level, split))) for level in (1, 2, 3, 4)] == [each] * 4


def test_the_general_level_spans_the_generators_range_and_trains_on_no_held_out_game():
    train = benchmark("general", "train")
    sizes = {(recipe, take) for recipe in (1, 2, 3) for take in range(recipe + 1)}
    assert {(spec.recipe, spec.take) for spec in train} == sizes
    assert {spec.go for spec in train} == {1, 6, 9, 12}
    assert len({(spec.open, spec.cook, spec.cut, spec.drop) for spec in train}) == 16
    held_out = {
        spec.seed
        for level in (*range(6), "general")
        for split in ("valid", "test", "unseen")
        for spec in benchmark(level, split)
    }
    assert held_out.isdisjoint(spec.seed for spec in train)


def test_a_game_plays_as_the_one_that_tw_make_makes(game_cache, tmp_path):
    import textworld

    spec = benchmark(4, "valid")[0]
    flags = f"--recipe 3 --take 3 --go 6 --open --cut --cook --split train --seed {spec.seed}"
    stock, maker = tmp_path / "stock.z8", Path(sys.executable).with_name("tw-make")
    subprocess.run(
        [sys.executable, maker, "tw-cooking", *flags.split(), "--output", stock], check=True
    )
    (ours,) = compiled([spec])
    assert ours.is_relative_to(game_cache)

    def transcript(path):
        env = textworld.start(str(path), textworld.EnvInfos(admissible_commands=True))
        draw, seen = random.Random(0), []
        for planned in [walkthrough(stock), [None] * 40]:
            state = env.reset()
            for command in planned:
                state, score, done = env.step(command or draw.choice(state.admissible_commands))
                seen.append((state.feedback, state.admissible_commands, score))
                if done:
                    break
        return seen

    assert transcript(ours) == transcript(stock)
    assert max(score for *_, score in transcript(ours)) == 11


def test_this_textworld_makes_the_games_that_the_results_were_measured_on(game_cache):
    """The digest is of a game that TextWorld 1.7 made."""
    (game,) = compiled(benchmark(4, "valid")[:1])
    env = TextWorldEnv([game])
    text, info = env.reset(seed=0)
    steps = [(text, 0, False, False, info), *map(env.step, walkthrough(game))]
    told = json.dumps(
        [(normalise(text), info["admissible_commands"], reward) for text, reward, *_, info in steps]
    )
    assert zlib.crc32(told.encode()) == 4150096991


@pytest.mark.slow
def test_two_callers_at_once_leave_one_whole_game(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with ThreadPoolExecutor(2) as threads:
        (first,), (second,) = threads.map(cache.obtain, [[GameSpec(seed=7)]] * 2)
    assert first == second
    assert first.is_relative_to(tmp_path)
    assert walkthrough(first)[-1] == "eat meal"
    assert not list(cache.cache_folder().glob(".partial-*"))


@pytest.mark.slow
def test_games_can_be_made_under_an_ascii_locale(tmp_path, monkeypatch):
    """TextWorld reads its rules, which are UTF-8, in the locale's encoding."""
    variables = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for name, value in (variables | {"XDG_CACHE_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    (game,) = cache.obtain([GameSpec()])
    assert walkthrough(game)[-1] == "eat meal"


def test_a_failure_while_compiling_leaves_no_game(tmp_path, monkeypatch):
    import textworld.generator

    from ootd.envs.textworld.generation import make_game

    def interrupted(game, options):
        Path(options.path).write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(textworld.generator, "compile_game", interrupted)
    with pytest.raises(KeyboardInterrupt):
        make_game(GameSpec(), tmp_path / "game.z8")
    assert {file.suffix for file in tmp_path.iterdir()} <= {".lock"}


def test_a_platform_that_cannot_compile_games_is_told_what_to_do(tmp_path, monkeypatch):
    from ootd.envs.textworld.generation import make_game

    compilers = tmp_path / "share" / "inform7" / "Compilers"
    compilers.mkdir(parents=True)
    (compilers / "ni").write_bytes(b"\x7fELF for another processor")
    (compilers / "ni").chmod(0o755)
    monkeypatch.setenv("INFORM_HOME", str(tmp_path))
    with pytest.raises(OotdError, match=r"cannot compile games here .* on x86-64 Linux"):
        make_game(GameSpec(), tmp_path / "game.z8")


def test_the_tales_levels_have_the_flags_of_the_set_that_they_come_from():
    names = [benchmark(f"tales-{number}", "test")[0].name for number in (2, 4, 6, 8, 10)]
    assert [name.removesuffix("-train-56274") for name in names] == [
        "recipe1-take1-go1-open-cook",
        "recipe1-take1-go6-open",
        "recipe1-take1-go12-open",
        "recipe3-take3-go6-open",
        "recipe3-take3-go12-open-cook-cut",
    ]
