"""`--games`: folders as users keep them, and games that are not about cooking."""

import json
import shutil

import pytest
import textworld
from own_games import make

import ootd
from ootd.cli import main
from ootd.errors import OotdError
from ootd.games import domains, survey
from ootd.games.adapter import Play
from ootd.games.cache import obtain
from ootd.games.cooking import SCHEMA
from ootd.games.folders import find_splits
from ootd.games.levels import benchmark
from ootd.games.memory import MemorySettings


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
