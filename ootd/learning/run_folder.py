"""The files of one training run (docs/run-folder.md)."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import filelock
import torch

from ootd.errors import OotdError
from ootd.files import write_whole
from ootd.learning.config import Config, read_toml
from ootd.learning.migration import stored_config
from ootd.learning.state import RESUME, State, fitting, load_data
from ootd.models.world import LanguageModule, WorldModel
from ootd.ops._device import usable_device
from ootd.text.language import Language

_SHIPPED = Path(__file__).parent.parent / "agents"
_Model = TypeVar("_Model", bound=LanguageModule)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @staticmethod
    def named(run: str | os.PathLike[str]) -> "RunFolder":
        """A user's folder, or the shipped agent that a plain string names."""
        return RunFolder(_SHIPPED / run if run == "cooking" else Path(os.path.expanduser(run)))

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def splits(self) -> Path:
        return self.path / "games.json"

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
            occupied = any(not file.name.startswith(".") for file in self.path.iterdir())
            if occupied and not self.config.exists():
                raise OotdError(f"{self.path} has files that are no run's. Choose another --out.")
            if occupied and not resume:
                raise OotdError(f"{self.path} holds a run. Add --resume, or choose another --out.")
            yield

    def read_config(self) -> Config:
        """Refuses a `config.toml` that is not the one which the run was trained with."""
        config = stored_config(read_toml(self.config))
        trained = self._trained_with() or config
        moved = ["games.folder"] * trained.games.are_gone
        if change := trained.first_change(config, *moved):
            name, before, after = change
            raise OotdError(
                f"{self.config} has {name} = {after}, but the run was trained with {before}. Put "
                "that back. For a new run, give the file to --config, with another --out."
            )
        return config

    def _trained_with(self) -> Config | None:
        for path in (self.checkpoint, self.weights):  # an older checkpoint has no settings
            with suppress(OotdError, KeyError):  # a damaged file is reported where it is needed
                return stored_config(load_data(path)["config"])
        return None

    def write_config(self, config: Config) -> None:
        write_whole(self.config, config.to_toml(), RESUME)

    def write_results(self, results: dict[str, Any]) -> None:
        write_whole(self.results, json.dumps(results, indent=2) + "\n", RESUME)

    def save_model(self, model: LanguageModule, config: Config) -> None:
        data = {"config": config.to_dict(), "language": model.language.to_json()}
        State(dict(model.state_dict()), data).save(self.weights)

    def load(
        self, build: Callable[[Config, Language], _Model], device: str
    ) -> tuple[_Model, Config]:
        """The weights file holds all that an agent needs, its settings and words included."""
        state = State.load(self.weights)
        config = stored_config(state.data["config"])
        if config.games.are_gone:
            with suppress(OotdError, OSError):  # config.toml may say where they went
                folder = self.read_config().games.folder
                config = replace(config, games=replace(config.games, folder=folder))
        # The caller's random numbers stay as they are, and its default device and dtype unused.
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            model = build(config, Language.from_json(state.data["language"])).float()
        with fitting(self.weights):
            model.load_state_dict(state.tensors)
        return model.to(usable_device(device)).requires_grad_(False), config

    def load_model(self, device: str = "cpu") -> tuple[WorldModel, Config]:
        """For work that needs a world model."""

        def build(config: Config, language: Language) -> WorldModel:
            if not config.has_world_model:
                raise OotdError(
                    f"{self.path} is a run of {config.agent}, which has no world model to show. "
                    "ootd evaluate scores it."
                )
            return WorldModel(config.model, language)

        return self.load(build, device)
