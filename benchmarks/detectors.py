"""Other makers' detectors as `-m` runs them: their miss rates, and DETR's time against its float twin.

    python benchmarks/detectors.py [--onnx yolox_nano.onnx] [--sets coco-test city-test]

`--calibrate` measures DETR's 8-bit ranges again, on photos of coco-train, and rewrites their file.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from detr_float import float_detr, measured_ranges
from PIL import Image

from seewhy import PeopleDetector
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.media.images import open_image
from seewhy.people.detectors.detr_graph import RANGES
from seewhy.runtime.threads import limit_threads


def padded(path):
    """At the export's size, so that both sides see the same pixels."""
    canvas = Image.new("RGB", (640, 640), (114, 114, 114))
    canvas.paste(open_image(path))
    return canvas


def measured(detectors, photos):
    """Each one's miss rate, and its processor time for a photo. They take turns at every photo."""
    found = {name: [] for name in detectors}
    seconds = dict.fromkeys(detectors, 0.0)
    for detector in detectors.values():
        detector.detect(photos[0].path)
    for photo, (name, detector) in product(photos, detectors.items()):
        picture = padded(photo.path) if "padded" in name else photo.path
        started = time.process_time()
        found[name].append(detector.detect(picture, threshold=0.01))
        seconds[name] += (time.process_time() - started) / len(photos)
    return {
        name: f"{100 * evaluate(photos, found[name]).miss_rate:.1f}; {seconds[name]:.3f}"
        for name in detectors
    }


def main(options, scratch):
    limit_threads(1)
    PeopleDetector.load().export(scratch / "fast.onnx")
    detectors = {"detr": PeopleDetector.load("detr")}
    detectors |= {"DETR in float32": PeopleDetector(float_detr())} if options.float else {}
    detectors |= {
        "fast, padded to 640": PeopleDetector.load(),
        "exported, padded to 640": PeopleDetector.load(scratch / "fast.onnx"),
    }
    detectors |= {path.name: PeopleDetector.load(path) for path in options.onnx}
    print(
        f"| miss rate, %; seconds a photo | {' | '.join(options.sets)} |\n|---|{'---|' * len(options.sets)}"
    )
    sets = (read_dataset(options.data / each / "annotations.json")[: options.photos] for each in options.sets)
    columns = [measured(detectors, photos) for photos in sets]
    for name in detectors:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--sets", nargs="+", default=["coco-test", "city-test"])
    parser.add_argument("--photos", type=int, help="at most so many of each set")
    parser.add_argument("--onnx", type=Path, nargs="*", default=[], help="more detectors")
    parser.add_argument("--float", action="store_true", help="also run DETR in float32")
    parser.add_argument("--calibrate", action="store_true")
    arguments = parser.parse_args()
    if arguments.calibrate:
        RANGES.write_text(
            measured_ranges([each.path for each in read_dataset(arguments.data / "coco-train")[::40]])
        )
    else:
        with TemporaryDirectory() as temporary:
            main(arguments, Path(temporary))
