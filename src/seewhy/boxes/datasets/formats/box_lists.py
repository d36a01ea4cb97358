"""Lists with a photo's name at the start of each line, which Roboflow exports.

RetinaNet's has a box to a line, `a.jpg,x1,y1,x2,y2,person`. Keras YOLO's has a photo to a line,
`a.jpg x1,y1,x2,y2,0 x1,y1,x2,y2,1`, and its classes in `_classes.txt`.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import ClassNames
from seewhy.boxes.datasets.pictures import PictureLocator, existing_file, is_picture
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.records import Records
from seewhy.runtime.text import read_lines

_KERAS_BOX = re.compile(r"\s((?:-?[\d.]+,){4}\d+)(?!\S)")
# A box's cells, joined by "|": four numbers, and then a class and not a score.
_CORNERS_AND_CLASS = re.compile(r"(?:-?\d[-+\d.,eE]*\|){4}(?!\d*[.,]\d)[^|]+")
# How many lines are searched for a box, to recognise the format.
_SAMPLE_LINES = 20
# How many characters of a RetinaNet line are parsed.
_MAX_LINE = 10_000


def recognises(path: Path, head: str) -> bool:
    """Tell whether one of a file's first lines has a photo's name and a box with a class."""
    for line in head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]:
        name, rows = _split(line.strip())
        has_box = any(_CORNERS_AND_CLASS.fullmatch("|".join(row)) for row in rows)
        if has_box and is_picture(PurePosixPath(name)):
            return True
    return False


def read(path: Path, pictures: PictureLocator) -> Iterable[ImageLabels]:
    """Read the labels of every photo in the list."""
    folder = path.parent
    classes_file = existing_file(folder / "_classes.txt") or existing_file(folder / "classes.txt")
    class_names = ClassNames([name for _, name in read_lines(classes_file)] if classes_file else ())
    by_number = {str(index): name for index, name in enumerate(class_names.in_order)}
    images: dict[str, ImageLabels] = {}
    with Records(path) as records:
        for line, text in read_lines(path):
            with records.one(line):
                written, rows = _split(text)
                name = fields.file_name(written)
                if not is_picture(PurePosixPath(name)):
                    raise ValueError("does not begin with a photo's name")
                boxes = [_box(row, by_number) for row in rows if any(row)]
                if name not in images:
                    images[name] = ImageLabels(name, pictures.find(path, name), class_names=class_names)
                images[name].boxes += boxes
    return images.values()


def _box(row: list[str], by_number: dict[str, str]) -> Box:
    *corners, label = row
    return Box(by_number.get(label, label), fields.four_numbers(corners))


def _split(line: str) -> tuple[str, list[list[str]]]:
    """Split a line into the photo's name and the cells of each box."""
    keras_boxes = _KERAS_BOX.findall(line)
    if keras_boxes:
        return _KERAS_BOX.sub("", line).strip(), [box.split(",") for box in keras_boxes]
    separator = next((mark for mark in ";\t" if mark in line), ",")
    reader = csv.reader([line[:_MAX_LINE].rstrip(separator)], delimiter=separator, skipinitialspace=True)
    name, *cells = next(reader) or [""]
    return name, [cells]
