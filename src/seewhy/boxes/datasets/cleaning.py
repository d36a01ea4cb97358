"""Turning raw labels into `Annotated`: choosing classes, dropping odd boxes, and applying EXIF rotation."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seewhy.boxes.classes import assign_classes, class_key, class_names, listed
from seewhy.boxes.datasets.corners import Corners
from seewhy.boxes.datasets.dataset import Annotated, ClassNames, Dataset
from seewhy.boxes.datasets.pictures import rooted_names
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.detections import PERSON
from seewhy.boxes.geometry import as_boxes, ordered
from seewhy.media.images import ImageHeader, image_header
from seewhy.runtime.errors import BadFile, log

# The classes that mark ignore regions in Caltech, labelme and KITTI.
_IGNORE_CLASSES = {"people", "person?", "ignore", "__ignore__", "dontcare", "person_sitting"}

_NO_BOXES = as_boxes([])

# The oddities that are counted, each with the words of its warning.
_WITHOUT_AREA = "points, lines and boxes without area, dropped"
_REPEATED = "repeated boxes, dropped"
_ROTATED = "photos annotated before their EXIF rotation, whose boxes were turned with them"
_MAYBE_ROTATED = "photos with an EXIF turn that keeps their size, whose boxes were taken as upright"
_RESIZED = "photos that are not of their annotated size, whose boxes were left as they are"


@dataclass(frozen=True)
class _ClassRoles:
    """Which of a data set's labels belong to the chosen classes, and which are ignore regions."""

    classes: dict[str, str]  #: the class of each chosen label
    regions: set[str]

    def is_chosen(self, box: Box) -> bool:
        return box.label in self.classes and not box.ignore_flag

    def is_region(self, box: Box) -> bool:
        return box.label in self.regions or (box.label in self.classes and bool(box.ignore_flag))

    def is_other(self, box: Box) -> bool:
        return box.label not in self.classes and box.label not in self.regions

    def class_of(self, box: Box) -> str:
        return self.classes.get(box.label, "")


def clean_labels(images: Sequence[ImageLabels], classes: Collection[str] | None, root: Path) -> Dataset:
    """Build the data set at `root` from its raw labels, in order of name and frame.

    `classes` are the values of `--class`; without any, people are chosen. Each kind of oddity gets a warning
    with its count.
    """
    boxes = [box for image in images for box in image.boxes]
    labels = {box.label for box in boxes}
    chosen = _chosen_labels(labels, classes, root)
    regions = {label for label in labels - chosen.keys() if class_key(label) in _IGNORE_CLASSES}
    roles = _ClassRoles(chosen, regions)

    oddities: Counter[str] = Counter()
    names = rooted_names([(image.name, image.path) for image in images])
    pictures = [_annotated(image, name, roles, oddities) for image, name in zip(images, names, strict=True)]
    pictures.sort(key=lambda picture: (picture.name.split("/"), picture.frame or 0))
    for oddity, count in oddities.items():
        log.warning("%s: %s: %d", root, oddity, count)

    ignore_counts = Counter(
        box.ignore_flag or f"the class {box.label}" for box in boxes if roles.is_region(box)
    )
    numbered = next((image.class_names for image in images if image.class_names), ClassNames())
    return Dataset(pictures, numbered, ignore_counts)


def _chosen_labels(labels: set[str], classes: Collection[str] | None, root: Path) -> dict[str, str]:
    """Return the class of each chosen label. Raises `BadFile` if there are boxes and none can be chosen."""
    chosen = assign_classes(labels, classes)
    if classes:
        if labels and not chosen:
            raise BadFile(root, f"has no class {' or '.join(classes)}; give --class one of: {listed(labels)}")
        for name in class_names(classes):
            if labels and name not in chosen.values():
                log.warning("%s: has no box of the class %s; it has: %s", root, name, listed(labels))
        return chosen
    if len(labels) == 1 and all(label.isdigit() for label in labels):
        log.info("%s: its one class has no name, and is taken to be people", root)
        return dict.fromkeys(labels, PERSON)
    if not chosen and any(class_key(label) not in _IGNORE_CLASSES for label in labels):
        raise BadFile(root, f"has no class person or pedestrian; give --class one of: {listed(labels)}")
    return chosen


