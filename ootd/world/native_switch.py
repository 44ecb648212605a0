"""The one switch of the native path.

`csrc/model` is a second writing of the main network. It stands in only for the network that
python_tests/agent/test_native_path.py holds it equal to: the same source files, nothing in them
replaced at run time, the modules that were built, and no hook. Anything else runs in Torch.

It follows an edit to the weights if Torch counts that edit, or if it goes through a parameter's
`data`. After any other, as through NumPy or by a fused optimiser, call
`torch.autograd.graph.increment_version` on the tensors.
"""

import builtins
import functools
import hashlib
import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, cast

from torch import nn

from ootd import ops
from ootd.native import _C
from ootd.world.native_parts import NativePart, count_edits, native_part

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NETWORK = """added batch command_head counts dynamics encoders forecast grammar head_layers heads
    inputs links object_layers pairs reach reader tagger"""
_OPERATORS = "attention_op _complex graph_layer_op linear_op _object_mlp triples"
MODULES = [import_module(f"ootd.world.{name}") for name in _NETWORK.split()]
"""Those whose work `csrc/model` does."""
MODULES += [ops, *(import_module(f"ootd.ops.{name}") for name in _OPERATORS.split())]
DIGEST_FILE = Path(__file__).with_name("native_digest.txt")


def source_digest() -> str:
    """Reading a file as text makes its line endings alike."""
    sources = (Path(str(module.__file__)).read_text("utf-8", "replace") for module in MODULES)
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def _classes() -> Iterator[type]:
    yield from (nn.Embedding, nn.LayerNorm, nn.Linear, nn.ModuleList, nn.ParameterList)
    yield nn.Sequential
    for module in MODULES:
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == module.__name__:
                yield value


def _hook_table_names() -> list[str]:
    """The attributes in which a module keeps its hooks, as the hooks' handles show them."""
    module = nn.Module()
    handles = [
        module.register_forward_hook(print),
        module.register_forward_pre_hook(print),
        module.register_full_backward_hook(print),
        module.register_full_backward_pre_hook(print),
    ]
    tables = {id(handle.hooks_dict_ref()) for handle in handles}
    return [name for name, value in vars(module).items() if id(value) in tables]


_EDITED = (
    "the network's source has been edited. Torch follows the edit, and is only slower. To get the "
    "native path back, see docs/architecture.md#changing-the-network"
)
IS_TESTED_SOURCE = source_digest() == DIGEST_FILE.read_text().strip()
_OWNERS: list[Any] = [*MODULES, *_classes()]
"""The modules and classes in which nothing may be replaced."""
_NAMESPACES = [vars(owner) for owner in _OWNERS]
_FIRST_NAMESPACES = [dict(namespace) for namespace in _NAMESPACES]
_DEFINED = [inspect.unwrap(value) for namespace in _NAMESPACES for value in namespace.values()]
_FUNCTIONS = [value for value in _DEFINED if inspect.isfunction(value)]
_code_of = attrgetter("__code__")
_FIRST_CODE = [*map(_code_of, _FUNCTIONS)]
# Python adds these to a class when they are first needed.
_MADE_BY_PYTHON = {"__annotations__", "__annotations_cache__", "__annotate_func__"}
_MADE_BY_PYTHON |= {"__slotnames__"}
_BASE_ATTRIBUTES = {*vars(nn.Module())}
_HOOK_TABLES = _hook_table_names()
# To get a handle on the global backward hooks would forbid their other kind in this process.
_GLOBAL_HOOKS = [table for table in vars(nn.modules.module).values() if type(table) is OrderedDict]


class _Checked(threading.local):
    switches: "set[NativeSwitch] | None" = None


_CHECKED = _Checked()


def with_one_check(function: _Function) -> _Function:
    """During a call, each switch looks for changes only once."""

    @functools.wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        if _CHECKED.switches is not None:
            return function(*arguments, **named)
        _CHECKED.switches = set()
        try:
            return function(*arguments, **named)
        finally:
            _CHECKED.switches = None

    return cast(_Function, run)


