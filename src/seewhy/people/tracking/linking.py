"""Deciding which trail continues which.

`link_odds` is a logistic regression on the trails of two labelled cameras. Its numbers are the fitted
weights, rounded, so they are changed together or not at all.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.people.tracking.tracklets import NEUTRAL_SIMILARITY, End, Tracklet, joined, similarities

#: Someone who is out of sight for more seconds than this is a new person.
LONGEST_GAP = 6
#: Two trails of one person may overlap by this many seconds, where the detector gave two boxes.
_LONGEST_OVERLAP = 0.45
#: A chain's colours are those of this many seconds at its end, and fade over that many.
_SPAN, _FADING = 5, 3
#: Colours that are more alike than this prove no more: two people may wear one uniform.
_ALIKE = 0.95


def link_odds(ends: Sequence[End], starts: Sequence[End]) -> np.ndarray:
    """The log odds (ends, starts) that a start is the same person as an end. Impossible pairs have -inf."""
    a = End._make(np.array(values)[:, None] for values in zip(*ends, strict=True))
    b = End._make(np.array(values)[None] for values in zip(*starts, strict=True))
    elapsed = np.subtract(b.time, a.time)
    height = np.add(a.height, b.height) / 2
    gap = np.abs(elapsed)
    sure_a = np.atleast_3d(a.certainty)
    sure_b = np.atleast_3d(b.certainty)

    velocity = (a.velocity * sure_a + b.velocity * sure_b) / (sure_a + sure_b)
    miss = (b.place - a.place - velocity * elapsed[..., None]) / height[..., None]
    doubt = (
        0.1
        + 0.2 * np.linalg.norm(velocity, axis=2) / height
        + 0.4 * (1 - np.maximum(a.certainty, b.certainty))
    )
    spread = np.hypot(0.1, (doubt * gap)[..., None] * (1, 0.5))
    turn = np.linalg.norm((a.velocity - b.velocity) * sure_a * sure_b, axis=2) / height
    growth = np.log(np.divide(a.height, b.height)) / 0.12
    trust = 1 / (1 + 0.15 / np.minimum(a.seconds_in_view, b.seconds_in_view).clip(1e-9))
    similarity = np.minimum(similarities(a.colours[:, 0], b.colours[0]), _ALIKE)
    dissimilarity = np.log((1.02 - similarity) / (1.02 - NEUTRAL_SIMILARITY))
    error = ((miss / spread) ** 2).sum(axis=2)

    odds = 2.5 - 2 * np.log1p(error / 4) - error / 20 - 0.7 * np.log(spread / 0.1).sum(axis=2)
    odds -= 3.2 * turn / np.sqrt(1 + gap) + 0.3 * np.log1p(growth**2 / (1 + gap))
    odds += trust * (1.2 - 6.6 * dissimilarity) + 0.5 * np.equal(a.track, b.track)
    odds -= 0.1 * gap + 0.8 * np.add(a.is_at_side, b.is_at_side, dtype=float) * np.minimum(gap, 1)
    is_possible = (elapsed > -_LONGEST_OVERLAP) & (elapsed <= LONGEST_GAP) & np.greater(b.last, a.time)
    return np.where(is_possible & np.equal(a.class_name, b.class_name), odds, -np.inf)


def link(tracklets: Sequence[Tracklet]) -> list[list[Tracklet]]:
    """Chains of trails, one for each person or false alarm, in order of their starts.

    They begin as the follower left them. Then, at each moment at which a trail starts, every chain is cut,
    and the heads are matched to the tails anew: so the colours from before a meeting decide who leaves it.
    """
    tracklets = [tracklet for tracklet in tracklets if len(tracklet.rows) > 1]
    firsts, lasts = np.array([[tracklet.first, tracklet.last] for tracklet in tracklets]).reshape(-1, 2).T
    after: dict[int, int] = {}
    before: dict[int, int] = {}
    latest: dict[int, int] = {}
    for index, tracklet in enumerate(tracklets):
        if (earlier := latest.get(tracklet.track)) is not None:
            after[earlier] = index
            before[index] = earlier
        latest[tracklet.track] = index

    @cache
    def side(chain: tuple[int, ...], is_start: bool) -> End:
        times = (firsts if is_start else lasts)[list(chain)]
        weights = np.exp(-np.abs(times - times[0]) / _FADING).tolist()
        whole = joined([tracklets[index] for index in chain], weights)
        return (whole.start() if is_start else whole.end())._replace(last=lasts[chain[0]])

    moments = np.unique(firsts).tolist()
    for moment in [*moments, *moments[::-1]]:
        heads = np.flatnonzero((firsts < moment) & (lasts > moment - LONGEST_GAP)).tolist()
        tails = np.flatnonzero((firsts >= moment) & (firsts < moment + LONGEST_GAP)).tolist()
        heads = [n for n in heads if n not in after or after[n] in tails]
        tails = [n for n in tails if n not in before or before[n] in heads]
        if not (heads and tails):
            continue
        ends = [side(_chain(n, before, lasts, _SPAN), False) for n in heads]
        starts = [side(_chain(n, after, firsts, _SPAN), True) for n in tails]
        gains = np.maximum(link_odds(ends, starts), 0)
        for head in set(heads) & set(after):
            del before[after.pop(head)]
        for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[row, column] > 0:
                after[heads[row]] = tails[column]
                before[tails[column]] = heads[row]
    chains = (_chain(index, after, firsts, np.inf) for index in range(len(tracklets)) if index not in before)
    return [[tracklets[index] for index in chain] for chain in chains]


def _chain(index: int, step: dict[int, int], times: np.ndarray, seconds: float) -> tuple[int, ...]:
    """The trails that `step` leads to from one, within `seconds` of it."""
    chain = [index]
    while chain[-1] in step and abs(times[step[chain[-1]]] - times[index]) < seconds:
        chain.append(step[chain[-1]])
    return tuple(chain)
