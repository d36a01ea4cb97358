"""Detections as JSON Lines, seewhy's own format: a line for each photo or frame, empty ones too."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import Corners
from seewhy.boxes.datasets.result_rows import result_rows
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.documents import read_json, read_json_lines
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records
from seewhy.runtime.text import read_head


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add every picture and its detections to `builder`. Raises `BadFile` if one is listed twice."""
    builder.lists_empty = True
    with Records(path) as records:
        for line, entry in _entries(path):
            picture = None
            with records.one(line):
                name = fields.file_name(entry["file"])
                frame = None if entry.get("frame") is None else fields.frame_index(entry["frame"])
                detections = _detections(entry)
                picture = builder.picture(name, frame)
            if picture is None:  # an odd line, which `records` has counted
                continue
            if builder.has_detections(picture):
                raise BadFile(path, f"lists {name} a second time; were two runs joined?", line)
            for corners, score, label in detections:
                builder.add(picture, corners, score, label)


def _entries(path: Path) -> Iterable[tuple[int | None, Any]]:
    """Give each entry with its line. They may also be in one JSON list, as `jq -s` gathers them."""
    if read_head(path).lstrip().startswith("["):
        return ((None, entry) for entry in read_json(path))
    return read_json_lines(path)


def _detections(entry: dict[str, Any]) -> list[tuple[Corners, float, str]]:
    """Return the corners, the score and the label of each box in an entry."""
    labels = [str(label) for label in entry.get("classes") or [""] * len(entry["boxes"])]
    for key, values in (("scores", entry["scores"]), ("classes", labels)):
        if len(values) != len(entry["boxes"]):
            raise ValueError(f"has {len(entry['boxes'])} boxes but {len(values)} {key}")
    boxes = [fields.four_numbers(box) for box in entry["boxes"]]
    scores = [fields.number(score) for score in entry["scores"]]
    return list(zip(boxes, scores, labels, strict=True))


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """Yield a line for each result."""
    for result in results:
        entry: dict[str, Any] = {"file": result.file, "frame": result.frame}
        if result.time is not None:
            entry["time"] = round(result.time, 6)
        if result.clock:
            entry["clock"] = result.clock
        rows = result_rows(result.detections, xywh=False)
        entry["boxes"] = [row.box for row in rows]
        entry["scores"] = [row.score for row in rows]
        if result.detections.class_name is not None:
            entry["classes"] = [row.class_name for row in rows]
        if result.detections.tracker_id is not None:
            entry["ids"] = [row.track_id for row in rows]
        yield json.dumps(entry) + "\n"
