"""`--games`: folders as users keep them, and games that are not about cooking."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from itertools import product
from pathlib import Path

import pytest
import textworld
from own_games import make
from short_runs import brief_fit
from stand_ins import compiled, use_no_workers

import ootd
from ootd.cli import main
from ootd.envs.textworld import description, domains
from ootd.envs.textworld.cooking import SCHEMA
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.folders import find_splits
from ootd.envs.textworld.levels import benchmark
from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.settings.games import MemorySettings
from ootd.store.run_folder import RunFolder


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    use_no_workers(monkeypatch)


@pytest.fixture(scope="module")
def hunts(game_cache, made_once):
    def make_five(folder):
        for seed in range(1, 6):
            make("tw-treasure_hunter", "--level 1", seed, folder)

    return sorted(made_once("treasure hunts é", make_five).glob("*.z8"))


@pytest.fixture
def hunt_run(hunts, tmp_path):
    """A run on a copy of the hunts, which lies beside it in `my hunts é`."""
    config, games = tmp_path / "short.toml", copy(hunts, tmp_path / "my hunts é")
    config.write_text("env_steps = 12\ncheckpoints = 1\ngames.moves = 3\nsearch.simulations = 2")
    flags = ["--preset", "smoke", "--config", config, "--games", games]
    main(list(map(str, ["train", *flags, "--out", tmp_path / "run"])))
    return tmp_path / "run"


def opening_facts(game):
    return TextWorldEnv([game], MemorySettings()).reset(seed=0)[1]["facts"]


def copy(games, folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    for game in games:
        for file in (game, game.with_suffix(".json")):
            shutil.copy(file, folder / f"{prefix}{file.name}")
    return folder


def test_names_relations_and_the_task_come_from_the_games(hunts):
    game, told = description.load(hunts[0])
    (treasure,) = {thing for thing, _, _ in told.observable.task}
    assert f"take {treasure}" in game.walkthrough[-1].lower()
    assert treasure in game.objective.lower()
    assert (treasure, "needs", "player") in opening_facts(hunts[0])
    domain = domains.of_any(hunts[:3], hunts[3:])
    assert {"locked", "eaten", "task"} <= {*domain.schema.constants}
    assert not {"sliced", "cookbook"} & {*domain.schema.constants, *domain.lexicon}
    assert treasure in domain.varying
    assert domain.trained < domain.lexicon


def test_a_folder_of_cooking_games_is_read_as_the_benchmark_is(game_cache):
    assert domains.of_any(compiled(benchmark(1, "train")[:2]), []).schema == SCHEMA


def test_a_command_that_the_games_need_is_not_dropped(hunts, tmp_path):
    for file in copy(hunts, tmp_path / "games").glob("*.json"):
        game = json.loads(file.read_bytes())
        game["metadata"]["walkthrough"] = ["examine note", "take key"]
        file.write_text(json.dumps(game))
    given = {"games": tmp_path / "games", "agent": "random", "env_steps": 4}
    assert RunFolder(brief_fit(tmp_path / "a", None, **given)).read_config().commands.drop == (
        "look",
    )
    with pytest.raises(OotdError, match="drops 'examine note', which a training game needs"):
        brief_fit(tmp_path / "b", None, {"commands": {"drop": ["examine"]}}, **given)


def test_a_flat_folder_is_split_by_seed_whatever_else_it_holds(hunts, tmp_path):
    copy(hunts, copy(hunts, tmp_path), prefix="again ")
    (tmp_path / "._1.z8").write_bytes(b"left by macOS")
    (tmp_path / "1.ulx").write_bytes(b"the same game, as an older TextWorld made it")
    splits = find_splits(tmp_path, 1, divide=True)
    seeds = {split: {game.stem[-1] for game in games} for split, games in splits.items()}
    assert [len(splits[split]) for split in ("train", "valid", "test")] == [6, 2, 2]
    assert sorted(seed for part in seeds.values() for seed in part) == list("12345")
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
    (game,) = compiled(benchmark(1, "valid")[:1])
    for ending in (".z8", ".json"):
        shutil.copy(game.with_suffix(ending), tmp_path / f"G0{ending.upper()}")
    main(["evaluate", "cooking", "--planner", "dyna-q", "--games", str(tmp_path)])
    shown = capsys.readouterr().out
    assert re.search(r"planner +games +score .*\n.*\n +test +dyna-q +1 +100.0", shown)
    assert "test, 1 game" in shown


def test_games_with_no_seeds_in_their_metadata_are_split_by_their_world(tmp_path):
    for seed, length in product((1, 2), (1, 2)):
        options = textworld.GameOptions()
        options.seeds, options.quest_length = seed, length
        options.nb_rooms, options.nb_objects = 2, 4
        game = textworld.generator.make_game(options)
        assert "seeds" not in game.metadata
        game.save(tmp_path / f"{seed} with {length} moves.json")
        if length == 1:  # as if made by hand, and kept twice
            del game.metadata["uuid"]
            for name in ("by hand", "copied"):
                game.save(tmp_path / f"{seed} {name}.json")
    groups = defaultdict(list)
    for path in sorted(tmp_path.iterdir()):
        groups[description.load(path)[1].seeds].append(path.stem)
    assert list(groups.values()) == [
        group
        for seed in "12"
        for group in (
            [f"{seed} by hand", f"{seed} copied"],
            [f"{seed} with 1 moves", f"{seed} with 2 moves"],
        )
    ]


def another_seed(description):
    return json.loads(compiled(benchmark(1, "valid")[:2])[1].with_suffix(".json").read_bytes())


def another_point(description):
    next(quest for quest in description["quests"] if quest["reward"])["reward"] += 1
    return description


def an_open_fridge(description):
    (fridge,) = (key for key, info in description["infos"] if info["name"] == "fridge")
    for fact in description["world"]:
        if (fact["name"], fact["arguments"][0]["name"]) == ("closed", fridge):
            fact["name"] = "open"
    return description


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (another_seed, "the story has no"),
        (another_point, "it has 5 points, and the story has 4"),
        (an_open_fridge, "'fridge' starts open, and in the story closed"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate cooking --games {}", "play {}/game.z8"])
def test_another_cooking_games_description_is_refused(
    game_cache, tmp_path, other, difference, command
):
    (story,) = compiled(benchmark(1, "valid")[:1])
    shutil.copy(story, tmp_path / "game.z8")
    wrong = other(json.loads(story.with_suffix(".json").read_bytes()))
    (tmp_path / "game.json").write_text(json.dumps(wrong))
    with pytest.raises(SystemExit, match=f"game.json describes another game .*: {difference}"):
        main([word.format(tmp_path) for word in command.split()])


def test_a_story_that_textworld_did_not_make_is_refused(hunts, tmp_path, monkeypatch):
    monkeypatch.undo()  # such a story may crash its interpreter, so it gets a real worker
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
    assert [*results["test"]] == ["dyna-q", "mcts", "dyna-q+mcts", "dyna-q+rescue", "goal"]
    assert results["unseen"] == {}
    monkeypatch.chdir(copy(hunts, tmp_path / "my hunts é", prefix="later "))
    (tmp_path / "same.toml").write_text('[games]\nfolder = "."')
    flags = ["--config", tmp_path / "same.toml", "--json", tmp_path / "out.json"]
    main(list(map(str, ["evaluate", hunt_run, *flags])))
    figures = json.loads((tmp_path / "out.json").read_text())
    assert figures["details"] == results["details"]
    assert figures["model"]["test"]["exact_graphs"] is not None


def test_a_run_may_be_told_that_its_games_have_moved(hunt_run, tmp_path):
    run, moved = RunFolder(hunt_run), tmp_path / "moved"
    run.write_config(resolve(run.read_config().to_dict(), {"games": {"folder": str(moved)}}))
    with pytest.raises(OotdError, match=r"has games\.folder = "):
        run.read_config()
    (tmp_path / "my hunts é").rename(moved)
    assert run.read_config() == run.read_weights().config
    assert run.read_config().games.path.samefile(moved)


def test_an_agent_can_be_scored_on_a_folder_of_other_games(game_cache, tmp_path):
    folder = copy(compiled(benchmark(1, "valid")[:1]), tmp_path / "just one")
    flags = ["--planner", "dyna-q", "--games", folder, "--json", tmp_path / "out.json"]
    main(list(map(str, ["evaluate", "cooking", *flags])))
    assert (
        json.loads((tmp_path / "out.json").read_text())["details"]["test"]["dyna-q"]["score"] == 100
    )


def test_textworld_can_run_the_agent(game_cache, capsys):
    (game,) = compiled(benchmark(4, "valid")[:1])
    textworld.play(str(game), ootd.load("cooking").for_textworld())
    assert "Score 11/11" in capsys.readouterr().out


def test_under_textworld_the_agent_learns_a_new_games_names(hunts):
    agent = ootd.load("cooking", "dyna-q")
    textworld.play(str(hunts[0]), agent.for_textworld(), max_nb_steps=1, silent=True)
    opening = opening_facts(hunts[0])
    room_and_treasure = {thing for edge in opening if "player" in edge for thing in edge[::2]}
    assert room_and_treasure <= set(agent.belief.objects)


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
            lambda folder: [game.rename(game.with_suffix(".z5")) for game in folder.glob("*.z8")],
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
