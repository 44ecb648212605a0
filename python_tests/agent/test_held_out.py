"""No held-out score includes a game that the run has seen, whatever it is called."""

import json
import shutil
from pathlib import Path

import boxes
import pytest
from households import TASKS, write_game
from short_runs import brief_fit, remembered, results_of

from ootd.cli import main
from ootd.envs import transcripts
from ootd.envs.protocol import GameSet, games_of_files
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.envs.worlds import name_of
from ootd.experiments import held_out, provenance
from ootd.experiments.game_sets import open_games
from ootd.experiments.presets import resolve
from ootd.progress import Reporter
from ootd.store.run_folder import LEDGER, RunFolder
from ootd.store.state import State


def divided(env, **games):
    config = resolve({"games": {"env": name_of(env)} | games})
    return held_out.divide_for_training(open_games(config, env, Reporter()), config, {}, Reporter())


def seeds(division):
    return {split: [game.seed for game in games] for split, games in division.games.splits.items()}


def evaluated(tmp_path, *arguments):
    """The number of games under each name of a split."""
    out = tmp_path / "figures.json"
    flags = ["--planner", "dyna-q", "--scores-only", "--json", out]
    main(["evaluate", *map(str, [*arguments, *flags])])
    details = json.loads(out.read_bytes())["details"]
    return {split: scores["dyna-q"]["games"] for split, scores in details.items()}


def forget_the_ledger(run):
    """As in a run of the first release."""
    for path in (RunFolder(run).weights, RunFolder(run).checkpoint):
        tensors, data = State.load(path)
        del data[LEDGER]
        State(tensors, data).save(path)


def test_a_factory_that_ignores_its_split_gets_games_of_its_own_for_valid_and_test():
    division, env = divided(boxes.make), boxes.Boxes()
    games = {
        split: {(env.reset(seed=seed)[0], env.holder) for seed in chosen}
        for split, chosen in seeds(division).items()
    }
    assert [*map(len, seeds(division).values())] == [1000, 100, 100]
    assert len(set.union(*games.values())) == sum(map(len, games.values()))


def test_a_file_in_both_valid_and_test_is_not_scored_wherever_it_stands():
    names = {"train": "a", "test": "bcd", "valid": "aeb"}
    files = {split: [*map(Path, listed)] for split, listed in names.items()}
    games = GameSet(games_of_files(files), boxes.make, lambda game: game.name)
    splits = held_out.divide_for_training(games, resolve(), {}, Reporter()).games.splits
    kept = {split: "".join(game.name for game in splits[split]) for split in splits}
    assert kept == {"train": "a", "test": "cd", "valid": "eb"}


def test_five_games_behind_wrappers_are_five():
    assert seeds(divided(boxes.make_five)) == {"train": [2, 3, 4], "valid": [0], "test": [1]}


def test_splits_that_differ_keep_their_first_seeds():
    assert seeds(divided("courier:Courier", train=20, held_out=3))["test"] == [0, 1, 2]


def test_games_that_open_alike_are_told_apart_by_playing_them():
    chosen = seeds(divided(boxes.Hidden, train=6, held_out=2))
    assert chosen == {"train": [*range(6)], "valid": [6, 8], "test": [7, 9]}


def test_a_game_that_only_opens_like_one_of_training_is_held_out():
    class Twins(boxes.Boxes):
        def __init__(self, split):
            self.split = split

        def step(self, command):
            text, *rest = super().step(command)
            return f"{text} It is {self.split}.", *rest

    assert seeds(divided(Twins, train=6, held_out=2))["test"] == [0, 1]


def test_games_are_told_apart_although_most_commands_end_them():
    class Doors:
        def __init__(self, split):
            pass

        def reset(self, *, seed):
            self.seed = seed
            return "Doors.", {"admissible_commands": ["a", "b", "c", "d", "read note"]}

        def step(self, command):
            text = f"Note {self.seed}." if command == "read note" else "Gone."
            return text, 0, text == "Gone.", False, self.reset(seed=self.seed)[1]

    assert seeds(divided(Doors, train=6, held_out=1)) == {
        "train": [*range(6)],
        "valid": [6],
        "test": [7],
    }


@pytest.mark.parametrize("kind", [boxes.Boxes, boxes.FiveBoxes])
def test_a_change_to_the_environments_text_moves_no_game(kind, tmp_path):
    class Mended(kind):
        greeting = "Welcom."

        def reset(self, *, seed):
            text, info = super().reset(seed=seed)
            return f"{self.greeting} {text}", info

    run = RunFolder(brief_fit(tmp_path, Mended))
    config, chosen = run.read_config(), []
    for Mended.greeting in ("Welcom.", "Welcome."):
        ledger = provenance.ledger_of(run, config, Mended, Reporter())
        games = open_games(config, Mended, Reporter())
        chosen.append(seeds(held_out.divide(games, config, ledger, Reporter())))
    assert chosen[0] == chosen[1]
    assert not {*chosen[1]["train"]} & {*chosen[1]["test"]}


