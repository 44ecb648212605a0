import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
import tyro
from matplotlib.image import imread

from ootd.errors import OotdError
from ootd.gridworld import fitting
from ootd.gridworld.command import GridworldFlags
from ootd.gridworld.pictures import bar_chart, path_gallery
from ootd.gridworld.settings import (
    TABLE_1,
    TASKS,
    GeneratorSettings,
    PlannerSettings,
    StudySettings,
)
from ootd.gridworld.study import bootstrap, run_study

ROOT = Path(__file__).parents[2]
TINY = ["--participants", "2", "--practice", "40", "--instances", "2"]


def command(*args):
    tyro.cli(GridworldFlags, args=[*TINY, *args]).run()


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def results():
    settings = StudySettings(participants=2, practice=900, generator=GeneratorSettings(instances=6))
    return run_study(settings, TABLE_1, Random(0))


def test_which_evaluation_states_each_representation_knows(results):
    known = [[r.evaluation.known.mean for r in results if r.representation == n] for n in TABLE_1]
    assert [[round(share) for share in row] for row in known] == [
        [0, 0, 0],
        [1, 0, 1],  # It sees no chains, but cannot tell a good device from a bad one either.
        [1, 1, 0],
        [1, 1, 1],
    ]


@pytest.mark.parametrize(("task", "limit"), list(zip(TASKS, range(3), strict=True)))
def test_a_task_separates_two_neighbouring_representations(results, task, limit):
    weaker, stronger = [result for result in results if result.task == task][limit : limit + 2]
    assert weaker.training.treasure.mean > weaker.evaluation.treasure.mean + 0.25
    assert stronger.evaluation.treasure.mean > weaker.evaluation.treasure.mean + 0.25


def test_the_bars_are_the_results(results):
    [*_, panel] = bar_chart(results).axes
    shares = [r.training.perfect for r in results[-4:]] + [
        r.evaluation.perfect for r in results[-4:]
    ]
    assert [bar.get_height() for bar in panel.patches] == [share.mean for share in shares]
    whiskers = [tuple(line[:, 1]) for each in panel.collections for line in each.get_segments()]
    assert whiskers == [(share.low, share.high) for share in shares]


def test_the_drawn_path_is_the_one_that_was_played(results):
    _, panel = path_gallery(results[-1:]).axes
    drawn = {(row, column) for line in panel.lines for column, row in line.get_xydata()}
    assert drawn == set(results[-1].example.evaluation[0].trail)


def test_an_interval_is_as_wide_as_the_standard_error_says():
    """100 fair coins: 0.5 give or take 1.96 * 0.05."""
    assert bootstrap([0, 1] * 50, Random(0)) == pytest.approx((0.5, 0.402, 0.598), abs=0.012)


def test_the_climb_finds_each_best_value_and_leaves_the_idle_ones():
    def score(planner):
        return -abs(planner.discount - 0.5) + planner.simulations - planner.action_cost

    start = PlannerSettings(action_cost=0.5, step_size=0.3)
    assert fitting.climb(start, score) == replace(
        start, discount=0.5, simulations=30, action_cost=0.001
    )


def test_the_search_mends_a_crippled_planner():
    settings = StudySettings(participants=2, generator=GeneratorSettings(instances=2))
    crippled = {"rule-based": PlannerSettings(simulations=1)}
    assert fitting.fit(settings, crippled, Random(0))["rule-based"].simulations > 1


def test_the_command_prints_and_saves_a_row_for_each_pair(capsys):
    command("--json", "out/rows.json", "--draw", "paths.png", "--bonus", "printed")
    rows = json.loads(Path("out/rows.json").read_text())
    pairs = [(row["task"], row["representation"]) for row in rows]
    assert pairs == [(task, name) for task in TASKS for name in TABLE_1]
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    printed = [words for words in lines if words and words[0] in TABLE_1]
    for row, (name, *cells) in zip(rows, printed, strict=True):
        shares = [part[key] for part in (row["training"], row) for key in ("treasure", "perfect")]
        means = [int(cell) / 100 for cell in cells if cell.isdigit()]
        assert name == row["representation"] and means == pytest.approx(shares, abs=0.0051)
        assert 0 <= row["treasure_interval"][0] <= row["treasure"] <= row["treasure_interval"][1]
        assert row["perfect"] <= row["treasure"] <= 1
        assert row["planner"]["bonus"] == "printed"
    assert imread("gridworld.png").std() > 0 and imread("paths.png").std() > 0


def test_the_study_uses_and_prints_what_the_search_found(monkeypatch, capsys):
    monkeypatch.setattr(fitting, "climb", lambda start, _: replace(start, discount=0.123))
    command("--search", "--json", "rows.json", "--chart", "chart.svg")
    rows = json.loads(Path("rows.json").read_text())
    assert {row["planner"]["discount"] for row in rows} == {0.123}
    assert capsys.readouterr().out.count("0.123") == 4


def test_the_seed_alone_decides_the_results():
    """Each process hashes strings differently, which must not reorder any choice."""
    script = (
        "import sys; from random import Random; from ootd.gridworld.study import *;"
        "from ootd.gridworld.settings import *;"
        "settings = StudySettings(2, 60, generator=GeneratorSettings(instances=2));"
        "print([r.row() for r in run_study(settings, TABLE_1, Random(sys.argv[1]))])"
    )

    def run(seed, hashing):
        environment = {**os.environ, "PYTHONHASHSEED": hashing}
        line = [sys.executable, "-c", script, seed]
        return subprocess.check_output(line, cwd=ROOT, env=environment)

    assert run("1", hashing="1") == run("1", hashing="2") != run("2", hashing="1")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--size", "5"], "raise size"),
        (["--participants", "1"], "participants must be an integer of at least 2"),
        (["--search-participants", "0"], "search_participants must be"),
        (["--early-exit-reward", "2"], "early_exit_reward must be from -1 to 1"),
        (["--chart", "chart.txt"], "must end in one of .png"),
        (["--draw", "gridworld.png"], "different files"),
        (["--json", "."], "cannot write"),
    ],
)
def test_a_bad_flag_is_refused_and_leaves_no_file(args, message):
    with pytest.raises(OotdError, match=message):
        command(*args)
    assert not os.listdir()


def test_the_table_in_the_docs_is_the_committed_result():
    lines = (ROOT / "docs/gridworld.md").read_text(encoding="utf-8").splitlines()
    rows = json.loads((ROOT / "bench/results/gridworld.json").read_text())
    table = [line.split("|")[1:-1] for line in lines if line.startswith("| object-")][: len(rows)]
    for row, (task, name, *cells) in zip(rows, table, strict=True):
        shares = [part[key] for part in (row["training"], row) for key in ("treasure", "perfect")]
        assert (task.strip(), name.strip()) == (row["task"], row["representation"])
        means = [int(cell.split()[0]) / 100 for cell in cells]
        assert means == pytest.approx([*shares, row["known"]], abs=0.0051)


def test_the_table_of_other_settings_is_the_committed_results():
    page = (ROOT / "docs/gridworld.md").read_text(encoding="utf-8")
    names = ["practice-0", "search", "bonus-printed", "early-exit-reward-0", "early-exit-reward-1"]
    folder = ROOT / "bench/results/gridworld-settings"
    columns = [json.loads((folder / f"{name}.json").read_text()) for name in names]
    for rows in zip(*columns, strict=True):
        cells = [f"{100 * row['treasure']:.0f} / {100 * row['perfect']:.0f}" for row in rows]
        assert f"| {rows[0]['task']} | {rows[0]['representation']} | {' | '.join(cells)} |" in page
