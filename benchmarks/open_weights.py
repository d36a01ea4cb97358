"""Fit the weights with which `open` rates a box, and print them beside those of `naming/quality.py`.

    python benchmarks/open_weights.py --nuts DIR --cards DIR --boards DIR --wheelchairs DIR [--photos N]

The folders are checkouts of these repositories on github.com, whose `train` photos are used:

    Tony607/object_detection_demo
    EdjeElectronics/TensorFlow-Object-Detection-API-Tutorial-Train-Multiple-Objects-Windows-10
    TannerGilbert/Tensorflow-Object-Detection-API-Train-Model
    DanDiCesare/Wheelchair_Detection

Everyday photos come from words/things. Neither raccoons nor traffic cones are among the phrases.
"""

import argparse
import json
import random
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.geometry import as_boxes, iou, longer_sides
from seewhy.media.images import open_image
from seewhy.naming.detector import OpenDetector
from seewhy.naming.quality import WEIGHTS, box_features

#: Each option's folder of labelled photos, and the labels of each phrase in it.
SETS = {
    "nuts": ("data/images/train", {"hazelnut": "hazelnut", "dried date": "date"}),
    "cards": ("images/train", {"playing card": "nine,ten,jack,queen,king,ace"}),
    "boards": ("images/train", {"circuit board": "Raspberry_Pi_3,Arduino_Nano,ESP8266,Heltec_ESP32_Lora"}),
    "wheelchairs": ("images/train", {"wheelchair": "wheelchair"}),
}
#: Each everyday photo is also asked for one of these, which it does not show.
ABSENT = ["wheelchair", "playing card", "deer", "wheelie bin"]
#: An everyday photo is asked for this many of its words, among those with a box of `LEAST_SIDE` pixels.
WORDS_A_PHOTO = 2
LEAST_SIDE = 32
#: A box's target rises from 0 to 1 between these IoUs with a label.
IOU_OF_ZERO = 0.35
IOU_OF_ONE = 0.75


class Question(NamedTuple):
    photo: Path
    phrase: str
    truth: np.ndarray
    weight: float = 1


def shuffled(items):
    return random.Random(0).sample(items, len(items))


def labelled_questions(checkout, folder, labels, count):
    """Ask `count` photos of a data set, shared evenly among its phrases."""
    for phrase, names in labels.items():
        photos = shuffled(list(read_dataset(checkout / folder, [f"{phrase}={names}"])))
        yield from (Question(each.path, phrase, each.xyxy) for each in photos[: -(-count // len(labels))])


def everyday_questions(things, count):
    """Ask `count` everyday photos for some of their things, and for one that is absent."""
    boxes = json.loads((things / "boxes.json").read_text())
    for number, name in enumerate(shuffled(sorted(boxes))[:count]):
        photo = things / "photos" / name
        truth = {word: as_boxes(each) for word, each in boxes[name].items() if word != "person"}
        words = [word for word in truth if longer_sides(truth[word]).max() >= LEAST_SIDE]
        yield from (Question(photo, word, truth[word], 0.6) for word in shuffled(words)[:WORDS_A_PHOTO])
        yield Question(photo, ABSENT[number % len(ABSENT)], as_boxes([]), 0.5)


@cache
def detector_of(phrase):
    return OpenDetector([phrase])


def rows_of(question):
    """Return the features (n, weights) of a question's boxes, and their targets (n,)."""
    detector = detector_of(question.phrase)
    picture = open_image(question.photo)
    view = detector.namer.view(picture)
    (guesses,) = detector.guesses(view, detector.objects(picture, detector.min_height), detector.min_height)
    features = box_features(guesses, view.margins[0], picture.size)
    overlaps = iou(guesses.xyxy, question.truth).max(axis=1, initial=0)
    targets = ((overlaps - IOU_OF_ZERO) / (IOU_OF_ONE - IOU_OF_ZERO)).clip(0, 1)
    return np.column_stack([features[name] for name in WEIGHTS]), targets


def fitted(questions):
    """Return the weights. Each box is a hit as far as its target says, and a miss for the rest."""
    features = []
    is_hit = []
    weights = []
    for question in questions:
        rows, targets = rows_of(question)
        for outcome, shares in ((True, targets), (False, 1 - targets)):
            features.append(rows)
            is_hit.append(np.full(len(rows), outcome))
            weights.append(question.weight * shares)
    model = LogisticRegression(C=3, solver="newton-cholesky")
    model.fit(np.vstack(features)[:, 1:], np.concatenate(is_hit), np.concatenate(weights))
    return dict(zip(WEIGHTS, [*model.intercept_, *model.coef_[0]], strict=True))


def main(options):
    questions = list(everyday_questions(options.data / "words/things", 5 * options.photos // 2))
    for name, (folder, labels) in SETS.items():
        if getattr(options, name):
            questions += labelled_questions(getattr(options, name), folder, labels, options.photos)
    print("| feature | shipped | fitted |\n|---|---|---|")
    for name, weight in fitted(questions).items():
        print(f"| {name} | {WEIGHTS[name]:.2f} | {weight:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    for name in SETS:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--photos", type=int, default=20, help="so many of each data set")
    main(parser.parse_args())
