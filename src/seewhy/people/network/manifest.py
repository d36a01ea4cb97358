"""How a model file's manifest describes its network, and the checks that a loaded file makes sense.

The checks raise a KeyError for what is missing, and a ValueError that names what is wrong.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from seewhy.people.network.architecture import (
    CELL,
    MOVE,
    PIXEL_SPREAD,
    PIXEL_ZERO,
    STRIDES,
    TALLEST,
    Architecture,
    Part,
    Survey,
    Window,
)

#: The constants that weights are trained under, besides their architecture. A file with others is refused.
CONVENTIONS = {
    "pixels": [PIXEL_ZERO, PIXEL_SPREAD],
    "strides": list(STRIDES),
    "tallest": TALLEST,
    "cell": CELL,
    "move": MOVE,
}

#: The most channels, components or hidden units that a sound file gives a layer.
_MOST_UNITS = 4096
#: The most residual blocks in a stage.
_MOST_BLOCKS = 32
#: The longest side of a window, in pixels.
_MOST_WINDOW_SIDE = 512


def describe_architecture(shape: Architecture) -> dict[str, Any]:
    """Return the manifest's entries for an architecture."""
    window = shape.window
    return {
        "classes": shape.classes,
        "stages": {"widths": shape.widths, "inner": shape.inner_widths, "pyramid": shape.pyramid_width},
        "proposer": {
            "shortest": shape.shortest,
            "sized by height": shape.sized_by_height,
            "prior": shape.prior,
            "blocks": shape.proposer_blocks,
            "heads": shape.heads,
        },
        "window": {
            "width": window.width,
            "height": window.height,
            "box width": window.box_width,
            "box height": window.box_height,
            "blocks": shape.window_blocks,
            "head": shape.window_head,
            "channels": shape.channels,
        },
        "switchable": {
            "parts": {part.name: [part.top, part.bottom, part.left, part.right] for part in shape.parts},
            "components": shape.components,
            "hidden": shape.hidden,
            "mask steps": shape.mask_steps,
            "refines": shape.refines,
        },
    }


def read_architecture(manifest: Mapping[str, Any]) -> Architecture:
    """Return the architecture that `describe_architecture` wrote, with every number checked."""
    stages = manifest["stages"]
    proposer = manifest["proposer"]
    second_stage = manifest["window"]
    switchable = manifest["switchable"]
    window = _read_window(second_stage)
    parts = switchable["parts"].items()
    shape = Architecture(
        classes=_read_classes(manifest["classes"]),
        sized_by_height=bool(proposer["sized by height"]),
        prior=_read_prior(proposer["prior"]),
        shortest=_integer(proposer["shortest"], "shortest", 8, TALLEST // 2),
        widths=_integers(stages["widths"], "widths", 1, _MOST_UNITS),
        inner_widths=_integers(stages["inner"], "inner", 1, _MOST_UNITS),
        proposer_blocks=_integers(proposer["blocks"], "blocks", 1, _MOST_BLOCKS),
        window_blocks=_integers(second_stage["blocks"], "blocks", 1, _MOST_BLOCKS),
        pyramid_width=_integer(stages["pyramid"], "pyramid", 1, _MOST_UNITS),
        heads=tuple(_integers(head, "heads", 1, _MOST_UNITS) for head in proposer["heads"]),
        window=window,
        window_head=_integers(second_stage["head"], "head", 1, _MOST_UNITS),
        channels=_integer(second_stage["channels"], "channels", 1, _MOST_UNITS),
        parts=tuple(_read_part(name, edges, window) for name, edges in parts),
        components=_integer(switchable["components"], "components", 1, _MOST_UNITS),
        hidden=_integer(switchable["hidden"], "hidden", 1, _MOST_UNITS),
        mask_steps=_integer(switchable["mask steps"], "mask steps", 0, 16),
        refines=bool(switchable["refines"]),
    )
    _check_strides(shape)
    return shape


def read_number(manifest: Mapping[str, Any], name: str, least: float, most: float) -> float:
    """Return the manifest's entry `name`, which must be a number from `least` to `most`."""
    value = manifest[name]
    if not isinstance(value, int | float) or not least <= value <= most:
        raise ValueError(f"'{name}' is {value!r}, not a number from {least} to {most}")
    return value


def check_conventions(stored: Mapping[str, Any]) -> None:
    """Check that a file's conventions are `CONVENTIONS`."""
    for name, value in CONVENTIONS.items():
        if stored[name] != value:
            raise ValueError(f"'{name}' is {stored[name]!r}, not {value}")


def check_arrays(shape: Architecture, arrays: Mapping[str, np.ndarray]) -> None:
    """Check that every array of the architecture is there, with its shape and type and with usable values."""
    for name, size, dtype in _needed_arrays(shape):
        array = arrays[name]
        if array.shape != size or array.dtype != dtype:
            raise ValueError(f"'{name}' is {array.dtype} {array.shape}, not {np.dtype(dtype)} {size}")
        if name.endswith((".scale", ".temperature")) and (array <= 0).any():
            raise ValueError(f"'{name}' is not positive")
        if name.endswith(".range"):
            low, high = array
            if low > 0 or high < 0:
                raise ValueError(f"'{name}' leaves out zero")
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not math.isfinite(array.sum(dtype=float)):
            raise ValueError(f"'{name}' holds NaN or infinity")


def _read_classes(names: Any) -> tuple[str, ...]:
    are_names = isinstance(names, list) and all(isinstance(name, str) and name for name in names)
    if not are_names or not names or len(set(names)) < len(names):
        raise ValueError(f"'classes' is {names!r}, not a list of different names")
    return tuple(names)


def _read_prior(sides: Any) -> tuple[float, float]:
    width, height = (read_number({"prior": side}, "prior", 0.1, 100) for side in sides)
    return width, height


def _read_part(name: str, edges: Any, window: Window) -> Part:
    rows, columns = window.grid
    top, bottom = _integers(edges[:2], name, 0, rows)
    left, right = _integers(edges[2:], name, 0, columns)
    return Part(name, top, bottom, left, right)


def _read_window(entry: Mapping[str, Any]) -> Window:
    width = _integer(entry["width"], "width", 32, _MOST_WINDOW_SIDE)
    height = _integer(entry["height"], "height", 32, _MOST_WINDOW_SIDE)
    box_width = entry["box width"]
    if box_width is not None:
        box_width = _integer(box_width, "box width", 16, _MOST_WINDOW_SIDE)
    box_height = _integer(entry["box height"], "box height", 16, _MOST_WINDOW_SIDE)
    return Window(width, height, box_width, box_height)


def _check_strides(shape: Architecture) -> None:
    """Check that there is a stage and a head for each stride, and that the window halves evenly."""
    stages = len(STRIDES) + 1  # the first, at stride 4, has no head
    proposer_fits = len(shape.widths) == len(shape.inner_widths) == len(shape.proposer_blocks) == stages
    heads_fit = len(shape.heads) == len(STRIDES)
    window_fits = 2 <= len(shape.window_blocks) <= stages
    if not (proposer_fits and heads_fit and window_fits):
        raise ValueError("its stages do not fit its strides")
    coarsest_stride = 2 ** (len(shape.window_blocks) + 1)
    if any(side % coarsest_stride != 0 for side in shape.window.size):
        raise ValueError("its window's size does not fit its strides")


def _integer(value: Any, name: str, least: int, most: int) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"'{name}' is {value!r}, not a whole number from {least} to {most}")
    return value


