"""The `.idl` files of ETH and TUD: `"photo.png": (x1, y1, x2, y2):score, …;` with corners in any order."""

import re
from collections.abc import Iterable
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines

# A photo's name, a box with its score and silhouette, punctuation, or anything else.
_TOKEN = re.compile(r'"([^"]*)"|\(([^()]*)\)(?:\s*:\s*[-+.\deE]+)?(?:\s*/\s*-?\d+)?|[\s:,;.]+|#.*|(.{1,20})')


def recognises(path: Path, head: str) -> bool:
    """Accept any file: the suffix `.idl` belongs to no other format."""
    return True


def read(path: Path, pictures: PictureLocator) -> Iterable[ImageLabels]:
    """Read the labels of every photo in the file. All its boxes are people."""
    images: dict[str, ImageLabels] = {}
    current = None
    for line, text in read_lines(path):
        with reading(path, line):
            for token in _TOKEN.finditer(text):
                name, corners, other = token.groups()
                if name is not None:
                    name = fields.file_name(name)
                    current = images.setdefault(name, ImageLabels(name, pictures.find(path, name)))
                elif corners is not None and current:
                    current.boxes.append(Box("person", fields.four_numbers(corners.split(","))))
                elif other or corners is not None:
                    raise ValueError(f'has {token[0]!r} where "photo.png": (x1, y1, x2, y2); belongs')
    return images.values()
