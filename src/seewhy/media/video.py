"""Video files as generators of upright RGB frames, in constant memory."""

import os
from collections.abc import Container, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from seewhy.media.clock import ANY_RATE, check_rate
from seewhy.media.frames import Frame, PendingFrame
from seewhy.media.seq import SeqVideo
from seewhy.runtime.errors import BadFile

if TYPE_CHECKING:
    from seewhy.media.key_frames import Skimming


@dataclass(frozen=True)
class VideoHeader:
    """The upright size, the usual frames a second, and the number of frames as far as the file tells it."""

    width: int
    height: int
    rate: float
    frames: int | None


class _Video(Protocol):
    """An open video file of any format. `rate` is in frames a second."""

    rate: float
    declared_frames: int | None

    def frames(self, start: int, stop: int | None) -> Generator[PendingFrame, None, None]:
        """Yield the frames from `start`, or from some earlier one, up to `stop`."""

    def times(self) -> Iterator[float]:
        """Yield the time of every frame that the file holds, without decoding any."""

    def seekable_frames(self) -> int | None:
        """Return the number of frames, or None if one cannot be found by its index without decoding."""

    def close(self) -> None:
        """Release the file."""


def read_frames(
    path: str | os.PathLike[str],
    every: int = 1,
    start: int = 0,
    stop: int | None = None,
    only: Container[int] | None = None,
    rate: float | None = None,
    skimming: "Skimming | None" = None,
) -> Generator[Frame, None, None]:
    """Yield the frames in `[start, stop)` whose index is a multiple of `every` and in `only`, if given.

    A video that is damaged or cut off yields the frames that it has, and then raises `BadFile`.
    `rate`, in frames a second, replaces its clock. Without it, a video with an implausible clock is refused.
    With `skimming`, the frames of a still view are not decoded, and repeat its key frames.
    """
    if stop is not None and stop <= start:
        return
    with _opened(Path(path), rate, skimming) as video, closing(video.frames(start, stop)) as frames:
        index = None
        for index, make_frame in frames:
            if index >= start and index % every == 0 and (only is None or index in only):
                yield make_frame()
        if index is None:
            raise _no_frames(path)


def video_header(path: str | os.PathLike[str], rate: float | None = None) -> VideoHeader:
    """Return a video's size, rate and length, for which its first frame is decoded."""
    return header_and_first_frame(path, rate)[0]


def header_and_first_frame(path: str | os.PathLike[str], rate: float | None) -> tuple[VideoHeader, Frame]:
    """Return what `video_header` does, and the frame that was decoded for it."""
    with _opened(Path(path), rate) as video, closing(video.frames(0, 1)) as frames:
        for _, make_frame in frames:
            first = make_frame()
            return VideoHeader(*first.size, video.rate, video.declared_frames), first
    raise _no_frames(path)


def frame_times(path: Path, rate: float | None = None) -> Iterator[float]:
    """Yield the times that `read_frames` gives a video's frames, if all of them decode.

    It reads the whole file and decodes nothing. Unlike a header, it cannot be wrong about the length. A file
    that is seen to be cut off raises `BadFile` after its last time.
    """
    with _opened(path, rate) as video:
        yield from video.times()


def count_frames(path: Path) -> int:
    """Count a video's frames by decoding them all, for a file whose header does not tell."""
    return sum(1 for _ in read_frames(path))


def seekable_frames(path: Path) -> int | None:
    """Return the number of frames, or None if `read_frames` must decode all that lie before its `start`."""
    with _opened(path, ANY_RATE) as video:
        return video.seekable_frames()


@contextmanager
def _opened(path: Path, rate: float | None, skimming: "Skimming | None" = None) -> Iterator[_Video]:
    """Open a video with the reader that its first bytes call for."""
    check_rate(rate)
    try:
        with path.open("rb") as stream:
            signature = stream.read(4)
        if not signature:
            raise BadFile(path, "is empty")
        video: _Video
        if signature == SeqVideo.SIGNATURE:
            video = SeqVideo(path, rate)
        else:
            from seewhy.media.ffmpeg import FfmpegVideo  # saves 0.09 s of loading FFmpeg, for photos

            video = FfmpegVideo(path, rate, skimming)
        with closing(video):
            yield video
    except OSError as error:
        raise BadFile(path, error.strerror or "cannot be read") from error


def _no_frames(path: str | os.PathLike[str]) -> BadFile:
    return BadFile(path, "is a video with no frames")
