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

_CHUNK = 512
_LANES = 32


class Shortlist(NamedTuple):
    """Besides its own cluster, an item weighs the `length` best others within `margin` nats of the best."""

    length: int
    margin: float


def nearest(points: np.ndarray, centres: np.ndarray, bonus: np.ndarray | float = 0.0) -> np.ndarray:
    """For each point, the centre that maximises `bonus` − ‖point − centre‖² / 2."""
    weights = np.vstack([centres.T, bonus - (centres**2).sum(axis=1) / 2]).astype(np.float32, order="C")

    def best(rows: slice) -> np.ndarray:
        chunk = points[rows]
        return (np.hstack([chunk, np.ones((len(chunk), 1), np.float32)]) @ weights).argmax(axis=1)

    return _by_chunks(best, len(points))


def shortlists(scores: Callable[[slice], np.ndarray], own: np.ndarray, rule: Shortlist) -> np.ndarray:
    """Each item's best other clusters, padded with -1. `scores(items)` has shape (items, clusters)."""
    return _by_chunks(lambda rows: _select(scores(rows), own[rows], rule.length, rule.margin), len(own))


def lloyd(
    points: np.ndarray, centres: np.ndarray, iterations: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and centres of k-means, after `iterations` or once no point moves."""
    weighted = points if weights is None else points * weights[:, None]
    labels = np.full(len(points), -1)
    for _ in range(iterations):
        before = labels
        labels = nearest(points, centres)
        if np.array_equal(before, labels):
            break
        totals = np.bincount(labels, weights, len(centres))[:, None]
        centres = np.where(
            totals > 0, group_sums(weighted, labels, len(centres)) / totals.clip(1e-12), centres
        )
    return labels, centres


def _by_chunks(work: Callable[[slice], np.ndarray], total: int) -> np.ndarray:
    if total <= _CHUNK:
        return work(slice(total))
    with ThreadPoolExecutor(thread_count()) as pool:
        return np.concatenate(list(pool.map(work, (slice(i, i + _CHUNK) for i in range(0, total, _CHUNK)))))


@kernel
def _select(scores: np.ndarray, own: np.ndarray, length: int, margin: float) -> np.ndarray:
    chosen = np.full((len(scores), length), -1, np.int32)
    best = np.empty(length, np.float32)
    for item, row in enumerate(scores):
        row[own[item]] = best[:] = floor = np.float32(-np.inf)
        for start in range(0, len(row), _LANES):
            lanes = row[start : start + _LANES]
            passing = False
            for lane in range(len(lanes)):  # vectorised, and mostly in vain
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
    place = len(best) - 1
    while place and best[place - 1] < score:
        best[place] = best[place - 1]
        chosen[place] = chosen[place - 1]
        place -= 1
    best[place] = score
    chosen[place] = cluster
