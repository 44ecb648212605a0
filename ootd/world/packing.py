"""A guesser as one tensor of bytes, as its sizes follow from the data and from no setting."""

import json
import zlib
from dataclasses import fields
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from ootd.world.classifier import Classifier
from ootd.world.guessers import Guesser, TaskGuesser, ThingGuesser

_KINDS: dict[str, type[Guesser]] = {"task": TaskGuesser, "thing": ThingGuesser}
_ARRAYS = [field.name for field in fields(Classifier)]
_TABLE = "table"


def packed(guesser: Guesser) -> Tensor:
    table = {field.name: getattr(guesser, field.name) for field in fields(guesser)}
    table["classifiers"] = len(guesser.classifiers)
    table["kind"] = next(name for name, kind in _KINDS.items() if isinstance(guesser, kind))
    arrays = {
        f"{place}.{name}": getattr(classifier, name)
        for place, classifier in enumerate(guesser.classifiers)
        for name in _ARRAYS
    }
    arrays[_TABLE] = np.frombuffer(json.dumps(table).encode(), np.uint8)
    content = zlib.compress(safetensors.numpy.save(arrays))
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def unpacked(content: Tensor) -> Guesser:
    arrays = safetensors.numpy.load(zlib.decompress(content.numpy(force=True).tobytes()))
    table = {name: _frozen(value) for name, value in json.loads(arrays[_TABLE].tobytes()).items()}
    table["classifiers"] = tuple(
        Classifier(*(arrays[f"{place}.{name}"] for name in _ARRAYS))
        for place in range(table["classifiers"])
    )
    return _KINDS[table.pop("kind")](**table)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
