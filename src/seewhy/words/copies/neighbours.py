"""Finding the pairs of unit vectors that are nearest neighbours, by a forest of random projection trees."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

#: The least cosine of a row's nearest neighbour, of its next nearest, and so on. It has no more than these.
_LEAST_COSINES = np.array([0.7, 0.7, 0.85, 0.85, 0.85, 0.85])
#: Up to so many rows, all pairs are compared.
_FEW_ROWS = 4096
#: Trees in the forest.
_TREES = 12
#: Rows in a leaf, at most.
_LEAF_ROWS = 512


class NearPairs(NamedTuple):
    """Pairs of rows, with how near they are."""

    rows: np.ndarray  # (m, 2)
    cosines: np.ndarray  # (m,)


def near_pairs(vectors: np.ndarray) -> NearPairs:
    """Return the pairs of unit `vectors` (n, D) of which one is among the other's nearest, the best first.

    Past a few thousand rows, only those that share a leaf of some tree are compared.
    """
    rows = [np.zeros((0, 2), np.int64)]
    cosines = [np.zeros(0, np.float32)]
    for leaf in _forest(vectors):
        if len(leaf) > 1:
            found = _nearest_within(vectors, leaf)
            rows.append(found.rows)
            cosines.append(found.cosines)
    pairs, values = _once_best_first(np.concatenate(rows), np.concatenate(cosines))

    # Rank each row's neighbours from all its leaves, and keep those that are near enough for their rank.
    by_row = np.argsort(pairs[:, 0], kind="stable")
    pairs = pairs[by_row]
    values = values[by_row]
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    is_near = values >= np.append(_LEAST_COSINES, np.inf)[ranks.clip(max=len(_LEAST_COSINES))]
    return _once_best_first(np.sort(pairs[is_near], axis=1), values[is_near])


def _forest(vectors: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows of each leaf of each tree. A few rows are one leaf."""
    everything = np.arange(len(vectors))
    if len(vectors) <= _FEW_ROWS:
        yield everything
        return
    rng = np.random.default_rng(0)
    for _ in range(_TREES):
        yield from _leaves(vectors, everything, rng)


def _leaves(vectors: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows, across the line between two of them, until few are left."""
    if len(rows) <= _LEAF_ROWS:
        yield rows
        return
    one, other = vectors[rng.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (one - other))], 2):
        yield from _leaves(vectors, half, rng)


def _nearest_within(vectors: np.ndarray, leaf: np.ndarray) -> NearPairs:
    """Return each row of a leaf paired with its nearest others there."""
    count = min(len(_LEAST_COSINES), len(leaf) - 1)
    similarities = vectors[leaf] @ vectors[leaf].T
    np.fill_diagonal(similarities, -1)
    nearest = np.argpartition(similarities, -count)[:, -count:]
    cosines = np.take_along_axis(similarities, nearest, axis=1)
    rows, places = np.nonzero(cosines >= _LEAST_COSINES[0])
    return NearPairs(np.stack([leaf[rows], leaf[nearest[rows, places]]], axis=1), cosines[rows, places])


def _once_best_first(pairs: np.ndarray, cosines: np.ndarray) -> NearPairs:
    """Drop repeated pairs, and sort the others by falling cosine."""
    _, places = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)
    places = places[np.argsort(-cosines[places], kind="stable")]
    return NearPairs(pairs[places], cosines[places])
