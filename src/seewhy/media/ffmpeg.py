"""Video files that FFmpeg reads: their rate, seeking in them, and telling whether they are whole."""

from array import array
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
import numpy as np

from seewhy.media.clock import ANY_RATE, HIGHEST_RATE, JUMP_SECONDS, check_stamps, recorded_times
from seewhy.media.decoding import Decoder, Repeat, open_video_file
from seewhy.media.frames import PendingFrame
from seewhy.media.key_frames import Skimming, SkimmingDecoder
from seewhy.media.skimming import declared_seconds
from seewhy.runtime.errors import BadFile

#: Containers that declare their duration. For others FFmpeg guesses it, so it cannot show a cut-off file.
_FORMATS_WITH_DURATION = ("mov", "matroska", "flv")
#: A video may end this many seconds before its declared duration and still be whole.
_END_TOLERANCE_SECONDS = 0.25
#: This many frames are decoded, to check that the packets' stamps put the frames in display order.
_PROBED_FRAMES = 8
#: This many packets hold the first few frames, in whatever order they are stored.
_REORDER_PACKETS = 32
#: The factor by which a stated rate may differ from that of the first frames.
_RATE_TOLERANCE = 1.5
#: FFmpeg marks good packets as corrupt where two recordings were joined. Within this many, that is ignored.
_SPLICE_PACKETS = 3
#: A seek tries this many key frames, each earlier than the last, before it reads from the start.
_SEEK_TRIES = 3


@dataclass(frozen=True)
class _SeekIndex:
    """The presentation time stamps (pts) of a video, sorted. A frame's index is its place among them."""

    frame_pts: np.ndarray
    key_pts: np.ndarray
    origin: float | None  #: the first frame's stamp, in seconds


