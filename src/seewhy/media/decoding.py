"""Decoding with FFmpeg, through PyAV: frame order, time stamps, display rotation and colour."""

import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from seewhy.media.clock import COMMON_RATE, HIGHEST_RATE, no_rate, recorded_times
from seewhy.media.frames import Frame, block_means
from seewhy.media.hdr import HLG, PQ, tone_mapped
from seewhy.runtime.errors import BadFile
from seewhy.runtime.threads import thread_count

NOT_A_VIDEO = "is not a video, or is cut off before its index"
MAX_FRAME_PIXELS = 64_000_000
MOST_THREADS = 4  # for one codec, since each holds frames of its own
_LIMITS = {"max_pixels": str(MAX_FRAME_PIXELS)}

# Left alone, FFmpeg takes stamps that start again for stamps that wrapped, and adds 26 hours to them.
_RAW_STAMPS = {"correct_ts_overflow": "0"}
_PICTURE_SERIES = re.compile(r"mjpeg|mpjpeg|\w+_pipe|image2pipe")  # FFmpeg stamps them at 25 frames a second
_TEXT_FORMATS = ("tty", "bin", "adf", "idf")  # FFmpeg would play a text file as a scrolling screen
_MOST_SQUEEZED = 4  # beyond this, a declared shape of the pixels is taken for a mistake
_LUMA_FIRST = re.compile(r"yuv[aj]?4[0-4][0-4]p|nv(12|16|21|24)|gray")  # with one byte a sample
# Before PyAV 19, a title that is not UTF-8 stops the reading unless we say otherwise; 19 has no such option.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(
    source: Any, options: Mapping[str, str], driver: str | None = None, **settings: Any
) -> InputContainer:
    return av.open(source, "r", driver, {**options, **_LIMITS, **_RAW_STAMPS}, **settings, **_LENIENT)


