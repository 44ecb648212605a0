"""Paths, and writing files so that a failure loses nothing."""

import io
import os
import shutil
import sys
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ootd.errors import OotdError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STREAMS = Path("/dev"), Path("/dev/fd")  # /dev/stdout may lead to a file that is still in use


def write_whole(path: Path, content: bytes | str, then: str = "try again") -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one.

    A link stays a link, and the file keeps its permissions. `then` ends the message of a failure.
    """
    if isinstance(content, str):
        content = content.encode(errors="surrogateescape")  # it may quote a file's name
    if is_stream(path):
        path.write_bytes(content)
        return
    check_output(path)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OotdError(
            f"{path} could not be written ({error.strerror}), and is as it was. Make room or mend "
            f"that, then {then}."
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def write_figure(path: Path, figure: "Figure", **options: Any) -> None:
    """In the format that the path's ending names."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), **options)
    write_whole(path, picture.getvalue())


def check_output(path: Path) -> None:
    """Refuse a path that cannot be written. Call it before long work, too."""
    if is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        cause = f"{target.parent} is not a folder. Make it, or choose another path"
    elif target.is_dir():
        cause = "it is a folder. Name a file"
    elif not all(os.access(at, os.W_OK) for at in (target.parent, target) if at.exists()):
        cause = "it or its folder is read-only. Choose another path"
    else:
        return
    raise OotdError(f"cannot write {path}: {cause}.")


def remove_partial_files(folder: Path) -> None:
    """Remove what a killed `write_whole` has left. No other process may be writing there."""
    for partial in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        partial.unlink(missing_ok=True)


def files_under(folder: Path) -> list[Path]:
    """The files at any depth, each once. A folder that is also linked to goes by the link's name.

    Hidden ones are left out, such as those that macOS adds.
    """
    found: list[Path] = []
    walked = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in walked:  # by way of a link
            folders.clear()
            continue
        walked.add(real)
        shown = sorted(name for name in folders if name[0] != ".")
        folders[:] = sorted(shown, key=lambda name: not Path(parent, name).is_symlink())
        found += (Path(parent, name) for name in files if name[0] != ".")
    return sorted(found)


def as_text(path: Path | str) -> str:
    """A path as UTF-8 text, even where an ASCII locale has kept its bytes undecoded."""
    return str(path).encode(errors="surrogateescape").decode(errors="replace")


def as_path(text: str) -> Path:
    """The inverse of `as_text`."""
    is_ascii = sys.getfilesystemencoding() == "ascii"
    return Path(os.fsdecode(text.encode(errors="surrogateescape")) if is_ascii else text)


def is_stream(path: Path) -> bool:
    special = path.is_fifo() or path.is_char_device()
    return special or (path.absolute().parent in _STREAMS and path.is_file())
