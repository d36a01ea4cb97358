"""`people convert`: writing labels of any format, or detections, as COCO or YOLO labels."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from PIL import Image

from seewhy.boxes.classes import class_names, counted_as
from seewhy.boxes.datasets.cleaning import clean_labels
from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.formats import coco
from seewhy.boxes.datasets.labels import holds_labels, read_dataset
from seewhy.boxes.datasets.pictures import PictureLocator, absolute, existing_file, picture_size, rooted_names
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.datasets.results import holds_detections, read_detections
from seewhy.boxes.datasets.results_builder import Context
from seewhy.boxes.datasets.yolo_labels import YoloLabels
from seewhy.media.video import read_frames, video_header
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped
from seewhy.runtime.progress import progress

# How many characters of a video's name go into the names of its saved frames.
_MAX_PREFIX = 60
_JPEG_QUALITY = 95


def convert(
    source: Path,
    output: Path,
    classes: Collection[str],
    images: Path | None,
    frames: Path | None,
    yolo: bool = False,
) -> None:
    """Write the labels or detections at `source` to `output`, as a COCO file or as a folder of YOLO labels.

    `classes` are the values of `--class`, or none for people. `images` is the folder or video that detections
    were made on. `frames` is a folder in which labelled video frames are saved as photos.
    """
    if not yolo and output.suffix.lower() not in (".json", ""):
        raise SeewhyError(f"{output}: COCO labels go in a .json file; for YOLO labels, give --format yolo")
    if frames:
        frames.mkdir(parents=True, exist_ok=True)  # before the check below: the output often goes beside it
    if not yolo:
        check_writable(output, [source])

    is_detections = not holds_labels(source) and holds_detections(source)
    if is_detections:
        dataset = _detections_as_labels(source, classes, images)
    elif images:
        raise SeewhyError(f"--images is for detections, and {source} is not; labels find their own pictures")
    else:
        dataset = read_dataset(source, classes, trailing=True)
    _refuse_overwriting_input(output, source, dataset)

    if frames:
        dataset = _with_frames_saved(dataset, frames)
    elif any(picture.frame is not None for picture in dataset):
        log.info("video frames are listed by `frame`; for a labelling tool, save them with --frames FOLDER")
    missing = [picture.name for picture in dataset if not picture.path]
    if missing:
        log.warning("pictures that were not found: %d (the first is %s)", len(missing), missing[0])

    origin = coco.MODEL_LABELLED if is_detections else None
    names = class_names(classes)
    if yolo:
        _write_yolo(dataset, names, output, origin or f"converted from {source.name}")
    else:
        coco.write(coco.dataset_document(dataset, output.absolute().parent, origin, names), output)
    boxes = sum(len(picture.xyxy) for picture in dataset)
    regions = sum(len(picture.ignore) for picture in dataset)
    note = "%s: pictures: %d, %s: %d, ignore regions: %d"
    log.info(note, output, len(dataset), counted_as(names), boxes, regions)


def _write_yolo(dataset: Sequence[Annotated], classes: Sequence[str], folder: Path, origin: str) -> None:
    sizes = []
    for picture in dataset:
        if not picture.size:
            raise SeewhyError(
                f"{picture.name}: was not found, and YOLO needs its size; put it beside its labels"
            )
        sizes.append(picture.size)
    if any(len(picture.ignore) for picture in dataset):
        log.warning("YOLO has no ignore regions, so they are left out")
    labels = YoloLabels(folder, origin, classes)
    for picture, size in zip(dataset, sizes, strict=True):
        labels.add(picture.name, picture.frame, size, picture.xyxy, picture.class_name.tolist())


def _refuse_overwriting_input(output: Path, source: Path, dataset: Sequence[Annotated]) -> None:
    """Refuse an output that is one of the data set's pictures, or a label file not written by `convert`."""
    if not output.is_file():
        return
    check_writable(output, {picture.path for picture in dataset if picture.path})
    is_within = output.resolve().is_relative_to(source.resolve())
    if is_within and holds_labels(output) and not coco.is_converted_copy(output):
        raise SeewhyError(f"{output}: is among the data set's own labels; choose another output")


