"""Learning a fixed camera's scenery without labels: finding the candidate boxes that are not people.

To *silence* a box is to add its template to the camera's memory, which then lowers the score of any match.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seewhy.boxes.geometry import as_boxes, heights, iou
from seewhy.people.camera import motion
from seewhy.people.camera.memory import CameraMemory, SceneryTemplate
from seewhy.people.camera.samples import Sample, SampleBox, same_scene
from seewhy.people.camera.similarity import View
from seewhy.runtime.errors import SeewhyError, log

#: One kind of light must last for this share of the samples, or no scenery is learned in it.
LEAST_SCENE_SHARE = 0.15

#: The most templates that a memory learns from footage.
_MOST_TEMPLATES = 500
#: From this IoU on, two boxes are at the same place.
_SAME_PLACE = 0.5
#: A view that is this similar to one that failed the tests of scenery would fail them too.
_IDENTICAL = 0.97
#: A box that a user names must have more than this IoU with a candidate.
_NAMED_IOU = 0.3
#: An error lists at most this many of the model's boxes.
_LISTED_BOXES = 10
#: People's heights are reported only if there are this many detections.
_FEWEST_HEIGHTS = 30


class SceneryLearner:
    """Adds templates of scenery to `memory`, and keeps the box that each came from in `silenced`.

    `threshold` is the model's. A box counts from half of it on, since its score varies from frame to frame.
    """

    def __init__(self, memory: CameraMemory | None, threshold: float) -> None:
        self.memory = memory or CameraMemory()
        self.silenced: list[SampleBox] = []
        self._threshold = threshold
        self._low_threshold = threshold / 2

    def learn_empty(self, samples: Sequence[Sample]) -> None:
        """Silence every detection in footage that has nobody in it."""
        for box in self.detections(samples, self._low_threshold):
            self._silence(box)

    def learn_footage(self, samples: Sequence[Sample]) -> None:
        """Silence what is there from the beginning of ordinary footage to its end, and never moves."""
        # Each test is slow, so the views that fail are kept, and no box that repeats one is tested.
        moving: list[View] = []
        swaying: list[View] = []
        for box in self.detections(samples, self._low_threshold):
            if _repeats(box, moving, _IDENTICAL) or _repeats(box, swaying, motion.SAME_OBJECT):
                continue
            if not self._reaches(box, self._low_threshold):  # an earlier box has silenced it
                continue
            scene = same_scene(box.sample, samples)
            if len(scene) < LEAST_SCENE_SHARE * len(samples) or not motion.may_be_scenery(box, scene):
                continue
            unmoved = motion.unmoved_samples(box, scene, self._low_threshold)
            if not unmoved:
                moving.append(box.view())
            elif motion.sways(box, unmoved):
                swaying.append(box.view())
            else:
                self._silence(box)

    def learn_wrong_box(self, sample: Sample, place: Sequence[float]) -> None:
        """Silence the candidate that a user names, by its box (xyxy) or by a point (x, y), in pixels."""
        if len(place) not in (2, 4) or not np.isfinite(place).all():
            raise SeewhyError(f"{sample.name}: name the wrong box as x1,y1,x2,y2, or a point in it as x,y")
        boxes = sample.xyxy * np.tile(sample.size, 2)
        if len(place) == 4:
            overlaps = iou(as_boxes(place), boxes)[0]
            fit = np.where(overlaps > _NAMED_IOU, overlaps, 0)
        else:
            holds_point = ((boxes[:, :2] <= place) & (place <= boxes[:, 2:])).all(1)
            fit = np.where(holds_point, sample.scores, 0)
        if not fit.any():
            raise _nobody_there(sample, place, boxes[sample.scores >= self._threshold])
        self._remember(SampleBox(sample, int(fit.argmax())))

    def detections(self, samples: Sequence[Sample], threshold: float) -> list[SampleBox]:
        """Return the boxes that score `threshold` or more in spite of the memory, best first."""
        found = []
        for sample in samples:
            for index in np.flatnonzero(sample.scores >= threshold):
                box = SampleBox(sample, int(index))
                if self._reaches(box, threshold):
                    found.append(box)
        return sorted(found, key=lambda box: -box.score)

    def with_passers_by(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return the samples in which someone passes through."""
        detections = self.detections(samples, self._threshold)
        occupied = {box.sample for box in detections if motion.is_passing(box, samples)}
        return [sample for sample in samples if sample in occupied]

    def height_range(self, samples: Sequence[Sample]) -> tuple[float, float] | None:
        """Return the 2nd and 98th percentiles of people's heights in pixels, if enough people were seen."""
        people = self.detections(samples, self._threshold)
        if len(people) < _FEWEST_HEIGHTS:
            return None
        shortest, tallest = np.percentile([heights(box.xyxy) for box in people], (2, 98))
        return float(shortest), float(tallest)

    def _reaches(self, box: SampleBox, threshold: float) -> bool:
        """Return whether a box reaches `threshold` with the memory's penalty applied."""
        grey = box.sample.grey
        (penalty,) = self.memory.shares(grey, box.relative_xyxy[None] * np.tile(grey.size, 2))
        logit = float(box.sample.logits[box.index] + penalty)
        return bool(1 / (1 + np.exp(-logit)) >= threshold)

    def _silence(self, box: SampleBox) -> None:
        """Remember a box, unless the memory is full or silences it already."""
        if len(self.memory.templates) >= _MOST_TEMPLATES or not self._reaches(box, self._low_threshold):
            return
        self._remember(box)
        if len(self.memory.templates) == _MOST_TEMPLATES:
            message = "the model now remembers %d things, and takes no more; is the camera fixed?"
            log.warning(message, _MOST_TEMPLATES)

    def _remember(self, box: SampleBox) -> None:
        template = SceneryTemplate(box.view(), box.sample.aspect)
        self.memory = replace(self.memory, templates=(*self.memory.templates, template))
        self.silenced.append(box)


def group_by_place(boxes: Sequence[SampleBox]) -> list[list[SampleBox]]:
    """Group the boxes that are at one place, such as those of one poster by day and by night."""
    groups: list[list[SampleBox]] = []
    for box in boxes:
        for group in groups:
            if iou(group[0].relative_xyxy[None], box.relative_xyxy[None]).item() >= _SAME_PLACE:
                group.append(box)
                break
        else:
            groups.append([box])
    return groups


def _repeats(box: SampleBox, views: Sequence[View], least_similarity: float) -> bool:
    """Return whether one of `views` is at the box's place, and the box's sample still shows it."""
    overlaps = iou(box.relative_xyxy[None], as_boxes([view.xyxy for view in views]))[0]
    nearby = [view for view, overlap in zip(views, overlaps, strict=True) if overlap >= _SAME_PLACE]
    return any(view.similarity(View.of(box.sample.grey, view.xyxy)) >= least_similarity for view in nearby)


def _nobody_there(sample: Sample, place: Sequence[float], detected: np.ndarray) -> SeewhyError:
    where = ",".join(f"{side:g}" for side in place)
    boxes = [",".join(f"{side:.0f}" for side in box) for box in detected[:_LISTED_BOXES]]
    listed = " ".join(boxes) or "none"
    return SeewhyError(f"{sample.name}: the model finds nothing at {where}; its boxes are: {listed}")
