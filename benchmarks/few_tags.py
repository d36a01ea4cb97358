"""Tags and `where` from a few photos a word: the first of each species in `train`, the rest untagged."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from seewhy import PhotoTagger
from seewhy.boxes.geometry import as_boxes, iou
from seewhy.media.images import image_header, open_image
from seewhy.words.collection.reading import read_collection

# Pixels of each photo in a pair.
TILE_WIDTH = 224
TILE_HEIGHT = 168
# `where` is measured with so many tagged photos a word.
WHERE_COUNT = 5


class WhereScores(NamedTuple):
    peaks: float  # the share that lie inside the true box
    boxes: float  # the share that overlap it by an IoU of 0.5
    median_score: float


def first_tags(photos, count):
    """Yield each photo's label if it is among the first `count` of its species, and otherwise None."""
    seen = Counter()
    for photo in photos:
        seen[photo.label] += 1
        yield photo.label if seen[photo.label] <= count else None


def tagging(count, train, test, strangers):
    """Learn from `count` tagged photos a word, and return the tagger and its row of the table, in %."""
    paths = [photo.path for photo in train]
    tags = list(first_tags(train, count))
    new = [photo.path for photo in test]
    truth = np.array([photo.label for photo in test])
    tagger = PhotoTagger().fit(paths, tags)
    dinov2 = tagger.model_.dictionary.encoder
    tagged = [(path, tag) for path, tag in zip(paths, tags, strict=True) if tag]

    def class_tokens(some):
        tokens = np.array([dinov2(path).vector[:384] for path in some])
        return tokens / np.linalg.norm(tokens, axis=1, keepdims=True)

    peer = LogisticRegression(C=100).fit(class_tokens(path for path, _ in tagged), [tag for _, tag in tagged])
    figures = (
        tagger.score(new, truth),
        peer.score(class_tokens(new), truth),
        np.mean([word in given for word, given in zip(truth, tagger.tag(new), strict=True)]),
        np.mean([bool(given) for given in tagger.tag(strangers)]),
    )
    return tagger, 100 * np.array(figures)


def print_draws(count, draws, train, test, strangers):
    """Print the means and standard deviations of a row, over random choices of the tagged photos."""
    rows = []
    for seed in range(draws):
        shuffled = [train[index] for index in np.random.default_rng(seed).permutation(len(train))]
        rows.append(tagging(count, shuffled, test, strangers)[1])
    cells = (f"{np.mean(column):.1f} ± {np.std(column):.1f}" for column in np.transpose(rows))
    print(f"| {count}, at random |", " | ".join(cells), "|", flush=True)


def pair_rounds(photos, boxes, folder):
    """Yield (path, word, true box) for both halves of pictures of two species side by side.

    The pictures are saved in `folder`, so that their descriptors are cached.
    """
    shuffled = [photos[index] for index in np.random.default_rng(0).permutation(len(photos))]
    for number, (left, right) in enumerate(zip(shuffled[::2], shuffled[1::2], strict=False)):
        if left.label == right.label:
            continue
        halves = {0: left, TILE_WIDTH: right}
        picture = Image.new("RGB", (2 * TILE_WIDTH, TILE_HEIGHT))
        for x, photo in halves.items():
            picture.paste(open_image(photo.path).resize((TILE_WIDTH, TILE_HEIGHT)), (x, 0))
        path = folder / f"{number}.png"
        picture.save(path)
        for x, photo in halves.items():
            size = image_header(photo.path)
            scale = np.tile([TILE_WIDTH / size.width, TILE_HEIGHT / size.height], 2)
            yield path, photo.label, boxes[photo.name] * scale + np.array([x, 0, x, 0])


def score_where(tagger, rounds):
    """Score `where` on rounds of (path, word, true box)."""
    are_peaks_right = []
    are_boxes_right = []
    scores = []
    for path, word, true_box in rounds:
        place = tagger.where(path, word)
        are_peaks_right.append((true_box[:2] <= place.peak).all() and (place.peak <= true_box[2:]).all())
        are_boxes_right.append(iou(as_boxes(place.xyxy), as_boxes(true_box)).item() >= 0.5)
        scores.append(place.score)
    return WhereScores(np.mean(are_peaks_right), np.mean(are_boxes_right), np.median(scores))


def main(root, counts, draws):
    train, test = (read_collection(root / part).photos for part in ("train", "test"))
    strangers = [photo.path for photo in read_collection(root.parent / "birds/strangers").photos]
    print(
        "| photos a word | likeliest word right, % | logistic regression | recall | strangers given a word |"
    )
    print("|---|---|---|---|---|")
    taggers = {}
    for count in counts:
        taggers[count], row = tagging(count, train, test, strangers)
        print(f"| {count} |", " | ".join(f"{figure:.1f}" for figure in row), "|", flush=True)
        if draws:
            print_draws(count, draws, train, test, strangers)
    if WHERE_COUNT not in taggers or not (root / "test-boxes.json").exists():
        return
    tags = list(first_tags(train, WHERE_COUNT))
    kmeans = PhotoTagger(method="kmeans").fit([photo.path for photo in train], tags)
    boxes = {name: np.array(box) for name, box in json.loads((root / "test-boxes.json").read_text()).items()}
    singles = [(photo.path, photo.label, boxes[photo.name]) for photo in test]
    species = sorted({photo.label for photo in test})
    absent = [(path, species[species.index(word) - 1], box) for path, word, box in singles]
    print("\n| peak / box, % | one bird | a pair | median score: present; absent |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        doubles = list(pair_rounds(test, boxes, Path(folder)))
        for name, tagger in {"co-clustering": taggers[WHERE_COUNT], "k-means": kmeans}.items():
            alone = score_where(tagger, singles)
            paired = score_where(tagger, doubles)
            missing = score_where(tagger, absent)
            cells = [f"{100 * each.peaks:.0f} / {100 * each.boxes:.0f}" for each in (alone, paired)]
            cells.append(f"{alone.median_score:.2f}; {missing.median_score:.2f}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--counts", type=int, nargs="+", default=[1, 3, 5, 20], help="`where` is measured at 5"
    )
    parser.add_argument("--set", default="birds", choices=["birds", "look-alikes"])
    parser.add_argument("--draws", type=int, default=0, help="also tag photos that are chosen at random")
    options = parser.parse_args()
    main(options.data / "words" / options.set, options.counts, options.draws)
