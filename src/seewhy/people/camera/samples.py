"""Pictures from all over some footage, each with what the network finds in it."""

import io
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from seewhy.media.finding import find_media, is_image, is_video
from seewhy.media.frames import Frame
from seewhy.media.images import ImageSource, encode_image, open_image
from seewhy.media.live import LiveVideo, live_source
from seewhy.media.video import read_frames, video_header
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress

T = TypeVar("T")

#: The network without its memory of the camera: every candidate box (n, 4) in a picture, and their logits.
Look = Callable[[Image.Image], tuple[np.ndarray, np.ndarray]]
Footage = str | os.PathLike[str]
_Picture = tuple[Path | Frame, str, float, Sequence[Frame]]

MOST_SAMPLES = 160
_KEPT_SIDE = 1280
_PHOTO_SECONDS = 60.0  # photos, and the files of a folder, count as this far apart
_RECONNECT_SECONDS = 30
_LIVE_PAUSE = 0.25  # seconds between a live source's first samples
_FARTHEST = 3  # moments between a frame and one that is still its neighbour


@dataclass(frozen=True, eq=False)
class Sample:
    """A photo or frame, kept small. `xyxy` are the candidates, in shares of its width and height."""

    name: str  #: as a message calls it
    time: float
    size: tuple[int, int]  #: in the pixels that `detect` reports
    shape: float  #: its width over its height, as it is shown
    grey: Image.Image
    jpeg: bytes
    xyxy: np.ndarray
    logits: np.ndarray
    around: tuple[bytes, ...] = ()  #: the frames a moment before and after it, if they were asked for

    @classmethod
    def of(
        cls,
        look: Look,
        source: ImageSource | Frame,
        name: str,
        time: float = 0.0,
        around: Sequence[Frame] = (),
    ) -> "Sample":
        picture = open_image(source.shown if isinstance(source, Frame) else source)
        xyxy, logits = look(picture)
        has_area = (xyxy[:, 2:] - xyxy[:, :2] >= 1).all(1)
        small = open_image(np.asarray(picture), _KEPT_SIDE)
        jpeg, *others = map(_jpeg, [small, *(open_image(each.shown, _KEPT_SIDE) for each in around)])
        size = source.size if isinstance(source, Frame) else picture.size
        boxes = xyxy[has_area] / np.array(picture.size * 2, np.float32)
        shape = picture.width / picture.height
        return cls(name, time, size, shape, small.convert("L"), jpeg, boxes, logits[has_area], tuple(others))

    def seen_by(self, look: Look) -> "Sample":
        """The same picture with another network's candidates."""
        again = Sample.of(look, self.picture, self.name)
        return replace(self, xyxy=again.xyxy, logits=again.logits)

    @property
    def picture(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg))

    @property
    def scores(self) -> np.ndarray:
        return 1 / (1 + np.exp(-self.logits.clip(-50, 50)))

    @cached_property
    def overview(self) -> np.ndarray:
        """The brightness of a few hundred places."""
        return np.asarray(self.grey.resize((24, 16), Image.Resampling.BOX), np.int16).ravel()


def _jpeg(picture: Image.Image) -> bytes:
    return encode_image(picture, "JPEG", quality=92)


def sample_footage(look: Look, footage: Footage, seconds: float, moment: float = 0) -> list[Sample]:
    """Samples in order of time from a video, a photo, a folder of them, or `seconds` of a live source.

    With a `moment`, a frame comes with those that are so many seconds before and after it.
    """
    if source := live_source(os.fspath(footage)):
        name = source.name
        video = LiveVideo(source, _RECONNECT_SECONDS)
        log.info("%s: watching for %g minutes, or until Ctrl-C", name, seconds / 60)
        samples = _spread(_watch(look, video, seconds, moment))
    else:
        path = Path(footage)
        name = str(path)
        files = _thinned(find_media(path) if path.is_dir() else [path])
        pictures = progress(_pictures(files, moment), "looking at the footage")
        samples = _spread(sample for _, sample in map_files(partial(_sample, look), pictures))
    if not samples:
        raise SeewhyError(f"{name}: holds no picture or video that can be read")
    return samples


