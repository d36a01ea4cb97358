"""Following boxes from one frame to the next, by a Kalman filter for each and the colours of clothes.

A box's *belief* is its score on a scale on which any detector's threshold lies at `_THRESHOLD`.
"""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.boxes.geometry import covered, iou
from seewhy.people.tracking.tracklets import (
    NEUTRAL_SIMILARITY,
    Row,
    Tracklet,
    as_centred,
    as_xyxy,
    no_colours,
    similarities,
)

#: Boxes down to this share of the threshold continue a track, though they start none.
WEAKEST = 0.3
_THRESHOLD = 0.35

# Variances of (x, y, height, width), in heights: of a box, of a second's change of speed, of a first speed.
_NOISE = np.array([0.03, 0.05, 0.08, 0.08]) ** 2
_DRIFT = np.array([0.4, 0.2, 0.1, 0.1]) ** 2
_FIRST_SPEED = np.array([0.7, 0.3, 0.15, 0.15]) ** 2
_NOISE_OF_DOUBT = 3  # times the noise of a sure box, for one of no belief
_LEAST_HEIGHT = 4  # pixels

# The cost of giving a box to a track is a negative log likelihood.
_FREEDOM = 4  # the degrees of freedom of Student's t, for the errors of a predicted box
_COLOUR_COST, _UNPROVEN_COST, _WORST_COST = 15, 1.5, 9  # the first is for each unit of likeness
_MOST_ODDS = 1.5  # that a high belief lends to a box

_PROVEN = 3  # boxes; a track with fewer is soon given up
_PATIENCE, _UNPROVEN_PATIENCE = 0.8, 0.15  # seconds without a box
_COLOUR_SECONDS = 1  # how long a track remembers colours
_LEAST_IN_VIEW = 0.05  # the weight of the colours of a box that is half hidden or more
_BOX_SECONDS = 0.3  # the most that one box counts for, so that one is never enough
_MOST_DOUBT = 0.1  # that a second of weak boxes takes from a trail's evidence
#: The share of a box that lies within a better one or round it, and the share of its belief that is left.
_NESTED, _LEFT_IF_NESTED = (0.5, 1), (1, 0.3)
_CUTTING_GAP = 0.3  # seconds without a box, after which a track may have changed people
_CROWDED, _CLEAR = 0.25, 0.15  # IoU with another track
#: People arrive by moving, and furniture does not. What turns up after the opening must move by so many
#: heights, or else have that belief, to count.
_A_STEP, _SURE = 0.15, 0.85


class Observed(NamedTuple):
    """A frame's boxes, as parallel arrays."""

    xyxy: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    colours: np.ndarray
    is_at_side: np.ndarray  # of the picture


@dataclass(eq=False)
class Track:
    tracklet: Tracklet
    turned_up_at: np.ndarray | None  # its first place, until it has moved
    colours: np.ndarray = field(default_factory=no_colours)
    boxes: int = 0
    is_crowded: bool = False

    @property
    def seen(self) -> float:
        return self.tracklet.last

    def is_lost(self, time: float) -> bool:
        return time - self.seen > (_PATIENCE if self.boxes >= _PROVEN else _UNPROVEN_PATIENCE)

    def evidence(self, box: np.ndarray, normalised_score: float) -> float:
        """How much a second of such boxes says that this is a person."""
        if self.turned_up_at is not None and np.linalg.norm(box[:2] - self.turned_up_at) < _A_STEP * box[2]:
            return normalised_score - _THRESHOLD if normalised_score >= _SURE else 0
        self.turned_up_at = None
        return max(normalised_score - _THRESHOLD, -_MOST_DOUBT)

    def add(self, row: Row, colours: np.ndarray, seconds_in_view: float) -> None:
        seen = np.float32(seconds_in_view) * colours
        self.tracklet.rows.append(row)
        self.tracklet.colours = self.tracklet.colours + seen
        self.tracklet.seconds_in_view += seconds_in_view
        self.colours = self.colours * np.float32(np.exp(-seconds_in_view / _COLOUR_SECONDS)) + seen
        self.boxes += 1


