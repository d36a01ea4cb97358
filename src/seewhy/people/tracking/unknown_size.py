"""Refusing to count at a line where the count depends on a picture's size that was not given.

Someone who turns up or vanishes at the picture's edge has passed that edge, and any line that lies along it.
Without the size, the right and the bottom edge may be anywhere beyond the boxes that were seen so far.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from seewhy.people.events import rule
from seewhy.people.events.rule import AT_EDGE, BORDER_SECONDS, Box, Point, Step
from seewhy.people.frames import TrackedFrame
from seewhy.people.marks import Line
from seewhy.runtime.errors import SeewhyError


class EdgeGuard:
    """Watches the tracks in pictures of unknown size, and raises once one of the `lines` needs the size."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._reach = np.zeros(2)  # the furthest right and bottom of any box
        self._start: float | None = None
        self._now = 0.0
        self._first_steps: dict[int, Step] = {}
        self._last_steps: dict[int, Step] = {}

    def add(self, frame: TrackedFrame) -> None:
        """Take the next frame, and check the tracks that end with it."""
        if self._start is None:
            self._start = frame.seconds
        self._now = frame.seconds
        detected = frame.detected.detections.xyxy
        self._reach = np.maximum(self._reach, detected[:, 2:].max(axis=0, initial=0))
        for move in frame.moves:
            self._first_steps.setdefault(move.track, move.steps[0])
            self._last_steps[move.track] = move.steps[-1]
        self._check(track for track in frame.gone if track in self._last_steps)

    def finish(self) -> None:
        """Check the tracks that are left at the end of the video."""
        self._check(list(self._last_steps))

    def _check(self, tracks: Iterable[int]) -> None:
        for track in tracks:
            assert self._start is not None
            for step in self._first_steps.pop(track), self._last_steps.pop(track):
                if self._start + BORDER_SECONDS < step.time < self._now - BORDER_SECONDS:
                    self._check_end(step.xyxy)

    def _check_end(self, box: Box) -> None:
        """Raise if a line lies between the feet, at a track's start or end, and what may be an edge."""
        feet = rule.feet_of(box)
        margin = AT_EDGE * (box[3] - box[1])
        on_edges: list[Point] = []
        if box[2] + margin >= self._reach[0]:
            on_edges.append((box[2] + margin, feet[1]))
        if box[3] + margin >= self._reach[1]:
            on_edges.append((feet[0], box[3] + margin))
        for line in self._lines:
            if any(_lies_between(line, feet, point) for point in on_edges):
                raise SeewhyError(
                    f"{line.name}: a track begins or ends just short of this line, and has crossed it if the "
                    "picture ends there; pass the pictures, or size=(width, height)"
                )


def _lies_between(line: Line, first: Point, second: Point) -> bool:
    first_is_inside = rule.depth_beyond_line(line.segment, first) > 0
    second_is_inside = rule.depth_beyond_line(line.segment, second) > 0
    return first_is_inside != second_is_inside and rule.passes_between(line.segment, first, second)
