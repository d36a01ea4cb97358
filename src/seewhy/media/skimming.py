"""Quick reads of a video file: its duration, its date, its key frames, and the frames after a seek.

`video.read_frames` numbers every frame, checks the clock and reports damage. These functions do none of that,
so they suit thumbnails and scene changes, and accept a video whose clock is wrong.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from seewhy.media.clock import COMMON_RATE
from seewhy.media.decoding import NOT_A_VIDEO, Decoder, open_video_file
from seewhy.media.frames import Frame
from seewhy.runtime.errors import BadFile


def duration(path: Path) -> float:
    """Return the length of a video in seconds, or 0 if the file does not say."""
    with _opened(path) as (container, _):
        return (container.duration or 0) / av.time_base


def recorded_at(path: Path) -> str | None:
    """Return when the file says that the recording began, in ISO 8601."""
    with _opened(path) as (container, _):
        metadata = container.metadata
        return metadata.get("com.apple.quicktime.creationdate") or metadata.get("creation_time")


def count_key_frames(path: Path) -> int:
    """Return the number of key frames, without decoding them. It is 0 if they have no time stamps."""
    with _opened(path) as (container, decoder):
        if not decoder.has_stamps:
            return 0
        return sum(packet.is_keyframe for packet in container.demux(decoder.stream))


def skim_frames(path: Path, start: float = 0, only_keys: bool = False) -> Generator[Frame, None, None]:
    """Yield the frames from a key frame at or before `start` seconds, timed by their raw stamps.

    A frame's `index` counts the frames that were yielded, and is not its place in the video.
    """
    with _opened(path) as (container, decoder):
        stream = decoder.stream
        first_tick = stream.start_time or 0
        lands_late = container.format.name.startswith("mpeg")  # a seek there finds the next key frame
        if start and decoder.has_stamps and stream.time_base and not lands_late:
            container.seek(round(start / stream.time_base) + first_tick, stream=stream)
        packets = (packet for packet in container.demux(stream) if packet.size)
        if only_keys:
            packets = (packet for packet in packets if packet.is_keyframe)
        origin = float(first_tick * (stream.time_base or 0))
        for index, decoded in enumerate(decoder.decode_all(packets)):
            stamp = decoder.stamp(decoded)
            time = index / (decoder.rate or COMMON_RATE) if stamp is None else max(0, stamp - origin)
            yield decoder.frame(index, time, decoded)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, Decoder]]:
    with open_video_file(path) as container:
        try:
            yield container, Decoder(container, path)
        except av.FFmpegError as error:
            raise BadFile(path, NOT_A_VIDEO) from error
