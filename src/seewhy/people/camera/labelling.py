"""Pseudo-labels for a camera's samples, from a teacher detector and from the student that is to learn.

A student tends to its teacher's level, up or down. So the student's own confident boxes stay, the teacher
adds the people whom the student misses, and whatever is uncertain becomes an ignore region.
"""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, iou
from seewhy.media.frames import Frame, StillFrame
from seewhy.people.camera.samples import Sample
from seewhy.people.detectors.base import Detector

#: The seconds between a frame and each of the two neighbours that must confirm its boxes.
NEIGHBOUR_SECONDS = 0.15

#: A box that scores less than this share of its detector's threshold is background.
_UNCERTAIN_SHARE = 0.3
#: From this IoU on, the boxes of two detectors or two frames are of one person.
_SAME_PERSON = 0.35
#: If this share of one box lies in another, the first is a part of a person or the second is a group.
_NESTED = 0.6


class PseudoLabels(NamedTuple):
    """Three sets of boxes (n, 4), in the pixels of a sample's `picture`."""

    by_student: np.ndarray  #: the people of whom the student was confident
    by_teacher: np.ndarray  #: those whom the teacher added
    ignore: np.ndarray


def pseudo_label(
    sample: Sample, student: Detector, teacher: Detector, min_height: float, scenery: np.ndarray
) -> PseudoLabels:
    """Label a sample with both detectors.

    `scenery` (n, 4) holds what never moves, in shares of the picture. It becomes ignore regions.
    """
    frames = [StillFrame(Image.open(io.BytesIO(jpeg))) for jpeg in (sample.jpeg, *sample.neighbours)]
    of_student = _detect_smoothed(student, frames, min_height)
    of_teacher = _detect_smoothed(teacher, frames, min_height)
    scenery = scenery * np.tile(frames[0].size, 2)

    is_kept = (of_student.confidence >= student.threshold) & ~_has_match(of_student.xyxy, scenery)
    if not sample.neighbours:  # no other frame confirms the student, so the teacher has to
        is_kept &= _has_match(of_student.xyxy, of_teacher.xyxy)
    kept = of_student.xyxy[is_kept]

    is_known = _has_match(of_teacher.xyxy, kept)
    is_added = (of_teacher.confidence >= teacher.threshold) & ~is_known
    is_added &= ~_is_nested(of_teacher.xyxy, kept) & ~_has_match(of_teacher.xyxy, scenery)
    added = of_teacher.xyxy[is_added]

    uncertain = np.concatenate([of_student.xyxy[~is_kept], of_teacher.xyxy[~is_added & ~is_known], scenery])
    ignore = uncertain[~_has_match(uncertain, np.concatenate([kept, added]))]
    return PseudoLabels(kept, added, ignore)


def _detect_smoothed(detector: Detector, frames: Sequence[Frame], min_height: float) -> Detections:
    """Detect in the first frame, and smooth the result over its two neighbours if `frames` holds those too.

    Each box gets its median score over the three frames, so a flicker is not confident. Someone who is
    missed in the middle frame alone is interpolated from the other two.
    """
    found = [detector.find(frame, _UNCERTAIN_SHARE * detector.threshold, min_height) for frame in frames]
    if len(found) == 1:
        return found[0]
    middle, before, after = found
    scores = [middle.confidence, _matches(middle, before).confidence, _matches(middle, after).confidence]
    smoothed = Detections(middle.xyxy, np.median(scores, axis=0))
    ends = _matches(before, after)
    interpolated = Detections((before.xyxy + ends.xyxy) / 2, np.minimum(before.confidence, ends.confidence))
    was_missed = (interpolated.confidence > 0) & ~_has_match(interpolated.xyxy, middle.xyxy)
    return Detections.joined([smoothed, interpolated[was_missed]])


def _matches(found: Detections, others: Detections) -> Detections:
    """Return, for each box, the same person's box among `others`. Where there is none, the score is 0."""
    if not len(others):
        return Detections(found.xyxy, np.zeros(len(found)))
    overlaps = iou(found.xyxy, others.xyxy)
    best = others[overlaps.argmax(axis=1)]
    is_same = overlaps.max(axis=1) >= _SAME_PERSON
    return Detections(best.xyxy, np.where(is_same, best.confidence, 0))


def _has_match(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which boxes (n,) are of the same person as one of `others`."""
    return iou(boxes, others).max(axis=1, initial=0) >= _SAME_PERSON


def _is_nested(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which boxes (n,) lie mostly in one of `others`, or hold most of one."""
    nesting = np.maximum(covered(boxes, others), covered(others, boxes).T)
    return nesting.max(1, initial=0) >= _NESTED
