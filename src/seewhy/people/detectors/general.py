"""What detectors of many classes share: choosing the classes, and filtering what a network proposes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.classes import class_key, listed, people_among
from seewhy.boxes.detections import PERSON, Detections
from seewhy.boxes.geometry import areas, as_boxes, longer_sides, suppress
from seewhy.media.frames import Frame
from seewhy.people.detectors.base import HEIGHT_SLACK, Detector
from seewhy.runtime.errors import SeewhyError

#: ImageNet's mean of red, green and blue, in levels from 0 to 255.
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
#: ImageNet's standard deviation of red, green and blue, in levels from 0 to 255.
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255

#: The IoU from which boxes of different classes are one thing, as when a van is a car and a truck.
_ACROSS_CLASSES_IOU = 0.9


class Candidates(NamedTuple):
    """A network's raw boxes, before any threshold or suppression."""

    xyxy: np.ndarray  #: (n, 4)
    scores: np.ndarray  #: (n,)
    labels: np.ndarray  #: (n,) the number of each box's class

    @classmethod
    def best_of(cls, xyxy: np.ndarray, class_scores: np.ndarray) -> "Candidates":
        """Give each box its likeliest class, from the scores (n, classes)."""
        return cls(xyxy, class_scores.max(axis=1), class_scores.argmax(axis=1))

    @classmethod
    def none(cls) -> "Candidates":
        """Return no boxes."""
        return cls(as_boxes([]), np.zeros(0), np.zeros(0, int))

    def selected(self, rows: np.ndarray) -> "Candidates":
        """Return the boxes that a mask or some indices choose."""
        return Candidates(self.xyxy[rows], self.scores[rows], self.labels[rows])


class GeneralDetector(Detector):
    """A detector that knows many classes, and reports those of `classes`, or else people.

    `classes` are names or numbers. `names` are the model's own, by number. `model` names it in messages.
    """

    #: The IoU from which two boxes of one class are one thing.
    nms_iou: float

    def __init__(self, model: str, names: Sequence[str], classes: Sequence[str]) -> None:
        self._names = np.array(names)
        if classes:
            self._wanted_labels = [label for wanted in classes for label in _labels_of(wanted, names, model)]
            self.classes = tuple(dict.fromkeys(names[label] for label in self._wanted_labels))
        else:
            self._wanted_labels = _labels_of(None, names, model)

    @abstractmethod
    def candidates(self, picture: Image.Image, min_height: float) -> Candidates:
        """Run the network, and return all that it proposes, in the picture's pixels."""

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return the boxes of the wanted classes that score `threshold` or more, best first.

        `min_height` applies to a box's longer side, since cars and dogs are long and not tall.
        """
        xyxy, scores, labels = self.candidates(frame.image, min_height)
        xyxy = xyxy.clip(0, np.tile(frame.image.size, 2))
        is_kept = is_large(xyxy, min_height) & (scores >= threshold) & np.isin(labels, self._wanted_labels)
        names = self._names[labels[is_kept]] if self.classes else None
        found = Detections(xyxy[is_kept], scores[is_kept], class_name=names).without_duplicates(self.nms_iou)
        return found[suppress(found.xyxy, found.confidence, _ACROSS_CLASSES_IOU)]


def is_large(xyxy: np.ndarray, min_height: float) -> np.ndarray:
    """Return which of the boxes (..., 4) are large enough to be reported, by their longer sides."""
    return (longer_sides(xyxy) >= min_height * HEIGHT_SLACK) & (areas(xyxy) > 0)


def _labels_of(wanted: str | None, names: Sequence[str], model: str) -> list[int]:
    """Return the numbers of the classes that a name or a number stands for. None stands for people."""
    chosen = _matching_names(wanted, names) - {""}  # a number that the model does not use has no name
    if not chosen:
        known = listed([name for name in names if name], most=100)
        raise SeewhyError(f"{model}: has no class {wanted or PERSON}; give --class one of: {known}")
    return [label for label, name in enumerate(names) if name in chosen]


def _matching_names(wanted: str | None, names: Sequence[str]) -> set[str]:
    """Return the `names` that match `wanted`: by name, or else by number, or else as a word for a person."""
    if not wanted:
        return people_among(names)
    by_name = people_among(names, [wanted])
    if by_name:
        return by_name
    if wanted.isdecimal() and int(wanted) < len(names):
        return {names[int(wanted)]}
    if class_key(wanted) == PERSON:
        return people_among(names)
    return set()
