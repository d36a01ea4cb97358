"""The pictures to learn from: read once, kept within a memory budget, and split for validation."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.media.finding import find_media, is_video
from seewhy.media.images import encode_image, open_image
from seewhy.media.video import read_frames, video_header
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.progress import progress

T = TypeVar("T")

_DECODED_BYTES = 2 << 30
#: Neighbouring frames teach the same thing, so a long video is thinned to this many.
_MOST_LABELLED_FRAMES, _MOST_EMPTY_FRAMES = 2000, 300
#: Where the held-out stretches begin, their share of the pictures, and their greatest length.
_STRETCHES, _STRETCH_SHARE, _LONGEST_STRETCH = (0.25, 0.6, 1.0), 0.05, 50


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and its people. The picture is decoded, a file, or a video frame kept as JPEG."""

    truth: Annotated
    source: Image.Image | Path | bytes

    @property
    def picture(self) -> Image.Image:
        return open_image(
            Image.open(io.BytesIO(self.source)) if isinstance(self.source, bytes) else self.source
        )


@dataclass(frozen=True)
class TrainingData:
    """All that a run learns from and is judged on."""

    datasets: list[list[Example]]
    negatives: list[Example]  # photos of anything but people
    background: list[Example]  # one camera's footage with nobody in it
    held_out: list[Example]  # of all three

    @property
    def files(self) -> set[Path]:
        examples = chain(*self.datasets, self.negatives, self.background, self.held_out)
        return {each.truth.path for each in examples if each.truth.path}


def read_data(
    paths: Sequence[Path],
    background: Path | None = None,
    classes: Sequence[str] | None = None,
    negatives: Sequence[Path] = (),
) -> TrainingData:
    """Read labelled data sets, a camera's empty footage and folders of photos without people."""
    loader = Loader()
    annotated = [read_dataset(path, classes) for path in paths]
    splits = [split(loader.load(each, path.name)) for each, path in zip(annotated, paths, strict=True)]
    if paths and not any(len(each.truth.xyxy) for kept, _ in splits for each in kept):
        raise SeewhyError(
            f"{', '.join(map(str, paths))}: no person is labelled in a picture that can be learned from; "
            "name their class with --class, or give photos with nobody in them as --negatives"
        )
    nobody, nobody_held_out = split([each for path in negatives for each in loader.empty(path)])
    empty, empty_held_out = split(loader.empty(background, _MOST_EMPTY_FRAMES) if background else [])
    held_out = [*chain.from_iterable(held for _, held in splits), *nobody_held_out, *empty_held_out]
    return TrainingData([kept for kept, _ in splits if kept], nobody, empty, held_out)


class Loader:
    """Reads examples, keeping them decoded while the budget lasts. A broken file is named and skipped."""

    def __init__(self) -> None:
        self.room = _DECODED_BYTES

    def load(self, annotated: Sequence[Annotated], what: str) -> list[Example]:
        return list(progress(self._examples(annotated), f"reading {what}", len(annotated)))

    def empty(self, path: Path, most: int | None = None) -> list[Example]:
        """At most so many of the pictures at a path, all with nobody in them."""
        footage = empty_footage(path)
        if not (examples := self.load(_thinned(footage, most) if most else footage, path.name)):
            raise SeewhyError(f"{path}: holds no picture or video that can be read")
        return examples

    def _examples(self, annotated: Sequence[Annotated]) -> Iterator[Example]:
        for (name, path), group in groupby(annotated, lambda each: (each.name, each.path)):
            try:
                if path is None:
                    raise BadFile(name, "was not found beside its annotations")
                yield from self._read(path, list(group))
            except BadFile as error:
                report_skipped(error)

    def _read(self, path: Path, group: list[Annotated]) -> Iterator[Example]:
        frames = {
            each.frame: each for each in _thinned(group, _MOST_LABELLED_FRAMES) if each.frame is not None
        }
        if not frames:
            yield from (self._kept(each, open_image(path), path) for each in group)
            return
        for frame in read_frames(path, only=set(frames)):
            yield self._kept(frames[frame.index], open_image(frame.pixels), None)

    def _kept(self, truth: Annotated, picture: Image.Image, path: Path | None) -> Example:
        truth = replace(truth, size=picture.size)
        self.room -= 4 * picture.width * picture.height
        if self.room >= 0:
            return Example(truth, picture)
        if path is not None:
            return Example(truth, path)
        return Example(truth, encode_image(picture, "JPEG", quality=92))


def empty_footage(path: Path) -> list[Annotated]:
    """A video, a picture or a folder of them, as pictures with nobody in them."""
    if not path.exists():
        raise BadFile(path, "no such file or folder; name a video or photos with nobody in them")
    footage = []
    for file in find_media(path) if path.is_dir() else [path]:
        try:
            frames: Iterable[int | None] = [None]
            if is_video(file):
                frames = _thinned(range(video_header(file).frames or _count_frames(file)), _MOST_EMPTY_FRAMES)
            footage += [Annotated(file.name, file, frame) for frame in frames]
        except BadFile as error:
            report_skipped(error)
    return footage


def split(examples: Sequence[T]) -> tuple[list[T], list[T]]:
    """Training and held-out examples. Whole stretches are held out, since neighbouring frames are alike."""
    length = min(round(len(examples) * _STRETCH_SHARE), _LONGEST_STRETCH)
    ends = [round(end * len(examples)) for end in _STRETCHES]
    held = {index for end in ends for index in range(end - length, end)}
    if not held and len(examples) > 1:
        held = {len(examples) - 1}
    return (
        [each for index, each in enumerate(examples) if index not in held],
        [examples[index] for index in sorted(held)],
    )


def _thinned(items: Sequence[T], most: int) -> Sequence[T]:
    return items[:: -(-len(items) // most) or 1]


def _count_frames(video: Path) -> int:
    return sum(1 for _ in read_frames(video))
