"""Following boxes from one frame to the next, by a Kalman filter for each and the colours of clothes."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.people.boxes import covered, iou
from seewhy.people.footage.motion import OPENING_SECONDS
from seewhy.people.footage.tracking.trails import Row, Trail, as_centred, as_xyxy

#: Boxes down to this share of the threshold continue a track, though they start none.
WEAKEST = 0.3
#: Scores are rescaled so that any detector's threshold lies here.
_THRESHOLD = 0.35

# Variances of (x, y, height, width), in heights: of a box, of a second's change of speed, of a first speed.
_NOISE = np.array([0.03, 0.05, 0.08, 0.08]) ** 2
_DRIFT = np.array([0.4, 0.2, 0.1, 0.1]) ** 2
_FIRST_SPEED = np.array([0.7, 0.3, 0.15, 0.15]) ** 2

_WORST_COST = 9
_PROVEN = 3  # boxes; a track with fewer is soon given up
_PATIENCE, _UNPROVEN_PATIENCE = 0.8, 0.15  # seconds without a box
_LOOK_SECONDS = 1  # how long a track remembers colours
_CUTTING_GAP = 0.3
_CROWDED, _CLEAR = 0.25, 0.15  # IoU with another track
#: People arrive by moving, and furniture does not. What turns up after the opening must move by so many
#: heights, or else have that score, to count.
_A_STEP, _SURE = 0.15, 0.85


@dataclass(eq=False)
class Track:
    trail: Trail
    look: np.ndarray
    turned_up_at: np.ndarray | None  # its first place, until it has moved
    boxes: int = 0
    is_crowded: bool = False

    @property
    def seen(self) -> float:
        return self.trail.last

    @property
    def score(self) -> float:
        return self.trail.rows[-1].score

    def evidence(self, box: np.ndarray, belief: float) -> float:
        """How much a second of such boxes says that this is a person."""
        if self.turned_up_at is not None and np.linalg.norm(box[:2] - self.turned_up_at) < _A_STEP * box[2]:
            return belief - _THRESHOLD if belief >= _SURE else 0
        self.turned_up_at = None
        return max(belief - _THRESHOLD, -0.1)


class Follower:
    """With `cutting`, a track begins a new trail wherever it may have changed people, and all are kept."""

    def __init__(self, threshold: float, cutting: bool) -> None:
        self.tracks: list[Track] = []
        self.trails: list[Trail] = []
        self._threshold, self._cutting = min(max(threshold, 1e-3), 1 - 1e-3), cutting
        self._numbers, self._time = count(), 0.0
        self._opening_ends = np.inf
        # For each track and each of a box's four numbers: its value, its speed, and their three covariances.
        self._filters = np.zeros((0, 5, 4))

    def box_of(self, track: Track) -> np.ndarray:
        return as_xyxy(self._filters[self.tracks.index(track), :1])[0]

    def forget(self, *tracks: Track) -> None:
        kept = [index for index, track in enumerate(self.tracks) if track not in tracks]
        self.tracks, self._filters = [self.tracks[index] for index in kept], self._filters[kept]

    def forget_before(self, time: float) -> None:
        self.trails = [trail for trail in self.trails if trail.last >= time]
        for trail in self.trails:
            trail.trim(time)

    def update(
        self, time: float, xyxy: np.ndarray, scores: np.ndarray, looks: np.ndarray, is_at_side: np.ndarray
    ) -> None:
        """Take a frame's boxes, their scores and appearances, and whether they are at the picture's side."""
        earlier, self._time = self._time, time
        seconds = max(time - earlier, 1e-3)
        self._opening_ends = min(self._opening_ends, time + OPENING_SECONDS)
        self.forget(
            *(
                t
                for t in self.tracks
                if earlier - t.seen > (_PATIENCE if t.boxes >= _PROVEN else _UNPROVEN_PATIENCE)
            )
        )
        self._predict(seconds)
        usable = np.flatnonzero(
            (scores >= WEAKEST * self._threshold) & (xyxy[:, 2:] - xyxy[:, :2] >= 1).all(axis=1)
        )
        if not len(usable):
            return
        xyxy, scores, looks, is_at_side = xyxy[usable], scores[usable], looks[usable], is_at_side[usable]
        boxes, beliefs = as_centred(xyxy), np.interp(scores, (0, self._threshold, 1), (0, _THRESHOLD, 1))
        rows, columns = self._match(boxes, beliefs, looks)
        self._correct(rows, boxes[columns], beliefs[columns])
        pairs = self._cut(rows, columns, earlier)

        inside = covered(xyxy, xyxy) * (1 - np.eye(len(xyxy)))
        hidden = (inside * ((beliefs > _THRESHOLD) | np.isin(np.arange(len(xyxy)), columns))).max(axis=1)
        # A box within a better one, or round it, is often the same person again.
        nested = (np.maximum(inside, inside.T) * (beliefs > beliefs[:, None])).max(axis=1)
        own = beliefs * np.interp(nested, (0.5, 1), (1, 0.3))
        pairs += [
            (self._begin(boxes[n]), n) for n in np.flatnonzero(own > _THRESHOLD).tolist() if n not in columns
        ]
        for track, n in pairs:
            lasting = min(seconds, 0.25)  # one box is never enough, however few the frames
            in_view = beliefs[n] * max(0.05, 1 - 2 * hidden[n]) * lasting
            evidence = track.evidence(boxes[n], own[n]) * lasting
            trail, (x, y, height, width) = track.trail, boxes[n].tolist()
            trail.rows.append(Row(time, x, y, height, width, float(scores[n]), evidence, bool(is_at_side[n])))
            trail.look = trail.look + np.float32(in_view) * looks[n]
            trail.seconds_in_view += in_view
            track.look = (
                track.look * np.float32(np.exp(-in_view / _LOOK_SECONDS)) + np.float32(in_view) * looks[n]
            )
            track.boxes += 1

    def _predict(self, dt: float) -> None:
        value, speed, value_variance, covariance, speed_variance = self._filters.swapaxes(0, 1)
        drift = _DRIFT * self._heights**2
        value += speed * dt
        value_variance += 2 * covariance * dt + speed_variance * dt**2 + drift * dt**3 / 3
        covariance += speed_variance * dt + drift * dt**2 / 2
        speed_variance += drift * dt

    def _match(
        self, boxes: np.ndarray, beliefs: np.ndarray, looks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which tracks take which boxes. A cost is a negative log likelihood, with heavy tails."""
        if not self.tracks:
            return np.zeros(0, int), np.zeros(0, int)
        noise = _NOISE * self._heights**2
        variance = self._filters[:, 2] + noise
        errors = (boxes - self._filters[:, :1]) ** 2 / variance[:, None]
        costs = (
            2.5 * np.log1p(errors / 4).sum(axis=2)
            + 0.5 * np.log(variance / noise)[:, :2].sum(axis=1)[:, None]
        )
        known = np.array([track.look for track in self.tracks])
        costs += 15 * (0.85 - known @ looks.T / np.linalg.norm(known, axis=1)[:, None])
        costs -= np.log(np.minimum(beliefs / _THRESHOLD, 1.5))
        costs += np.array([1.5 * (track.boxes < _PROVEN) for track in self.tracks])[:, None]
        rows, columns = linear_sum_assignment(np.minimum(costs, _WORST_COST))
        is_good = costs[rows, columns] < _WORST_COST
        return rows[is_good], columns[is_good]

    def _correct(self, rows: np.ndarray, boxes: np.ndarray, beliefs: np.ndarray) -> None:
        value, speed, value_variance, covariance, speed_variance = self._filters[rows].swapaxes(0, 1)
        variance = value_variance + _NOISE * self._heights[rows] ** 2 * (3 - 2 * beliefs[:, None])
        gain, speed_gain, error = value_variance / variance, covariance / variance, boxes - value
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
                    track.trail, track.is_crowded = Trail(track.trail.track), is_crowded
                    self.trails.append(track.trail)
        return pairs

    def _begin(self, box: np.ndarray) -> Track:
        place = box[:2] if self._time > self._opening_ends else None
        track, zeros = Track(Trail(next(self._numbers)), np.zeros(1, np.float32), place), np.zeros(4)
        start = box, zeros, _NOISE * box[2] ** 2, zeros, _FIRST_SPEED * box[2] ** 2
        self.tracks.append(track)
        self._filters = np.concatenate([self._filters, [start]])
        if self._cutting:
            self.trails.append(track.trail)
        return track

    @property
    def _heights(self) -> np.ndarray:
        return np.maximum(self._filters[:, 0, 2:3], 4)
