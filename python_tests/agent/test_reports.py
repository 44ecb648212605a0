"""`ootd report`, on run folders with made-up scores."""

import csv
import json
import shutil

import numpy as np
import pytest
import tomli_w

from ootd.cli import main
from ootd.experiments.presets import resolve
from ootd.paper.report.writing import Report
from ootd.store.migration import in_format_1
from ootd.store.run_folder import RunFolder


@pytest.fixture
def run(tmp_path):
    def make(by_game, **settings):
        config = resolve(settings)
        folder = RunFolder(tmp_path / "runs" / str(len(list(tmp_path.glob("runs/*")))))
        folder.path.mkdir(parents=True)
        folder.write_config(config)
        score = float(np.mean(by_game))
        details = {"score": score, "score_by_game": by_game, "score_by_move": [0, score]}
        folder.write_results({"details": {"test": dict.fromkeys(config.planners, details)}})
        lines = [{"env_steps": config.env_steps * n // 2, "train": score * n / 2} for n in (1, 2)]
        folder.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return folder

    return make


def cells(tmp_path):
    return {line[0]: line[1:] for line in Report([tmp_path / "runs"], "test").scores()}


def test_seeds_are_averaged_and_gains_count_only_the_levels_that_dqn_has(run, tmp_path):
    run([50, 50], agent="dqn", level=1)
    for seed, score, device in [(1, 60, "cpu"), (2, 80, "cuda")]:
        run([score] * 2, agent="drqn", level=1, seed=seed, device=device)
    run([10, 10], agent="drqn", level=2)
    assert cells(tmp_path) == {
        "Agent": ["Level 1, 2 games", "Level 2, 2 games", "Gain over DQN"],
        "dqn": ["50.0 [62.5]", "- [32.0]", "+0.0 on 1 of 2 [+0.0]"],
        "drqn": ["70.0 (60 to 80) [58.8]", "10.0 [31.0]", "+20.0 (+10 to +30) on 1 of 2 [-3.7]"],
    }


def test_the_interval_over_games_is_the_binomial_one_and_gains_are_paired(run, tmp_path):
    run([0, 90] * 50, agent="dqn", env_steps=900)
    run([10, 100] * 50, agent="random", env_steps=900)
    table = cells(tmp_path)
    assert table["dqn"][0] == "45.0 (36 to 54) [62.5]"
    assert table["random"][1] == "+10.0"


def test_runs_of_unlike_settings_are_never_averaged(run, tmp_path):
    run([10], agent="oo-dqn", level=1)
    run([20], agent="oo-dqn", level=1, seed=2, env_steps=5_000)  # the budget of level 4
    run([30], agent="oo-dqn", level=4)
    run([40], agent="oo-dqn", level=1, seed=3, games={"moves": 7})
    run([50], agent="oo-dqn", level=1, seed=4, preset="smoke")
    run([60], level=1, objective="ss")
    run([70], level=1)
    scores = {
        name: [cell.split()[0] for cell in line[:2]] for name, line in cells(tmp_path).items()
    }
    assert scores["oo-dqn"] == ["10.0", "30.0"]
    assert scores["oo-dqn, 5,000 steps"] == ["20.0", "30.0"]
    assert scores["oo-dqn, games.moves = 7"] == ["40.0", "-"]
    assert scores["oo-dqn, smoke"] == ["50.0", "-"]
    assert (scores["SS: mcts"][0], scores["OS: mcts"][0]) == ("60.0", "70.0")


def test_a_gain_is_over_the_dqn_of_the_same_games_and_says_if_its_budget_differs(run, tmp_path):
    run([0], agent="dqn", env_steps=900, games={"moves": 7})
    for steps, score in [(4000, 10), (900, 30)]:
        run([score], agent="dqn", env_steps=steps)
    run([50], agent="random", env_steps=900)
    run([50], agent="oo-dqn", env_steps=3000)
    run([50], agent="drqn", preset="smoke")
    gains = {name: line[-1] for name, line in cells(tmp_path).items()}
    assert [gains[n] for n in ("random", "oo-dqn", "drqn, smoke")] == [
        "+20.0",
        "+40.0\N{DAGGER}",
        "-",
    ]
    assert Report([tmp_path / "runs"], "unseen").scores()[2][1:] == ["-", "-"]


def test_the_published_system_has_a_gain_over_the_usual_dqn_or_that_of_its_preset(run, tmp_path):
    run([30], agent="dqn")
    run([50], preset="paper", objective="ss")
    assert cells(tmp_path)["SS, paper: mcts"] == ["50.0 [70.0]", "+20.0 [+7.5]"]
    run([45], agent="dqn", preset="paper")
    assert cells(tmp_path)["SS, paper: mcts"][1] == "+5.0 [+7.5]"


def test_a_score_from_fewer_games_than_its_column_says_so(run, tmp_path):
    run([10] * 20, agent="dqn")
    run([20] * 20, agent="drqn")
    run([30], agent="random", games={"held_out": 1})
    assert [line[0] for line in cells(tmp_path).values()] == [
        "Level 1, 20 games",
        "30.0 on 1 game",
        "10.0 [62.5]",
        "20.0 [58.8]",
    ]


def test_what_cannot_be_counted_is_named(run, tmp_path):
    shutil.copytree(run([10]).path, tmp_path / "runs" / "copy")
    run([20], seed=1).results.unlink()
    run([30], seed=2).results.write_text("{")
    report = Report([tmp_path / "runs", tmp_path / "runs" / "0"], "test")
    assert [note.partition(":")[0] for note in report.notes] == [
        "2 is not finished.",
        "3 cannot be read",
        "copy repeats 0, seed and all.",
    ]
    assert report.budgets()[1] == ["OS", "7,000 (1)"]
    with pytest.raises(SystemExit, match="holds no run"):
        main(["report", str(tmp_path / "nowhere")])


def test_the_files_hold_the_figures_and_a_users_words_stay_text(run, tmp_path):
    for seed, score in [(1, 60), (2, 80)]:
        run([score], seed=seed, games={"folder": "/=a|<b>$\\x$"}, commands={"drop": ["$\\y$*"]})
    main(["report", str(tmp_path / "runs"), "--out", str(tmp_path / "out")])

    def rows(name):
        with (tmp_path / "out" / name).open(newline="") as file:
            return list(csv.reader(file))[1:]

    assert rows("scores.csv")[0][3:] == ["70.0", "60.0", "80.0", "", "2", "10000", "1"]
    assert [row[2:] for row in rows("training.csv")] == [
        ["5000.0", "35.0", "5.0"],
        ["10000.0", "70.0", "10.0"],
    ]
    assert rows("planning.csv")[-1][1:] == ["dyna-q+rescue", "100.0", "70.0", "10.0"]
    for name in ("scores", "training", "planning"):
        assert all(cell[0].isalpha() for row in rows(f"{name}.csv") for cell in row[:2])
    assert r"Games in /=a\|\<b\>\$\\x\$, 1 game |" in (tmp_path / "out" / "report.md").read_text()
    assert len(list((tmp_path / "out").glob("*.png"))) == 2


def test_a_page_keeps_all_but_its_report(run, tmp_path):
    run([60], agent="dqn")
    page, flags = tmp_path / "page.md", [str(tmp_path / "runs"), "--out", str(tmp_path / "a b")]
    page.write_bytes("Café\r\n<!-- report -->\r\nold\r\n<!-- end -->\r\nafter".encode("utf-8-sig"))
    main(["report", *flags, "--page", str(page)])
    text = page.read_text(encoding="utf-8")
    assert text.startswith("Café\n<!-- report -->\nScores on")
    assert text.endswith("(a%20b/training.png)\n\n<!-- end -->\nafter")
    page.write_text("<!-- report -->\n<!-- end -->\nmine\n<!-- end -->")
    main(["report", *flags, "--page", str(page)])
    assert page.read_text(encoding="utf-8").endswith(".png)\n\n<!-- end -->\nmine\n<!-- end -->")
    page.write_text("No markers.")
    with pytest.raises(SystemExit, match="needs the lines"):
        main(["report", *flags, "--page", str(page)])
    assert page.read_text() == "No markers."


def test_stored_runs_that_differ_in_a_removed_setting_are_kept_apart(run, tmp_path):
    for seed, rate, score in [(1, 0.05, 10), (1, 0.5, 60), (2, 0.5, 80)]:
        stored = in_format_1({"seed": seed, "learning": {"target_rate": rate, "fine_kinds": True}})
        run([score] * 2).config.write_text(tomli_w.dumps(stored))
    rows = [(label, row[0]) for label, row in cells(tmp_path).items() if label.endswith("dyna-q")]
    assert [("target_rate = 0.5" in label, cell[:4]) for label, cell in rows] == [
        (False, "10.0"),
        (True, "70.0"),
    ]
