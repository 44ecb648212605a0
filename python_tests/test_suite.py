"""bench/suite.py: its rows, its records and its verdict."""

import json
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
import ship_agent
import suite
from scoring import agents, catalogue, records, runner, training
from scoring.episodes import Move, Outcome, figures_of
from scoring.logs import Logs
from scoring.options import NotRun, Options
from scoring.report import Verdict
from scoring.rows import Evaluation, Played, RunScores, trainings_of
from scoring.runner import Result
from scoring.studies import SWEEP, studies
from tables import common, worlds

import ootd
from ootd.cli import main
from ootd.experiments.presets import resolve
from ootd.experiments.sweeps.grid import read_sweep
from ootd.store.run_folder import RunFolder

ROWS = catalogue.suite() | studies()
SPEED_AND_GRIDS = {"speed", "speed-avx2", "growth", "release", "gridworld"}


@dataclass(frozen=True)
class FixedGames:
    """Each game is its own score."""

    scores: tuple[float, ...]

    def find(self, options, limit):
        if not self.scores:
            raise NotRun("it has no games")
        return self.scores[:limit]

    def play(self, agent, game):
        if game < 0:
            raise ootd.OotdError("a broken game")
        return Outcome("game", game, game == 100, [Move("A hall.", "look", 0.5)])


