"""Fit the four weights of the zero-shot margin on corel5k's train, and print them beside the shipped ones.

Three come from a logistic regression, over every pair of a photo and a tag word, on the margin's terms: the
similarity, the best rival and the backdrop share. The bias then puts a margin of 0 at the best F1.
Photos are scored whole, without their parts. The shipped weights are part of the stored format, so this
script changes nothing.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support

from seewhy.words.collection.reading import read_collection
from seewhy.words.encoders.siglip import Siglip
from seewhy.words.evaluation import score_tags
from seewhy.words.open import zero_shot
from seewhy.words.open.zero_shot import ZeroShot, listed_embeddings, listed_words
from seewhy.words.text.vocabulary import Vocabulary

# The fit is repeated on so many disjoint shares of the photos, to show how much it depends on the sample.
SHARES = 3


class Weights(NamedTuple):
    slope: float
    rival_weight: float
    backdrop_bonus: float
    bias: float

    def margins(self, terms):
        return terms @ [self.slope, self.rival_weight, self.backdrop_bonus] + self.bias


SHIPPED = Weights(zero_shot.SLOPE, zero_shot.RIVAL_WEIGHT, zero_shot.BACKDROP_BONUS, zero_shot.BIAS)


def margin_terms(siglip, photos, words):
    """Return the three terms that the weights multiply, (photos, words, 3)."""
    scorer = ZeroShot.of(listed_words(), listed_embeddings(siglip, listed_words()))
    photo_embeddings = np.stack([siglip.photo(photo.path)[0] for photo in photos])
    word_embeddings = listed_embeddings(siglip, words)
    directions = scorer.directions(word_embeddings)
    similarities = photo_embeddings @ directions.T
    best_rivals = scorer.best_rivals(photo_embeddings)
    backdrop_shares = scorer.backdrop_shares(directions).T
    terms = np.stack(np.broadcast_arrays(similarities, -best_rivals, backdrop_shares), axis=-1)
    # These must be the terms that the product uses.
    products = scorer.margins(photo_embeddings, word_embeddings)
    np.testing.assert_allclose(SHIPPED.margins(terms), products, atol=1e-3)
    return terms.astype(np.float64)


def fit(terms, truth):
    """Return the weights that best predict the boolean `truth` (photos, words) from `terms`."""
    pairs = terms.reshape(-1, 3)
    is_tag = truth.ravel()
    (coefficients,) = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(pairs, is_tag).coef_
    precision, recall, thresholds = precision_recall_curve(is_tag, pairs @ coefficients)
    f1 = 2 * precision * recall / (precision + recall).clip(min=1e-12)
    return Weights(*coefficients, bias=-thresholds[f1[:-1].argmax()])


def print_weights(fitted, by_share):
    print(f"| weight | shipped | fitted | fitted on each of {SHARES} shares |\n|---|---|---|---|")
    for name in Weights._fields:
        spread = ", ".join(f"{getattr(weights, name):.1f}" for weights in by_share)
        print(f"| {name} | {getattr(SHIPPED, name):.1f} | {getattr(fitted, name):.1f} | {spread} |")


def print_scores(fitted, terms, truth):
    print("\n| on these photos, % | search by word, mAP | precision | recall | F1 |\n|---|---|---|---|---|")
    for name, weights in {"shipped": SHIPPED, "fitted": fitted}.items():
        margins = weights.margins(terms)
        mean_precision = score_tags(margins, truth)["search_by_word_map"]
        precision, recall, f1, _ = precision_recall_fscore_support(
            truth.ravel(), margins.ravel() >= 0, average="binary"
        )
        cells = " | ".join(f"{100 * share:.1f}" for share in (mean_precision, precision, recall, f1))
        print(f"| {name} | {cells} |")


def main(folder, count):
    everything = read_collection(folder).photos
    photos = [everything[index] for index in np.random.default_rng(0).permutation(len(everything))[:count]]
    vocabulary = Vocabulary.fit(photo.words for photo in photos)
    truth = vocabulary.matrix(photo.words for photo in photos).toarray() > 0
    terms = margin_terms(Siglip(), photos, vocabulary.words)
    print(f"{len(photos):,} photos, {len(vocabulary)} words and {truth.sum():,} tags\n")

    fitted = fit(terms, truth)
    print_weights(fitted, [fit(terms[start::SHARES], truth[start::SHARES]) for start in range(SHARES)])
    print_scores(fitted, terms, truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, default=1500, help="a random sample of so many")
    options = parser.parse_args()
    main(options.data / "words/corel5k/train", options.photos)
