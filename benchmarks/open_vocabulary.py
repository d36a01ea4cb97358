"""The open vocabulary on corel5k: search, tags and `where` by the number of tagged photos."""

import argparse
from pathlib import Path

import numpy as np
from tagging import mosaic_hits

from seewhy import PhotoTagger
from seewhy.words.collection.reading import read_collection
from seewhy.words.evaluation import score_tags
from seewhy.words.open.vocabulary import Keys, probability
from seewhy.words.text.vocabulary import Vocabulary

LEAST_PHOTOS = 1000  # untagged ones make up this number, as in a library that learns its own model
ABSENT = "washing machine, a dentist at work, birthday cake, laptop, a cat playing the piano, Gitarre, 地铁"


def probabilities(model, photos, words):
    """What a search gives for each word: the model's own where it has the word, and else the stock answer."""
    reading = model.read_encoded(model.encode([photo.path for photo in photos]))
    known = dict(zip(model.words, reading.probabilities.T, strict=True))
    words = [model.meant(word) for word in words]
    zero_shot = probability(model.open.prior(Keys(reading.text_image_embedding, reading.parts), words)).T
    return np.stack([known.get(word, row) for word, row in zip(words, zero_shot, strict=True)], axis=1)


def main(root, counts):
    train, test = (read_collection(root / half).photos for half in ("train", "test"))
    vocabulary = Vocabulary.fit(photo.words for photo in train)
    truth = vocabulary.matrix(photo.words for photo in test).toarray() > 0
    shuffled = [train[index] for index in np.random.default_rng(0).permutation(len(train))]
    absent = ABSENT.split(", ")
    print("| tagged photos | search by word, mAP | tag F1 | matches: right | found | for absent phrases |")
    print("|---|---|---|---|---|---|")
    for count in counts:
        photos = shuffled[: max(count, LEAST_PHOTOS)]
        words = [photo.words if place < count else () for place, photo in enumerate(photos)]
        model = PhotoTagger(open_vocabulary=True).fit([photo.path for photo in photos], words).model_
        scores, of_absent = np.split(
            probabilities(model, test, [*vocabulary.words, *absent]), [-len(absent)], 1
        )
        f1, precision = score_tags(scores, truth).values()
        matches = scores >= model.threshold
        shares = [
            f"{100 * share:.1f}" for share in (precision, f1, truth[matches].mean(), matches[truth].mean())
        ]
        print(f"| {count} |", " | ".join(shares), f"| {(of_absent >= model.threshold).sum()} |", flush=True)
        if not count:
            hits = list(mosaic_hits(model, test, np.random.default_rng(0), vocabulary.words))
            print(f"The mosaic game, with no tags: {100 * np.mean(hits):.1f}% of {len(hits)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tagged", type=int, nargs="+", default=[0, 100, 1000, 4500])
    options = parser.parse_args()
    main(options.data / "words" / "corel5k", options.tagged)
