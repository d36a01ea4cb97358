"""labelme, and the tools that took up its format: a JSON file for each photo, with its `shapes`."""

import re
from collections.abc import Iterator
from math import dist
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import NO_AREA, Box, Shape, Sheet, corners_about, corners_round, grouped
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.runtime.documents import read_json
from seewhy.runtime.records import Records, reading

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognises(path: Path, head: str) -> bool:
    return head.lstrip().startswith("{") and bool(re.search(r'"shapes"\s*:\s*\[|"imageData"\s*:', head))


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    document = read_json(path)
    with reading(path):
        entries = list(document["shapes"])
        name = str(document.get("imagePath") or "")
        size = fields.size(document.get("imageWidth"), document.get("imageHeight"))
    shapes = []
    with Records(path) as records:
        for index, entry in enumerate(entries):
            with records.one(part=f"shapes[{index}]"):
                shapes.append(_shape(entry))
    yield Sheet(*pictures.described_by(path, name), grouped(shapes), size)


def _shape(entry: dict[str, Any]) -> Shape:
    kind = entry.get("shape_type") or "polygon"
    points = [fields.number(value) for x, y in entry["points"] for value in (x, y)]
    if kind in _WITHOUT_AREA:
        corners = NO_AREA
    elif kind == "circle":  # its centre, and a point on its rim
        diameter = 2 * dist(points[:2], points[2:])
        corners = corners_about(points[0], points[1], diameter, diameter)
    else:
        corners = corners_round(points)
    box = Box(str(entry["label"]), corners, fields.ignore_mark(entry | (entry.get("flags") or {})))
    return Shape(box, entry.get("group_id"), kind in ("polygon", "mask"))
