"""CrowdHuman's `.odgt`: a JSON object for each photo, with full and visible boxes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Sheet, corners_of, visible_share
from seewhy.boxes.datasets.pictures import Pictures, as_photo_name
from seewhy.runtime.documents import read_json_lines
from seewhy.runtime.records import Records


def recognises(path: Path, head: str) -> bool:
    return path.suffix.lower() == ".odgt" or '"gtboxes"' in head


def read(path: Path, pictures: Pictures) -> Iterable[Sheet]:
    sheets: dict[str, Sheet] = {}
    with Records(path) as records:
        for line, entry in read_json_lines(path):
            with records.one(line):
                image_id = fields.identifier(entry["ID"])
                boxes = [_box(each) for each in entry["gtboxes"]]
                name = as_photo_name(fields.file_name(str(image_id)))
                size = fields.size(entry.get("width"), entry.get("height"))
                sheet = sheets.setdefault(
                    name, Sheet(name, pictures.find(path, name), [], size, None, image_id)
                )
                sheet.boxes += boxes
    return sheets.values()


def _box(entry: dict[str, Any]) -> Box:
    full = corners_of(*fields.four_numbers(entry["fbox"]))
    visible = corners_of(*fields.four_numbers(entry["vbox"])) if entry.get("vbox") else full
    label = "ignore" if entry["tag"] == "mask" else str(entry["tag"])  # a crowd, a reflection or a statue
    return Box(label, full, fields.ignore_mark(entry.get("extra") or {}), visible_share(full, visible))
