"""The compiled module, or the reason why there is none."""

import torch  # noqa: F401  # Before `_C`, so that both use Torch's OpenMP runtime.

from ootd.errors import NotInstalled

try:
    from ootd import _C
except ImportError as error:
    raise NotInstalled(
        f"The compiled module ootd._C cannot be loaded ({error}). Build it: run `pip install .` "
        "in the checkout, with this Python."
    ) from None

__all__ = ["_C"]
