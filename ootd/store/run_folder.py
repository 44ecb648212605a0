"""The files of one training run (docs/run-folder.md)."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import filelock
from torch import Tensor

from ootd.errors import OotdError
from ootd.files import remove_partial_files, write_whole
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.settings.playing import PlannerName
from ootd.settings.tables import SHIPPED, read_toml
from ootd.store.migration import (
    ChangedConstant,
    changed_constants,
    stored_config,
    stored_vocabulary,
)
from ootd.store.state import CHECKSUM, RESUME, State, load_data
from ootd.text.places import Places, joined
from ootd.text.vocabulary import Vocabulary

LEDGER = "games"
"""In the weights and the checkpoint, the split in which the run has each game that it has seen."""
_SHIPPED = Path(__file__).parent.parent / "agents"


class Weights(NamedTuple):
    """The weights file holds all that an agent needs, its settings and words included."""

    tensors: dict[str, Tensor]
    config: Config
    vocabulary: Vocabulary
    fingerprint: str


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.weights = path / "weights.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.results = path / "results.json"
        self.splits = path / "games.json"
        self.facts = path / "facts.md"
        self.transcripts = path / "transcripts.jsonl.gz"
        self.held_out = path / "held_out.jsonl.gz"

    @staticmethod
    def named(run: str | os.PathLike[str]) -> "RunFolder":
        """A user's folder, or the shipped agent that a plain string names."""
        if not isinstance(run, str | os.PathLike):
            raise OotdError(
                f'run must be a folder, "cooking" or "household", not {type(run).__name__}.'
            )
        return RunFolder(_SHIPPED / run if run in SHIPPED else Path(os.path.expanduser(run)))

    @contextmanager
    def claim(self, resume: bool) -> Iterator[None]:
        """Hold the folder for one run. Only `resume` may take a folder that has files."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            held = lock.acquire()
        except filelock.Timeout:
            raise OotdError(
                f"Another run is using {self.path}. Choose another --out or, if you are sure that "
                f"none is, delete {lock.lock_file}."
            ) from None
        with held:
            self.check_free(resume)
            remove_partial_files(self.path)
            yield

    def check_free(self, resume: bool) -> None:
        occupied = any(not file.name.startswith(".") for file in self.path.glob("*"))
        if occupied and not self.config.exists():
            raise OotdError(f"{self.path} has files that are no run's. Choose another --out.")
        if occupied and not resume:
            raise OotdError(f"{self.path} holds a run. Add --resume, or choose another --out.")

    def read_config(self) -> Config:
        """Refuses a `config.toml` that is not the one which the run was trained with."""
        config = stored_config(read_toml(self.config))
        trained = stored_config(recorded) if (recorded := self._recorded("config")) else config
        moved = ["games.folder"] * trained.games.are_gone
        if change := trained.first_change(config, *moved):
            name, before, after = change
            raise OotdError(
                f"{self.config} has {name} = {after}, but the run was trained with {before}. Put "
                "that back. For a new run, give the file to --config, with another --out."
            )
        return config

    def _recorded(self, key: str) -> Any:
        """What the checkpoint or else the weights hold under that key, or None."""
        for path in (self.checkpoint, self.weights):
            with suppress(OotdError, KeyError):  # a damaged file is reported where it is needed
                return load_data(path)[key]
        return None

    def write_config(self, config: Config) -> None:
        write_whole(self.config, config.to_toml(), RESUME)

    def write_results(self, results: dict[str, Any]) -> None:
        write_whole(self.results, json.dumps(results, indent=2) + "\n", RESUME)

    def write_weights(
        self,
        tensors: Mapping[str, Tensor],
        config: Config,
        vocabulary: Vocabulary,
        ledger: Mapping[str, Split],
    ) -> None:
        data = {"config": config.to_dict(), "language": vocabulary.to_json(), LEDGER: ledger}
        State(dict(tensors), data).save(self.weights)

    def amend_weights(self, planner: PlannerName, ledger: Mapping[str, Split], met: Places) -> None:
        """Add what a run knows only at its end: its planner, its games and its names' places."""
        tensors, data = State.load(self.weights)
        vocabulary = stored_vocabulary(data["language"])
        language = replace(vocabulary, places=joined(vocabulary.places, met)).to_json()
        amended = {"language": language, LEDGER: ledger, "planner": planner}
        State(tensors, data | amended).save(self.weights)

    def read_ledger(self) -> Mapping[str, Split] | None:
        """None for a run that was stored without one."""
        return self._recorded(LEDGER)

    def read_planner(self) -> PlannerName:
        """The one that its agent plays with, unless it is given another."""
        data = load_data(self.weights)
        return data.get("planner") or stored_config(data["config"]).usual_planner

    def read_settings(self) -> Config:
        """Those that its agent was trained with."""
        return stored_config(load_data(self.weights)["config"])

    def changed_constants(self) -> list[ChangedConstant]:
        return [*changed_constants(self._recorded("config") or read_toml(self.config))]

    def read_checkpoint(self) -> State:
        return State.load(self.checkpoint)

    def read_weights(self) -> Weights:
        """The fingerprint is that of the file, which no migration changes."""
        tensors, data = State.load(self.weights)
        config = stored_config(data["config"])
        if config.games.are_gone:
            with suppress(OotdError, OSError):  # config.toml may say where they went
                folder = self.read_config().games.folder
                config = replace(config, games=replace(config.games, folder=folder))
        return Weights(tensors, config, stored_vocabulary(data["language"]), str(data[CHECKSUM]))
