"""Lists with a photo's name at the start of each line, which Roboflow exports.

RetinaNet's has a box to a line, `a.jpg,x1,y1,x2,y2,person`. Keras YOLO's has a photo to a line,
`a.jpg x1,y1,x2,y2,0 x1,y1,x2,y2,1`, and its classes in `_classes.txt`.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Numbering, Sheet
from seewhy.boxes.datasets.pictures import Pictures, existing_file, is_picture
from seewhy.runtime.records import Records
from seewhy.runtime.text import read_lines

_KERAS_BOX = re.compile(r"\s((?:-?[\d.]+,){4}\d+)(?!\S)")
_CORNERS_AND_CLASS = re.compile(r"(?:-?\d[-+\d.,eE]*\|){4}(?!\d*[.,]\d)[^|]+")  # and not a score


def recognises(path: Path, head: str) -> bool:
    rows = (_split(line.strip()) for line in head.split("\n", 20)[:20])
    return any(
        is_picture(PurePosixPath(name)) and _CORNERS_AND_CLASS.fullmatch("|".join(box))
        for name, boxes in rows
        for box in boxes
    )


def read(path: Path, pictures: Pictures) -> Iterable[Sheet]:
    listed = existing_file(path.with_name("_classes.txt")) or existing_file(path.with_name("classes.txt"))
    numbering = Numbering([name for _, name in read_lines(listed)] if listed else ())
    names = {str(index): name for index, name in enumerate(numbering.in_order)}
    sheets: dict[str, Sheet] = {}
    with Records(path) as records:
        for line, text in read_lines(path):
            with records.one(line):
                name, rows = _split(text)
                if not is_picture(PurePosixPath(name := fields.file_name(name))):
                    raise ValueError("does not begin with a photo's name")
                boxes = [
                    Box(names.get(row[-1], row[-1]), fields.four_numbers(row[:-1]))
                    for row in rows
                    if any(row)
                ]
                sheets.setdefault(
                    name, Sheet(name, pictures.find(path, name), numbering=numbering)
                ).boxes += boxes
    return sheets.values()


def _split(line: str) -> tuple[str, list[list[str]]]:
    """The photo, and the cells of each box."""
    if boxes := _KERAS_BOX.findall(line):
        return _KERAS_BOX.sub("", line).strip(), [box.split(",") for box in boxes]
    separator = next((mark for mark in ";\t" if mark in line), ",")
    name, *cells = next(
        csv.reader([line[:10_000].rstrip(separator)], delimiter=separator, skipinitialspace=True)
    ) or [""]
    return name, [cells]
