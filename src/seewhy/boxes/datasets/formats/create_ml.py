"""Apple's Create ML, which Roboflow and labelImg export: a list of photos, with boxes by their centres."""

from collections.abc import Iterable
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Sheet, corners_about
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.runtime.documents import read_json
from seewhy.runtime.records import Records


def recognises(path: Path, head: str) -> bool:
    keys = ('"coordinates"', '"verified"')
    return head.lstrip().startswith("[") and '"annotation' in head and any(key in head for key in keys)


def read(path: Path, pictures: Pictures) -> Iterable[Sheet]:
    sheets: dict[str, Sheet] = {}
    with Records(path) as records:
        for index, entry in enumerate(read_json(path)):
            with records.one(part=f"photo [{index}]"):
                entry = {key.lower().removesuffix("s"): value for key, value in entry.items()}
                name = fields.file_name(entry.get("imagefilename") or entry["image"])
                annotations = list(entry["annotation"])
                sheet = sheets.setdefault(name, Sheet(name, pictures.find(path, name)))
                for each in annotations:
                    with records.one(part=f"a box of {name}"):
                        place = [each["coordinates"][key] for key in ("x", "y", "width", "height")]
                        sheet.boxes.append(
                            Box(str(each["label"]), corners_about(*fields.four_numbers(place)))
                        )
    return sheets.values()
