"""Caltech's files, one to a video.

Labels are a `.vbb`, as a MATLAB struct or in the toolbox's text form. Results are rows of
`frame, left, top, width, height, score`, with frames from 1.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Corners, Sheet, corners_of, visible_share
from seewhy.boxes.datasets.formats import matlab
from seewhy.boxes.datasets.found import Collector, numbered, rounded
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_bytes, read_head, read_lines

_TEXT_HEADER = re.compile(r"\s*%\s*vbb version")
_PAIR = re.compile(r"\b(\w{1,9}) ?=('[^']*'|\[[^\]]*\]?|\S+)")


def recognises(path: Path, head: str) -> bool:
    return path.suffix.lower() == ".vbb" or bool(_TEXT_HEADER.match(head))


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    with reading(path):
        count, boxes = _from_text(path) if _TEXT_HEADER.match(read_head(path)) else _from_struct(path)
        fields.check_length(count)
    in_set = re.fullmatch(r"set\d\d", path.parent.name)
    name = f"{path.parent.name}/{path.stem}.seq" if in_set else f"{path.stem}.seq"
    video = pictures.find(path, name)
    for frame in range(count):
        yield Sheet(name, video, boxes.get(frame, []), frame=frame, caltech=True)


def _from_struct(path: Path) -> tuple[int, dict[int, list[Box]]]:
    (annotation,) = matlab.read_variable(read_bytes(path), "A")
    labels = dict(enumerate(annotation["objLbl"], 1))
    boxes = defaultdict(list)
    for frame, objects in enumerate(annotation["objLists"]):
        for each in objects:
            if not isinstance(label := labels.get(each["id"][0]), str):
                raise ValueError(f"has an object with no label in frame {frame + 1}")
            full = fields.four_numbers(each["pos"])
            visible = fields.four_numbers(each.get("posv") or [0] * 4)
            boxes[frame].append(_box(label, full, visible))
    return len(annotation["objLists"]), boxes


def _from_text(path: Path) -> tuple[int, dict[int, list[Box]]]:
    """Each object is a line `lbl='person' str=1 end=9`, then `pos =[…]`, `posv=[…]` and `occl=[…]`."""
    count = 0
    boxes = defaultdict(list)
    track: dict[str, str] = {}
    for line, text in read_lines(path):
        with reading(path, line):
            pairs = {key: value.strip("'[]") for key, value in _PAIR.findall(text)}
            track = pairs if "lbl" in pairs else track | pairs
            if "nFrame" in pairs:
                count = fields.frame_index(pairs["nFrame"])
            elif "occl" in pairs:
                start = fields.frame_index(track["str"], 1)
                flags = track["occl"].split()
                full, visible = (_rows(track[key]) for key in ("pos", "posv"))
                if not len(full) == len(visible) == len(flags) <= count - start:
                    raise ValueError("ends an object whose pos, posv, occl and nFrame do not agree")
                for index in range(len(flags)):
                    boxes[start + index].append(_box(track["lbl"], full[index], visible[index]))
                track = {}
    if "lbl" in track:
        raise ValueError("is cut short within its last object")
    return count, boxes


def _rows(matrix: str) -> list[Corners]:
    return [fields.four_numbers(row.split()) for row in matrix.split(";") if row.strip()]


def _box(label: str, full: Corners, visible: Corners) -> Box:
    """As in `dbEval.m`, the flag `occl` has no say: only a person with no visible box is unoccluded.

    One whose visible box is the full one is partly occluded, and one whose is larger is neither.
    """
    share = 1.0
    if any(visible) and visible[2] * visible[3] > full[2] * full[3]:
        share = 1 - 1e-7
    elif any(visible):
        share = min(visible_share(corners_of(*full), corners_of(*visible)), 0.9999)
    return Box(label, corners_of(*full), visibility=share)


def is_one_frame(path: Path) -> bool:
    """Whether a results file is named like `V000/I00029.txt`, whose rows lack the frame."""
    return bool(re.fullmatch(r"I\d{5}", path.stem))


def read_results(path: Path, found: Collector) -> None:
    if is_one_frame(path):
        rows = found.picture(
            f"{path.absolute().parent.parent.name}/{path.absolute().parent.name}", int(path.stem[1:])
        )
        for _, row in fields.number_rows(path, 5):
            found.add(rows, corners_of(*row[:4]), row[4])
        return
    for line, row in fields.number_rows(path, 6):
        with reading(path, line):
            if len(row) > 6:
                raise ValueError(f"has {len(row)} numbers, where the first row has 6")
            found.add(found.picture("", fields.frame_index(row[0], 1)), corners_of(*row[1:5]), row[5])


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    for frame, detections in numbered(results, "Caltech"):
        rows = rounded(detections, xywh=True)
        yield "".join(f"{frame},{x},{y},{w},{h},{score:f}\n" for (x, y, w, h), score in rows)
