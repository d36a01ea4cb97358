"""PASCAL Annotation Version 1.00, the text files of INRIA Person and Penn-Fudan."""

import re
from collections.abc import Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_QUOTED = re.compile(r'["“]([^"”]*)["”]')


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file has the format's header line, or its line with the photo's name."""
    return bool(re.search(r"(?im)^\s*(#.{0,30}PASCAL Annotation Version|Image filename\s*:)", head))


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of the file's one photo, with pixels counted from 0 whatever origin it declares."""
    declared_name = ""
    declared_count = None
    size = None
    origin = (1.0, 1.0)
    objects = []
    for line, text in read_lines(path):
        key, _, value = text.partition(":")
        key = " ".join(key.lstrip("#").lower().split())
        numbers = _NUMBER.findall(value)
        with reading(path, line):
            if key == "image filename":
                declared_name = value.strip(' \t"“”')
            elif key.startswith("image size"):
                size = fields.size(width=numbers[0], height=numbers[1])
            elif key == "objects with ground truth":
                declared_count = int(fields.number(numbers[0]))
            elif key.startswith("top left pixel"):
                origin = (fields.number(numbers[0]), fields.number(numbers[1]))
            elif key.startswith("bounding box for object") and not text.startswith("#"):
                label = _QUOTED.findall(text)[0]
                corners = _NUMBER.findall(re.sub(r"\)\s*-\s*\(", " ", value))  # (x1, y1) - (x2, y2)
                objects.append((label, fields.four_numbers(corners)))
    if not declared_name and declared_count is None and not objects:
        raise BadFile(path, "is not a PASCAL annotation like the files beside it")
    if declared_count not in (None, len(objects)):
        cause = f"announces {declared_count} objects but has boxes for {len(objects)}; is it cut short?"
        raise BadFile(path, cause)
    x0, y0 = origin
    boxes = [Box(label, (x1 - x0, y1 - y0, x2 - x0, y2 - y0)) for label, (x1, y1, x2, y2) in objects]
    name, photo = pictures.photo_of(path, declared_name)
    yield ImageLabels(name, photo, boxes, size)
