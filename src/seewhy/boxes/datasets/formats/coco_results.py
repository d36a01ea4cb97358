"""COCO's results format: one JSON list, with an object for each detection."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seewhy.boxes.classes import COCO_BY_ID, class_key
from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import from_xywh
from seewhy.boxes.datasets.formats.coco import id_key, without_outlines
from seewhy.boxes.datasets.result_rows import result_rows
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records

_CATEGORY_IDS = {name: number for number, name in enumerate(COCO_BY_ID) if name}


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add every detection in the list to `builder`."""
    entries = read_json(path, without_outlines)
    if not isinstance(entries, list):
        raise BadFile(path, "is not a list of detections; give the truth first and the detections after it")
    builder.has_category_ids = True
    with Records(path) as records:
        for index, entry in enumerate(entries):
            with records.one(part=f"detection [{index}]"):
                _add(entry, builder)


def _add(entry: dict[str, Any], builder: ResultsBuilder) -> None:
    name = fields.file_name(entry["file_name"]) if entry.get("file_name") else ""
    frame = None if entry.get("frame") is None else fields.frame_index(entry["frame"])
    has_only_name = (name or builder.default_name) and entry.get("image_id") is None
    image_id = None if has_only_name else fields.identifier(entry["image_id"])
    corners = from_xywh(*fields.four_numbers(entry["bbox"]))
    score = fields.number(entry["score"])
    label = id_key(entry.get("category_name") or entry.get("category_id", 1))
    builder.add(builder.picture(name, frame, image_id), corners, score, label)


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """Yield a results list in pieces: its opening, the detections of each picture, and its closing."""
    yield "["
    separator = "\n"
    for result in results:
        lines = [json.dumps(entry) for entry in _entries(result)]
        if lines:
            yield separator + ",\n".join(lines)
            separator = ",\n"
        else:
            yield ""
    yield "\n]\n"


def _entries(result: FrameResult) -> Iterator[dict[str, Any]]:
    image_id = result.image_id
    if image_id is None:  # the name serves, as a made-up number could match an annotation file's
        image_id = result.file if result.frame is None else f"{result.file}:{result.frame}"
    picture: dict[str, Any] = {"image_id": image_id, "file_name": result.file}
    if result.frame is not None:
        picture["frame"] = result.frame
    for row in result_rows(result.detections, xywh=True):
        category_id = _CATEGORY_IDS.get(class_key(row.class_name), 0)
        entry = picture | {"category_id": category_id, "bbox": row.box, "score": row.score}
        if result.detections.class_name is not None:
            entry["category_name"] = row.class_name
        if row.track_id >= 0:
            entry["track_id"] = row.track_id
        yield entry
