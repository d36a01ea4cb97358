"""Ground truth and detections that a Python program gives as arrays, checked as a file would be."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.fields import MAX_NUMBER
from seewhy.boxes.datasets.results import SavedDetections
from seewhy.boxes.datasets.results_builder import Context, ResultsBuilder
from seewhy.boxes.geometry import ordered
from seewhy.runtime.errors import SeewhyError

# What a row of each width holds, for messages.
_ROW_CONTENTS = {1: "a score", 4: "x1, y1, x2, y2", 5: "x1, y1, x2, y2 and a score"}


class _GivenPicture(NamedTuple):
    """One picture's detections, in whatever type the caller gave them."""

    key: Any  #: its key or index in the caller's collection, for messages
    name: str
    frame: int | None
    item: Any


def truth_from(boxes: Mapping[Any, Any] | Iterable[Any]) -> list[Annotated]:
    """Make ground truth from (n, 4) `xyxy` arrays, given by picture's name or in a list.

    The pictures of a list are named by their index, from 0.
    """
    items = boxes.items() if isinstance(boxes, Mapping) else enumerate(boxes)
    pictures = []
    for key, item in items:
        xyxy = _checked_rows(getattr(item, "xyxy", item), 4, f"truth[{key!r}]")
        pictures.append(Annotated(_name(key), xyxy=ordered(xyxy)))
    return pictures


def detections_from(
    given: Mapping[Any, Any] | Iterable[Any], truth: Sequence[Annotated], context: Context
) -> SavedDetections:
    """Gather detections in any of the types that `evaluate_people` takes, as if read from a file."""
    builder = ResultsBuilder(Path("detections"), context)
    for key, name, frame, item in _by_picture(given, truth):
        detections = getattr(item, "detections", item)  # of a `FrameResult`
        picture = builder.picture(name, frame)
        rows = _scored_boxes(detections, f"detections[{key!r}]").tolist()
        for (x1, y1, x2, y2, score), label in zip(rows, _labels(detections), strict=False):
            builder.add(picture, (x1, y1, x2, y2), score, str(label))
    return SavedDetections(builder.path, builder.results())


def _by_picture(given: Mapping[Any, Any] | Iterable[Any], truth: Sequence[Annotated]) -> list[_GivenPicture]:
    """Identify each item's picture: by a dictionary's key, a result's frame, or the order of the truth."""
    if isinstance(given, Mapping):
        return [_GivenPicture(key, _name(key), None, item) for key, item in given.items()]
    items = list(given)
    if items and all(getattr(item, "frame", None) is not None for item in items):
        needs_names = len({picture.name for picture in truth if picture.frame is not None}) > 1
        return [
            _GivenPicture(item.frame, getattr(item, "file", "") if needs_names else "", item.frame, item)
            for item in items
        ]
    if len(items) != len(truth):
        cause = f"has {len(items)} items for the truth's {len(truth)} pictures"
        raise SeewhyError(f"detections: {cause}; give one for each, or a dictionary by picture's name")
    return [
        _GivenPicture(index, picture.name, picture.frame, items[index]) for index, picture in enumerate(truth)
    ]


def _name(key: Any) -> str:
    name = os.fspath(key) if isinstance(key, os.PathLike) else str(key)
    return name.replace("\\", "/")


def _labels(detections: Any) -> Iterable[Any]:
    """Return the classes of our `Detections` or supervision's. Boxes of any other type have no label."""
    labels = getattr(detections, "class_name", None)
    if hasattr(detections, "class_id"):
        labels = detections.data.get("class_name", detections.class_id)
    return repeat("") if labels is None else labels


def _scored_boxes(item: Any, where: str) -> np.ndarray:
    """Convert one picture's detections to (n, 5): `xyxy` and a score. `where` names them in errors."""
    if hasattr(item, "xyxy"):
        given_boxes = item.xyxy
        given_scores = np.ones(len(item.xyxy)) if item.confidence is None else item.confidence
    elif isinstance(item, tuple) and len(item) == 2:
        given_boxes, given_scores = item
    else:
        return _checked_rows(item, 5, where)
    boxes = _checked_rows(given_boxes, 4, where)
    scores = _checked_rows(np.reshape(given_scores, (-1, 1)), 1, where)
    if len(boxes) != len(scores):
        raise SeewhyError(f"{where}: has {len(boxes)} boxes but {len(scores)} scores")
    return np.hstack([boxes, scores])


def _checked_rows(values: Any, width: int, where: str) -> np.ndarray:
    """Convert to an (n, `width`) array of finite floats, or raise `SeewhyError`."""
    contents = _ROW_CONTENTS[width]
    try:
        rows = np.asarray(values, float)
    except (TypeError, ValueError):
        raise SeewhyError(f"{where}: is not an array of numbers, with {contents} in each row") from None
    if rows.size and (rows.ndim != 2 or rows.shape[1] != width):
        cause = f"has the shape {rows.shape}, where (n, {width}) belongs: {contents} in each row"
        raise SeewhyError(f"{where}: {cause}")
    if not (np.abs(rows) <= MAX_NUMBER).all():
        raise SeewhyError(f"{where}: holds a value that is not a number within ±{MAX_NUMBER:,.0f}")
    return rows.reshape(-1, width)
