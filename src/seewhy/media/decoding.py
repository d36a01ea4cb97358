"""Decoding with FFmpeg, through PyAV: frame order, time stamps, display rotation and colour."""

import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from seewhy.media.clock import COMMON_RATE, HIGHEST_RATE, no_rate_error, recorded_times
from seewhy.media.frames import Frame, block_means
from seewhy.media.hdr import HLG, PQ, tone_mapped
from seewhy.runtime.errors import BadFile
from seewhy.runtime.threads import thread_count

#: The cause that is given for a file that FFmpeg cannot open.
NOT_A_VIDEO = "is not a video, or is cut off before its index"
#: The largest frame that is decoded.
MAX_FRAME_PIXELS = 64_000_000
#: The most threads for one codec, since each holds frames of its own.
MAX_CODEC_THREADS = 4

_LIMITS = {"max_pixels": str(MAX_FRAME_PIXELS)}
#: Left alone, FFmpeg takes stamps that start again for stamps that wrapped, and adds 26 hours to them.
_RAW_STAMPS = {"correct_ts_overflow": "0"}
#: An MP4 or QuickTime file has these bytes after its first four.
_MP4_SIGNATURE = b"ftyp"
#: Its tables say all that is needed, so FFmpeg need not decode its first frames in order to open it.
_TRUST_TABLES = {"skip_frame": "all", "probesize": "500000"}
#: Formats that are only pictures in a row. FFmpeg makes up stamps for them, at 25 frames a second.
_PICTURE_SERIES = re.compile(r"mjpeg|mpjpeg|\w+_pipe|image2pipe")
#: FFmpeg would play a text file of these formats as a scrolling screen.
_TEXT_FORMATS = ("tty", "bin", "adf", "idf")
#: A declared pixel aspect ratio beyond this factor, either way, is taken for a mistake.
_MAX_PIXEL_ASPECT = 4
#: Pixel formats whose first plane is luma, with one byte a sample.
_LUMA_FIRST = re.compile(r"yuv[aj]?4[0-4][0-4]p|nv(12|16|21|24)|gray")
#: A packet that is decoded alone gives its frame although references are missing, and is not smoothed.
_ALONE = {"flags": "+output_corrupt", "flags2": "+showall", "skip_loop_filter": "all"}
#: `small_yuv` reduces a picture until its longer side has about this many pixels, and at least by half.
_SMALL_SIDE = 480
#: The sides of its result are multiples of this.
_SMALL_MULTIPLE = 4
_PYAV_MAJOR = int(av.__version__.split(".")[0])
# Before PyAV 19, a title that is not UTF-8 stops the reading unless we say otherwise; 19 has no such option.
_LENIENT_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV_MAJOR < 19 else {}


def open_container(
    source: Any, options: Mapping[str, str], driver: str | None = None, **settings: Any
) -> InputContainer:
    """Open an address or a file object with FFmpeg. `driver` forces a format, and `settings` go to PyAV."""
    return av.open(
        source, "r", driver, {**options, **_LIMITS, **_RAW_STAMPS}, **settings, **_LENIENT_METADATA
    )


def open_video_file(path: Path, options: Mapping[str, str] | None = None) -> InputContainer:
    """Open a local file with FFmpeg and its `options`. No reference in it is followed to the network."""
    options = {**(options or {}), "protocol_whitelist": "file"}
    try:
        with path.open("rb") as file:
            if file.read(8)[4:] == _MP4_SIGNATURE:
                options |= _TRUST_TABLES
        # The prefix keeps a colon in the name from reading as a protocol.
        return open_container(f"file:{path}", options)
    except (av.FFmpegError, OSError) as error:
        raise BadFile(path, NOT_A_VIDEO) from error


class Repeat(NamedTuple):
    """A frame that was not decoded, since nothing has moved from an earlier `picture` to its stamp."""

    picture: av.VideoFrame
    pts: int


_Shown = TypeVar("_Shown", bound=av.VideoFrame | Repeat)


