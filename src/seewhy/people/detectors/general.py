"""What detectors of many classes share: choosing classes, and tidying what a network proposes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.classes import class_key, listed, people_among
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import areas, suppress
from seewhy.media.frames import Frame
from seewhy.people.detectors.base import HEIGHT_SLACK, Detector
from seewhy.runtime.errors import SeewhyError

#: ImageNet's mean and spread of red, green and blue, from 0 to 255.
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255

#: The IoU from which boxes of different classes are one thing, as when a van is a car and a truck.
_SAME_THING = 0.9


class Candidates(NamedTuple):
    """Boxes (n, 4), each with its score and the number of its class."""

    xyxy: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    @classmethod
    def best_of(cls, xyxy: np.ndarray, class_scores: np.ndarray) -> "Candidates":
        """Each box under its likeliest class."""
        return cls(xyxy, class_scores.max(axis=1), class_scores.argmax(axis=1))


class GeneralDetector(Detector):
    """Finds `classes`, given by name or number, or else people. `names` are the model's, by number."""

    #: The IoU from which two boxes of one class are one thing.
    same: float

    def __init__(self, model: str, names: Sequence[str], classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._names = np.array(names)
        self._wanted = [number for each in classes or [""] for number in _numbers(model, names, each)]

    @abstractmethod
    def candidates(self, picture: Image.Image, min_height: float) -> Candidates:
        """All that the network proposes, in the picture's pixels."""

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        xyxy, scores, labels = self.candidates(frame.image, min_height)
        xyxy = xyxy.clip(0, frame.image.size * 2)
        longer_sides = (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1)  # cars and dogs are long, not tall
        is_large = (longer_sides >= min_height * HEIGHT_SLACK) & (areas(xyxy) > 0)
        kept = is_large & (scores >= threshold) & np.isin(labels, self._wanted)
        names = self._names[labels[kept]] if self.classes else None
        found = Detections(xyxy[kept], scores[kept], class_name=names).without_duplicates(self.same)
        return found[suppress(found.xyxy, found.confidence, _SAME_THING)]


def _numbers(model: str, names: Sequence[str], wanted: str) -> list[int]:
    """The classes that a name or a number stands for. No name stands for people."""
    chosen = people_among(names, [wanted] if wanted else None)
    if not chosen and wanted and wanted.isdecimal() and int(wanted) < len(names):
        chosen = {names[int(wanted)]}
    if not chosen and class_key(wanted or "person") == "person":
        chosen = people_among(names)
    if not (chosen := chosen - {""}):
        known = listed(filter(None, names), most=100)
        raise SeewhyError(f"{model}: has no class {wanted or 'person'}; give --class one of: {known}")
    return [number for number, name in enumerate(names) if name in chosen]
