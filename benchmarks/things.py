"""Small things with no tags, on words/things: search by word, and `where`.

`where` is asked for each thing that fills 2 to 40% of its photo. The model learns from every other photo.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from seewhy import PhotoLibrary, PhotoTagger
from seewhy.boxes.geometry import areas, as_boxes, iou
from seewhy.media.images import image_header
from seewhy.words.open import learning, patches
from seewhy.words.open.zero_shot import listed_words
from seewhy.words.tagging.reliability import average_precision

FEWEST_PHOTOS = 3  # of a word that is searched for


def searching(folder, truth, path):
    words = sorted({word for each in truth.values() for word in each})
    words = [word for word in words if sum(word in each for each in truth.values()) >= FEWEST_PHOTOS]
    fits = np.array([[word in each for each in truth.values()] for word in words])
    with PhotoLibrary.index(None, folder, path) as library:
        ranked = (dict(library.search(f'"{word}"', top=len(truth))) for word in words)
        scores = np.array([[each[file] for file in truth] for each in ranked])
        listed = np.array(
            [np.isin(list(truth), [file for file, _ in library.search(f'"{w}"')]) for w in words]
        )
    shares = np.mean(list(map(average_precision, scores, fits))), fits[listed].mean(), listed[fits].mean()
    return " | ".join(f"{100 * share:.1f}" for share in shares)


def locating(model, questions):
    """The shares of right peaks and boxes among the photos that were learned from, and among the others."""
    hits = {False: [], True: []}
    for path, word, boxes, is_new in questions:
        place = model.where(path, word)
        is_inside = ((boxes[:, :2] <= place.peak) & (place.peak <= boxes[:, 2:])).all(axis=1).any()
        hits[is_new].append([is_inside, iou(as_boxes(place.xyxy), boxes).max() >= 0.5, place.found])
    rows = [*hits.values(), hits[False] + hits[True]]
    return " | ".join("{:.0f}; {:.0f}; {:.0f}".format(*100 * np.mean(each, axis=0)) for each in rows)


def main(root, count, scratch):
    folder = root / "photos"
    truth = dict(sorted(json.loads((root / "boxes.json").read_text()).items()))
    asked = {word for each in truth.values() for word in each}
    others = [word for word in listed_words() if word not in asked]
    print("| search | mAP | precision | recall |\n|---|---|---|---|")
    print(f"| the list of names as it is | {searching(folder, truth, scratch / 'a')} |", flush=True)
    with patch.object(learning, "listed_words", lambda: others):
        print(
            f"| no word that is asked for is on it | {searching(folder, truth, scratch / 'b')} |", flush=True
        )

    questions = []
    photos = [folder / file for file in list(truth)[:count]]
    for number, path in enumerate(photos):
        size = image_header(path)
        for word, boxes in truth[path.name].items():
            if 0.02 <= areas(as_boxes(boxes)).sum() / (size.width * size.height) <= 0.4:
                questions.append((path, word, as_boxes(boxes), bool(number % 2)))

    def learned(**settings):
        return PhotoTagger(open_vocabulary=True, **settings).fit(photos[::2]).model_

    ours = learned()
    kmeans = learned(method="kmeans")
    with patch.object(learning, "listed_words", lambda: others):
        unlisted = learned()
    models = {
        "the co-clustering": ours,
        "the same, with no asked word on the list": unlisted,
        "k-means": kmeans,
    }
    models["no dictionary"] = replace(ours, open=replace(ours.open, rates=None))
    print(f"\n| peak; box; said to be there, % of {len(questions)} | seen | new | all |\n|---|---|---|---|")
    for name, model in models.items():
        print(f"| {name} | {locating(model, questions)} |", flush=True)
    with patch.object(patches, "_RATES_SHARE", 1):
        for name, model in {"the co-clustering": ours, "k-means": kmeans}.items():
            print(f"| {name} alone | {locating(model, questions)} |", flush=True)
    absent = [
        (path, word)
        for path, word in zip(photos, sorted(asked) * 2, strict=False)
        if word not in truth[path.name]
    ]
    labels = np.mean([not ours.where(*each).found for each in absent])
    print(f"\nOf {len(absent)} things that are not there, {100 * labels:.0f}% are said to be absent.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, help="ask `where` of so many only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.data / "words/things", options.photos, Path(temporary))
