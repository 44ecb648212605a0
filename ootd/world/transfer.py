"""Indices on their way to a GPU.

A GPU runs behind the program, which must wait whenever it needs a value from there, if only the
size of a result. So indices are worked out on the host, and each tensor that is sent remembers its
host copy. On the CPU, all of this does nothing.

A value here is a tensor, or any nest of tuples and dataclasses.
"""

import functools
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from itertools import accumulate
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

HOST = torch.device("cpu")
_TWIN = "_on_host"
_ALIGNMENT = 16  # bytes
_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def send(value: _Value, device: torch.device) -> _Value:
    """With all its host tensors on the device, after one transfer that nothing waits for."""
    if device == HOST:
        return value
    tensors: dict[int, Tensor] = {}
    _rebuilt(value, lambda part: tensors.setdefault(id(part), part) if part.is_cpu else part, {})
    sizes = (-(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT for tensor in tensors.values())
    *starts, total = accumulate(sizes, initial=0)

    def parts(buffer: Tensor) -> list[Tensor]:
        spans = zip(starts, tensors.values(), strict=True)
        return [buffer[at : at + t.nbytes].view(t.dtype).view(t.shape) for at, t in spans]

    packed = torch.empty(total, dtype=torch.uint8, device=HOST, pin_memory=device.type == "cuda")
    for part, tensor in zip(parts(packed), tensors.values(), strict=True):
        part.copy_(tensor)
    sent = dict(zip(tensors, parts(packed.to(device, non_blocking=True)), strict=True))
    for key, tensor in sent.items():
        setattr(tensor, _TWIN, tensors[key])
    return _rebuilt(value, lambda tensor: sent.get(id(tensor), tensor), {})


def on_host(value: _Value) -> _Value:
    """The value on the host. Only a tensor made on the device is waited for, and only once."""
    if getattr(value, "device", None) == HOST:
        return value
    if not hasattr(value, "__dict__"):
        return _rebuilt(value, on_host, {})
    if _TWIN not in vars(value):
        is_tensor = isinstance(value, Tensor)
        vars(value)[_TWIN] = (
            cast(Tensor, value).cpu() if is_tensor else _rebuilt(value, on_host, {})
        )
    return vars(value)[_TWIN]


def index_work(function: _Function) -> _Function:
    """The function runs on the host. Its result goes to the `device` of its first argument."""

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        device = arguments[0].device
        if device == HOST:
            return function(*arguments)
        return send(function(*map(on_host, arguments)), device)

    return cast(_Function, run)


def _rebuilt(value: Any, change: Callable[[Tensor], Tensor], done: dict[int, Any]) -> Any:
    """With each tensor changed. What stays the same, or was shared, remains one object."""
    if isinstance(value, Tensor):
        return change(value)
    if id(value) not in done:
        parts = value if isinstance(value, tuple) else ()
        if is_dataclass(value):
            parts = tuple(getattr(value, field.name) for field in fields(value))
        changed = [_rebuilt(part, change, done) for part in parts]
        if all(new is old for new, old in zip(changed, parts, strict=True)):
            return value
        kind: Any = type(value)
        done[id(value)] = tuple(changed) if kind is tuple else kind(*changed)
    return done[id(value)]
