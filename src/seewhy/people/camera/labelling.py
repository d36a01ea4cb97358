"""Pseudo-labels for samples of footage, from a teacher detector and from the student that is to learn.

A student tends to its teacher's level, up or down. So if it knows the classes already, its own confident
boxes stay, and the teacher adds what it misses. Whatever is uncertain becomes an ignore region. For a new
student, what the teacher considered and rejected becomes a hard negative. One that knows the classes gets
none: it is taught at a camera where things are hard to see, and there those boxes raise its miss rate.
"""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, iou
from seewhy.media.frames import Frame, StillFrame
from seewhy.people.camera.memory import PENALTY
from seewhy.people.camera.samples import Sample
from seewhy.people.detectors.base import Detector
from seewhy.people.network.running import Network

#: The seconds between a frame and each of the two neighbours that must confirm its boxes.
NEIGHBOUR_SECONDS = 0.15

#: A box that scores less than this share of its detector's threshold is background.
_UNCERTAIN_SHARE = 0.3
#: From this IoU on, the boxes of two detectors or two frames are of one thing.
_SAME_THING = 0.35
#: If this share of one box lies in another, the first is a part of a thing or the second is a group.
_NESTED = 0.6
#: A picture keeps at most this many rejected boxes: those that came nearest to being accepted.
_MOST_REJECTED = 3


class PseudoLabels(NamedTuple):
    """The boxes of a sample, in the pixels of its `picture`."""

    by_student: Detections  #: those of which the student was confident
    by_teacher: Detections  #: those that the teacher added
    ignore: np.ndarray  #: (n, 4)
    rejected: np.ndarray  #: (m, 4)


def pseudo_label(
    sample: Sample, student: Network | None, teacher: Detector, min_height: float, scenery: np.ndarray
) -> PseudoLabels:
    """Label a sample with the teacher, and with the student if there is one that knows the classes.

    `scenery` (n, 4) holds what never moves, in shares of the picture. It becomes ignore regions, and so does
    what the student remembers as a false alarm: a poster that fooled it may fool the teacher too.
    """
    frames = [StillFrame(Image.open(io.BytesIO(jpeg))) for jpeg in (sample.jpeg, *sample.neighbours)]
    of_teacher, rejected = _detect_smoothed(teacher, frames, min_height)
    scenery = scenery * np.tile(frames[0].size, 2)
    if student and student.model.camera:
        is_remembered = student.model.camera.shares(sample.grey, of_teacher.xyxy) <= -PENALTY / 2
        scenery = np.concatenate([scenery, of_teacher.xyxy[is_remembered]])

    kept = Detections.empty()
    uncertain = [scenery]
    if student:
        of_student, _ = _detect_smoothed(student, frames, min_height)
        is_kept = (of_student.confidence >= student.threshold) & ~_has_match(of_student.xyxy, scenery)
        if not sample.neighbours:  # no other frame confirms the student, so the teacher has to
            is_kept &= _has_match(of_student.xyxy, of_teacher.xyxy)
        kept = of_student[is_kept]
        uncertain.append(of_student.xyxy[~is_kept])
        rejected = rejected[:0]

    is_known = _has_match(of_teacher.xyxy, kept.xyxy)
    is_added = (of_teacher.confidence >= teacher.label_threshold) & ~is_known
    is_added &= ~_is_nested(of_teacher.xyxy, kept.xyxy) & ~_has_match(of_teacher.xyxy, scenery)
    added = of_teacher[is_added]

    labelled = np.concatenate([kept.xyxy, added.xyxy])
    doubtful = np.concatenate([*uncertain, of_teacher.xyxy[~is_added & ~is_known]])
    ignore = doubtful[~_has_match(doubtful, labelled)]
    taken = np.concatenate([labelled, ignore])
    rejected = rejected[~_has_match(rejected, taken) & ~_is_nested(rejected, taken)]
    return PseudoLabels(kept, added, ignore, rejected[:_MOST_REJECTED])


def _detect_smoothed(
    detector: Detector, frames: Sequence[Frame], min_height: float
) -> tuple[Detections, np.ndarray]:
    """Return the first frame's boxes that are at least uncertain, and the rejected ones (n, 4), best first.

    If `frames` holds its two neighbours too, each box gets its median score over the three frames, so a
    flicker is not confident. What is missed in the middle frame alone is interpolated from the other two.
    """
    least = _UNCERTAIN_SHARE * detector.threshold
    considered = detector.find(frames[0], 0, min_height)
    middle = considered[considered.confidence >= least]
    rejected = considered.xyxy[considered.confidence < least]
    if len(frames) == 1:
        return middle, rejected
    before, after = (detector.find(frame, least, min_height) for frame in frames[1:])
    scores = [middle.confidence, _matches(middle, before).confidence, _matches(middle, after).confidence]
    smoothed = replace(middle, confidence=np.median(scores, axis=0))
    ends = _matches(before, after)
    least_scores = np.minimum(before.confidence, ends.confidence)
    interpolated = replace(before, xyxy=(before.xyxy + ends.xyxy) / 2, confidence=least_scores)
    was_missed = (interpolated.confidence > 0) & ~_has_match(interpolated.xyxy, middle.xyxy)
    return Detections.joined([smoothed, interpolated[was_missed]]), rejected


def _matches(found: Detections, others: Detections) -> Detections:
    """Return, for each box, the same thing's box among `others`. Where there is none, the score is 0."""
    if not len(others):
        return Detections(found.xyxy, np.zeros(len(found)))
    overlaps = iou(found.xyxy, others.xyxy)
    best = others[overlaps.argmax(axis=1)]
    is_same = overlaps.max(axis=1) >= _SAME_THING
    return Detections(best.xyxy, np.where(is_same, best.confidence, 0))


def _has_match(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which boxes (n,) are of the same thing as one of `others`."""
    return iou(boxes, others).max(axis=1, initial=0) >= _SAME_THING


def _is_nested(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which boxes (n,) lie mostly in one of `others`, or hold most of one."""
    nesting = np.maximum(covered(boxes, others), covered(others, boxes).T)
    return nesting.max(1, initial=0) >= _NESTED
