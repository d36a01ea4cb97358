"""CrowdHuman's `.odgt`: a JSON object for each photo, with full and visible boxes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import from_xywh, visible_fraction
from seewhy.boxes.datasets.pictures import PictureLocator, as_photo_name
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.documents import read_json_lines
from seewhy.runtime.records import Records


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file is named `.odgt`, or has CrowdHuman's key for boxes."""
    return path.suffix.lower() == ".odgt" or '"gtboxes"' in head


def read(path: Path, pictures: PictureLocator) -> Iterable[ImageLabels]:
    """Read the labels of every photo in the file."""
    images: dict[str, ImageLabels] = {}
    with Records(path) as records:
        for line, entry in read_json_lines(path):
            with records.one(line):
                image_id = fields.identifier(entry["ID"])
                boxes = [_box(box) for box in entry["gtboxes"]]
                name = as_photo_name(fields.file_name(str(image_id)))
                size = fields.size(entry.get("width"), entry.get("height"))
                if name not in images:
                    images[name] = ImageLabels(name, pictures.find(path, name), size=size, image_id=image_id)
                images[name].boxes += boxes
    return images.values()


def _box(entry: dict[str, Any]) -> Box:
    full = from_xywh(*fields.four_numbers(entry["fbox"]))
    visible = from_xywh(*fields.four_numbers(entry["vbox"])) if entry.get("vbox") else full
    label = "ignore" if entry["tag"] == "mask" else str(entry["tag"])  # a crowd, a reflection or a statue
    return Box(label, full, fields.ignore_flag(entry.get("extra") or {}), visible_fraction(full, visible))
