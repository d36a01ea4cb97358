"""The visual dictionary beside k-means: its codes on corel5k and flickr, its speed, and how it scales."""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path

import click
import faiss
import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, SpectralCoclustering
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import average_precision_score

from seewhy.cdbcc import CDBCC
from seewhy.runtime.threads import limit_threads
from seewhy.words.collection.reading import Photo, read_collection
from seewhy.words.dictionary.dictionary import Space
from seewhy.words.dictionary.encoding import encode
from seewhy.words.dictionary.learning import Recipe, learn_dictionary
from seewhy.words.dictionary.pool import gather
from seewhy.words.encoders import encoder_named
from seewhy.words.evaluation import code_vectors, score_codes
from seewhy.words.text.vocabulary import Vocabulary

# The descriptor and the size of each column in a table of quality.
COLUMNS = list(product(("dinov2", "sift"), (32, 256)))
# The settings of each row, as changes to the default recipe.
FITS = {
    "k-means": {"method": "kmeans"},
    "default": {},
    "paper": {"method": "paper"},
    "fixed ω": {"sampler": {"sample_gaussians": False}},
    "L inferred throughout": {"sampler": {"topics_last": False}},
}


def codes(fit: str, train: Sequence[Photo], test: Sequence[Photo], settings: Recipe) -> Iterator[tuple]:
    """Yield a row's name and the codes of all photos: for one of `FITS`, and at seed 0 for its variants."""
    words = [photo.words for photo in train]
    paths = [photo.path for photo in (*train, *test)]
    dictionary, _ = learn_dictionary(paths[: len(train)], words, replace(settings, **FITS[fit]))
    encoded = encode(dictionary, paths)
    size = dictionary.size
    yield fit, encoded.codes

    def variant(**changes) -> np.ndarray:
        return encode(replace(dictionary, **changes), paths).codes

    if fit == "k-means" and settings.seed == 0:
        yield "k-means, soft codes", variant(soft=True)
    if fit == "default" and settings.seed == 0:
        yield "default, hard codes", encoded.gaussian_counts @ np.eye(size)[dictionary.visual_words]
        counts = (encoded.gaussian_counts[: len(train)].T @ dictionary.vocabulary.matrix(words)).toarray()
        spectral = SpectralCoclustering(size, n_init=3, random_state=0).fit(counts + 1e-6)
        yield "spectral co-clustering of its R", variant(visual_words=spectral.row_labels_)
        pool = gather(dictionary.encoder, paths[: len(train)], 110_000, settings.sample_size, seed=0)
        points = pool.project(Space(dictionary.centre, dictionary.projection, dictionary.radius), pool.sample)
        means = KMeans(size, max_iter=100, random_state=0).fit(points).cluster_centers_
        in_its_space = variant(means=means, bonuses=0, visual_words=np.arange(size))
        yield "k-means in its space, coded alike", in_its_space


def by_label(
    train: Sequence[Photo], test: Sequence[Photo], train_codes: np.ndarray, test_codes: np.ndarray
) -> list[float]:
    """Return the accuracy of a classifier of the photos' labels, and the mAP of search by example."""
    train_labels = [photo.label for photo in train]
    test_labels = [photo.label for photo in test]
    figures = score_codes(train_codes, train_labels, test_codes, test_labels)
    return [figures["accuracy"], figures["map"]]


def by_caption(
    train: Sequence[Photo], test: Sequence[Photo], train_codes: np.ndarray, test_codes: np.ndarray
) -> list[float]:
    """Return two figures for photos with captions and no labels.

    They are the mAP of a search by each word's mean code, and the mean tf-idf cosine between a test photo's
    captions and those of its ten nearest training photos.
    """
    train_vectors, test_vectors = code_vectors(train_codes, test_codes)
    code_cosines = test_vectors @ train_vectors.T
    vocabulary = Vocabulary.fit((photo.words for photo in train), min_count=10)
    train_words = vocabulary.matrix(photo.words for photo in train).toarray()
    test_words = vocabulary.matrix(photo.words for photo in test).toarray()
    in_test = test_words.any(axis=0)
    by_word = average_precision_score(test_words[:, in_test], code_cosines @ train_words[:, in_test])

    tfidf = TfidfTransformer().fit(train_words)
    caption_cosines = (tfidf.transform(test_words) @ tfidf.transform(train_words).T).toarray()
    nearest = np.argsort(-code_cosines, axis=1)[:, :10]
    return [by_word, np.take_along_axis(caption_cosines, nearest, axis=1).mean()]


