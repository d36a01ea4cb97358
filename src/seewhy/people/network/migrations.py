"""Bringing a people model of an older format up to the newest.

The numbers here are those of the old formats, and must not follow today's constants.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seewhy.people.network.origins import DETR, IMAGENET, RESEARCH_DATA, UNRECORDED, TrainingSource
from seewhy.runtime.modelfile import ModelFile

#: Every run that made `fast` and `accurate` recorded these sizes for its first two data sets.
_SHIPPED_PICTURES = [1191, 521]


def _migrate_1_to_2(file: ModelFile) -> ModelFile:
    """Write out what format 1 left implicit: the widths, the window, the parts' rows and the conventions."""
    old = file.manifest["architecture"]
    widths = [64, 128, 256, 512]
    rows = {"body": [0, 12], "head and shoulders": [0, 4], "upper body": [2, 7], "lower body": [6, 12]}
    head_depth = min(old["head_depth"], 64)  # so that a damaged number cannot exhaust the memory
    head = [old["pyramid_width"]] * head_depth
    manifest = {
        "stages": {
            "widths": widths,
            "inner": [round(width * old["inner"]) for width in widths],
            "pyramid": old["pyramid_width"],
        },
        "proposer": {"shortest": old["shortest"], "blocks": old["proposer_blocks"], "heads": [head] * 3},
        "window": {
            "width": 48,
            "height": 96,
            "person width": None,
            "person height": 80,
            "blocks": old["window_blocks"],
            "head": [],
            "channels": old["channels"],
        },
        "switchable": {
            "parts": {name: rows[name] for name in old["parts"]},
            "components": old["components"],
            "hidden": old["hidden"],
            "mask steps": old["mask_steps"],
            "refines": False,
        },
        "conventions": {
            "pixels": [115, 58.0],
            "strides": [8, 16, 32],
            "prior": [2.5, 6.0],
            "tallest": 240,
            "cell": 8,
            "move": 0.05,
        },
        "threshold": file.manifest["threshold"],
        "floor": file.manifest["floor"],
        "training": file.manifest["training"],
    }
    return replace(file, manifest=manifest)


def _migrate_2_to_3(file: ModelFile) -> ModelFile:
    """Name the one class, the parts' columns, the min-height and, as far as it is known, the origins.

    Format 2 ran at a min-height of 50 whatever it was trained at, and so it goes on doing.
    """
    old = file.manifest
    conventions = dict(old["conventions"])
    prior = conventions.pop("prior")
    window = dict(old["window"])
    window["box width"] = window.pop("person width")
    window["box height"] = window.pop("person height")
    columns = window["width"] // 8
    parts = {name: [*rows, 0, columns] for name, rows in old["switchable"]["parts"].items()}
    manifest = {
        **old,
        "classes": ["person"],
        "proposer": {**old["proposer"], "sized by height": True, "prior": prior},
        "window": window,
        "switchable": {**old["switchable"], "parts": parts},
        "conventions": conventions,
        "min height": 50,
        "trained from": [origin._asdict() for origin in _origins_of_format_2(old["training"])],
    }
    arrays = dict(file.arrays)
    for name in parts:
        if f"{name}.people" in arrays:
            arrays[f"{name}.classes"] = arrays.pop(f"{name}.people").reshape(-1, 1)
    return replace(file, manifest=manifest, arrays=arrays)


def _origins_of_format_2(training: Mapping[str, Any]) -> list[TrainingSource]:
    """Recognise the shipped models, and those that were taught from them, by their records of training.

    A record holds that of the model that the run started from, as `start`.
    """
    if training.get("pictures", [])[:2] == _SHIPPED_PICTURES:
        return [IMAGENET, DETR, RESEARCH_DATA]
    earlier = _origins_of_format_2(training["start"]) if "start" in training else []
    return earlier if UNRECORDED in earlier else [*earlier, UNRECORDED]


#: The first takes a file from format 1 to 2, and so on.
MIGRATIONS = (_migrate_1_to_2, _migrate_2_to_3)
