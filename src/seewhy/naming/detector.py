"""The `open` detector: boxes are proposed, and SigLIP 2 names them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import areas, suppress
from seewhy.media.frames import Frame
from seewhy.naming.namer import Namer
from seewhy.people.detectors.base import HEIGHT_SLACK, Detector
from seewhy.people.detectors.detr import Detr

#: The most boxes of DETR's that are named in one picture.
_MOST_PROPOSALS = 6
#: DETR's least score for a box that is named.
_LEAST_OBJECTNESS = 0.3
#: The IoU from which two boxes are one thing.
_SAME_THING = 0.6


class OpenDetector(Detector):
    """Finds whatever the phrases in `classes` name. Its weights are downloaded on first use."""

    threshold = 0.4

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._detr = Detr()
        self._namer = Namer(classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenDetector, (self.classes,)

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return the boxes that score `threshold` or more, each with its likeliest class, best first."""
        picture = frame.image
        xyxy, objectness, _ = self._detr.candidates(picture, min_height)
        xyxy = xyxy.clip(0, np.tile(picture.size, 2))
        is_large = ((xyxy[:, 2:] - xyxy[:, :2]).max(axis=1) >= min_height * HEIGHT_SLACK) & (areas(xyxy) > 0)
        rows = np.flatnonzero(is_large & (objectness >= _LEAST_OBJECTNESS))
        rows = rows[suppress(xyxy[rows], objectness[rows], _SAME_THING, _MOST_PROPOSALS)]
        margins = np.reshape(
            [self._namer.margins(picture, box) for box in xyxy[rows]], (-1, len(self.classes))
        )
        scores = expit(margins.max(axis=1)) * objectness[rows]
        found = Detections(xyxy[rows], scores, class_name=np.array(self.classes)[margins.argmax(axis=1)])
        return found[found.confidence >= threshold].without_duplicates(_SAME_THING)
