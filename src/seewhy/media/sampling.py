"""Choosing frames of a video by time: at a pace, between two times, or from one time on.

Importing this module does not load FFmpeg.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from seewhy.media.frames import Frame
from seewhy.media.video import read_frames, video_header
from seewhy.runtime.errors import BadFile

if TYPE_CHECKING:
    from seewhy.media.key_frames import Skimming

T = TypeVar("T")

#: A seek aims this many seconds early, since the frame rate that turns a time into an index is only a mean.
_SEEK_MARGIN_SECONDS = 5
#: A frame that is this many seconds early still counts as on time, since stored times are rounded.
_TOLERANCE_SECONDS = 1e-3
#: MPEG streams have no index, and their stamps start again where files were joined. They need `read_frames`.
_STREAM_SUFFIXES = (".m2ts", ".mpeg", ".mpg", ".mts", ".ts")


class Pacer:
    """Decides which frames of a stream to take, from their times in seconds.

    `next_due` is given the time of a frame that was taken, and returns the earliest time for the next one.
    """

    def __init__(self, next_due: Callable[[float], float]) -> None:
        self._next_due = next_due
        self._due = -math.inf

    @classmethod
    def one_per(cls, seconds: float) -> "Pacer":
        """Return a pacer that takes the first frame of each interval of `seconds`, counted from time 0."""
        return cls(lambda time: (time // seconds + 1) * seconds)

    @classmethod
    def spaced(cls, seconds: float) -> "Pacer":
        """Return a pacer that takes a frame once `seconds` have passed since the last one that it took."""
        return cls(lambda time: time + seconds)

    def takes(self, time: float) -> bool:
        """Return whether the frame at `time` is due. If it is, it counts as taken."""
        if time < self._due:
            return False
        self._due = self._next_due(time)
        return True

    def select(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Yield the frames that are due."""
        return (frame for frame in frames if self.takes(frame.time))


def subsample(items: Sequence[T], most: int) -> Sequence[T]:
    """Return every n-th item, with the smallest n that leaves at most `most` of them."""
    step = max(1, math.ceil(len(items) / most))
    return items[::step]


def frames_between(
    path: Path,
    start: float,
    end: float = math.inf,
    rate: float | None = None,
    skimming: "Skimming | None" = None,
) -> Iterator[Frame]:
    """Yield the frames of a video file whose times lie in `[start, end)`, in seconds from its first frame.

    `rate`, `skimming` and the `BadFile` that damage raises are as in `read_frames`.
    """
    with closing(_frames_from_before(path, start, rate, skimming)) as frames:
        for frame in frames:
            if frame.time >= end:
                return
            if frame.time >= start:
                yield frame


def _frames_from_before(
    path: Path, seconds: float, rate: float | None, skimming: "Skimming | None" = None
) -> Generator[Frame, None, None]:
    """Yield the frames of a video to its end, beginning at `seconds` or somewhat earlier."""
    index = 0
    if seconds > _SEEK_MARGIN_SECONDS:
        index = int((seconds - _SEEK_MARGIN_SECONDS) * video_header(path, rate).rate)
    while index > 0:
        with closing(read_frames(path, start=index, rate=rate, skimming=skimming)) as frames:
            first = next(frames, None)
            if first is not None and first.time <= seconds:
                yield first
                yield from frames
                return
        index //= 2  # the seek went too far: a recording with gaps holds fewer frames than its rate implies
    yield from read_frames(path, rate=rate, skimming=skimming)


def frames_from(path: Path, seconds: float) -> Generator[Frame, None, None]:
    """Yield the frames of a video file from `seconds` on, or only its last frame if it ends before then.

    Like a player, it says nothing of damage. A frame's `index` means nothing.
    """
    from seewhy.media.skimming import skim_frames  # saves 0.09 s of loading FFmpeg, for photos

    if path.suffix.lower() in _STREAM_SUFFIXES:
        frames = _frames_from_before(path, seconds, None)
    else:
        frames = skim_frames(path, start=seconds)
    latest = None
    has_begun = False
    try:
        for latest in frames:
            has_begun = has_begun or latest.time >= seconds - _TOLERANCE_SECONDS
            if has_begun:
                yield latest
    except BadFile:
        if latest is None:
            raise
    finally:
        frames.close()
    if latest is not None and not has_begun:
        yield latest


def frame_at(path: Path, seconds: float) -> Frame:
    """Return the first frame of a video file from `seconds` on, or its last frame if it ends before then."""
    with closing(frames_from(path, seconds)) as frames:
        for frame in frames:
            return frame
    raise BadFile(path, f"has no frame at {seconds:.1f} s")
