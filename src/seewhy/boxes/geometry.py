"""Box conversions, overlaps and non-maximum suppression. Boxes are float `xyxy`, in pixels."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

#: Up to this many boxes, it is quicker to suppress with the overlaps of all pairs at hand.
_FEW_BOXES = 128


def as_boxes(values: ArrayLike) -> np.ndarray:
    """Convert any rows of four numbers, or an empty sequence, to an (n, 4) float32 array."""
    return np.asarray(values, np.float32).reshape(-1, 4)


def xywh_to_xyxy(xywh: np.ndarray) -> np.ndarray:
    """Convert (..., 4) boxes from left, top, width and height to corners."""
    return np.concatenate([xywh[..., :2], xywh[..., :2] + xywh[..., 2:]], axis=-1)


def xyxy_to_xywh(xyxy: np.ndarray) -> np.ndarray:
    """Convert (..., 4) boxes from corners to left, top, width and height."""
    return np.concatenate([xyxy[..., :2], xyxy[..., 2:] - xyxy[..., :2]], axis=-1)


def centred_to_xyxy(centred: np.ndarray) -> np.ndarray:
    """Convert (..., 4) boxes from centre x, centre y, width and height to corners."""
    centres = centred[..., :2]
    halves = centred[..., 2:] / 2
    return np.concatenate([centres - halves, centres + halves], axis=-1)


def ordered(corners: np.ndarray) -> np.ndarray:
    """Convert (..., 4) boxes given by any two opposite corners to `xyxy`, with the top left corner first."""
    first = corners[..., :2]
    second = corners[..., 2:]
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)


def heights(xyxy: np.ndarray) -> np.ndarray:
    """Return the heights of (..., 4) boxes, as (...)."""
    return xyxy[..., 3] - xyxy[..., 1]


def longer_sides(xyxy: np.ndarray) -> np.ndarray:
    """Return the greater of the width and the height of (..., 4) boxes, as (...)."""
    return (xyxy[..., 2:] - xyxy[..., :2]).max(axis=-1)


def feet(xyxy: np.ndarray) -> np.ndarray:
    """Return where people stand: the x and y of the middle of each box's bottom edge, as (..., 2)."""
    return np.stack([(xyxy[..., 0] + xyxy[..., 2]) / 2, xyxy[..., 3]], axis=-1)


def areas(xyxy: np.ndarray) -> np.ndarray:
    """Return the areas of (..., 4) boxes, as (...)."""
    return (xyxy[..., 2] - xyxy[..., 0]) * heights(xyxy)


def grown(xyxy: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Move the sides of (..., 4) boxes outwards by `margins` (..., 2): sideways, and up and down."""
    return np.concatenate([xyxy[..., :2] - margins, xyxy[..., 2:] + margins], axis=-1)


def with_aspect(xyxy: np.ndarray, aspect: float) -> np.ndarray:
    """Give (n, 4) boxes the width `aspect` × height, keeping their centres and heights."""
    centre = (xyxy[:, 0] + xyxy[:, 2]) / 2
    half = heights(xyxy) * (aspect / 2)
    return np.stack([centre - half, xyxy[:, 1], centre + half, xyxy[:, 3]], axis=1)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the intersection over union of (n, 4) and (m, 4) boxes, as (n, m)."""
    shared = _intersection(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-12)


def covered(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the fraction of each of the (n, 4) boxes `a` inside each of the (m, 4) boxes `b`, as (n, m)."""
    return _intersection(a, b) / np.maximum(areas(a)[:, None], 1e-12)


def duplicates(
    xyxy: np.ndarray, scores: np.ndarray, iou_threshold: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the groups of greedy non-maximum suppression, best first.

    A group is the best remaining box, followed by those whose IoU with it reaches the threshold. Each is
    given as its indices into the (n, 4) `xyxy` and (n,) `scores`, and their IoUs with its first box.
    """
    order = np.argsort(-scores, kind="stable")
    all_overlaps = iou(xyxy, xyxy) if len(xyxy) <= _FEW_BOXES else None
    while len(order):
        if all_overlaps is None:
            overlap = iou(xyxy[order[:1]], xyxy[order])[0]
        else:
            overlap = all_overlaps[order[0], order]
        overlap[0] = 1  # even if the box is too thin to have an area
        is_duplicate = overlap >= iou_threshold
        yield order[is_duplicate], overlap[is_duplicate]
        order = order[~is_duplicate]


def suppress(
    xyxy: np.ndarray, scores: np.ndarray, iou_threshold: float, most: int | None = None
) -> np.ndarray:
    """Apply non-maximum suppression, and return the indices of up to `most` kept boxes, best first."""
    return np.array([group[0] for group, _ in islice(duplicates(xyxy, scores, iou_threshold), most)], int)


def _intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the areas that (n, 4) and (m, 4) boxes have in common, as (n, m)."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)
