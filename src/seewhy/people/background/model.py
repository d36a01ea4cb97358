"""The background model."""

import numpy as np

from seewhy.boxes.geometry import heights
from seewhy.people.marks import Size

#: A pixel has changed if it differs by more than this many levels.
_CHANGE = 12
#: This much round a box is no background, in its heights, since a shadow may lie there.
_SHADOW = 0.15


def differ(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where two pictures of one shape, with levels from 0 to 255, differ by more than noise."""
    return np.maximum(before, after) - np.minimum(before, after) > _CHANGE


def box_mask(xyxy: np.ndarray, size: Size, shape: tuple[int, ...]) -> np.ndarray:
    """Where (n, 4) boxes in a frame of `size`, with their shadows, lie in a picture of (height, width)."""
    with_shadows = xyxy + _SHADOW * heights(xyxy)[:, None] * (-1, -1, 1, 1)
    boxes = with_shadows * np.tile(np.divide(shape[1::-1], size), 2)
    is_covered = np.zeros(shape[:2], bool)
    for left, top, right, bottom in boxes.clip(0, max(shape)).round().astype(int).tolist():
        is_covered[top:bottom, left:right] = True
    return is_covered
