"""From boxes as a file gives them to `Annotated`: classes chosen, corners put right, pictures upright."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from seewhy.boxes.classes import class_key, listed, people_among
from seewhy.boxes.datasets.dataset import Annotated, Box, Dataset, Numbering, Sheet
from seewhy.boxes.datasets.pictures import rooted_names
from seewhy.boxes.geometry import as_boxes, ordered
from seewhy.media.images import ImageHeader, image_header
from seewhy.runtime.errors import BadFile, log

# Caltech's, labelme's and KITTI's.
_IGNORE = {"people", "person?", "ignore", "__ignore__", "dontcare", "person_sitting"}

_NONE = as_boxes([])

_NOTES = {
    "flat": "points, lines and boxes without area, dropped",
    "repeated": "repeated boxes, dropped",
    "turned": "photos annotated before their EXIF rotation, whose boxes were turned with them",
    "unsure": "photos with an EXIF turn that keeps their size, whose boxes were taken as upright",
    "resized": "photos that are not of their annotated size, whose boxes were left as they are",
}


def tidy(sheets: Sequence[Sheet], classes: Collection[str] | None, root: Path) -> Dataset:
    """The sheets of the data set at `root`, in order of name and frame."""
    labels = {box.label for sheet in sheets for box in sheet.boxes}
    people = _people_labels(labels, classes, root)
    regions = {label for label in labels - people if class_key(label) in _IGNORE}
    counts: Counter[str] = Counter()
    dataset = [
        _annotated(sheet, name, people, regions, counts)
        for sheet, name in zip(
            sheets, rooted_names([(sheet.name, sheet.path) for sheet in sheets]), strict=True
        )
    ]
    for kind, count in (+counts).items():
        log.warning("%s: %s: %d", root, _NOTES[kind], count)
    ignored = Counter(
        box.ignore or f"the class {box.label}"
        for sheet in sheets
        for box in sheet.boxes
        if _is_region(box, people, regions)
    )
    numbering = next((sheet.numbering for sheet in sheets if sheet.numbering), Numbering())
    return Dataset(
        sorted(dataset, key=lambda each: (each.name.split("/"), each.frame or 0)), numbering, ignored
    )


def _is_region(box: Box, people: set[str], regions: set[str]) -> bool:
    return box.label in regions or (bool(box.ignore) and box.label in people)


def _people_labels(labels: set[str], classes: Collection[str] | None, root: Path) -> set[str]:
    known = listed(labels)
    if classes:
        people = people_among(labels, classes)
        if labels and not people:
            raise BadFile(root, f"has no class {' or '.join(classes)}; give --class one of: {known}")
        return people
    if len(labels) == 1 and min(labels).isdigit():
        log.info("%s: its one class has no name, and is taken to be people", root)
        return labels
    people = people_among(labels)
    if not people and not set(map(class_key, labels)) <= _IGNORE:
        raise BadFile(root, f"has no class person or pedestrian; give --class one of: {known}")
    return people


def _annotated(
    sheet: Sheet, name: str, people: set[str], regions: set[str], counts: Counter[str]
) -> Annotated:
    persons = _distinct([box for box in sheet.boxes if box.label in people and not box.ignore], counts)
    ignored = _distinct([box for box in sheet.boxes if _is_region(box, people, regions)], counts)
    xyxy = as_boxes([box.corners for box in persons + ignored])
    size = sheet.size
    if sheet.path and sheet.frame is None and (header := _header(sheet.path)):
        size = header.width, header.height
        if sheet.size not in (None, size):
            is_stored_size = header.orientation >= 5 and sheet.size == size[::-1]
            xyxy = _turned(xyxy, header) if is_stored_size else xyxy
            counts["turned" if is_stored_size else "resized"] += 1
        elif header.orientation > 1 and (header.orientation < 5 or header.width == header.height):
            counts["unsure"] += bool(len(xyxy))
    return Annotated(
        name,
        sheet.path,
        sheet.frame,
        xyxy=xyxy[: len(persons)],
        ignore=xyxy[len(persons) :],
        visibility=np.array([min(max(box.visibility, 0), 1) for box in persons]),
        upright=np.array([box.upright for box in persons]),
        size=size,
        image_id=sheet.image_id,
        caltech=sheet.caltech,
        distractors=_of_mot(sheet, "distractor"),
        objects=_of_mot(sheet, "object"),
    )


def _of_mot(sheet: Sheet, role: str) -> np.ndarray:
    corners = [box.corners for box in sheet.boxes if box.mot == role]
    return ordered(as_boxes(corners)) if corners else _NONE


def _distinct(boxes: list[Box], counts: Counter[str]) -> list[Box]:
    """The boxes that have an area, once each, as `xyxy`."""
    kept: dict[tuple[float, ...], Box] = {}
    for box in boxes:
        x1, y1, x2, y2 = box.corners
        key = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
        if x1 == x2 or y1 == y2:
            counts["flat"] += 1
        elif key in kept:
            counts["repeated"] += 1
        else:
            kept[key] = box if key == box.corners else box._replace(corners=key)
    return list(kept.values())


def _header(path: Path) -> ImageHeader | None:
    try:
        return image_header(path)
    except BadFile:  # its labels can still be scored, and whoever decodes it will name it
        return None


def _turned(xyxy: np.ndarray, header: ImageHeader) -> np.ndarray:
    """Boxes on the stored pixels of a photo of orientation 5 to 8, as boxes on the upright picture."""
    turned = xyxy[:, [1, 0, 3, 2]]
    if header.orientation in (6, 7):
        turned[:, 0::2] = header.width - turned[:, 0::2]
    if header.orientation in (7, 8):
        turned[:, 1::2] = header.height - turned[:, 1::2]
    return ordered(turned)
