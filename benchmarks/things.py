"""Small things with no tags, on words/things: search by word, and `where`.

`where` is asked for each thing that fills 2 to 40% of its photo. The model learns from every other photo.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from seewhy import PhotoLibrary, PhotoTagger
from seewhy.boxes.geometry import areas, as_boxes, iou
from seewhy.media.images import image_header
from seewhy.words.open import learning, patches
from seewhy.words.open.zero_shot import listed_words
from seewhy.words.tagging.reliability import average_precision

# A word is searched for if so many photos show it.
FEWEST_PHOTOS = 3


class Question(NamedTuple):
    """A thing to locate, with its true boxes."""

    path: Path
    word: str
    boxes: np.ndarray
    is_new: bool  # the model did not learn from this photo


def search_cells(folder, truth, path):
    """Index the photos, and return the table cells of mAP, precision and recall of a search for each word.

    `truth` maps each file's name to its boxes by word.
    """
    files = list(truth)
    words = sorted({word for things in truth.values() for word in things})
    words = [word for word in words if sum(word in things for things in truth.values()) >= FEWEST_PHOTOS]
    fits = np.array([[word in truth[file] for file in files] for word in words])
    precisions = []
    matches = np.zeros_like(fits)
    with PhotoLibrary.index(None, folder, path) as library:
        for row, word in enumerate(words):
            scores = dict(library.search(f'"{word}"', top=len(files)))
            precisions.append(average_precision(np.array([scores[file] for file in files]), fits[row]))
            matches[row] = np.isin(files, [file for file, _ in library.search(f'"{word}"')])
    shares = np.mean(precisions), fits[matches].mean(), matches[fits].mean()
    return " | ".join(f"{100 * share:.1f}" for share in shares)


def where_cells(model, questions):
    """Return the table cells of right peaks, right boxes and things found: in seen, new and all photos."""
    seen = []
    new = []
    for path, word, boxes, is_new in questions:
        place = model.where(path, word)
        is_peak_right = ((boxes[:, :2] <= place.peak) & (place.peak <= boxes[:, 2:])).all(axis=1).any()
        is_box_right = iou(as_boxes(place.xyxy), boxes).max() >= 0.5
        results = new if is_new else seen
        results.append([is_peak_right, is_box_right, place.found])
    percents = [100 * np.mean(results, axis=0) for results in (seen, new, seen + new)]
    return " | ".join(f"{peak:.0f}; {box:.0f}; {found:.0f}" for peak, box, found in percents)


def where_questions(photos, truth):
    """Return a question for each thing that fills 2 to 40% of its photo."""
    questions = []
    for number, path in enumerate(photos):
        size = image_header(path)
        for word, boxes in truth[path.name].items():
            if 0.02 <= areas(as_boxes(boxes)).sum() / (size.width * size.height) <= 0.4:
                questions.append(Question(path, word, as_boxes(boxes), is_new=number % 2 == 1))
    return questions


def main(root, count, scratch):
    folder = root / "photos"
    truth = dict(sorted(json.loads((root / "boxes.json").read_text()).items()))
    asked = {word for things in truth.values() for word in things}
    others = [word for word in listed_words() if word not in asked]
    without_asked_words = patch.object(learning, "listed_words", lambda: others)

    print("| search | mAP | precision | recall |\n|---|---|---|---|")
    print(f"| the list of names as it is | {search_cells(folder, truth, scratch / 'a')} |", flush=True)
    with without_asked_words:
        cells = search_cells(folder, truth, scratch / "b")
    print(f"| no word that is asked for is on it | {cells} |", flush=True)

    photos = [folder / file for file in list(truth)[:count]]
    questions = where_questions(photos, truth)

    def learned(**settings):
        return PhotoTagger(open_vocabulary=True, **settings).fit(photos[::2]).model_

    ours = learned()
    kmeans = learned(method="kmeans")
    with without_asked_words:
        unlisted = learned()
    models = {
        "the co-clustering": ours,
        "the same, with no asked word on the list": unlisted,
        "k-means": kmeans,
        "no dictionary": replace(ours, open=replace(ours.open, rates=None)),
    }
    print(f"\n| peak; box; found, % of {len(questions)} | seen | new | all |\n|---|---|---|---|")
    for name, model in models.items():
        print(f"| {name} | {where_cells(model, questions)} |", flush=True)
    with patch.object(patches, "_DICTIONARY_SHARE", 1):
        for name, model in {"the co-clustering": ours, "k-means": kmeans}.items():
            print(f"| {name} alone | {where_cells(model, questions)} |", flush=True)

    pairs = zip(photos, sorted(asked) * 2, strict=False)
    absent = [(path, word) for path, word in pairs if word not in truth[path.name]]
    not_found = np.mean([not ours.where(path, word).found for path, word in absent])
    print(f"\nOf {len(absent)} things that are not there, {100 * not_found:.0f}% are reported as not found.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, help="ask `where` of so many only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.data / "words/things", options.photos, Path(temporary))
