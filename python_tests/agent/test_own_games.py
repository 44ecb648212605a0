"""`--games`: folders as users keep them, and games that are not about cooking."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
import textworld
from own_games import make

import ootd
from ootd.cli import main
from ootd.errors import OotdError
from ootd.envs.textworld import domains, survey
from ootd.envs.textworld.environment import Play
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.cooking import SCHEMA
from ootd.envs.textworld.folders import find_splits
from ootd.envs.textworld.levels import benchmark
from ootd.envs.textworld.memory import MemorySettings
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder


@pytest.fixture(scope="module")
def hunts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my treasure hunts é")
    return [make("tw-treasure_hunter", "--level 1", seed, folder) for seed in range(1, 6)]


@pytest.fixture(scope="module")
def hunt_run(hunts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "hunt"
    flags = ["--preset", "smoke", "--env-steps", "200", "--games", hunts[0].parent]
    main(list(map(str, ["train", *flags, "--out", folder])))
    return folder


def copy(games, folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    for game in games:
        for file in (game, game.with_suffix(".json")):
            shutil.copy(file, folder / f"{prefix}{file.name}")
    return folder


def test_names_relations_and_the_task_come_from_the_games(hunts):
    game, told = survey.load(hunts[0])
    (treasure,) = {thing for thing, _, _ in told.telling.task}
    assert f"take {treasure}" in game.walkthrough[-1].lower()
    assert treasure in game.objective.lower()
    assert (treasure, "needs", "player") in Play(hunts[0], MemorySettings()).latest.graph
    domain = domains.of_any(hunts[:3], hunts[3:])
    assert {"locked", "eaten", "task"} <= {*domain.schema.constants}
    assert not {"sliced", "cookbook"} & {*domain.schema.constants, *domain.lexicon}
    assert treasure in domain.varying
    assert domain.trained < domain.lexicon


def test_a_folder_of_cooking_games_is_read_as_the_benchmark_is(game_cache):
    assert domains.of_any(obtain(benchmark(0, "train")[:2]), []).schema == SCHEMA


def test_a_flat_folder_is_split_by_seed_whatever_else_it_holds(hunts, tmp_path):
    copy(hunts, copy(hunts, tmp_path), prefix="again ")
    (tmp_path / "._1.z8").write_bytes(b"left by macOS")
    (tmp_path / "1.ulx").write_bytes(b"the same game, as an older TextWorld made it")
    splits = find_splits(tmp_path, 1, divide=True)
    seeds = {split: {game.stem[-1] for game in games} for split, games in splits.items()}
    assert [len(splits[split]) for split in ("train", "valid", "test")] == [6, 2, 2]
    assert sorted(seed for own in seeds.values() for seed in own) == list("12345")
    assert len(find_splits(tmp_path, 1, divide=False)["test"]) == 10


def test_folders_named_for_the_splits_are_taken_as_they_are(hunts, tmp_path):
    for split, games in {"train": hunts[:3], "valid": hunts[3:4], "test": hunts[4:]}.items():
        copy(games, tmp_path / split)
    found = find_splits(tmp_path, 1, divide=True)
    assert {split: [game.stem for game in found[split]] for split in found} == {
        "train": ["1", "2", "3"],
        "valid": ["4"],
        "test": ["5"],
    }


def stems(splits):
    return {split: [game.stem for game in games] for split, games in splits.items()}


@pytest.mark.parametrize(
    "names", ["Train val TEST", "training dev testing", "train_set Validation test-games"]
)
def test_the_splits_folders_may_be_spelt_as_people_spell_them(hunts, tmp_path, names):
    for name, games in zip(names.split(), [hunts[:3], hunts[3:4], hunts[4:]], strict=True):
        for game in games:
            copy([game], tmp_path / name / f"game {game.stem}")
    found = stems(find_splits(tmp_path, 1, True, pytest.fail))
    assert found == {"train": ["1", "2", "3"], "valid": ["4"], "test": ["5"]}


def test_games_at_any_depth_are_split_as_in_a_flat_folder(hunts, tmp_path):
    copy(hunts[:2], tmp_path / "some")
    copy(hunts[2:4], tmp_path / "more" / "and more")
    (tmp_path / "linked").symlink_to(copy(hunts[4:], tmp_path / ".elsewhere"))
    (tmp_path / "more" / "loop").symlink_to(tmp_path)
    flat = stems(find_splits(hunts[0].parent, 1, True))
    said = []
    assert stems(find_splits(tmp_path, 1, True, said.append)) == flat
    assert said == [f"The games of 3 folders, such as {tmp_path}/linked, are taken as one set."]


@pytest.mark.parametrize(
    ("taken", "left"),
    [
        ("train", "spare/5.z8"),
        ("valid", "dev/5.z8"),
        (".", "dev/5.z8"),
        (".", "Train/5.z8"),
        (".", "held out/5.z8"),
        ("train", "train/test/5.z8"),
    ],
)
def test_games_that_are_left_out_are_named(hunts, tmp_path, taken, left):
    copy(hunts[:3], tmp_path / taken)
    copy(hunts[4:], (tmp_path / left).parent)
    (tmp_path / "zork.z5").touch()
    said = []
    assert sum(map(len, find_splits(tmp_path, 1, True, said.append).values())) == 3
    assert said[0].startswith(f"Left out: {tmp_path / left} and 1 more.")


def test_a_game_in_capitals_is_scored_and_each_score_has_its_number_of_games(
    game_cache, tmp_path, capsys
):
    (game,) = obtain(benchmark(0, "valid")[:1])
    for ending in (".z8", ".json"):
        shutil.copy(game.with_suffix(ending), tmp_path / f"G0{ending.upper()}")
    main(["evaluate", "cooking", "--planner", "dyna-q", "--games", str(tmp_path)])
    shown = capsys.readouterr().out
    assert re.search(r"planner +games +score .*\n.*\n +test +dyna-q +1 +100.0", shown)
    assert "test, 1 game" in shown


def test_games_with_no_seeds_in_their_metadata_are_split_by_their_world(tmp_path):
    for seed, length in product((1, 2, 3), (1, 2)):
        options = textworld.GameOptions()
        options.seeds, options.nb_rooms, options.nb_objects, options.quest_length = (
            seed,
            2,
            4,
            length,
        )
        game = textworld.generator.make_game(options)
        assert "seeds" not in game.metadata
        game.save(tmp_path / f"{seed} with {length} moves.json")
        if length == 1:  # as if made by hand, and kept twice
            del game.metadata["uuid"]
            for name in ("by hand", "copied"):
                game.save(tmp_path / f"{seed} {name}.json")
    groups = defaultdict(list)
    for path in sorted(tmp_path.iterdir()):
        groups[survey.load(path)[1].seeds].append(path.stem)
    assert list(groups.values()) == [
        group
        for seed in "123"
        for group in (
            [f"{seed} by hand", f"{seed} copied"],
            [f"{seed} with 1 moves", f"{seed} with 2 moves"],
        )
    ]


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"seed": 1}, "the story has no"),
        ({"cut": True}, "it has 4 points, and the story has 3"),
        ({"open": False}, "'fridge' starts open, and in the story closed"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate cooking --games {}", "play {}/game.z8"])
def test_another_cooking_games_description_is_refused(
    game_cache, tmp_path, other, difference, command
):
    spec = benchmark(0, "valid")[0]
    own, wrong = obtain([spec, replace(spec, **other)])
    shutil.copy(own, tmp_path / "game.z8")
    shutil.copy(wrong.with_suffix(".json"), tmp_path / "game.json")
    with pytest.raises(SystemExit, match=f"game.json describes another game .*: {difference}"):
        main([word.format(tmp_path) for word in command.split()])


def test_a_story_that_textworld_did_not_make_is_refused(hunts, tmp_path):
    compiler = next(Path(textworld.__file__).parent.rglob("Compilers/inform6"))
    source = """Array line -> 99;
        [Main key; line->0 = 90; for (::) { print "What now?^"; @aread line 0 -> key; } ];"""
    (tmp_path / "x.inf").write_text(source)
    subprocess.run([compiler, "-v8", "x.inf", "x.z8"], cwd=tmp_path, check=True)
    shutil.copy(hunts[0].with_suffix(".json"), tmp_path / "x.json")
    with pytest.raises(SystemExit, match=r"x\.json describes another game"):
        main(["play", str(tmp_path / "x.z8")])


def test_gatas_layout_gives_the_levels_folders(hunts, tmp_path):
    for split in ("train_100", "valid", "test"):
        for number in (3, 5, 7, 9):
            copy(hunts[:4], tmp_path / split / f"difficulty_level_{number}")

    def places(level, split):
        return [f"{g.parent.name[-1]}/{g.stem}" for g in find_splits(tmp_path, level, True)[split]]

    assert places(2, "train") == ["7/1", "7/2", "7/3", "7/4"]
    assert places(5, "test") == ["3/1", "7/2", "5/3", "9/4"]
    with pytest.raises(OotdError, match="difficulty_level_1 holds no"):
        places(0, "train")


def test_a_run_on_a_folder_keeps_its_splits_when_the_folder_grows(
    hunts, hunt_run, tmp_path, monkeypatch
):
    results = json.loads((hunt_run / "results.json").read_text())
    assert (len(results["test"]), results["unseen"]) == (3, {})
    copy(hunts, hunts[0].parent, prefix="later ")
    monkeypatch.chdir(hunts[0].parent)
    (tmp_path / "same.toml").write_text('[games]\nfolder = "."')
    flags = ["--config", tmp_path / "same.toml", "--json", tmp_path / "out.json"]
    try:
        main(list(map(str, ["evaluate", hunt_run, *flags])))
    finally:
        for file in hunts[0].parent.glob("later *"):
            file.unlink()
    figures = json.loads((tmp_path / "out.json").read_text())
    assert figures["details"] == results["details"]
    assert figures["model"]["test"]["exact_graphs"] is not None


def test_a_run_may_be_told_that_its_games_have_moved(hunts, hunt_run, tmp_path):
    run, first = RunFolder(shutil.copytree(hunt_run, tmp_path / "run")), hunts[0].parent
    run.write_config(Config.resolve(run.read_config().to_dict(), {"games": {"folder": "moved"}}))
    with pytest.raises(OotdError, match=r"has games\.folder = "):
        run.read_config()
    first.rename(tmp_path / "away")
    try:
        assert run.read_config() == run.load_model()[1]
        assert run.read_config().games.folder.endswith("moved")
    finally:
        (tmp_path / "away").rename(first)


def test_an_agent_can_be_scored_on_a_folder_of_other_games(game_cache, tmp_path):
    folder = copy(obtain(benchmark(0, "valid")[:1]), tmp_path / "just one")
    flags = ["--planner", "dyna-q", "--games", folder, "--json", tmp_path / "out.json"]
    main(list(map(str, ["evaluate", "cooking", *flags])))
    assert (
        json.loads((tmp_path / "out.json").read_text())["details"]["test"]["dyna-q"]["score"] == 100
    )


def test_textworld_can_run_the_agent(game_cache, capsys):
    (game,) = obtain(benchmark(4, "valid")[:1])
    textworld.play(str(game), ootd.load("cooking").for_textworld())
    assert "Score 11/11" in capsys.readouterr().out


def test_under_textworld_the_agent_learns_a_new_games_names(hunts):
    agent = ootd.load("cooking", "dyna-q")
    textworld.play(str(hunts[0]), agent.for_textworld(), max_nb_steps=1, silent=True)
    opening = Play(hunts[0], MemorySettings()).latest.graph
    room_and_treasure = {thing for edge in opening if "player" in edge for thing in edge[::2]}
    assert room_and_treasure <= set(agent._player._seats[0].belief.names)


def empty(folder):
    for file in folder.iterdir():
        file.unlink()


def sorted_further_down(folder):
    copy(list(folder.glob("*.z8")), folder / "unpacked" / "train")
    for file in folder.glob("*.*"):
        file.unlink()


def without_quests(description):
    return json.dumps(json.loads(description) | {"quests": []}).encode()


def change(name, edit):
    return lambda folder: (folder / name).write_bytes(edit((folder / name).read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "is not a folder"),
        (empty, "holds no .z8 game"),
        (lambda folder: (folder / "1.z8").rename(folder / "1.ulx"), "1.ulx is Glulx"),
        (lambda folder: (folder / "2.json").unlink(), "2.json is missing"),
        (
            lambda folder: (
                shutil.copy(folder / "1.json", folder / "4.json")
                and shutil.copy(folder / "2.z8", folder / "4.z8")
            ),
            "4.json describes another game than 4.z8",
        ),
        (
            lambda folder: [own.rename(own.with_suffix(".z5")) for own in folder.glob("*.z8")],
            r"1.z5 is a .z5 story",
        ),
        (
            lambda folder: [
                copy([folder / "1.z8"], folder / name) for name in ("train", "val", "dev")
            ],
            "Both .*dev and .*val could be valid",
        ),
        (sorted_further_down, "in splits further down. Name .*games/unpacked"),
        (change("2.z8", lambda story: story[:5000]), "2.z8 is damaged"),
        (change("2.z8", lambda story: story[:9000] + b"\xff" * 9 + story[9009:]), "is damaged"),
        (change("2.z8", lambda story: b""), "2.z8 is damaged"),
        (change("3.json", lambda text: text[:100]), "3.json is no description"),
        (change("3.json", lambda text: b"[]"), "3.json is no description"),
        (change("3.json", without_quests), "maximum of 0 points"),
        (lambda folder: (folder / "3.z8").unlink(), "at least 3 seeds"),
        (lambda folder: copy([folder / "1.z8"], folder / "train"), "has no valid games"),
    ],
)
def test_a_bad_folder_gets_one_line_and_leaves_no_run(hunts, tmp_path, spoil, message):
    spoil(copy(hunts[:3], tmp_path / "games"))
    with pytest.raises(SystemExit, match=message) as stop:
        main(["train", "--games", str(tmp_path / "games"), "--out", str(tmp_path / "run")])
    assert "\n" not in stop.value.code
    assert not (tmp_path / "run").exists()