@dataclass(frozen=True)
class _Orientation:
    """What makes a stored picture upright: a swap of its axes, and then a direction (1 or -1) along each."""

    swaps: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Orientation":
        """Read the orientation from a frame's display matrix, to the nearest quarter turn."""
        side_data = frame.side_data.get("DISPLAYMATRIX")
        if side_data is None:
            return cls()
        matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)
        (xx, xy), (yx, yy) = matrix[:2, :2].tolist()
        swaps = abs(xy) > abs(xx)
        down = xy if swaps else yy
        across = yx if swaps else xx
        return cls(swaps, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def sides(self, width: int, height: int) -> tuple[int, int]:
        """Convert a stored size to the upright one, or back."""
        return (height, width) if self.swaps else (width, height)

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        """Return a stored picture (height, width, ...) turned upright."""
        if self.swaps:
            pixels = pixels.swapaxes(0, 1)
        return np.ascontiguousarray(pixels[:: self.down, :: self.across])


class _DecodedFrame(Frame):
    """A frame that is still in the decoder's pixel format, usually YUV. Any thread may convert it."""

    def __init__(
        self,
        index: int,
        time: float,
        decoded: av.VideoFrame,
        orientation: _Orientation,
        pixel_aspect: float,
        name: str | Path,
    ) -> None:
        super().__init__(index, time, None, 1 / pixel_aspect if orientation.swaps else pixel_aspect)
        self._decoded = decoded
        self._orientation = orientation
        self._name = name
        self._transfer = decoded.color_trc
        self._primaries = decoded.color_primaries
        self._is_hdr = decoded.color_trc in (PQ, HLG)
        self._converting = threading.Lock()  # PyAV writes to a frame's tags while it converts it

    @property
    def size(self) -> tuple[int, int]:
        """The upright width and height, which need no conversion."""
        return self._orientation.sides(self._decoded.width, self._decoded.height)

    def resized(self, width: int, height: int) -> np.ndarray:
        """Return the upright RGB picture at this size, which FFmpeg scales and converts in one pass."""
        pixels = self._converted(*self._orientation.sides(width, height), "rgb24").to_ndarray()
        if self._is_hdr:
            pixels = tone_mapped(pixels, self._transfer, self._primaries)
        return self._orientation.upright(pixels)

    def grey(self, step: int = 1) -> np.ndarray:
        """Return the block means of the video's own luma, in which black may be 16 and white 235."""
        if self._is_hdr:
            return super().grey(step)
        decoded = self._decoded
        is_bottom_up = decoded.planes[0].line_size < 0
        if not _LUMA_FIRST.fullmatch(decoded.format.name) or is_bottom_up:
            decoded = self._converted(decoded.width, decoded.height, "gray")
        return self._orientation.upright(block_means(_plane(decoded, 0), step))

    def _converted(self, width: int, height: int, pixel_format: str) -> av.VideoFrame:
        converter = _converter(threading.get_ident(), width, height, pixel_format)
        try:
            with self._converting:
                return converter.reformat(self._decoded, width, height, pixel_format, threads=1)
        except av.FFmpegError as error:
            raise BadFile(self._name, f"has frames that do not convert to RGB ({error.strerror})") from error


def _plane(frame: av.VideoFrame, number: int) -> Image.Image:
    """Return one of a frame's planes of bytes, without copying it."""
    plane: Any = frame.planes[number]
    return Image.frombuffer("L", (plane.width, plane.height), plane, "raw", "L", plane.line_size, 1)


@lru_cache(maxsize=64)
def _converter(_thread: int, _width: int, _height: int, _pixel_format: str) -> VideoReformatter:
    """Return one converter for each thread and target, since setting it up costs more than a conversion."""
    return VideoReformatter()


class Decoder:
    """Turns the packets of a container's main video stream into frames. Errors call the video `name`."""

    def __init__(self, container: InputContainer, name: str | Path) -> None:
        self.stream = _main_stream(container, name)
        context = self.stream.codec_context
        if context.width * context.height > MAX_FRAME_PIXELS:
            raise BadFile(name, f"has frames of more than {MAX_FRAME_PIXELS // 10**6} megapixels")
        context.options = dict(_LIMITS)
        context.thread_count = min(thread_count(), MAX_CODEC_THREADS)

        is_series = bool(_PICTURE_SERIES.fullmatch(container.format.name))
        # Such as a raw H.264 stream, which has no container.
        is_bare = av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)
        #: Whether the stamps come from the video, and were not made up by FFmpeg.
        self.has_stamps = not (is_series or is_bare)
        #: The frames a second that the video states, if that can be true.
        self.rate = None if is_series else self._stated_rate()
        #: Whether a packet has failed to decode.
        self.damaged = False
        # AVI stores no presentation times, and for these codecs FFmpeg's guesses are out of order.
        self._uses_dts = container.format.name == "avi" and context.name in ("h264", "hevc")
        #: Whether the packets' stamps tell when their frames are shown, without decoding.
        self.has_ordered_stamps = self.has_stamps and not self._uses_dts
        time_base = self.stream.time_base or 0
        self._tick = time_base.numerator, time_base.denominator  # in seconds
        self._name = name
        self._orientation: _Orientation | None = None  # that of the first frame holds for all
        self._wrapped: tuple[av.VideoFrame, Frame] | None = None  # the latest picture, for its repeats

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """Return the frames that a packet completes, or for None those that the codec still holds.

        Like a player, it goes on past damage.
        """
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []

    def decode_all(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        """Yield all the frames of these packets, in display order."""
        for packet in packets:
            yield from self.decode(packet)
        yield from self.decode(None)

    def reset(self) -> None:
        """Make the codec forget all earlier packets. It can then go on from a key frame."""
        self.stream.codec_context.flush_buffers()

    def decode_keys(self, packets: Iterable[av.Packet]) -> list[av.VideoFrame] | None:
        """Return the key frames among some packets, or None if they or the others' headers are damaged.

        The codec must hold no frames, and is left reset.
        """
        context = self.stream.codec_context
        context.skip_frame = "NONKEY"
        try:
            return _decoded_apart(context, packets)
        finally:
            context.skip_frame = "DEFAULT"

    def decode_alone(self, packet: av.Packet) -> list[av.VideoFrame] | None:
        """Return what a packet shows without the frames that it refers to, or None if the codec cannot.

        This does not disturb `decode`.
        """
        return _decoded_apart(self._spare_codec, [packet])

    def small_yuv(self, frame: av.VideoFrame) -> np.ndarray:
        """Return a frame upright and reduced, as uint8 (3, height, width). Four divides both sides."""
        step = max(2, max(frame.width, frame.height) / _SMALL_SIDE) * _SMALL_MULTIPLE
        width, height = (max(1, round(side / step)) * _SMALL_MULTIPLE for side in (frame.width, frame.height))
        converter = _converter(threading.get_ident(), width, height, "yuv444p")
        small = converter.reformat(frame, width, height, "yuv444p", interpolation="AREA", threads=1)
        planes = (np.asarray(_plane(small, number)) for number in range(3))
        return np.stack([self._orientation_of(frame).upright(plane) for plane in planes])

    def stamp(self, frame: av.VideoFrame | Repeat) -> float | None:
        """Return a frame's raw time stamp in seconds, if it has one."""
        ticks = frame.dts if self._uses_dts and not isinstance(frame, Repeat) else frame.pts
        if ticks is None or not self.has_stamps or not self._tick[0]:
            return None
        return self.seconds(ticks)

    def seconds(self, ticks: int) -> float:
        """Convert from the unit of the video's stamps."""
        numerator, denominator = self._tick
        return ticks * numerator / denominator

    def fallback_rate(self) -> float:
        """Return the rate that times frames without stamps. A video with no stamps and no rate is refused."""
        if self.rate is None and not self.has_stamps:
            raise no_rate_error(self._name)
        return self.rate or COMMON_RATE

    def timed(
        self, frames: Iterator[_Shown], rate: float | None, first: int = 0, origin: float | None = None
    ) -> Iterator[tuple[float, _Shown]]:
        """Pair a recording's frames with their times in seconds.

        With a `rate`, they are counted from the index `first`. Without, they are the stamps since `origin`.
        """
        if rate is not None:
            return ((index / rate, frame) for index, frame in enumerate(frames, first))
        stamped = ((self.stamp(frame), frame) for frame in frames)
        return recorded_times(stamped, self.fallback_rate(), self._name, origin)

    def frame(self, index: int, time: float, decoded: av.VideoFrame | Repeat) -> Frame:
        """Wrap one of PyAV's frames as a `Frame`, without converting its pixels yet."""
        picture = decoded.picture if isinstance(decoded, Repeat) else decoded
        if self._wrapped is None or self._wrapped[0] is not picture:
            orientation = self._orientation_of(picture)
            self._wrapped = (
                picture,
                _DecodedFrame(index, time, picture, orientation, self.pixel_aspect, self._name),
            )
        frame = self._wrapped[1]
        return frame.repeated(index, time) if isinstance(decoded, Repeat) else frame

    def _orientation_of(self, frame: av.VideoFrame) -> _Orientation:
        if self._orientation is None:
            self._orientation = _Orientation.of(frame)
        return self._orientation

    @cached_property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height. The codec knows it only once it has decoded a frame."""
        aspect = float(self.stream.sample_aspect_ratio or self.stream.codec_context.sample_aspect_ratio or 1)
        return aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1.0

    @cached_property
    def _spare_codec(self) -> av.VideoCodecContext:
        own = self.stream.codec_context
        spare = av.CodecContext.create(own.codec, "r")
        assert isinstance(spare, av.VideoCodecContext)
        spare.extradata = own.extradata
        spare.thread_count = 1
        spare.options = {**_LIMITS, **_ALONE}
        return spare

    def _stated_rate(self) -> float | None:
        """Return the first plausible frame rate: the container's if it has stamps, or else the codec's."""
        rates = [self.stream.average_rate, self.stream.guessed_rate] if self.has_stamps else []
        rates.append(self.stream.codec_context.framerate)
        for rate in rates:
            if rate and 0 < rate <= HIGHEST_RATE:
                return float(rate)
        return None


def _decoded_apart(codec: av.VideoCodecContext, packets: Iterable[av.Packet]) -> list[av.VideoFrame] | None:
    """Return all the frames of some packets, or None if one fails, and reset the codec."""
    try:
        return [frame for packet in (*packets, None) for frame in codec.decode(packet)]
    except av.FFmpegError:
        return None
    finally:
        codec.flush_buffers()


def _main_stream(container: InputContainer, name: str | Path) -> av.VideoStream:
    """Return the first video stream that is not cover art."""
    if container.format.name in _TEXT_FORMATS:
        raise BadFile(name, "is not a video")
    for stream in container.streams.video:
        if stream.disposition & stream.disposition.attached_pic:
            continue
        if stream.codec_context is None:
            raise BadFile(name, "uses an unknown codec")
        return stream
    raise BadFile(name, "is a video with no frames")