@pytest.fixture
def run_suite(tmp_path, monkeypatch, capsys):
    """Runs it in this process, on rows with those scores and with records of its own."""
    monkeypatch.setattr(runner, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr("scoring.agents.load", lambda *_: None)
    monkeypatch.setattr(records, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(suite, "write_tables", lambda: None)
    monkeypatch.setattr(suite, "studies", dict)

    def run(*flags, **scores):
        rows = {name: Played("cooking", FixedGames(games)) for name, games in scores.items()}
        monkeypatch.setattr(catalogue, "suite", lambda *_: rows)
        monkeypatch.setattr(catalogue, "short_suite", lambda: rows)
        status = suite.main([*flags, "--runs", str(tmp_path / "runs")])
        lines = capsys.readouterr().out.splitlines()
        return status, {line.split()[0]: line for line in lines[1:] if line}

    return run


def test_a_row_under_its_record_is_marked_and_fails_the_suite(run_suite):
    assert run_suite("--record", easy=(100, 50), hard=(100, 100))[0] == 0
    assert run_suite(easy=(100, 100), hard=(100, 100))[0] == 0
    status, lines = run_suite(easy=(50, 100), hard=(100, 99))
    assert status == 1
    assert lines["hard"].endswith("FELL")
    assert "FELL" not in lines["easy"]


def test_the_short_form_has_a_record_of_its_own(run_suite):
    run_suite("--record", row=(100,))
    run_suite("--record", "--short", row=(50,), other=(100,))
    assert run_suite("--short", row=(50,))[0] == 0
    assert run_suite("--short", row=(40,))[0] == 1
    assert run_suite(row=(50,))[0] == 1


def test_a_record_of_other_games_is_not_compared(run_suite):
    run_suite("--record", row=(0, 100))
    status, lines = run_suite("--limit", "1", row=(0, 100))
    assert status == 0
    assert lines["row"].endswith("the record is of 2 games")


def test_a_failed_row_fails_the_suite_and_the_others_are_still_saved(run_suite, tmp_path):
    status, lines = run_suite(broken=(-1,), absent=(), fine=(100,))
    assert status == 1
    assert lines["broken"].endswith("FAILED: a broken game")
    assert [path.name for path in (tmp_path / "runs" / "records").iterdir()] == ["fine.json"]
    assert not (tmp_path / "results").exists()


def test_a_row_that_is_not_run_says_why_and_keeps_its_record(run_suite):
    run_suite("--record", row=(100,))
    status, lines = run_suite("--record", row=())
    assert status == 0
    assert lines["row"].endswith("not run: it has no games")
    assert run_suite(row=(0,))[0] == 1


def test_only_the_games_not_won_are_written(run_suite, tmp_path):
    run_suite("--lost", str(tmp_path / "lost"), row=(100, 25))
    (path,) = (tmp_path / "lost").iterdir()
    lost = json.loads(path.read_text())
    assert (lost["score"], lost["moves"][0]["command"]) == (25, "look")


@pytest.mark.parametrize(("score", "fell"), [(95.0, False), (94.9, True)])
def test_a_row_that_trains_may_lose_five_points(score, fell):
    figures = {"games": 20, "score": score, "training": {}}
    record = {"figures": {"games": 20, "score": 100.0}}
    assert Verdict(Result("row", figures), record).fell == fell


def test_a_score_does_not_fall_under_its_own_rounded_record(tmp_path):
    row, figures = ROWS["cooking-tales-6"], {"games": 3, "score": 200 / 3}
    kept = records.Records(tmp_path)
    kept.write("row", records.new_record("a command", row, "abc1234", figures))
    record = kept.read("row")
    assert (record["command"], record["commit"]) == ("a command", "abc1234")
    assert record["settings"]["games"]["level"] == "tales-6"
    assert not Verdict(Result("row", figures), record).fell


def test_moves_count_only_wins_and_times_count_every_game():
    quick, slow = Move("", "", 0.25), Move("", "", 2.0)
    figures = figures_of([Outcome("a", 100, True, [quick] * 3), Outcome("b", 50, False, [slow])])
    assert (figures["score"], figures["won"], figures["moves_to_win"]) == (75, 1, 3)
    assert (figures["slowest_move"], figures["slowest_game"]) == (2.0, "b")
    assert figures["agent_seconds"] == 2.75


def test_a_win_is_foreseen_above_four_fifths_and_only_wins_that_were_imagined_count():
    wins = [Outcome("a", 100, True, [], win_chance=chance) for chance in (0.0, 0.8, 0.81, 1.0)]
    loss = Outcome("b", 0, False, [])
    assert figures_of([*wins, loss])["wins_foreseen"] == 0.5
    assert "wins_foreseen" not in figures_of([loss, Outcome("c", 100, True, [])])


def test_a_loss_is_foreseen_above_a_half_and_a_game_that_runs_out_of_moves_is_none():
    losses = [Outcome("a", 0, False, [], loss_chance=chance) for chance in (0.0, 0.5, 0.51)]
    figures = figures_of([*losses, Outcome("b", 0, False, [])])
    assert (figures["lost"], figures["losses_foreseen"]) == (3, 1)


def listed(capsys, *words):
    assert suite.main(["--list", *words]) == 0
    return capsys.readouterr().out.split()


def test_a_name_selects_its_row_and_a_start_selects_several(capsys):
    assert listed(capsys, "cooking-tales-1") == ["cooking-tales-1"]
    assert len(listed(capsys, "cooking-tales", "cooking-tales-1")) == 10
    assert listed(capsys, "paper-ss-2-") == ["paper-ss-2-321", "paper-ss-2-666"]
    assert catalogue.select([], catalogue.suite(), studies()) == catalogue.suite()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["cookin-tales"], "No row's name starts with 'cookin-tales'"),
        (["--short", "train"], "No row's name"),
        (["--record", "--limit", "2"], "--record is not for"),
        (["--record", "cooking", "--agent", "run"], "--record is not for"),
        (["--record", "--heuristic", "ootd.planning:relaxed_plan"], "--record is not for"),
        (["--heuristic", "ootd.planning:guess"], "no attribute 'guess'"),
        (["--agent", "run"], "Name rows of cooking or household"),
        (["probe", "--limit", "2"], "takes no --limit"),
        (["--workers", "0"], "1 or more"),
        (["--alfworld", "no such folder"], "is no folder"),
    ],
)
def test_a_mistake_is_refused_before_any_work(words, complaint, capsys):
    with pytest.raises(SystemExit):
        suite.main(words)
    assert complaint in capsys.readouterr().err


def test_a_heuristic_reaches_the_agents(tmp_path, monkeypatch):
    monkeypatch.setattr(ootd, "load", lambda run, planner, heuristic: heuristic)
    options = Options(tmp_path, "", heuristic="statistics:mean")
    assert agents.load("cooking", None, False, options) is statistics.mean


def test_the_short_form_trains_nothing_and_plays_no_reported_game():
    for row in catalogue.short_suite().values():
        assert not trainings_of(row)
        assert (row.games.part if row.agent == "household" else row.games.split) == "valid"


