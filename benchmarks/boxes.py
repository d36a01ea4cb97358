"""Processor time and peak memory of `people convert` and `people evaluate`, at a usual size and tenfold."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from seewhy.boxes.datasets.results import format_results
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.boxes.geometry import xywh_to_xyxy

# The people in each picture.
PEOPLE = 3
# The detections in each picture: one for each person, and the rest false alarms.
DETECTIONS = 10


def generate(folder: Path, pictures: int) -> None:
    """Write the same labels as COCO, VOC and MOT, and detections of them among false alarms."""
    random = np.random.default_rng(0)
    corners = random.uniform(0, 400, (pictures, DETECTIONS, 2))
    heights = random.uniform(50, 200, (pictures, DETECTIONS, 1))
    xywh = np.concatenate([corners, heights * [0.41, 1]], axis=2).round(1)
    people = [(index, box) for index, boxes in enumerate(xywh[:, :PEOPLE].tolist(), 1) for box in boxes]
    document = {
        "images": [{"id": index + 1, "file_name": f"{index:06}.jpg"} for index in range(pictures)],
        "annotations": [{"image_id": index, "category_id": 1, "bbox": box} for index, box in people],
        "categories": [{"id": 1, "name": "person"}],
    }
    (folder / "coco.json").write_text(json.dumps(document))
    (folder / "gt.txt").write_text(
        "".join(f"{index},1,{x},{y},{w},{h},1\n" for index, (x, y, w, h) in people)
    )
    (folder / "voc").mkdir()
    entry = "<object><name>person</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    for index, boxes in enumerate(xywh_to_xyxy(xywh[:, :PEOPLE]).tolist()):
        objects = "".join(entry.format(*box) + "</bndbox></object>" for box in boxes)
        (folder / f"voc/{index:06}.xml").write_text(f"<annotation>{objects}</annotation>")
    scores = random.random((pictures, DETECTIONS)) * np.where(np.arange(DETECTIONS) < PEOPLE, 1, 0.5)
    detections = map(Detections, xywh_to_xyxy(xywh), scores)
    results = [
        FrameResult(f"images/{index:06}.jpg", None, None, each) for index, each in enumerate(detections)
    ]
    for name in ("jsonl", "coco", "mot"):
        (folder / f"found.{name}").write_text("".join(format_results(results, name)))


def measure(folder: Path, arguments: str) -> str:
    """Run `seewhy people` in a new process, and return its processor time and peak memory as text."""
    command = [sys.executable, "-m", "seewhy", "people", *arguments.split()]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"`seewhy people {arguments}` failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


JOBS = {
    "`convert`, COCO": "convert coco.json -o out.json",
    "`convert`, a VOC file for each photo": "convert voc -o out.json",
    "`evaluate`, JSON Lines against COCO": "evaluate coco.json found.jsonl",
    "`evaluate`, COCO against COCO": "evaluate coco.json found.coco",
    "`evaluate`, MOT against MOT": "evaluate gt.txt found.mot",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=2000, help="the usual size")
    usual = parser.parse_args().pictures
    columns = {}
    for pictures in (usual, 10 * usual):
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own: a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(generate, Path(folder), pictures).result()
            title = (
                f"{pictures:,} pictures, {PEOPLE * pictures:,} people, {DETECTIONS * pictures:,} detections"
            )
            columns[title] = [measure(Path(folder), arguments) for arguments in JOBS.values()]
    print("| |", " | ".join(columns), "|\n|---|---|---|")
    for row in zip(JOBS, *columns.values(), strict=True):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
