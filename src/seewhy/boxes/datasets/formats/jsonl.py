"""Detections as JSON Lines: a line for each photo or frame, empty ones too."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.found import Collector, rounded, track_ids
from seewhy.boxes.detections import FrameResult
from seewhy.runtime.documents import read_json, read_json_lines
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records
from seewhy.runtime.text import read_head


def read_results(path: Path, found: Collector) -> None:
    found.lists_empty = True
    is_list = read_head(path).lstrip().startswith("[")  # the same lines, as `jq -s` gathers them
    with Records(path) as records:
        for line, entry in ((None, each) for each in read_json(path)) if is_list else read_json_lines(path):
            rows = None
            with records.one(line):
                name = fields.file_name(entry["file"])
                frame = None if entry.get("frame") is None else fields.frame_index(entry["frame"])
                labels = list(map(str, entry.get("classes") or [""] * len(entry["boxes"])))
                for what, values in (("scores", entry["scores"]), ("classes", labels)):
                    if len(values) != len(entry["boxes"]):
                        raise ValueError(f"has {len(entry['boxes'])} boxes but {len(values)} {what}")
                boxes = list(map(fields.four_numbers, entry["boxes"]))
                scores = list(map(fields.number, entry["scores"]))
                rows = found.picture(name, frame)
            if rows:
                raise BadFile(path, f"lists {name} a second time; were two runs joined?", line)
            if rows is not None:
                for box, score, label in zip(boxes, scores, labels, strict=True):
                    found.add(rows, box, score, label)


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    for result in results:
        entry: dict[str, Any] = {"file": result.file, "frame": result.frame}
        if result.time is not None:
            entry["time"] = round(result.time, 6)
        if result.clock:
            entry["clock"] = result.clock
        rows = rounded(result.detections, xywh=False)
        entry |= {"boxes": [box for box, _ in rows], "scores": [score for _, score in rows]}
        if result.detections.class_name is not None:
            entry["classes"] = result.detections.class_name.tolist()
        if result.detections.tracker_id is not None:
            entry["ids"] = track_ids(result.detections)
        yield json.dumps(entry) + "\n"
