"""The speed table and its baselines. test_gpu_script.py runs the rows themselves."""

import json
import sys
from unittest import mock

import oracles
import pytest
import rows
import run
import torch
import torch_twins
import whole
from tables.common import measured

from ootd.ops import reference
from ootd.planning import lookahead

COMMITTED = {(row["name"], row["shape"]): row for row in measured("speed")}


def test_the_committed_table_has_every_row():
    assert [*COMMITTED] == [(row.name, row.shape) for row in rows.table("cpu")]


@pytest.mark.parametrize(
    ("name", "shapes", "alternatives"),
    [
        ("tree", whole.SHAPES, {"mctx, one root a call", "mctx, all roots at once"}),
        ("search", whole.SHAPES, {whole.TORCH_PATH}),
        ("update", ["paper"], {whole.REFERENCES, whole.PADDED}),
        ("heads_update", ["paper"], {whole.REFERENCES, whole.PADDED}),
    ],
)
def test_a_committed_ratio_is_against_the_fastest_alternative(name, shapes, alternatives):
    for row in (COMMITTED[name, shape] for shape in shapes):
        assert row["baselines_s"].keys() == alternatives
        assert row["ratio"] == pytest.approx(min(row["baselines_s"].values()) / row["ours_s"])


@pytest.fixture
def merge(monkeypatch):
    def merge(path, *words):
        flags = ["--json", str(path), "--merge", "--seconds", "0", "--rounds", "1"]
        monkeypatch.setattr(sys, "argv", ["run.py", *flags, "--only", *words])
        run.main()

    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: True)  # it would outlast the test
    return merge


@pytest.mark.slow
def test_without_mctx_the_tree_fails_and_keeps_its_row_while_others_are_replaced(
    tmp_path, merge, monkeypatch
):
    monkeypatch.setitem(sys.modules, "mctx", None)
    path = tmp_path / "speed.json"
    path.write_text(json.dumps([*COMMITTED.values()]))
    with pytest.raises(SystemExit, match="not measured: tree at run"):
        merge(path, "tree", "imagine", "run")
    pairs = zip(json.loads(path.read_text()), COMMITTED.values(), strict=True)
    assert [(new["name"], new["shape"]) for new, old in pairs if new != old] == [("imagine", "run")]


@pytest.mark.parametrize(
    ("words", "device", "complaint"),
    [
        (["serch"], "cpu", "no row serch"),
        (["plan", "large"], "cpu", "such a shape"),
        (["search"], "cuda", "another device"),
    ],
)
def test_a_mistake_leaves_the_file_alone(words, device, complaint, tmp_path, merge, capsys):
    path, content = tmp_path / "speed.json", [COMMITTED["act", "run"] | {"device": device}]
    path.write_text(json.dumps(content))
    with pytest.raises(SystemExit):
        merge(path, *words)
    assert complaint in capsys.readouterr().err
    assert json.loads(path.read_text()) == content


@pytest.mark.slow
def test_the_searchs_baseline_gets_as_many_leaves_in_a_call(monkeypatch):
    case, tree = whole.search_case("run", "cpu"), mock.Mock(wraps=lookahead.Tree)
    monkeypatch.setattr(lookahead, "Tree", tree)
    for work in (case.ours, *case.baselines.values()):
        work()
    assert [call.args[2].leaves for call in tree.call_args_list] == [whole.LEAVES] * 2


def twin_arguments(name):
    """With what the model passes and the kernels' rows do not, such as objects that are unknown."""
    torch.manual_seed(0)
    if name == "object_mlp":
        layers = map(torch.randn, [(3, 4, 5), (3, 5), (3, 5, 6), (3, 6)])
        return [torch.randn(40, 4), torch.randint(3, (40,)), *layers, torch.randn(40, 3), 0.1], {}
    values, offsets = torch.randn(7, 4), torch.tensor([0, 3, 7])
    if name == "attention":
        known, texts = torch.tensor([1, 0, 1, 0, 1, 1, 0]), torch.tensor([0, 5, 90])
        return [values, offsets, known, torch.randn(90, 4), texts, torch.randn(3, 4)], {}
    edges = torch.tensor([[0, 1, 2], [4, 0, 6]])
    keywords = {
        "complex_scores": {"added": edges, "added_logits": torch.tensor([-7.0, 9.0])},
        "complex_exact_loss": {"edges": edges},
        "complex_decode": {"threshold": 0.7, "previous": edges, "bonus": torch.full((2,), 9.0)},
    }
    return [values, offsets, torch.randn(2, 4), torch.randn(2)], keywords[name]


@pytest.mark.parametrize(
    "name", ["object_mlp", "attention", "complex_scores", "complex_exact_loss", "complex_decode"]
)
def test_a_padded_twin_agrees_with_the_reference(name):
    arguments, keywords = twin_arguments(name)
    plain = oracles.attention if name == "attention" else getattr(reference, name)
    found = getattr(torch_twins, name)(*arguments, **keywords)
    torch.testing.assert_close(found, plain(*arguments, **keywords))
