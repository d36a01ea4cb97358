"""Writing RGB frames to an MP4 file, with sound if there is any."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from seewhy.media.decoding import MAX_CODEC_THREADS
from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.errors import log
from seewhy.runtime.threads import thread_count

#: Samples a second of the sound that is written.
SOUND_RATE = 48_000
#: The unit of the written time stamps, in seconds.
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
    path: Path, rate: float, pixel_aspect: float = 1.0, live: bool = False, sound: np.ndarray | None = None
) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield a function that adds a frame at a time in seconds. All frames take the size of the first.

    A `live` recording cannot be made again. So it is written in place, plays up to its last second after a
    kill, and takes the next free name if `path` is taken. `sound` is stereo, (2, n) float32 at `SOUND_RATE`.
    """
    destination = _free_name(path) if live else atomic_write(path)
    options = dict(_FRAGMENTS) if live else {}
    with destination as target, av.open(f"file:{target}", "w", "mp4", container_options=options) as container:
        encoder = _VideoEncoder(container, path, rate, pixel_aspect)
        track = None if sound is None else container.add_stream("aac", SOUND_RATE, layout="stereo")
        yield encoder.add
        encoder.flush()
        if isinstance(track, av.AudioStream) and sound is not None:
            _write_sound(container, track, sound)


def _write_sound(container: OutputContainer, track: av.AudioStream, sound: np.ndarray) -> None:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), "fltp", "stereo")
    frame.sample_rate = SOUND_RATE
    frame.pts = 0
    container.mux(track.encode(frame))
    container.mux(track.encode())


class _VideoEncoder:
    """Encodes frames into a new stream of a container: H.264, or MPEG-4 where PyAV lacks x264."""

    def __init__(self, container: OutputContainer, path: Path, rate: float, pixel_aspect: float) -> None:
        self._container = container
        self._path = path
        self._converter = VideoReformatter()
        self._last_pts = -1
        frame_rate = Fraction(max(rate, 0.001)).limit_denominator(1001)
        if "libx264" in av.codecs_available:
            stream = container.add_stream("libx264", frame_rate, dict(_X264))
        else:
            stream = container.add_stream("mpeg4", frame_rate, {"b": "8M"})
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        codec = stream.codec_context
        codec.time_base = _TICK
        codec.thread_count = min(thread_count(), MAX_CODEC_THREADS)
        codec.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(255)
        # Without these tags, players guess the colours from the size of the picture.
        codec.colorspace = Colorspace.ITU709
        codec.color_range = ColorRange.MPEG
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.BT709

    def add(self, pixels: np.ndarray, time: float) -> None:
        """Encode a frame of (height, width, 3) uint8 RGB, to be shown at `time` seconds."""
        height, width = pixels.shape[:2]
        if height % 2 or width % 2:  # players need even sides
            pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
        codec = self._stream.codec_context
        if self._last_pts < 0:  # the first frame
            codec.height, codec.width = pixels.shape[:2]
        frame = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), format="rgb24"),
            codec.width,
            codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        self._last_pts = max(self._last_pts + 1, round(time / _TICK))
        frame.pts = self._last_pts
        frame.time_base = _TICK
        try:
            self._container.mux(self._stream.encode(frame))
        except OSError as error:
            raise unwritable(self._path, error) from error

    def flush(self) -> None:
        """Write the frames that the codec still holds."""
        self._container.mux(self._stream.encode())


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
