"""Tables with a row for each box, as CSV under a header or as flat JSON objects.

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
from seewhy.boxes.datasets.corners import Corners, from_centre, from_outline, in_pixels
from seewhy.boxes.datasets.pictures import PictureLocator, as_photo_name, picture_size
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.datasets.result_rows import result_rows
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.records import Records
from seewhy.runtime.tables import column_name, csv_line, file_cell, find_header, read_table

# The names that each column may have, in order of preference.
_FILE = (
    *("file", "file_name", "filename", "image", "image_name", "image_path", "file_path", "path"),
    *("imageid", "image_id"),
)
_FRAME = ("frame", "frame_index", "frame_idx", "frame_number", "frame_num", "frame_id")
_CORNERS = {
    "x1": ("x1", "xmin", "x_min"),
    "y1": ("y1", "ymin", "y_min"),
    "x2": ("x2", "xmax", "x_max"),
    "y2": ("y2", "ymax", "y_max"),
}
_SCORE = ("score", "confidence", "conf")
_CLASS = (
    *("class_name", "classname", "category_name", "label_name", "labelname", "label", "category", "class"),
    *("class_id", "cls", "category_id"),
)
_OPEN_IMAGES_GROUP = ("isgroupof", "is_group_of")

# The header is the first row that has one of these.
_KEY_COLUMNS = (*_FILE, *_CORNERS["x1"], "box")
# The columns that make a box an ignore region, each with its name in messages.
_IGNORE_FLAGS = {
    **dict.fromkeys(_OPEN_IMAGES_GROUP, "IsGroupOf"),
    "iscrowd": "iscrowd",
    "ignore": "ignore",
    "difficult": "difficult",
}
# Person, Man, Woman, Boy and Girl.
_OPEN_IMAGES_PEOPLE = {"/m/01g317", "/m/04yx4", "/m/03bt1vf", "/m/01bl7v", "/m/05r655"}
# A coordinate in the text of a dictionary, such as {'x1': 10, 'y1': 20}.
_CORNER_IN_A_CELL = re.compile(r"""[xy][1-4]["']?\s*:\s*([^,}]+)""")

_WRITTEN_HEADER = ("file", "frame", "time", "x1", "y1", "x2", "y2", "score")


class _BoxColumns(NamedTuple):
    """The name of the column that holds each value in one table, or "" where it has none."""

    file: str
    frame: str
    corners: tuple[str, ...]  #: of x1, y1, x2 and y2
    score: str
    classes: tuple[str, ...]  #: all that may hold a class, the best first

    def first_missing_corner(self) -> str | None:
        """Return the usual name of the first corner that has no column, or None if all have one."""
        return next((usual for usual, own in zip(_CORNERS, self.corners, strict=True) if not own), None)


@lru_cache(64)
def _find_columns(names: tuple[str, ...]) -> _BoxColumns:
    def first(choices: Iterable[str]) -> str:
        return next((name for name in choices if name in names), "")

    # In Ultralytics' tables, `class` is a number and `name` is the name of that class.
    is_ultralytics = "class" in names and bool(first(_SCORE))
    class_choices = ("name", *_CLASS) if is_ultralytics else _CLASS
    return _BoxColumns(
        file=first(_FILE),
        frame=first(_FRAME),
        corners=tuple(first(choices) for choices in _CORNERS.values()),
        score=first(_SCORE),
        classes=tuple(name for name in class_choices if name in names),
    )


def _header_names(head: str) -> tuple[str, ...]:
    header = find_header(head, _KEY_COLUMNS)
    return tuple(header.columns) if header else ()


def _is_blank(value: Any) -> bool:
    return value is None or value in ("", "None")


def _as_row(names: list[str], cells: list[str]) -> dict[str, str]:
    """Key a row's cells by column. Of two columns with one name, the first counts."""
    if len(cells) > len(names):
        raise ValueError(f"has {len(cells)} cells under {len(names)} headers")
    return dict(zip(reversed(names), reversed(cells), strict=True))


def _label(row: Mapping[str, Any], columns: _BoxColumns) -> str:
    values = (row[name] for name in columns.classes if not _is_blank(row[name]))
    label = str(next(values, "")).strip().removesuffix(".0")  # pandas writes 3.0 in a column that has a gap
    return "person" if label in _OPEN_IMAGES_PEOPLE else label


def _corners(row: Mapping[str, Any], columns: _BoxColumns) -> Corners | None:
    """Return a row's box, or None for a row that only lists its picture."""
    if all(columns.corners):
        values = [row[name] for name in columns.corners]
        return None if all(map(_is_blank, values)) else fields.four_numbers(values)
    if "box" in row:  # two corners, or the four of a rotated box
        box = row["box"]
        values = _CORNER_IN_A_CELL.findall(box) if isinstance(box, str) else list(box.values())
        return from_outline([fields.number(value) for value in values])
    if "x" in row and "width" in row:  # Roboflow gives the centre
        return from_centre(*fields.four_numbers([row[name] for name in ("x", "y", "width", "height")]))
    raise KeyError(columns.first_missing_corner())


def recognises(path: Path, head: str) -> bool:
    """Tell whether a table has boxes without scores. Open Images' labels have a confidence, always 1."""
    names = _header_names(head)
    columns = _find_columns(names)
    is_open_images = any(name in names for name in _OPEN_IMAGES_GROUP)
    return bool(columns.file) and all(columns.corners) and (not columns.score or is_open_images)


