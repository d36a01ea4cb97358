"""`train --footage --class`: students of ImageNet and a name, on photos and footage without labels.

    python benchmarks/students.py --raccoons raccoon_dataset --cones TraCon_dataset [--minutes 10]
    python benchmarks/students.py --people
    python benchmarks/students.py --labelled TRAIN TEST --classes car dog chair

`--raccoons` is a clone of datitran/raccoon_dataset, and `--cones` the folder TraCon_dataset of
ikatsamenis/Cone-Detection. Their labels only score. `--labelled` compares one model of several classes with
a model for each, on any two data sets.
"""

import argparse
import csv
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tracking

from seewhy import PeopleDetector, evaluate_people
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.media.images import open_image
from seewhy.runtime.threads import using_threads

#: A student of raccoons gets this many photos of them. One of cones gets a whole folder, and chooses.
PHOTOS = 48
#: Each gets this many photos of other things.
NEGATIVES = 150
#: False alarms are counted on this many further photos of other things.
EVERYDAY = 200
#: Boxes from this score count in an AP.
LEAST_SCORE = 0.01


def folder_of(photos, folder):
    """Make a folder of links to some photos."""
    folder.mkdir()
    for photo in photos:
        (folder / photo.name).symlink_to(photo.resolve())
    return folder


def shuffled(photos):
    """Return the photos in an order that is random, and the same in every run."""
    photos = sorted(photos)
    random.Random(0).shuffle(photos)
    return photos


def raccoons(clone):
    """Return the photos to learn from, and the labelled pictures of the set's own test list."""

    def names(part):
        with (clone / f"data/{part}_labels.csv").open() as rows:
            return {row["filename"] for row in csv.DictReader(rows)}

    tested = names("test")
    truth = [each for each in read_dataset(clone / "annotations", ["raccoon"]) if each.path.name in tested]
    return shuffled(clone / "images" / name for name in names("train"))[:PHOTOS], truth


def cones(folder):
    """Return the photos of TraCon's `train`, and the labelled pictures of its `val`."""
    return shuffled((folder / "images/train").iterdir()), read_dataset(folder / "labels/val", ["cone=0"])


def ap50(detector, truth, name, threshold):
    """Return a detector's AP50 in percent on labelled pictures of one class."""
    found = detector.detect([each.path for each in truth], threshold=threshold)
    return 100 * evaluate_people([each.xyxy for each in truth], found, classes=name).ap50


def time_ratio(detector, photos):
    """Return a detector's processor time over that of `fast`: the median of five turns each."""
    pictures = [open_image(photo) for photo in photos]
    ratios = []
    with using_threads(1):
        fast = PeopleDetector.load("fast")
        for _ in range(5):
            seconds = []
            for each in (detector, fast):
                started = time.process_time()
                for picture in pictures:
                    each.detect(picture)
                seconds.append(time.process_time() - started)
            ratios.append(seconds[0] / seconds[1])
    return median(ratios)


def named_row(name, photos, truth, others, settings, scratch):
    """Teach a student one name, and return its cells."""
    teacher = PeopleDetector.load("open", classes=[name])
    footage = folder_of(photos, scratch / "footage")
    negatives = folder_of(others[:NEGATIVES], scratch / "negatives")
    started = time.process_time()
    student = teacher.train(footage=footage, negatives=negatives, **settings)
    seconds = time.process_time() - started
    everyday = others[NEGATIVES : NEGATIVES + EVERYDAY]
    alarmed = sum(len(found) > 0 for found in student.detect(everyday))
    return [
        f"{ap50(student, truth, name, LEAST_SCORE):.0f}",
        f"{ap50(student, truth, name, None):.0f}",
        f"{alarmed} of {len(everyday)}",
        f"{time_ratio(student, everyday[:20]):.2f}",
        f"{seconds:.0f}",
    ]


def print_named(options, settings):
    """Print a row for each name whose photos were given."""
    sets = {"raccoon": (raccoons, options.raccoons), "traffic cone": (cones, options.cones)}
    others = shuffled((options.data / "people/coco-train/images").iterdir())
    print("| name | AP50 | from its threshold | other photos with a box | time ÷ `fast`'s | processor s |")
    print("|---|---|---|---|---|---|")
    for name, (read, folder) in sets.items():
        if folder:
            with TemporaryDirectory() as scratch:
                cells = named_row(name, *read(folder), others, settings, Path(scratch))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_people(data, settings):
    """Print how a student of ImageNet and DETR, on pets-train, tracks pets-test."""
    student = PeopleDetector.load("detr").train(
        footage=data / "pets-train/video.mp4", start="imagenet", **settings
    )
    print("| people of pets-test | IDF1; HOTA; people counted |\n|---|---|")
    for name, detector in {"`fast`": PeopleDetector.load("fast"), "the student": student}.items():
        tracks = {each.frame: each.detections for each in detector.track(data / "pets-test/video.mp4")}
        print(f"| {name} | {tracking.score(data / 'pets-test/gt.txt', tracks)} |", flush=True)


def print_labelled(training, test, classes, settings):
    """Print each class's AP50 in one model of all the classes, and in a model of its own."""

    def trained(names):
        return PeopleDetector.load().train(training, classes=names, start="imagenet", **settings)

    def score(detector, name):
        photos = [each.path for each in read_dataset(test, classes)]
        return 100 * evaluate_people(test, detector.detect(photos, threshold=LEAST_SCORE), classes=name).ap50

    together = trained(classes)
    print("| AP50 | one model of all | a model for each |\n|---|---|---|")
    for name in classes:
        print(f"| {name} | {score(together, name):.0f} | {score(trained([name]), name):.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--raccoons", type=Path)
    parser.add_argument("--cones", type=Path)
    parser.add_argument("--people", action="store_true")
    parser.add_argument("--labelled", type=Path, nargs=2)
    parser.add_argument("--classes", nargs="+", default=["car", "dog", "chair"])
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    settings = {"minutes": options.minutes, "steps": options.steps}
    if not (options.raccoons or options.cones or options.people or options.labelled):
        parser.error("give --raccoons, --cones, --people or --labelled")
    if options.raccoons or options.cones:
        print_named(options, settings)
    if options.people:
        print_people(options.data / "people", settings)
    if options.labelled:
        print_labelled(*options.labelled, options.classes, settings)
