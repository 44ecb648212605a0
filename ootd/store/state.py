"""Tensors and plain data in one safetensors file, which is read without unpickling."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ootd.errors import OotdError, is_out_of_memory
from ootd.files import write_whole

FORMAT_VERSION = 1
RESUME = "go on with --resume"
CHECKSUM = "crc32"
_DATA = "data.json.gz"  # a tensor of bytes, as there is a limit on a file's header


class State(NamedTuple):
    tensors: dict[str, Tensor]
    data: dict[str, Any]
    """Anything that JSON can hold."""

    def save(self, path: Path) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        data = json.dumps(self.data | {CHECKSUM: _checksum(tensors)})
        tensors[_DATA] = as_tensor(gzip.compress(data.encode(), compresslevel=1, mtime=0))
        content = safetensors.torch.save(tensors, {"format_version": str(FORMAT_VERSION)})
        write_whole(path, content, RESUME)

    @staticmethod
    def load(path: Path) -> "State":
        with _opened(path) as (file, data):
            tensors = {name: file.get_tensor(name).clone() for name in file.keys() if name != _DATA}  # noqa: SIM118
        if data.get(CHECKSUM) != _checksum(tensors):
            raise OotdError(f"{path} is damaged (its checksum is wrong). Restore it from a copy.")
        return State(tensors, data)


def load_data(path: Path) -> dict[str, Any]:
    """The `data` of a saved state, without the time that its tensors take."""
    with _opened(path) as (_, data):
        return data


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    if not path.is_file():
        raise OotdError(f"{path} is missing. Name the folder of a run that has a checkpoint.")
    try:
        with safetensors.safe_open(path, "pt") as file, torch.device("cpu"):
            _check_version(path, (file.metadata() or {}).get("format_version"))
            yield file, json.loads(gzip.decompress(file.get_tensor(_DATA).numpy().tobytes()))
    except (safetensors.SafetensorError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise OotdError(f"{path} is damaged ({error}). Restore it from a copy.") from None


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Around putting a file's tensors into the networks that its settings describe."""
    try:
        yield
    except (KeyError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        cause = " ".join(str(error).split())[:200]
        raise OotdError(
            f"{path} does not fit this model ({cause}). Use the code and the config that made it. "
            "If you have added weights to the network, list them in ADDED_PARTS, in "
            "ootd/store/migration.py."
        ) from None


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy(force=True).tobytes(), checksum)
    return checksum


def as_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def _check_version(path: Path, version: str | None) -> None:
    if version is None:
        raise OotdError(f"{path} was not written by ootd. Name the folder of a run.")
    if version != str(FORMAT_VERSION):
        raise OotdError(
            f"{path} has format version {version}, and this ootd reads version {FORMAT_VERSION}. "
            "Upgrade ootd."
        )


def save_parts(parts: Mapping[str, Any]) -> dict[str, Tensor]:
    """The `state_dict` of each part, under its name."""
    return {
        f"{name}:{key}": value
        for name, part in parts.items()
        for key, value in part.state_dict().items()
    }


def restore_parts(parts: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    for name, part in parts.items():
        prefix = f"{name}:"
        keys = [key for key in tensors if key.startswith(prefix)]
        part.load_state_dict({key.removeprefix(prefix): tensors[key] for key in keys})
