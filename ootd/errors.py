"""The error for a problem that the user can put right."""

from importlib.util import find_spec


class OotdError(Exception):
    """Bad input or an unusable environment. The message names the cause and the cure."""


class NotInstalled(OotdError, ImportError):
    """A part of the installation is missing."""


def require(module: str, package: str) -> None:
    """Raise an error that says how to install an optional dependency, if it is missing."""
    if not find_spec(module):
        raise NotInstalled(f"{package} is not installed. Run: pip install {module}")


def is_out_of_memory(error: BaseException) -> bool:
    """Torch, CUDA and the loader of libraries raise errors that only their words tell apart."""
    phrases = "allocate memory", "out of memory", "bad_alloc", "failed to map segment"
    if isinstance(error, RuntimeError | OSError | ImportError):
        return any(phrase in str(error) for phrase in phrases)
    return isinstance(error, MemoryError)
