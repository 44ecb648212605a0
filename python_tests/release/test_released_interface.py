"""What the manual (README.md and docs/) shows to programs, and no more.

A program that follows a release's manual keeps working, and all else may change. So an entry leaves
these lists only with an upgrade step in CHANGELOG.md. The modules of docs/own-dynamics.md are not
here, as that page is about changing `ootd` itself.
"""

import inspect
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w

import ootd
from ootd.cli import main
from ootd.settings.config import Config, removed_presets, removed_settings
from ootd.settings.tables import flatten, nested

ROOT = Path(__file__).parents[2]
LEVELS = "0,1,2,3,4,5,general,tales-2,tales-4,tales-6,tales-8,tales-10"
PRESETS = "default,paper,smoke"
AGENTS = "ootd,oo-dqn,dqn,drqn,drqn+,kg-a2c,gata-gtp,gata-og,gata-coc,random"
WORLDS = "alfworld,twc,coin,mapreader"
FLAGS = {
    "train": f"""level={LEVELS} games env transcripts init objective=os,ss preset={PRESETS}
        agent={AGENTS} seed env-steps text-alone device=cpu,cuda config out resume tensorboard""",
    "evaluate": f"""level={LEVELS} games env split=train,valid,test,unseen text-alone config
        scores-only transcripts goals""",
    "play": "env text-alone human html transcripts goal",
    "check": "json html episode",
    "mcp": "",
    "probe": "out",
    "sweep": "out env ray cpus jobs retries dry-run",
    "report": "out split=test,unseen page",
    "games": "",
    "gridworld": """seed json chart draw search search-participants participants practice
        draw-agent=baseline,object-features,relational-categories,rule-based early-exit-reward
        instances size empty-probability bonus=printed lapse""",
    "info": "",
}
"""Each command's flags, with the values of those that have a choice."""

_BY_THEMSELVES = f"""
    level={LEVELS} preset={PRESETS} agent={AGENTS}
    init=cooking,household seed=1 env_steps=9 checkpoints=2 stop_after=0 keep=best,last
    device=cpu,cuda threads=2 workers=2 patience=9 tensorboard=True objective=os,ss
    scored=[],[dyna-q],[mcts],[dyna-q+mcts],[dyna-q+rescue],[goal]

    games.folder=games games.train=9 games.held_out=9 games.validated=0 games.moves=9
    games.text_alone=True games.parameters=numLocations=5

    commands.drop=[look] commands.keep=[look]

    variety.alone=0.5 variety.padded=0.5 variety.replaced=0.5

    labels.source=facts,extractor labels.extractor_games=9 labels.extractor_share=0.5
    labels.extractor_updates=9 labels.encoder_updates=9

    model.network=main,published,no-attention model.stored_layout=[]
    model.dynamics=graph model.native=False model.width=8 model.state_size=8 model.vocabulary=99
    model.graph_layers=1 model.hide_identity=0.5 model.swap_identity=0.5 model.least_chance=0.1
    model.reward_unit=2.0 model.mixing_size=9
    model.object_weights=shared+own,own,shared model.head_layers=1

    objective.kind=os,ss objective.graph_loss=exact,resampled objective.kl_weight=0.5
    objective.prior_graph_weight=0.5
    objective.rollouts=0.5

    learning.rewards=False learning.updates_per_step=0.5 learning.head_updates=1
    learning.batch_size=9 learning.learning_rate=0.5 learning.weight_decay=0.5
    learning.word_dropout=0.5 learning.imagined=0 learning.imagine_after=9 learning.curious=False
    learning.first_epsilon=0.9 learning.final_epsilon=0.5 learning.seats=9 learning.episode_moves=9

    baseline.mentions=True baseline.outcome_heads=True

    incentives.discovery_bonus=0.5 incentives.winning_bonus=0.5 incentives.losing_penalty=0.5
    incentives.repeat_penalty=0.5 incentives.most_risk=0.5

    search.simulations=9 search.leaves=9 search.exploration=0.9 search.discount=0.5
    search.virtual_loss=0.5 search.max_depth=9 search.backup=mean,sarsa,max search.trace_decay=0.9
    search.step_size=0.9 search.normalise=True

    rescue.after=4

    goals.read=True goals.budget=9 goals.most_risk=0.5
"""
SETTINGS = {
    "": _BY_THEMSELVES,
    "objective = 'ss'": "labels.source=recipes,none model.dynamics=latent "
    "model.network=earlier,sentences",
    "preset = 'paper'": "model.mixing_size=0 model.head_layers=0",
    "games.transcripts = ['transcript.jsonl']": "games.env=none",
    "games.env = 'none'": "games.transcripts=[transcript.jsonl]",
}
"""Each setting with a value, or with every value of a choice, under any config that it needs."""

