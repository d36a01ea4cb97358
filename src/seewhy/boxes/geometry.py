"""Box geometry. Boxes are float `xyxy` pixels of the upright picture."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike


def as_boxes(values: ArrayLike) -> np.ndarray:
    """Any rows of four numbers, or none, as an (n, 4) float32 array."""
    return np.asarray(values, np.float32).reshape(-1, 4)


def xywh_to_xyxy(xywh: np.ndarray) -> np.ndarray:
    return np.concatenate([xywh[..., :2], xywh[..., :2] + xywh[..., 2:]], axis=-1)


def xyxy_to_xywh(xyxy: np.ndarray) -> np.ndarray:
    return np.concatenate([xyxy[..., :2], xyxy[..., 2:] - xyxy[..., :2]], axis=-1)


def centred_to_xyxy(centred: np.ndarray) -> np.ndarray:
    """From the x and y of each box's centre, its width and its height."""
    centres = centred[..., :2]
    halves = centred[..., 2:] / 2
    return np.concatenate([centres - halves, centres + halves], axis=-1)


def ordered(corners: np.ndarray) -> np.ndarray:
    """Boxes given by any two opposite corners, as `xyxy`."""
    first = corners[..., :2]
    second = corners[..., 2:]
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)


def heights(xyxy: np.ndarray) -> np.ndarray:
    return xyxy[..., 3] - xyxy[..., 1]


def feet(xyxy: np.ndarray) -> np.ndarray:
    """Where people stand: the middle of each box's bottom edge."""
    return np.stack([(xyxy[..., 0] + xyxy[..., 2]) / 2, xyxy[..., 3]], axis=-1)


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., 2] - xyxy[..., 0]) * heights(xyxy)


def with_aspect(xyxy: np.ndarray, aspect: float) -> np.ndarray:
    """The (n, 4) boxes reshaped about their centres to width = `aspect` × height."""
    centre = (xyxy[:, 0] + xyxy[:, 2]) / 2
    half = heights(xyxy) * (aspect / 2)
    return np.stack([centre - half, xyxy[:, 1], centre + half, xyxy[:, 3]], axis=1)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of (n, 4) and (m, 4) boxes, as (n, m)."""
    shared = _intersection(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-12)


def covered(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The share of each of the (n, 4) boxes `a` that lies in each of the (m, 4) boxes `b`, as (n, m)."""
    return _intersection(a, b) / np.maximum(areas(a)[:, None], 1e-12)


def duplicates(xyxy: np.ndarray, scores: np.ndarray, same: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Non-maximum suppression, group by group, as indices and their IoUs with the group's first box.

    That is the best box of those that are left, and the others overlap it by an IoU of `same` or more.
    """
    order = np.argsort(-scores, kind="stable")
    while len(order):
        overlap = iou(xyxy[order[:1]], xyxy[order])[0]
        overlap[0] = 1  # even if the box is too thin to have an area
        is_same = overlap >= same
        yield order[is_same], overlap[is_same]
        order = order[~is_same]


def suppress(xyxy: np.ndarray, scores: np.ndarray, same: float, most: int | None = None) -> np.ndarray:
    """The indices of the `most` best boxes that are no `duplicates` of a better one, best first."""
    return np.array([group[0] for group, _ in islice(duplicates(xyxy, scores, same), most)], int)


def _intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)
