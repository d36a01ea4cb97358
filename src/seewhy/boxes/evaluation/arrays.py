"""Truth and detections that a Python program gives as arrays, checked as a file would be."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.fields import MAX_NUMBER
from seewhy.boxes.datasets.found import Collector, Context
from seewhy.boxes.datasets.results import SavedDetections
from seewhy.boxes.geometry import ordered
from seewhy.runtime.errors import SeewhyError


def truth_from(boxes: Mapping[Any, Any] | Iterable[Any]) -> list[Annotated]:
    """Pictures without names are called by their place, from 0."""
    items = boxes.items() if isinstance(boxes, Mapping) else enumerate(boxes)
    return [
        Annotated(_name(key), xyxy=ordered(_rows(getattr(each, "xyxy", each), 4, f"truth[{key!r}]")))
        for key, each in items
    ]


def detections_from(
    found: Mapping[Any, Any] | Iterable[Any], truth: Sequence[Annotated], context: Context
) -> SavedDetections:
    collector = Collector(Path("detections"), context)
    for key, name, frame, item in _by_picture(found, truth):
        item = getattr(item, "detections", item)
        rows = collector.picture(name, frame)
        scored = _scored_boxes(item, f"detections[{key!r}]").tolist()
        labels = (
            item.data.get("class_name", item.class_id) if hasattr(item, "class_id") else None
        )  # supervision's
        for (x1, y1, x2, y2, score), label in zip(
            scored, repeat("") if labels is None else labels, strict=False
        ):
            collector.add(rows, (x1, y1, x2, y2), score, str(label))
    return SavedDetections(collector.path, collector.results())


def _by_picture(
    found: Mapping[Any, Any] | Iterable[Any], truth: Sequence[Annotated]
) -> list[tuple[Any, str, int | None, Any]]:
    """A dictionary names its pictures, a video's results number them, and a list is in the truth's order."""
    if isinstance(found, Mapping):
        return [(key, _name(key), None, item) for key, item in found.items()]
    items = list(found)
    if items and all(getattr(item, "frame", None) is not None for item in items):
        has_videos = len({each.name for each in truth if each.frame is not None}) > 1
        return [(item.frame, getattr(item, "file", "") * has_videos, item.frame, item) for item in items]
    if len(items) != len(truth):
        cause = f"has {len(items)} items for the truth's {len(truth)} pictures"
        raise SeewhyError(f"detections: {cause}; give one for each, or a dictionary by picture's name")
    return [(index, each.name, each.frame, items[index]) for index, each in enumerate(truth)]


def _name(key: Any) -> str:
    return (os.fspath(key) if isinstance(key, os.PathLike) else str(key)).replace("\\", "/")


def _scored_boxes(item: Any, where: str) -> np.ndarray:
    if hasattr(item, "xyxy"):
        item = item.xyxy, np.ones(len(item.xyxy)) if item.confidence is None else item.confidence
    if not isinstance(item, tuple) or len(item) != 2:
        return _rows(item, 5, where)
    boxes = _rows(item[0], 4, where)
    scores = _rows(np.reshape(item[1], (-1, 1)), 1, where)
    if len(boxes) != len(scores):
        raise SeewhyError(f"{where}: has {len(boxes)} boxes but {len(scores)} scores")
    return np.hstack([boxes, scores])


def _rows(values: Any, width: int, where: str) -> np.ndarray:
    row = "a score" if width == 1 else "x1, y1, x2, y2" + " and a score" * (width == 5)
    try:
        rows = np.asarray(values, float)
    except (TypeError, ValueError):
        raise SeewhyError(f"{where}: is not an array of numbers, with {row} in each row") from None
    if rows.size and (rows.ndim != 2 or rows.shape[1] != width):
        raise SeewhyError(
            f"{where}: has the shape {rows.shape}, where (n, {width}) belongs: {row} in each row"
        )
    if not (np.abs(rows) <= MAX_NUMBER).all():
        raise SeewhyError(f"{where}: holds a value that is not a number within ±{MAX_NUMBER:,.0f}")
    return rows.reshape(-1, width)
