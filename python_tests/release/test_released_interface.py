"""What programs written against a release may use. Add to these lists, and never take away."""

import inspect
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w

from ootd.cli import main

LEVELS = "0,1,2,3,4,5,general"
SPLITS = "train,valid,test,unseen"
PLANNERS = "dyna-q,mcts,dyna-q+mcts"
AGENTS = "ootd,oo-dqn,dqn,drqn,drqn+,kg-a2c,gata-gtp,gata-og,gata-coc,random"
FLAGS = {
    "train": f"""level={LEVELS} games objective=os,ss preset=default,paper,smoke agent={AGENTS} seed
        env-steps device=cpu,cuda config out resume tensorboard""",
    "evaluate": f"""level={LEVELS} games split={SPLITS} planner={PLANNERS} device=cpu,cuda config
        scores-only json""",
    "play": f"planner={PLANNERS} human html",
    "probe": f"level={LEVELS} games updates seed out",
    "sweep": "out ray cpus jobs retries dry-run",
    "report": "out split=test,unseen page",
    "games": f"level={LEVELS} split={SPLITS}",
    "gridworld": """seed json chart draw search search-participants participants practice
        draw-agent=baseline,object-features,relational-categories,rule-based early-exit-reward
        instances size empty-probability bonus=ucb1,printed lapse""",
    "info": "",
}
"""Each command's flags, with the values of those that have a choice."""

SETTINGS = f"""
    level=0,1,2,3,4,5,general preset=default,paper,smoke agent={AGENTS} seed=1 env_steps=9
    checkpoints=2 device=cpu,cuda threads=2 workers=2 patience=9 tensorboard=True
    scored=[] scored=[dyna-q] scored=[mcts] scored=[dyna-q+mcts] objective=os,ss

    games.folder=games games.train=9 games.held_out=9 games.moves=9
    commands.drop=[look] commands.keep=[look] memory.link_rooms=False memory.marks=False

    labels.source=facts,extractor labels.extractor_games=9 labels.extractor_share=0.5
    labels.extractor_updates=9

    model.width=8 model.state_size=8 model.word_size=8 model.node_size=8 model.vocabulary=99
    model.text_encoder=convolution,transformer model.graph_layers=1 model.bases=2
    model.all_objects=True model.hide_identity=0.5 model.mentions=False model.mixing_size=0
    model.object_weights=shared+own,own,shared model.min_scale=0.5 model.previous_bonus=False
    model.head_layers=0 model.named_objects=False model.goal=False model.attention=False
    model.dense_graph=True

    objective.kind=os,ss objective.graph_loss=exact,resampled objective.exact_limit=9
    objective.kl_weight=0.5 objective.kl_ramp=0.5 objective.prior_graph_weight=0.5

    learning.updates_per_step=0.5 learning.head_updates=1 learning.batch_size=9
    learning.sequence_length=9 learning.paying_share=0.1 learning.revealing_share=0.1
    learning.mistaken_share=0.1 learning.learning_rate=0.5 learning.final_rate_share=0.5
    learning.weight_decay=0.5 learning.word_dropout=0.5 learning.target_rate=0.5
    learning.imagined=0 learning.imagine_best=False learning.imagine_after=9
    learning.commands_weight=0.5 learning.curious=False learning.first_epsilon=0.9
    learning.final_epsilon=0.5 learning.exploring_share=0.9 learning.seats=9
    learning.episode_moves=9

    baseline.steps_ahead=9 baseline.burn_in=9 baseline.count_bonus=0.5 baseline.entropy_weight=0.5
    baseline.relations=9

    incentives.discovery_bonus=0.5 incentives.winning_bonus=0.5 incentives.losing_penalty=0.5
    incentives.repeat_penalty=0.5

    search.simulations=9 search.leaves=9 search.exploration=0.9 search.discount=0.5
    search.virtual_loss=0.5 search.max_depth=9 search.backup=mean,sarsa,max search.trace_decay=0.9
    search.step_size=0.9 search.normalise=True
"""
SELF_SUPERVISED_SETTINGS = """
    labels.source=recipes model.latent_relations=2 model.carry=False model.marks=2
    objective.observation_weight=0.5 objective.reward_weight=0.5 objective.decoded_steps=9
"""
"""Each setting with a value, or with every value where it has a choice."""

