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

# Untagged photos make up this number, as in a library that learns its own model.
LEAST_PHOTOS = 1000
# Phrases that fit no photo of corel5k.
ABSENT = "washing machine, a dentist at work, birthday cake, laptop, a cat playing the piano, Gitarre, 地铁"


def probabilities(model, photos, words):
    """Return what a search gives, (photos, words): learned for the model's words, and else zero-shot."""
    reading = model.read_encoded(model.encode([photo.path for photo in photos]))
    known = dict(zip(model.words, reading.probabilities.T, strict=True))
    words = [model.meant(word) for word in words]
    keys = Keys(reading.text_image_embedding, reading.parts)
    zero_shot = probability(model.open.prior(keys, words)).T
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
        answers = probabilities(model, test, [*vocabulary.words, *absent])
        scores, of_absent = np.split(answers, [len(vocabulary)], axis=1)
        figures = score_tags(scores, truth)
        matches = scores >= model.threshold
        precision = truth[matches].mean()
        recall = matches[truth].mean()
        shares = figures["search_by_word_map"], figures["tag_f1"], precision, recall
        cells = " | ".join(f"{100 * share:.1f}" for share in shares)
        print(f"| {count} | {cells} | {(of_absent >= model.threshold).sum()} |", flush=True)
        if not count:
            hits = list(mosaic_hits(model, test, np.random.default_rng(0), vocabulary.words))
            print(f"The mosaic game, with no tags: {100 * np.mean(hits):.1f}% of {len(hits)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tagged", type=int, nargs="+", default=[0, 100, 1000, 4500])
    options = parser.parse_args()
    main(options.data / "words" / "corel5k", options.tagged)
