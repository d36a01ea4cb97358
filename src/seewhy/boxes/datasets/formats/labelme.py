"""labelme, and the tools that took up its format: a JSON file for each photo, with its `shapes`."""

import re
from collections.abc import Iterator
from math import dist
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import NO_AREA, from_centre, from_outline
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels, Shape, merge_groups
from seewhy.runtime.documents import read_json
from seewhy.runtime.records import Records, reading

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file is a JSON object with labelme's keys."""
    return head.lstrip().startswith("{") and bool(re.search(r'"shapes"\s*:\s*\[|"imageData"\s*:', head))


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of the file's one photo."""
    document = read_json(path)
    with reading(path):
        entries = list(document["shapes"])
        declared_name = str(document.get("imagePath") or "")
        size = fields.size(document.get("imageWidth"), document.get("imageHeight"))
    shapes = []
    with Records(path) as records:
        for index, entry in enumerate(entries):
            with records.one(part=f"shapes[{index}]"):
                shapes.append(_shape(entry))
    name, photo = pictures.photo_of(path, declared_name)
    yield ImageLabels(name, photo, merge_groups(shapes), size)


def _shape(entry: dict[str, Any]) -> Shape:
    kind = entry.get("shape_type") or "polygon"
    points = [fields.number(value) for x, y in entry["points"] for value in (x, y)]
    if kind in _WITHOUT_AREA:
        corners = NO_AREA
    elif kind == "circle":
        centre = points[:2]
        on_rim = points[2:]
        diameter = 2 * dist(centre, on_rim)
        corners = from_centre(centre[0], centre[1], diameter, diameter)
    else:
        corners = from_outline(points)
    attributes = entry | (entry.get("flags") or {})
    box = Box(str(entry["label"]), corners, fields.ignore_flag(attributes))
    return Shape(box, entry.get("group_id"), is_outline=kind in ("polygon", "mask"))
