"""Catching stretches of time slices from frames that pass once, as in a run of `track` or a live camera."""

import heapq
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from seewhy.media.clips import shrunk
from seewhy.people.frames import TrackedFrame
from seewhy.people.outputs.slices import FRAME_SIDE, MARGIN_SECONDS, STRETCH_SECONDS, TimeSlice, line_pixels

_Item = TypeVar("_Item")

#: A report has the slices of the first so many lines.
_MOST_LINES = 8
#: It shows this many stretches of each.
_MOST_STRETCHES = 6

_Span = tuple[float, float]


class StretchCutter(Generic[_Item]):
    """Cuts a stream of something for each frame into stretches. Each comes with that of its margins."""

    def __init__(self) -> None:
        self._start = 0.0
        self._items: list[tuple[float, _Item]] = []

    def add(self, time: float, item: _Item) -> tuple[_Span, list[tuple[float, _Item]]] | None:
        """Take the next frame's item. Returns the span and the timed items of a stretch, if this ends one."""
        end = self._start + STRETCH_SECONDS
        finished = None
        if not self._items or not 0 <= time - self._items[-1][0] < STRETCH_SECONDS:
            finished = self.unfinished()
            self._start = time
            self._items = []
        elif time >= end + MARGIN_SECONDS:
            finished = (self._start, end), self._items
            self._start = end
            self._items = [each for each in self._items if each[0] >= end - MARGIN_SECONDS]
        self._items.append((time, item))
        return finished

    def unfinished(self) -> tuple[_Span, list[tuple[float, _Item]]] | None:
        """The stretch that is under way, as far as it has come, unless it has only begun."""
        if len(self._items) < 2:
            return None
        return (self._start, self._items[-1][0]), list(self._items)


class _SlicedFrame(NamedTuple):
    columns: list[np.ndarray]  #: the pixels of each line
    has_tracks: bool


class _KeptStretch(NamedTuple):
    rank: float  #: the highest are kept
    span: _Span
    frames: list[tuple[float, _SlicedFrame]]


class SliceSampler:
    """Keeps a few random stretches of the slices of a run's lines, as its `first` frame has them.

    Those with anything in view, known or not, are preferred. Its memory does not grow with the run.
    """

    def __init__(self, first: TrackedFrame) -> None:
        #: The lines that are sliced, in shares of the picture.
        self.lines = [line.placed((1, 1), first.size) for line in first.marks.lines[:_MOST_LINES]]
        self._cutter = StretchCutter[_SlicedFrame]()
        self._random = np.random.default_rng(0)
        self._kept: list[_KeptStretch] = []
        self._next_rank = self._random.random()

    def add(self, frame: TrackedFrame) -> None:
        """Take the next frame, with its picture as it may be shown."""
        if not self.lines or frame.camera_moved or frame.picture is None:
            return
        picture = shrunk(frame.picture, FRAME_SIDE)
        has_tracks = any(len(each.detections) for each in (frame, *frame.unknown))
        sliced = _SlicedFrame([line_pixels(picture, line) for line in self.lines], has_tracks)
        finished = self._cutter.add(frame.seconds, sliced)
        if finished is not None:
            self._kept = self._best_with(*finished)
            self._next_rank = self._random.random()

    def sample(self, line: int) -> tuple[list[_Span], TimeSlice]:
        """The spans that are kept so far, in order, and their slice of the line with this index."""
        unfinished = self._cutter.unfinished()
        kept = self._kept if unfinished is None else self._best_with(*unfinished)
        frames = ((time, frame.columns[line]) for stretch in kept for time, frame in stretch.frames)
        return sorted(stretch.span for stretch in kept), TimeSlice.of(frames)

    def _best_with(self, span: _Span, frames: list[tuple[float, _SlicedFrame]]) -> list[_KeptStretch]:
        rank = any(frame.has_tracks for _, frame in frames) + self._next_rank
        stretches = [*self._kept, _KeptStretch(rank, span, frames)]
        return heapq.nlargest(_MOST_STRETCHES, stretches, key=lambda stretch: stretch.rank)