_GRAPHS = "states, offsets, relations, bias"
_BONUS = "previous=None, bonus=None"
OPERATORS = {
    "object_mlp": "inputs, slots, hidden_weight, hidden_bias, output_weight, output_bias, "
    "noise=None, min_scale=1e-3",
    "complex_scores": f"{_GRAPHS}, *, {_BONUS}",
    "complex_exact_loss": f"{_GRAPHS}, edges, *, {_BONUS}",
    "complex_resampled_loss": f"{_GRAPHS}, edges, *, seed, ratio=1.0, importance=False, {_BONUS}",
    "complex_decode": f"{_GRAPHS}, *, {_BONUS}, threshold=0.0",
}
NAMES = {
    "ootd.load": "run, planner=None, *, device='cpu'",
    "ootd.Agent.reset": "self, names=()",
    "ootd.Agent.act": "self, text, commands",
    "ootd.Agent.for_textworld": "self",
    "ootd.OotdError": None,
    **{f"ootd.ops.{name}": arguments for name, arguments in OPERATORS.items()},
    **{f"ootd.ops.reference.{name}": arguments for name, arguments in OPERATORS.items()},
    "ootd.ops.build_info": "",
    "ootd.ops.BuildInfo": "cuda, cuda_architectures, instruction_sets, instruction_set, openmp",
    "ootd.planning.search": "trees, model, penalties=None",
    "ootd.planning.Expansion": "states, rewards, ended, values, action_counts, action_values",
    "ootd.planning.SearchSettings": "simulations=64, leaves=8, exploration=0.1, discount=0.9, "
    "virtual_loss=1.0, max_depth=32, backup='mean', trace_decay=0.5, step_size=0.5, "
    "normalise=False",
    "ootd.planning.Tree": "state, action_values, settings=..., seed=0",
    "ootd.planning.Tree.child": "self, action",
    "ootd.planning.Tree.move": "self, action",
    "ootd.planning.Tree.states": "self",
    "ootd.planning.Tree.state": None,
    "ootd.planning.Tree.visits": None,
    "ootd.planning.Tree.values": None,
}
"""Each Python name, with its arguments if it is called."""


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags_and_their_values(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    offered = dict(re.findall(r"--([\w-]+) \[?\{?([\w,+-]*)", capsys.readouterr().out)[::-1])
    for flag, _, values in (entry.partition("=") for entry in FLAGS[command].split()):
        assert flag in offered
        assert not values or {*values.split(",")} <= {*offered[flag].split(",")}


@pytest.mark.parametrize("module", ["ootd", "ootd.train"])
def test_the_modules_run_as_programs(module):
    done = subprocess.run([sys.executable, "-m", module, "--help"], capture_output=True, check=True)
    assert b"train" in done.stdout


def value_of(text):
    if text.startswith("["):
        return text.strip("[]").split()
    return eval(text) if re.fullmatch(r"[\d.]+|True|False", text) else text


@pytest.mark.parametrize("entry", (SETTINGS + SELF_SUPERVISED_SETTINGS).split())
def test_a_setting_keeps_its_name_and_its_values(entry, tmp_path, capsys):
    name, values = entry.split("=")
    values = list(map(value_of, values.split(",")))
    shared = {"objective": "ss"} if entry in SELF_SUPERVISED_SETTINGS.split() else {}
    for value in values:
        (tmp_path / "sweep.toml").write_text(tomli_w.dumps(shared | {"grid": {name: [value]}}))
        main(["sweep", str(tmp_path / "sweep.toml"), "--dry-run"])
        assert capsys.readouterr().out.startswith("1 runs")


def test_every_setting_that_the_first_release_stored_is_listed():
    stored = tomllib.loads((Path(__file__).parent / "format-1" / "os" / "config.toml").read_text())
    listed = {entry.partition("=")[0] for entry in (SETTINGS + SELF_SUPERVISED_SETTINGS).split()}
    for name, value in stored.items():
        assert ({f"{name}.{key}" for key in value} if isinstance(value, dict) else {name}) <= listed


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
