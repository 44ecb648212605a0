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

Contents = dict[str, bytes]


def _pack(folder: RunFolder) -> Contents:
    """In an order that leaves a folder fit to resume, wherever unpacking stops."""
    settings = folder.config, folder.splits
    paths = *settings, folder.weights, folder.metrics, folder.checkpoint, folder.results
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def _unpack(files: Contents, folder: RunFolder) -> None:
    for name, content in files.items():
        write_whole(folder.path / name, content)


class _Trainer(Reporter):
    """A Ray actor. It trains in a thread, and hands over the run's files at each checkpoint."""

    def __init__(self, settings: dict[str, Any], files: Contents) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = RunFolder(Path(self._scratch.name))
        self._news: queue.Queue[Contents | str] = queue.Queue(1)
        threading.Thread(target=self._train, args=[settings, files], daemon=True).start()

    def _train(self, settings: dict[str, Any], files: Contents) -> None:
        try:
            with self._scratch:
                _unpack(files, self._folder)
                env = settings["games"]["env"] or None  # the sweep was given it
                train([settings], self._folder, bool(files), self, env=env)
                last: Contents | str = _pack(self._folder)
        except Exception as error:
            last = str(error) if isinstance(error, OotdError | OSError) else repr(error)
        self._news.put(last)

    def saved(self) -> None:
        self._news.put(_pack(self._folder))

    def news(self) -> Contents | str:
        """The next files, or why the run failed."""
        return self._news.get()


class RayCluster:
    """A `Backend`. Each run asks for `cpus`, and for a GPU if its device is `cuda`."""

    def __init__(self, address: str, cpus: int, reporter: Reporter) -> None:
        try:
            ray.init(address, logging_level="error", log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise OotdError(f"There is no Ray cluster at {address} ({error}).") from None
        self._cpus, self._reporter = cpus, reporter
        self._actor: Any = ray.remote(_Trainer)
        self._closed = threading.Event()

    def finish(self, config: Config, folder: RunFolder) -> None:
        cpus, gpus = max(self._cpus, config.threads), int(config.device == "cuda")
        nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
        if not any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes):
            self._reporter.say(f"{folder.path.name} waits for a node with {cpus} CPU, {gpus} GPU.")
        with folder.claim(resume=True):
            options = self._actor.options(num_cpus=cpus, num_gpus=gpus)
            trainer = options.remote(config.to_dict() | {"tensorboard": False}, _pack(folder))
            try:
                while not folder.results.exists():
                    _unpack(self._files_of(trainer), folder)
            except (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError) as error:
                if getattr(error, "actor_init_failed", False):
                    cause = str(error).strip().splitlines()[-1]
                    raise OotdError(
                        f"Its worker could not start ({cause}). Check its node."
                    ) from None
                raise WorkerDied("Its worker died.") from None
            except ray.exceptions.OutOfMemoryError:
                raise WorkerDied("Its worker ran out of memory.") from None
            finally:
                ray.kill(trainer)

    def _files_of(self, trainer: Any) -> Contents:
        asked = trainer.news.remote()
        while not ray.wait([asked], timeout=0.5)[0]:
            if self._closed.is_set():
                raise OotdError("The sweep was stopped.")
        news: Any = ray.get(asked)
        if isinstance(news, str) or self._closed.is_set():
            raise OotdError(news if isinstance(news, str) else "The sweep was stopped.")
        return news

    def close(self) -> None:
        self._closed.set()
