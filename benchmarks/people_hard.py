"""Detectors on the photos of inria-test made hard: dark, thermal-looking, foreshortened or cut off.

python benchmarks/people_hard.py [fast accurate detr yolox_nano.onnx]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from spoiling import night, thermal, unchanged

from seewhy import PeopleDetector
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.boxes.geometry import heights
from seewhy.media.images import load_image
from seewhy.people.network.model import SHIPPED


def relit(spoil):
    return lambda pixels, truth, random: (spoil(pixels, random), truth)


def foreshortened(pixels, truth, random):
    """At 0.6 of the height, as a high camera sees people."""
    size = pixels.shape[1], round(0.6 * len(pixels))
    scale = (1, size[1] / len(pixels)) * 2
    truth = replace(truth, xyxy=truth.xyxy * scale, ignore=truth.ignore * scale, size=size)
    return np.asarray(Image.fromarray(pixels).resize(size)), truth


def cut_off(pixels, truth, random):
    """The picture ends at the hips of its tallest person. Those with less than that in view do not count."""
    edge = round(float(truth.xyxy[heights(truth.xyxy).argmax(), 1::2].mean()))
    people, ignore = (np.minimum(each, (np.inf, edge) * 2) for each in (truth.xyxy, truth.ignore))
    counts = heights(people) >= 0.45 * heights(truth.xyxy)
    ignore = np.concatenate([ignore, people[~counts]])
    size = pixels.shape[1], edge
    truth = replace(truth, xyxy=people[counts], ignore=ignore, visibility=(), upright=(), size=size)
    return pixels[:edge], truth


WAYS = {
    "as they are": relit(unchanged),
    "dark and noisy": relit(night),
    "thermal-looking": relit(thermal),
    "foreshortened": foreshortened,
    "cut off at the hips": cut_off,
}


def cell(detector, pictures, truth):
    result = evaluate(truth, detector.detect(pictures, threshold=0.01))
    point = result.at(detector.threshold)
    return f"{100 * result.miss_rate:.0f}; {100 * (1 - point.miss_rate):.0f}; {point.false_alarms}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=SHIPPED)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    options = parser.parse_args()
    detectors = [PeopleDetector.load(name) for name in options.models]
    photos = read_dataset(options.data / "inria-test/with-ignore.json")
    print(f"| miss rate, %; people found, %; false alarms | {' | '.join(options.models)} |")
    print("|---" * (1 + len(detectors)) + "|")
    for name, way in WAYS.items():
        random = np.random.default_rng(0)
        pictures, truth = zip(*(way(load_image(each.path), each, random) for each in photos), strict=True)
        print(
            f"| {name} | {' | '.join(cell(each, list(pictures), truth) for each in detectors)} |", flush=True
        )
