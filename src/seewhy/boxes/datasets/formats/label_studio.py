"""Label Studio's JSON and JSON-MIN: a list of tasks, with regions in percent of the photo."""

import re
from collections.abc import Iterable, Iterator
from math import cos, radians, sin
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import NO_AREA, Box, Corners, Sheet, corners_about, corners_round
from seewhy.boxes.datasets.pictures import Pictures, is_picture
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import log
from seewhy.runtime.records import Records

_OWN_KEYS = re.compile(
    r'"(original_width|(rectangle|polygon)labels|annotation_id|completed_by|was_cancelled)"'
)


def recognises(path: Path, head: str) -> bool:
    return head.lstrip().startswith("[") and bool(_OWN_KEYS.search(head))


def read(path: Path, pictures: Pictures) -> Iterable[Sheet]:
    sheets: dict[str, Sheet] = {}
    undone = 0
    with Records(path) as records:
        for index, task in enumerate(read_json(path)):
            with records.one(part=f"task [{index}]"):
                name = _photo_name(task.get("data", task))
                regions = _regions(task)
                if regions is None:
                    undone += 1
                    continue
                sheets[name] = sheet = Sheet(name, pictures.find(path, name))
                for region in regions:
                    with records.one(part=f"a region of task [{index}]"):
                        sheet.size = fields.size(region["original_width"], region["original_height"])
                        sheet.boxes += _boxes(region)
    if undone:
        log.info("%s: tasks that were skipped or not labelled, left out: %d", path, undone)
    return sheets.values()


def _photo_name(data: dict[str, Any]) -> str:
    """From an upload's address, from `/data/local-files/?d=a.jpg`, or from a signed link."""
    for value in data.values():
        name = unquote(value.rpartition("?d=")[2].partition("?")[0]) if isinstance(value, str) else ""
        if is_picture(PurePosixPath(name)):
            return fields.file_name(name)
    raise ValueError("names no photo")


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Of several annotations, those of the one marked as ground truth, or else of the last."""
    if "data" not in task:  # JSON-MIN
        regions = [each for value in task.values() if isinstance(value, list) for each in value]
    elif done := [
        each
        for each in task.get("annotations") or task.get("completions") or ()
        if not each.get("was_cancelled")
    ]:
        chosen = next((each for each in done if each.get("ground_truth")), done[-1])
        regions = [each | each.get("value", {}) for each in chosen["result"]]
    else:
        return None
    return [
        each for each in regions if isinstance(each, dict) and any(key.endswith("labels") for key in each)
    ]


def _boxes(region: dict[str, Any]) -> Iterator[Box]:
    corners = _corners(
        region, *(fields.number(region[f"original_{side}"]) / 100 for side in ("width", "height"))
    )
    for key in (key for key in region if key.endswith("labels")):
        yield from (Box(str(label), corners) for label in region[key])


def _corners(region: dict[str, Any], across: float, down: float) -> Corners:
    """`across` and `down` are the pixels in one percent."""
    if "points" in region:
        return corners_round(
            [n for x, y in region["points"] for n in (fields.number(x) * across, fields.number(y) * down)]
        )
    if "height" not in region:
        return NO_AREA
    x, y, width, height = fields.four_numbers([region[key] for key in ("x", "y", "width", "height")])
    width = width * across
    height = height * down
    degrees = fields.number(region.get("rotation") or 0)
    c, s = cos(radians(degrees)), sin(radians(degrees))  # it turns clockwise about its top left corner
    centre = x * across + (width * c - height * s) / 2, y * down + (width * s + height * c) / 2
    return corners_about(*centre, width, height, degrees)
