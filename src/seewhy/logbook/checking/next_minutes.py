"""Checking a live camera that has no recordings: its next minutes are caught as they pass."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seewhy.logbook.checking.checks import LineCheck
from seewhy.logbook.checking.sampling import ROUND, STILL_EVERY, find_still
from seewhy.logbook.checking.slicing import line_of
from seewhy.logbook.spans import Span
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.cameras import CheckedCount, StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.media.clips import clip_pacer, encode_clip, shrunk
from seewhy.media.frames import Frame
from seewhy.media.live import LiveVideo
from seewhy.people.frames import Tracked, TrackedFrame
from seewhy.people.outputs.slices import FRAME_SIDE, TimeSlice, line_pixels
from seewhy.people.outputs.stretches import StretchCutter
from seewhy.runtime.background import BackgroundTask

#: This many seconds after a stretch, its visits and its watched time are in the logbook.
_SETTLE_SECONDS = 8
#: A clip's longer side is at most this many pixels.
_CLIP_SIDE = 400
#: A clip has about this many frames a second.
_CLIP_RATE = 6
#: So many stretches are caught of each kind, by whether it is still.
_WANTED = {True: ROUND // STILL_EVERY, False: ROUND - ROUND // STILL_EVERY}


class _CaughtFrame(NamedTuple):
    column: np.ndarray
    picture: np.ndarray | None  #: for the clip, which takes fewer frames


class NextMinutes:
    """Catches one round of a check from a live camera's frames, and stores it with its pictures.

    It takes the next stretches of each kind, so on a quiet camera it waits for things to come.
    """

    def __init__(self, store: VisitStore, camera: StoredCamera, line: CameraMark, class_name: str) -> None:
        self.count = CheckedCount(camera.id, line.corners, class_name)
        #: Stores the stretches that have settled, so that the camera's own thread does not wait.
        self.task = BackgroundTask(self._store_settled)
        self._store = store
        self._camera = camera
        self._line = line
        self._cutter = StretchCutter[_CaughtFrame]()
        self._pacer = clip_pacer(_CLIP_RATE)
        self._unsettled: deque[tuple[Span, list[tuple[float, _CaughtFrame]]]] = deque()
        self._settled: deque[tuple[Span, list[tuple[float, _CaughtFrame]]]] = deque()
        self._seen: Counter[bool] = Counter()
        self._is_line_gone = False

    @property
    def is_done(self) -> bool:
        """Whether enough stretches have passed in which something came near the line, or the line is gone."""
        return self._seen[False] >= _WANTED[False] or self._is_line_gone

    def add(self, time: float, frame: Frame) -> None:
        """Take the camera's next frame, with its time in seconds since 1970."""
        if frame.is_repeat:  # it was not decoded, and would show an empty line whatever passed
            return
        column = line_pixels(shrunk(frame, FRAME_SIDE), line_of(self._line))
        picture = shrunk(frame, _CLIP_SIDE) if self._pacer.takes(frame.time) else None
        finished = self._cutter.add(time, _CaughtFrame(column, picture))
        if finished is not None:
            self._unsettled.append(finished)
        if self._unsettled and time >= self._unsettled[0][0][1] + _SETTLE_SECONDS:
            self._settled.append(self._unsettled.popleft())
            self.task.ask()

    def _store_settled(self) -> None:
        while self._settled:
            self._offer(*self._settled.popleft())

    def _offer(self, span: Span, frames: list[tuple[float, _CaughtFrame]]) -> None:
        """Store a stretch if the line counted throughout, and another of its kind is wanted."""
        with self._store.reading() as tables:
            setup = LineCheck(tables, self._camera, self._line, self.count.class_name).setup_of(span)
            is_still = bool(find_still(tables, self._camera, self._line, [span])[0])
            marks = tables.events.marks(self._camera.id).values()
        self._is_line_gone = all(mark.corners != self._line.corners for mark in marks)
        if setup is None or self._is_line_gone:
            return
        self._seen[is_still] += 1
        if self._seen[is_still] > _WANTED[is_still]:
            return
        time_slice = TimeSlice.of((time, frame.column) for time, frame in frames).to_bytes()
        first, _ = frames[0]
        pictures = ((time - first, frame.picture) for time, frame in frames if frame.picture is not None)
        clip = encode_clip(pictures, _CLIP_RATE)
        still_share = self._seen[True] / self._seen.total()
        with self._store.writing() as tables:
            stretch = tables.checks.add(self.count, setup, span, is_still, still_share)
            tables.checks.set_pictures(stretch, time_slice, clip)


class LiveChecker:
    """Shows a live camera's frames to the `NextMinutes` that the owner has asked for, if any."""

    def __init__(self) -> None:
        self.asked: NextMinutes | None = None

    @property
    def waiting(self) -> NextMinutes | None:
        """The round that is being caught, if there is one."""
        asked = self.asked
        return None if asked is None or asked.is_done else asked

    def following(
        self, results: Iterable[Tracked], origin: Callable[[TrackedFrame], float], video: LiveVideo
    ) -> Iterator[Tracked]:
        """Yield the same results. `origin` gives the time of day at a frame's stream's 0."""
        for result in results:
            waiting = self.waiting
            video.needs_every_frame = waiting is not None  # nothing may pass between two key frames
            if waiting is not None and isinstance(result, TrackedFrame) and result.picture is not None:
                waiting.add(origin(result) + result.seconds, result.picture)
            yield result
