"""Frame-to-frame association: each frame's boxes go to tracks by the Hungarian method, on motion and colour.

A *track* is what one Kalman filter follows. It may slip from one person to another where they meet or are
hidden, so it can be cut into *tracklets* there, which `linking` joins again with hindsight.

Detectors' scores are not comparable. So the constants here speak of a *normalised score*: the score mapped
piecewise linearly, such that 0 and 1 stay and the detector's threshold lands on `_THRESHOLD`.
"""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.boxes.geometry import covered, heights, iou
from seewhy.people.tracking.colours import NEUTRAL_SIMILARITY, no_colours, similarities
from seewhy.people.tracking.kalman import BoxFilters
from seewhy.people.tracking.tracklets import Row, Tracklet, as_centred, as_xyxy

#: Boxes down to this share of the threshold continue a track, though they start none.
WEAKEST = 0.3
#: The normalised score of a box at the detector's threshold.
_THRESHOLD = 0.35

# Matching. The cost of giving a box to a track is a negative log likelihood, in nats.

#: The cost of each unit by which the cosine of their colours falls short of neutral.
_COLOUR_COST = 15
#: The extra cost of a tentative track, so that a confirmed one gets the box first.
_TENTATIVE_COST = 1.5
#: A pair that costs this much or more is not matched.
_MAX_COST = 9
#: A high score makes a box at most this many times as likely as one at the threshold.
_MAX_SCORE_ODDS = 1.5

# The life of a track

#: A track is tentative until it has had this many boxes, and then confirmed.
_BOXES_TO_CONFIRM = 3
#: The seconds without a box after which a confirmed track is lost.
_PATIENCE = 0.8
#: The seconds without a box after which a tentative track is lost.
_TENTATIVE_PATIENCE = 0.15
#: One miss counts for at most this many of those seconds, however long the footage has stalled before it.
_MAX_MISS_SECONDS = 0.25
#: A track's colours fade by a factor of e in this many seconds of clear view.
_COLOUR_SECONDS = 1
#: The weight of the colours of a box that is half hidden or more.
_LEAST_VISIBILITY = 0.05

# The evidence that a track is a person

#: One box counts for at most this many seconds, so that one is never enough.
_MAX_BOX_SECONDS = 0.3
#: A second of weak boxes takes at most this from the evidence.
_MAX_EVIDENCE_LOSS = 0.1
#: A box that lies within a better one, or round it, is often the same person again. It is discounted where
#: more than this share of either lies in the other.
_NESTED_FROM = 0.5
#: The share of its normalised score that is left to a wholly nested box.
_NESTED_DISCOUNT = 0.3
#: People arrive by moving, and furniture does not. A track that starts after the video's opening gains no
#: evidence until it has moved by this many heights.
_LEAST_MOVE = 0.15
#: A box with this normalised score is evidence even if its track has not moved.
_SURE_SCORE = 0.85

# Where a track is cut into tracklets

#: After this many seconds without a box, a track may have changed people.
_CUTTING_GAP = 0.3
#: A track becomes crowded when its IoU with a confirmed track rises above this.
_CROWDED_IOU = 0.25
#: A crowded track is clear again when that IoU has fallen to this.
_CLEAR_IOU = 0.15

#: A box is at an edge within this many of its heights: from the left or right, and from the top or bottom. A
#: detector loses someone sooner at those two, since the head or the legs go first.
_AT_EDGE = np.array([0.15, 0.4])


class Observed(NamedTuple):
    """A frame's n detected boxes, as parallel arrays."""

    xyxy: np.ndarray  #: (n, 4)
    scores: np.ndarray  #: (n,) the detector's own
    classes: np.ndarray  #: (n,) names
    colours: np.ndarray  #: (n, length) from `colours_in`
    edges: np.ndarray  #: (n, 2) from `edges_at`


