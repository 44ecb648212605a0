"""Tensors and plain data in one safetensors file, which is read without unpickling."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ootd.errors import OotdError

FORMAT_VERSION = 1
_CHECKSUM = "crc32"
_DATA = "data.json.gz"  # a tensor of bytes, as there is a limit on a file's header


class State(NamedTuple):
    tensors: dict[str, Tensor]
    data: dict[str, Any]
    """Anything that JSON can hold."""

    def save(self, path: Path) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        data = json.dumps(self.data | {_CHECKSUM: _checksum(tensors)})
        packed = gzip.compress(
            data.encode(), compresslevel=1, mtime=0
        )  # with a checksum of its own
        tensors[_DATA] = as_tensor(packed)
        write_whole(path, safetensors.torch.save(tensors, {"format_version": str(FORMAT_VERSION)}))

    @staticmethod
    def load(path: Path) -> "State":
        if not path.is_file():
            raise OotdError(f"{path} is missing. Name the folder of a run that has a checkpoint.")
        try:
            with safetensors.safe_open(path, "pt") as file:
                _check_version(path, (file.metadata() or {}).get("format_version"))
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            data = json.loads(gzip.decompress(tensors.pop(_DATA).numpy().tobytes()))
        except (safetensors.SafetensorError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise OotdError(f"{path} is damaged ({error}). Restore it from a copy.") from None
        if data.pop(_CHECKSUM, None) != _checksum(tensors):
            raise OotdError(f"{path} is damaged (its checksum is wrong). Restore it from a copy.")
        return State(tensors, data)


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Around putting a file's tensors into the networks that its settings describe."""
    try:
        yield
    except (KeyError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise OotdError(
            f"{path} does not fit this model ({cause}). Use the code and the config that made it."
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


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OotdError(
            f"{path} could not be written ({error.strerror}), and is as it was. Make room or mend "
            "that, then go on with --resume."
        ) from None
    finally:
        partial.unlink(missing_ok=True)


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
        own = {key: value for key, value in tensors.items() if key.startswith(prefix)}
        part.load_state_dict({key.removeprefix(prefix): value for key, value in own.items()})
