"""Tracklet linking: deciding which tracklet continues which, by motion and by the colours of clothes.

`link_odds` scores each pair by a logistic model, `link_features` times `WEIGHTS`, and `link` chooses pairs.

Treat the weights as tuned constants. They were chosen on the videos pets-train and adl-train, by a fit whose
script and examples were not kept. `benchmarks/link_weights.py` fits the same features on the same videos, and
does not reproduce them. Its weights classify pairs better but track worse, so they are not used.
"""

from collections.abc import Hashable, Sequence
from types import SimpleNamespace

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.people.tracking.colours import NEUTRAL_SIMILARITY, similarities
from seewhy.people.tracking.tracklets import End, Tracklet, joined

#: Someone who is out of sight for more seconds than this is a new person.
LONGEST_GAP = 6
#: Two tracklets of one person may overlap by this many seconds, where the detector gave two boxes.
LONGEST_OVERLAP = 0.45
#: Someone who goes through the picture's edge at this many heights a second has left, or has just come.
_PASSING_SPEED = 0.3
#: They are nobody who is seen over this many seconds later, or earlier.
_EDGE_GAP = 0.3

#: The log odds that each unit of a feature adds. `link_features` defines the features.
WEIGHTS = {
    "constant": 2.5,
    "log_position_error": -2.0,
    "position_error": -0.05,
    "position_vagueness": -0.7,
    "velocity_change": -3.2,
    "height_change": -0.3,
    "colour_trust": 1.2,
    "colour_difference": -6.6,
    "same_track": 0.5,
    "gap": -0.1,
    "at_side": -0.8,
}

#: The standard deviation of a position that is predicted over no time at all, in heights.
_POSITION_NOISE = 0.1
#: The standard deviation of a horizontal velocity, in heights a second, is the sum of three terms. This is
#: the first, which every velocity has.
_VELOCITY_NOISE = 0.1
#: The second term is this share of the speed.
_VELOCITY_NOISE_OF_SPEED = 0.2
#: The third term, in heights a second, is this where neither end's velocity has any certainty.
_VELOCITY_NOISE_IF_UNKNOWN = 0.4
#: A vertical velocity has this share of that standard deviation.
_VERTICAL_NOISE_SHARE = 0.5
#: The standard deviation of the logarithm of the ratio of one person's heights at two ends.
_HEIGHT_NOISE = 0.12
#: Colours that were in view for this many seconds are half trusted.
_HALF_TRUST_SECONDS = 0.15
#: Colours with a higher cosine than this prove no more: two people may wear one uniform.
_MAX_SIMILARITY = 0.95
#: The distance between colours is this minus their cosine. It is above 1, so that a distance is never 0.
_DISTANCE_ORIGIN = 1.02

#: The end of a chain is described by the tracklets within this many seconds of it.
_END_SECONDS = 5
#: Their colours fade by a factor of e in this many seconds from the end.
_FADING_SECONDS = 3


def link(tracklets: Sequence[Tracklet]) -> list[list[Tracklet]]:
    """Group tracklets into chains, one for each person or false alarm. Both are in order of their starts.

    The chains begin as the follower's tracks. Then, at each moment at which a tracklet starts, every chain is
    cut, and the pieces before the cut (heads) are matched anew to those after it (tails). So the colours from
    before two people met decide who is who afterwards. This is done forwards in time and then backwards.
    Tracklets of a single box are dropped.
    """
    tracklets = [tracklet for tracklet in tracklets if len(tracklet.rows) > 1]
    chains = Chains(tracklets, owners=[tracklet.track for tracklet in tracklets])
    moments = chains.moments()
    for moment in [*moments, *reversed(moments)]:
        heads, tails = chains.across(moment)
        if not heads or not tails:
            continue
        odds = link_odds([chains.end_at(head) for head in heads], [chains.start_at(tail) for tail in tails])
        gains = np.maximum(odds, 0)  # a pair at worse than even odds is better left apart
        for head in heads:
            chains.cut_after(head)
        for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[row, column] > 0:
                chains.join(heads[row], tails[column])
    return chains.as_lists()


def link_odds(ends: Sequence[End], starts: Sequence[End]) -> np.ndarray:
    """Return the log odds (ends, starts) that a start continues an end. Impossible pairs have -inf."""
    features = link_features(ends, starts)
    odds = sum(weight * features[name] for name, weight in WEIGHTS.items())
    return np.where(can_link(ends, starts), odds, -np.inf)


