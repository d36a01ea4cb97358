"""Whether a camera's view is so still that only its key frames need decoding.

Pictures are those of `Decoder.small_yuv`, and are judged in square cells.
"""

from typing import NamedTuple

import numpy as np

from seewhy.boxes.geometry import as_boxes, iou
from seewhy.people.background.cells import CELL, cell_contrasts, changed_cells
from seewhy.people.background.model import box_mask, differ
from seewhy.people.marks import Size

#: In a probe, something moves where a cell has this many levels more contrast than in the key frame.
_PROBE_CONTRAST = 32

#: A clock that is burnt into the picture changes at most this share of the cells at once,
_CLOCK_SHARE = 0.01
#: and this share in all.
_CLOCK_AREA = 0.02
#: A cell is of a clock once it has changed so more often than this, with nothing found there.
_CLOCK_CHANGES = 1.5
#: Each key frame leaves this share of that count.
_CLOCK_MEMORY = 0.99

#: Skimming waits for at most this many key frames after tries that did not pay.
_LONGEST_WAIT = 15
#: Whatever was in view has gone when nothing has been found for this many seconds.
_GONE_SECONDS = 0.5
#: A box with this IoU is of a thing that stands where it stood.
_SAME_PLACE = 0.5


class _Found(NamedTuple):
    """When things were in view, and the (n, 4) boxes of them."""

    time: float
    xyxy: np.ndarray


class Stillness:
    """Judges one camera's key frames and probes, from file to file or from connection to connection.

    Key frames may be `longest_gap` seconds apart. It must `notice` all that is found.
    """

    def __init__(self, longest_gap: float) -> None:
        self.longest_gap = longest_gap
        self._key = np.zeros((3, 0, 0), np.uint8)
        self._contrast: np.ndarray | None = None  # of that key frame's cells, once it is needed
        self._changes: np.ndarray = np.zeros((0, 0))  # how often each cell has changed as a clock's does
        self._is_judged = np.zeros((0, 0), bool)  # the cells that are of no clock
        self._was_still = False  # between the last two key frames
        self._has_come = False  # whether anything has come into view since the latest
        self._wait = 0  # in key frames
        self._failures = 0  # the tries in a row that did not pay
        self._found = as_boxes([])  # the boxes that were noticed last
        self._standing = as_boxes([])  # those of when the view was last still, such as a parked car's
        self._in_view: tuple[_Found, _Found] | None = None  # of all others, the first and the latest

    @property
    def is_calm(self) -> bool:
        """Whether skimming is worth a try from the latest key frame on."""
        return self._was_still and self._wait == 0 and self.longest_gap > 0

    def take_key(self, picture: np.ndarray) -> None:
        """Take note of the next key frame."""
        self._wait = max(0, self._wait - 1)
        if picture.shape == self._key.shape:
            has_changed = _changed_cells(self._key, picture)
            self._was_still = not (self._has_come or (has_changed & self._is_judged).any())
            self._changes *= _CLOCK_MEMORY
            if has_changed.mean() <= _CLOCK_SHARE:
                self._changes += has_changed
        else:
            self._was_still = False
            self._changes = np.zeros([side // CELL for side in picture.shape[1:]])
        if self._was_still:
            self._standing = self._found
            self._in_view = None
        self._key = picture
        self._contrast = None
        self._has_come = False
        self._find_clock()

    def is_like_key(self, picture: np.ndarray) -> bool:
        """Whether a picture shows nothing that the latest key frame does not, but for a clock."""
        if picture.shape != self._key.shape:
            return False
        return not (_changed_cells(self._key, picture) & self._is_judged).any()

    def shows_movement(self, probe: np.ndarray) -> bool:
        """Whether a probe has outlines that the latest key frame lacks, other than a clock's.

        An encoder may code a still place afresh, so the view's own outlines say nothing.
        """
        if probe.shape != self._key.shape:
            return True
        if self._contrast is None:
            self._contrast = cell_contrasts(self._key).astype(np.int16)
        is_outline = (cell_contrasts(probe) > self._contrast + _PROBE_CONTRAST).any(axis=0)
        return bool((is_outline & self._is_judged).any())

    def note_try(self, has_paid: bool) -> None:
        """Take note that the frames up to a key frame were skimmed, or had to be decoded after all."""
        self._failures = 0 if has_paid else min(self._failures + 1, _LONGEST_WAIT)
        if self._failures > 1:
            self._wait = max(self._wait, min(2 ** (self._failures - 1), _LONGEST_WAIT))

    def notice(self, time: float, xyxy: np.ndarray, size: Size) -> None:
        """Take the (n, 4) boxes of the things in a frame of `size`.

        No clock is where they are, and one that has passed quickly shortens the `longest_gap`.
        """
        self._found = xyxy
        if len(xyxy) and self._changes.size:
            self._changes[box_mask(xyxy, size, self._changes.shape)] = 0

        is_standing = iou(xyxy, self._standing) >= _SAME_PLACE
        others = xyxy[~is_standing.any(axis=1)]
        if len(others):
            self._has_come |= self._in_view is None or len(others) > len(self._in_view[1].xyxy)
            latest = _Found(time, others)
            first = latest if self._in_view is None else self._in_view[0]
            self._in_view = first, latest
        elif self._in_view is not None and time > self._in_view[1].time + _GONE_SECONDS:
            first, last = self._in_view
            self._in_view = None
            is_as_before = is_standing.any(axis=0).all()  # or else it had stood there, and has only left
            if is_as_before and not iou(first.xyxy, last.xyxy).any():
                self.longest_gap = min(self.longest_gap, last.time - first.time)

    def _find_clock(self) -> None:
        """Judge all cells but the few that keep changing for nothing, and their neighbours."""
        is_clock = np.pad(self._changes > _CLOCK_CHANGES, 1)
        is_clock = is_clock[:-2] | is_clock[1:-1] | is_clock[2:]
        is_clock = is_clock[:, :-2] | is_clock[:, 1:-1] | is_clock[:, 2:]
        self._is_judged = ~is_clock | (is_clock.mean() > _CLOCK_AREA)


def _changed_cells(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return changed_cells(np.logical_or.reduce(differ(before, after)))
