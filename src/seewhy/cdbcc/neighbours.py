"""Finding the best few of many linear scores by BLAS, and k-means on top of it.

Work is cut into chunks of a fixed size, each multiplied on one thread, so that no result depends on the
number of threads.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from seewhy.cdbcc.conditionals import kernel
from seewhy.cdbcc.state import group_sums
from seewhy.runtime.threads import thread_count

#: The number of rows in a chunk.
_CHUNK = 512
#: So many scores are tested at once for whether any can enter a shortlist.
_LANES = 32


class Shortlist(NamedTuple):
    """Besides its own cluster, an item weighs the `length` best others within `margin` nats of the best."""

    length: int
    margin: float


def nearest(points: np.ndarray, centres: np.ndarray, bonus: np.ndarray | float = 0.0) -> np.ndarray:
    """Return for each point (n, d) the index of the centre that maximises `bonus` − ‖point − centre‖² / 2."""
    weights = np.vstack([centres.T, bonus - (centres**2).sum(axis=1) / 2]).astype(np.float32, order="C")

    def best(rows: slice) -> np.ndarray:
        chunk = points[rows]
        return (np.hstack([chunk, np.ones((len(chunk), 1), np.float32)]) @ weights).argmax(axis=1)

    return _by_chunks(best, len(points))


def shortlists(scores: Callable[[slice], np.ndarray], own: np.ndarray, rule: Shortlist) -> np.ndarray:
    """Return each item's best clusters besides its `own`, (items, rule.length), padded with -1.

    `scores` takes a slice of the items, and returns float32 (items, clusters), which may be overwritten.
    """
    return _by_chunks(lambda rows: _select(scores(rows), own[rows], rule.length, rule.margin), len(own))


def lloyd(
    points: np.ndarray, centres: np.ndarray, iterations: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Run k-means for `iterations` or until no point moves, and return labels (n,) and centres (k, d)."""
    weighted = points if weights is None else points * weights[:, None]
    labels = np.full(len(points), -1)
    for _ in range(iterations):
        before = labels
        labels = nearest(points, centres)
        if np.array_equal(before, labels):
            break
        totals = np.bincount(labels, weights, len(centres))[:, None]
        means = group_sums(weighted, labels, len(centres)) / totals.clip(1e-12)
        centres = np.where(totals > 0, means, centres)  # an empty cluster stays where it is
    return labels, centres


def _by_chunks(work: Callable[[slice], np.ndarray], total: int) -> np.ndarray:
    """Call `work` on slices of `total` rows, on several threads, and join the results."""
    if total <= _CHUNK:
        return work(slice(total))
    chunks = [slice(start, start + _CHUNK) for start in range(0, total, _CHUNK)]
    with ThreadPoolExecutor(thread_count()) as pool:
        return np.concatenate(list(pool.map(work, chunks)))


@kernel
def _select(scores: np.ndarray, own: np.ndarray, length: int, margin: float) -> np.ndarray:
    """Return the `length` best columns of each row, but its `own` and those `margin` below the best."""
    chosen = np.full((len(scores), length), -1, np.int32)
    best = np.empty(length, np.float32)
    for item, row in enumerate(scores):
        floor = np.float32(-np.inf)  # what a score must beat to be listed
        best[:] = floor
        row[own[item]] = floor
        for start in range(0, len(row), _LANES):
            lanes = row[start : start + _LANES]
            passing = False
            for lane in range(len(lanes)):  # this loop vectorises, and spares most lanes the next
                passing |= lanes[lane] > floor
            if passing:
                for lane in range(len(lanes)):
                    if lanes[lane] > floor:
                        _insert(best, chosen[item], lanes[lane], start + lane)
                        floor = max(best[-1], np.float32(best[0] - margin))
        for place in range(length):
            if best[place] < floor:
                chosen[item, place] = -1
    return chosen


@kernel
def _insert(best: np.ndarray, chosen: np.ndarray, score: float, cluster: int) -> None:
    """Insert a score into the descending `best`, and its cluster into `chosen`. The last drops out."""
    place = len(best) - 1
    while place > 0 and best[place - 1] < score:
        best[place] = best[place - 1]
        chosen[place] = chosen[place - 1]
        place -= 1
    best[place] = score
    chosen[place] = cluster
