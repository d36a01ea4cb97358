"""Hiding people in the pictures that a run writes.

A detector finds someone only when much of them is in view, so whatever moves is hidden too.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import grown, heights
from seewhy.people.frames import Gap, Tracked, TrackedFrame

#: A place is hidden for this many seconds before and after someone is seen there.
_SECONDS = 0.6
#: So much is hidden round a box, in its heights.
_MARGIN = 0.1
#: A hidden box is shrunk to this many cells along its longer side.
_CELLS = 6
#: A cell is at least this share of the picture's height, since a small box may be a part of someone.
_SMALLEST_CELL = 0.03

#: While the camera moves, the background is not known. Then this much is hidden round a box, in its heights.
_WIDE_MARGIN = 0.5


def blurred(results: Iterable[Tracked], is_live: bool) -> Iterator[Tracked]:
    """Yield the same results with everyone hidden. Their frames must have their `foreground`.

    A live source cannot wait to learn where someone will be.
    """
    blurrer = _Blurrer(lookahead=0 if is_live else _SECONDS)
    for result in results:
        if isinstance(result, Gap):
            yield from blurrer.flush()
            yield result
        else:
            yield from blurrer.add(result)
    yield from blurrer.flush()


class _Blurrer:
    """Holds frames back for `lookahead` seconds, and hides in each the boxes of the frames round it."""

    def __init__(self, lookahead: float) -> None:
        self._lookahead = lookahead
        self._waiting: deque[TrackedFrame] = deque()
        self._recent_boxes: deque[tuple[float, np.ndarray]] = deque()  # each frame's time and (n, 4) boxes

    def add(self, frame: TrackedFrame) -> Iterator[TrackedFrame]:
        """Take the next frame, and yield those that have waited long enough. Weak boxes are hidden too."""
        boxes = np.concatenate([frame.detections.xyxy, frame.detected.detections.xyxy])
        self._waiting.append(frame)
        self._recent_boxes.append((frame.seconds, boxes))
        while self._waiting and self._waiting[0].seconds <= frame.seconds - self._lookahead:
            yield self._blur_oldest()

    def flush(self) -> Iterator[TrackedFrame]:
        """Yield all the frames that still wait."""
        while self._waiting:
            yield self._blur_oldest()

    def _blur_oldest(self) -> TrackedFrame:
        frame = self._waiting.popleft()
        while self._recent_boxes[0][0] < frame.seconds - _SECONDS:
            self._recent_boxes.popleft()
        people = np.concatenate(
            [xyxy for time, xyxy in self._recent_boxes if time <= frame.seconds + _SECONDS]
        )
        moving = frame.detected.foreground
        if moving is None:
            moving = _grown(people, _WIDE_MARGIN)
        boxes = np.concatenate([_grown(people, _MARGIN), moving])
        return frame.with_pixels(_blur(frame.pixels, boxes)) if len(boxes) else frame


def _grown(xyxy: np.ndarray, margin: float) -> np.ndarray:
    return grown(xyxy, margin * heights(xyxy)[:, None])


def _blur(pixels: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """Shrink each box to a few cells and enlarge it again, so that no detail is left to recover."""
    picture = Image.fromarray(pixels)
    is_hidden = np.zeros(pixels.shape[:2], bool)
    largest_first = xyxy[np.argsort(-heights(xyxy))].clip(0, np.tile(picture.size, 2)).round().astype(int)
    for left, top, right, bottom in largest_first.tolist():
        if not is_hidden[top:bottom, left:right].all():
            is_hidden[top:bottom, left:right] = True
            area = picture.crop((left, top, right, bottom))
            cell_side = math.ceil(max(max(area.size) / _CELLS, _SMALLEST_CELL * picture.height))
            picture.paste(area.reduce(cell_side).resize(area.size, Image.Resampling.BILINEAR), (left, top))
    return np.asarray(picture)
