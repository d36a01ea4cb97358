"""YOLO: a text file for each photo, `class x y width height`, with the centre and size as shares of it.

Ultralytics also writes outlines and turned boxes, as points in place of the box; joints after the box; and at
the end of a row a score, and then a track's id.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from math import prod
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import (
    Box,
    Corners,
    Numbering,
    Sheet,
    Skip,
    corners_of,
    corners_round,
    in_pixels,
)
from seewhy.boxes.datasets.found import Collector
from seewhy.boxes.datasets.pictures import Pictures, children, stem
from seewhy.media.finding import is_image
from seewhy.media.images import image_header
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.paths import common_folder
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines, read_text

_LEAST_SHARE = -0.5
_MAX_YAML_BYTES = 1 << 20
_NAME_LISTS = ("classes.txt", "_classes.txt", "_darknet.labels")
_YAML = (".yaml", ".yml")
_COCO_JOINTS = 17
_SAMPLE = 100  # of files, and of rows


@dataclass(frozen=True)
class _Layout:
    """What the rows of one folder mean."""

    names: dict[int, str]
    joints: int  #: how many numbers after a box are its joints; 0 if that is not known
    tracked: bool  #: whether a row that ends in 1 ends in a track's id


def recognises(path: Path, head: str) -> bool:
    row = fields.first_numbers(head)
    return len(row) == 5 or (len(row) > 5 and max(row[1:5]) <= fields.MOST_SHARE)


def is_settings(path: Path) -> bool:
    """Whether a file describes the data set round it: `data.yaml`, `obj.names` and the like."""
    return path.suffix.lower() in (*_YAML, ".names", ".data") or path.name.lower() in _NAME_LISTS


def folder_of(settings: Path) -> Path:
    """The folder of the data set: that of its settings, unless a `data.yaml` points out of it."""
    if settings.suffix.lower() not in _YAML:
        return settings.parent
    document = _read_yaml(settings)
    root = settings.parent / (path if isinstance(path := document.get("path"), str) else "")
    splits = [document.get(split) for split in ("train", "val")]
    places = [os.path.normpath(root / split) for split in splits if isinstance(split, str)]
    places = [place for place in places if os.path.exists(place)]  # noqa: PTH110 (Path's own may raise)
    if all(Path(place).is_relative_to(settings.parent) for place in places):
        return settings.parent
    common = common_folder(places) or Path(places[0])
    return next((each.parent for each in (common, *common.parents) if each.name == "images"), common)


def read_all(files: Sequence[Path], pictures: Pictures, skip: Skip) -> Iterator[Sheet]:
    """The labelled photos, and as background those that lie among them with no label file."""

    @cache
    def layout_of(folder: Path) -> tuple[_Layout, Numbering]:
        nearby = (file for above in (folder, *folder.parents[:3]) for file in children(above))
        layout = _layout(folder, files, chain([pictures.entry], nearby), is_results=False)
        return layout, Numbering([layout.names.get(index, "") for index in range(len(layout.names))])

    seen: set[Path] = set()
    for file in files:
        layout, numbering = layout_of(file.parent)
        name, photo = pictures.described_by(file)
        try:
            if photo in seen:
                raise BadFile(
                    file, f"labels {photo}, as an earlier file does; name the folder of one of them"
                )
            seen.update([photo] if photo else [])
            rows = list(_rows(file, layout))
            if not photo:
                raise BadFile(file, "has no photo of its name nearby, and YOLO boxes need the photo's size")
            header = image_header(photo)
            boxes = [Box(label, in_pixels(shares, header.width, header.height)) for label, shares, _ in rows]
            yield Sheet(name, photo, boxes, numbering=numbering)
        except BadFile as error:
            skip(error)
    folders = {photo.parent for photo in seen} if pictures.root.is_dir() else ()
    if missing := sorted(
        photo for each in folders for photo in children(each) if is_image(photo) and photo not in seen
    ):
        note = (
            "photos with no label file, taken as background: %d (the first is %s). Anyone in them would be "
        )
        log.warning(note + "learned as background: label them or move them away", len(missing), missing[0])
    yield from (Sheet(photo.name, photo) for photo in missing)


def read_results(files: Sequence[Path], root: Path, found: Collector) -> None:
    """What `save_txt` writes: `a.txt` for a photo, and `clip_1.txt` for the first frame of a video."""
    found.may_be_shares = True
    videos = {stem(name): name for name in found.context.videos}
    layout_of = cache(
        lambda folder: _layout(folder, files, children(folder) + children(root), is_results=True)
    )
    for file in files:
        video, _, number = file.stem.rpartition("_")
        if number.isdecimal() and (len(number) < 10 and stem(video) in videos):
            with reading(file):
                rows = found.picture(videos[stem(video)], fields.frame_index(number, 1))
        else:
            rows = found.picture(file.relative_to(root).with_suffix("").as_posix())
        for label, shares, score in _rows(file, layout_of(file.parent)):
            found.add(rows, shares, score, label)


def _rows(file: Path, layout: _Layout) -> Iterator[tuple[str, Corners, float | None]]:
    """Each row's class, its corners as shares of the photo, and its score."""
    for line, (index, *values) in fields.number_rows(file, 5):
        if _ends_in_an_id(values, layout):
            values.pop()
        if layout.joints and len(values) >= 4 + layout.joints:
            place = values[:4]
            rest = values[4 + layout.joints :]
        elif len(values) < 6 or _has_flagged_joints(values):
            place = values[:4]
            rest = values[len(values) - (len(values) - 4) % 3 :]
        else:
            place = values[: len(values) // 2 * 2]
            rest = values[len(values) // 2 * 2 :]
        if not all(_LEAST_SHARE <= value <= fields.MOST_SHARE for value in place):
            cause = f"has {max(place, key=abs):g}, but YOLO coordinates are shares of the photo, from 0 to 1"
            raise BadFile(file, f"{cause}; if these are pixels, divide them by its width and height", line)
        if index % 1 or index < 0 or (layout.names and index not in layout.names):
            cause = f"has class {index:g}, which is not among the {len(layout.names)} class names"
            raise BadFile(file, cause, line)
        x, y, width, height = place[:4]
        corners = (
            corners_round(place) if place[4:] else corners_of(x - width / 2, y - height / 2, width, height)
        )
        yield layout.names.get(int(index), str(int(index))), corners, rest[0] if rest else None


def _ends_in_an_id(values: list[float], layout: _Layout) -> bool:
    if (
        len(values) <= 4 + layout.joints
        or values[-1] % 1
        or (len(values) % 3 == 1 and _has_flagged_joints(values))
    ):
        return False
    return values[-1] > 1 or (values[-1] == 1 and layout.tracked and len(values) > 5)


def _has_flagged_joints(values: list[float]) -> bool:
    """Whether a box goes on with x, y and 0, 1 or 2 for each joint."""
    return (len(values) == 7 or len(values) >= 10) and set(values[6::3]) <= {0, 1, 2}


def _layout(folder: Path, files: Iterable[Path], nearby: Iterable[Path], is_results: bool) -> _Layout:
    """From the nearest settings and, for what those do not say, from the folder's first rows."""
    names, joints = _settings(nearby)
    rows: list[list[float]] = []
    for file in islice((file for file in files if file.parent == folder), _SAMPLE):
        with suppress(BadFile):  # it is named when its turn comes
            rows += (row[1:] for _, row in islice(fields.number_rows(file, 5), _SAMPLE))
    if not joints and rows and not all(map(_has_flagged_joints, rows)):
        joints = next((_COCO_JOINTS * each for each in (2, 3) if _are_poses(rows, each)), 0)
        if joints and not is_results:
            log.info(
                "%s: its rows are taken as boxes with 17 joints; say so with kpt_shape in data.yaml", folder
            )
    has_ids = any(_ends_in_an_id(row, _Layout(names, joints, False)) for row in rows)
    return _Layout(names, joints, is_results or has_ids)


def _are_poses(rows: list[list[float]], numbers_per_joint: int) -> bool:
    """Outlines differ in length. Poses do not, and their joints lie in their boxes."""
    end = 4 + _COCO_JOINTS * numbers_per_joint
    if not all(end <= len(row) <= end + 2 for row in rows):
        return False
    inside = [
        abs(row[at] - row[0]) <= 0.6 * row[2] and abs(row[at + 1] - row[1]) <= 0.6 * row[3]
        for row in rows
        for at in range(4, end, numbers_per_joint)
        if row[at] or row[at + 1]
    ]
    return sum(inside) >= 0.8 * len(inside)


def _settings(nearby: Iterable[Path]) -> tuple[dict[int, str], int]:
    """The class names and the numbers in `kpt_shape`, each from the first file that has it."""
    names: dict[int, str] = {}
    for file in filter(Path.is_file, filter(is_settings, nearby)):
        if file.suffix.lower() not in (*_YAML, ".data"):
            names = names or dict(enumerate(name for _, name in read_lines(file)))
            continue
        wanted = "kpt_shape" if names else "names|kpt_shape"
        if file.suffix.lower() in _YAML and re.search(rf"(?m)^\W*({wanted})\W?:", read_text(file)):
            document = _read_yaml(file)
            listed = document.get("names") or []
            shape = document.get("kpt_shape")
            with reading(file, part="names"):
                listed = [listed] if isinstance(listed, str) else listed
                pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
                names = names or {int(fields.number(index)): name.strip() for index, name in pairs}
            with reading(file, part="kpt_shape"):
                return names, prod(map(fields.frame_index, shape[:2])) if isinstance(
                    shape, list
                ) and shape else 0
    return names, 0


def _read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    text = read_text(path)
    if len(text) > _MAX_YAML_BYTES:
        raise BadFile(path, "is over the limit of 1 MB for YOLO settings")
    try:
        # This loader leaves every value a string, so a class called "no" or "1" keeps its name.
        document = yaml.load(text.replace("\t", "  ").replace("\xa0", " "), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise BadFile(path, f"is not valid YAML ({error.problem})", line) from error
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BadFile(path, "is not valid YAML, or is nested too deep") from error
    return document if isinstance(document, dict) else {}
