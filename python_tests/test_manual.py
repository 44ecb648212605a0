"""The docs and the examples say what is so."""

import json
import math
import os
import re
import runpy
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import settings_page
import torch
from courier import Courier
from short_runs import lines_of, train_scripted
from tables.common import figures
from tables.pages import DOCS, PAGES, filled

import ootd
from ootd import _C
from ootd.envs import transcripts
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.settings.config import Config
from ootd.settings.model import DYNAMICS, DynamicsKind
from ootd.settings.tables import flatten
from ootd.world.object_layers import Gaussian

ROOT = DOCS.parent
EXAMPLES = {
    "watch_a_belief.py": r"(?s)goal: .* is .*> prepare meal\n.*\+ meal in player",
    "two_futures.py": r"(?s)reward 1\.\d, chance of losing \d%.*chance of losing (9\d|100)%",
    "own_policy.py": r"11 of 11 points",
    "own_head.py": r"F1 on later episodes: (0\.[89]|1)",
}
"""What each prints."""
MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
every_page = pytest.mark.parametrize("path", MANUAL, ids=lambda path: path.name)


@pytest.fixture
def game(game_cache, tmp_path, monkeypatch):
    """`game.z8`, in the working directory."""
    (made,) = obtain(benchmark(4, "valid")[:1])
    for suffix in (".z8", ".json"):
        shutil.copy(made.with_suffix(suffix), tmp_path / f"game{suffix}")
    monkeypatch.chdir(tmp_path)


def test_the_manual_has_at_most_26_000_words():
    words = {path.name: len(path.read_text(encoding="utf-8").split()) for path in MANUAL}
    assert sum(words.values()) <= 26_000, words


def test_the_readme_leads_with_the_recorded_result_of_the_logs():
    lead, row = (ROOT / "README.md").read_text(encoding="utf-8")[:500], figures("found-logs")
    assert f"wins {row['won']} of ALFWorld's {row['games']} " in lead
    assert f"after {math.ceil(row['training']['minutes'])} minutes" in lead


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert {*re.findall(r"\(docs/([\w-]+\.md)", readme)} == {path.name for path in MANUAL[1:]}


@every_page
def test_the_tables_are_those_of_the_records(path):
    page = path.read_text(encoding="utf-8")
    assert ("<!-- table: " in page) == (path in PAGES)
    assert filled(page) == page, "Run python bench/suite.py --tables."


def test_the_settings_page_is_that_of_the_dataclasses():
    page = settings_page.PAGE.read_text(encoding="utf-8")
    assert settings_page.page() == page, "Run python scripts/settings_page.py."
    assert page.count("\n- **`") == len(flatten(Config().to_dict()))


def assert_prints_what_it_says(name, capsys):
    manual = (DOCS / name).read_text(encoding="utf-8")
    code, printed = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", manual, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize(
    "name",
    [
        "search.md",
        "kernels.md",
        "world-model.md",
        "text-alone.md",
        "goals.md",
        "checking.md",
    ],
)
def test_a_pages_code_prints_what_it_says(name, capsys):
    assert_prints_what_it_says(name, capsys)


def test_the_manuals_heuristic_finds_a_plan(capsys):
    _, code = re.findall(r"```python\n(.*?)```", (DOCS / "goals.md").read_text("utf-8"), re.S)
    exec(code, {})
    assert capsys.readouterr().out.endswith("'insert knife into fridge']\n")


def test_the_page_on_own_worlds_shows_an_info_of_its_example():
    shown = re.search(r"```python\n(.*?)```", (DOCS / "own-world.md").read_text("utf-8"), re.S)[1]
    exec(shown, names := {})
    courier = Courier("train")
    courier.reset(seed=0)
    courier.town, courier.towns, courier.visited = "rutete", ["rutete", "bakomi"], {"rutete"}
    courier.parcels, courier.where = ["mibaba"], {"mibaba": "rutete"}
    courier.wishes = {"mibaba": "tekoru"}
    assert {key: sorted(listed) for key, listed in courier.info().items()} == {
        key: sorted(listed) for key, listed in names["info"].items()
    }


def test_the_transcript_on_its_page_is_read(tmp_path):
    shown = re.search(r"```json\n(.*?)```", (DOCS / "transcripts.md").read_text("utf-8"), re.S)[1]
    (tmp_path / "log").write_text(shown)
    assert transcripts.read([tmp_path / "log"])[0].score() == 100


def test_the_python_pages_code_wins_a_game(game, capsys):
    assert_prints_what_it_says("python.md", capsys)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_is_short_and_shows_what_it_says(path, game, monkeypatch, capsys):
    assert len(path.read_text(encoding="utf-8").splitlines()) < 30
    monkeypatch.setattr(sys, "argv", [path.name, "game.z8"])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(EXAMPLES[path.name], capsys.readouterr().out)


