"""Frozen dataclasses of arrays, to and from the named arrays of a model file. Field names are the format."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np

T = TypeVar("T")


def to_arrays(part: Any, prefix: str) -> dict[str, np.ndarray]:
    """Arrays that lose nothing as float16 are stored so."""
    arrays: dict[str, np.ndarray] = {}
    for field in fields(part):
        value, name = getattr(part, field.name), f"{prefix}/{field.name}"
        if is_dataclass(value):
            arrays |= to_arrays(value, name)
        else:
            array = np.asarray(value)
            is_half = array.dtype == np.float32 and np.array_equal(array, rounded(array))
            arrays[name] = np.asarray(array, np.float16 if is_half else array.dtype, order="C")
    return arrays


def from_arrays(kind: type[T], arrays: Mapping[str, np.ndarray], prefix: str) -> T:
    values: dict[str, Any] = {}
    for field, hint in get_type_hints(kind).items():
        name = f"{prefix}/{field}"
        if isinstance(hint, type) and is_dataclass(hint):
            values[field] = from_arrays(hint, arrays, name)
        elif hint is np.ndarray:
            values[field] = (
                arrays[name].astype(np.float32) if arrays[name].dtype == np.float16 else arrays[name]
            )
        else:
            values[field] = hint(arrays[name])
    return kind(**values)


def rounded(array: np.ndarray) -> np.ndarray:
    """float32 values that float16 holds, so that a model answers alike before and after it is saved."""
    return array.clip(-65504, 65504).astype(np.float16).astype(np.float32)
