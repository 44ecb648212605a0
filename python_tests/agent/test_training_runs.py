"""Whole runs on real games, with the smoke preset."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace

import pytest
from short_runs import BRIEF, lines_of
from torch.utils._python_dispatch import TorchDispatchMode

from ootd import _C
from ootd.cli import main
from ootd.experiments.training import train
from ootd.settings.config import Config
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.replay import Replay
from ootd.store.run_folder import RunFolder
from ootd.progress import Reporter
from ootd.text.commands import RESTART


class Operators(TorchDispatchMode):
    """Collects the names of our operators that run."""

    def __init__(self):
        super().__init__()
        self.called = set()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        self.called.add(operator.name().removeprefix("ootd::"))
        return operator(*arguments, **(keywords or {}))


def test_the_smoke_run_learns(smoke_run):
    logged = [line for line in lines_of(smoke_run) if "graph_loss" in line]
    for name in ("graph_loss", "prior_graph_loss", "commands_loss"):
        assert logged[-1][name] < logged[0][name] / 10
    results = json.loads((smoke_run / "results.json").read_text())
    for split in ("test", "unseen"):
        played = results["details"][split]["dyna-q+mcts"]
        assert played["win_rate"] >= 50
        assert played["steps_to_win"] <= 10


def test_a_run_folder_holds_what_the_docs_promise(smoke_run):
    folder, config = (
        RunFolder(smoke_run),
        Config.resolve({"preset": "smoke", "level": 0, "env_steps": 1200}),
    )
    assert folder.read_config() == folder.load_model()[1] == config
    steps = [line["env_steps"] for line in lines_of(smoke_run)]
    assert steps == sorted(steps)
    results = json.loads(folder.results.read_text())
    assert results["env_steps"] == steps[-1] == config.env_steps
    assert results["wall_seconds"] > 0
    assert list(results["test"]) == list(results["unseen"]) == ["dyna-q", "mcts", "dyna-q+mcts"]


def test_a_run_goes_through_the_native_kernels_and_tree(game_cache, tmp_path, monkeypatch):
    searches, search = [], _C.mcts.search
    monkeypatch.setattr(_C.mcts, "search", lambda *given: searches.append(search(*given)))
    with Operators() as operators:
        train([BRIEF, {"env_steps": 40}], RunFolder(tmp_path), False, Reporter())
    kernels = {"object_mlp", "object_mlp_backward", "complex_exact_loss", "complex_decode"}
    assert kernels <= operators.called
    assert searches
    assert any("imagined_td_loss" in line for line in lines_of(tmp_path))


def test_the_paper_preset_trains_on_the_extractors_labels(game_cache, tmp_path, monkeypatch):
    replays, extend = defaultdict(list), Replay.extend
    guess = frozenset({("player", "is", "burned")})  # a fact of no game

    def recording(replay, steps):
        replays[replay] += steps.values()
        extend(replay, steps)

    def label(extractor, steps):
        return {seat: replace(step, graph=guess) for seat, step in real(extractor, steps).items()}

    real = ObjectExtractor.label
    monkeypatch.setattr(Replay, "extend", recording)
    monkeypatch.setattr(ObjectExtractor, "label", label)
    small = {
        "preset": "paper",
        "level": 0,
        "env_steps": 80,
        "checkpoints": 1,
        "games": {"train": 2, "held_out": 1, "moves": 2},
        "labels": {"extractor_games": 1, "extractor_updates": 3},
        "learning": {"batch_size": 8, "imagine_after": 2},
        "search": {"simulations": 8},
    }
    with Operators() as operators:
        results = train([small], RunFolder(tmp_path), False, Reporter())
    assert "complex_resampled_loss" in operators.called
    assert results["env_steps"] == 80
    assert lines_of(tmp_path)[0]["env_steps"] == 80
    pretraining, learning = (
        [s.graph for s in steps if s.action != RESTART] for steps in replays.values()
    )
    assert len(pretraining) == 20
    assert all(("player", "at", "kitchen") in graph for graph in pretraining)
    assert learning == [guess] * 60


def test_oo_dqn_imagines_nothing_and_is_scored_by_its_q(game_cache, tmp_path):
    results = train([BRIEF, {"agent": "oo-dqn"}], RunFolder(tmp_path), False, Reporter())
    assert list(results["test"]) == ["dyna-q"]
    assert not any("imagined_td_loss" in line for line in lines_of(tmp_path))


def test_evaluate_repeats_the_runs_scores_from_the_weights_alone(smoke_run, tmp_path, capsys):
    shutil.copy(smoke_run / "weights.safetensors", tmp_path)
    main(["evaluate", str(tmp_path), "--split", "test", "--json", str(tmp_path / "out.json")])
    figures = json.loads((tmp_path / "out.json").read_text())
    results = json.loads((smoke_run / "results.json").read_text())
    assert figures["details"]["test"] == results["details"]["test"]
    assert 0 < figures["model"]["test"]["commands_f1"] <= 1
    assert "exact graphs" in capsys.readouterr().out


def test_evaluate_takes_only_the_settings_of_play_from_a_config(smoke_run, tmp_path):
    def figures(settings):
        config, out = tmp_path / "config.toml", tmp_path / "out.json"
        config.write_text(f"{settings}\n[games]\nmoves = 2")
        flags = ["--split", "test", "--planner", "dyna-q", "--config", config, "--json", out]
        main(list(map(str, ["evaluate", smoke_run, *flags])))
        return json.loads(out.read_text())

    plain = figures("")
    assert plain["details"]["test"]["dyna-q"]["win_rate"] == 0  # no game is won in two moves
    assert figures("level = 4\n[memory]\nmarks = false") == plain
    with pytest.raises(SystemExit, match="no setting 'serach'"):
        figures("[serach]")
    with pytest.raises(SystemExit, match="--split needs"):
        main(["evaluate", str(smoke_run), "--split"])