def _annotated(image: ImageLabels, name: str, roles: _ClassRoles, oddities: Counter[str]) -> Annotated:
    """Clean the labels of one picture, and count in `oddities` what was dropped or changed."""
    chosen = _distinct([box for box in image.boxes if roles.is_chosen(box)], roles, oddities)
    regions = _distinct([box for box in image.boxes if roles.is_region(box)], roles, oddities)
    others = _distinct([box for box in image.boxes if roles.is_other(box)], roles, Counter())
    xyxy = as_boxes([box.corners for box in chosen + regions + others])
    first_other = len(chosen) + len(regions)
    size = image.size
    header = _photo_header(image)
    if header:
        size = (header.width, header.height)
        xyxy = _on_upright_photo(xyxy, image.size, header, oddities)
    return Annotated(
        name,
        image.path,
        image.frame,
        xyxy=xyxy[: len(chosen)],
        ignore=xyxy[len(chosen) : first_other],
        visibility=np.array([min(max(box.visibility, 0), 1) for box in chosen]),
        upright=np.array([box.upright for box in chosen]),
        size=size,
        image_id=image.image_id,
        caltech=image.caltech,
        distractors=_with_mot_role(image, "distractor"),
        objects=_with_mot_role(image, "object"),
        class_name=np.array([roles.class_of(box) for box in chosen]),
        ignore_class=np.array([roles.class_of(box) for box in regions]),
        others=xyxy[first_other:],
    )


def _with_mot_role(image: ImageLabels, role: str) -> np.ndarray:
    corners = [box.corners for box in image.boxes if box.mot_role == role]
    return ordered(as_boxes(corners)) if corners else _NO_BOXES


def _distinct(boxes: list[Box], roles: _ClassRoles, oddities: Counter[str]) -> list[Box]:
    """Keep the boxes that have an area, once in each class, with their corners in `xyxy` order."""
    kept: dict[tuple[str, Corners], Box] = {}
    for box in boxes:
        x1, y1, x2, y2 = box.corners
        xyxy = (min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
        key = (roles.class_of(box), xyxy)
        if x1 == x2 or y1 == y2:
            oddities[_WITHOUT_AREA] += 1
        elif key in kept:
            oddities[_REPEATED] += 1
        else:
            kept[key] = box if xyxy == box.corners else box._replace(corners=xyxy)
    return list(kept.values())


def _photo_header(image: ImageLabels) -> ImageHeader | None:
    if not image.path or image.frame is not None:
        return None
    try:
        return image_header(image.path)
    except BadFile:  # its labels can still be scored, and whoever decodes it will report it
        return None


def _on_upright_photo(
    xyxy: np.ndarray, annotated_size: tuple[int, int] | None, header: ImageHeader, oddities: Counter[str]
) -> np.ndarray:
    """Rotate (n, 4) boxes if the annotated size shows that they were drawn before the EXIF rotation."""
    if annotated_size in (None, (header.width, header.height)):
        keeps_size = not header.is_sideways or header.width == header.height
        if header.orientation > 1 and keeps_size and len(xyxy):
            oddities[_MAYBE_ROTATED] += 1
        return xyxy
    if header.is_sideways and annotated_size == (header.height, header.width):
        oddities[_ROTATED] += 1
        return _rotated_upright(xyxy, header)
    oddities[_RESIZED] += 1
    return xyxy


def _rotated_upright(xyxy: np.ndarray, header: ImageHeader) -> np.ndarray:
    """Map (n, 4) boxes from the stored pixels of a photo of EXIF orientation 5 to 8 to the upright ones."""
    transposed = xyxy[:, [1, 0, 3, 2]]
    if header.orientation in (6, 7):
        transposed[:, 0::2] = header.width - transposed[:, 0::2]
    if header.orientation in (7, 8):
        transposed[:, 1::2] = header.height - transposed[:, 1::2]
    return ordered(transposed)
