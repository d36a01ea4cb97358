"""Quick reads of a video file: its duration, its date, its key frames, and the frames after a seek.

`video.read_frames` numbers every frame, checks the clock and reports damage. These functions do none of that,
so they suit thumbnails and scene changes, and accept a video whose clock is wrong.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from seewhy.media.clock import COMMON_RATE
from seewhy.media.decoding import NOT_A_VIDEO, Decoder, open_video_file
from seewhy.media.frames import Frame
from seewhy.runtime.errors import BadFile

#: A seek aims this many seconds early, since a key frame may be shown later than the frames stored after it.
_REORDER_SECONDS = 1
#: Containers that declare the stamp at which they end, and not their length.
_FORMATS_THAT_DECLARE_THEIR_END = ("matroska", "flv")


def duration(path: Path) -> float:
    """Return the length of a video in seconds, or 0 if the file does not say."""
    with opened(path) as (container, _):
        return declared_seconds(container)


def declared_seconds(container: InputContainer) -> float:
    """Return the length of an open video in seconds, or 0 if it does not say."""
    ticks = container.duration or 0
    start = container.start_time or 0
    if container.format.name.startswith(_FORMATS_THAT_DECLARE_THEIR_END) and 0 < start < ticks:
        ticks -= start
    return ticks / av.time_base


def recorded_at(path: Path) -> str | None:
    """Return when the file says that the recording began, in ISO 8601."""
    with opened(path) as (container, _):
        metadata = container.metadata
        return metadata.get("com.apple.quicktime.creationdate") or metadata.get("creation_time")


def longest_key_gap(path: Path) -> float:
    """Return the most seconds by which a frame follows a key frame, without decoding any.

    It is infinite if the time stamps are missing or start again.
    """
    longest = 0.0
    key_time = None
    with opened(path) as (container, decoder):
        for packet in container.demux(decoder.stream):
            if not packet.size:
                continue
            if not decoder.has_stamps or packet.pts is None or packet.time_base is None:
                return math.inf
            time = float(packet.pts * packet.time_base)
            if key_time is not None:
                if packet.is_keyframe and time <= key_time:
                    return math.inf
                longest = max(longest, time - key_time)
            if packet.is_keyframe:
                key_time = time
    return math.inf if key_time is None else longest


def skim_frames(path: Path, start: float = 0, only_keys: bool = False) -> Generator[Frame, None, None]:
    """Yield the frames from a key frame at or before `start` seconds, timed by their raw stamps.

    A frame's `index` counts the frames that were yielded, and is not its place in the video.
    """
    with opened(path) as (container, decoder):
        stream = decoder.stream
        first_tick = stream.start_time or 0
        lands_late = container.format.name.startswith("mpeg")  # a seek there finds the next key frame
        target = start - _REORDER_SECONDS
        if target > 0 and decoder.has_stamps and stream.time_base and not lands_late:
            container.seek(round(target / stream.time_base) + first_tick, stream=stream)
        packets = (packet for packet in container.demux(stream) if packet.size)
        if only_keys:  # the codec chooses, since a camcorder's key frame is two packets, one for each field
            stream.codec_context.skip_frame = "NONKEY"
        origin = float(first_tick * (stream.time_base or 0))
        for index, decoded in enumerate(decoder.decode_all(packets)):
            stamp = decoder.stamp(decoded)
            time = index / (decoder.rate or COMMON_RATE) if stamp is None else max(0, stamp - origin)
            yield decoder.frame(index, time, decoded)


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, Decoder]]:
    """Open a video file, and yield it with its decoder. FFmpeg's errors become `BadFile`."""
    with open_video_file(path) as container:
        try:
            yield container, Decoder(container, path)
        except av.FFmpegError as error:
            raise BadFile(path, NOT_A_VIDEO) from error