def test_every_record_is_of_a_row_and_names_its_commit():
    names = {path.stem for path in records.RESULTS.glob("*.json")} - SPEED_AND_GRIDS - {"short"}
    assert names <= ROWS.keys()
    for name in names:
        record = records.Records(records.RESULTS).read(name)
        assert record["command"].split()[2] == name
        assert record["commit"] != "unknown"
    short = json.loads((records.RESULTS / "short.json").read_text())
    assert short.keys() <= catalogue.short_suite().keys()


def test_every_run_has_flags_and_settings_that_train_takes(tmp_path, monkeypatch):
    class Resolved(Exception):
        pass

    def train(layers, *_, **__):
        resolve(*layers)
        raise Resolved

    monkeypatch.setattr("ootd.experiments.fitting.train", train)
    monkeypatch.setattr("own_games.make_splits", lambda *_: None)
    monkeypatch.setattr(training.Training, "_make_transcripts", lambda *_: "logs.jsonl")
    monkeypatch.setattr(Logs, "gather", lambda *_: ["logs.jsonl"])
    monkeypatch.setattr(training, "call_ootd", lambda words, _: main([*map(str, words)]))
    runs = {}
    for row in ROWS.values():
        for run in trainings_of(row):
            assert runs.setdefault(run.name, run) == run, "Two runs have one folder."
    for run in runs.values():
        with pytest.raises(Resolved):
            run.run(Options(tmp_path, "abc1234", alfworld=tmp_path))


def test_a_run_on_alfworld_is_not_begun_without_its_games(tmp_path):
    with pytest.raises(NotRun, match="--alfworld"):
        ROWS["retrained-household-today-seen"].agent.run(Options(tmp_path, "abc1234"))
    assert not list(tmp_path.iterdir())


def test_a_run_on_logs_gets_so_many_episodes_and_chats_or_is_not_run(tmp_path):
    (tmp_path / "log").write_text('{"text": "Hi."}\n{"command": "wave", "text": "Done."}\n' * 5)
    for number in range(4):
        (game := tmp_path / "train" / "task" / f"trial {number}").mkdir(parents=True)
        (game / "gt_traj.json").write_text(str(number))
    options = Options(tmp_path, "abc1234", tmp_path, logs=tmp_path / "log")
    first, chats = Logs(experts=3, episodes=2).gather(tmp_path / "made", options)
    assert len(first.read_text().splitlines()) == 4
    assert len({chat.read_text() for chat in chats.iterdir()}) == 3
    for logs, given in [(Logs(experts=5), options), (Logs(), Options(tmp_path, "abc1234"))]:
        with pytest.raises(NotRun):
            logs.gather(tmp_path / "other", given)


def test_each_run_of_the_papers_sweep_is_a_row_and_they_all_have_one_budget():
    sweep = read_sweep(SWEEP)
    runs = [row.agent for name, row in ROWS.items() if name.startswith("paper-")]
    assert sorted(run.name for run in runs) == sorted(sweep)
    assert all(resolve(run.settings) == sweep[run.name] for run in runs)
    assert {config.env_steps for config in sweep.values()} == {60_000}


