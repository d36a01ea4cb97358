"""The pictures to learn from: read once, kept within a memory budget, and split for validation."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from PIL import Image

from seewhy.boxes.classes import class_names
from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.media.finding import find_media, is_video
from seewhy.media.images import encode_image, open_image
from seewhy.media.sampling import subsample
from seewhy.media.video import count_frames, read_frames, video_header
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.progress import progress

T = TypeVar("T")

#: Pictures are kept decoded until they take this many bytes.
_DECODED_BYTES = 2 << 30
#: Neighbouring frames are nearly the same, so at most this many of a labelled video are used.
_MOST_LABELLED_FRAMES = 2000
#: At most this many frames of empty footage are used.
_MOST_EMPTY_FRAMES = 300
#: Where the three held-out stretches end, as shares of the examples.
_STRETCH_ENDS = (0.25, 0.6, 1.0)
#: Each stretch holds this share of the examples.
_STRETCH_SHARE = 0.05
#: It holds at most this many.
_LONGEST_STRETCH = 50
#: Of few examples, it holds up to this share to reach `_SHORT_STRETCH`, since the threshold rests on them.
_MOST_STRETCH_SHARE = 1 / 12
_SHORT_STRETCH = 4


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and its labels."""

    truth: Annotated
    source: Image.Image | Path | bytes  #: decoded, a file to read again, or a video's frame as a JPEG

    @property
    def picture(self) -> Image.Image:
        """The upright RGB picture, which is decoded anew if it was not kept."""
        if isinstance(self.source, bytes):
            return open_image(Image.open(io.BytesIO(self.source)))
        return open_image(self.source)


@dataclass(frozen=True)
class TrainingData:
    """All that a run learns from and is validated on."""

    datasets: list[list[Example]]
    negatives: list[Example]  #: photos of anything but the classes
    background: list[Example]  #: one camera's footage with nobody in it
    held_out: list[Example]  #: taken out of all three

    @property
    def files(self) -> set[Path]:
        """The photos and videos that the examples came from."""
        examples = chain(*self.datasets, self.negatives, self.background, self.held_out)
        return {example.truth.path for example in examples if example.truth.path}


def read_data(
    paths: Sequence[Path],
    background: Path | None = None,
    classes: Sequence[str] | None = None,
    negatives: Sequence[Path] = (),
) -> TrainingData:
    """Read labelled data sets, a camera's empty footage and folders of photos with none of the classes."""
    loader = ExampleLoader()
    annotations = [read_dataset(path, classes) for path in paths]  # first, since a fault in one is fatal
    datasets = []
    held_out = []
    for path, annotated in zip(paths, annotations, strict=True):
        training, validation = split(loader.load(annotated, path.name))
        held_out += validation
        if training:
            datasets.append(training)
    learned = {name for example in chain(*datasets) for name in example.truth.class_name}
    missing = [name for name in class_names(classes) if name not in learned]
    if paths and missing:
        raise SeewhyError(
            f"{', '.join(map(str, paths))}: no {missing[0]} is labelled in a picture to learn from; "
            "name the classes with --class, and give photos with none of them as --negatives"
        )

    photos = [example for path in negatives for example in loader.load_empty(path)]
    frames = loader.load_empty(background, _MOST_EMPTY_FRAMES) if background else []
    training_photos, held_out_photos = split(photos)
    training_frames, held_out_frames = split(frames)
    held_out += held_out_photos + held_out_frames
    return TrainingData(datasets, training_photos, training_frames, held_out)


class ExampleLoader:
    """Reads examples, and keeps them decoded up to `budget` bytes. A bad file is reported and skipped."""

    def __init__(self, budget: int = _DECODED_BYTES) -> None:
        self._bytes_left = budget

    def load(self, annotated: Sequence[Annotated], title: str) -> list[Example]:
        """Read the pictures of some annotations. `title` names them in the progress display."""
        return list(progress(self._examples(annotated), f"reading {title}", len(annotated)))

    def load_empty(self, path: Path, most: int | None = None) -> list[Example]:
        """Read at most `most` pictures of a video, a photo or a folder, as examples with nobody in them."""
        annotated = empty_footage(path)
        examples = self.load(subsample(annotated, most) if most else annotated, path.name)
        if not examples:
            raise SeewhyError(f"{path}: holds no picture or video that can be read")
        return examples

    def _examples(self, annotated: Sequence[Annotated]) -> Iterator[Example]:
        """Yield the examples file by file, and report and skip each file that cannot be read."""
        for (name, path), of_one_file in groupby(annotated, lambda truth: (truth.name, truth.path)):
            try:
                if path is None:
                    raise BadFile(name, "was not found beside its annotations")
                yield from self._read_file(path, list(of_one_file))
            except BadFile as error:
                report_skipped(error)

    def _read_file(self, path: Path, annotated: list[Annotated]) -> Iterator[Example]:
        """Yield the examples of one photo, or of the labelled frames of one video."""
        chosen = subsample(annotated, _MOST_LABELLED_FRAMES)
        by_frame = {truth.frame: truth for truth in chosen if truth.frame is not None}
        if by_frame:
            for frame in read_frames(path, only=by_frame):
                yield self._example(by_frame[frame.index], open_image(frame.pixels), photo=None)
        else:
            for truth in annotated:
                yield self._example(truth, open_image(path), photo=path)

    def _example(self, truth: Annotated, picture: Image.Image, photo: Path | None) -> Example:
        """Keep a picture decoded while the budget lasts, and after that as its photo's path or as a JPEG."""
        truth = replace(truth, size=picture.size)
        self._bytes_left -= 4 * picture.width * picture.height  # Pillow pads an RGB pixel to four bytes
        if self._bytes_left >= 0:
            return Example(truth, picture)
        if photo is not None:
            return Example(truth, photo)
        return Example(truth, encode_image(picture, "JPEG", quality=92))


def empty_footage(path: Path) -> list[Annotated]:
    """Return annotations with nobody in them for the pictures of a video, a photo or a folder."""
    if not path.exists():
        raise BadFile(path, "no such file or folder; name a video or photos with nothing to find in them")
    files = find_media(path) if path.is_dir() else [path]
    annotated = []
    for file in files:
        if not is_video(file):
            annotated.append(Annotated(file.name, file))
            continue
        try:
            annotated += [Annotated(file.name, file, index) for index in _spread_frames(file)]
        except BadFile as error:
            report_skipped(error)
    return annotated


def split(examples: Sequence[T]) -> tuple[list[T], list[T]]:
    """Split into training and held-out examples, by whole stretches since neighbouring frames are alike."""
    length = min(round(len(examples) * _STRETCH_SHARE), _LONGEST_STRETCH)
    length = max(length, min(int(len(examples) * _MOST_STRETCH_SHARE), _SHORT_STRETCH))
    held = set[int]()
    for share in _STRETCH_ENDS:
        end = round(share * len(examples))
        held.update(range(end - length, end))
    if not held and len(examples) > 1:
        held = {len(examples) - 1}
    training = [example for index, example in enumerate(examples) if index not in held]
    return training, [examples[index] for index in sorted(held)]


def _spread_frames(video: Path) -> Iterable[int]:
    """Return the indices of at most `_MOST_EMPTY_FRAMES` frames from all over a video."""
    count = video_header(video).frames or count_frames(video)
    return subsample(range(count), _MOST_EMPTY_FRAMES)
