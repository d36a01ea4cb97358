"""What has come into a camera's view, by its one background model.

The *foreground* is all that differs from the empty view. The detector looks there, and `--blur` hides it.
*Movers* are the parts of it that look like things.
"""

import math

import numpy as np
from scipy import ndimage

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import areas, as_boxes, covered, grown, heights
from seewhy.media.frames import Frame
from seewhy.people.background.blobs import boxes_of, things_and_ghosts
from seewhy.people.background.model import Background, as_planes, box_mask
from seewhy.people.background.shift import camera_shift
from seewhy.people.footage.pacing import LookSchedule
from seewhy.people.wording import MOVING, UNKNOWN

#: The background's longer side has at least this many pixels,
_SIDE = 192
#: and more if the shortest thing that a detector looks for would be under this many pixels tall.
_SHORTEST = 6
#: Up to this many of its pixels may change by noise alone.
_NOISE_PIXELS = 2
#: A picture in which no more has changed is examined again after this many seconds.
_RESTING_SECONDS = 1
#: A view that is more than this many pixels from its background has no movers, since all of it has moved.
_SHAKE = 1

#: A box of foreground holds at least this many pixels of it,
_LEAST_FOREGROUND = 3
#: and reaches this many pixels beyond them.
_FOREGROUND_MARGIN = 3

#: What someone carries or pulls, and their shadow, begin within this many of their heights: across, and down.
_REACH = np.array([0.4, 0.15])
#: A box explains a mover if this share of the smaller lies in the other, counting that reach,
_SHARED = 0.3
#: unless the mover is this many times as large, as a bus is behind a walker.
_TOWERING = 12


def are_explained(movers: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which of (n, 4) `movers` are the things in (m, 4) `known` boxes, or what comes with those, (n,)."""
    if not len(movers) or not len(known):
        return np.zeros(len(movers), bool)
    reaches = grown(known, heights(known)[:, None] * _REACH)
    is_shared = np.maximum(covered(movers, reaches), covered(known, movers).T) >= _SHARED
    return areas(movers) <= _TOWERING * (is_shared @ areas(known))


def as_unknown(xyxy: np.ndarray) -> Detections:
    """Some (n, 4) movers as sure boxes of the class "unknown"."""
    return Detections(xyxy, np.ones(len(xyxy)), class_name=np.full(len(xyxy), UNKNOWN))


class Movers:
    """Keeps one video's background. Give each frame to `find`, and then the detector's boxes to `learn`.

    The background is fine enough to show things that are `min_height` pixels tall. Frames are to be examined
    `looks` times a second, and more often while a quick mover is not detected.
    """

    def __init__(self, min_height: float = math.inf, looks: float = math.inf) -> None:
        self._schedule = LookSchedule(looks, threshold=0)
        self._min_height = min_height
        self._background: Background | None = None
        self._frame: Frame  # the latest that was examined
        self._picture: np.ndarray  # the same at the background's size, (3, height, width)
        self._boxes = as_boxes([])  # its movers
        self._is_learned = True  # whether `learn` has taken it in
        self._is_new_view = False  # whether the background has begun anew with it

    def is_due(self, frame: Frame) -> bool:
        """Whether the next frame must be examined to follow what moves."""
        return frame.time >= self._schedule.due

    def find(self, frame: Frame) -> np.ndarray:
        """The (n, 4) boxes of the movers in the next frame, in its stored pixels."""
        picture = self._planes(frame)
        if self._background is not None and frame.size != self._frame.size:
            self._background = None
        if self._background is not None and self._is_at_rest(self._background, picture, frame.time):
            self._schedule.add(frame.time, None)
            return self._boxes

        self._frame = frame
        self._picture = picture
        self._is_learned = False
        self._boxes = as_boxes([])
        if self._background is not None:
            empty = self._background.lit_as(picture)
            things, ghosts = things_and_ghosts(picture, empty)
            self._background.take(picture, ghosts)
            if len(things) and np.abs(camera_shift(empty[1], picture[1])).max() <= _SHAKE:
                self._boxes = self._in_frame(things)
        return self._boxes

    def learn(self, found: Detections) -> None:
        """Take in the latest frame. What a detector has `found` there never becomes background.

        A mere mover does, when it stops.
        """
        if self._is_learned:
            return
        self._is_learned = True
        known = found.xyxy[found.classes != MOVING]
        self._schedule.add(self._frame.time, as_unknown(self._boxes[~are_explained(self._boxes, found.xyxy)]))
        is_covered = box_mask(known, self._frame.size, self._picture.shape[1:])
        if self._background is None:
            self._background = Background(self._picture, self._frame.time, is_covered)
        else:
            self._is_new_view = not self._background.learn(self._picture, self._frame.time, is_covered)

    def foreground(self, shape: tuple[int, ...]) -> np.ndarray:
        """Where the latest frame differs from the empty view, as a mask of any (height, width)."""
        if self._background is None:
            return np.ones(shape, bool)
        is_different = self._background.foreground(self._picture)
        rows, columns = (
            ((np.arange(wanted) + 0.5) * own / wanted).astype(int)
            for wanted, own in zip(shape, is_different.shape, strict=True)
        )
        return is_different[rows][:, columns]

    def foreground_boxes(self) -> np.ndarray | None:
        """After `learn`: (n, 4) boxes round all the foreground, or None if the whole view has changed."""
        if self._is_new_view:
            return None
        is_different = self.foreground(self._picture.shape[1:])
        blobs, count = ndimage.label(ndimage.maximum_filter(is_different, 2 * _FOREGROUND_MARGIN + 1))
        pixels = np.bincount(blobs[is_different], minlength=count + 1)[1:]
        return self._in_frame(boxes_of(blobs)[pixels >= _LEAST_FOREGROUND])

    def _is_at_rest(self, background: Background, picture: np.ndarray, time: float) -> bool:
        """Whether the last answers still hold for a picture."""
        if self._is_new_view or time >= self._frame.time + _RESTING_SECONDS:
            return False
        return int(np.count_nonzero(background.changes(picture))) <= _NOISE_PIXELS

    def _planes(self, frame: Frame) -> np.ndarray:
        scale = max(_SIDE / max(frame.size), _SHORTEST / self._min_height)
        width, height = (max(1, round(side * scale)) for side in frame.size)
        return as_planes(frame.resized(width, height))

    def _in_frame(self, xyxy: np.ndarray) -> np.ndarray:
        """(n, 4) boxes of the background's picture, in the frame's pixels."""
        return xyxy * np.tile(np.divide(self._frame.size, self._picture.shape[:0:-1]), 2)
