"""Gathering the rows of a detections file by picture, and keeping those of the wanted classes."""

from array import array
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seewhy.boxes.classes import COCO_IN_ORDER, assign_classes, class_key, class_names, listed, people_among
from seewhy.boxes.datasets.corners import Corners
from seewhy.boxes.datasets.dataset import ClassNames
from seewhy.boxes.detections import PERSON, Detections, FrameResult
from seewhy.boxes.geometry import ordered
from seewhy.runtime.errors import BadFile, log

#: A picture's file name, frame index and image id, as far as the file of detections gives them.
PictureKey = tuple[str, int | None, int | str | None]

# A detection is stored as six float32: its corners, its score and the index of its label.
_ROW_LENGTH = 6
_SCORE_COLUMN = 4
_LABEL_COLUMN = 5


@dataclass(frozen=True)
class Context:
    """What is needed to read a file of detections, and the file itself may not say."""

    classes: Collection[str] = ()  #: the values of `--class`; without any, people are kept
    class_names: ClassNames = field(default_factory=ClassNames)  #: the ground truth's, for numbered classes
    videos: Collection[str] = ()  #: the names of the videos that the file may be about


class ResultsBuilder:
    """Builds a `FrameResult` for each picture, from detections that a reader adds in any order.

    The reader also sets the attributes that describe its format.
    """

    def __init__(self, path: Path, context: Context) -> None:
        self.path = path
        self.context = context
        #: The picture's name for rows that give none. In a folder, it is the name of the file being read.
        self.default_name = ""
        #: Whether the format lists the pictures in which nothing was found.
        self.lists_empty = False
        #: Whether the format may give corners as fractions of the picture.
        self.may_be_normalised = False
        #: Whether numbered classes are COCO's category ids, and not indices from 0.
        self.has_category_ids = False
        self._rows: dict[PictureKey, array[float]] = {}
        self._label_indices: dict[str, int] = {}
        self._unscored = 0

    def picture(self, file: str, frame: int | None = None, image_id: int | str | None = None) -> PictureKey:
        """Register a picture, so that it gets a result even without detections, and return its key."""
        key = (file or self.default_name, frame, image_id)
        if key not in self._rows:
            self._rows[key] = array("f")
        return key

    def has_detections(self, picture: PictureKey) -> bool:
        """Tell whether any detection has been added to a registered picture."""
        return bool(self._rows[picture])

    def add(self, picture: PictureKey, corners: Corners, score: float | None, label: str = "") -> None:
        """Add a detection to a registered picture. One without a label is always kept."""
        if score is None:
            self._unscored += 1
            score = 1
        label_index = self._label_indices.setdefault(label, len(self._label_indices))
        self._rows[picture].extend((*corners, score, label_index))

    @property
    def labels(self) -> set[str]:
        """All the class labels that have been added, wanted or not."""
        return set(self._label_indices) - {""}

    def results(self) -> list[FrameResult]:
        """Return the people in each picture or, with their class names, the classes that were asked for."""
        if self._unscored:
            log.warning(
                "%s: boxes without a score, given 1, so that they cannot be ranked: %d. "
                "Ultralytics writes scores with save_conf=True",
                self.path,
                self._unscored,
            )
        wanted = {"": self._default_class, **self._wanted_labels()}
        is_wanted = np.array([label in wanted for label in self._label_indices], bool)
        names = np.array([wanted.get(label, "") for label in self._label_indices], str)
        results = []
        for (file, frame, image_id), values in self._rows.items():
            rows = np.frombuffer(values, np.float32).reshape(-1, _ROW_LENGTH)
            rows = rows[is_wanted[rows[:, _LABEL_COLUMN].astype(int)]]
            class_name = names[rows[:, _LABEL_COLUMN].astype(int)] if self.context.classes else None
            detections = Detections(ordered(rows[:, :4]), rows[:, _SCORE_COLUMN], class_name=class_name)
            results.append(FrameResult(file, frame, None, detections, image_id))
        return results

    @property
    def _default_class(self) -> str:
        """The class of a box whose file names none: the only class that is asked for, or the person."""
        names = class_names(self.context.classes)
        return names[0] if len(names) == 1 else PERSON

    def _wanted_labels(self) -> dict[str, str]:
        """Return the class of each label to keep. Raises `BadFile` if it cannot be told which those are."""
        labels = self.labels
        classes = self.context.classes
        chosen = assign_classes(labels, classes)
        usual = {}  # `--class person` also keeps "pedestrian"
        if PERSON in class_names(classes):
            usual = assign_classes(labels, None)
        if chosen or not labels:
            return usual | chosen
        if all(label.isdecimal() for label in labels):
            return self._wanted_numbers(labels)
        known = {class_key(name) for name in self.context.class_names.in_order} | set(COCO_IN_ORDER)
        # A detector whose classes are all known ones, such as "car", has simply found nobody.
        if people_among(labels) or all(class_key(label) in known for label in labels):
            return usual
        cause = f"has no class person or pedestrian; add --class with one of: {listed(labels)}"
        if classes:
            join = f'join a label to a class with --class "{self._default_class}=LABEL"'
            cause = f"has no class {' or '.join(class_names(classes))}, but {listed(labels)}; {join}"
        raise BadFile(self.path, cause)

    def _wanted_numbers(self, labels: set[str]) -> dict[str, str]:
        """Choose among numbered classes: by the truth's names where those fit, or else as COCO has them."""
        column = "category_id" if self.has_category_ids else "class"
        # The number of the first class, which in COCO is the person.
        first = 1 if self.has_category_ids and "0" not in labels else 0
        truth = self.context.class_names
        uses_truth_ids = self.has_category_ids and bool(truth.by_id) and (first == 1 or "0" in truth.by_id)
        names: Mapping[str, str] = truth.by_id
        if not uses_truth_ids:
            names = {str(number): name for number, name in enumerate(truth.in_order, first)}
        classes = assign_classes(list(names.values()), self.context.classes)
        chosen = {label: classes[names[label]] for label in labels if names.get(label) in classes}
        unknown = sorted(labels - names.keys())
        default = self._default_class

        if len(labels) == 1:
            (only,) = labels
            if not chosen and only in ("0", "1"):  # a detector of one class alone
                if not unknown:
                    note = "%s: its one %s, %s, is taken as %s, though the truth calls it %r"
                    log.warning(note, self.path, column, only, default, names[only])
                return {only: default}
            if unknown and self.has_category_ids:
                log.warning("%s: its one %s, %s, is taken as %s", self.path, column, only, default)
                return {only: default}
        if unknown and not (uses_truth_ids and chosen):
            if class_names(self.context.classes) != (PERSON,):
                cause = (
                    'has classes by number that the truth does not name; name each, as --class "car=car,2"'
                )
                raise BadFile(self.path, cause)
            note = "%s: has classes that the truth does not name; %s %d is taken as person"
            log.warning(note, self.path, column, first)
            return {str(first): PERSON}
        if unknown:
            note = "%s: has %s %s, which the truth lacks; do they number alike?"
            log.warning(note, self.path, column, unknown[0])
        if chosen.keys() != labels:
            for name in sorted(set(chosen.values())):
                numbers = ", ".join(sorted(label for label in chosen if chosen[label] == name))
                log.info("%s: %s %s is %s, as in the truth", self.path, column, numbers, name)
        return chosen
