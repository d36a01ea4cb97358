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
        self._common_scale = (0, first.threshold, 1)
        self._second_scale = (0, second.threshold, 1)

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return both detectors' boxes that score `threshold` or more, best first."""
        second = self._second.find(frame, self._on_second_scale(threshold), min_height)
        scores = np.interp(second.confidence, self._second_scale, self._common_scale)
        second = replace(second, confidence=scores)
        found = Detections.joined([self._first.find(frame, threshold, min_height), second])
        return found[np.argsort(-found.confidence, kind="stable")]

    def for_video(self, threshold: float) -> Detector:
        """Join the two detectors' own for one video. If neither has one, this detector is its own too."""
        first = self._first.for_video(threshold)
        second = self._second.for_video(self._on_second_scale(threshold))
        return self if first is self._first and second is self._second else JoinedDetectors(first, second)

    def _on_second_scale(self, score: float) -> float:
        return float(np.interp(score, self._common_scale, self._second_scale))