def sample_picture(look: Look, picture: ImageSource) -> Sample:
    """A photo, or a frame of a video that is named as `video.mp4@120`."""
    if not isinstance(picture, str | os.PathLike):
        return Sample.of(look, picture, "the picture")
    name = os.fspath(picture)
    path, _, frame = name.rpartition("@")
    if frame.isdecimal() and not Path(name).exists():
        for found in read_frames(path, start=int(frame), stop=int(frame) + 1):
            return Sample.of(look, found, name)
        raise BadFile(path, f"has no frame {frame}; frames count from 0")
    if is_video(Path(name)):
        raise BadFile(name, f"is a video; name one of its frames, as in {Path(name).name}@120")
    return Sample.of(look, picture, name)


def _sample(look: Look, picture: _Picture) -> Sample:
    return Sample.of(look, *picture)


def _pictures(files: list[Path], moment: float) -> Iterator[_Picture]:
    """Each with its name and its time. Every file gets the same share of the samples."""
    time = -_PHOTO_SECONDS
    for file in files:
        time = start = time + _PHOTO_SECONDS
        if is_image(file):
            yield file, file.name, time, ()
            continue
        try:
            for frame, around in _frames(file, MOST_SAMPLES // len(files), moment):
                time = start + frame.time
                yield frame, f"{file.name} at {frame.time:.1f} s", time, around
        except BadFile as error:
            report_skipped(error)


def _frames(video: Path, most: int, moment: float) -> Iterator[tuple[Frame, Sequence[Frame]]]:
    """Even in time, since many cameras record fewer frames while nothing happens."""
    header = video_header(video)
    pause = (header.frames or sum(1 for _ in read_frames(video))) / header.rate / most
    return _paced(read_frames(video), lambda time: (time // pause + 1) * pause, moment)


def _watch(look: Look, video: LiveVideo, seconds: float, moment: float) -> Iterator[Sample]:
    """Samples come fast at first, so that a source that ends early has given enough of them."""
    frames = takewhile(lambda frame: frame.time < seconds, video.frames())
    with suppress(KeyboardInterrupt):
        for frame, around in _paced(
            frames, lambda time: time + max(_LIVE_PAUSE, time / MOST_SAMPLES), moment
        ):
            yield Sample.of(look, frame, f"{video.source.name} at {frame.time:.1f} s", frame.time, around)


def _paced(
    frames: Iterable[Frame], next_due: Callable[[float], float], moment: float
) -> Iterator[tuple[Frame, Sequence[Frame]]]:
    """The frames that are due, each with its two neighbours if it has both."""
    due = 0.0
    recent = deque[Frame]()
    waiting = deque[tuple[Frame, Frame]]()
    for frame in frames:
        recent.append(frame)
        while len(recent) > 1 and recent[1].time <= frame.time - moment:
            recent.popleft()
        if frame.time >= due:
            due = next_due(frame.time)
            waiting.append((recent[0], frame))
        while waiting and frame.time >= waiting[0][1].time + moment:
            before, middle = waiting.popleft()
            are_near = before is not middle and frame.time - before.time <= 2 * _FARTHEST * moment
            yield middle, (before, frame) if are_near else ()
    yield from ((middle, ()) for _, middle in waiting)


def _spread(samples: Iterable[Sample]) -> list[Sample]:
    """At most `MOST_SAMPLES` of any number: the one that is nearest its two neighbours in time gives way."""
    kept: list[Sample] = []
    for sample in samples:
        kept.append(sample)
        if len(kept) > MOST_SAMPLES:
            times = np.array([each.time for each in kept])
            del kept[1 + int((times[2:] - times[:-2]).argmin())]
    return kept


def _thinned(items: list[T]) -> list[T]:
    return items[:: math.ceil(len(items) / MOST_SAMPLES) or 1]