_GRAPHS = "states, offsets, relations, bias"
_EXTRAS = "previous=None, bonus=None, added=None, added_logits=None"
OPERATORS = {
    "object_mlp": "inputs, slots, hidden_weight, hidden_bias, output_weight, output_bias, "
    "noise=None, min_scale=1e-3",
    "complex_scores": f"{_GRAPHS}, *, {_EXTRAS}",
    "complex_exact_loss": f"{_GRAPHS}, edges, *, {_EXTRAS}",
    "complex_resampled_loss": f"{_GRAPHS}, edges, *, seed, ratio=1.0, importance=False, " + _EXTRAS,
    "complex_decode": f"{_GRAPHS}, *, {_EXTRAS}, threshold=0.0",
}
NAMES = {
    "ootd.OotdError": None,
    "ootd.fit": "*, level=..., games=..., env=..., transcripts=..., init=..., objective=..., "
    "preset=..., agent=..., seed=..., env_steps=..., device=..., config=..., out=..., resume=..., "
    "text_alone=..., tensorboard=..., quiet=...",
    "ootd.load": "run, planner=..., *, device=...",
    "ootd.Agent.reset": "self, names=(), goal=None, belief=None",
    "ootd.Agent.act": "self, text=None, commands=None, played=None",
    "ootd.Agent.for_textworld": "self, goal=None",
    "ootd.Agent.world": None,
    "ootd.Agent.belief": None,
    "ootd.Agent.beliefs": None,
    "ootd.load_world": "run, *, device=...",
    "ootd.WorldModel.begin": "self, opening, commands=None, names=()",
    "ootd.WorldModel.observe": "self, belief, command, text, commands=None, names=(), "
    "rejected=None",
    "ootd.WorldModel.imagine": "self, belief, command",
    "ootd.WorldModel.check": "self, belief, command",
    "ootd.WorldModel.plan": "self, belief, goal=None, *, budget=4000, most_risk=0.1",
    "ootd.Belief.facts": None,
    "ootd.Belief.goal": None,
    "ootd.Belief.commands": None,
    "ootd.Belief.objects": None,
    "ootd.Belief.states": None,
    **{
        f"ootd.Verdict.{part}": None
        for part in ("chance", "missing", "blocking", "unknown", "unfit", "first", "instead")
    },
    "ootd.ImaginedStep.belief": None,
    "ootd.ImaginedStep.works": None,
    "ootd.ImaginedStep.reward": None,
    "ootd.ImaginedStep.won": None,
    "ootd.ImaginedStep.lost": None,
    "ootd.ImaginedStep.reveals": None,
    **{f"ootd.ops.{name}": arguments for name, arguments in OPERATORS.items()},
    **{f"ootd.ops.reference.{name}": arguments for name, arguments in OPERATORS.items()},
    "ootd.ops.build_info": "",
    "ootd.planning.search": "trees, model, penalties=...",
    "ootd.planning.Expansion": "*, states, rewards, ended, values, action_counts, action_values",
    "ootd.planning.SearchSettings": "*, simulations=..., leaves=..., exploration=..., "
    "discount=..., virtual_loss=..., max_depth=..., backup=..., trace_decay=..., step_size=..., "
    "normalise=...",
    "ootd.planning.Tree": "state, action_values, settings=..., seed=...",
    "ootd.planning.Tree.child": "self, action",
    "ootd.planning.Tree.move": "self, action",
    "ootd.planning.Tree.states": "self",
    "ootd.planning.Tree.state": None,
    "ootd.planning.Tree.visits": None,
    "ootd.planning.Tree.values": None,
}
"""Each Python name, with its arguments if it is called. `...` is a default that is not shown."""


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags_and_their_values(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    in_help = dict(re.findall(r"--([\w-]+) \[?\{?([\w,+-]*)", capsys.readouterr().out)[::-1])
    for flag, _, values in (entry.partition("=") for entry in FLAGS[command].split()):
        assert flag in in_help
        assert not values or {*values.split(",")} <= {*in_help[flag].split(",")}


@pytest.mark.parametrize("module", ["ootd", "ootd.train"])
def test_the_modules_run_as_programs(module):
    done = subprocess.run([sys.executable, "-m", module, "--help"], capture_output=True, check=True)
    assert b"train" in done.stdout


def value_of(text):
    if text.startswith("["):
        return text.strip("[]").split()
    return eval(text) if re.fullmatch(r"[\d.]+|True|False", text) else text


def listed_settings():
    return [(needed, entry) for needed, entries in SETTINGS.items() for entry in entries.split()]


@pytest.mark.parametrize(("needed", "entry"), listed_settings())
def test_a_setting_keeps_its_name_and_its_values(needed, entry, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "format-1-worlds")  # which has the transcript
    name, _, values = entry.partition("=")
    for value in map(value_of, values.split(",")):
        sweep = tomllib.loads(needed) | {"grid": {name: [value]}}
        (tmp_path / "sweep.toml").write_text(tomli_w.dumps(sweep))
        main(["sweep", str(tmp_path / "sweep.toml"), "--dry-run"])
        assert capsys.readouterr().out.startswith("1 runs")


@pytest.mark.parametrize("world", WORLDS.split(","))
def test_a_built_in_world_keeps_its_name(world):
    """An unknown name would be refused first. The bad budget spares the world's engine."""
    with pytest.raises(ootd.OotdError, match="env_steps"):
        ootd.fit(env=world, env_steps=0)


@pytest.mark.parametrize("name", removed_settings())
def test_a_removed_setting_is_refused_with_the_step_that_the_changelog_has(name):
    step = removed_settings()[name]
    with pytest.raises(
        ootd.OotdError, match=re.escape(f"{name} has been removed. Instead, {step}")
    ):
        ootd.fit(config=nested({name: 1}))
    rows = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").splitlines()
    assert any(f"`{name}`" in row and row.endswith(f"| {step} |") for row in rows)


@pytest.mark.parametrize("name", removed_presets())
def test_a_removed_preset_is_refused_with_the_step_that_the_changelog_has(name, tmp_path):
    step, sweep = removed_presets()[name], tmp_path / "sweep.toml"
    sweep.write_text(f"[grid]\npreset = ['{name}']")
    for command in ["train", "--preset", name], ["sweep", str(sweep)]:
        with pytest.raises(SystemExit, match=re.escape(f"has been removed. Instead, {step}")):
            main([*command, "--out", str(tmp_path / "run")])
    assert not (tmp_path / "run").exists()
    rows = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").splitlines()
    assert any(f"`{name}`" in row and row.endswith(f"| {step} |") for row in rows)


def test_there_are_at_most_90_settings():
    assert len(flatten(Config().to_dict())) <= 90


def test_the_listed_settings_are_those_of_their_page():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    shown, prefix = {"objective"}, ""  # which the page gives as short for `objective.kind`
    for table, name in re.findall(r"^## `\[(\w+)\]`|^- \*\*`(\w+)`", page, re.MULTILINE):
        if table:
            prefix = f"{table}."
        else:
            shown.add(prefix + name)
    assert {entry.partition("=")[0] for _, entry in listed_settings()} == shown


def test_the_manual_has_each_listed_flag_and_python_name():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    flags = {entry.partition("=")[0] for entries in FLAGS.values() for entry in entries.split()}
    assert flags <= {*re.findall(r"--([\w-]+)", manual)}
    assert {name.rpartition(".")[2] for name in NAMES} <= {*re.findall(r"\w+", manual)}


def resolve(name):
    # `ootd.planning.search` is a function that hides a module, so attributes come first.
    module, rest = re.match(r"(ootd(?:\.ops|\.planning)?)\.(.*)", name).groups()
    return pkgutil.resolve_name(f"{module}:{rest}")


@pytest.mark.parametrize("name", NAMES)
def test_a_python_name_takes_every_call_that_it_took(name):
    """It may gain arguments that have defaults, and a required one may gain a default."""
    found = resolve(name)
    if NAMES[name] is None:
        return
    then = inspect.signature(eval(f"lambda {NAMES[name]}: None")).parameters
    now = inspect.signature(found).parameters
    for place, old in enumerate(then.values()):
        new = now[old.name]
        assert new.kind in (old.kind, old.POSITIONAL_OR_KEYWORD)
        assert old.kind is old.KEYWORD_ONLY or list(now).index(old.name) == place
        assert old.default is old.empty or new.default is not new.empty
        assert old.default in (old.empty, ..., new.default)
    assert all(now[added].default is not now[added].empty for added in now.keys() - then.keys())