class Follower:
    """With `cutting`, a track begins a new trail wherever it may have changed people, and all are kept."""

    def __init__(self, threshold: float, cutting: bool, start: float) -> None:
        self.tracks: list[Track] = []
        self.tracklets: list[Tracklet] = []
        self._threshold = min(max(threshold, 1e-3), 1 - 1e-3)
        self._cutting = cutting
        self._numbers = count()
        self.time = start
        # For each track and each of a box's four numbers: its value, its speed, and their three covariances.
        self._filters = np.zeros((0, 5, 4))

    def box_of(self, track: Track, time: float) -> np.ndarray:
        """Where it is expected at a time since the last update."""
        value, speed = self._filters[self.tracks.index(track), :2]
        return as_xyxy((value + speed * (time - self.time))[None])[0]

    def forget(self, *tracks: Track) -> None:
        kept = [index for index, track in enumerate(self.tracks) if track not in tracks]
        self.tracks, self._filters = [self.tracks[index] for index in kept], self._filters[kept]

    def forget_before(self, time: float) -> None:
        self.tracklets = [tracklet for tracklet in self.tracklets if tracklet.last >= time]
        for tracklet in self.tracklets:
            tracklet.trim(time)

    def update(self, frame: int, time: float, observed: Observed, is_opening: bool) -> None:
        """Take a frame's boxes. In the opening, a track counts without having moved."""
        earlier = self.time
        self.time = time
        seconds = max(time - earlier, 1e-3)
        self.forget(*(track for track in self.tracks if track.is_lost(earlier)))
        self._predict(seconds)
        has_area = (observed.xyxy[:, 2:] - observed.xyxy[:, :2] >= 1).all(axis=1)
        is_usable = has_area & (observed.scores >= WEAKEST * self._threshold)
        if not is_usable.any():
            return
        xyxy, scores, classes, colours, is_at_side = (each[is_usable] for each in observed)
        boxes = as_centred(xyxy)
        normalised_scores = np.interp(scores, (0, self._threshold, 1), (0, _THRESHOLD, 1))
        rows, columns = self._match(boxes, normalised_scores, classes, colours)
        self._correct(rows, boxes[columns], normalised_scores[columns])
        pairs = self._cut(rows, columns, earlier)

        inside = covered(xyxy, xyxy) * (1 - np.eye(len(xyxy)))
        hidden = (inside * ((normalised_scores > _THRESHOLD) | np.isin(np.arange(len(xyxy)), columns))).max(
            axis=1
        )
        is_better = (normalised_scores > normalised_scores[:, None]) & (classes == classes[:, None])
        nested = (np.maximum(inside, inside.T) * is_better).max(axis=1)  # often the same person again
        own = normalised_scores * np.interp(nested, _NESTED, _LEFT_IF_NESTED)
        newcomers = [n for n in np.flatnonzero(own > _THRESHOLD).tolist() if n not in columns]
        pairs += [(self._begin(boxes[n], str(classes[n]), is_opening), n) for n in newcomers]
        lasting = min(seconds, _BOX_SECONDS)
        for track, n in pairs:
            x, y, height, width = boxes[n].tolist()
            evidence = track.evidence(boxes[n], own[n]) * lasting
            row = Row(time, x, y, height, width, float(scores[n]), evidence, bool(is_at_side[n]), frame)
            track.add(
                row, colours[n], normalised_scores[n] * max(_LEAST_IN_VIEW, 1 - 2 * hidden[n]) * lasting
            )

    def _predict(self, dt: float) -> None:
        value, speed, value_variance, covariance, speed_variance = self._filters.swapaxes(0, 1)
        drift = _DRIFT * self._heights**2
        value += speed * dt
        value_variance += 2 * covariance * dt + speed_variance * dt**2 + drift * dt**3 / 3
        covariance += speed_variance * dt + drift * dt**2 / 2
        speed_variance += drift * dt

    def _match(
        self, boxes: np.ndarray, normalised_scores: np.ndarray, classes: np.ndarray, colours: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which tracks take which boxes."""
        if not self.tracks:
            return np.zeros(0, int), np.zeros(0, int)
        noise = _NOISE * self._heights**2
        variance = self._filters[:, 2] + noise
        errors = (boxes - self._filters[:, :1]) ** 2 / variance[:, None]
        costs = (_FREEDOM + 1) / 2 * np.log1p(errors / _FREEDOM).sum(axis=2) + 0.5 * np.log(variance / noise)[
            :, :2
        ].sum(axis=1)[:, None]
        known = np.array([track.colours for track in self.tracks])
        costs += _COLOUR_COST * (NEUTRAL_SIMILARITY - similarities(known, colours))
        costs -= np.log(np.minimum(normalised_scores / _THRESHOLD, _MOST_ODDS))
        costs += np.array([_UNPROVEN_COST * (track.boxes < _PROVEN) for track in self.tracks])[:, None]
        costs[np.array([[track.tracklet.class_name] for track in self.tracks]) != classes] = _WORST_COST
        rows, columns = linear_sum_assignment(np.minimum(costs, _WORST_COST))
        is_good = costs[rows, columns] < _WORST_COST
        return rows[is_good], columns[is_good]

    def _correct(self, rows: np.ndarray, boxes: np.ndarray, normalised_scores: np.ndarray) -> None:
        value, speed, value_variance, covariance, speed_variance = self._filters[rows].swapaxes(0, 1)
        doubt = _NOISE_OF_DOUBT - (_NOISE_OF_DOUBT - 1) * normalised_scores[:, None]
        variance = value_variance + _NOISE * self._heights[rows] ** 2 * doubt
        gain = value_variance / variance
        speed_gain = covariance / variance
        error = boxes - value
        values = value + gain * error, speed + speed_gain * error
        variances = (
            value_variance * (1 - gain),
            covariance * (1 - gain),
            speed_variance - speed_gain * covariance,
        )
        self._filters[rows] = np.stack([*values, *variances], axis=1)

    def _cut(self, rows: np.ndarray, columns: np.ndarray, earlier: float) -> list[tuple[Track, int]]:
        """The matched pairs. A track that was hidden, or joins or leaves a crowd, begins a new trail."""
        pairs = [(self.tracks[row], column) for row, column in zip(rows, columns, strict=True)]
        if self._cutting and pairs:
            xyxy = as_xyxy(self._filters[:, 0])
            overlaps = (
                iou(xyxy, xyxy) * (1 - np.eye(len(xyxy))) * [each.boxes >= _PROVEN for each in self.tracks]
            )
            for (track, _), overlap in zip(pairs, overlaps[rows].max(axis=1), strict=True):
                is_crowded = overlap > (_CLEAR if track.is_crowded else _CROWDED)
                if is_crowded != track.is_crowded or earlier - track.seen > _CUTTING_GAP:
                    track.tracklet = Tracklet(track.tracklet.track, track.tracklet.class_name)
                    track.is_crowded = is_crowded
                    self.tracklets.append(track.tracklet)
        return pairs

    def _begin(self, box: np.ndarray, class_name: str, is_opening: bool) -> Track:
        track = Track(Tracklet(next(self._numbers), class_name), None if is_opening else box[:2])
        zeros = np.zeros(4)
        start = box, zeros, _NOISE * box[2] ** 2, zeros, _FIRST_SPEED * box[2] ** 2
        self.tracks.append(track)
        self._filters = np.concatenate([self._filters, [start]])
        if self._cutting:
            self.tracklets.append(track.tracklet)
        return track

    @property
    def _heights(self) -> np.ndarray:
        return np.maximum(self._filters[:, 0, 2:3], _LEAST_HEIGHT)
