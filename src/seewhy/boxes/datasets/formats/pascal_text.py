"""PASCAL Annotation Version 1.00, the text files of INRIA Person and Penn-Fudan."""

import re
from collections.abc import Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Sheet
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_QUOTED = re.compile(r'["“]([^"”]*)["”]')


def recognises(path: Path, head: str) -> bool:
    return bool(re.search(r"(?im)^\s*(#.{0,30}PASCAL Annotation Version|Image filename\s*:)", head))


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    name = ""
    size = None
    declared = None
    origin = (1.0, 1.0)
    boxes = []
    for line, text in read_lines(path):
        key, _, value = text.partition(":")
        key = " ".join(key.lstrip("#").lower().split())
        numbers = _NUMBER.findall(value)
        with reading(path, line):
            if key == "image filename":
                name = value.strip(' \t"“”')
            elif key.startswith("image size"):
                size = fields.size(numbers[0], numbers[1])
            elif key == "objects with ground truth":
                declared = int(fields.number(numbers[0]))
            elif key.startswith("top left pixel"):
                origin = fields.number(numbers[0]), fields.number(numbers[1])
            elif key.startswith("bounding box for object") and not text.startswith("#"):
                corners = _NUMBER.findall(re.sub(r"\)\s*-\s*\(", " ", value))
                boxes.append((_QUOTED.findall(text)[0], fields.four_numbers(corners)))
    if not name and declared is None and not boxes:
        raise BadFile(path, "is not a PASCAL annotation like the files beside it")
    if declared not in (None, len(boxes)):
        raise BadFile(path, f"announces {declared} objects but has boxes for {len(boxes)}; is it cut short?")
    x, y = origin
    shifted = [Box(label, (x1 - x, y1 - y, x2 - x, y2 - y)) for label, (x1, y1, x2, y2) in boxes]
    yield Sheet(*pictures.described_by(path, name), shifted, size)
