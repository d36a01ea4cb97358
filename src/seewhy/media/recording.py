"""Writing RGB frames to an MP4 file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.threads import thread_count

_TICK = Fraction(1, 30_000)
# With no look-ahead, the encoder holds a few frames rather than dozens.
_X264 = {"preset": "superfast", "tune": "zerolatency", "crf": "23"}


@contextmanager
def recording(path: Path, rate: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield a function that adds a frame at a time in seconds. All frames take the size of the first."""
    codec, options = ("libx264", _X264) if "libx264" in av.codecs_available else ("mpeg4", {"b": "8M"})
    with atomic_write(path) as temporary, av.open(f"file:{temporary}", "w", "mp4") as container:
        stream = container.add_stream(codec, Fraction(max(rate, 0.001)).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.time_base, stream.codec_context.thread_count = _TICK, min(thread_count(), 4)
        last = -1

        def add(pixels: np.ndarray, time: float) -> None:
            nonlocal last
            if pixels.shape[0] % 2 or pixels.shape[1] % 2:  # players need even sides
                pixels = np.pad(pixels, [(0, side % 2) for side in pixels.shape[:2]] + [(0, 0)], "edge")
            if last < 0:
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_numpy_buffer(pixels, format="rgb24")
            frame.pts = last = max(last + 1, round(time / _TICK))
            frame.time_base = _TICK
            try:
                container.mux(stream.encode(frame))
            except OSError as error:
                raise unwritable(path, error) from error

        yield add
        container.mux(stream.encode())
