"""How right a count is, from a stratified sample of stretches of time in which the owner found the errors.

The figure is the share of crossings that were both real and counted, among all that were either. So a miss
and a false count each lower it, and never cancel.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: The share of checks whose interval is meant to hold the truth.
CONFIDENCE = 0.9

#: The weight of each of two imagined stretches, one all right and one all wrong. This is Jeffreys' prior.
_PRIOR_STRETCHES = 0.5
#: The draws of the Bayesian bootstrap.
_DRAWS = 4000


class Tally(NamedTuple):
    """What the owner found in one stretch."""

    counted: int
    false: int  #: of those that were counted
    missed: int
    is_still: bool  #: nothing had been seen near the line


class Accuracy(NamedTuple):
    """The share of crossings that are right, from 0 to 1, with its interval. As text, it is in percent."""

    right: float
    low: float
    high: float

    def __str__(self) -> str:
        percent = round(100 * self.right)
        if self.right < 1:
            percent = min(percent, 99)
        return f"{percent}% right, between {math.floor(100 * self.low)} and {math.ceil(100 * self.high)}"


def estimate_accuracy(tallies: Sequence[Tally], still_share: float) -> Accuracy | None:
    """The accuracy that a sample shows, or None if it holds no crossing, or lacks the time that is not still.

    `still_share` of the stretches that it was drawn from are still. The interval is a Bayesian bootstrap of
    whole stretches, since errors come in bursts. It allows for bursts that the sample did not meet, except in
    still time: there it believes the sample, or no quiet camera could ever be called right.
    """
    counted, false, missed, is_still = np.reshape(tallies, (-1, 4)).T
    outcomes = np.column_stack([counted - false, false + missed])
    active = outcomes[is_still == 0]
    still = outcomes[is_still == 1]
    if not outcomes.any() or (not len(active) and still_share < 1):
        return None
    strata = [(active, 1 - still_share), (still, still_share)]
    (first, first_share), *others = [(each, share) for each, share in strata if len(each)]

    random = np.random.default_rng(0)
    sizes = outcomes.sum(axis=1)
    imagined = sizes[sizes > 0].mean() * np.eye(2)
    weights = np.append(np.ones(len(first)), [_PRIOR_STRETCHES, _PRIOR_STRETCHES])
    means = first_share * first.mean(axis=0)
    draws = first_share * random.dirichlet(weights, _DRAWS) @ np.vstack([first, imagined])
    for stratum, share in others:
        means += share * stratum.mean(axis=0)
        draws += share * random.dirichlet(np.ones(len(stratum)), _DRAWS) @ stratum

    right = means[0] / means.sum()
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(draws[:, 0] / draws.sum(axis=1), [tail, 1 - tail])
    return Accuracy(float(right), float(min(low, right)), float(max(high, right)))