def test_an_environment_is_not_blamed_for_seeds_that_it_was_never_promised():
    class Listed(boxes.Boxes):
        def reset(self, *, seed):
            return super().reset(seed=range(10)[seed])

    chosen = seeds(divided(Listed, train=10, held_out=3))
    assert chosen == {"train": [*range(2, 10)], "valid": [0], "test": [1]}


def test_a_world_with_no_game_to_spare_is_scored_as_train(tmp_path, capsys):
    run = brief_fit(tmp_path / "run", "boxes:TwoGames")
    assert "no held-out score on test" in capsys.readouterr().err
    assert (results_of(run)["test"], [*results_of(run)["details"]]) == ({}, ["train"])
    assert [*evaluated(tmp_path, run, "--env", "boxes:TwoGames")] == ["train"]


@pytest.mark.parametrize("has_ledger", [True, False])
def test_evaluate_scores_a_runs_own_held_out_games_again(has_ledger, tmp_path):
    run, env, log = brief_fit(tmp_path / "run", boxes.make), boxes.make("train"), tmp_path / "log"
    if not has_ledger:
        forget_the_ledger(run)
    assert evaluated(tmp_path, run, "--env", "boxes:make", "--transcripts", log) == {"test": 2}
    scored = {episode.steps[0].text for episode in transcripts.read([log])}
    assert scored == {env.reset(seed=seed)[0] for seed in (9, 11)}  # after 8 of train, by turns


def test_logged_games_are_not_held_out_nor_are_those_of_the_model_that_a_run_starts_from(tmp_path):
    log, world = tmp_path / "log", ["--env", "boxes:make_five"]
    first = brief_fit(tmp_path / "first", "boxes:make_five")
    assert evaluated(tmp_path, first, *world, "--transcripts", log) == {"test": 1}
    of_logs = brief_fit(tmp_path / "of logs", None, transcripts=log)
    later = brief_fit(tmp_path / "later", None, transcripts=log, init=first)
    for run, split in [(of_logs, "test"), (later, "train")]:
        again = tmp_path / f"{split}.log"
        assert [*evaluated(tmp_path, run, *world, "--transcripts", again)] == [split]
    trained, scored = (
        {episode.steps[0].text for episode in transcripts.read([path])}
        for path in (log, tmp_path / "test.log")
    )
    assert not trained & scored


def test_a_log_of_the_test_games_leaves_a_level_no_test_score(game_cache, tmp_path):
    (few := tmp_path / "few.toml").write_text("games.held_out = 2\ngames.moves = 2")
    level, log = ["--level", 1, "--config", few, "--split"], tmp_path / "log"
    assert evaluated(tmp_path, "cooking", *level, "test", "--transcripts", log) == {"test": 2}
    run = brief_fit(tmp_path / "run", None, transcripts=log)
    assert evaluated(tmp_path, run, *level, "test") == {"train": 2}
    assert evaluated(tmp_path, run, *level, "valid", "test") == {"valid": 2}


@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_copy_of_the_training_folder_has_only_its_test_games(has_ledger, game_cache, tmp_path):
    for folder in ("mine", "copy"):
        (tmp_path / folder).mkdir()
        for number, game in enumerate(obtain(benchmark(1, "train")[:4])):
            for ending in (".z8", ".json"):
                shutil.copy(
                    game.with_suffix(ending), tmp_path / folder / f"{folder}{number}{ending}"
                )
    run = brief_fit(tmp_path / "run", None, games=tmp_path / "mine", agent="random")
    if not has_ledger:
        forget_the_ledger(run)
    (every := tmp_path / "every.toml").write_text("games.held_out = 9")
    assert evaluated(tmp_path, run, "--games", tmp_path / "copy", "--config", every) == {"test": 1}


def test_the_shipped_agent_knows_its_training_games(game_cache, tmp_path):
    for game in obtain([benchmark(4, "train")[0], benchmark(4, "valid")[0]]):
        for ending in (".z8", ".json"):
            shutil.copy(game.with_suffix(ending), tmp_path)
    assert evaluated(tmp_path, "cooking", "--games", tmp_path) == {"test": 1}


def test_a_household_is_the_same_game_in_another_wording(game_cache, tmp_path):
    pytest.importorskip("alfworld")
    first, second, third = TASKS
    for folder, task in {"train": first, "valid": second, "valid_seen": third}.items():
        write_game(tmp_path / "games" / folder / "new", task)
    write_game(tmp_path / "games" / "valid_seen" / "old", first, is_earlier=True)
    config = resolve({"games": {"env": "alfworld", "folder": str(tmp_path / "games")}})
    games = open_games(config, None, Reporter())
    (scored,) = held_out.divide_for_training(games, config, {}, Reporter()).games.splits["test"]
    assert "new" in scored.name


def test_training_plays_no_game_that_is_held_out(tmp_path):
    first = brief_fit(tmp_path / "first", boxes.FiveBoxes)
    later = brief_fit(tmp_path / "later", boxes.FiveBoxes, init=first)
    played = {step.text for step in remembered(first) + remembered(later)}
    openings = [boxes.Boxes().reset(seed=seed)[0].lower() for seed in range(5)]
    assert [opening in played for opening in openings] == [False, False, True, True, True]