def _detections_as_labels(source: Path, classes: Collection[str], images: Path | None) -> list[Annotated]:
    """Read a file of detections as ground truth. Its pictures are looked for in `images`, or near it."""
    if images and not images.exists():
        raise BadFile(images, "no such file or folder; give --images what `detect` was given")
    root = absolute(images or source)
    pictures = PictureLocator(root, root)

    @cache
    def locate(name: str) -> Path | None:
        from_working_folder = None if images else existing_file(Path(name))
        return from_working_folder or pictures.find(pictures.folder / source.name, name)

    @cache
    def video_size(path: Path) -> tuple[int, int]:
        header = video_header(path)
        return header.width, header.height

    saved = read_detections(source, Context(classes))
    labelled = []
    for result in saved.results:
        if not result.file:
            raise BadFile(source, "does not name its pictures; let `detect` write JSON Lines")
        image = ImageLabels(result.file, locate(result.file), frame=result.frame)
        if image.path and image.frame is not None:
            image.size = video_size(image.path)
        size = (image.size or picture_size(image.path)) if saved.is_normalised else None
        found = saved.in_pixels(result, size)
        pairs = zip(found.classes.tolist(), found.xyxy.tolist(), strict=True)
        image.boxes = [Box(name, tuple(corners)) for name, corners in pairs]
        labelled.append(image)
    if not any(image.path for image in labelled):
        cause = "lists no pictures"
        if labelled:
            cause = f"names pictures that were not found, such as {labelled[0].name}"
        raise BadFile(source, f"{cause}; give --images the folder or video that `detect` was given")
    return clean_labels(labelled, class_names(classes), source).pictures


def _with_frames_saved(dataset: Sequence[Annotated], folder: Path) -> list[Annotated]:
    """Save the labelled video frames in `folder`, and return the data set with photos in their place."""
    photos = []
    videos: dict[str, dict[int, Annotated]] = defaultdict(dict)
    for picture in dataset:
        if picture.frame is None:
            photos.append(picture)
        else:
            videos[picture.name][picture.frame] = picture
    prefixes: set[str] = set()
    for name, frames in videos.items():
        # Without slashes, so that the frames stay in the folder whatever an annotation file calls its video.
        prefix = re.sub(r"[^\w-]+", "_", name.rpartition(".")[0]).strip("_")[-_MAX_PREFIX:]
        if not prefix or prefix in prefixes:
            prefix = f"{prefix}_{len(prefixes)}"
        prefixes.add(prefix)
        try:
            photos.extend(_save_frames(frames, folder.resolve(), prefix))
        except BadFile as error:
            report_skipped(error)
    if not photos:
        raise SeewhyError("--frames: no frame could be read; put the video beside its labels")
    names = rooted_names([(photo.name, photo.path) for photo in photos])
    return [replace(photo, name=name) for photo, name in zip(photos, names, strict=True)]


def _save_frames(frames: dict[int, Annotated], folder: Path, prefix: str) -> Iterator[Annotated]:
    """Save the given frames of one video as JPEG files, and yield the labels of each file."""
    first = next(iter(frames.values()))
    if not first.path:
        raise BadFile(first.name, "was not found, so its frames cannot be saved")
    decoded = read_frames(first.path, start=min(frames), stop=max(frames) + 1, only=frames)
    for frame in progress(decoded, first.name, len(frames)):
        path = folder / f"{prefix}_{frame.index:06}.jpg"
        image = Image.fromarray(frame.pixels)
        with atomic_write(path) as temporary:
            image.save(temporary, quality=_JPEG_QUALITY)
        yield replace(frames[frame.index], name=path.name, path=path, frame=None, size=image.size)
