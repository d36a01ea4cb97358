"""Apple's Create ML, which Roboflow and labelImg export: a list of photos, with boxes by their centres."""

from collections.abc import Iterable
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import from_centre
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.documents import read_json
from seewhy.runtime.records import Records


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file is a JSON list with Create ML's keys."""
    keys = ('"coordinates"', '"verified"')
    return head.lstrip().startswith("[") and '"annotation' in head and any(key in head for key in keys)


def read(path: Path, pictures: PictureLocator) -> Iterable[ImageLabels]:
    """Read the labels of every photo in the list."""
    images: dict[str, ImageLabels] = {}
    with Records(path) as records:
        for index, written in enumerate(read_json(path)):
            with records.one(part=f"photo [{index}]"):
                # Tools write both "annotation" and "annotations", in either letter case.
                entry = {key.lower().removesuffix("s"): value for key, value in written.items()}
                name = fields.file_name(entry.get("imagefilename") or entry["image"])
                annotations = list(entry["annotation"])
                if name not in images:
                    images[name] = ImageLabels(name, pictures.find(path, name))
                for annotation in annotations:
                    with records.one(part=f"a box of {name}"):
                        centred = [annotation["coordinates"][key] for key in ("x", "y", "width", "height")]
                        box = Box(str(annotation["label"]), from_centre(*fields.four_numbers(centred)))
                        images[name].boxes.append(box)
    return images.values()
