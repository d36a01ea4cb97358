"""Dollár's bbGt: a text file for each photo, `label x y w h occluded xv yv wv hv ignore angle`."""

import re
from collections.abc import Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import from_xywh, visible_fraction
from seewhy.boxes.datasets.dataset import CALTECH_FRAME
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines

# The greatest visible fraction of a person who is marked as occluded.
_BARELY_OCCLUDED = 0.9999


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file has bbGt's header line."""
    return bool(re.search(r"(?im)^\s*%\s*bbGt\s+version", head))


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of the file's one photo."""
    boxes = []
    for line, text in read_lines(path):
        if not text.startswith(("%", "#")):
            with reading(path, line):
                boxes.append(_box(text))
    name, photo = pictures.photo_of(path)
    yield ImageLabels(name, photo, boxes, caltech=bool(CALTECH_FRAME.search(path.stem)))


def _box(row: str) -> Box:
    label, *cells = row.split()
    values = [fields.number(cell) for cell in cells]
    if not 9 <= len(values) <= 11:  # versions 1 and 2 lack `ignore` or `angle`
        raise ValueError(f"has {len(values)} numbers after its label, where bbGt has 11")
    full = values[:4]
    is_occluded = values[4] != 0
    visible = values[5:9]
    is_ignored = len(values) > 9 and values[9] != 0
    if not is_occluded or not any(visible):
        visibility = 1.0
    elif visible == full:  # by the rule of `bbGt.m`, such a person is not visible at all
        visibility = 0.0
    else:
        visibility = min(visible_fraction(from_xywh(*full), from_xywh(*visible)), _BARELY_OCCLUDED)
    return Box(label, from_xywh(*full), "the ignore flag" if is_ignored else "", visibility)
