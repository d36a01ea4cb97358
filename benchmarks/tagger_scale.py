"""Time and memory of fitting the tagger, on generated photo vectors, as the collection grows tenfold."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import numpy as np
from scipy.sparse import csr_array

from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.model import WordsModel
from seewhy.words.text.vocabulary import Vocabulary

# Each generated photo is of one of so many kinds, which have their own vector, words and Gaussians.
KINDS = 500
WORDS = 1000
GAUSSIANS = 2048


def drawn(choices, kinds, each, width, rng):
    """Return counts (photos, width) of `each` draws for every photo, from its kind's row of `choices`."""
    columns = choices[kinds[:, None], rng.integers(choices.shape[1], size=(len(kinds), each))].ravel()
    rows = np.arange(len(kinds)).repeat(each)
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(kinds), width))


def measure(count):
    """Fit a model to `count` generated photos, and return its row of the table."""
    rng = np.random.default_rng(0)
    kinds = rng.integers(KINDS, size=count)
    words = tuple(f"word{number}" for number in range(WORDS))
    counts = drawn(rng.integers(GAUSSIANS, size=(KINDS, 200)), kinds, 176, GAUSSIANS, rng)
    dictionary = SimpleNamespace(
        words=words,
        vocabulary=Vocabulary(words),
        encoder=Dinov2(),
        size=256,
        visual_words=np.arange(GAUSSIANS) % 256,
    )
    learned = SimpleNamespace(
        kept=np.arange(count),
        vectors=rng.standard_normal((KINDS, 768), "f")[kinds] + 2 * rng.standard_normal((count, 768), "f"),
        gaussian_counts=counts,
        figure_counts=counts,
        word_matrix=drawn(rng.integers(WORDS, size=(KINDS, 6)), kinds, 5, WORDS, rng).minimum(1),
        dictionary=dictionary,
    )
    started = time.process_time()
    WordsModel.fit(learned)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return f"| {count:,} | {time.process_time() - started:.0f} s | {peak:.1f} GB |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, nargs="+", default=[5_000, 50_000])
    counts = parser.parse_args().photos
    print(f"| tagged photos, {WORDS:,} words | time | peak memory |\n|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print(*pool.map(measure, counts), sep="\n")
