"""`open` on a video: a thing is named a few times when it appears, and then its box is followed."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import as_boxes, iou
from seewhy.media.frames import Frame
from seewhy.naming.proposals import (
    SURE,
    Proposal,
    distinct,
    from_motion,
    from_objects,
    in_same_place,
)
from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.general import is_large

if TYPE_CHECKING:
    from seewhy.naming.detector import OpenDetector

#: Seconds between two heat maps. Between them, DETR and what moved give the boxes.
_SURVEY_SECONDS = 2
#: A region of a heat map stands until the next if it has this quality.
_LEAST_STANDING_QUALITY = 0.1
#: A box continues a track if it has this IoU with the track's last.
_SAME_TRACK = 0.3
#: A track is forgotten when it has had no box in so many detection frames.
_MOST_MISSES = 5
#: Seconds from a track's first naming to its second. The wait grows `_PATIENCE` times with each naming.
_FIRST_WAIT = 0.4
_PATIENCE = 3
#: The share of the latest naming in a track's margins.
_LATEST_SHARE = 0.5
#: The most boxes that are named in one frame. New ones come first, and the others wait for a later frame.
_MOST_NAMED = 4


@dataclass(eq=False)
class _Track:
    """One thing, with what SigLIP 2 has said of it."""

    box: np.ndarray
    margins: np.ndarray | None = None  #: (phrases,), once it has been named
    due: float = -math.inf  #: when it is to be named next, in seconds
    wait: float = _FIRST_WAIT
    misses: int = 0

    def add_naming(self, margins: np.ndarray, time: float) -> None:
        """Take in the `margins` that its box has at `time`."""
        earlier = margins if self.margins is None else self.margins
        self.margins = earlier + _LATEST_SHARE * (margins - earlier)
        self.due = time + self.wait
        self.wait *= _PATIENCE


class VideoDetector(Detector):
    """Finds the classes of a `detector` in the frames of one video, which must come in order.

    Its tracks only carry names from one frame to the next. The ids that users see are the tracker's.
    """

    wants_movers = True

    def __init__(self, detector: "OpenDetector") -> None:
        self.threshold = detector.threshold
        self.min_height = detector.min_height
        self.classes = detector.classes
        self._detector = detector
        self._tracks: list[_Track] = []
        self._standing: list[Proposal] = []  # what only the last heat map has found
        self._survey_due = -math.inf

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return the next frame's boxes that score `threshold` or more, best first."""
        proposals = self._proposals(frame, min_height)
        tracks = self._follow(as_boxes([each.box for each in proposals]))
        pairs = list(zip(proposals, tracks, strict=True))
        in_doubt = [track for proposal, track in pairs if self._detector.needs_naming(proposal)]
        due = sorted((track for track in in_doubt if track.due <= frame.time), key=lambda track: track.due)
        for track in due[:_MOST_NAMED]:
            track.add_naming(self._detector.namer.name(frame.image, track.box), frame.time)

        known = []
        margins = []
        for proposal, track in pairs:
            if not self._detector.needs_naming(proposal):
                known.append(proposal)
                margins.append(np.full(len(self.classes), -np.inf))
            elif track.margins is not None:
                known.append(proposal)
                margins.append(track.margins)
        return self._detector.scored(known, np.reshape(margins, (-1, len(self.classes))), threshold)

    def _proposals(self, frame: Frame, min_height: float) -> list[Proposal]:
        """Return one proposal for each thing in a frame, best first."""
        objects = self._detector.objects(frame.image, min_height)
        movers = as_boxes([]) if frame.movers is None else frame.movers * np.tile(frame.stretch, 2)
        if frame.time >= self._survey_due:
            self._survey_due = frame.time + _SURVEY_SECONDS
            surveyed = self._detector.surveyed(frame.image, objects, min_height)
            self._standing = [
                each
                for each in surveyed
                if each.objectness < SURE and each.quality >= _LEAST_STANDING_QUALITY
            ]
        else:
            self._standing = [each for each in self._standing if not in_same_place(each.box, movers).any()]
        moved = from_motion(movers[is_large(movers, min_height)])
        return distinct(self._detector.labelled(objects) + from_objects(objects) + self._standing + moved)

    def _follow(self, boxes: np.ndarray) -> list[_Track]:
        """Return the track of each of a frame's `boxes` (n, 4), which is new if none has come this way."""
        overlaps = iou(boxes, as_boxes([track.box for track in self._tracks]))
        tracks = [_Track(box) for box in boxes]
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
            if overlaps[row, column] >= _SAME_TRACK:
                tracks[row] = self._tracks[column]
                tracks[row].box = boxes[row]
                tracks[row].misses = 0
        missed = [track for track in self._tracks if track not in tracks]
        for track in missed:
            track.misses += 1
        self._tracks = tracks + [track for track in missed if track.misses < _MOST_MISSES]
        return tracks
