"""The format of a words model: its version, its migrations, and how its parts become named arrays.

A part is a frozen dataclass whose fields say, with `Stored`, under which name and in which shape they are
kept. Those names are the format, and so are the constants that a loaded part computes with. To change either,
add a migration.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import numpy as np

from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.modelfile import ModelFile, ModelFormat

T = TypeVar("T")


def _to_version_2(file: ModelFile) -> ModelFile:
    """Migrate a file of version 1. It keeps its heat maps, and accepts any encoder weights: it named none."""
    dictionary = dict(file.manifest["dictionary"])
    dictionary["encoder"] = {"name": dictionary.pop("descriptor"), "sha256": None}
    manifest = {**file.manifest, "dictionary": dictionary}
    if "tagger" in manifest.get("parts", ()):
        manifest["parts"] = [*manifest["parts"], "gaussian_rates"]
    arrays = {name.replace("tagger/rates/", "gaussian_rates/"): array for name, array in file.arrays.items()}
    return replace(file, manifest=manifest, arrays=arrays)


def _to_version_3(file: ModelFile) -> ModelFile:
    """Migrate a file of version 2. Its tagger becomes the parts of `older.py` and the words' grades."""
    if "parts" not in file.manifest:
        return file
    parts = list(file.manifest["parts"])
    arrays = dict(file.arrays)
    arrays["features/look_weights"] = np.ones(1, np.float32)
    if "tagger" in parts:
        parts.append("grades")
        for optional in ("tagger/prototypes", "open/blend"):
            if any(optional in name for name in arrays):
                parts.append(optional)
        # A word was shown in spite of its grade if the zero-shot score had a large share in it.
        is_mostly_own = arrays.get("open/blend/shares", 0) < 0.25
        arrays["grades/withheld"] = np.logical_and(arrays["tagger/withheld"], is_mostly_own)
        arrays["grades/photos"] = arrays["tagger/evidence/photos"]
        arrays["grades/precision"] = arrays["tagger/precision"]
    threshold = float(arrays.get("open/threshold", arrays.get("tagger/threshold", 0.35)))
    return replace(file, manifest={**file.manifest, "parts": parts, "threshold": threshold}, arrays=arrays)


def _to_version_4(file: ModelFile) -> ModelFile:
    """Migrate a file of version 3, whose visual embedding has the class token as it is."""
    if "parts" not in file.manifest:
        return file
    return replace(file, arrays={**file.arrays, "features/background_share": np.array(0.0)})


FORMAT = ModelFormat("words", migrations=(_to_version_2, _to_version_3, _to_version_4))


class Stored(NamedTuple):
    """Annotates a field of a part with the `name` and the `shape` of its array in a file.

    `shape` has a symbol for each axis, and a symbol has one size throughout a model.
    With `below`, the array holds whole numbers from 0 up to the size of that symbol.
    """

    name: str
    shape: str = ""
    below: str = ""


def to_arrays(part: Any, prefix: str) -> dict[str, np.ndarray]:
    """Return a part's arrays, named from `prefix` on. Those that lose nothing as float16 are stored so."""
    arrays: dict[str, np.ndarray] = {}
    for field, _, stored in _stored_fields(type(part)):
        value = getattr(part, field)
        name = f"{prefix}/{stored.name}"
        if is_dataclass(value):
            arrays |= to_arrays(value, name)
        else:
            array = np.asarray(value)
            is_half = array.dtype == np.float32 and np.array_equal(array, rounded(array))
            arrays[name] = np.asarray(array, np.float16 if is_half else array.dtype, order="C")
    return arrays


def from_arrays(
    kind: type[T], arrays: Mapping[str, np.ndarray], prefix: str, sizes: dict[str, int], **others: Any
) -> T:
    """Return the part of class `kind` that `arrays` hold under `prefix`, checked.

    `sizes` holds the size of each symbol met so far, and gains the new ones. `others` are the fields that are
    no arrays.
    """
    for field, hint, stored in _stored_fields(kind):
        name = f"{prefix}/{stored.name}"
        if isinstance(hint, type) and is_dataclass(hint):
            others[field] = from_arrays(hint, arrays, name, sizes)
        else:
            array = _checked(arrays[name], name, stored, sizes)
            others[field] = array if hint is np.ndarray else hint(array)
    return kind(**others)


@contextmanager
def refusing_nonsense(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a model is put together and tried into a `BadFile` for `path`."""
    try:
        yield
    except SeewhyError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error.args[0]}" if isinstance(error, KeyError) else error
        raise BadFile(path, f"is a damaged model ({cause}); copy or learn it again") from error


def rounded(array: np.ndarray) -> np.ndarray:
    """Round to the values that float16 holds, so that a model answers alike before and after saving."""
    return array.clip(-65504, 65504).astype(np.float16).astype(np.float32)


def _stored_fields(kind: type) -> Iterator[tuple[str, Any, Stored]]:
    """Yield the name, the type and the annotation of each field that is `Stored`."""
    for field, hint in get_type_hints(kind, include_extras=True).items():
        match get_args(hint):
            case bare, Stored() as stored:
                yield field, bare, stored


def _checked(array: np.ndarray, name: str, stored: Stored, sizes: dict[str, int]) -> np.ndarray:
    """Return an array as its field needs it. Raises `ValueError` unless it is what `stored` describes."""
    symbols = stored.shape.split()
    if array.ndim != len(symbols) or array.shape != tuple(map(sizes.setdefault, symbols, array.shape)):
        raise ValueError(f"{name} has the shape {array.shape}, which does not fit the rest")
    if array.dtype.kind not in ("iu" if stored.below else "biuf") or not np.isfinite(array).all():
        raise ValueError(f"{name} holds something other than {'whole' if stored.below else 'finite'} numbers")
    if stored.below and array.size and not 0 <= array.min() <= array.max() < sizes[stored.below]:
        raise ValueError(f"{name} is out of range")
    return array.astype(np.float32) if array.dtype == np.float16 else array
