"""What is looked at: the photos, videos and live sources that the inputs name, and their frames."""

import os
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, groupby
from pathlib import Path

from seewhy.boxes.datasets.labels import is_annotation_file, list_pictures
from seewhy.boxes.detections import Detections
from seewhy.media.finding import find_media, is_image, is_video
from seewhy.media.frames import Frame
from seewhy.media.images import image_header
from seewhy.media.live import LiveVideo, Outage, live_source
from seewhy.media.video import read_frames, seekable_frames
from seewhy.people.frames import FrameRecord
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.paths import common_folder

ImageId = int | str | None

#: For how long a lost live source is tried again, unless the user says otherwise.
RECONNECT_SECONDS = 30

# A video is cut into this many pieces, as far as the frames to look at in each stay within the bounds.
_PIECES, _PIECE_FRAMES = 16, (64, 1000)


@dataclass(frozen=True, slots=True)
class Source:
    """A photo, or the frames of a video from `start` to `stop`."""

    name: str  #: as in the output
    path: Path
    is_video: bool = False
    live: LiveVideo | None = None
    number: int = 0  #: its place among the sources, from 0
    position: int | None = None  #: a photo's place among the photos, from 1
    image_id: ImageId = None
    labelled: Mapping[int, ImageId] | None = None  #: the frames that an annotation file lists, with their ids
    start: int = 0
    stop: int | None = None
    only: range = range(sys.maxsize)  #: the frames that may be looked at
    pause: float = 0  #: one frame is looked at in each stretch of so many seconds
    rate: float | None = None  #: frames a second, in place of the video's own clock

    def frames(self, every: int = 1, first: int = 0) -> Iterator[Frame | Outage]:
        """Of the frames `first`, `first + every` and so on, those that belong to this source."""
        if self.live is not None:
            frames: Iterator[Frame | Outage] = self.live.frames_and_outages(every)
        else:
            wanted = _InAll(
                range(first, sys.maxsize, every),
                self.only,
                self.only if self.labelled is None else self.labelled,
            )
            frames = read_frames(self.path, 1, self.start, self.stop, wanted, self.rate)
        return _paced(frames, self.pause) if self.pause else frames

    def record(
        self, frame: int | None, time: float | None, size: tuple[int, int], found: Detections
    ) -> FrameRecord:
        image_id = self.labelled[frame or 0] if self.labelled else self.image_id
        return FrameRecord(
            self.name, frame, time, found, image_id, self.position, size=size, source=self.number
        )


class _InAll:
    def __init__(self, *containers: Container[int]) -> None:
        self._containers = containers

    def __contains__(self, index: object) -> bool:
        return all(index in each for each in self._containers)


def _paced(frames: Iterable[Frame | Outage], pause: float) -> Iterator[Frame]:
    due = 0.0
    for frame in frames:
        if isinstance(frame, Frame) and frame.time >= due:
            yield frame
            due = (frame.time // pause + 1) * pause


def find_live(
    inputs: Sequence[str], reconnect: float = RECONNECT_SECONDS, rate: float | None = None
) -> Source | None:
    """The live source that the inputs name, if they name one. It is tried again for `reconnect` seconds."""
    live = next(filter(None, map(live_source, inputs)), None)
    if live is None:
        return None
    if len(inputs) > 1:
        raise SeewhyError(f"{live.name}: is live; give it alone")
    if not reconnect >= 0:
        raise SeewhyError(f"reconnect is {reconnect}; it must be a number of seconds, or inf")
    return Source(live.name, Path(), is_video=True, live=LiveVideo(live, reconnect, rate))


def find_video(source: str | int | os.PathLike[str], reconnect: float, rate: float | None = None) -> Source:
    """One video file or live source. A number is a camera."""
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if live := find_live([text], reconnect, rate):
        return live
    if (path := Path(text)).is_dir():
        raise SeewhyError(f"{path}: is a folder; name one video, a stream or a camera")
    if not path.exists():
        raise SeewhyError(f"{path}: no such file; name a video, a stream or a camera")
    if _is_picture(path) and not is_video(path):
        raise SeewhyError(f"{path}: is a photo; name a video, a stream or a camera")
    return Source(path.name, path, is_video=True, rate=rate)


def find_sources(
    inputs: Sequence[Path], leave_out: Path | None = None, rate: float | None = None
) -> list[Source]:
    """The sources in order, named from the deepest folder that holds all inputs.

    Pictures under the folder `leave_out` are not looked for.
    """
    for path in inputs:
        if not path.exists():
            raise SeewhyError(f"{path}: no such file or folder; name a photo, a video or a folder of them")
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in inputs]  # noqa: PTH100
    root = common_folder(map(Path, folders))
    named: dict[str, Source] = {}
    for path, folder in zip(inputs, folders, strict=True):
        below = Path(folder).relative_to(root) if root else Path(folder)
        prefix = f"{below.as_posix()}/" if below.parts else ""
        for source in _sources_of(path, leave_out):
            named.setdefault(prefix + source.name, source)
    if not named:
        raise SeewhyError(f"{inputs[0]}: holds no photos or videos; name a folder that does")
    positions = count(1)
    return [
        replace(
            source, name=name, number=number, rate=rate, position=None if source.is_video else next(positions)
        )
        for number, (name, source) in enumerate(named.items())
    ]


def pieces(source: Source, every: int) -> Iterator[Source]:
    """A long video as stretches that workers can read independently; any other source whole."""
    frames = None
    with suppress(BadFile):  # the worker that reads it will name it
        frames = seekable_frames(source.path) if source.is_video else None
    end = min(frames or 0, source.stop or frames or 0)
    least, most = (every * bound for bound in _PIECE_FRAMES)
    length = min(max(end // _PIECES, least), most)
    starts = range(source.start, end, length) or [source.start]
    for start, stop in zip(starts, [*starts[1:], source.stop], strict=True):
        labelled = source.labelled and {
            index: source.labelled[index] for index in range(start, stop or 0) if index in source.labelled
        }
        yield replace(source, start=start, stop=stop, labelled=labelled)


def _sources_of(path: Path, leave_out: Path | None) -> Iterator[Source]:
    if path.is_dir():
        for file in find_media(path):
            if leave_out is None or not file.resolve().is_relative_to(leave_out.resolve()):
                yield Source(file.relative_to(path).as_posix(), file, is_video(file))
    elif is_image(path) or is_video(path):
        yield Source(path.name, path, is_video(path))
    elif is_annotation_file(path):
        yield from _labelled_sources(path)
    else:
        yield Source(path.name, path, not _is_picture(path))


def _labelled_sources(path: Path) -> Iterator[Source]:
    for name, group in groupby(list_pictures(path), lambda annotated: annotated.name):
        first, *others = group
        file = first.path or path.parent / name  # if it is missing, its reader will say so
        if first.frame is None or is_image(file):
            yield Source(name, file, image_id=first.image_id)
        else:
            labelled = {each.frame: each.image_id for each in (first, *others) if each.frame is not None}
            yield Source(name, file, True, labelled=labelled, start=min(labelled), stop=max(labelled) + 1)


def _is_picture(path: Path) -> bool:
    try:
        image_header(path)
    except BadFile:
        return False
    return True
