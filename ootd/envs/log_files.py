"""The files that hold transcripts: plain, compressed, or many in a folder."""

import bz2
import gzip
import json
import lzma
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from ootd.errors import OotdError
from ootd.files import check_output, files_under, is_stream, write_whole

_PACKERS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_ENDINGS = {".jsonl", ".ndjson"}


def find(path: Path) -> list[Path]:
    """The path itself, or a folder's JSON Lines files, or all its files if it has no such."""
    if not path.is_dir():
        return [path]
    if not (files := files_under(path)):
        raise OotdError(f"{path} is an empty folder. Name transcripts, or a folder that has some.")
    return [file for file in files if _ENDINGS & {*map(str.lower, file.suffixes)}] or files


def records(path: Path) -> Iterator[tuple[str, object]]:
    """Each JSON value of a file, with where it stands. A file of plain text is one string."""
    text = _text(path)
    numbered = enumerate(re.split(r"\r\n?|\n", text), 1)
    lines = [(number, bare) for number, line in numbered if (bare := line.strip("\ufeff \t"))]
    if lines and not re.match(r"\{|\[\s*([\[{\]]|$)", lines[0][1]):
        yield str(path), text
    elif lines and lines[0][1][-1] not in "}]":
        yield str(path), _parsed(text, str(path))
    else:
        for number, line in lines:
            yield f"{path}, line {number}", _parsed(line, f"{path}, line {number}")


def _parsed(text: str, where: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        is_long = isinstance(error, json.JSONDecodeError) and "\n" in text
        cause = error if is_long else getattr(error, "msg", error)
        raise OotdError(f"{where}: it is not JSON ({cause}). Put each step on one line.") from None


def _text(path: Path) -> str:
    content = path.read_bytes()
    if packer := _PACKERS.get(path.suffix.lower()):
        try:
            content = packer.decompress(content)
        except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
            raise OotdError(f"{path} is damaged, or is no {path.suffix} file ({error}).") from None
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise OotdError(
            f"{path}, line {line}: it is not UTF-8. Save the file as plain UTF-8 text."
        ) from None


def write(path: Path, lines: Iterable[str]) -> None:
    content = "".join(f"{line}\n" for line in lines).encode()
    packer = _PACKERS.get(path.suffix.lower())
    write_whole(path, packer.compress(content) if packer else content)


@contextmanager
def reserved(path: Path | None, other: Path | None = None) -> Iterator[None]:
    """Hold a new log's name until it is written, and check the command's `other` output.

    The flag that names this output names an input of `ootd train`, so a log is never replaced.
    """
    if other:
        check_output(other)
    if path is None or is_stream(path):
        yield
        return
    check_output(path)
    target = Path(os.path.realpath(path))
    if other and target == Path(os.path.realpath(other)):
        raise OotdError(f"Two outputs are both called {path}. Give each a name of its own.")
    lock = filelock.FileLock(target.with_name(f".{target.name[:200]}.lock"), timeout=0)
    try:
        held = lock.acquire()
    except filelock.Timeout:
        raise OotdError(f"Another command is writing {path}. Choose another name.") from None
    with held:
        try:
            if target.is_file() and target.stat().st_size:
                raise OotdError(f"{path} exists, and transcripts are written only to a new file.")
            yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)
