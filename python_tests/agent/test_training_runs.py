"""Whole runs, and `ootd evaluate` on them."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace

import pytest
from short_runs import BRIEF, lines_of, train_scripted
from stand_ins import compiled, use_no_workers, use_scripted_games
from torch.utils._python_dispatch import TorchDispatchMode

from ootd import _C
from ootd.cli import main
from ootd.envs.textworld.levels import benchmark
from ootd.experiments.presets import resolve
from ootd.learning.replay import Replay
from ootd.paper.learning.labels import ExtractedLabels
from ootd.store.run_folder import RunFolder

BRIEFER = BRIEF | {"env_steps": 24, "checkpoints": 1, "search": {"simulations": 2}}


class Operators(TorchDispatchMode):
    """Collects the names of our operators that run."""

    def __init__(self):
        super().__init__()
        self.called = set()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        self.called.add(operator.name().removeprefix("ootd::"))
        return operator(*arguments, **(keywords or {}))


def assert_losses_fell(folder, factor):
    logged = [line for line in lines_of(folder) if "graph_loss" in line]
    for name in ("graph_loss", "prior_graph_loss", "commands_loss"):
        assert logged[-1][name] < logged[0][name] / factor


def test_ootd_train_learns_to_win_a_cooking_game(game_cache, tmp_path, monkeypatch):
    use_no_workers(monkeypatch)
    (game,) = compiled(benchmark(0, "train")[:1])
    for split in ("train", "valid", "test"):
        (tmp_path / "games" / split).mkdir(parents=True)
        for file in (game, game.with_suffix(".json")):
            shutil.copy(file, tmp_path / "games" / split)
    config, run = tmp_path / "short.toml", tmp_path / "my run é"
    config.write_text(
        """checkpoints = 3
        scored = ["dyna-q"]
        games.moves = 15
        [learning]
        episode_moves = 25
        imagine_after = 20
        seats = 2
        first_epsilon = 0.9
        updates_per_step = 0.18"""
    )
    flags = ["--preset", "smoke", "--env-steps", "1800", "--config", config, "--out", run]
    main(list(map(str, ["train", "--games", tmp_path / "games", *flags])))
    assert_losses_fell(run, 5)
    played = json.loads((run / "results.json").read_text())["details"]["train"]["dyna-q"]
    assert played["win_rate"] == 100


@pytest.mark.slow
def test_a_run_learns_to_win_games_that_it_never_saw(scripted_run):
    assert_losses_fell(scripted_run, 10)
    results = json.loads((scripted_run / "results.json").read_text())
    for split in ("test", "unseen"):
        played = results["details"][split]["dyna-q+mcts"]
        assert played["win_rate"] >= 50
        assert played["steps_to_win"] <= 10


def test_a_run_folder_holds_what_the_docs_promise(tmp_path):
    layers = BRIEFER, {"checkpoints": 2, "model": {"reward_unit": 1.0}}  # or the survey sets it
    folder, config = RunFolder(tmp_path), resolve(*layers)
    train_scripted(tmp_path, *layers)
    assert folder.read_config() == folder.read_weights().config == config
    steps = [line["env_steps"] for line in lines_of(tmp_path)]
    assert steps == sorted(steps)
    results = json.loads(folder.results.read_text())
    assert results["env_steps"] == steps[-1] == config.env_steps
    assert results["wall_seconds"] > 0
    assert list(results["test"]) == list(results["unseen"])
    assert list(results["test"]) == ["dyna-q", "mcts", "dyna-q+mcts", "dyna-q+rescue"]


def test_a_run_goes_through_the_native_kernels_and_tree(tmp_path, monkeypatch):
    searches, search = [], _C.mcts.search
    monkeypatch.setattr(_C.mcts, "search", lambda *given: searches.append(search(*given)))
    with Operators() as operators:
        in_torch = {"env_steps": 16, "scored": ["dyna-q+mcts"], "model": {"native": False}}
        train_scripted(tmp_path, BRIEFER, in_torch)
    kernels = {"object_mlp", "object_mlp_backward", "complex_exact_loss", "complex_decode"}
    assert kernels <= operators.called
    assert searches
    assert any("imagined_td_loss" in line for line in lines_of(tmp_path))


def test_the_paper_preset_trains_on_the_extractors_labels(tmp_path, monkeypatch):
    replays, extend = defaultdict(list), Replay.extend
    guess = frozenset({("player", "is", "painted")})  # a fact of no game

    def recording(replay, steps):
        replays[replay] += steps.values()
        return extend(replay, steps)

    def label(extractor, steps):
        return {n: replace(step, graph=guess) for n, step in real(extractor, steps).items()}

    real = ExtractedLabels.label
    monkeypatch.setattr(Replay, "extend", recording)
    monkeypatch.setattr(ExtractedLabels, "label", label)
    small = {
        "preset": "paper",
        "env_steps": 24,
        "scored": ["dyna-q"],
        "checkpoints": 1,
        "games": {"moves": 2},
        "labels": {
            "extractor_games": 1,
            "extractor_share": 0.25,
            "extractor_updates": 3,
            "encoder_updates": 2,
        },
        "learning": {"batch_size": 8, "imagine_after": 2, "updates_per_step": 0.2},
    }
    with Operators() as operators:
        results = train_scripted(tmp_path, small)
    assert "complex_resampled_loss" in operators.called
    assert results["env_steps"] == 24
    assert lines_of(tmp_path)[0]["env_steps"] == 24
    pretraining, learning = ([s.graph for s in steps if not s.opens] for steps in replays.values())
    assert len(pretraining) == 6
    assert all(("player", "at") in {fact[:2] for fact in graph} for graph in pretraining)
    assert learning == [guess] * 18


def test_oo_dqn_imagines_nothing_and_is_scored_by_its_q(tmp_path):
    results = train_scripted(tmp_path, BRIEFER, {"agent": "oo-dqn"})
    assert list(results["test"]) == ["dyna-q"]
    assert any("graph_loss" in line for line in lines_of(tmp_path))
    assert not any("imagined_td_loss" in line for line in lines_of(tmp_path))


@pytest.mark.parametrize("objective", ["os", "ss"])
def test_a_run_of_oo_dqn_is_played_as_it_was_scored(tmp_path, objective):
    results = train_scripted(tmp_path, BRIEFER, {"agent": "oo-dqn", "objective": objective})
    assert results["planner"] == RunFolder(tmp_path).read_planner() == "dyna-q"


@pytest.mark.slow
def test_evaluate_repeats_the_runs_scores_from_the_weights_alone(
    scripted_run, tmp_path, capsys, monkeypatch
):
    use_scripted_games(monkeypatch)
    shutil.copy(scripted_run / "weights.safetensors", tmp_path)
    main(["evaluate", str(tmp_path), "--split", "test", "--json", str(tmp_path / "out.json")])
    figures = json.loads((tmp_path / "out.json").read_text())
    results = json.loads((scripted_run / "results.json").read_text())
    assert figures["details"]["test"] == results["details"]["test"]
    assert 0 < figures["model"]["test"]["commands_f1"] <= 1
    assert "exact graphs" in capsys.readouterr().out


@pytest.mark.slow
def test_evaluate_takes_only_the_settings_of_play_from_a_config(
    scripted_run, tmp_path, monkeypatch
):
    use_scripted_games(monkeypatch)

    def figures(settings):
        config, out = tmp_path / "config.toml", tmp_path / "out.json"
        config.write_text(f"{settings}\n[games]\nmoves = 2")
        flags = ["--split", "test", "--planner", "dyna-q", "--config", config, "--json", out]
        main(list(map(str, ["evaluate", scripted_run, *flags])))
        return json.loads(out.read_text())

    plain = figures("")
    assert plain["details"]["test"]["dyna-q"]["win_rate"] == 0  # no game is won in two moves
    assert figures("level = 4\n[model]\nwidth = 8") == plain
    with pytest.raises(SystemExit, match="no setting 'serach'"):
        figures("[serach]")
    with pytest.raises(SystemExit, match="--split needs"):
        main(["evaluate", str(scripted_run), "--split"])