class NativeSwitch:
    """For one network. What it has found holds until something that it watches changes."""

    def __init__(self, network: nn.Module) -> None:
        """The `network` has just been built."""
        self._built = {} if _replaced_code() else _outline(network)
        self._watch: _Watch | None = None
        count_edits(network)

    def __getstate__(self) -> dict[str, Any]:
        return {"_built": self._built, "_watch": None}

    def why_torch(self, network: nn.Module) -> str | None:
        if not IS_TESTED_SOURCE:
            return _EDITED
        watch, checked = self._watch, _CHECKED.switches
        if watch and checked is not None and self in checked:
            return watch.cause
        if checked is not None:
            checked.add(self)
        if watch is None or watch.sees_a_change():
            watch = _Watch(network)
            watch.cause = _replaced_code() or _hook(network) or self._replaced_module(network)
            self._watch = watch
        return watch.cause

    def stand_in(self, part: nn.Module) -> Any:
        """For a part, or a copy of one, once `why_torch` has found no cause."""
        assert self._watch
        stand_ins = self._watch.stand_ins
        kept = stand_ins.get(part)
        stand_ins[part] = current = kept.renewed() if kept else native_part(part)
        return current

    def _replaced_module(self, network: nn.Module) -> str | None:
        if not self._built:
            return "the network was built while a part of its code was replaced"
        outline = _outline(network)
        for path in [*self._built, *outline]:
            if not _equal(self._built.get(path), outline.get(path)):
                return f"{path} has changed since the network was built"
            if outline[path][0] not in _OWNERS:
                return f"{path} is a {outline[path][0].__name__}"
        if any(weight.is_inference() for weight in network.parameters()):
            return "its weights were made in inference mode, which counts no edits"
        return None


class _Watch:
    """Everything in which an edit would show, beside the parts that it had."""

    def __init__(self, network: nn.Module) -> None:
        self.cause: str | None = None
        self.stand_ins: dict[nn.Module, NativePart] = {}
        modules = [module for _, module in _submodules(network)]
        instances = [vars(module) for module in modules]
        hooks = [instance[name] for instance in instances for name in _HOOK_TABLES]
        inner = chain.from_iterable(instance.values() for instance in [vars(network), *instances])
        members = [table for table in inner if isinstance(table, dict) and table]
        namespaces = [vars(owner) if inspect.ismodule(owner) else owner for owner in _OWNERS]
        self._owners = [*modules, *instances, *hooks, *members]
        self._owners += [*_GLOBAL_HOOKS, *namespaces, *_FUNCTIONS]
        self._parts = _C.parts_of(self._owners)
        count_edits(network)

    def sees_a_change(self) -> bool:
        return not _C.have_parts(self._owners, self._parts)


def _submodules(network: nn.Module) -> list[tuple[str, nn.Module]]:
    """Those of the parts that have a native form."""
    names = "dynamics", "heads", "tagger"
    return [pair for pair in network.named_modules() if pair[0].startswith(names)]


def _outline(network: nn.Module) -> dict[str, tuple[type, dict[str, Any], dict[str, Any]]]:
    """Each submodule's class, plain attributes and shapes."""
    return {
        path: (
            type(module),
            {name: value for name, value in vars(module).items() if name not in _BASE_ATTRIBUTES},
            {name: weight.shape for name, weight in module.named_parameters(recurse=False)},
        )
        for path, module in _submodules(network)
    }


def _replaced_code() -> str | None:
    for owner, namespace, first in zip(_OWNERS, _NAMESPACES, _FIRST_NAMESPACES, strict=True):
        # A file gains names from imports and from `torch.compile`. Its code can meet only those
        # that hide a built-in name.
        gained = namespace.keys() & vars(builtins) if inspect.ismodule(owner) else namespace.keys()
        for name in (first.keys() | gained) - _MADE_BY_PYTHON:
            if namespace.get(name, ...) is not first.get(name, ...):
                return f"{owner.__name__}.{name} has been replaced"
    for function, code in zip(_FUNCTIONS, _FIRST_CODE, strict=True):
        if function.__code__ is not code:
            return f"{function.__qualname__} has been replaced"
    return None


def _hook(network: nn.Module) -> str | None:
    for path, module in _submodules(network):
        if any(vars(module)[name] for name in _HOOK_TABLES):
            return f"{path} has a hook"
    return "a hook is set on all modules" if any(_GLOBAL_HOOKS) else None


def _equal(first: object, second: object) -> bool:
    try:
        return first == second
    except (RuntimeError, ValueError):  # a tensor or an array has taken the place of something
        return False
