"""Decoding with FFmpeg, through PyAV: frame order, time stamps, display rotation, seeking and damage."""

from array import array
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from seewhy.runtime.errors import BadFile
from seewhy.runtime.threads import thread_count

if TYPE_CHECKING:
    from seewhy.media.video import LazyFrame

MAX_FRAME_PIXELS = 64_000_000
DECODER_LIMITS = {"max_pixels": str(MAX_FRAME_PIXELS)}

# These declare their duration. For the others FFmpeg guesses it, which cannot show that an end is missing.
_DECLARING_FORMATS = ("mov", "matroska", "flv")
_TEXT_FORMATS = ("tty", "bin", "adf", "idf")  # FFmpeg would play a text file as a scrolling screen
_PROBED_FRAMES = 8
_JITTER_SECONDS = 0.25  # a longer step back is the start of another recording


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
        context.options = dict(DECODER_LIMITS)
        context.thread_count = min(thread_count(), 4)
        has_clock = self.stream.start_time is not None
        self.rate = float((has_clock and self.stream.average_rate) or self.stream.guessed_rate or 25)
        self.damaged = False
        # AVI stores no presentation times, and for these codecs FFmpeg's guesses are out of order.
        self._uses_dts = container.format.name == "avi" and context.name in ("h264", "hevc")
        self._reformatter = VideoReformatter()
        self._matrix: np.ndarray | None = None

    def decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        """Frames in display order. Like a player, it goes on past a bad packet; `damaged` remembers it."""
        for packet in chain((packet for packet in packets if packet.size), [None]):
            self.damaged |= packet is not None and packet.is_corrupt
            try:
                yield from self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.damaged = True

    def stamp(self, frame: av.VideoFrame) -> float | None:
        ticks = frame.dts if self._uses_dts else frame.pts
        return None if ticks is None or not self.stream.time_base else float(ticks * self.stream.time_base)

    def timed(
        self, frames: Iterator[av.VideoFrame], origin: float | None = None
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame's seconds since `origin`. Where stamps lack or jump back, the frame rate steps in."""
        time = -1 / self.rate
        for frame in frames:
            stamp = self.stamp(frame)
            if stamp is not None and origin is not None and stamp - origin > time - _JITTER_SECONDS:
                time = max(time, stamp - origin)
            else:
                time += 1 / self.rate
                origin = origin if stamp is None else stamp - time
            yield time, frame

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """The frame as a player shows it: RGB, turned and mirrored by the display matrix."""
        if self._matrix is None:
            side_data = frame.side_data.get("DISPLAYMATRIX")
            self._matrix = np.eye(3) if side_data is None else np.frombuffer(bytes(side_data), np.int32)
        pixels = self._reformatter.reformat(frame, format="rgb24").to_ndarray()
        (xx, xy), (yx, yy) = self._matrix.reshape(3, 3)[:2, :2].tolist()
        if abs(xy) > abs(xx):
            pixels, xx, yy = pixels.swapaxes(0, 1), yx, xy
        return np.ascontiguousarray(pixels[:: -1 if yy < 0 else 1, :: -1 if xx < 0 else 1])


@dataclass(frozen=True)
class _Timeline:
    """The sorted pts of all frames and of the key frames, and the first frame's stamp in seconds."""

    frames: np.ndarray
    keys: np.ndarray
    origin: float | None


class FfmpegVideo:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open()

    def _open(self) -> None:
        try:
            # The prefix keeps a colon in the name from reading as a protocol.
            options = {"protocol_whitelist": "file", **DECODER_LIMITS}
            self._container = av.open(f"file:{self._path}", options=options, metadata_errors="replace")
        except av.FFmpegError as error:
            raise BadFile(self._path, "is not a video, or is cut off before its index") from error
        self._decoder = Decoder(self._container, self._path)
        self._decoder.stream.thread_type = "AUTO"
        self._reached = 0.0
        self._duration = (self._container.duration or 0) / av.time_base
        self.rate = self._decoder.rate
        self.declared_frames = self._decoder.stream.frames or round(self._duration * self.rate) or None

    def close(self) -> None:
        self._container.close()

    def seekable_frames(self) -> int | None:
        timeline = self._timeline()
        return None if timeline is None else len(timeline.frames)

    def frames(self, start: int, stop: int | None) -> "Generator[LazyFrame, None, None]":
        first, timed = self._enter(start)
        index = first - 1
        for index, (time, frame) in enumerate(islice(timed, stop and stop - first), first):
            yield index, time, partial(self._pixels, frame)
        has_ended = index + 1 != stop and self._container.format.name.startswith(_DECLARING_FORMATS)
        if has_ended and self._reached < self._duration - max(0.25, 2 / self.rate):
            raise BadFile(self._path, f"is cut off after {index + 1} frames, of {self._duration:.1f} s")
        if self._decoder.damaged:
            raise BadFile(self._path, "is damaged or cut off; the frames that decode were read")

    def _pixels(self, frame: av.VideoFrame) -> np.ndarray:
        try:
            return self._decoder.pixels(frame)
        except av.FFmpegError as error:
            raise BadFile(self._path, f"has frames that do not convert to RGB ({error.strerror})") from error

    def _enter(self, start: int) -> tuple[int, Iterator[tuple[float, av.VideoFrame]]]:
        """Timed frames from a key frame at or before `start`, and the index of that key frame."""
        decoder = self._decoder
        if start > 0 and (timeline := self._timeline()):
            wanted = timeline.frames[min(start, len(timeline.frames) - 1)]
            earlier = timeline.keys[timeline.keys <= wanted]
            # MP4 and Matroska land on the key frame that is asked for; MPEG streams on a later one.
            for target in earlier[::-1][:3]:
                self._container.seek(int(target), stream=decoder.stream)
                packets = dropwhile(lambda packet: not packet.is_keyframe, self._packets())
                key = next(packets, None)
                if key is not None and (entry := key.pts) is not None and entry in earlier:
                    frames = _from_pts(decoder.decode(chain([key], packets)), entry)
                    return int(timeline.frames.searchsorted(entry)), decoder.timed(frames, timeline.origin)
            self.close()
            self._open()
        return 0, self._decoder.timed(self._decoder.decode(self._packets()))

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets. The sound counts towards the end reached, since it may last longer."""
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._reached = max(self._reached, end)
                if packet.stream_index == self._decoder.stream.index:
                    yield packet
        except av.FFmpegError:
            self._decoder.damaged = True

    def _timeline(self) -> _Timeline | None:
        status = self._path.stat()
        return _read_timeline(self._path.resolve(), status.st_mtime_ns, status.st_size)

    def _scan(self) -> _Timeline | None:
        """List the packets without decoding them. None if their stamps do not number the frames."""
        stamps, keys, head = array("q"), array("q"), list[av.Packet]()
        for packet in self._packets():
            if not packet.size:
                continue
            if packet.pts is None:
                return None
            if len(head) < 4 * _PROBED_FRAMES:
                head.append(packet)
            if not packet.is_discard:
                stamps.append(packet.pts)
                keys.extend([packet.pts] * packet.is_keyframe)
        probed = list(islice(self._decoder.decode(iter(head)), _PROBED_FRAMES))
        ordered = np.sort(stamps)
        is_regular = (np.diff(ordered) > 0).all() and (np.diff(keys) > 0).all()
        if not probed or not is_regular or [f.pts for f in probed] != ordered[:_PROBED_FRAMES].tolist():
            return None
        return _Timeline(ordered, np.array(keys), self._decoder.stamp(probed[0]))


def _from_pts(frames: Iterator[av.VideoFrame], pts: int) -> Iterator[av.VideoFrame]:
    """Frames that are shown before their key frame lack their references, after a seek."""
    return dropwhile(lambda frame: frame.pts is not None and frame.pts < pts, frames)


@lru_cache(maxsize=8)
def _read_timeline(path: Path, _modified: int, _size: int) -> _Timeline | None:
    video = FfmpegVideo(path)
    try:
        return video._scan()
    finally:
        video.close()
