"""`open` on things that DETR does not know, and what each of its sources of boxes adds.

    python benchmarks/open_detector.py --raccoons DIR --cones DIR [--photos N]

The folders are checkouts of github.com/datitran/raccoon_dataset and github.com/ikatsamenis/Cone-Detection.
Only their held-out photos are used. Everyday photos, which show neither thing, come from words/things.
"""

import argparse
import csv
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.boxes.geometry import as_boxes, centred_to_xyxy
from seewhy.media.frames import StillFrame
from seewhy.media.images import image_header, open_image
from seewhy.naming.detector import OpenDetector
from seewhy.naming.namer import Namer
from seewhy.naming.proposals import from_objects
from seewhy.people.detectors.detr import Detr
from seewhy.people.detectors.general import Candidates
from seewhy.runtime.threads import limit_threads

# Without a heat map to choose among them, so many of DETR's best boxes are named.
DETR_BOXES = 4
NETWORKS = ((Detr, "candidates"), (Namer, "view"), (Namer, "patches"), (Namer, "name"))


class DetrAlone(OpenDetector):
    def surveyed(self, picture, objects, min_height):
        return from_objects(objects)[:DETR_BOXES]


class HeatAlone(OpenDetector):
    def objects(self, picture, min_height):
        return Candidates.none()


class UprightOnly(OpenDetector):
    def objects_upside_down(self, picture, min_height):
        return self._upright

    def guesses(self, view, objects, min_height):
        self._upright = objects  # they stand in for both views, since the weights are fitted to two
        return super().guesses(view, objects, min_height)


SOURCES = {
    "DETR's alone": DetrAlone,
    "the heat map's alone": HeatAlone,
    "both": UprightOnly,
    "and DETR's upside down: `open`": OpenDetector,
}


class SharedResults:
    """Runs a network once for all the detectors of one photo, and charges each of them its time."""

    def __init__(self):
        self.results = {}
        self.saved_seconds = 0.0

    def sharing(self, method):
        def shared(owner, picture, *arguments):
            key = method, picture.tobytes(), repr(arguments)
            if key in self.results:
                result, seconds = self.results[key]
                self.saved_seconds += seconds
                return result
            started = time.process_time()
            result = method(owner, picture, *arguments)
            self.results[key] = result, time.process_time() - started
            return result

        return shared

    def clock(self):
        return time.process_time() + self.saved_seconds


def labelled(path, phrase, boxes):
    return Annotated(path.name, path, xyxy=as_boxes(boxes), class_name=np.full(len(boxes), phrase))


def raccoons(root):
    boxes = {}
    with (root / "data/test_labels.csv").open() as file:
        for row in csv.DictReader(file):
            corners = [float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")]
            boxes.setdefault(row["filename"], []).append(corners)
    return [labelled(root / "images" / name, "raccoon", boxes[name]) for name in sorted(boxes)]


def cones(root, part):
    photos = []
    for path in sorted((root / "TraCon_dataset/images" / part).iterdir()):
        text = (root / "TraCon_dataset/labels" / part / f"{path.stem}.txt").read_text()
        shares = np.array(text.split(), float).reshape(-1, 5)[:, 1:]
        header = image_header(path)
        boxes = centred_to_xyxy(shares) * np.tile((header.width, header.height), 2)
        photos.append(labelled(path, "traffic cone", boxes))
    return photos


def print_rows(title, phrases, photos, shared):
    """Print each source's row for one set, at the default threshold."""
    detectors = {name: kind(phrases) for name, kind in SOURCES.items()}
    found = {name: [] for name in detectors}
    seconds = {name: [] for name in detectors}
    for photo in photos:
        frame = StillFrame(open_image(photo.path))
        shared.results.clear()
        for name, detector in detectors.items():
            started = shared.clock()
            found[name].append(detector.find(frame, detector.threshold, detector.min_height))
            seconds[name].append(shared.clock() - started)
    for name in detectors:
        precision = evaluate(photos, found[name], classes=phrases).by_class.get(phrases[0])
        scores = f"{100 * precision.ap50:.0f} | {100 * precision.ap:.0f}" if precision else " | "
        counts = [len(boxes) for photo, boxes in zip(photos, found[name], strict=True) if not len(photo.xyxy)]
        alarms = f"{np.count_nonzero(counts)} of {len(counts)}" if counts else ""
        print(f"| {title} | {name} | {scores} | {alarms} | {np.median(seconds[name]):.1f} |", flush=True)


def main(options):
    limit_threads(1)
    sets = {}
    if options.cones:
        sets["TraCon's `val`"] = ["traffic cone"], cones(options.cones, "val")
    if options.raccoons:
        sets["raccoons"] = ["raccoon"], raccoons(options.raccoons)
    if options.cones:
        sets["TraCon's `test`"] = ["traffic cone"], cones(options.cones, "test")
    everyday = sorted((options.data / "words/things/photos").iterdir())[::4]
    sets["everyday photos"] = ["raccoon", "traffic cone"], [Annotated(path.name, path) for path in everyday]

    shared = SharedResults()
    for owner, method in NETWORKS:
        patch.object(owner, method, shared.sharing(getattr(owner, method))).start()
    print("| set | boxes | AP50 | AP | photos without the thing that get a box | seconds |")
    print("|---|---|---|---|---|---|")
    for title, (phrases, photos) in sets.items():
        print_rows(title, phrases, photos[: options.photos], shared)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--raccoons", type=Path)
    parser.add_argument("--cones", type=Path)
    parser.add_argument("--photos", type=int, help="use so many of each set only")
    main(parser.parse_args())
