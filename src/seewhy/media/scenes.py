"""A few frames that stand for a video: one or more of each scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from seewhy.media.clock import COMMON_RATE
from seewhy.media.decoding import Decoder, open_container
from seewhy.media.frames import Frame
from seewhy.runtime.errors import BadFile

_MOST_FRAMES = 60
_LOOK_SECONDS = 1  # between the frames that are compared
_KEY_SECONDS = 4  # where key frames are at least so frequent, no others are decoded
_SCENE_SECONDS = 20  # one scene gives a frame this often
_NEW_SCENE = 14  # grey levels by which a small picture differs from the last that was taken, on average
_SMALL = 32, 32


def scene_frames(path: Path) -> Iterator[Frame]:
    """The first frame, and each that shows something new."""
    with _opened(path) as (container, decoder):
        seconds = duration(path)
        keys = sum(packet.is_keyframe for packet in container.demux(decoder.stream))
    with _opened(path) as (container, decoder):
        only_keys = decoder.has_stamps and 0 < seconds <= _KEY_SECONDS * keys
        pause = max(_LOOK_SECONDS, seconds / _MOST_FRAMES)
        due = 0.0
        taken = None
        last = 0.0
        for frame in _timed(container, decoder, only_keys):
            if frame.time < due:
                continue
            small = frame.resized(*_SMALL).astype(np.float32)
            due = frame.time + 0.9 * pause
            if (
                taken is None
                or np.abs(small - taken).mean() > _NEW_SCENE
                or frame.time > last + _SCENE_SECONDS
            ):
                taken = small
                last = frame.time
                yield frame
    if taken is None:
        raise BadFile(path, "is a video with no frames")


def frame_at(path: Path, seconds: float) -> Frame:
    """The first frame from that time on, or else the last."""
    found = None
    with _opened(path) as (container, decoder):
        stream = decoder.stream
        if (
            seconds
            and decoder.has_stamps
            and stream.time_base
            and not container.format.name.startswith("mpeg")
        ):
            container.seek(round(seconds / stream.time_base) + (stream.start_time or 0), stream=stream)
        for found in _timed(container, decoder, only_keys=False):
            if found.time >= seconds - 1e-3:
                break
    if found is None:
        raise BadFile(path, f"has no frame at {seconds:.1f} s")
    return found


def duration(path: Path) -> float:
    """In seconds, or 0 if the file does not say."""
    with _opened(path) as (container, _):
        return (container.duration or 0) / av.time_base


def recorded_at(path: Path) -> str | None:
    """When the container says that the recording began, in ISO 8601."""
    with _opened(path) as (container, _):
        return container.metadata.get("com.apple.quicktime.creationdate") or container.metadata.get(
            "creation_time"
        )


def _timed(container: InputContainer, decoder: Decoder, only_keys: bool) -> Iterator[Frame]:
    stream = decoder.stream
    origin = float((stream.start_time or 0) * (stream.time_base or 0))
    packets = (each for each in container.demux(stream) if each.size and (each.is_keyframe or not only_keys))
    for index, planes in enumerate(decoder.decode_all(packets)):
        stamp = decoder.stamp(planes)
        time = index / (decoder.rate or COMMON_RATE) if stamp is None else max(0, stamp - origin)
        yield decoder.frame(index, time, planes)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, Decoder]]:
    try:
        with open_container(f"file:{path}", {"protocol_whitelist": "file"}) as container:
            yield container, Decoder(container, path)
    except av.FFmpegError as error:
        raise BadFile(path, "is not a video, or is cut off before its index") from error
