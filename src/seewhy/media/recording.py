"""Writing RGB frames to an MP4 file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from seewhy.media.decoding import MOST_THREADS
from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.errors import log
from seewhy.runtime.threads import thread_count

_TICK = Fraction(1, 30_000)
# With no look-ahead, the encoder holds a few frames rather than dozens.
_X264 = {"preset": "superfast", "tune": "zerolatency", "crf": "23"}
# Each second is a fragment with its own index. An index of all fragments would grow in memory for months.
_FRAGMENTS = {
    "movflags": "empty_moov+default_base_moof+skip_trailer",
    "frag_duration": "1000000",
    "flush_packets": "1",
}


@contextmanager
def recording(
    path: Path, rate: float, pixel_aspect: float = 1.0, live: bool = False
) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield a function that adds a frame at a time in seconds. All frames take the size of the first.

    A `live` recording cannot be made again. So it is written in place, plays up to its last second after a
    kill, and takes the next free name if `path` is taken.
    """
    codec, options = ("libx264", _X264) if "libx264" in av.codecs_available else ("mpeg4", {"b": "8M"})
    with (
        (_free_name if live else atomic_write)(path) as target,
        av.open(
            f"file:{target}", "w", "mp4", container_options=dict(_FRAGMENTS) if live else {}
        ) as container,
    ):
        stream = container.add_stream(
            codec, Fraction(max(rate, 0.001)).limit_denominator(1001), dict(options)
        )
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        converter = VideoReformatter()
        encoder.time_base = _TICK
        encoder.thread_count = min(thread_count(), MOST_THREADS)
        encoder.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(255)
        # Without these tags, players guess the colours from the size of the picture.
        encoder.colorspace = Colorspace.ITU709
        encoder.color_range = ColorRange.MPEG
        encoder.color_primaries = ColorPrimaries.BT709
        encoder.color_trc = ColorTrc.BT709
        last = -1

        def add(pixels: np.ndarray, time: float) -> None:
            nonlocal last
            if pixels.shape[0] % 2 or pixels.shape[1] % 2:  # players need even sides
                pixels = np.pad(pixels, [(0, side % 2) for side in pixels.shape[:2]] + [(0, 0)], "edge")
            if last < 0:
                encoder.height, encoder.width = pixels.shape[:2]
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), format="rgb24"),
                encoder.width,
                encoder.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts = last = max(last + 1, round(time / _TICK))
            frame.time_base = _TICK
            try:
                container.mux(stream.encode(frame))
            except OSError as error:
                raise unwritable(path, error) from error

        yield add
        container.mux(stream.encode())


@contextmanager
def _free_name(path: Path) -> Iterator[Path]:
    """Take `path`, or else the first of `name-2`, `name-3`, … that no file has."""
    for number in count(1):
        free = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        try:
            free.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise unwritable(free, error) from error
    if free != path:
        log.info("%s is kept; recording to %s", path, free.name)
    try:
        yield free
    finally:
        if free.exists() and not free.stat().st_size:
            free.unlink()
