"""From what a run stored to the current forms: its settings, its vocabulary and its tensors.

A stored file may lack settings. Those take the values that they had in its format, so that a later
default or preset cannot change a stored run. A new setting's goes in `format_1_later.toml`.
"""

import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ootd.settings.config import Config, removed_settings
from ootd.settings.games import MemorySettings
from ootd.settings.model import MEMORY
from ootd.settings.tables import Tables, as_typed, flatten, merge, nested, packaged, with_whole_path
from ootd.text.vocabulary import Vocabulary

ADDED_PARTS: tuple[str, ...] = (
    "heads.matching.",  # of the pooled heads
)
"""Layers and weights that a stored run may lack. It gets zeros, which must change no result."""
_FORMAT_1, _LATER = "store/format_1.toml", "store/format_1_later.toml"
_MARKS = 6  # constants of format 1 before its states: the player, `exit` and the marks
_VOCABULARY = {
    "guesses": False,
    "numbered": False,
    "places": {},
    "arity": 2,
    "counts": 0,
    "rules": {},
    "operators": [],
    "loose": False,
    "quotable": [],
}
"""What a stored vocabulary may lack."""


def stored_config(stored: Tables) -> Config:
    return Config.parse(with_whole_path(upgraded(stored)))


def upgraded(stored: Tables) -> Tables:
    """Every one of the current settings."""
    flat, removed = _with_switches(stored), removed_settings().keys()
    kept = {name: flat[name] for name in flat if not removed & {name, name.partition(".")[0]}}
    if _has_switches(stored):
        kept |= pkgutil.resolve_name("ootd.paper.layouts:nearest")(flat)
    elif MEMORY not in stored:
        return merge(nested(kept), stored)
    if flat["games.annotated"] and flat["games.env"] == "alfworld":
        kept["games.parameters"] = "wording=annotated"
    if flat["model.name_doubt"] and kept["model.network"] != "main":
        doubt = f"name_doubt = {as_typed(flat['model.name_doubt'])}"
        kept["model.stored_layout"] = [*kept["model.stored_layout"], doubt]
    config = Config.parse(nested(kept))
    if not config.games.env:
        kept["model.stored_layout"] = config.with_memory(_memory(flat)).model.stored_layout
    return nested(kept)


def _memory(flat: dict[str, Any]) -> MemorySettings:
    return MemorySettings(*(flat[f"{MEMORY}.{field.name}"] for field in fields(MemorySettings)))


def as_current(layer: Tables) -> Tables:
    """A stored run's whole config is migrated. Any other must name no setting that was removed."""
    return upgraded(layer) if is_whole(layer) and MEMORY in layer else layer


class ChangedConstant(NamedTuple):
    """A removed setting whose constant is not the value that a stored run had."""

    name: str
    stored: str
    constant: str

    def __str__(self) -> str:
        return (
            f"The setting {self.name} has been removed, so training goes on with {self.constant} "
            f"where this run had {self.stored}."
        )


def changed_constants(stored: Tables) -> Iterator[ChangedConstant]:
    """Only a whole config has any."""
    if not is_whole(stored):
        return
    flat = _with_switches(stored) if _has_switches(stored) else flatten(stored)
    kinds = _kinds(stored_config(stored))
    for name, by_kind in packaged(_LATER)["constants"].items():
        constant = next((by_kind[kind] for kind in kinds if kind in by_kind), None)
        constant = pkgutil.resolve_name(constant) if isinstance(constant, str) else constant
        if constant is not None and name in flat and constant != flat[name]:
            yield ChangedConstant(name, as_typed(flat[name]), as_typed(constant))


def _kinds(config: Config) -> list[str]:
    """Those of `format_1_later.toml` that the run is of, with the narrowest first."""
    if not config.has_world_model:
        paper = ["paper_baseline"] if config.model.is_published else []
        return [config.agent, *paper, "baseline"]
    network = config.model.network.replace("sentences", "earlier")
    kinds = [network, config.objective.kind, "world_model"]
    if config.model.reads_sentences_alone:
        kinds[:1] = ["worlds", "sentences"] if config.games.is_learned else ["sentences"]
    is_general = config.level == "general" and not (config.games.folder or config.games.env)
    return ["general", *kinds] if is_general and config.has_recipe else kinds


def _has_switches(stored: Tables) -> bool:
    """Whether it describes its network part by part, and does not name it."""
    return "model.network" not in flatten(stored)


def is_whole(layer: Tables) -> bool:
    """Whether it is a run's `config.toml`, which has every setting of its time."""
    first = {*flatten(packaged(_FORMAT_1)["layer"][0])}
    if not _has_switches(layer):
        first &= flatten(Config().to_dict()).keys()
    return flatten(layer).keys() >= first


def _with_switches(stored: Tables) -> dict[str, Any]:
    full = in_format_1(stored)
    dynamics = "latent" if flatten(full).get("objective.kind") == "ss" else "graph"
    return flatten(merge(packaged(_LATER)["added"], {"model": {"dynamics": dynamics}}, full))


def in_format_1(stored: Tables) -> Tables:
    """With what format 1 gave the settings that a file left out."""
    layers = packaged(_FORMAT_1)["layer"]
    given = merge(layers[0], stored)
    chosen = given | {"objective": flatten(given).get("objective.kind")}
    met = (
        {key: value for key, value in layer.items() if key != "when"}
        for layer in layers
        if all(chosen[key] in values for key, values in layer.get("when", {}).items())
    )
    return merge(*met, stored)


def missing_parts(stored: Mapping[str, Tensor], new: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors of `ADDED_PARTS` that are not `stored`, given those of a `new` network.

    Both are weights, or both are checkpoints. An optimiser starts the missing moments from 0.
    """
    missing = {}
    for key in new.keys() - stored.keys():
        name = key.removeprefix("model:").replace("target:", "heads.")
        if name.startswith(ADDED_PARTS):
            missing[key] = torch.zeros_like(new[key])
    return missing


def stored_vocabulary(stored: dict[str, Any]) -> Vocabulary:
    """A schema that does not say how it records goals and gains is TextWorld's, as in format 1."""
    constants = stored["schema"]["constants"]
    states = [word for word in constants[_MARKS if "exit" in constants else 1 :] if word != "task"]
    forms = [
        (("part_of", "cookbook"), ("in", "player")),
        *((("needs", state), ("is", state)) for state in states),
        (("needs", "player"), ("in", "player")),
        (("needs", ""), ("needs", "")),
    ]
    schema = {"goal_forms": forms, "gain_words": ["score"]} | stored["schema"]
    return Vocabulary.from_json(_VOCABULARY | stored | {"schema": schema})
