"""Video files that FFmpeg reads: their rate, seeking in them, and telling whether they are whole."""

from array import array
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
import numpy as np

from seewhy.media.clock import ANY_RATE, HIGHEST_RATE, JUMP_SECONDS, check_pace
from seewhy.media.decoding import Decoder, open_container
from seewhy.media.frames import PendingFrame
from seewhy.runtime.errors import BadFile

# These declare their duration. For the others FFmpeg guesses it, which cannot show that an end is missing.
_DECLARING_FORMATS = ("mov", "matroska", "flv")
_MISSING_SECONDS = 0.25  # at the end, which are no cut
_PROBED_FRAMES = 8
_REORDERED_FRAMES = 32  # enough packets to hold the first few frames, in whatever order they are stored
_RATE_TOLERANCE = 1.5  # the factor by which a stated rate may differ from that of the first frames
_JOINT_PACKETS = 3  # so near to where two recordings were joined, a packet that is marked as corrupt is whole
_SEEK_TRIES = 3


@dataclass(frozen=True)
class _Timeline:
    """The sorted pts of all frames and of the key frames, and the first frame's stamp in seconds."""

    frames: np.ndarray
    keys: np.ndarray
    origin: float | None


class FfmpegVideo:
    """`rate` replaces the video's own clock."""

    def __init__(self, path: Path, rate: float | None = None) -> None:
        self._path = path
        self._given_rate = rate
        self._open()
        stated = self._decoder.rate or 0
        duration = self._duration
        count = self._decoder.stream.frames
        self.rate = rate or self._usual_rate()
        self.declared_frames = count or round(duration * (stated if rate else self.rate)) or None

    def _usual_rate(self) -> float:
        """The stated rate is a mean, which a gap in the recording spoils. So the first stamps have a say."""
        stated = self._decoder.filling_rate()
        decoder = self._decoder
        stamps: list[float] = []
        for packet in islice(self._packets(), HIGHEST_RATE + 1) if decoder.has_stamps else ():
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                stamps.append(float(ticks * packet.time_base))
            if len(stamps) >= _REORDERED_FRAMES and max(stamps) - min(stamps) >= 1:
                break
        self._reopen()
        if len(stamps) > 1:
            check_pace(self._path, len(stamps) - 1, max(stamps) - min(stamps))
            step = float(np.median(np.diff(np.sort(stamps))))
            is_stated = decoder.rate and 1 / _RATE_TOLERANCE < stated * step < _RATE_TOLERANCE
            if not is_stated and step * HIGHEST_RATE >= 1:
                stated = round(1 / step, 6)
        return stated

    def _reopen(self) -> None:
        self.close()
        self._open()

    def _open(self) -> None:
        try:
            # The prefix keeps a colon in the name from reading as a protocol.
            self._container = open_container(f"file:{self._path}", {"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise BadFile(self._path, "is not a video, or is cut off before its index") from error
        self._decoder = Decoder(self._container, self._path)
        self._decoder.stream.codec_context.thread_type = "AUTO"
        self._reached = 0.0
        self._duration = (self._container.duration or 0) / av.time_base

    def close(self) -> None:
        self._container.close()

    def seekable_frames(self) -> int | None:
        timeline = self._timeline()
        return None if timeline is None else len(timeline.frames)

    def frames(self, start: int, stop: int | None) -> Generator[PendingFrame, None, None]:
        first, timed = self._enter(start)
        index = first - 1
        for index, (time, frame) in enumerate(islice(timed, stop and stop - first), first):
            yield index, partial(self._decoder.frame, index, time, frame)
        has_ended = index + 1 != stop and self._container.format.name.startswith(_DECLARING_FORMATS)
        if has_ended and self._reached < self._duration - max(_MISSING_SECONDS, 2 / self.rate):
            raise BadFile(self._path, f"is cut off after {index + 1} frames, of {self._duration:.1f} s")
        if self._decoder.damaged:
            raise BadFile(self._path, "is damaged or cut off; the frames that decode were read")

    def _enter(self, start: int) -> tuple[int, Iterator[tuple[float, av.VideoFrame]]]:
        """Timed frames from a key frame at or before `start`, and the index of that key frame."""
        decoder = self._decoder
        decoder.rate = self.rate
        if start > 0 and (timeline := self._timeline()):
            wanted = timeline.frames[min(start, len(timeline.frames) - 1)]
            earlier = timeline.keys[timeline.keys <= wanted]
            # MP4 and Matroska land on the key frame that is asked for; MPEG streams on a later one.
            for target in earlier[::-1][:_SEEK_TRIES]:
                self._container.seek(int(target), stream=decoder.stream)
                packets = dropwhile(lambda packet: not packet.is_keyframe, self._packets())
                key = next(packets, None)
                if key is not None and (entry := key.pts) is not None and entry in earlier:
                    frames = _from_pts(decoder.decode_all(chain([key], packets)), entry)
                    first = int(timeline.frames.searchsorted(entry))
                    return first, decoder.timed(frames, self._given_rate, first, timeline.origin)
            self._reopen()
            return self._enter(0)
        return 0, decoder.timed(decoder.decode_all(self._packets()), self._given_rate)

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets. The sound counts towards the end reached, since it may last longer."""
        number = 0
        previous = None
        corrupt = list[int]()
        joints = set[int]()
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._reached = max(self._reached, end)
                if packet.stream_index != self._decoder.stream.index or not packet.size:
                    continue
                number += 1
                if packet.dts is not None:
                    seconds = float(packet.dts * packet.time_base)
                    if (
                        previous is not None
                        and packet.is_keyframe
                        and not 0 <= seconds - previous < JUMP_SECONDS
                    ):
                        joints.update(range(number - _JOINT_PACKETS, number + _JOINT_PACKETS))
                    previous = seconds
                corrupt += [number] * packet.is_corrupt
                yield packet
        except av.FFmpegError:
            self._decoder.damaged = True
        self._decoder.damaged |= not joints.issuperset(corrupt)

    def _timeline(self) -> _Timeline | None:
        status = self._path.stat()
        return _read_timeline(self._path.resolve(), status.st_mtime_ns, status.st_size)

    def _scan(self) -> _Timeline | None:
        """List the packets without decoding them. None if their stamps do not number the frames."""
        stamps = array("q")
        keys = array("q")
        stored = array("q")
        head = list[av.Packet]()
        for packet in self._packets():
            if packet.pts is None:
                return None
            if packet.dts is not None:
                stored.append(packet.dts)
            if len(head) < _REORDERED_FRAMES:
                head.append(packet)
            if not packet.is_discard:
                stamps.append(packet.pts)
                keys.extend([packet.pts] * packet.is_keyframe)
        probed = list(islice(self._decoder.decode_all(head), _PROBED_FRAMES))
        ordered = np.sort(stamps)
        is_regular = (
            (np.diff(ordered) > 0).all() and (np.diff(keys) > 0).all() and (np.diff(stored) >= 0).all()
        )
        if not probed or not is_regular or [f.pts for f in probed] != ordered[:_PROBED_FRAMES].tolist():
            return None
        return _Timeline(ordered, np.array(keys), self._decoder.stamp(probed[0]))


def _from_pts(frames: Iterator[av.VideoFrame], pts: int) -> Iterator[av.VideoFrame]:
    """Frames that are shown before their key frame lack their references, after a seek."""
    return dropwhile(lambda frame: frame.pts is not None and frame.pts < pts, frames)


@lru_cache(maxsize=8)
def _read_timeline(path: Path, _modified: int, _size: int) -> _Timeline | None:
    video = FfmpegVideo(path, ANY_RATE)
    try:
        return video._scan()
    finally:
        video.close()