class FfmpegVideo:
    """A reader of one video file. `rate`, in frames a second, replaces the file's own time stamps.

    With `skimming`, the frames of a still view are repeats of its key frames.
    """

    def __init__(self, path: Path, rate: float | None = None, skimming: Skimming | None = None) -> None:
        self._skimming = skimming
        self._path = path
        self._given_rate = rate
        self._open()
        stored_count = self._decoder.stream.frames
        if rate:
            self.rate = rate
            playback_rate = self._decoder.rate or 0  # the duration is still measured at the file's own rate
        else:
            self.rate = self._usual_rate()
            playback_rate = self.rate
        self.declared_frames = stored_count or round(self._duration * playback_rate) or None

    def close(self) -> None:
        """Release the file."""
        self._container.close()

    def seekable_frames(self) -> int | None:
        """Return the number of frames, or None if one cannot be found by its index without decoding."""
        seek_index = self._seek_index()
        return None if seek_index is None else len(seek_index.frame_pts)

    def times(self) -> Iterator[float]:
        """Yield the frames' times from the first key frame on, without decoding. Then report any damage."""
        stamped = ((stamp, None) for stamp in self._shown_stamps())
        timed = stamped if self._given_rate else recorded_times(stamped, self.rate, self._path)
        count = 0
        for time, _ in timed:
            yield count / self.rate if self._given_rate or time is None else time
            count += 1
        self._check_whole(count, is_at_end=True)

    def frames(self, start: int, stop: int | None) -> Generator[PendingFrame, None, None]:
        """Yield the frames from a key frame at or before `start` up to `stop`, and then report any damage."""
        count, timed = self._seek(start)
        limit = None if stop is None else stop - count
        for time, decoded in islice(timed, limit):
            yield count, partial(self._decoder.frame, count, time, decoded)
            count += 1
        self._check_whole(count, is_at_end=count != stop)

    def _check_whole(self, count: int, is_at_end: bool) -> None:
        """Raise `BadFile` if what has been read, which is `count` frames, shows damage or ends too early."""
        if is_at_end and self._ends_early():
            raise BadFile(
                self._path, f"is cut off after {count} frames, of {declared_seconds(self._container):.1f} s"
            )
        if self._decoder.damaged:
            raise BadFile(self._path, "is damaged or cut off; the frames that decode were read")

    def _open(self) -> None:
        self._container = open_video_file(self._path)
        self._decoder = Decoder(self._container, self._path)
        self._decoder.stream.codec_context.thread_type = "AUTO"
        self._seconds_read = 0.0
        self._duration = (self._container.duration or 0) / av.time_base

    def _reopen(self) -> None:
        self.close()
        self._open()

    def _ends_early(self) -> bool:
        """Return whether the packets that were read fall short of the duration that the file declares."""
        if not self._container.format.name.startswith(_FORMATS_WITH_DURATION):
            return False
        return self._seconds_read < self._duration - max(_END_TOLERANCE_SECONDS, 2 / self.rate)

    def _usual_rate(self) -> float:
        """Return the stated frame rate, unless the first stamps contradict it.

        The stated rate is a mean, which a gap in the recording spoils.
        """
        rate = self._decoder.fallback_rate()
        is_stated = self._decoder.rate is not None
        stamps = self._first_stamps()
        self._reopen()
        if len(stamps) < 2:
            return rate
        check_stamps(self._path, len(stamps) - 1, max(stamps) - min(stamps))
        step = float(np.median(np.diff(np.sort(stamps))))
        agrees = is_stated and 1 / _RATE_TOLERANCE < rate * step < _RATE_TOLERANCE
        is_step_too_short = step * HIGHEST_RATE < 1
        if agrees or is_step_too_short:
            return rate
        return round(1 / step, 6)

    def _first_stamps(self) -> list[float]:
        """Return the stamps of about the first second, in seconds and in the order of storage."""
        if not self._decoder.has_stamps:
            return []
        stamps = []
        for packet in islice(self._packets(), HIGHEST_RATE + 1):
            ticks = packet.dts if packet.pts is None else packet.pts
            if ticks is not None:
                stamps.append(self._decoder.seconds(ticks))
            if len(stamps) >= _REORDER_PACKETS and max(stamps) - min(stamps) >= 1:
                break
        return stamps

    def _shown_stamps(self) -> Iterator[float | None]:
        """Yield the packets' stamps in seconds, sorted from each key frame to the next."""
        group: list[float] = []
        for packet in dropwhile(lambda packet: not packet.is_keyframe, self._packets()):
            ticks = packet.dts if packet.pts is None else packet.pts
            if not self._decoder.has_stamps:
                ticks = None
            if packet.is_keyframe or ticks is None:
                yield from sorted(group)
                group.clear()
            if ticks is None:
                yield None
            elif not packet.is_discard:
                group.append(self._decoder.seconds(ticks))
        yield from sorted(group)

    def _seek(self, start: int) -> tuple[int, Iterator[tuple[float, av.VideoFrame | Repeat]]]:
        """Return the index of a key frame at or before `start`, and the frames from it with their times."""
        decoder = self._decoder
        decoder.rate = self.rate  # which times any frame without a usable stamp
        seek_index = self._seek_index() if start > 0 else None
        if seek_index is None:
            return 0, decoder.timed(self._decoded(self._packets()), self._given_rate)

        wanted_pts = seek_index.frame_pts[min(start, len(seek_index.frame_pts) - 1)]
        earlier_keys = seek_index.key_pts[seek_index.key_pts <= wanted_pts]
        # MP4 and Matroska land on the key frame that is asked for; MPEG streams on a later one.
        for target in earlier_keys[::-1][:_SEEK_TRIES]:
            self._container.seek(int(target), stream=decoder.stream)
            packets = dropwhile(lambda packet: not packet.is_keyframe, self._packets())
            key = next(packets, None)
            if key is not None and key.pts is not None and key.pts in earlier_keys:
                frames = _from_pts(self._decoded(chain([key], packets)), key.pts)
                first = int(seek_index.frame_pts.searchsorted(key.pts))
                return first, decoder.timed(frames, self._given_rate, first, seek_index.origin)
        self._reopen()
        return self._seek(0)

    def _decoded(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame | Repeat]:
        if self._skimming is None:
            return self._decoder.decode_all(packets)
        return SkimmingDecoder(self._decoder, self._skimming.judge).decode_file(packets, self._skimming)

    def _packets(self) -> Iterator[av.Packet]:
        """Yield the video's packets, and note how far the file was read and whether it is damaged."""
        number = 0
        previous_dts = None  # in seconds
        corrupt = set[int]()
        near_splices = set[int]()
        tick_seconds = {stream.index: float(stream.time_base or 0) for stream in self._container.streams}
        try:
            for packet in self._container.demux():
                if packet.pts is not None:  # of the sound too, which may last longer
                    end = (packet.pts + (packet.duration or 0)) * tick_seconds.get(packet.stream_index, 0)
                    self._seconds_read = max(self._seconds_read, end)
                if packet.stream_index != self._decoder.stream.index or not packet.size:
                    continue
                number += 1
                if packet.dts is not None:
                    dts = self._decoder.seconds(packet.dts)
                    has_jumped = previous_dts is not None and not 0 <= dts - previous_dts < JUMP_SECONDS
                    if has_jumped and packet.is_keyframe:
                        near_splices.update(range(number - _SPLICE_PACKETS, number + _SPLICE_PACKETS))
                    previous_dts = dts
                if packet.is_corrupt:
                    corrupt.add(number)
                yield packet
        except av.FFmpegError:
            self._decoder.damaged = True
        if corrupt - near_splices:
            self._decoder.damaged = True

    def _seek_index(self) -> _SeekIndex | None:
        status = self._path.stat()
        return _cached_seek_index(self._path.resolve(), status.st_mtime_ns, status.st_size)

    def _scan(self) -> _SeekIndex | None:
        """List the packets without decoding them. Return None if their stamps do not number the frames."""
        frame_pts = array("q")
        key_pts = array("q")
        all_dts = array("q")
        first_packets = list[av.Packet]()
        for packet in self._packets():
            if packet.pts is None:
                return None
            if packet.dts is not None:
                all_dts.append(packet.dts)
            if len(first_packets) < _REORDER_PACKETS:
                first_packets.append(packet)
            if not packet.is_discard:
                frame_pts.append(packet.pts)
                if packet.is_keyframe:
                    key_pts.append(packet.pts)

        sorted_pts = np.sort(frame_pts)
        are_distinct = (np.diff(sorted_pts) > 0).all()
        never_jump_back = (np.diff(key_pts) > 0).all() and (np.diff(all_dts) >= 0).all()
        probed = list(islice(self._decoder.decode_all(first_packets), _PROBED_FRAMES))
        match_frames = [frame.pts for frame in probed] == sorted_pts[:_PROBED_FRAMES].tolist()
        if not (probed and are_distinct and never_jump_back and match_frames):
            return None
        return _SeekIndex(sorted_pts, np.array(key_pts), self._decoder.stamp(probed[0]))


def _from_pts(frames: Iterator[av.VideoFrame | Repeat], pts: int) -> Iterator[av.VideoFrame | Repeat]:
    """Skip the frames that are shown before the key frame at `pts`. After a seek, they lack references."""
    return dropwhile(lambda frame: frame.pts is not None and frame.pts < pts, frames)


@lru_cache(maxsize=8)
def _cached_seek_index(path: Path, _modified: int, _size: int) -> _SeekIndex | None:
    """Scan a file once for each version of it. The unused arguments are the rest of the cache's key."""
    with closing(FfmpegVideo(path, ANY_RATE)) as video:
        return video._scan()
