"""The boxes that are worth naming in a video, found without running a network on every frame.

On a fixed camera, most are movers. DETR runs once a second, to part things that move together and to find
those that the background cannot show. The detector of photos runs seldom, for what keeps still. The boxes of
both are carried to the frames between by their pixels.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seewhy.boxes.geometry import as_boxes, covered, iou
from seewhy.media.frames import Frame
from seewhy.naming.proposals import distinct, from_objects
from seewhy.people.background.shift import camera_shift, grey_step
from seewhy.people.detectors.general import is_large
from seewhy.people.tracking.templates import Template

if TYPE_CHECKING:
    from seewhy.naming.detector import OpenDetector

#: Seconds between two runs of DETR while the camera moves, so that it has no movers to help it,
_PANNING_SECONDS = 0.19
#: while something else moves,
_BUSY_SECONDS = 1
#: and while nothing does.
_QUIET_SECONDS = 5
#: Seconds between two runs of the detector of photos.
_SURVEY_SECONDS = 30
#: Movers are no guide for this many seconds after the camera has moved.
_SETTLING_SECONDS = 2
#: A box of DETR's is carried on while its pixels correlate so well with what they were.
_ALIKE = 0.7
#: The same for the detector of photos. Its boxes last longer, and must not settle on another thing.
_UNCHANGED = 0.85

#: Two boxes with this IoU are one thing.
_SAME_THING = 0.5
#: A box is in a mover if this share of it is.
_INSIDE = 0.7
#: A mover is a group if two boxes in it each fill this share of it.
_MEMBER = 0.25
#: The boxes in a mover are all that it holds if they fill this share of it. The rest is gaps and shadow.
_FILLED = 0.4


class VideoBox(NamedTuple):
    """A box of the present frame that may hold one of the phrases."""

    xyxy: np.ndarray  #: (4,) in pixels
    scores: np.ndarray  #: (phrases,) what a detector has said of it, or 0
    is_mover: bool = False


class _Carried(NamedTuple):
    """A detector's box in an earlier frame, with its scores (phrases,)."""

    template: Template
    scores: np.ndarray


class VideoBoxes:
    """Finds boxes for the phrases of a `detector` in the frames of one video, which must come in order."""

    def __init__(self, detector: "OpenDetector") -> None:
        self._detector = detector
        self._objects: list[_Carried] = []
        self._objects_time = -math.inf
        self._surveyed: list[_Carried] = []
        self._survey_time = -math.inf
        self._small_grey = np.empty((0, 0), np.uint8)
        self._camera_time = -math.inf  # when the camera last moved
        self._size = (0, 0)

    def find(self, frame: Frame, threshold: float, min_height: float, is_busy: bool) -> list[VideoBox]:
        """Return one box for each thing in the next frame. `is_busy` says that something there has moved."""
        if frame.size != self._size:
            self._size = frame.size
            self._objects_time = -math.inf
            self._survey_time = -math.inf
        movers = as_boxes([])
        if self._is_panning(frame):
            pause = _PANNING_SECONDS
        else:
            if frame.movers is not None:
                movers = frame.movers * np.tile(frame.stretch, 2)
            movers = movers[is_large(movers, min_height)]
            pause = _BUSY_SECONDS if is_busy or len(movers) else _QUIET_SECONDS

        grey = np.asarray(frame.image.convert("L"))
        if frame.time >= self._objects_time + pause:
            self._objects_time = frame.time
            self._objects = self._run_detr(frame, grey, min_height)
        if frame.time >= self._survey_time + _SURVEY_SECONDS:
            self._survey_time = frame.time
            self._surveyed = self._survey(frame, grey, threshold, min_height)

        detected = []
        for template, scores in self._objects + self._surveyed:
            xyxy = template.find(grey)
            if xyxy is not None and is_large(xyxy, min_height):
                detected.append(VideoBox(xyxy, scores))
        return _with_movers(_without_twins(detected), movers, np.zeros(len(self._detector.classes)))

    def _is_panning(self, frame: Frame) -> bool:
        """Return whether the camera has moved in the last `_SETTLING_SECONDS` up to the next frame."""
        earlier = self._small_grey
        self._small_grey = frame.shared_grey(grey_step(frame.size[0]))
        if camera_shift(earlier, self._small_grey).any():
            self._camera_time = frame.time
        return frame.time < self._camera_time + _SETTLING_SECONDS

    def _run_detr(self, frame: Frame, grey: np.ndarray, min_height: float) -> list[_Carried]:
        """Return DETR's things of any class. Only those whose name is not in doubt have a score."""
        objects = self._detector.objects(frame.image, min_height)
        carried = []
        for proposal in distinct(self._detector.labelled(objects) + from_objects(objects)):
            scores = np.zeros(len(self._detector.classes))
            if not self._detector.needs_naming(proposal):
                scores[proposal.phrase] = proposal.quality
            carried.append(_Carried(Template(grey, proposal.box, _ALIKE), scores))
        return carried

    def _survey(self, frame: Frame, grey: np.ndarray, threshold: float, min_height: float) -> list[_Carried]:
        """Return what the detector finds in a frame if it takes it for a photo."""
        found = self._detector.find(frame, threshold, min_height)
        scores = (found.classes[:, None] == self._detector.classes) * found.confidence[:, None]
        return [
            _Carried(Template(grey, xyxy, _UNCHANGED), row)
            for xyxy, row in zip(found.xyxy, scores, strict=True)
        ]


def _without_twins(boxes: list[VideoBox]) -> list[VideoBox]:
    """Of two boxes of one thing, keep the earlier, with the better scores of both."""
    kept: list[VideoBox] = []
    for box in boxes:
        overlaps = iou(box.xyxy[None], as_boxes([each.xyxy for each in kept]))[0]
        if overlaps.max(initial=0) < _SAME_THING:
            kept.append(box)
        else:
            twin = overlaps.argmax()
            kept[twin] = kept[twin]._replace(scores=np.maximum(kept[twin].scores, box.scores))
    return kept


def _with_movers(detected: list[VideoBox], movers: np.ndarray, no_scores: np.ndarray) -> list[VideoBox]:
    """Add the `movers` (n, 4) that are not yet among the `detected` boxes.

    Where a mover is one detected thing, its box is the newer and is taken. A group gives way to its members.
    """
    boxes = list(detected)
    xyxy = as_boxes([each.xyxy for each in detected])
    overlaps = iou(movers, xyxy)
    filled = covered(movers, xyxy) * (covered(xyxy, movers).T >= _INSIDE)
    for row, mover in enumerate(movers):
        is_group = np.count_nonzero(filled[row] >= _MEMBER) > 1
        if overlaps[row].max(initial=0) >= _SAME_THING and not is_group:
            twin = overlaps[row].argmax()
            boxes[twin] = VideoBox(mover, detected[twin].scores, is_mover=True)
        elif filled[row].sum() < _FILLED:
            boxes.append(VideoBox(mover, no_scores, is_mover=True))
    return boxes