def open_video_file(path: Path) -> InputContainer:
    """Open a local file with FFmpeg, which may follow no reference in it to the network."""
    try:
        # The prefix keeps a colon in the name from reading as a protocol.
        return open_container(f"file:{path}", {"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise BadFile(path, NOT_A_VIDEO) from error


@dataclass(frozen=True)
class _Turn:
    """What makes a stored picture upright: swapping its axes, and then the direction along each."""

    swaps: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Turn":
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        (xx, xy), (yx, yy) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
        swaps = abs(xy) > abs(xx)
        down, across = (xy, yx) if swaps else (yy, xx)
        return cls(swaps, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def sides(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.swaps else (width, height)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(
            (pixels.swapaxes(0, 1) if self.swaps else pixels)[:: self.down, :: self.across]
        )


class _DecodedFrame(Frame):
    """A frame that is still in the decoder's planes. Any thread may convert it."""

    def __init__(
        self, index: int, time: float, planes: av.VideoFrame, turn: _Turn, aspect: float, name: str | Path
    ) -> None:
        super().__init__(index, time, None, 1 / aspect if turn.swaps else aspect)
        self._planes = planes
        self._turn = turn
        self._name = name
        self._colours = planes.color_trc, planes.color_primaries
        self._is_hdr = planes.color_trc in (PQ, HLG)
        self._converting = threading.Lock()  # PyAV writes to a frame's tags while it converts it

    @property
    def size(self) -> tuple[int, int]:
        return self._turn.sides(self._planes.width, self._planes.height)

    def resized(self, width: int, height: int) -> np.ndarray:
        pixels = self._converted(*self._turn.sides(width, height), "rgb24").to_ndarray()
        return self._turn(tone_mapped(pixels, *self._colours) if self._is_hdr else pixels)

    def grey(self, step: int = 1) -> np.ndarray:
        """It is the video's own luma, where black may be 16 and white 235."""
        if self._is_hdr:
            return super().grey(step)
        planes = self._planes
        if not _LUMA_FIRST.fullmatch(planes.format.name) or planes.planes[0].line_size < 0:
            planes = self._converted(planes.width, planes.height, "gray")
        luma: Any = planes.planes[0]
        picture = Image.frombuffer("L", (luma.width, luma.height), luma, "raw", "L", luma.line_size, 1)
        return self._turn(block_means(picture, step))

    def _converted(self, width: int, height: int, kind: str) -> av.VideoFrame:
        converter = _converter(threading.get_ident(), width, height, kind)
        try:
            with self._converting:
                return converter.reformat(self._planes, width, height, kind, threads=1)
        except av.FFmpegError as error:
            raise BadFile(self._name, f"has frames that do not convert to RGB ({error.strerror})") from error


@lru_cache(maxsize=64)
def _converter(_thread: int, _width: int, _height: int, _kind: str) -> VideoReformatter:
    """Setting one up costs more than converting a frame."""
    return VideoReformatter()


class Decoder:
    """Turns the packets of a container's main video stream into frames."""

    def __init__(self, container: InputContainer, name: str | Path) -> None:
        if container.format.name in _TEXT_FORMATS:
            raise BadFile(name, "is not a video")
        streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
        if not streams or streams[0].codec_context is None:
            raise BadFile(name, "is a video with no frames" if not streams else "uses an unknown codec")
        self.stream = streams[0]
        context = self.stream.codec_context
        if context.width * context.height > MAX_FRAME_PIXELS:
            raise BadFile(name, f"has frames of more than {MAX_FRAME_PIXELS // 10**6} megapixels")
        context.options = dict(_LIMITS)
        context.thread_count = min(thread_count(), MOST_THREADS)
        kind = container.format
        is_series = bool(_PICTURE_SERIES.fullmatch(kind.name))
        self.has_stamps = not (is_series or av.format.Flags.no_timestamps in av.format.Flags(kind.flags))
        stated = (self.stream.average_rate, self.stream.guessed_rate) if self.has_stamps else ()
        rates = () if is_series else (*stated, context.framerate)
        #: The frames a second that the video states, if that can be true.
        self.rate = next((float(rate) for rate in rates if rate and 0 < rate <= HIGHEST_RATE), None)
        self.damaged = False
        # AVI stores no presentation times, and for these codecs FFmpeg's guesses are out of order.
        self._uses_dts = container.format.name == "avi" and context.name in ("h264", "hevc")
        aspect = float(self.stream.sample_aspect_ratio or 1)
        self._aspect = aspect if 1 / _MOST_SQUEEZED <= aspect <= _MOST_SQUEEZED else 1.0
        self._name = name
        self._turn: _Turn | None = None

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """The frames that a packet completes, or the last ones. It goes on past damage, like a player."""
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []

    def decode_all(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        """Frames in display order."""
        for packet in chain(packets, [None]):
            yield from self.decode(packet)

    def stamp(self, frame: av.VideoFrame) -> float | None:
        ticks = frame.dts if self._uses_dts else frame.pts
        if ticks is None or not self.has_stamps or not self.stream.time_base:
            return None
        return float(ticks * self.stream.time_base)

    def filling_rate(self) -> float:
        """The rate that times frames without stamps. A video that has neither is refused."""
        if self.rate is None and not self.has_stamps:
            raise no_rate(self._name)
        return self.rate or COMMON_RATE

    def timed(
        self, frames: Iterator[av.VideoFrame], rate: float | None, first: int = 0, origin: float | None = None
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """A recording's frames with their seconds: by `rate` from the index `first`, or since `origin`."""
        if rate is not None:
            return ((index / rate, frame) for index, frame in enumerate(frames, first))
        stamped = ((self.stamp(frame), frame) for frame in frames)
        return recorded_times(stamped, self.filling_rate(), self._name, origin)

    def frame(self, index: int, time: float, planes: av.VideoFrame) -> Frame:
        self._turn = self._turn or _Turn.of(planes)
        return _DecodedFrame(index, time, planes, self._turn, self._aspect, self._name)
