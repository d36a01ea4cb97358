"""Labels for a camera's pictures, from a teacher and from the model that is to learn, its pupil.

A pupil goes to its teacher's level, up or down. So the pupil's own sure boxes stay, the teacher adds the
people whom it lacks, and all that is in doubt becomes an ignore region.
"""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, iou
from seewhy.media.frames import StillFrame
from seewhy.people.camera.samples import Sample
from seewhy.people.detectors.base import Detector

#: Seconds between a frame and the neighbours that must bear out its boxes.
MOMENT = 0.15
_DOUBTFUL = 0.3  # of a finder's threshold: the least score that is not taken for background
_SAME_PERSON = 0.35  # IoU, between two finders or two frames
_PART_OF = 0.6  # the share of a box that lies in another, if it is only a part of it or a group round it


class Labels(NamedTuple):
    """Boxes (n, 4) in the pixels of a sample's `picture`."""

    own: np.ndarray  # the pupil was sure of these
    added: np.ndarray  # by the teacher
    doubtful: np.ndarray


def varied(samples: Sequence[Sample], count: int) -> list[Sample]:
    """So many that differ most from each other, in their order."""
    overviews = np.array([each.overview for each in samples], np.float32)
    distances = np.full(len(samples), np.inf)
    chosen = []
    for _ in range(min(count, len(samples))):
        chosen.append(best := int(distances.argmax()))
        distances = np.minimum(distances, np.square(overviews - overviews[best]).sum(axis=1))
        distances[best] = -1
    return [samples[index] for index in sorted(chosen)]


def label(
    sample: Sample, student: Detector, teacher: Detector, min_height: float, scenery: np.ndarray
) -> Labels:
    """`scenery` (n, 4) holds what never moves, in shares of the picture. Nothing is learned there."""
    frames = [StillFrame(Image.open(io.BytesIO(jpeg))) for jpeg in (sample.jpeg, *sample.around)]
    ours, theirs = (
        _steady([each.find(frame, _DOUBTFUL * each.threshold, min_height) for frame in frames])
        for each in (student, teacher)
    )
    scenery = scenery * (frames[0].size * 2)
    is_own = (ours.confidence >= student.threshold) & ~_overlap(ours.xyxy, scenery)
    if not sample.around:  # no track bears the pupil out, so the teacher has to
        is_own &= _overlap(ours.xyxy, theirs.xyxy)
    own = ours.xyxy[is_own]
    is_known = _overlap(theirs.xyxy, own)
    is_mixed = (
        np.maximum(covered(theirs.xyxy, own), covered(own, theirs.xyxy).T).max(1, initial=0) >= _PART_OF
    )
    is_new = (
        (theirs.confidence >= teacher.threshold) & ~is_known & ~is_mixed & ~_overlap(theirs.xyxy, scenery)
    )
    added = theirs.xyxy[is_new]
    rest = np.concatenate([ours.xyxy[~is_own], theirs.xyxy[~is_new & ~is_known], scenery])
    return Labels(own, added, rest[~_overlap(rest, np.concatenate([own, added]))])


def _steady(found: Sequence[Detections]) -> Detections:
    """The first frame's boxes, each with its median score along its track through the two neighbours.

    So a flicker is not sure, and someone who is missed in just this frame is put between the other two.
    """
    if len(found) == 1:
        return found[0]
    middle, before, after = found
    scores = [middle.confidence, *(_matches(middle, each).confidence for each in (before, after))]
    ends = _matches(before, after)
    between = Detections((before.xyxy + ends.xyxy) / 2, np.minimum(before.confidence, ends.confidence))
    is_gap = (between.confidence > 0) & ~_overlap(between.xyxy, middle.xyxy)
    return Detections.joined([Detections(middle.xyxy, np.median(scores, axis=0)), between[is_gap]])


def _matches(found: Detections, others: Detections) -> Detections:
    """For each box, the same person's among `others`. Without one, the score is 0."""
    if not len(others):
        return Detections(found.xyxy, np.zeros(len(found)))
    overlaps = iou(found.xyxy, others.xyxy)
    best = others[overlaps.argmax(axis=1)]
    return Detections(best.xyxy, best.confidence * (overlaps.max(axis=1) >= _SAME_PERSON))


def _overlap(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return iou(boxes, others).max(axis=1, initial=0) >= _SAME_PERSON
