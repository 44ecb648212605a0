"""A run's log: `metrics.jsonl`, and the same figures for TensorBoard."""

import json
from pathlib import Path
from typing import Any


class MetricsLog:
    """Opens `path` at `size`, as a resumed run writes the lines after its checkpoint again."""

    def __init__(self, path: Path, size: int, tensorboard: bool) -> None:
        self._path, self._board = path, None
        with path.open("ab") as file:
            file.truncate(min(size, file.tell()))
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            folder = path.with_name("tensorboard")
            for earlier in folder.glob("events.out.tfevents.*"):
                earlier.unlink()
            self._board = SummaryWriter(folder)
            for line in path.read_bytes().splitlines():
                self._show(json.loads(line))

    @property
    def size(self) -> int:
        return self._path.stat().st_size

    def add(self, env_steps: int, figures: dict[str, float]) -> None:
        line = {"env_steps": env_steps} | figures
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")
        self._show(line)

    def _show(self, line: dict[str, Any]) -> None:
        if self._board:
            for name in line.keys() - {"env_steps"}:
                self._board.add_scalar(name, line[name], line["env_steps"])
            self._board.flush()

    def close(self) -> None:
        if self._board:
            self._board.close()
