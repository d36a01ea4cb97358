"""How good codes are: the accuracy of a classifier on them, and search by example."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from seewhy.runtime.errors import SeewhyError
from seewhy.words.codebook import Codebook
from seewhy.words.collection import Collection, read_collection
from seewhy.words.encoding import Encoded, encode

_CELLS_AT_ONCE = 1 << 22


def evaluate(model: Path, train: Path, test: Path) -> dict[str, float]:
    """The figures of `words evaluate`, as fractions."""
    codebook = Codebook.load(model)
    known, asked = read_collection(train), read_collection(test)
    if not _has_labels(known, asked):
        raise SeewhyError(f"{train} needs two labels or more, and {test} one; add a `label` column")
    known_rows, asked_rows = (encode(codebook, [p.path for p in c.photos]) for c in (known, asked))
    return score_codes(*labelled_codes(known, known_rows), *labelled_codes(asked, asked_rows))


def labelled_codes(collection: Collection, encoded: Encoded) -> tuple[np.ndarray, list[str]]:
    """The codes and the labels of those photos that have a label."""
    labels = [collection.photos[index].label for index in encoded.kept]
    return encoded.codes[[bool(label) for label in labels]], [label for label in labels if label]


def _has_labels(train: Collection, test: Collection) -> bool:
    return len({p.label for p in train.photos if p.label}) > 1 and any(p.label for p in test.photos)


def score_codes(
    train: np.ndarray, train_labels: Sequence[str], test: np.ndarray, test_labels: Sequence[str]
) -> dict[str, float]:
    """`accuracy` and `map`, as fractions, of the codes `train` (n, K) and `test` (m, K)."""
    train, test = (np.sqrt(normalize(codes, "l1")) for codes in (train, test))
    train, test = (normalize(roots - train.mean(axis=0)) for roots in (train, test))
    known, asked = np.split(np.unique([*train_labels, *test_labels], return_inverse=True)[1], [len(train)])
    return {
        "accuracy": float(LogisticRegression(C=10, max_iter=1000).fit(train, known).score(test, asked)),
        "map": search_by_example(train, known, test, asked),
    }


def search_by_example(
    photos: np.ndarray, labels: np.ndarray, queries: np.ndarray, query_labels: np.ndarray
) -> float:
    """The mean average precision of ranking `photos` by dot product with each query; 0 where none match.

    Equal scores share the precision at the last of them, so that the order of the files cannot matter.
    """
    precisions = []
    step = max(1, _CELLS_AT_ONCE // len(photos))
    for start in range(0, len(queries), step):
        batch = slice(start, start + step)
        for distances, label in zip(-queries[batch] @ photos.T, query_labels[batch], strict=True):
            hits = np.sort(distances[labels == label])
            found, seen = (np.searchsorted(among, hits, "right") for among in (hits, np.sort(distances)))
            precisions.append(np.mean(found / seen) if len(hits) else 0.0)
    return float(np.mean(precisions))