def can_link(ends: Sequence[End], starts: Sequence[End]) -> np.ndarray:
    """Return which starts could continue which ends (ends, starts), by their times, classes and edges."""
    end_times = np.array([end.time for end in ends])[:, None]
    end_classes = np.array([end.class_name for end in ends])[:, None]
    elapsed = np.array([start.time for start in starts]) - end_times
    is_in_time = (elapsed > -LONGEST_OVERLAP) & (elapsed <= LONGEST_GAP)
    lasts_longer = np.array([start.last for start in starts]) > end_times
    is_same_class = np.array([start.class_name for start in starts]) == end_classes
    leaves = np.array([_outward_speed(end) > _PASSING_SPEED for end in ends])[:, None]
    arrives = np.array([_outward_speed(start, backwards=True) > _PASSING_SPEED for start in starts])
    passes_edge = (leaves | arrives) & (elapsed > _EDGE_GAP)
    return is_in_time & lasts_longer & is_same_class & ~passes_edge


def _outward_speed(end: End, backwards: bool = False) -> float:
    """Return how quickly someone at the picture's edge goes out by it, in heights a second."""
    velocity = -end.velocity if backwards else end.velocity
    return float((velocity * end.edge).max() / end.height)


def link_features(ends: Sequence[End], starts: Sequence[End]) -> dict[str, np.ndarray]:
    """Return the features of every pair of an end and a start, each (ends, starts), named as in `WEIGHTS`."""
    end = _stacked(ends, new_axis=1)
    start = _stacked(starts, new_axis=0)
    elapsed = start.time - end.time
    gap = np.abs(elapsed)
    height = (end.height + start.height) / 2

    # Cross the gap at the mean of the two velocities, and see by how many standard deviations that misses.
    end_certainty = end.certainty[..., None]
    start_certainty = start.certainty[..., None]
    velocity = (end.velocity * end_certainty + start.velocity * start_certainty) / (
        end_certainty + start_certainty
    )
    miss = (start.position - end.position - velocity * elapsed[..., None]) / height[..., None]
    velocity_noise = (
        _VELOCITY_NOISE
        + _VELOCITY_NOISE_OF_SPEED * np.linalg.norm(velocity, axis=2) / height
        + _VELOCITY_NOISE_IF_UNKNOWN * (1 - np.maximum(end.certainty, start.certainty))
    )
    drift = (velocity_noise * gap)[..., None] * (1, _VERTICAL_NOISE_SHARE)
    position_noise = np.hypot(_POSITION_NOISE, drift)
    squared_error = ((miss / position_noise) ** 2).sum(axis=2)

    velocity_change = (end.velocity - start.velocity) * end_certainty * start_certainty
    height_change = np.log(end.height / start.height) / _HEIGHT_NOISE

    seconds_in_view = np.minimum(end.seconds_in_view, start.seconds_in_view).clip(1e-9)
    colour_trust = 1 / (1 + _HALF_TRUST_SECONDS / seconds_in_view)
    similarity = np.minimum(similarities(end.colours[:, 0], start.colours[0]), _MAX_SIMILARITY)
    colour_difference = np.log((_DISTANCE_ORIGIN - similarity) / (_DISTANCE_ORIGIN - NEUTRAL_SIMILARITY))

    ends_at_side = np.abs(end.edge[..., 0]) + np.abs(start.edge[..., 0])
    return {
        "constant": np.ones_like(gap),
        # The first is heavy-tailed, like Student's t. The second still rules out a leap across the picture.
        "log_position_error": np.log1p(squared_error / 4),
        "position_error": squared_error,
        # A vague prediction is easily met by chance.
        "position_vagueness": np.log(position_noise / _POSITION_NOISE).sum(axis=2),
        # The longer the gap, the more a velocity or a height may change.
        "velocity_change": np.linalg.norm(velocity_change, axis=2) / height / np.sqrt(1 + gap),
        "height_change": np.log1p(height_change**2 / (1 + gap)),
        "colour_trust": colour_trust,
        "colour_difference": colour_trust * colour_difference,
        "same_track": (end.track == start.track).astype(float),
        "gap": gap,
        # Whoever vanishes at a side of the picture has probably left, and whoever appears there is new.
        "at_side": ends_at_side * np.minimum(gap, 1),
    }