def quality(folder: Path, score, title: str, fits: Sequence[str], seeds: int) -> None:
    """Print a table of the two figures that `score` gives, for each of `fits` and `COLUMNS`."""
    train = read_collection(folder / "train").photos
    test = read_collection(folder / "test").photos
    headings = " | ".join(f"{descriptor}, K={size}" for descriptor, size in COLUMNS)
    print(f"\n| {title} | {headings} |\n|---|---|---|---|---|")
    for fit in fits:
        rows: dict[str, list[list[float]]] = {}
        seed_count = seeds if fit in ("k-means", "default") else 1
        for (descriptor, size), seed in product(COLUMNS, range(seed_count)):
            for name, all_codes in codes(fit, train, test, Recipe(size, descriptor, seed=seed)):
                figures = score(train, test, *np.split(all_codes, [len(train)]))
                rows.setdefault(name, []).append(figures)
                print(name, descriptor, size, seed, np.round(figures, 4), file=sys.stderr)
        for name, runs in rows.items():
            means = 100 * np.reshape(runs, (len(COLUMNS), -1, 2)).mean(axis=1)
            cells = " | ".join(f"{first:.1f} / {second:.1f}" for first, second in means)
            print(f"| {name} | {cells} |", flush=True)


def sift_sample(photos: Sequence[Photo], count: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Return `count` SIFT descriptors of the photos, and the descriptor-by-word matrix of their tags."""
    pool = gather(encoder_named("sift"), [photo.path for photo in photos], 10**6 + len(photos), count, seed=0)
    words = [photo.words for photo in photos]
    photo_words = Vocabulary.fit(words).matrix(words)
    return pool.descriptors[pool.sample].astype(np.float32), photo_words[pool.photo_numbers[pool.sample]]


def seconds(work, *arguments) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def speed(photos: Sequence[Photo]) -> None:
    """Print the time of a co-clustering beside that of faiss's k-means, as the better of two rounds."""
    x, words = sift_sample(photos, 100_000)
    CDBCC().fit(x[:2000], words[:2000])  # compiles
    rivals = {"faiss k-means, 20 iterations": lambda: faiss.Kmeans(128, 2048, niter=20).train(x)}
    for size, gaussians in ((32, None), (256, None), (256, 2048)):
        model = CDBCC(size, n_gaussians=gaussians, random_state=0)
        how = "fixed at" if gaussians else "inferred from"
        rivals[f"K={size}, V {how} 2048"] = partial(model.fit, x, words)
    times = np.min([[seconds(work) for work in rivals.values()] for _ in range(2)], axis=0)
    print("\n| fit of 100,000 × 128 | seconds | ÷ faiss |\n|---|---|---|")
    for name, taken in zip(rivals, times, strict=True):
        print(f"| {name} | {taken:.1f} | {taken / times[0]:.2f} |", flush=True)


def scale(photos: Sequence[Photo]) -> None:
    """Print the memory of `learn` on 50,000 photos, and the time of a fit on a million descriptors.

    The photos are links to corel5k's 4,500, so that their descriptors come from the cache.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "metadata.csv").open("w", buffering=1) as table,
    ):
        csv.writer(table).writerow(["file_name", "tags"])
        for number, photo in enumerate(islice(cycle(photos), 50_000)):
            Path(folder, f"{number}.jpg").symlink_to(photo.path.resolve())
            csv.writer(table).writerow([f"{number}.jpg", ";".join(photo.words)])
        learn = [sys.executable, "-m", "seewhy", "words", "learn", folder, "-o", f"{folder}/model"]
        subprocess.run(learn, check=True, stdout=subprocess.DEVNULL)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(
        f"\n| scale | |\n|---|---|\n| peak memory of `learn` on 50,000 photos | {peak:.2f} GB |", flush=True
    )
    small, large = (seconds(CDBCC(256, random_state=0).fit, *sift_sample(photos, n)) for n in (10**5, 10**6))
    print(f"| fit of 1,000,000 descriptors; 100,000 | {large:.0f} s; {small:.1f} s: {large / small:.1f}× |")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["speed", "scale", "captions", "quality"]))
@click.option("--data", type=Path, default="../shared/data")
@click.option("--fit", "fits", type=click.Choice(list(FITS)), multiple=True, default=list(FITS))
@click.option("--seeds", default=3, help="For k-means and the default. The other rows take one.")
@click.option("--threads", default=2)
def main(parts: tuple[str, ...], data: Path, fits: tuple[str, ...], seeds: int, threads: int) -> None:
    limit_threads(threads)
    corel = data / "words/corel5k"
    flickr = data / "words/flickr"
    runs = {
        "speed": lambda: speed(read_collection(corel / "train").photos),
        "scale": lambda: scale(read_collection(corel / "train").photos),
        "captions": lambda: quality(flickr, by_caption, "by word / by example, %", fits[:2], seeds),
        "quality": lambda: quality(corel, by_label, "accuracy / mAP, %", fits, seeds),
    }
    for part in parts or runs:
        runs[part]()


if __name__ == "__main__":
    main()
