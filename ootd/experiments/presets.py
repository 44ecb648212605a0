"""A run's settings, from these layers, each laid over those before it.

1. The defaults of `Config`.
2. For the main network, its one recipe, in `settings/layers/recipe.toml`, and what a long run
   changes in it, in `long_runs.toml`.
3. The games' tables, in `settings/layers/games.toml` or, with no recipe, `paper_games.toml`.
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
from ootd.settings.config import Config, removed_presets
from ootd.settings.games import NO_GAMES
from ootd.settings.tables import Tables, flatten, merge, packaged, with_whole_path
from ootd.store.migration import as_current, changed_constants, is_whole
from ootd.store.run_folder import RunFolder

_MODEL_FREE_STEPS = 60_000  # the least budget, by which they near their published level 1 scores
_LONG_RUN = 50_000  # real steps
_SIZES = (
    "width",
    "state_size",
    "vocabulary",
    "graph_layers",
    "head_layers",
    "mixing_size",
)


def resolve(*layers: Tables) -> Config:
    """The settings of a run whose user gives these layers."""
    given = with_whole_path(merge(*map(as_current, layers)))
    given = merge(_of_init(given), _implied(given), given)
    named = Config.parse({key: given[key] for key in given.keys() & {"level", "preset", "agent"}})
    flat = flatten(given)
    name = "default" if named.preset in removed_presets() else named.preset
    later = merge(packaged(f"settings/presets/{name}.toml"), _without(named, flat), given)
    chosen = flatten(merge(Config().to_dict(), later))
    is_main = named.has_world_model and chosen["model.network"] in ("main", "sentences")
    has_recipe = is_main and chosen["labels.source"] in ("facts", "found")
    recipe = packaged("settings/layers/recipe.toml") if has_recipe else {}
    games = _of_games(named, flat, has_recipe)
    baseline = {} if named.has_world_model else _of_baseline(named.agent, games["env_steps"])
    config = Config.parse(merge(Config().to_dict(), recipe, games, baseline, later))
    if not has_recipe or config.env_steps < _LONG_RUN:
        return config
    long_run = packaged("settings/layers/long_runs.toml")
    return Config.parse(merge(Config().to_dict(), recipe, long_run, games, later))


def for_new_run(layers: Sequence[Tables], reporter: Reporter) -> list[Tables]:
    """A stored run's whole config gives up its removed preset and, with no `init`, its reader."""
    has_init = bool(merge(*layers).get("init"))
    return [_renewed(layer, has_init, reporter) if is_whole(layer) else layer for layer in layers]


def _renewed(layer: Tables, has_init: bool, reporter: Reporter) -> Tables:
    stored = Config.parse(as_current(layer))
    if stored.preset in removed_presets():
        layer = layer | {"preset": "default"}
        reporter.say(
            f"The config's preset {stored.preset} has been removed, so the run has the preset "
            "default, with the config's values."
        )
    if has_init or not stored.trains_earlier_reader:
        return layer
    reporter.warn(
        f'The config is of a run of the network "{stored.model.network}", so this run trains the '
        "main network with its values. For the main network's own, take the tables model, learning "
        "and variety out of the file. To keep its network, also give that run as --init."
    )
    return merge(as_current(layer), {"model": {"network": "main", "stored_layout": []}})


def check_new_run(
    config: Config, layers: Sequence[Tables], init: Config | None, reporter: Reporter
) -> None:
    """One of the `layers` may be the config of a stored run, with settings that are no more."""
    check_named(config, init)
    parts = config.model.stored_parts
    if parts and not (init and init.model.stored_parts == parts):
        raise OotdError(
            f"Only a stored run can have a network with {', '.join(config.model.stored_layout)}. "
            "Give that run as --init, or name a model.network and leave out what differs from it."
        )
    if config.games.text_alone and not config.has_world_model:
        raise OotdError(f"{config.agent} needs candidate commands. Leave out --text-alone.")
    for layer in layers:
        for change in changed_constants(layer):
            reporter.warn(str(change))


def check_named(config: Config, init: Config | None) -> None:
    """Refuses a preset or a network that only a stored run has. `init`: the settings of its own."""
    network = config.model.network
    if step := removed_presets().get(config.preset):
        raise OotdError(f"The preset {config.preset} has been removed. Instead, {step}.")
    if config.trains_earlier_reader and not (init and init.model.network == network):
        raise OotdError(
            f'A new run cannot train the network "{network}" on facts. Leave out model.network to '
            "train the main one, or give a stored run of that network as --init."
        )


def _of_games(named: Config, flat: dict[str, Any], has_recipe: bool) -> Tables:
    tables = packaged(f"settings/layers/{'games' if has_recipe else 'paper_games'}.toml")
    env = flat.get("games.env")
    protocol = {} if env else merge(cooking.SETTINGS, tables.get("on_textworld", {}))
    if _is_learned(flat):
        return merge(protocol, tables["any_world"], tables["built_in"].get(str(env), {}))
    is_folder = flat.get("games.folder") and "level" not in flat
    return merge(protocol, tables["textworld"]["folder" if is_folder else str(named.level)])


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
    preset = "default" if saved.preset in removed_presets() else saved.preset
    if not _is_learned(flat):
        taken["preset"] = preset
        if not saved.has_facts:
            taken |= {"objective": "ss", "labels": {"source": saved.labels.source}}
    objective = flatten(merge(taken, given)).get("objective.kind", "os")
    is_alike = (objective, _is_learned(flat)) == (saved.objective.kind, saved.games.is_learned)
    if is_alike and "model.network" not in flat and flat.get("preset") in (None, preset):
        taken["model"] |= {"network": saved.model.network}
        taken["model"] |= {"stored_layout": saved.model.stored_layout}
        if objective == "ss":
            taken["model"] |= {"dynamics": saved.model.dynamics}
        if saved.goals.read and not saved.learns_schema:  # no first steps will show that
            taken["goals"] = {"read": True}
    return taken


def _is_learned(flat: dict[str, Any]) -> bool:
    return bool(flat.get("games.env") or flat.get("games.transcripts"))
