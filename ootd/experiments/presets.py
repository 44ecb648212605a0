"""A run's settings, from these layers, each laid over those before it.

1. The defaults of `Config`.
2. For the main network, its one recipe, in `settings/layers/recipe.toml`.
3. The games' tables, in `settings/layers/games.toml`.
4. A baseline's, in `settings/layers/baselines.toml`.
5. The preset, in `settings/presets`.
6. What changes without facts, imagination or rewards, in `settings/layers/without.toml`.
7. What the run takes from its `init`.
8. What the user gives: a config, and then flags.
"""

from collections.abc import Sequence
from typing import Any

from ootd.envs.textworld import cooking
from ootd.errors import OotdError
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES
from ootd.settings.tables import Tables, flatten, merge, packaged, with_whole_path
from ootd.store.migration import as_current, changed_constants
from ootd.store.run_folder import RunFolder, Weights

_MODEL_FREE_STEPS = 60_000  # the least budget, by which they near their published level 1 scores
_SIZES = (
    "width",
    "state_size",
    "vocabulary",
    "graph_layers",
    "head_layers",
    "mixing_size",
)
_SENTENCES_PARTS = "binding", "relational", "whereabouts"
"""What the released presets and worlds varied in that network. Their configs start new runs."""


def resolve(*layers: Tables) -> Config:
    """The settings of a run whose user gives these layers."""
    given = with_whole_path(merge(*map(as_current, layers)))
    given = merge(_of_init(given), _implied(given), given)
    named = Config.parse({key: given[key] for key in given.keys() & {"level", "preset", "agent"}})
    flat = flatten(given)
    games = _of_games(named, flat)
    baseline = {} if named.has_world_model else _of_baseline(named.agent, games["env_steps"])
    preset = packaged(f"settings/presets/{named.preset}.toml")
    later = merge(games, baseline, preset, _without(named, flat), given)
    chosen = flatten(merge(Config().to_dict(), later))
    is_main = named.has_world_model and chosen["model.network"] in ("main", "sentences")
    has_recipe = is_main and chosen["labels.source"] == "facts"
    recipe = packaged("settings/layers/recipe.toml") if has_recipe else {}
    return Config.parse(merge(Config().to_dict(), recipe, later))


def check_new_run(
    config: Config, layers: Sequence[Tables], init: Weights | None, reporter: Reporter
) -> None:
    """One of the `layers` may be the config of a stored run, with settings that are no more."""
    layout = config.model.stored_layout
    usual = _SENTENCES_PARTS if config.model.network == "sentences" else ()
    odd = [switch for switch in layout if switch.partition(" = ")[0] not in usual]
    if odd and not (init and init.config.model.stored_layout == layout):
        raise OotdError(
            f"Only a stored run can have a network with {', '.join(odd)}. Give that run as "
            "--init, or name a model.network and leave out what differs from it."
        )
    for layer in layers:
        for change in changed_constants(layer):
            reporter.warn(str(change))


def _of_games(named: Config, flat: dict[str, Any]) -> Tables:
    tables, env = packaged("settings/layers/games.toml"), flat.get("games.env")
    protocol = {} if env else cooking.SETTINGS
    if not _is_learned(flat):
        is_folder = flat.get("games.folder") and "level" not in flat
        return merge(protocol, tables["textworld"]["folder" if is_folder else str(named.level)])
    built_in = tables["built_in"].get(str(env), {})
    if named.has_world_model and flat.get("objective.kind") != "ss":
        return merge(protocol, tables["any_world"], built_in)
    with_candidates = built_in.get("games", {}) | {"text_alone": False}
    return merge(protocol, tables["any_world"], {"games": with_candidates})


def _of_baseline(agent: str, budget: int) -> Tables:
    tables = packaged("settings/layers/baselines.toml")
    steps = budget if agent == "random" else max(budget, _MODEL_FREE_STEPS)
    return merge(tables["every"], tables[agent], {"env_steps": steps})


def _without(named: Config, flat: dict[str, Any]) -> Tables:
    tables, chosen = packaged("settings/layers/without.toml"), []
    if flat.get("objective.kind") == "ss":
        chosen.append(tables["facts"].get(named.preset, tables["facts"]["default"]))
    if named.agent == "oo-dqn":
        chosen.append(tables["imagination"])
    if flat.get("learning.rewards") is False:
        chosen.append(tables["rewards"])
    return merge(*chosen)


def _implied(given: Tables) -> Tables:
    """A budget that is given is used whole, and transcripts need no games."""
    flat = flatten(given)
    implied: Tables = {"stop_after": 0} if "env_steps" in given else {}
    has_games = "level" in given or flat.get("games.folder") or flat.get("games.env")
    if flat.get("games.transcripts") and not has_games:
        implied["games"] = {"env": NO_GAMES}
    return implied


def _of_init(given: Tables) -> Tables:
    """The `init` need not exist once the run has all its settings."""
    flat, init = flatten(given), given.get("init")
    if not init or not isinstance(init, str) or all(f"model.{size}" in flat for size in _SIZES):
        return {}
    saved = RunFolder.named(init).read_settings()
    if not saved.has_world_model:
        raise OotdError(
            f"{init} is a run of {saved.agent}, which has no world model to start from."
        )
    taken: Tables = {"model": {size: getattr(saved.model, size) for size in _SIZES}}
    if not _is_learned(flat):
        taken["preset"] = saved.preset
        if not saved.has_facts:
            taken |= {"objective": "ss", "labels": {"source": saved.labels.source}}
    objective = flatten(merge(taken, given)).get("objective.kind", "os")
    is_alike = (objective, _is_learned(flat)) == (saved.objective.kind, saved.games.is_learned)
    if is_alike and "model.network" not in flat and flat.get("preset") in (None, saved.preset):
        taken["model"] |= {"network": saved.model.network}
        taken["model"] |= {"stored_layout": saved.model.stored_layout}
    return taken


def _is_learned(flat: dict[str, Any]) -> bool:
    return bool(flat.get("games.env") or flat.get("games.transcripts"))
