"""`ootd probe`: what its heads are shown, how they are scored, and the files that it writes."""

import json
from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from short_runs import BRIEF

from ootd.cli import main
from ootd.experiments.probing.fitting import MEASURES, Example, fit, score
from ootd.experiments.probing.traces import trace
from ootd.experiments.training import train
from ootd.envs.episode import Episode
from ootd.store.run_folder import RunFolder
from ootd.progress import Reporter


def views_of(steps, control=None, **tables):
    model, config, _ = cottage.untrained("smoke", **tables)
    return trace(model, config.commands, [Episode(None, steps)], 0, control)[0]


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


def test_an_edge_to_an_object_that_the_prior_has_not_met_is_missed():
    opening_the_fridge = views_of(cottage.steps())[0]
    examples = [Example.of(opening_the_fridge, opening_the_fridge.prior)] * 2
    assert fit([examples] * 3, 80, 0)["g_upt"] == pytest.approx(200 / 3)


def test_the_scores_of_a_worked_example():
    kept, removed, added, missed, false = ([0, relation, 1] for relation in range(5))
    example = Example(None, None, np.array([kept, removed]), np.array([kept, added, missed]), True)
    said = np.array([kept, removed, added, false]), example.edges
    scores = score([example, example._replace(pays=False)], said, [True, True])
    assert scores == pytest.approx(
        {"g_gen": 1000 / 13, "g_upt": 75, "r_pred": 200 / 3, "exact_graphs": 50}
    )


def test_the_heads_find_what_states_hold_and_nothing_in_noise():
    views, torch_noise = views_of(cottage.steps()), torch.Generator().manual_seed(0)

    def examples():
        size = (len(view.after.names) for view in views)
        return [
            Example.of(v, torch.randn(n, 8, generator=torch_noise))
            for v, n in zip(views, size, strict=True)
        ]

    same = examples()
    assert fit([same] * 3, 150, 0) == dict.fromkeys(MEASURES, 100)
    assert fit([same, examples(), examples()], 50, 0)["exact_graphs"] == 0


def test_probing_writes_the_table_and_both_pictures(smoke_run, tmp_path, capsys):
    unlabelled = RunFolder(tmp_path / "$s^s$")
    settings = {"objective": "ss", "env_steps": 12, "scored": ["dyna-q"]}
    train([BRIEF, settings], unlabelled, False, Reporter())
    before = (smoke_run / "weights.safetensors").read_bytes()
    flags = ["--games", "10", "--updates", "20", "--out", str(tmp_path / "out")]
    main(["probe", str(smoke_run), str(unlabelled.path), *flags])
    table = json.loads((tmp_path / "out" / "probe.json").read_text())
    assert list(table["runs"]) == [smoke_run.name, "$s^s$"]
    assert list(table["controls"]) == ["Random", "Real"]
    assert list(table["runs"]["$s^s$"]["posterior"]) == list(MEASURES)
    for picture in ("states.png", "graphs.png"):
        assert (tmp_path / "out" / picture).read_bytes().startswith(b"\x89PNG")
    assert "G-upt" in capsys.readouterr().out
    assert (smoke_run / "weights.safetensors").read_bytes() == before
    with pytest.raises(SystemExit, match="--games must be from 10"):
        main(["probe", "cooking", "--games", "9"])
