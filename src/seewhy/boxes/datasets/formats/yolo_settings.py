"""The files that describe a YOLO data set: Ultralytics' `data.yaml`, and lists of class names."""

import os
import re
from collections.abc import Iterable
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from seewhy.boxes.datasets import fields
from seewhy.runtime.errors import BadFile
from seewhy.runtime.paths import common_folder
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines, read_text

_YAML_SUFFIXES = (".yaml", ".yml")
_CLASS_LISTS = ("classes.txt", "_classes.txt", "_darknet.labels")
_MAX_YAML_CHARACTERS = 1 << 20


class YoloSettings(NamedTuple):
    """What a data set's settings say about the rows of its label files."""

    names: dict[int, str]  #: the class names by index; empty if they are not given
    keypoint_values: int  #: how many numbers after a box are its keypoints; 0 if that is not given


def is_settings(path: Path) -> bool:
    """Tell whether a file is named like one that describes a data set: `data.yaml`, `obj.names` and so on."""
    return path.suffix.lower() in (*_YAML_SUFFIXES, ".names", ".data") or path.name.lower() in _CLASS_LISTS


def dataset_folder(settings: Path) -> Path:
    """Return the folder of a data set: that of its settings file, unless a `data.yaml` points out of it."""
    if settings.suffix.lower() not in _YAML_SUFFIXES:
        return settings.parent
    document = _read_yaml(settings)
    root = settings.parent
    if isinstance(document.get("path"), str):
        root = root / document["path"]
    splits = [document.get(split) for split in ("train", "val")]
    places = [os.path.normpath(root / split) for split in splits if isinstance(split, str)]
    places = [place for place in places if os.path.exists(place)]  # noqa: PTH110 (Path's own may raise)
    if all(Path(place).is_relative_to(settings.parent) for place in places):
        return settings.parent
    common = common_folder(places) or Path(places[0])
    # The labels lie beside `images`, so the data set is the folder above it.
    return next((folder.parent for folder in (common, *common.parents) if folder.name == "images"), common)


def read_settings(nearby: Iterable[Path]) -> YoloSettings:
    """Read the class names and `kpt_shape`, each from the first of the files `nearby` that has it."""
    names: dict[int, str] = {}
    for file in nearby:
        if not is_settings(file) or not file.is_file() or file.suffix.lower() == ".data":
            continue
        if file.suffix.lower() not in _YAML_SUFFIXES:
            names = names or dict(enumerate(name for _, name in read_lines(file)))
            continue
        wanted_keys = "kpt_shape" if names else "names|kpt_shape"
        if re.search(rf"(?m)^\W*({wanted_keys})\W?:", read_text(file)):  # other YAML is never parsed
            document = _read_yaml(file)
            with reading(file, part="names"):
                names = names or _class_names(document.get("names") or [])
            with reading(file, part="kpt_shape"):
                return YoloSettings(names, _keypoint_values(document.get("kpt_shape")))
    return YoloSettings(names, 0)


def _class_names(value: Any) -> dict[int, str]:
    """Parse `names`, which is one name, a list, or a mapping from indices."""
    if isinstance(value, str):
        value = [value]
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {int(fields.number(index)): name.strip() for index, name in pairs}


def _keypoint_values(shape: Any) -> int:
    """Multiply out `kpt_shape`, which is the number of keypoints and the number of values for each."""
    if not isinstance(shape, list) or not shape:
        return 0
    return prod(fields.frame_index(count) for count in shape[:2])


def _read_yaml(path: Path) -> dict[str, Any]:
    import yaml  # saves 0.015 s in every command that reads or writes boxes

    text = read_text(path)
    if len(text) > _MAX_YAML_CHARACTERS:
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