def edges_at(xyxy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return the way out of a picture for (n, 4) boxes, in x and y (n, 2): -1 or 1 at an edge, and else 0."""
    margins = _AT_EDGE * heights(xyxy)[:, None]
    return (xyxy[:, 2:] > size - margins).astype(int) - (xyxy[:, :2] < margins)


@dataclass(eq=False)
class Track:
    """What is known of one followed object, besides its Kalman filter."""

    tracklet: Tracklet  #: the one that it is adding to now
    first_centre: np.ndarray  #: (2,) in pixels
    has_moved: bool  #: whether it has moved by `_LEAST_MOVE`, or dates from the video's opening
    colours: np.ndarray = field(default_factory=no_colours)  #: of its latest boxes
    n_boxes: int = 0
    is_crowded: bool = False
    unwatched: float = 0  #: the seconds since its last box in which no frame was looked at

    @property
    def seen(self) -> float:
        """The time of its last box, in seconds."""
        return self.tracklet.last

    @property
    def is_confirmed(self) -> bool:
        """Whether it has had enough boxes not to be tentative."""
        return self.n_boxes >= _BOXES_TO_CONFIRM

    def missed_for(self, time: float) -> float:
        """Return the seconds of footage up to `time` in which it has had no box."""
        return time - self.seen - self.unwatched

    def is_lost(self, time: float) -> bool:
        """Return whether it has gone without a box for too long by `time`."""
        patience = _PATIENCE if self.is_confirmed else _TENTATIVE_PATIENCE
        return self.missed_for(time) > patience

    def note_movement(self, box: np.ndarray) -> None:
        """Set `has_moved` if a centred box (4,) lies far enough from where the track started."""
        centre = box[:2]
        height = box[2]
        if not self.has_moved and np.linalg.norm(centre - self.first_centre) >= _LEAST_MOVE * height:
            self.has_moved = True

    def evidence_rate(self, normalised_score: float) -> float:
        """Return the evidence of being a person that a second of boxes with this score gives."""
        if not self.has_moved and normalised_score < _SURE_SCORE:
            return 0
        return max(normalised_score - _THRESHOLD, -_MAX_EVIDENCE_LOSS)

    def add(self, row: Row, colours: np.ndarray, seconds_in_view: float) -> None:
        """Append a box to the tracklet, and blend in its colours with a weight of `seconds_in_view`."""
        weighted = np.float32(seconds_in_view) * colours
        self.tracklet.rows.append(row)
        self.tracklet.colours = self.tracklet.colours + weighted
        self.tracklet.seconds_in_view += seconds_in_view
        self.colours = self.colours * np.float32(np.exp(-seconds_in_view / _COLOUR_SECONDS)) + weighted
        self.n_boxes += 1
        self.unwatched = 0


class Follower:
    """Keeps the tracks of one unbroken stretch of video, which begins at the time `start`.

    `threshold` is the detector's score from which a box starts a track. With `cutting`, a track begins a new
    tracklet wherever it may have changed people, and `tracklets` keeps them all, in order of their starts.
    Without, a track has one tracklet, and `tracklets` stays empty.
    """

    def __init__(self, threshold: float, cutting: bool, start: float) -> None:
        self.tracks: list[Track] = []
        self.tracklets: list[Tracklet] = []
        self.time = start  #: of the last update, in seconds
        self._threshold = min(max(threshold, 1e-3), 1 - 1e-3)
        self._cutting = cutting
        self._track_numbers = count()
        self._filters = BoxFilters()  # in the order of `tracks`

    def update(self, frame: int, time: float, observed: Observed, is_opening: bool) -> dict[int, Track]:
        """Give a frame's boxes to the tracks, and start a track for each strong box that is left over.

        `is_opening` says that the video has only just begun, so that a new track need not move to count.
        Returns the track of each box that has one, by the box's place in `observed`.
        """
        previous_time = self.time
        self.time = time
        dt = max(time - previous_time, 1e-3)
        # Loss is judged at the previous frame, so that even after a long step a track gets one try at a box.
        self.forget(*(track for track in self.tracks if track.is_lost(previous_time)))
        self._filters.predict(dt)
        for track in self.tracks:
            track.unwatched += max(0, dt - _MAX_MISS_SECONDS)

        usable = self._usable(observed)
        if len(usable) == 0:
            return {}
        observed = Observed._make(values[usable] for values in observed)
        boxes = as_centred(observed.xyxy)
        normalised_scores = np.interp(observed.scores, (0, self._threshold, 1), (0, _THRESHOLD, 1))

        matched_tracks, matched_boxes = self._match(observed, boxes, normalised_scores)
        self._filters.correct(matched_tracks, boxes[matched_boxes], normalised_scores[matched_boxes])
        if self._cutting:
            self._cut_tracklets(matched_tracks, previous_time)
        track_of_box = {
            box: self.tracks[track] for track, box in zip(matched_tracks, matched_boxes, strict=True)
        }

        coverage = _without_diagonal(covered(observed.xyxy, observed.xyxy))
        discounted_scores = _discount_nested(normalised_scores, observed.classes, coverage)
        for index in np.flatnonzero(discounted_scores > _THRESHOLD):
            if index not in track_of_box:
                track_of_box[index] = self._start_track(
                    boxes[index], str(observed.classes[index]), is_opening
                )

        seconds = min(dt, _MAX_BOX_SECONDS)
        visibility = _visibility(normalised_scores, matched_boxes, coverage)
        # What outruns a walker is in view for less time, so its evidence counts by the way that it has come.
        paces = dict(zip(self.tracks, self._filters.paces()[:, 0].tolist(), strict=True))
        for index, track in track_of_box.items():
            track.note_movement(boxes[index])
            x, y, height, width = boxes[index].tolist()
            score = float(observed.scores[index])
            evidence = track.evidence_rate(discounted_scores[index]) * min(
                dt * paces[track], _MAX_BOX_SECONDS
            )
            edge_x, edge_y = observed.edges[index].tolist()
            row = Row(time, x, y, height, width, score, evidence, edge_x, edge_y, frame)
            track.add(row, observed.colours[index], normalised_scores[index] * visibility[index] * seconds)
        return {int(usable[index]): track for index, track in track_of_box.items()}

    def box_of(self, track: Track, time: float) -> np.ndarray:
        """Return the `xyxy` (4,) at which a track is expected at `time`, at or after the last update."""
        index = self.tracks.index(track)
        expected = self._filters.boxes[index] + self._filters.velocities[index] * (time - self.time)
        return as_xyxy(expected[None])[0]

    def forget(self, *tracks: Track) -> None:
        """Stop following these tracks. Their tracklets stay in `tracklets`."""
        kept = [index for index, track in enumerate(self.tracks) if track not in tracks]
        self.tracks = [self.tracks[index] for index in kept]
        self._filters.keep(kept)

    def forget_before(self, time: float) -> None:
        """Drop the tracklets that ended before `time`, and the earlier rows of the others."""
        self.tracklets = [tracklet for tracklet in self.tracklets if tracklet.last >= time]
        for tracklet in self.tracklets:
            tracklet.trim(time)

    def _usable(self, observed: Observed) -> np.ndarray:
        """Return the indices of the boxes that may continue a track, and are a pixel or more each way."""
        sizes = observed.xyxy[:, 2:] - observed.xyxy[:, :2]
        return np.flatnonzero((sizes >= 1).all(axis=1) & (observed.scores >= WEAKEST * self._threshold))

    def _match(
        self, observed: Observed, boxes: np.ndarray, normalised_scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the cheapest assignment, as indices of tracks and the indices of their boxes."""
        if not self.tracks:
            return np.zeros(0, int), np.zeros(0, int)
        track_colours = np.array([track.colours for track in self.tracks])
        track_classes = np.array([track.tracklet.class_name for track in self.tracks])
        is_tentative = np.array([not track.is_confirmed for track in self.tracks])

        costs = self._filters.costs(boxes)
        costs += _COLOUR_COST * (NEUTRAL_SIMILARITY - similarities(track_colours, observed.colours))
        costs -= np.log(np.minimum(normalised_scores / _THRESHOLD, _MAX_SCORE_ODDS))
        costs[is_tentative] += _TENTATIVE_COST
        costs[track_classes[:, None] != observed.classes] = _MAX_COST

        rows, columns = linear_sum_assignment(np.minimum(costs, _MAX_COST))
        is_match = costs[rows, columns] < _MAX_COST
        return rows[is_match], columns[is_match]

    def _cut_tracklets(self, matched_tracks: np.ndarray, previous_time: float) -> None:
        """Begin a new tracklet for each matched track that was hidden, or has joined or left a crowd."""
        xyxy = as_xyxy(self._filters.boxes)
        is_confirmed = np.array([track.is_confirmed for track in self.tracks], bool)
        overlaps = _without_diagonal(iou(xyxy, xyxy)).max(axis=1, where=is_confirmed, initial=0)
        for index in matched_tracks:
            track = self.tracks[index]
            is_crowded = overlaps[index] > (_CLEAR_IOU if track.is_crowded else _CROWDED_IOU)
            was_hidden = track.missed_for(previous_time) > _CUTTING_GAP
            if was_hidden or is_crowded != track.is_crowded:
                track.is_crowded = is_crowded
                track.tracklet = Tracklet(track.tracklet.track, track.tracklet.class_name)
                self.tracklets.append(track.tracklet)

    def _start_track(self, box: np.ndarray, class_name: str, is_opening: bool) -> Track:
        tracklet = Tracklet(next(self._track_numbers), class_name)
        track = Track(tracklet, first_centre=box[:2], has_moved=is_opening)
        self.tracks.append(track)
        self._filters.append(box, class_name)
        if self._cutting:
            self.tracklets.append(tracklet)
        return track


def _discount_nested(normalised_scores: np.ndarray, classes: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Lower the scores (n,) of boxes that lie within a better box of their class, or round one.

    `coverage[i, j]` is the share of box i that lies in box j.
    """
    is_better = (normalised_scores > normalised_scores[:, None]) & (classes == classes[:, None])
    nesting = np.maximum(coverage, coverage.T).max(axis=1, where=is_better, initial=0)
    return normalised_scores * np.interp(nesting, (_NESTED_FROM, 1), (1, _NESTED_DISCOUNT))


def _visibility(normalised_scores: np.ndarray, matched_boxes: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Return the weight (n,) of each box's colours: 1 if it is clear, and less as someone covers it."""
    is_person = normalised_scores > _THRESHOLD
    is_person[matched_boxes] = True
    hidden = coverage.max(axis=1, where=is_person, initial=0)
    return np.maximum(_LEAST_VISIBILITY, 1 - 2 * hidden)


def _without_diagonal(overlaps: np.ndarray) -> np.ndarray:
    """Return overlaps (n, n) as float64, with that of each box with itself set to 0."""
    return overlaps * (1 - np.eye(len(overlaps)))
