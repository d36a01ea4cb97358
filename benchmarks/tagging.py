"""Quality of tags, search and `where`: learned from a data set's train folder, scored on its test folder."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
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
from seewhy.words.tagging.where import PlaceRates
from seewhy.words.text.vocabulary import Vocabulary
from seewhy.words.vectors import unit

# Pixels of each of the four photos in a mosaic.
TILE_WIDTH = 224
TILE_HEIGHT = 154


class Answers(NamedTuple):
    """What a method gives: word scores of the test photos, and vectors for search by example."""

    scores: np.ndarray
    train_vectors: np.ndarray
    test_vectors: np.ndarray


def plain(learned, asked):
    """Answer by kernel ridge regression on DINOv2's photo vector, whose predicted tags join it in search."""
    mean = learned.vectors.mean(axis=0)
    train = unit(learned.vectors - mean)
    test = unit(asked.vectors - mean)
    ridge = KernelRidge(0.3, kernel="rbf", gamma=1).fit(train, learned.word_matrix.toarray())

    def with_tags(vectors):
        return unit(np.hstack([vectors, unit(ridge.predict(vectors))]))

    return Answers(ridge.predict(test), with_tags(train), with_tags(test))


def ours(model, learned, asked):
    reading = model.read_encoded(asked)
    return Answers(reading.probabilities, model.read_encoded(learned).vector, reading.vector)


def mosaic_hits(model, photos, rng, words):
    """Play the mosaic game once for each word, and yield whether it was won.

    A mosaic has four landscape photos, of which one has the word. The peak of `where` must lie in that one.
    """
    sizes = [image_header(photo.path) for photo in photos]
    photos = [photo for photo, size in zip(photos, sizes, strict=True) if size.width > size.height]
    tags = Vocabulary(words).matrix(photo.words for photo in photos).toarray() > 0
    for column, word in enumerate(words):
        having = np.flatnonzero(tags[:, column])
        lacking = np.flatnonzero(~tags[:, column])
        if not len(having) or len(lacking) < 3:
            continue
        right_tile = rng.integers(4)
        chosen = np.insert(rng.choice(lacking, 3, replace=False), right_tile, rng.choice(having))
        mosaic = Image.new("RGB", (2 * TILE_WIDTH, 2 * TILE_HEIGHT))
        for tile, index in enumerate(chosen):
            picture = open_image(photos[index].path).resize((TILE_WIDTH, TILE_HEIGHT))
            mosaic.paste(picture, (tile % 2 * TILE_WIDTH, tile // 2 * TILE_HEIGHT))
        with tempfile.NamedTemporaryFile(suffix=".ppm") as file:  # a file's descriptors are cached
            mosaic.save(file.name)
            x, y = model.where(file.name, word).peak
        yield divmod(right_tile, 2) == (y // TILE_HEIGHT, x // TILE_WIDTH)


def print_quality(methods, truth, train_labels, test_labels):
    print("| % | tag F1 | search by word, mAP | search by example, mAP |\n|---|---|---|---|")
    for name, answers in methods.items():
        cells = [f"{100 * figure:.1f}" for figure in score_tags(answers.scores, truth).values()]
        if test_labels[0]:
            figure = search_by_example(answers.train_vectors, train_labels, answers.test_vectors, test_labels)
            cells.append(f"{100 * figure:.1f}")
        else:
            cells.append("")
        print(f"| {name} | {' | '.join(cells)} |")


def print_codes(title, learned, asked, train_labels, test_labels):
    figures = score_codes(learned.codes, train_labels, asked.codes, test_labels)
    print(f"{title}: accuracy {100 * figures['accuracy']:.1f}, mAP {100 * figures['map']:.1f}")


def print_calibration(model, probabilities, truth):
    shown = np.where(model.withheld, 0, probabilities)
    print("\n| probability | tags | right, % | of all true tags, % |\n|---|---|---|---|")
    for low, high in [(0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1), (model.threshold, 1)]:
        are_right = truth[(shown >= low) & (shown < high)]
        precision = are_right.sum() / max(len(are_right), 1)
        recall = are_right.sum() / truth.sum()
        print(f"| {low} to {high} | {len(are_right)} | {100 * precision:.1f} | {100 * recall:.1f} |")
    print(f"\n{model.withheld.sum()} of {truth.shape[1]} withheld; {truth.any(axis=0).sum()} scored")


def with_visual_word_rates(model, learned):
    """Return the model with each Gaussian's rates replaced by those of its visual word."""
    tagged = np.flatnonzero(learned.word_matrix.sum(axis=1))
    rows = learned.gaussian_counts[tagged], learned.figure_counts[tagged], learned.word_matrix[tagged]
    rates = Rates.fit(learned.dictionary, *rows).of_visual_words
    return replace(model, places=PlaceRates(rates[learned.dictionary.visual_words]))


def print_mosaic_game(name, model, photos, words, rounds):
    rng = np.random.default_rng(0)
    hits = [hit for _ in range(rounds) for hit in mosaic_hits(model, photos, rng, words)]
    if hits:
        print(f"The mosaic game, {name}: {100 * np.mean(hits):.1f}% of {len(hits)}")


def main(root, descriptor, kept, mosaic_rounds):
    rng = np.random.default_rng(0)
    train = read_collection(root / "train").photos
    test = read_collection(root / "test").photos
    train_paths = [photo.path for photo in train]
    test_paths = [photo.path for photo in test]
    train_labels = np.array([photo.label or "" for photo in train])
    test_labels = np.array([photo.label or "" for photo in test])
    has_labels = bool(test_labels[0])
    words = [[word for word in photo.words if rng.random() < kept] for photo in train]

    learned = learn(train_paths, words, Recipe(descriptor=descriptor), guesses=True)
    asked = encode(learned.dictionary, test_paths)
    model = WordsModel.fit(learned)
    truth = learned.dictionary.vocabulary.matrix(photo.words for photo in test).toarray() > 0

    methods = {"seewhy": ours(model, learned, asked)}
    if descriptor == "dinov2":
        with patch.object(features, "HISTOGRAM_WEIGHT", 0):
            methods["without the dictionary"] = ours(WordsModel.fit(learned), learned, asked)
        methods["plain DINOv2"] = plain(learned, asked)
    print_quality(methods, truth, train_labels, test_labels)
    if has_labels:
        print_codes("\nThe codes", learned, asked, train_labels, test_labels)
    print_calibration(model, methods["seewhy"].scores, truth)
    if not mosaic_rounds:
        return

    kmeans = learn(train_paths, words, Recipe(descriptor=descriptor, method="kmeans"))
    if has_labels:
        kmeans_asked = encode(kmeans.dictionary, test_paths)
        print_codes("k-means' codes", kmeans, kmeans_asked, train_labels, test_labels)
    players = {
        "seewhy": model,
        "the visual words' rates alone": with_visual_word_rates(model, learned),
        "k-means' words": WordsModel.fit(kmeans),
    }
    for name, player in players.items():
        print_mosaic_game(name, player, test, model.words, mosaic_rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--set", default="corel5k", help="a folder of DATA/words")
    parser.add_argument("--descriptor", default="dinov2", choices=["dinov2", "sift"])
    parser.add_argument("--kept", type=float, default=1, help="the share of the training tags to learn from")
    parser.add_argument("--mosaics", type=int, default=1, help="for each word")
    options = parser.parse_args()
    main(options.data / "words" / options.set, options.descriptor, options.kept, options.mosaics)
