"""Short MP4 clips that any browser plays, made from video of any codec."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from seewhy.media.decoding import Decoder, open_video_file
from seewhy.media.frames import Frame
from seewhy.media.recording import SOUND_RATE, recording
from seewhy.media.sampling import Pacer, frames_from
from seewhy.runtime.errors import BadFile

#: The longer side of an excerpt, in pixels, at most.
_EXCERPT_SIDE = 960
#: An excerpt has about this many frames a second, at most.
_EXCERPT_RATE = 30
#: The sound is read from this many seconds before an excerpt, since a seek may land late.
_SOUND_MARGIN_SECONDS = 2


def encode_clip(
    pictures: Iterable[tuple[float, np.ndarray]], rate: float, sound: np.ndarray | None = None
) -> bytes:
    """Return an MP4 of RGB `pictures`, each with its time in seconds. `sound` is as in `recording`."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "clip.mp4")
        with recording(file, rate, sound=sound) as add:
            for time, pixels in pictures:
                add(pixels, time)
        return file.read_bytes()


def clip_pacer(rate: float) -> Pacer:
    """Return a pacer that takes about `rate` frames a second."""
    return Pacer.spaced(0.9 / rate)  # a little less, since a camera's frames do not come evenly


def shrunk(frame: Frame, side: int) -> np.ndarray:
    """Return a frame's RGB picture with square pixels, and with at most `side` of them on its longer side."""
    width, height = np.multiply(frame.size, frame.stretch)
    scale = min(1, side / max(width, height))
    return frame.resized(max(1, round(width * scale)), max(1, round(height * scale)))


def excerpt(path: Path, start: float, seconds: float) -> bytes:
    """Return so many `seconds` of a video from `start` as a clip, with its sound."""
    sound = _read_sound(path, start, seconds)
    return encode_clip(_pictures(path, start, seconds), _EXCERPT_RATE, sound)


def _pictures(path: Path, start: float, seconds: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the pictures of an excerpt with their times. The first is at 0."""
    with closing(frames_from(path, start)) as frames:
        first = next(frames, None)
        if first is None:
            raise BadFile(path, f"has no frame at {start:.1f} s")
        pacer = clip_pacer(_EXCERPT_RATE)
        pacer.takes(start)
        yield 0, shrunk(first, _EXCERPT_SIDE)
        for frame in pacer.select(takewhile(lambda frame: frame.time < start + seconds, frames)):
            yield frame.time - start, shrunk(frame, _EXCERPT_SIDE)


def _read_sound(path: Path, start: float, seconds: float) -> np.ndarray | None:
    """Return a part of a video's sound as `recording` takes it, or None if none of it can be decoded."""
    resampler = av.AudioResampler("fltp", "stereo", SOUND_RATE)
    pieces = []
    first_time = None
    with open_video_file(path) as container, suppress(av.FFmpegError, ValueError):  # the picture still plays
        track = next((stream for stream in container.streams.audio if stream.codec_context), None)
        if track is None:
            return None
        video = Decoder(container, path).stream
        begin = start + float((video.start_time or 0) * (video.time_base or 0))
        if start > _SOUND_MARGIN_SECONDS:
            container.seek(round((begin - _SOUND_MARGIN_SECONDS) * av.time_base))
        for frame in container.decode(track):
            if frame.time is None or frame.time + frame.samples / frame.sample_rate <= begin:
                continue
            if frame.time >= begin + seconds:
                break
            if first_time is None:
                first_time = frame.time - begin
            pieces += [piece.to_ndarray() for piece in resampler.resample(frame)]
    if first_time is None or not pieces:
        return None
    offset = round(first_time * SOUND_RATE)
    sound = np.concatenate(pieces, axis=1)
    sound = sound[:, -offset:] if offset < 0 else np.pad(sound, [(0, 0), (offset, 0)])
    sound = sound[:, : round(seconds * SOUND_RATE)]
    return sound if sound.size else None