@pytest.fixture
def simple_dynamics(monkeypatch):
    """The manual's file and its line, added for one test."""
    manual = (DOCS / "own-dynamics.md").read_text(encoding="utf-8")
    code, line = re.findall(r"```python\n(.*?)```", manual, re.S)
    module = types.ModuleType("ootd.world.simple")
    exec(code, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    ((name, kind),) = eval(f"{{{line}}}", {"DynamicsKind": DynamicsKind}).items()
    monkeypatch.setitem(DYNAMICS, name, kind)
    return module.SimpleDynamics


def test_the_manuals_dynamics_learns_and_plays_without_dropout(simple_dynamics, tmp_path):
    class Dropping(simple_dynamics):
        def read(self, *given):
            return torch.nn.functional.dropout(super().read(*given), 0.05, self.training)

    sys.modules["ootd.world.simple"].SimpleDynamics = Dropping
    brief = {"env_steps": 200, "scored": ["dyna-q"], "games": {"moves": 6}}
    train_scripted(tmp_path, brief, {"model": {"dynamics": "simple"}})
    first, last = (line["graph_loss"] for line in lines_of(tmp_path) if "graph_loss" in line)
    assert last < first / 2
    world = ootd.load_world(tmp_path)
    belief = world.begin("-= Hall =- You see a note.", ["read note"])
    assert world.imagine(belief, "read note").belief == world.imagine(belief, "read note").belief


def test_a_kind_of_dynamics_is_told_what_is_wrong_with_it(simple_dynamics, tmp_path, monkeypatch):
    chosen = {"env_steps": 20, "model": {"dynamics": "simple"}}
    narrow = Gaussian.point(torch.zeros(1, 2))
    monkeypatch.setattr(simple_dynamics, "posterior", lambda *_: narrow)
    with pytest.raises(ValueError, match=r"SimpleDynamics gave states of shape \(1, 2\)"):
        train_scripted(tmp_path / "os", chosen)
    DYNAMICS["simple"] = DYNAMICS["simple"]._replace(objective="ss")
    with pytest.raises(ootd.OotdError, match="SimpleDynamics is none"):
        train_scripted(tmp_path / "ss", chosen, {"objective": "ss"})


def apply_diff(diff, path):
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if line[0] != "+")
    new = "".join(line[1:] for line in lines if line[0] != "-")
    source = path.read_text(encoding="utf-8")
    assert source.count(old) == 1, f"{path.name} no longer has the manual's lines"
    path.write_text(source.replace(old, new), encoding="utf-8")


TRY_THE_EDIT = """
import sys, torch, ootd
from ootd.settings.model import ModelSettings
from ootd.world.world_network import WorldNetwork
shipped = ootd.load_world("cooking")
torch.manual_seed(0)
network = WorldNetwork(ModelSettings(), shipped._network.vocabulary).requires_grad_(False).eval()
for world in shipped, ootd.WorldModel(network, shipped._filter):
    for _ in range(2):
        print(world.begin(sys.argv[1]).states.tolist())
        world._network.dynamics.sentences.place += 1
"""


@pytest.mark.slow
def test_the_manuals_edit_to_the_reader_keeps_stored_weights_and_takes_effect(tmp_path):
    package = shutil.copytree(Path(ootd.__file__).parent, tmp_path / "ootd")
    diffs = re.findall(r"```diff\n(.*?)```", (DOCS / "architecture.md").read_text("utf-8"), re.S)
    files = ["world/reader.py", "world/reader.py", "store/migration.py"]
    for diff, file in zip(diffs, files, strict=True):
        apply_diff(diff, package / file)

    opening = "-= Kitchen =- You see a counter. On the counter is a knife."
    folders = [str(tmp_path), str(Path(_C.__file__).parent.parent), *sys.path]
    printed = subprocess.check_output(
        [sys.executable, "-c", TRY_THE_EDIT, opening],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
    )
    at_zero, moved, main, main_moved = map(torch.tensor, map(json.loads, printed.splitlines()))
    unedited = ootd.load_world("cooking").begin(opening).states
    assert (at_zero - unedited).abs().max() < 1e-3
    assert (moved - unedited).abs().max() > 0.1
    assert (main_moved - main).abs().max() > 0.1


@every_page
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@every_page
def test_the_source_files_that_a_page_names_exist(path):
    for name in re.findall(r"`([\w/]+/\w+\.py)`", path.read_text(encoding="utf-8")):
        is_to_be_written = name.endswith("/simple.py")
        assert is_to_be_written or (ROOT / name).exists() or (ROOT / "ootd" / name).exists()