def _stacked(ends: Sequence[End], new_axis: int) -> SimpleNamespace:
    """Return each field of the ends as one array, with a `new_axis` along which it broadcasts into pairs."""
    columns = zip(End._fields, zip(*ends, strict=True), strict=True)
    return SimpleNamespace(**{name: np.expand_dims(np.array(values), new_axis) for name, values in columns})


class Chains:
    """Tracklets in doubly linked lists. A tracklet is known by its index.

    `tracklets` are in order of their starts. At first, those with the same entry of `owners` form a chain.
    """

    def __init__(self, tracklets: Sequence[Tracklet], owners: Sequence[Hashable]) -> None:
        self._tracklets = tracklets
        self._firsts = np.array([tracklet.first for tracklet in tracklets])
        self._lasts = np.array([tracklet.last for tracklet in tracklets])
        self._next: dict[int, int] = {}
        self._previous: dict[int, int] = {}
        # The same pieces of chains are asked about at many moments.
        self._known_ends: dict[tuple[int, ...], End] = {}
        self._known_starts: dict[tuple[int, ...], End] = {}

        latest: dict[Hashable, int] = {}
        for index, owner in enumerate(owners):
            if owner in latest:
                self.join(latest[owner], index)
            latest[owner] = index

    def moments(self) -> list[float]:
        """Return the times at which any tracklet starts, in order."""
        return np.unique(self._firsts).tolist()

    def across(self, moment: float) -> tuple[list[int], list[int]]:
        """Return the heads and the tails that a cut through all chains, just before `moment`, would leave.

        A head is a chain's last tracklet to start before the cut, and a tail its first to start after. Only
        those within `LONGEST_GAP` of the cut are returned.
        """
        before = np.flatnonzero((self._firsts < moment) & (self._lasts > moment - LONGEST_GAP)).tolist()
        after = np.flatnonzero((self._firsts >= moment) & (self._firsts < moment + LONGEST_GAP)).tolist()
        heads = [index for index in before if index not in self._next or self._next[index] in after]
        tails = [index for index in after if index not in self._previous or self._previous[index] in heads]
        return heads, tails

    def end_at(self, head: int) -> End:
        """Return the person's motion and appearance at the end of `head`, going by its chain up to there."""
        piece = _walk(head, self._previous, self._lasts, _END_SECONDS)
        if piece not in self._known_ends:
            end = self._faded(piece, self._lasts).end()
            self._known_ends[piece] = end._replace(last=self._lasts[head])
        return self._known_ends[piece]

    def start_at(self, tail: int) -> End:
        """Return the person's motion and appearance at the start of `tail`, going by its chain from there."""
        piece = _walk(tail, self._next, self._firsts, _END_SECONDS)
        if piece not in self._known_starts:
            start = self._faded(piece, self._firsts).start()
            self._known_starts[piece] = start._replace(last=self._lasts[tail])
        return self._known_starts[piece]

    def join(self, head: int, tail: int) -> None:
        """Let `tail` follow `head`. Neither may have a link on that side yet."""
        self._next[head] = tail
        self._previous[tail] = head

    def cut_after(self, head: int) -> None:
        """Remove the link from `head` to the tracklet that follows it, if there is one."""
        if head in self._next:
            tail = self._next.pop(head)
            del self._previous[tail]

    def as_lists(self) -> list[list[Tracklet]]:
        """Return the tracklets of each chain."""
        chains = []
        for first in range(len(self._tracklets)):
            if first not in self._previous:
                indices = _walk(first, self._next, self._firsts, np.inf)
                chains.append([self._tracklets[index] for index in indices])
        return chains

    def _faded(self, piece: tuple[int, ...], times: np.ndarray) -> Tracklet:
        """Join the tracklets of `piece`, weighting their colours by nearness in time to the first."""
        distances = np.abs(times[list(piece)] - times[piece[0]])
        weights = np.exp(-distances / _FADING_SECONDS).tolist()
        return joined([self._tracklets[index] for index in piece], weights)


def _walk(origin: int, links: dict[int, int], times: np.ndarray, seconds: float) -> tuple[int, ...]:
    """Follow `links` from `origin` for as long as `times` stay within `seconds` of its own."""
    visited = [origin]
    while visited[-1] in links:
        neighbour = links[visited[-1]]
        if abs(times[neighbour] - times[origin]) >= seconds:
            break
        visited.append(neighbour)
    return tuple(visited)
