"""`ootd probe`: what its heads are shown, how they are scored, and the files that it writes."""

import json
from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from scripted import ScriptedGames

from ootd.agents.world_model import WorldModel
from ootd.cli import main
from ootd.envs.episode import Episode
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.cooking import SCHEMA
from ootd.envs.textworld.domains import of_benchmark
from ootd.experiments.presets import resolve
from ootd.paper.probing.fitting import MEASURES, ProbeExample, fit, labelling, score
from ootd.paper.probing.study import is_of_domain
from ootd.paper.probing.traces import trace
from ootd.store.run_folder import RunFolder
from ootd.text.schema import Schema

LABELS = labelling(SCHEMA)


def views_of(steps, control=None, **tables):
    network, config = cottage.untrained(**tables)
    return trace(network, config.commands, [Episode(None, steps)], 0, control)[0]


@pytest.mark.parametrize("objective", ["os", "ss"])
def test_the_prior_is_shown_neither_the_text_nor_the_facts(objective):
    *earlier, last = cottage.steps()[:4]
    told = replace(last, text="The garden is burned.", reward=1, commands=("drop carrot",))
    blind = [replace(step, graph=frozenset()) for step in (*earlier, told)]
    first, second = (views_of(s, objective=objective)[-1] for s in ([*earlier, last], blind))
    torch.testing.assert_close(first.prior, second.prior)
    assert len(first.prior) == len(first.posterior) == len(second.posterior) - 1


@pytest.mark.parametrize("control", ["Real", "Random"])
def test_a_control_replaces_the_models_own_graph(control):
    steps = cottage.steps()
    at = -1 if control == "Real" else -2
    moved = [replace(s, graph=steps[1].graph) if s is steps[at] else s for s in steps]
    real, other = (views_of(each, control)[-1].prior for each in (steps, moved))
    assert not torch.equal(real, other)


def test_the_prior_imagines_a_move_even_if_the_model_expects_a_rejection():
    network, config = cottage.untrained()
    world, steps = WorldModel(network, config.commands), cottage.steps()
    views = trace(network, config.commands, [Episode(None, steps)], 0)[0]
    doubted = [view for view in views if world.imagine(view.before, view.step.action).works < 0.5]
    assert doubted
    assert not any(torch.equal(view.prior, view.before.states) for view in doubted)


def test_an_edge_to_an_object_that_the_prior_has_not_met_is_missed():
    opening_the_fridge = views_of(cottage.steps())[0]
    examples = [ProbeExample.of(opening_the_fridge, opening_the_fridge.prior, LABELS)] * 2
    assert fit([examples] * 3, SCHEMA, 80, 0)["g_upt"] == pytest.approx(200 / 3)


def test_the_scores_of_a_worked_example():
    kept, removed, added, missed, false = ([0, relation, 1] for relation in range(5))
    example = ProbeExample(
        None, None, np.array([kept, removed]), np.array([kept, added, missed]), True
    )
    said = np.array([kept, removed, added, false]), example.edges
    scores = score([example, example._replace(pays=False)], said, [True, True])
    assert scores == pytest.approx(
        {"g_gen": 1000 / 13, "g_upt": 75, "r_pred": 200 / 3, "exact_graphs": 50}
    )


def test_the_heads_find_what_states_hold_and_nothing_in_noise():
    views, torch_noise = views_of(cottage.steps()), torch.Generator().manual_seed(0)

    def examples():
        size = (len(view.after.objects) for view in views)
        return [
            ProbeExample.of(v, torch.randn(n, 8, generator=torch_noise), LABELS)
            for v, n in zip(views, size, strict=True)
        ]

    same = examples()
    assert fit([same] * 3, SCHEMA, 150, 0) == dict.fromkeys(MEASURES, 100)
    assert fit([same, examples(), examples()], SCHEMA, 50, 0)["exact_graphs"] == 0


def untrained_run(path, objective):
    (network, config), run = cottage.untrained(level=0, objective=objective), RunFolder(path)
    path.mkdir()
    run.write_config(config)
    run.write_weights(network.state_dict(), config, network.vocabulary, {})
    return run


def test_probing_writes_the_table_and_both_pictures(game_cache, tmp_path, capsys, monkeypatch):
    def copies_of_one_game(specs, report):  # each takes seconds to compile
        return obtain(specs[:1], report) * len(specs)

    monkeypatch.setattr("ootd.envs.textworld.game_set.obtain", copies_of_one_game)
    monkeypatch.setattr("ootd.paper.probing.study._WANDERING", (1, 4))
    runs = untrained_run(tmp_path / "$s^s$", "ss"), untrained_run(tmp_path / "supervised", "os")
    before, out = [run.weights.read_bytes() for run in runs], tmp_path / "out"
    flags = ["--games", "10", "--updates", "1", "--out", str(out)]
    main(["probe", *(str(run.path) for run in runs), *flags])
    table = json.loads((out / "probe.json").read_text())
    assert list(table["runs"]) == ["$s^s$", "supervised"]
    assert list(table["controls"]) == ["Random", "Real"]
    assert list(table["runs"]["$s^s$"]["posterior"]) == list(MEASURES)
    for picture in ("states.png", "graphs.png"):
        assert (out / picture).read_bytes().startswith(b"\x89PNG")
    assert "G-upt" in capsys.readouterr().out
    assert [run.weights.read_bytes() for run in runs] == before


@pytest.mark.parametrize("source", ["facts", "recipes", "none"])
def test_a_model_is_known_by_its_games_whatever_labels_it_had(source):
    config = resolve(
        {"objective": "os" if source == "facts" else "ss", "labels": {"source": source}}
    )
    cooking, other = of_benchmark([]), ScriptedGames().domain()
    vocabulary = cottage.network_for(config, cooking).vocabulary
    assert is_of_domain(vocabulary, cooking)
    assert not is_of_domain(vocabulary, other)


def test_a_model_that_learned_its_schema_is_known_by_its_names():
    known = replace(cottage.vocabulary(), schema=Schema(("at",), ("player",), (), (), learned=True))
    assert is_of_domain(known, of_benchmark([]))
    assert not is_of_domain(known, ScriptedGames().domain())
    assert not is_of_domain(
        RunFolder.named("household").read_weights().vocabulary, of_benchmark([])
    )


def test_fewer_games_than_can_be_divided_are_refused():
    with pytest.raises(SystemExit, match=r"--games must be .*from 10 to"):
        main(["probe", "cooking", "--games", "9"])
