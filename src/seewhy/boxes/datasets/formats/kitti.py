"""KITTI: `class truncated occluded alpha left top right bottom`, seven numbers in 3D, and perhaps a score.

A file is for one photo or, in tracking, for a sequence, whose rows begin with a frame and an id.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines

_ROW = re.compile(
    r"(?:(?P<frame>\d+)\s+-?\d+\s+)?(?P<label>[^\W\d]\S*(?: [^\W\d]\S*){0,5})(?P<values>(?:\s+\S+){14,15})"
)
# The numbers in a row without a score.
_VALUE_COUNT = 14
# KITTI says only "partly" and "largely" occluded. These fractions put them in the subsets partial and heavy.
_VISIBILITY = {1.0: 0.8, 2.0: 0.5}
# How many lines are searched for a row, to recognise the format.
_SAMPLE_LINES = 30


def recognises(path: Path, head: str) -> bool:
    """Tell whether one of a file's first lines is a KITTI row, with at most one damaged number."""
    for line in head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]:
        row = _ROW.fullmatch(line.strip())
        if row and len(re.findall(r"\s-?\d", row["values"])) >= _VALUE_COUNT - 1:
            return True
    return False


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of the file's one photo, or of every frame of its sequence."""
    boxes = defaultdict(list)
    for frame, box, _ in _rows(path):
        boxes[frame].append(box)
    if None in boxes or not boxes:
        name, photo = pictures.photo_of(path, f"image_2/{path.stem}.png")  # the left camera is labelled
        yield ImageLabels(name, photo, boxes[None])
        return
    last = max(frame for frame in boxes if frame is not None)
    for frame in range(last + 1):
        name = _frame_name(path, frame)
        yield ImageLabels(name, pictures.find(path, name), boxes[frame])


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add the detections of one photo, or of a sequence, to `builder`."""
    photo_name = builder.default_name or path.stem
    for frame, box, score in _rows(path):
        name = photo_name if frame is None else _frame_name(path, frame)
        builder.add(builder.picture(name), box.corners, score, box.label)


def _frame_name(path: Path, frame: int) -> str:
    return f"image_02/{path.stem}/{frame:06}.png"


def _rows(path: Path) -> Iterator[tuple[int | None, Box, float | None]]:
    """Yield each row's frame, box and score. The frame and the score are None where it has none."""
    for line, text in read_lines(path):
        if text.startswith("#"):
            continue
        with reading(path, line):
            row = _ROW.fullmatch(text)
            if not row:
                raise ValueError("is not a class and 14 numbers, as KITTI's rows are")
            values = [fields.number(cell) for cell in row["values"].split()]
            frame = None if row["frame"] is None else fields.frame_index(row["frame"])
            fields.check_length(frame or 0)
        _truncated, occluded, _alpha, left, top, right, bottom, *_ = values
        box = Box(row["label"], (left, top, right, bottom), visibility=_VISIBILITY.get(occluded, 1))
        yield frame, box, values[-1] if len(values) > _VALUE_COUNT else None
