"""A row for each box, under a header or as flat JSON objects.

Detections: ours, supervision's sinks, Ultralytics' tables and Roboflow's answers. Labels: Open Images, and
the tables of Roboflow and TensorFlow.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Corners, Sheet, corners_about, corners_round, in_pixels
from seewhy.boxes.datasets.found import Collector, rounded, track_ids
from seewhy.boxes.datasets.pictures import Pictures, as_photo_name, picture_size
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.records import Records
from seewhy.runtime.tables import column_name, csv_line, file_cell, find_header, read_table

# Each in order of preference.
_FILE = (
    *("file", "file_name", "filename", "image", "image_name", "image_path", "file_path", "path"),
    *("imageid", "image_id"),
)
_FRAME = ("frame", "frame_index", "frame_idx", "frame_number", "frame_num", "frame_id")
_CORNERS = [
    (f"{axis}{index}", f"{axis}{end}", f"{axis}_{end}")
    for index, end in ((1, "min"), (2, "max"))
    for axis in "xy"
]
_SCORE = ("score", "confidence", "conf")
_CLASS = (
    *("class_name", "classname", "category_name", "label_name", "labelname", "label", "category", "class"),
    *("class_id", "cls", "category_id"),
)
_KEY_COLUMNS = (*_FILE, *_CORNERS[0], "box")
_GROUP = ("isgroupof", "is_group_of")
_MARKS = dict.fromkeys(_GROUP, "IsGroupOf") | {
    "iscrowd": "iscrowd",
    "ignore": "ignore",
    "difficult": "difficult",
}
# Person, Man, Woman, Boy and Girl.
_OPEN_IMAGES_PEOPLE = {"/m/01g317", "/m/04yx4", "/m/03bt1vf", "/m/01bl7v", "/m/05r655"}

_CORNER_IN_A_CELL = re.compile(r"""[xy][1-4]["']?\s*:\s*([^,}]+)""")


class _Columns(NamedTuple):
    file: str
    frame: str
    corners: tuple[str, ...]
    score: str
    classes: tuple[str, ...]


@lru_cache(64)
def _columns(names: tuple[str, ...]) -> _Columns:
    """The names under which a row keeps each thing; "" where it has none."""

    def first(choices: Iterable[str]) -> str:
        return next((name for name in choices if name in names), "")

    classes = ("name", *_CLASS) if "class" in names and first(_SCORE) else _CLASS  # as Ultralytics has them
    present = tuple(name for name in classes if name in names)
    return _Columns(first(_FILE), first(_FRAME), tuple(map(first, _CORNERS)), first(_SCORE), present)


def _header(head: str) -> tuple[str, ...]:
    header = find_header(head, _KEY_COLUMNS)
    return tuple(header[2]) if header else ()


def _is_blank(value: Any) -> bool:
    return value is None or value in ("", "None")


def _label(row: Mapping[str, Any], columns: _Columns) -> str:
    values = (row[name] for name in columns.classes if not _is_blank(row[name]))
    label = str(next(values, "")).strip().removesuffix(".0")  # pandas writes 3.0 in a column that has a gap
    return "person" if label in _OPEN_IMAGES_PEOPLE else label


def _corners(row: Mapping[str, Any], columns: _Columns) -> Corners | None:
    """None for a row that only lists its picture."""
    if all(columns.corners):
        values = [row[name] for name in columns.corners]
        return None if all(map(_is_blank, values)) else fields.four_numbers(values)
    if "box" in row:  # two corners, or the four of a turned box; in a table, as the text of a dictionary
        box = row["box"]
        values = _CORNER_IN_A_CELL.findall(box) if isinstance(box, str) else list(box.values())
        return corners_round([fields.number(value) for value in values])
    if "x" in row and "width" in row:  # Roboflow gives the centre
        return corners_about(*fields.four_numbers([row[name] for name in ("x", "y", "width", "height")]))
    raise KeyError(_CORNERS[columns.corners.index("")][0])


def _as_row(names: list[str], cells: list[str]) -> dict[str, str]:
    if len(cells) > len(names):
        raise ValueError(f"has {len(cells)} cells under {len(names)} headers")
    return dict(zip(names[::-1], cells[::-1], strict=True))


