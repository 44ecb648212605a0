"""A device that computes on the CPU, and counts what would make a program wait for a GPU.

Its tensors say that they are on "meta", which needs no driver. Like a GPU, it refuses to mix them
with the host's.
"""

from collections import Counter
from contextlib import contextmanager, nullcontext
from unittest import mock

import torch
import torch._dynamo  # a dispatch mode imports it, and must not do so while Torch is patched
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

import ootd.paper.learners  # noqa: F401  # a run imports it late, and its hints name torch.Generator

DEVICE = torch.device("meta")
_HOST = torch.device("cpu")
# These need a value or a size from the device. The second kind do so only in their CUDA forms.
_WAITING = {
    *("_local_scalar_dense", "nonzero", "masked_select", "equal", "is_nonzero", "bincount"),
    *("_unique2", "unique_dim", "unique_consecutive", "repeat_interleave", "isin", "prod"),
    *("complex_decode", "complex_scores"),
}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


class _Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        made = cls._make_wrapper_subclass(
            cls, values.shape, **layout, dtype=values.dtype, device=DEVICE
        )
        made.values_on_cpu = values
        return made

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
        raise AssertionError("the device is used outside pretend_gpu()")

    def tolist(self):
        return self.cpu().tolist()


class _Operators(TorchDispatchMode):
    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords, name = keywords or {}, operator.overloadpacket.__name__
        tensors = [leaf for leaf in tree_leaves((arguments, keywords)) if torch.is_tensor(leaf)]
        remote = [tensor for tensor in tensors if isinstance(tensor, _Remote)]
        local = [tensor for tensor in tensors if not isinstance(tensor, _Remote) and tensor.dim()]
        target = keywords.get("device") or (DEVICE if remote else _HOST)
        if not remote and target != DEVICE:
            return operator(*arguments, **keywords)
        if name == "_to_copy" and bool(remote) != (target == DEVICE):
            self.counts["uploads"] += target == DEVICE
            self.counts["waits"] += target != DEVICE or not keywords.get("non_blocking")
        elif name in _INDEXING and isinstance(arguments[0], _Remote):
            masks = any(index is not None and index.dtype == torch.bool for index in arguments[1])
            self.counts["waits"] += masks or bool(local)
        elif remote and local:
            raise RuntimeError(f"{name} was given tensors on two devices")
        else:
            self.counts["waits"] += name in _WAITING

        def lower(value):
            if isinstance(value, torch.device):
                return _HOST
            return value.values_on_cpu if isinstance(value, _Remote) else value

        results = operator(*tree_map(lower, arguments), **tree_map(lower, keywords))
        if target != DEVICE:
            return results
        results = tree_map(lambda leaf: _Remote(leaf) if torch.is_tensor(leaf) else leaf, results)
        if operator._schema.is_mutable and not operator._schema.returns:
            return None
        return return_and_correct_aliasing(operator, arguments, keywords, results)


class _Constructors(TorchFunctionMode):
    """Torch makes a tensor of a list before any operator is called."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        if function is torch.tensor and keywords.get("device") == DEVICE:
            return function(*arguments, **keywords | {"device": _HOST}).to(DEVICE)
        if function is torch.Tensor.new_tensor and isinstance(arguments[0], _Remote):
            return torch.tensor(arguments[1], dtype=arguments[0].dtype).to(DEVICE)
        return function(*arguments, **keywords)


@contextmanager
def pretend_gpu():
    """Gives the counts of "waits" and "uploads"."""
    counts, generator = Counter(), torch.Generator
    with (
        mock.patch.object(torch, "Generator", lambda device=None: generator()),
        mock.patch.object(torch, "is_autocast_enabled", lambda device: False),
        # Inference mode would hide the operators that others are made of.
        mock.patch.object(
            torch._C, "_InferenceMode", lambda on: torch.no_grad() if on else nullcontext()
        ),
        _Operators(counts),
        _Constructors(),
    ):
        yield counts
