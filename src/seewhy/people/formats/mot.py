"""MOTChallenge: `frame, id, left, top, width, height, flag or score, ...`, with frames from 1."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from seewhy.media.finding import is_video
from seewhy.people.boxes import FrameResult
from seewhy.people.formats import fields
from seewhy.people.formats.found import Collector, numbered
from seewhy.people.formats.pictures import Pictures
from seewhy.people.formats.sheets import Box, Sheet, corners_of
from seewhy.runtime.text import read_lines

# Since MOT16 the eighth of nine columns is a class. Its scorer neither counts nor punishes these:
# a person on a vehicle, a static person, a distractor, a reflection and a crowd.
_CLASSES = {1: "pedestrian", 2: "ignore", 7: "ignore", 8: "ignore", 12: "ignore", 13: "ignore"}


def recognises(path: Path, head: str) -> bool:
    """Ground truth only: detections have no track ids."""
    row = fields.first_numbers(head)
    is_named_truth = "gt" in (*re.split(r"[\W_]", path.stem.lower()), path.parent.name)
    return len(row) >= 6 and row[0] % 1 == row[1] % 1 == 0 and (is_named_truth or row[1] >= 0)


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    names = path.with_name("labels.txt")
    classes = dict(enumerate((name for _, name in read_lines(names)), 1)) if names.is_file() else _CLASSES
    boxes = defaultdict(list)
    for line, row in fields.number_rows(path, 6):
        with fields.reading(path, line):
            boxes[fields.frame_index(row[0], 1)].append(_box(row, classes))
    folder = path.parent.parent if path.parent.name == "gt" else path.parent
    videos = [each for each in pictures.files if is_video(each) and each.parent == folder]
    video = videos[0] if videos else None
    for index in range(max(boxes, default=-1) + 1):
        yield Sheet(video.name if video else folder.name, video, boxes[index], None, index, index + 1)


def _box(row: list[float], classes: dict[int, str]) -> Box:
    corners = corners_of(*row[2:6])
    if row[6:7] == [0]:
        return Box("ignore", corners)
    if len(row) == 9 and row[7] >= 1:  # ten columns end in world coordinates
        return Box(classes.get(int(row[7]), f"{row[7]:g}"), corners, visibility=row[8] if row[8] >= 0 else 1)
    return Box("pedestrian", corners)


def read_results(path: Path) -> list[FrameResult]:
    found = Collector()
    for line, row in fields.number_rows(path, 7):
        with fields.reading(path, line):
            found.picture("", fields.frame_index(row[0], 1)).extend((*corners_of(*row[2:6]), row[6]))
    return found.results()


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    for frame, detections in numbered(results, "MOT"):
        rows = fields.rounded(detections, xywh=True)
        yield "".join(f"{frame},-1,{x},{y},{w},{h},{score:f},-1,-1,-1\n" for (x, y, w, h), score in rows)
