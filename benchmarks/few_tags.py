"""Tags and `where` from a few photos a word: the first of each species in birds/train, the rest untagged."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from seewhy import PhotoTagger
from seewhy.media.images import image_header, open_image
from seewhy.words.collection.reading import read_collection
from seewhy.words.encoders import encoder_named

TILE = (224, 168)


def first_tags(photos, count):
    seen = Counter()
    for photo in photos:
        seen[photo.label] += 1
        yield photo.label if seen[photo.label] <= count else None


def tagging(count, train, test, strangers):
    paths = [photo.path for photo in train]
    tags = list(first_tags(train, count))
    new = [photo.path for photo in test]
    truth = np.array([photo.label for photo in test])
    tagger = PhotoTagger().fit(paths, tags)
    dinov2 = encoder_named("dinov2")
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
    print(f"| {count} |", " | ".join(f"{100 * figure:.1f}" for figure in figures), "|", flush=True)
    return tagger


def pairs(photos, boxes, folder):
    """Pictures of two species side by side, as files so that they are described once. Each is two rounds."""
    order = np.random.default_rng(0).permutation(len(photos))
    for number, two in enumerate(zip(order[::2], order[1::2], strict=False)):
        if photos[two[0]].label != photos[two[1]].label:
            picture = Image.new("RGB", (2 * TILE[0], TILE[1]))
            path = folder / f"{number}.png"
            for side, index in enumerate(two):
                picture.paste(open_image(photos[index].path).resize(TILE), (side * TILE[0], 0))
            picture.save(path)
            for side, photo in enumerate(photos[index] for index in two):
                size = image_header(photo.path)
                scale = np.tile(np.divide(TILE, (size.width, size.height)), 2)
                yield path, photo.label, boxes[photo.name] * scale + np.tile([side * TILE[0], 0], 2)


def hits(tagger, rounds):
    """The shares of peaks inside the true box and of boxes at an IoU of 0.5, and the median score."""
    results = []
    for path, word, true in rounds:
        place = tagger.where(path, word)
        peak = np.array(place.peak)
        box = np.array(place.xyxy)
        common = (np.minimum(box[2:], true[2:]) - np.maximum(box[:2], true[:2])).clip(0).prod()
        union = (box[2:] - box[:2]).prod() + (true[2:] - true[:2]).prod() - common
        results.append(
            [(true[:2] <= peak).all() & (peak <= true[2:]).all(), common / union >= 0.5, place.score]
        )
    return *np.mean(results, axis=0)[:2], np.median(results, axis=0)[2]


def main(root, counts):
    train, test, strangers = (read_collection(root / part).photos for part in ("train", "test", "strangers"))
    print(
        "| photos a word | likeliest word right, % | logistic regression | recall | strangers given a word |"
    )
    print("|---|---|---|---|---|")
    taggers = {count: tagging(count, train, test, [photo.path for photo in strangers]) for count in counts}
    if 5 not in taggers:
        return
    kmeans = PhotoTagger(method="kmeans").fit([photo.path for photo in train], list(first_tags(train, 5)))
    boxes = {name: np.array(box) for name, box in json.loads((root / "test-boxes.json").read_text()).items()}
    singles = [(photo.path, photo.label, boxes[photo.name]) for photo in test]
    species = sorted({photo.label for photo in test})
    absent = [(path, species[species.index(word) - 1], box) for path, word, box in singles]
    print("\n| peak / box, % | one bird | a pair | median score: present; absent |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        doubles = list(pairs(test, boxes, Path(folder)))
        for name, tagger in {"co-clustering": taggers[5], "k-means": kmeans}.items():
            one, two, none = (hits(tagger, rounds) for rounds in (singles, doubles, absent))
            cells = (f"{100 * peak:.0f} / {100 * box:.0f}" for peak, box, _ in (one, two))
            print(f"| {name} |", " | ".join(cells), f"| {one[2]:.2f}; {none[2]:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--counts", type=int, nargs="+", default=[1, 3, 5, 20], help="`where` is measured at 5"
    )
    options = parser.parse_args()
    main(options.data / "words/birds", options.counts)
