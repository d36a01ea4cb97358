"""A trained detector, its file, the migrations of older files, and the check that a file makes sense."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.people.camera.memory import CameraMemory
from seewhy.people.network.architecture import (
    CELL,
    MOVE,
    PIXEL_SPREAD,
    PIXEL_ZERO,
    PRIOR,
    STRIDES,
    TALLEST,
    Architecture,
    Part,
    Survey,
    Window,
)
from seewhy.runtime.errors import BadFile
from seewhy.runtime.modelfile import ModelFile, ModelFormat

SHIPPED = ("fast", "accurate")

#: What the weights' meaning depends on besides their architecture. A file that says otherwise is refused.
_CONVENTIONS = {
    "pixels": [PIXEL_ZERO, PIXEL_SPREAD],
    "strides": list(STRIDES),
    "prior": list(PRIOR),
    "tallest": TALLEST,
    "cell": CELL,
    "move": MOVE,
}


def model_path(model: str | os.PathLike[str]) -> Path:
    """Where a model lies. The names of the shipped models win over files: write `./fast` for a file."""
    return Path(__file__).with_name("weights") / f"{model}.seewhy" if model in SHIPPED else Path(model)


@dataclass(frozen=True)
class PeopleModel:
    """The arrays are, by name:

    - `<layer>.weight` (int8), `.scale`, `.bias` and `.range` of each convolution;
    - `<part>.W`, `.b`, `.c`, `.U`, `.d`, `.switch_bias` and `.temperature` of each switchable layer;
    - if it refines, `.weight` and `.bias` of `moves`, `<part>.moves` and `<part>.covered`;
    - `calibration`, a slope and an offset for the proposer's share and for each part's;
    - `<part>.averages` and, from format 2 on, `.average_masks` and `.people`: see `with_gallery`;
    - `scene` or `camera/...`, if the model has learned a camera.
    """

    architecture: Architecture
    arrays: Mapping[str, np.ndarray]
    threshold: float = 0.5
    floor: float = -1.0  # a box with a lower logit from the proposer is not worth a window
    training: Mapping[str, Any] = field(default_factory=dict)  # settings, seed, data and held-out figures

    @cached_property
    def camera(self) -> CameraMemory | None:
        return CameraMemory.of(self.arrays)

    def without_memory(self) -> "PeopleModel":
        remembered = self.camera.arrays if self.camera else {}
        return replace(
            self, arrays={name: each for name, each in self.arrays.items() if name not in remembered}
        )

    def save(self, path: Path) -> None:
        manifest = _described(self.architecture) | {
            "conventions": _CONVENTIONS,
            "threshold": self.threshold,
            "floor": self.floor,
            "training": self.training,
        }
        _FORMAT.file(manifest, self.arrays).save(path)

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> "PeopleModel":
        path = model_path(model)
        if not path.exists():
            raise BadFile(path, f"no such model; name a model file, or one of {', '.join(SHIPPED)}")
        stored = _FORMAT.load(path)
        manifest = stored.manifest
        try:
            _check_conventions(manifest["conventions"])
            threshold = _number(manifest, "threshold", 0, 1)
            floor = _number(manifest, "floor", -20, 20)
            loaded = cls(_architecture(manifest), stored.arrays, threshold, floor, dict(manifest["training"]))
            _check_arrays(loaded)
        except KeyError as error:
            raise BadFile(path, f"is a damaged model: it lacks {error}; copy or train it again") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise BadFile(path, f"is a damaged model: {error}; copy or train it again") from error
        return loaded


def _described(shape: Architecture) -> dict[str, Any]:
    window = shape.window
    return {
        "stages": {"widths": shape.widths, "inner": shape.inner_widths, "pyramid": shape.pyramid_width},
        "proposer": {"shortest": shape.shortest, "blocks": shape.proposer_blocks, "heads": shape.heads},
        "window": {
            "width": window.width,
            "height": window.height,
            "person width": window.person_width,
            "person height": window.person_height,
            "blocks": shape.window_blocks,
            "head": shape.window_head,
            "channels": shape.channels,
        },
        "switchable": {
            "parts": {name: [top, bottom] for name, top, bottom in shape.parts},
            "components": shape.components,
            "hidden": shape.hidden,
            "mask steps": shape.mask_steps,
            "refines": shape.refines,
        },
    }


def _architecture(manifest: Mapping[str, Any]) -> Architecture:
    """The inverse of `_described`. It raises a ValueError that names what makes no sense."""
    stages, proposer, seen, layers = (manifest[key] for key in ("stages", "proposer", "window", "switchable"))
    window = Window(
        _whole(seen["width"], "width", 32, 512),
        _whole(seen["height"], "height", 32, 512),
        None if seen["person width"] is None else _whole(seen["person width"], "person width", 16, 512),
        _whole(seen["person height"], "person height", 16, 512),
    )
    parts = layers["parts"].items()
    shape = Architecture(
        shortest=_whole(proposer["shortest"], "shortest", 8, TALLEST // 2),
        widths=_wholes(stages["widths"], "widths", 1, 4096),
        inner_widths=_wholes(stages["inner"], "inner", 1, 4096),
        proposer_blocks=_wholes(proposer["blocks"], "blocks", 1, 32),
        window_blocks=_wholes(seen["blocks"], "blocks", 1, 32),
        pyramid_width=_whole(stages["pyramid"], "pyramid", 1, 4096),
        heads=tuple(_wholes(head, "heads", 1, 4096) for head in proposer["heads"]),
        window=window,
        window_head=_wholes(seen["head"], "head", 1, 4096),
        channels=_whole(seen["channels"], "channels", 1, 4096),
        parts=tuple(Part(name, *_wholes(rows, name, 0, window.grid[0])) for name, rows in parts),
        components=_whole(layers["components"], "components", 1, 4096),
        hidden=_whole(layers["hidden"], "hidden", 1, 4096),
        mask_steps=_whole(layers["mask steps"], "mask steps", 0, 16),
        refines=bool(layers["refines"]),
    )
    depths = {len(shape.widths), len(shape.inner_widths), len(shape.proposer_blocks), len(shape.heads) + 1}
    if depths != {len(STRIDES) + 1} or not 2 <= len(shape.window_blocks) <= len(shape.widths):
        raise ValueError("its stages do not fit its strides")
    if any(side % 2 ** (len(shape.window_blocks) + 1) for side in window.size):
        raise ValueError("its window's size does not fit its strides")
    return shape


def _whole(value: Any, name: str, least: int, most: int) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"'{name}' is {value!r}, not a whole number from {least} to {most}")
    return value


def _wholes(values: Any, name: str, least: int, most: int) -> tuple[int, ...]:
    return tuple(_whole(value, name, least, most) for value in values)


def _number(manifest: Mapping[str, Any], name: str, least: float, most: float) -> float:
    if not isinstance(value := manifest[name], int | float) or not least <= value <= most:
        raise ValueError(f"'{name}' is {value!r}, not a number from {least} to {most}")
    return value


def _check_conventions(stored: Mapping[str, Any]) -> None:
    for name, value in _CONVENTIONS.items():
        if stored[name] != value:
            raise ValueError(f"'{name}' is {stored[name]!r}, not {value}")


def _check_arrays(model: PeopleModel) -> None:
    for name, shape, kind in _needed_arrays(model.architecture):
        array = model.arrays[name]
        if array.shape != shape or array.dtype != kind:
            raise ValueError(f"'{name}' is {array.dtype} {array.shape}, not {np.dtype(kind)} {shape}")
        if name.endswith((".scale", ".temperature")) and (array <= 0).any():
            raise ValueError(f"'{name}' is not positive")
        if name.endswith(".range") and (array[0] > 0 or array[1] < 0):
            raise ValueError(f"'{name}' leaves out zero")
    for name, array in model.arrays.items():
        if array.dtype.kind == "f" and not math.isfinite(array.sum(dtype=float)):
            raise ValueError(f"'{name}' holds NaN or infinity")
    CameraMemory.of(model.arrays)


def _needed_arrays(shape: Architecture) -> Iterator[tuple[str, tuple[int, ...], type]]:
    """The name, shape and type of each array that detecting and explaining read."""
    survey = Survey(shape)
    k = shape.components
    m = shape.hidden
    floats: dict[str, tuple[int, ...]] = {"calibration": (1 + len(shape.parts), 2)}
    for conv, inputs in survey.convs.items():
        yield f"{conv.name}.weight", (conv.width, inputs, conv.kernel, conv.kernel), np.int8
        floats |= {f"{conv.name}.{field}": (conv.width,) for field in ("scale", "bias")}
    floats |= {f"{name}.range": (2,) for name in [*(conv.name for conv in survey.convs), *survey.sums]}
    for name, (width, inputs) in survey.outputs.items():
        floats |= {f"{name}.weight": (width, inputs, 1, 1), f"{name}.bias": (width,)}
    for part in shape.parts:
        yield f"{part.name}.averages", (k, shape.window.height, shape.window.width, 3), np.uint8
        n = shape.inputs(part)
        fields: dict[str, tuple[int, ...]] = {"W": (k, m, n), "b": (k, m), "c": (k, n), "U": (1, m)}
        fields |= {"d": (1,), "switch_bias": (k,), "temperature": ()}
        if shape.refines:
            fields |= {"moves.weight": (k, m, 4), "moves.bias": (k, 4)}
            fields |= {"covered.weight": (k, m, 1), "covered.bias": (k, 1)}
            floats |= {"moves.weight": (4, shape.inputs()), "moves.bias": (4,)}
        floats |= {f"{part.name}.{field}": size for field, size in fields.items()}
    yield from ((name, size, np.float32) for name, size in floats.items())


def _name_the_whole_shape(file: ModelFile) -> ModelFile:
    """Format 1 to 2. Format 1 left the widths, the window, the parts' rows and the conventions unsaid."""
    old = file.manifest["architecture"]
    widths = [64, 128, 256, 512]
    rows = {"body": [0, 12], "head and shoulders": [0, 4], "upper body": [2, 7], "lower body": [6, 12]}
    head = [old["pyramid_width"]] * min(old["head_depth"], 64)
    manifest = {
        "stages": {
            "widths": widths,
            "inner": [round(width * old["inner"]) for width in widths],
            "pyramid": old["pyramid_width"],
        },
        "proposer": {"shortest": old["shortest"], "blocks": old["proposer_blocks"], "heads": [head] * 3},
        "window": {"width": 48, "height": 96, "person width": None, "person height": 80}
        | {"blocks": old["window_blocks"], "head": [], "channels": old["channels"]},
        "switchable": {
            "parts": {name: rows[name] for name in old["parts"]},
            "components": old["components"],
            "hidden": old["hidden"],
            "mask steps": old["mask_steps"],
            "refines": False,
        },
        "conventions": {"pixels": [115, 58.0], "strides": [8, 16, 32], "prior": [2.5, 6.0], "tallest": 240}
        | {"cell": 8, "move": 0.05},
    }
    kept = {name: file.manifest[name] for name in ("threshold", "floor", "training")}
    return replace(file, manifest=manifest | kept)


_FORMAT = ModelFormat("people", migrations=(_name_the_whole_shape,))