def _integers(values: Any, name: str, least: int, most: int) -> tuple[int, ...]:
    return tuple(_integer(value, name, least, most) for value in values)


class _Needed(NamedTuple):
    """An array that a model file must hold."""

    name: str
    shape: tuple[int, ...]
    dtype: type = np.float32


def _needed_arrays(shape: Architecture) -> Iterator[_Needed]:
    """Yield each array that detecting and explaining read."""
    survey = Survey(shape)
    for conv, inputs in survey.convs.items():
        yield _Needed(f"{conv.name}.weight", (conv.width, inputs, conv.kernel, conv.kernel), np.int8)
        yield _Needed(f"{conv.name}.scale", (conv.width,))
        yield _Needed(f"{conv.name}.bias", (conv.width,))
        yield _Needed(f"{conv.name}.range", (2,))
    for name in survey.sums:
        yield _Needed(f"{name}.range", (2,))
    for name, (width, inputs) in survey.outputs.items():
        yield _Needed(f"{name}.weight", (width, inputs, 1, 1))
        yield _Needed(f"{name}.bias", (width,))
    for part in shape.parts:
        yield from _needed_by_part(shape, part)
    if shape.moves_boxes:
        yield _Needed("moves.weight", (4, shape.inputs()))
        yield _Needed("moves.bias", (4,))
    yield _Needed("calibration", (1 + len(shape.parts), 2))


def _needed_by_part(shape: Architecture, part: Part) -> Iterator[_Needed]:
    components = shape.components
    hidden = shape.hidden
    visible = shape.inputs(part)
    yield _Needed(f"{part.name}.averages", (components, shape.window.height, shape.window.width, 3), np.uint8)
    yield _Needed(f"{part.name}.W", (components, hidden, visible))
    yield _Needed(f"{part.name}.b", (components, hidden))
    yield _Needed(f"{part.name}.c", (components, visible))
    yield _Needed(f"{part.name}.U", (len(shape.classes), hidden))
    yield _Needed(f"{part.name}.d", (len(shape.classes),))
    yield _Needed(f"{part.name}.switch_bias", (components,))
    yield _Needed(f"{part.name}.temperature", ())
    if shape.refines:
        yield _Needed(f"{part.name}.moves.weight", (components, hidden, 4))
        yield _Needed(f"{part.name}.moves.bias", (components, 4))
        yield _Needed(f"{part.name}.covered.weight", (components, hidden, 1))
        yield _Needed(f"{part.name}.covered.bias", (components, 1))