def test_a_finished_run_is_trained_again_only_for_its_own_scores(tmp_path, monkeypatch):
    run, calls = training.Training("run", "--level 0"), []
    options = Options(tmp_path, "abc1234")
    monkeypatch.setattr(runner, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr("scoring.agents.load", lambda *_: None)
    monkeypatch.setattr(RunScores, "measure", lambda *_: {})
    monkeypatch.setattr(Evaluation, "measure", lambda *_: {})

    def finish(words, log):
        calls.append("--resume" in words)
        folder = run.folder(options)
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").touch()
        results = {"env_steps": 9, "wall_seconds": 90, "seconds": {"making games": 30}}
        (folder / "results.json").write_text(json.dumps(results))

    monkeypatch.setattr(training, "call_ootd", finish)
    rows = {"played": Played(run, FixedGames((100,))), "measured": Evaluation(run, "")}
    list(runner.make_rows(rows, options, 1))
    later = Options(tmp_path, "def5678")
    result, _ = runner.make_rows(rows, later, 1)
    assert calls == [False]
    assert result.figures["training"] == {"env_steps": 9, "minutes": 1, "commit": "abc1234"}
    list(runner.make_rows({"scores": RunScores(run)}, later, 1))
    assert calls == [False, True]


def test_the_worlds_differ_only_in_their_budgets_and_harder_games_share_the_run():
    for stem, names in worlds.seeded_rows().items():
        for name, seed in zip(names, ("123", "321"), strict=True):
            run = ROWS[name].agent
            words = run.flags.split()
            flags = dict(zip(words[::2], words[1::2], strict=True))
            assert flags.keys() == {"--env", "--seed", "--env-steps"}
            assert (name, flags["--seed"]) == (f"{stem}-{seed}", seed)
            assert run.settings.keys() <= {"scored"}
            assert int(flags["--env-steps"]) <= 30_000
    small, large = ROWS["train-blocksworld-321"], ROWS["train-blocksworld-12-321"]
    assert small.agent == large.agent
    assert "teal block" in large.games.make().reset(seed=0)[0]
    assert ROWS["train-crafting-deep-123"].games.make().depth == 3


def test_one_run_of_a_level_plays_both_splits_both_ways_and_the_papers_run_scores_every_planner():
    def played(rows):
        chosen = [row for name, row in rows.items() if name.startswith("train-level-3")]
        assert all(row.agent == chosen[0].agent and row.games.level == 3 for row in chosen)
        return sorted((row.games.split, row.games.candidates) for row in chosen)

    assert played(ROWS) == [("test", False), ("test", True), ("unseen", False), ("unseen", True)]
    assert played(catalogue.suite("valid")) == [("valid", False), ("valid", True)]
    ours, papers = ROWS["train-level-3"].agent, ROWS["level-3-123"].agent
    assert ours.flags == papers.flags == "--level 3 --seed 123"
    assert papers.settings == {}


def test_a_run_of_the_suite_scores_one_planner_or_has_the_defaults():
    for name, row in catalogue.suite().items():
        for run in trainings_of(row):
            if name.startswith("found-"):
                assert run.settings == ({} if run.logs else {"labels": {"source": "found"}})
            elif name.startswith("train-level"):
                assert run == studies()[run.name].agent
            elif name.startswith("retrained-"):
                assert run.flags in ("--level general", "--env alfworld") and run.settings == {}
            elif "engine-room" in name:  # which has no goals
                assert run.settings == {}
            else:
                assert run.settings["scored"] == ["goal"]


def test_a_trained_rows_record_has_the_figures_of_its_runs_diagnosis(tmp_path):
    run, options = training.Training("run", ""), Options(tmp_path, "")
    kept = {"random_score": {"test": 4}, "works": {"text_alone": 1}, "broken_rules": 0}
    results = {"env_steps": 9, "wall_seconds": 60, "seconds": {"making games": 0}}
    run.folder(options).mkdir()
    content = json.dumps(results | {"diagnosis": kept | {"reading": {}}})
    (run.folder(options) / "results.json").write_text(content)
    assert run.figures(options) == {"env_steps": 9, "minutes": 1, "commit": None, **kept}


def test_the_table_of_worlds_has_a_mean_only_where_every_seed_has_a_record(tmp_path, monkeypatch):
    monkeypatch.setattr(common, "RESULTS", tmp_path)
    for name, won in {"go-to-local-123": 40, "go-to-local-321": 50, "coin-123": 50}.items():
        run = {"env_steps": 900, "works": {"text_alone": won / 50}, "broken_rules": 0}
        figures = {"games": 50, "score": 2 * won, "won": won, "moves_to_win": 7, "training": run}
        record = {"figures": figures | {"forward_imagined": won / 100}}
        records.Records(tmp_path).write(f"train-{name}", record)
    lines = worlds.worlds().splitlines()
    assert "| `train-go-to-local-` | 900 | 90.0 | 7.0 |" in lines
    assert lines[-1] == "`works` right, %: at least -. Broken rules: at most -. Forward, %: 45.0."
    assert "| `train-coin-` |" + " - |" * 3 in lines


def test_a_shipped_run_loads(tmp_path):
    run = RunFolder(Path(__file__).parent / "release" / "format-1-worlds" / "alfworld")
    ship_agent.ship(run, RunFolder(tmp_path))
    assert RunFolder(tmp_path).read_settings().games.folder == ""
    assert ootd.load(tmp_path).world