def read(path: Path, pictures: PictureLocator) -> list[ImageLabels]:
    """Read the labels of every photo in a table, whose boxes are in pixels or are all normalised."""
    table = read_table(path, _KEY_COLUMNS)
    columns = _find_columns(tuple(table.columns))
    boxes: dict[str, list[Box]] = defaultdict(list)
    sizes = {}
    with Records(path) as records:
        for line, cells in table.rows:
            with records.one(line):
                row = _as_row(table.columns, cells)
                name = as_photo_name(fields.file_name(row[columns.file]))
                row_boxes = _labelled_boxes(row, columns, name)
                sizes[name] = fields.size(row.get("width"), row.get("height"))
                boxes[name] += row_boxes
    images = [ImageLabels(name, pictures.find(path, name), boxes[name], sizes[name]) for name in boxes]
    is_normalised = all(max(box.corners) <= fields.MAX_NORMALISED for image in images for box in image.boxes)
    return _scaled_to_pixels(images, path) if is_normalised else images


def _labelled_boxes(row: Mapping[str, Any], columns: _BoxColumns, photo_name: str) -> list[Box]:
    """Return the one box of a row of labels, or none if the row only lists its photo."""
    corners = _corners(row, columns)
    if not corners:
        had_suffix = photo_name == row[columns.file].replace("\\", "/").removeprefix("./")
        if not had_suffix:  # text without a photo's suffix may be a remark under the table
            raise ValueError("has neither a box nor a photo's name")
        return []
    label = _label(row, columns)
    if columns.classes and not label:
        raise ValueError("has a box without a class")
    ignore_flag = next((name for key, name in _IGNORE_FLAGS.items() if fields.flag(row.get(key))), "")
    return [Box(label or "person", corners, ignore_flag)]


def _scaled_to_pixels(images: list[ImageLabels], path: Path) -> list[ImageLabels]:
    """Scale normalised boxes by their photos' sizes. Photos whose size is not known are left out."""
    scaled = []
    for image in images:
        size = image.size or picture_size(image.path)
        if size:
            boxes = [box._replace(corners=in_pixels(box.corners, *size)) for box in image.boxes]
            scaled.append(ImageLabels(image.name, image.path, boxes, size))
    if images and not scaled:
        raise BadFile(
            path, f"gives boxes as shares of their photos, and none is nearby, such as {images[0].name}"
        )
    if len(scaled) < len(images):  # most people have only a few of Open Images' photos
        note = "%s: photos that are not nearby to give their size, left out: %d"
        log.info(note, path, len(images) - len(scaled))
    return scaled


def recognises_results(head: str) -> bool:
    """Tell whether a file's first characters are those of a table of detections, as JSON or as CSV."""
    if head.startswith(("[", "{")):
        return '"bbox"' not in head and bool(re.search(r'"(x_?min|x1|predictions)"\s*:', head))
    names = _header_names(head)
    columns = _find_columns(names)
    return bool(columns.file) or all(columns.corners) or "box" in names


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add the detections in a CSV or TSV file to `builder`."""
    builder.may_be_normalised = True
    table = read_table(path, _KEY_COLUMNS)
    columns = _find_columns(tuple(table.columns))
    missing = None if "box" in table.columns else columns.first_missing_corner()
    if not missing and not columns.score:
        missing = "score"
    if missing:
        raise BadFile(path, f"has no column {missing}; it needs file, x1, y1, x2, y2 and score")
    with Records(path) as records:
        for line, cells in table.rows:
            with records.one(line):
                _add_detection(_as_row(table.columns, cells), builder)


def read_json_results(path: Path, builder: ResultsBuilder) -> None:
    """Add the detections in a JSON list, or under Roboflow's key `predictions`, to `builder`."""
    builder.may_be_normalised = True
    document = read_json(path)
    entries = document.get("predictions") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise BadFile(path, "is not a list of detections")
    with Records(path) as records:
        for index, entry in enumerate(entries):
            with records.one(part=f"detection [{index}]"):
                _add_detection({column_name(key): value for key, value in entry.items()}, builder)


def _add_detection(row: Mapping[str, Any], builder: ResultsBuilder) -> None:
    columns = _find_columns(tuple(row))
    frame = None
    if columns.frame and not _is_blank(row[columns.frame]):
        frame = fields.frame_index(row[columns.frame])
    corners = _corners(row, columns)
    score = None
    if columns.score and not _is_blank(row[columns.score]):
        score = fields.number(row[columns.score])
    if columns.file == "image_id":
        picture = builder.picture("", frame, fields.identifier(row["image_id"]))
    else:
        picture = builder.picture(fields.file_name(row[columns.file]) if columns.file else "", frame)
    builder.has_category_ids = columns.classes == ("category_id",)
    if corners:
        builder.add(picture, corners, score, _label(row, columns))


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """Yield a CSV header, and then the rows of each result.

    There is a column `id` if the first result was tracked, and a column `class` if it names classes.
    """
    header: list[str] = []
    for result in results:
        if not header:
            header = list(_WRITTEN_HEADER)
            if result.detections.tracker_id is not None:
                header.append("id")
            if result.detections.class_name is not None:
                header.append("class")
            yield csv_line(header)
        time = None if result.time is None else round(result.time, 6)
        picture_cells = [file_cell(result.file), result.frame, time]
        lines = []
        for row in result_rows(result.detections, xywh=False):
            cells = [*picture_cells, *row.box, f"{row.score:f}"]
            if "id" in header:
                cells.append(row.track_id)
            if "class" in header:
                cells.append(file_cell(row.class_name))
            lines.append(csv_line(cells))
        yield "".join(lines)
    if not header:
        yield csv_line(_WRITTEN_HEADER)
