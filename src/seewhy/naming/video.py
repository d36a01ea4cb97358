"""`open` on a video: boxes are followed, and each track is named a few times, where it shows best."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import areas, as_boxes, grown
from seewhy.media.frames import Frame
from seewhy.naming.video_boxes import VideoBox, VideoBoxes
from seewhy.people.detectors.base import Detector
from seewhy.people.tracking.colours import colours_in
from seewhy.people.tracking.following import Follower, Observed, Track, edges_at

if TYPE_CHECKING:
    from seewhy.naming.detector import OpenDetector

# When a track is named

#: A track is named again when its box has this many times the area that it had in any earlier naming,
_BETTER_VIEW = 2.5
#: or after this many seconds.
_FIRST_WAIT = 2
#: The wait grows this many times with each naming.
_PATIENCE = 3
#: A detector's score from which its word counts as a naming.
_SURE_SCORE = 0.5
#: A box that the picture's edge cuts is not named while its area grows by more than this factor a frame.
_GROWING = 1.02
#: The most boxes that are named in one frame. The largest come first, and the others wait for a later frame.
_MOST_NAMED = 2
#: This share of a box's size is added round it for the namer. Its surroundings help where it is blurred.
_CONTEXT = 0.15

# What a track scores

#: The log odds that a track's name is right, for each unit of its margin.
_NAME_SLOPE = 2
#: The margin at which the odds are even. A frame's small view of the right thing gives less than a photo.
_EVEN_MARGIN = -0.4
#: For this many seconds, something new that moves may yet turn out to be of any class.
_DOUBT_SECONDS = 2
#: It is then reported at this many times the threshold. That starts a track, and is no evidence for it. So a
#: thing that is named late still has its whole path, and one that is never named gets no id.
_IN_DOUBT = 1.01


@dataclass
class _TrackName:
    """What is known of one track's class."""

    since: float  #: when the track began, in seconds
    detected: np.ndarray  #: (phrases,) the latest scores that a detector gave it since its last naming
    margins: np.ndarray  #: (phrases,) the mean of SigLIP 2's, each weighted by its box's area squared
    weight: float = 0  #: the sum of those weights
    best_area: float = 0  #: that of the largest box that was named, in pixels
    last_area: float = 0  #: that of its box in the previous frame
    due: float = -math.inf  #: when it is to be named next, in seconds
    wait: float = _FIRST_WAIT

    @property
    def scores(self) -> np.ndarray:
        """The chance (phrases,) that it is each phrase."""
        if not self.weight:
            return self.detected
        return np.maximum(self.detected, expit(_NAME_SLOPE * (self.margins - _EVEN_MARGIN)))

    def add_detection(self, scores: np.ndarray, area: float, time: float) -> None:
        """Take in the `scores` that a detector has given its box of some `area`."""
        self.detected = scores
        if scores.max() >= _SURE_SCORE:
            self.best_area = max(self.best_area, area)
            self.due = time + self.wait

    def add_naming(self, margins: np.ndarray, area: float, time: float) -> None:
        """Take in the `margins` that SigLIP 2 has given its box of some `area`."""
        self.detected = np.zeros_like(self.detected)
        self.weight += area**2
        self.margins = self.margins + (margins - self.margins) * area**2 / self.weight
        self.best_area = max(self.best_area, area)
        self.due = time + self.wait
        self.wait *= _PATIENCE


class VideoDetector(Detector):
    """Finds the classes of a `detector` in the frames of one video, which must come in order.

    It runs the tracker's own `Follower` on boxes of no class, only to carry names from frame to frame.
    `threshold` is the score from which the tracker starts a track.
    """

    def __init__(self, detector: "OpenDetector", threshold: float) -> None:
        self.threshold = detector.threshold
        self.min_height = detector.min_height
        self.classes = detector.classes
        self._in_doubt = _IN_DOUBT * threshold
        self._namer = detector.namer
        self._boxes = VideoBoxes(detector)
        self._follower = Follower(detector.threshold, cutting=False, start=0)
        self._names: dict[Track, _TrackName] = {}

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return the next frame's boxes that score `threshold` or more, best first."""
        is_busy = any(track.has_moved for track in self._follower.tracks)
        box_of_track = self._follow(frame, self._boxes.find(frame, threshold, min_height, is_busy))
        for track, box in box_of_track.items():
            if box.scores.any():
                self._names[track].add_detection(box.scores, float(areas(box.xyxy)), frame.time)
        self._name(frame, box_of_track)

        xyxy = as_boxes([box.xyxy for box in box_of_track.values()])
        scores = np.zeros((len(xyxy), len(self.classes)))
        for row, (track, box) in enumerate(box_of_track.items()):
            scores[row] = self._scores(track, box, frame.time)
        rows, phrases = np.nonzero((scores >= threshold) & (scores > 0))
        found = Detections(xyxy[rows], scores[rows, phrases], class_name=np.take(self.classes, phrases))
        return found[np.argsort(-found.confidence, kind="stable")]

    def _follow(self, frame: Frame, boxes: list[VideoBox]) -> dict[Track, VideoBox]:
        """Give a frame's boxes to the tracks, and keep a name for each track that is alive."""
        xyxy = as_boxes([box.xyxy for box in boxes])
        colours = colours_in(frame, xyxy / np.tile(frame.stretch, 2))
        edges = edges_at(xyxy, frame.image.size)
        observed = Observed(xyxy, np.ones(len(xyxy)), np.full(len(xyxy), ""), colours, edges)
        track_of_box = self._follower.update(frame.index, frame.time, observed, is_opening=False)

        zeros = np.zeros(len(self.classes))
        earlier = self._names
        self._names = {}
        for track in self._follower.tracks:
            self._names[track] = earlier.get(track) or _TrackName(frame.time, zeros, zeros)
            track.tracklet.trim(frame.time)
        return {track: boxes[index] for index, track in track_of_box.items()}

    def _name(self, frame: Frame, box_of_track: dict[Track, VideoBox]) -> None:
        """Show SigLIP 2 the tracks whose turn it is. What has never moved is left to the detectors."""
        due = []
        for track, box in box_of_track.items():
            name = self._names[track]
            area = float(areas(box.xyxy))
            is_cut = (box.xyxy[:2] < 1).any() or (box.xyxy[2:] + 1 > frame.image.size).any()
            is_coming_in = is_cut and area > _GROWING * name.last_area
            name.last_area = area
            is_turn = frame.time >= name.due or area >= _BETTER_VIEW * name.best_area
            if is_turn and track.has_moved and not is_coming_in:
                due.append(track)
        due.sort(key=lambda track: -self._names[track].last_area)
        for track in due[:_MOST_NAMED]:
            name = self._names[track]
            window = grown(box_of_track[track].xyxy, np.full(2, _CONTEXT * math.sqrt(name.last_area)))
            name.add_naming(self._namer.name(frame.image, window), name.last_area, frame.time)

    def _scores(self, track: Track, box: VideoBox, time: float) -> np.ndarray:
        """Return a track's scores (phrases,). Unless it is in doubt, only the likeliest is not 0."""
        name = self._names[track]
        scores = name.scores
        is_new = (box.is_mover or track.has_moved) and time - name.since < _DOUBT_SECONDS
        if is_new and scores.max() <= self._in_doubt:
            return np.full(len(scores), self._in_doubt)
        return np.where(np.arange(len(scores)) == scores.argmax(), scores, 0)
