"""Runs on a Ray cluster. Their files travel through Ray, so no disk is shared."""

import queue
import tempfile
import threading
from pathlib import Path
from typing import Any

import ray

from ootd.errors import OotdError
from ootd.experiments.sweeps.schedule import WorkerDied
from ootd.experiments.training import train
from ootd.files import write_whole
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder

_Packed = dict[str, bytes]


def _pack(folder: RunFolder) -> _Packed:
    """The run's files, in an order that leaves it able to resume wherever unpacking stops."""
    settings = folder.config, folder.splits
    paths = *settings, folder.weights, folder.metrics, folder.checkpoint, folder.results
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def _unpack(files: _Packed, folder: RunFolder) -> None:
    for name, content in files.items():
        write_whole(folder.path / name, content)


class _Trainer(Reporter):
    """A Ray actor. It trains in a thread, and hands over the run's files at each checkpoint."""

    def __init__(self, settings: dict[str, Any], files: _Packed) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = RunFolder(Path(self._scratch.name))
        self._news: queue.Queue[_Packed | str] = queue.Queue(1)
        threading.Thread(target=self._train, args=[settings, files], daemon=True).start()

    def _train(self, settings: dict[str, Any], files: _Packed) -> None:
        try:
            with self._scratch:
                _unpack(files, self._folder)
                env = settings["games"]["env"] or None  # the sweep was given it
                train([settings], self._folder, bool(files), self, env=env)
                last: _Packed | str = _pack(self._folder)
        except Exception as error:
            last = str(error) if isinstance(error, OotdError | OSError) else repr(error)
        self._news.put(last)

    def saved(self) -> None:
        self._news.put(_pack(self._folder))

    def news(self) -> _Packed | str:
        """The next files, or why the run failed."""
        return self._news.get()


_RemoteTrainer: Any = ray.remote(_Trainer)


def connect(address: str) -> None:
    try:
        ray.init(address, logging_level="error", log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise OotdError(f"There is no Ray cluster at {address} ({error}).") from None


def run_on_ray(
    cpus: int, reporter: Reporter, config: Config, folder: RunFolder, stopped: threading.Event
) -> None:
    """With the first two arguments, a `Backend`. A run on `cuda` also asks for a GPU."""
    cpus, gpus = max(cpus, config.threads), int(config.device == "cuda")
    nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    if not any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes):
        reporter.say(f"{folder.path.name} waits for a node with {cpus} CPU, {gpus} GPU.")
    with folder.claim(resume=True):
        actor = _RemoteTrainer.options(num_cpus=cpus, num_gpus=gpus)
        trainer = actor.remote(config.to_dict() | {"tensorboard": False}, _pack(folder))
        try:
            while not folder.results.exists():
                _unpack(_next_files(trainer, stopped), folder)
        except (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError) as error:
            if getattr(error, "actor_init_failed", False):
                cause = str(error).strip().splitlines()[-1]
                raise OotdError(f"Its worker could not start ({cause}). Check its node.") from None
            raise WorkerDied("Its worker died.") from None
        except ray.exceptions.OutOfMemoryError:
            raise WorkerDied("Its worker ran out of memory.") from None
        finally:
            ray.kill(trainer)


def _next_files(trainer: Any, stopped: threading.Event) -> _Packed:
    asked = trainer.news.remote()
    while not stopped.is_set():
        if ray.wait([asked], timeout=0.5)[0]:
            if isinstance(news := ray.get(asked), str):
                raise OotdError(news)
            return news
    raise OotdError("The sweep was stopped.")
