"""KITTI: `class truncated occluded alpha left top right bottom`, seven numbers in 3D, and perhaps a score.

A file is for one photo or, in tracking, for a sequence, whose rows begin with a frame and an id.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Sheet
from seewhy.boxes.datasets.found import Collector
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines

_ROW = re.compile(r"(?:(\d+)\s+-?\d+\s+)?([^\W\d]\S*(?: [^\W\d]\S*){0,5})((?:\s+\S+){14,15})")
# KITTI says only "partly" and "largely" occluded. These shares put them in the subsets partial and heavy.
_VISIBILITY = {1.0: 0.8, 2.0: 0.5}


def recognises(path: Path, head: str) -> bool:
    rows = (line.strip() for line in head.split("\n", 30)[:30])
    return any((row := _ROW.fullmatch(line)) and len(re.findall(r"\s-?\d", row[3])) > 12 for line in rows)


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    boxes = defaultdict(list)
    for frame, box, _ in _rows(path):
        boxes[frame].append(box)
    if None in boxes or not boxes:  # the labels are those of the left camera
        yield Sheet(*pictures.described_by(path, f"image_2/{path.stem}.png"), boxes[None])
        return
    for frame in range(max(each or 0 for each in boxes) + 1):
        name = _frame_name(path, frame)
        yield Sheet(name, pictures.find(path, name), boxes[frame])


def read_results(path: Path, found: Collector) -> None:
    for frame, box, score in _rows(path):
        name = (found.unnamed or path.stem) if frame is None else _frame_name(path, frame)
        found.add(found.picture(name), box.corners, score, box.label)


def _frame_name(path: Path, frame: int) -> str:
    return f"image_02/{path.stem}/{frame:06}.png"


def _rows(path: Path) -> Iterator[tuple[int | None, Box, float | None]]:
    for line, text in read_lines(path):
        with reading(path, line):
            if text.startswith("#"):
                continue
            if not (row := _ROW.fullmatch(text)):
                raise ValueError("is not a class and 14 numbers, as KITTI's rows are")
            values = [fields.number(cell) for cell in row[3].split()]
            frame = None if row[1] is None else fields.frame_index(row[1])
            fields.check_length(frame or 0)
        box = Box(row[2], fields.four_numbers(values[3:7]), visibility=_VISIBILITY.get(values[1], 1))
        yield frame, box, values[14] if values[14:] else None
