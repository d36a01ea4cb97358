"""Two detectors of different classes, as one."""

from dataclasses import replace

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame
from seewhy.people.detectors.base import Detector


class JoinedDetectors(Detector):
    """Reports the boxes of two detectors, which both name their classes.

    The scores are on the scale of the `first`. Those of the `second` are mapped piecewise linearly, such that
    0 and 1 stay and its threshold lands on the first's.
    """

    def __init__(self, first: Detector, second: Detector) -> None:
        self._first = first
        self._second = second
        self.threshold = first.threshold
        self.min_height = first.min_height
        self.classes = first.classes + second.classes

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return both detectors' boxes that score `threshold` or more, best first."""
        common_scale = (0, self.threshold, 1)
        second_scale = (0, self._second.threshold, 1)
        second = self._second.find(frame, float(np.interp(threshold, common_scale, second_scale)), min_height)
        second = replace(second, confidence=np.interp(second.confidence, second_scale, common_scale))
        found = Detections.joined([self._first.find(frame, threshold, min_height), second])
        return found[np.argsort(-found.confidence, kind="stable")]

    def for_video(self) -> Detector:
        """Join the two detectors' own for one video."""
        return JoinedDetectors(self._first.for_video(), self._second.for_video())
