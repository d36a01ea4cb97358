"""`people convert`: labels in any format, or detections, as COCO or YOLO labels."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated, Box, Sheet
from seewhy.boxes.datasets.formats import coco
from seewhy.boxes.datasets.found import Context
from seewhy.boxes.datasets.labels import holds_labels, read_dataset
from seewhy.boxes.datasets.pictures import Pictures, absolute, existing_file, picture_size, rooted_names
from seewhy.boxes.datasets.results import holds_detections, read_detections
from seewhy.boxes.datasets.tidy import tidy
from seewhy.boxes.datasets.yolo_labels import YoloLabels
from seewhy.boxes.detections import PERSON
from seewhy.media.video import read_frames, video_header
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped
from seewhy.runtime.progress import progress


def convert(
    source: Path,
    output: Path,
    classes: Collection[str],
    images: Path | None,
    frames: Path | None,
    yolo: bool = False,
) -> None:
    """`images` is where the pictures of detections lie. `frames` is a folder to save video frames in."""
    if not yolo and output.suffix.lower() not in (".json", ""):
        raise SeewhyError(f"{output}: COCO labels go in a .json file; for YOLO labels, give --format yolo")
    if frames:
        frames.mkdir(parents=True, exist_ok=True)  # first, as the output often goes beside it
    if not yolo:
        check_writable(output, [source])
    is_detections = not holds_labels(source) and holds_detections(source)
    if images and not is_detections:
        raise SeewhyError(f"--images is for detections, and {source} is not; labels find their own pictures")
    dataset = (
        _as_labels(source, classes, images) if is_detections else read_dataset(source, classes, trailing=True)
    )
    _refuse_input(output, source, dataset)
    if frames:
        dataset = _with_frames_saved(dataset, frames)
    elif any(each.frame is not None for each in dataset):
        log.info("video frames are listed by `frame`; for a labelling tool, save them with --frames FOLDER")
    if lost := [each.name for each in dataset if not each.path]:
        log.warning("pictures that were not found: %d (the first is %s)", len(lost), lost[0])
    if yolo:
        _write_yolo(dataset, output, "model-labelled" if is_detections else f"converted from {source.name}")
    else:
        extra = {"source": "model-labelled"} if is_detections else {}
        document = coco.dataset_document(dataset, output.absolute().parent, **extra)
        with atomic_write(output) as temporary:
            temporary.write_text(json.dumps(document) + "\n", encoding="utf-8")
    people = sum(len(each.xyxy) for each in dataset)
    regions = sum(len(each.ignore) for each in dataset)
    log.info("%s: pictures: %d, people: %d, ignore regions: %d", output, len(dataset), people, regions)


def _write_yolo(dataset: Sequence[Annotated], folder: Path, source: str) -> None:
    if unsized := [each.name for each in dataset if not each.size]:
        raise SeewhyError(f"{unsized[0]}: was not found, and YOLO needs its size; put it beside its labels")
    if any(len(each.ignore) for each in dataset):
        log.warning("YOLO has no ignore regions, so they are left out")
    labels = YoloLabels(folder, source, [PERSON])
    for each in dataset:
        labels.add(each.name, each.frame, each.size or (1, 1), each.xyxy, [PERSON] * len(each.xyxy))


def _refuse_input(output: Path, source: Path, dataset: Sequence[Annotated]) -> None:
    """An earlier result may be written again, but not the labels or pictures of the folder that was read."""
    if not output.is_file():
        return
    check_writable(output, {each.path for each in dataset if each.path})
    is_within = output.resolve().is_relative_to(source.resolve())
    if is_within and holds_labels(output) and not coco.is_copy(output):
        raise SeewhyError(f"{output}: is among the data set's own labels; choose another output")


def _as_labels(source: Path, classes: Collection[str], images: Path | None) -> list[Annotated]:
    if images and not images.exists():
        raise BadFile(images, "no such file or folder; give --images what `detect` was given")
    root = absolute(images or source)
    pictures = Pictures(root, root)
    sheets = []
    find = cache(
        lambda name: (
            (not images and existing_file(Path(name))) or pictures.find(pictures.folder / source.name, name)
        )
    )
    header_of = cache(video_header)
    saved = read_detections(source, Context(classes))
    for result in saved.results:
        if not result.file:
            raise BadFile(source, "does not name its pictures; let `detect` write JSON Lines")
        sheets.append(sheet := Sheet(result.file, find(result.file), frame=result.frame))
        if sheet.path and sheet.frame is not None:
            sheet.size = header_of(sheet.path).width, header_of(sheet.path).height
        found = saved.in_pixels(result, (sheet.size or picture_size(sheet.path)) if saved.in_shares else None)
        sheet.boxes = [Box("person", corners) for corners in map(tuple, found.xyxy.tolist())]
    if not any(sheet.path for sheet in sheets):
        cause = (
            f"names pictures that were not found, such as {sheets[0].name}" if sheets else "lists no pictures"
        )
        raise BadFile(source, f"{cause}; give --images the folder or video that `detect` was given")
    return tidy(sheets, None, source).pictures


def _with_frames_saved(dataset: Sequence[Annotated], folder: Path) -> list[Annotated]:
    videos: dict[str, dict[int, Annotated]] = defaultdict(dict)
    for each in dataset:
        if each.frame is not None:
            videos[each.name][each.frame] = each
    photos = [each for each in dataset if each.frame is None]
    prefixes: set[str] = set()
    for name, frames in videos.items():
        # One flat name: whatever an annotation file calls its video, the frames stay in the folder.
        prefix = re.sub(r"[^\w-]+", "_", name.rpartition(".")[0]).strip("_")[-60:]
        prefixes.add(prefix := f"{prefix}_{len(prefixes)}" if prefix in prefixes or not prefix else prefix)
        try:
            photos.extend(_saved(frames, folder.resolve() / prefix))
        except BadFile as error:
            report_skipped(error)
    if not photos:
        raise SeewhyError("--frames: no frame could be read; put the video beside its labels")
    names = rooted_names([(each.name, each.path) for each in photos])
    return [replace(each, name=name) for each, name in zip(photos, names, strict=True)]


def _saved(frames: dict[int, Annotated], prefix: Path) -> Iterator[Annotated]:
    first = next(iter(frames.values()))
    if not first.path:
        raise BadFile(first.name, "was not found, so its frames cannot be saved")
    decoded = read_frames(first.path, start=min(frames), stop=max(frames) + 1, only=frames)
    for frame in progress(decoded, first.name, len(frames)):
        path = prefix.with_name(f"{prefix.name}_{frame.index:06}.jpg")
        image = Image.fromarray(frame.pixels)
        with atomic_write(path) as temporary:
            image.save(temporary, quality=95)
        yield replace(frames[frame.index], name=path.name, path=path, frame=None, size=image.size)
