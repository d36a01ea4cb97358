"""The files of the Caltech Pedestrian data set, one to a video.

Labels are a `.vbb`, as a MATLAB struct or in the toolbox's text form. Results are rows of
`frame, left, top, width, height, score`, with frames from 1.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import from_xywh, visible_fraction
from seewhy.boxes.datasets.formats import matlab
from seewhy.boxes.datasets.number_rows import read_number_rows
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.datasets.result_rows import result_rows, with_frame_numbers
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_bytes, read_head, read_lines

_TEXT_HEADER = re.compile(r"\s*%\s*vbb version")
_ASSIGNMENT = re.compile(r"\b(\w{1,9}) ?=('[^']*'|\[[^\]]*\]?|\S+)")
# The greatest visible fraction that the subset "partial" holds.
_BARELY_OCCLUDED = 0.9999
# A visible fraction between the subsets "partial" and "unoccluded", which neither holds.
_NEITHER_SUBSET = 1 - 1e-7

_Xywh = tuple[float, float, float, float]


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file is named `.vbb`, or has the header of the text form."""
    return path.suffix.lower() == ".vbb" or bool(_TEXT_HEADER.match(head))


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of every frame of the file's video, which is the `.seq` of the same name."""
    with reading(path):
        is_text = _TEXT_HEADER.match(read_head(path))
        frame_count, boxes = _read_text_form(path) if is_text else _read_struct(path)
        fields.check_length(frame_count)
    is_in_set = re.fullmatch(r"set\d\d", path.parent.name)
    name = f"{path.parent.name}/{path.stem}.seq" if is_in_set else f"{path.stem}.seq"
    video = pictures.find(path, name)
    for frame in range(frame_count):
        yield ImageLabels(name, video, boxes.get(frame, []), frame=frame, caltech=True)


def _read_struct(path: Path) -> tuple[int, dict[int, list[Box]]]:
    """Return the number of frames in a MAT-file, and the boxes by frame."""
    (annotation,) = matlab.read_variable(read_bytes(path), "A")
    labels = dict(enumerate(annotation["objLbl"], 1))
    boxes = defaultdict(list)
    for frame, objects in enumerate(annotation["objLists"]):
        for entry in objects:
            label = labels.get(entry["id"][0])
            if not isinstance(label, str):
                raise ValueError(f"has an object with no label in frame {frame + 1}")
            full = fields.four_numbers(entry["pos"])
            visible = fields.four_numbers(entry.get("posv") or [0, 0, 0, 0])
            boxes[frame].append(_box(label, full, visible))
    return len(annotation["objLists"]), boxes


def _read_text_form(path: Path) -> tuple[int, dict[int, list[Box]]]:
    """Return the number of frames in a text file, and the boxes by frame.

    Each object is a line `lbl='person' str=1 end=9`, and then `pos =[…]`, `posv=[…]` and `occl=[…]`.
    """
    frame_count = 0
    boxes = defaultdict(list)
    track: dict[str, str] = {}
    for line, text in read_lines(path):
        with reading(path, line):
            values = {key: value.strip("'[]") for key, value in _ASSIGNMENT.findall(text)}
            track = values if "lbl" in values else track | values
            if "nFrame" in values:
                frame_count = fields.frame_index(values["nFrame"])
            elif "occl" in values:  # the object's last line
                start = fields.frame_index(track["str"], first=1)
                full = _matrix_rows(track["pos"])
                visible = _matrix_rows(track["posv"])
                if not len(full) == len(visible) == len(track["occl"].split()) <= frame_count - start:
                    raise ValueError("ends an object whose pos, posv, occl and nFrame do not agree")
                for index in range(len(full)):
                    boxes[start + index].append(_box(track["lbl"], full[index], visible[index]))
                track = {}
    if "lbl" in track:
        raise ValueError("is cut short within its last object")
    return frame_count, boxes


def _matrix_rows(matrix: str) -> list[_Xywh]:
    return [fields.four_numbers(row.split()) for row in matrix.split(";") if row.strip()]


def _box(label: str, full: _Xywh, visible: _Xywh) -> Box:
    """Make a box whose visibility follows `dbEval.m`, which disregards the flag `occl`.

    Only a person with no visible box is unoccluded. One whose visible box is the full one is partly
    occluded, and one whose visible box is larger is neither.
    """
    _, _, full_width, full_height = full
    _, _, visible_width, visible_height = visible
    if not any(visible):
        visibility = 1.0
    elif visible_width * visible_height > full_width * full_height:
        visibility = _NEITHER_SUBSET
    else:
        visibility = min(visible_fraction(from_xywh(*full), from_xywh(*visible)), _BARELY_OCCLUDED)
    return Box(label, from_xywh(*full), visibility=visibility)


def is_one_frame(path: Path) -> bool:
    """Tell whether a results file is named like `V000/I00029.txt`, whose rows lack the frame."""
    return bool(re.fullmatch(r"I\d{5}", path.stem))


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add the detections of one video, or of one frame, to `builder`."""
    if is_one_frame(path):
        folder = path.absolute().parent
        picture = builder.picture(f"{folder.parent.name}/{folder.name}", int(path.stem.removeprefix("I")))
        for _, (left, top, width, height, score, *_) in read_number_rows(path, 5):
            builder.add(picture, from_xywh(left, top, width, height), score)
        return
    for line, row in read_number_rows(path, 6):
        with reading(path, line):
            if len(row) > 6:
                raise ValueError(f"has {len(row)} numbers, where the first row has 6")
            frame, left, top, width, height, score = row
            picture = builder.picture("", fields.frame_index(frame, first=1))
            builder.add(picture, from_xywh(left, top, width, height), score)


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """Yield the rows of each frame of one video, or of each photo."""
    for frame, detections in with_frame_numbers(results, "Caltech"):
        lines = []
        for row in result_rows(detections, xywh=True):
            left, top, width, height = row.box
            lines.append(f"{frame},{left},{top},{width},{height},{row.score:f}\n")
        yield "".join(lines)
