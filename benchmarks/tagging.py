"""Quality of tags, search and `where`: learned from a data set's train folder, scored on its test folder."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from sklearn.kernel_ridge import KernelRidge

from seewhy.media.images import image_header, open_image
from seewhy.words.collection.reading import read_collection
from seewhy.words.dictionary.encoding import encode
from seewhy.words.dictionary.learning import Recipe, learn
from seewhy.words.dictionary.rates import Rates
from seewhy.words.evaluation import score_codes, score_tags, search_by_example
from seewhy.words.model import WordsModel
from seewhy.words.tagging import features
from seewhy.words.tagging.where import Places
from seewhy.words.text.vocabulary import Vocabulary
from seewhy.words.vectors import unit

TILE = (224, 154)


def plain(learned, asked):
    """Kernel ridge regression on DINOv2's photo vector; by example, the vector and its predicted tags."""
    known, new = (unit(rows.vectors - learned.vectors.mean(axis=0)) for rows in (learned, asked))
    ridge = KernelRidge(0.3, kernel="rbf", gamma=1).fit(known, learned.word_matrix.toarray())
    joined = [unit(np.hstack([rows, unit(ridge.predict(rows))])) for rows in (known, new)]
    return ridge.predict(new), *joined


def ours(model, learned, asked):
    probabilities, vectors, *_ = model.read_encoded(asked)
    return probabilities, model.read_encoded(learned).vector, vectors


def mosaic_hits(model, photos, rng, words):
    """For each word, four landscape photos in one picture, one of which has it. Is the peak in that one?"""
    photos = [photo for photo in photos if (size := image_header(photo.path)).width > size.height]
    tags = Vocabulary(words).matrix(photo.words for photo in photos).toarray() > 0
    for column, word in enumerate(words):
        having = np.flatnonzero(tags[:, column])
        lacking = np.flatnonzero(~tags[:, column])
        if len(having) and len(lacking) >= 3:
            place = rng.integers(4)
            mosaic = Image.new("RGB", (2 * TILE[0], 2 * TILE[1]))
            for tile, index in enumerate(np.insert(rng.choice(lacking, 3, False), place, rng.choice(having))):
                mosaic.paste(
                    open_image(photos[index].path).resize(TILE), (tile % 2 * TILE[0], tile // 2 * TILE[1])
                )
            with tempfile.NamedTemporaryFile(suffix=".ppm") as file:  # a file's descriptors are cached
                mosaic.save(file.name)
                x, y = model.where(file.name, word).peak
            yield (x > TILE[0]) + 2 * (y > TILE[1]) == place


def main(root, descriptor, kept, mosaic_rounds):
    rng = np.random.default_rng(0)
    train, test = (read_collection(root / half).photos for half in ("train", "test"))
    words = [[word for word in photo.words if rng.random() < kept] for photo in train]
    learned = learn([photo.path for photo in train], words, Recipe(descriptor=descriptor), guesses=True)
    asked = encode(learned.dictionary, [photo.path for photo in test])
    model = WordsModel.fit(learned)
    truth = learned.dictionary.vocabulary.matrix(photo.words for photo in test).toarray() > 0

    results = {"seewhy": ours(model, learned, asked)}
    if descriptor == "dinov2":
        with patch.object(features, "HISTOGRAM_WEIGHT", 0):
            results["without the dictionary"] = ours(WordsModel.fit(learned), learned, asked)
        results["plain DINOv2"] = plain(learned, asked)
    print("| % | tag F1 | search by word, mAP | search by example, mAP |\n|---|---|---|---|")
    labels = [np.array([photo.label or "" for photo in half]) for half in (train, test)]
    for name, (scores, known, new) in results.items():
        figures = [f"{100 * figure:.1f}" for figure in score_tags(scores, truth).values()]
        example = f"{100 * search_by_example(known, labels[0], new, labels[1]):.1f}" if labels[1][0] else ""
        print(f"| {name} |", " | ".join([*figures, example]), "|")

    if labels[1][0]:
        codes = score_codes(learned.codes, labels[0], asked.codes, labels[1])
        print(f"\nThe codes: accuracy {100 * codes['accuracy']:.1f}, mAP {100 * codes['map']:.1f}")

    shown = results["seewhy"][0] * ~model.withheld
    print("\n| probability | tags | right, % | of all true tags, % |\n|---|---|---|---|")
    for low, high in [(0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1), (model.threshold, 1)]:
        hits = truth[(shown >= low) & (shown < high)]
        shares = 100 * hits.sum() / np.array([max(len(hits), 1), truth.sum()])
        print(f"| {low} to {high} | {len(hits)} | {shares[0]:.1f} | {shares[1]:.1f} |")
    print(f"\n{model.withheld.sum()} of {truth.shape[1]} withheld; {truth.any(axis=0).sum()} scored")
    tagged = np.flatnonzero(learned.word_matrix.sum(axis=1))
    rows = learned.gaussian_counts[tagged], learned.figure_counts[tagged], learned.word_matrix[tagged]
    coarse = Places(Rates.fit(learned.dictionary, *rows).of_visual_words[learned.dictionary.visual_words])
    players = {"seewhy": model, "the visual words' rates alone": replace(model, places=coarse)}
    if mosaic_rounds:
        kmeans = learn([photo.path for photo in train], words, Recipe(descriptor=descriptor, method="kmeans"))
        players["k-means' words"] = WordsModel.fit(kmeans)
        if labels[1][0]:
            codes = score_codes(
                kmeans.codes,
                labels[0],
                encode(kmeans.dictionary, [photo.path for photo in test]).codes,
                labels[1],
            )
            print(f"k-means' codes: accuracy {100 * codes['accuracy']:.1f}, mAP {100 * codes['map']:.1f}")
    for name, player in players.items():
        rng = np.random.default_rng(0)
        if hits := [hit for _ in range(mosaic_rounds) for hit in mosaic_hits(player, test, rng, model.words)]:
            print(f"The mosaic game, {name}: {100 * np.mean(hits):.1f}% of {len(hits)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--set", default="corel5k", help="a folder of DATA/words")
    parser.add_argument("--descriptor", default="dinov2", choices=["dinov2", "sift"])
    parser.add_argument("--kept", type=float, default=1, help="the share of the training tags to learn from")
    parser.add_argument("--mosaics", type=int, default=1, help="for each word")
    options = parser.parse_args()
    main(options.data / "words" / options.set, options.descriptor, options.kept, options.mosaics)