def recognises(path: Path, head: str) -> bool:
    """Boxes without scores. Open Images gives its labels a confidence, which is always 1."""
    columns = _columns(names := _header(head))
    return (
        bool(columns.file)
        and all(columns.corners)
        and (not columns.score or not set(names).isdisjoint(_GROUP))
    )


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    table = read_table(path, _KEY_COLUMNS)
    columns = _columns(tuple(table.columns))
    boxes: dict[str, list[Box]] = defaultdict(list)
    sizes = {}
    with Records(path) as records:
        for line, cells in table.rows:
            with records.one(line):
                row = _as_row(table.columns, cells)
                name = as_photo_name(fields.file_name(row[columns.file]))
                corners = _corners(row, columns)
                if not corners and name != row[columns.file].replace("\\", "/").removeprefix("./"):
                    raise ValueError("has neither a box nor a photo's name")
                if corners and columns.classes and not _label(row, columns):
                    raise ValueError("has a box without a class")
                sizes[name] = fields.size(row.get("width"), row.get("height"))
                mark = next((mark for key, mark in _MARKS.items() if fields.flag(row.get(key))), "")
                boxes[name] += [Box(_label(row, columns) or "person", corners, mark)] if corners else []
    is_shares = all(max(box.corners) <= fields.MOST_SHARE for each in boxes.values() for box in each)
    unsized = []
    for name, own in boxes.items():
        photo = pictures.find(path, name)
        size = sizes[name]
        if not is_shares:
            yield Sheet(name, photo, own, size)
        elif size := size or picture_size(photo):
            yield Sheet(
                name, photo, [box._replace(corners=in_pixels(box.corners, *size)) for box in own], size
            )
        else:
            unsized.append(name)
    if unsized and len(unsized) == len(boxes):
        raise BadFile(
            path, f"gives boxes as shares of their photos, and none is nearby, such as {unsized[0]}"
        )
    if unsized:  # most people have only a few of Open Images' photos
        log.info("%s: photos that are not nearby to give their size, left out: %d", path, len(unsized))


def recognises_results(head: str) -> bool:
    if head.startswith(("[", "{")):
        return '"bbox"' not in head and bool(re.search(r'"(x_?min|x1|predictions)"\s*:', head))
    columns = _columns(names := _header(head))
    return bool(columns.file) or all(columns.corners) or "box" in names


def read_results(path: Path, found: Collector, is_json: bool) -> None:
    found.may_be_shares = True
    with Records(path) as records:
        if is_json:
            for index, entry in enumerate(_json_rows(path)):
                with records.one(part=f"detection [{index}]"):
                    _add({column_name(key): value for key, value in entry.items()}, found)
            return
        table = read_table(path, _KEY_COLUMNS)
        columns = _columns(tuple(table.columns))
        lacking = (
            []
            if "box" in table.columns
            else [a[0] for a, b in zip(_CORNERS, columns.corners, strict=True) if not b]
        )
        if lacking := lacking + ["score"] * (not columns.score):
            raise BadFile(path, f"has no column {lacking[0]}; it needs file, x1, y1, x2, y2 and score")
        for line, cells in table.rows:
            with records.one(line):
                _add(_as_row(table.columns, cells), found)


def _json_rows(path: Path) -> list[Any]:
    document = read_json(path)
    rows = document.get("predictions") if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise BadFile(path, "is not a list of detections")
    return rows


def _add(row: Mapping[str, Any], found: Collector) -> None:
    columns = _columns(tuple(row))
    name, frame, score = (
        row.get(key) if key else None for key in (columns.file, columns.frame, columns.score)
    )
    frame = None if _is_blank(frame) else fields.frame_index(frame)
    corners = _corners(row, columns)
    score = None if _is_blank(score) else fields.number(score)
    if columns.file == "image_id":
        rows = found.picture("", frame, fields.identifier(name))
    else:
        rows = found.picture(fields.file_name(name) if columns.file else "", frame)
    found.has_category_ids = columns.classes == ("category_id",)
    if corners:
        found.add(rows, corners, score, _label(row, columns))


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """There is a column `id` if the first result was tracked, and `class` if it names classes."""
    header = "file,frame,time,x1,y1,x2,y2,score"
    tracked = None
    named = False
    for result in results:
        found = result.detections
        if tracked is None:
            tracked = found.tracker_id is not None
            named = found.class_name is not None
            yield header + ",id" * tracked + ",class" * named + "\n"
        picture = file_cell(result.file), result.frame, None if result.time is None else round(result.time, 6)
        rows = zip(rounded(found, xywh=False), track_ids(found), found.classes.tolist(), strict=True)
        yield "".join(
            csv_line([*picture, *box, f"{score:f}", *[track] * tracked, *[file_cell(name)] * named])
            for (box, score), track, name in rows
        )
    if tracked is None:
        yield header + "\n"
