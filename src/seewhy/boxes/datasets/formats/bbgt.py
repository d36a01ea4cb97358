"""Dollár's bbGt: a text file for each photo, `label x y w h occluded xv yv wv hv ignore angle`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import CALTECH_FRAME, Box, Sheet, corners_of, visible_share
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines


def recognises(path: Path, head: str) -> bool:
    return bool(re.search(r"(?im)^\s*%\s*bbGt\s+version", head))


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    boxes = []
    for line, text in read_lines(path):
        if text[0] not in "%#":
            with reading(path, line):
                label, *cells = text.split()
                values = [fields.number(cell) for cell in cells]
                if not 9 <= len(values) <= 11:  # versions 1 and 2 end earlier
                    raise ValueError(f"has {len(values)} numbers after its label, where bbGt has 11")
                boxes.append(_box(label, values[:4], values[4] != 0, values[5:9], any(values[9:10])))
    name, picture = pictures.described_by(path)
    yield Sheet(name, picture, boxes, caltech=bool(CALTECH_FRAME.search(path.stem)))


def _box(label: str, full: Sequence[float], occluded: bool, visible: Sequence[float], ignore: bool) -> Box:
    """By the rule of `bbGt.m`, an occluded person whose visible box is the full one is not visible at all."""
    if not occluded or not any(visible):
        share = 1.0
    else:
        share = 0 if visible == full else min(visible_share(corners_of(*full), corners_of(*visible)), 0.9999)
    return Box(label, corners_of(*full), "the ignore flag" * ignore, share)
