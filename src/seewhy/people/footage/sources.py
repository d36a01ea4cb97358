"""A run's sources: the photos, videos and live sources that its inputs name, and their frames."""

import os
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, groupby
from pathlib import Path

from seewhy.boxes.datasets.labels import is_annotation_file, list_pictures
from seewhy.media.finding import find_media, is_image, is_video
from seewhy.media.frames import Frame
from seewhy.media.images import image_header
from seewhy.media.live import LiveVideo, Outage
from seewhy.media.sources import live_source
from seewhy.media.video import read_frames, seekable_frames
from seewhy.people.footage.stillness import Stillness
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.paths import common_folder

#: A picture's id in an annotation file, if it has one.
ImageId = int | str | None

#: For how many seconds a lost live source is tried again, unless the user says otherwise.
RECONNECT_SECONDS = 30

#: For a cluster, a video is cut into this many pieces, as far as the two bounds below allow.
_PIECES = 16
#: The fewest frames that are detected in one piece.
_LEAST_PIECE_FRAMES = 64
#: The most frames that are detected in one piece.
_MOST_PIECE_FRAMES = 1000


@dataclass(frozen=True, slots=True)
class Source:
    """A photo, a live source, or the frames of a video from `start` to `stop`."""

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
    only: range = range(sys.maxsize)  #: the frames that may be read
    rate: float | None = None  #: frames a second, in place of the video's own clock
    #: If there is one, a live source is skimmed wherever this judges its view to be still.
    stillness: Stillness | None = None

    def frames(self, every: int = 1, first: int = 0) -> Iterator[Frame | Outage]:
        """Of a video's frames `first`, `first + every` and so on, those that belong to this source."""
        if self.live is not None:
            return self.live.frames_and_outages(every, self.stillness)
        conditions: list[Container[int]] = [range(first, sys.maxsize, every), self.only]
        if self.labelled is not None:
            conditions.append(self.labelled)
        return read_frames(self.path, 1, self.start, self.stop, _Intersection(conditions), self.rate)

    def image_id_of(self, frame: int | None) -> ImageId:
        """The id that an annotation file gives this photo, or one `frame` of this video."""
        return self.labelled[frame or 0] if self.labelled else self.image_id


@dataclass(frozen=True)
class _Intersection:
    """The numbers that all of some containers hold."""

    containers: Sequence[Container[int]]

    def __contains__(self, index: object) -> bool:
        return all(index in each for each in self.containers)


def find_live(
    inputs: Sequence[str], reconnect: float = RECONNECT_SECONDS, rate: float | None = None
) -> Source | None:
    """The live source that the inputs name, if they name one. It is tried again for `reconnect` seconds."""
    for text in inputs:
        live = live_source(text)
        if live is None:
            continue
        if len(inputs) > 1:
            raise SeewhyError(f"{live.name}: is live; give it alone")
        if not reconnect >= 0:
            raise SeewhyError(f"reconnect is {reconnect}; it must be a number of seconds, or inf")
        return Source(live.name, Path(), is_video=True, live=LiveVideo(live, reconnect, rate))
    return None


def find_video(source: str | int | os.PathLike[str], reconnect: float, rate: float | None = None) -> Source:
    """The one video file or live source that `source` names. A number is a camera."""
    text = str(source) if isinstance(source, int) else os.fspath(source)
    live = find_live([text], reconnect, rate)
    if live:
        return live
    path = Path(text)
    if path.is_dir():
        raise SeewhyError(f"{path}: is a folder; name one video, a stream or a camera")
    if not path.exists():
        raise SeewhyError(f"{path}: no such file; name a video, a stream or a camera")
    if _is_picture(path) and not is_video(path):
        raise SeewhyError(f"{path}: is a photo; name a video, a stream or a camera")
    return Source(path.name, path, is_video=True, rate=rate)


def find_sources(
    inputs: Sequence[Path], leave_out: Path | None = None, rate: float | None = None
) -> list[Source]:
    """The photos and videos in some files and folders, in order, named from the deepest folder of them all.

    Pictures under the folder `leave_out` are passed over.
    """
    for path in inputs:
        if not path.exists():
            raise SeewhyError(f"{path}: no such file or folder; name a photo, a video or a folder of them")
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in inputs]  # noqa: PTH100
    root = common_folder(map(Path, folders))
    by_name: dict[str, Source] = {}
    for path, folder in zip(inputs, folders, strict=True):
        below = Path(folder).relative_to(root) if root else Path(folder)
        prefix = f"{below.as_posix()}/" if below.parts else ""
        for source in _sources_of(path, leave_out):
            by_name.setdefault(prefix + source.name, source)
    if not by_name:
        raise SeewhyError(f"{inputs[0]}: holds no photos or videos; name a folder that does")

    sources = []
    positions = count(1)
    for number, (name, source) in enumerate(by_name.items()):
        position = None if source.is_video else next(positions)
        sources.append(replace(source, name=name, number=number, rate=rate, position=position))
    return sources


def pieces(source: Source, every: int) -> Iterator[Source]:
    """Cut a long video into pieces that workers can read independently. Any other source stays whole."""
    end = 0
    if source.is_video:
        with suppress(BadFile):  # the worker that reads it will name it
            end = seekable_frames(source.path) or 0
    if source.stop:
        end = min(end, source.stop)
    length = min(max(end // _PIECES, every * _LEAST_PIECE_FRAMES), every * _MOST_PIECE_FRAMES)
    starts = range(source.start, end, length) or [source.start]
    for start, stop in zip(starts, [*starts[1:], source.stop], strict=True):
        labelled = source.labelled
        if labelled:
            labelled = {index: labelled[index] for index in range(start, stop or 0) if index in labelled}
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
    """The photos, and the frames of videos, that an annotation file lists."""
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
