"""Label Studio's JSON and JSON-MIN: a list of tasks, with regions in percent of the photo."""

import re
from collections.abc import Iterable, Iterator
from math import cos, radians, sin
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import NO_AREA, Corners, from_centre, from_outline
from seewhy.boxes.datasets.pictures import PictureLocator, is_picture
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import log
from seewhy.runtime.records import Records

_OWN_KEYS = re.compile(
    r'"(original_width|(rectangle|polygon)labels|annotation_id|completed_by|was_cancelled)"'
)


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file is a JSON list with keys that only Label Studio writes."""
    return head.lstrip().startswith("[") and bool(_OWN_KEYS.search(head))


def read(path: Path, pictures: PictureLocator) -> Iterable[ImageLabels]:
    """Read the labels of every task that was completed. The others are left out, with a count."""
    images: dict[str, ImageLabels] = {}
    unlabelled = 0
    with Records(path) as records:
        for index, task in enumerate(read_json(path)):
            with records.one(part=f"task [{index}]"):
                name = _photo_name(task.get("data", task))
                regions = _regions(task)
                if regions is None:
                    unlabelled += 1
                    continue
                image = ImageLabels(name, pictures.find(path, name))
                images[name] = image
                for region in regions:
                    with records.one(part=f"a region of task [{index}]"):
                        image.size = fields.size(region["original_width"], region["original_height"])
                        image.boxes += _boxes(region)
    if unlabelled:
        log.info("%s: tasks that were skipped or not labelled, left out: %d", path, unlabelled)
    return images.values()


def _photo_name(data: dict[str, Any]) -> str:
    """Find the photo's name in an upload's address, in `/data/local-files/?d=a.jpg`, or in a signed link."""
    for value in data.values():
        name = unquote(value.rpartition("?d=")[2].partition("?")[0]) if isinstance(value, str) else ""
        if is_picture(PurePosixPath(name)):
            return fields.file_name(name)
    raise ValueError("names no photo")


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return a task's labelled regions, or None if it was not completed.

    Of several annotations, the one marked as ground truth is read, or else the last.
    """
    if "data" not in task:  # JSON-MIN
        lists = [value for value in task.values() if isinstance(value, list)]
        regions = [item for items in lists for item in items]
    else:
        annotations = task.get("annotations") or task.get("completions") or ()
        completed = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
        if not completed:
            return None
        chosen = next((each for each in completed if each.get("ground_truth")), completed[-1])
        regions = [result | result.get("value", {}) for result in chosen["result"]]
    return [region for region in regions if isinstance(region, dict) and _label_keys(region)]


def _label_keys(region: dict[str, Any]) -> list[str]:
    """List a region's keys that hold classes, such as "rectanglelabels"."""
    return [key for key in region if key.endswith("labels")]


def _boxes(region: dict[str, Any]) -> Iterator[Box]:
    corners = _corners(region)
    for key in _label_keys(region):
        for label in region[key]:
            yield Box(str(label), corners)


def _corners(region: dict[str, Any]) -> Corners:
    """Return the box round a polygon or a rectangle, in pixels."""
    x_scale = fields.number(region["original_width"]) / 100  # pixels in one percent
    y_scale = fields.number(region["original_height"]) / 100
    if "points" in region:
        points = []
        for x, y in region["points"]:
            points += [fields.number(x) * x_scale, fields.number(y) * y_scale]
        return from_outline(points)
    if "height" not in region:
        return NO_AREA
    left, top, width, height = fields.four_numbers([region[key] for key in ("x", "y", "width", "height")])
    width *= x_scale
    height *= y_scale
    # A rectangle is rotated clockwise about its top left corner.
    degrees = fields.number(region.get("rotation") or 0)
    cosine = cos(radians(degrees))
    sine = sin(radians(degrees))
    centre_x = left * x_scale + (width * cosine - height * sine) / 2
    centre_y = top * y_scale + (width * sine + height * cosine) / 2
    return from_centre(centre_x, centre_y, width, height, degrees)
