"""The result types of detection: the boxes in one picture, and those boxes with the picture's identity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from seewhy.boxes.geometry import as_boxes, suppress
from seewhy.runtime.errors import SeewhyError

if TYPE_CHECKING:
    import supervision

PERSON = "person"


@dataclass(frozen=True, eq=False, slots=True)
class Detections:
    """The boxes detected in one picture, as parallel arrays.

    `xyxy` is (n, 4) float32, in pixels of the upright picture, and `confidence` is (n,) float32. Tracked
    boxes have a `tracker_id` (n,), which is valid only within its run. `class_name` (n,) gives each box's
    class; without it, every box is a person.
    """

    xyxy: np.ndarray
    confidence: np.ndarray
    tracker_id: np.ndarray | None = None
    class_name: np.ndarray | None = None

    def __post_init__(self) -> None:
        if np.size(self.xyxy) and np.shape(self.xyxy)[-1:] != (4,):
            raise SeewhyError(f"xyxy has the shape {np.shape(self.xyxy)}; give x1, y1, x2, y2 for each box")
        object.__setattr__(self, "xyxy", as_boxes(self.xyxy))
        for name, dtype in (("confidence", np.float32), ("tracker_id", np.int64), ("class_name", str)):
            values = getattr(self, name)
            if values is None:
                continue
            values = np.asarray(values, dtype).reshape(-1)
            if len(values) != len(self.xyxy):
                raise SeewhyError(f"{name} has {len(values)} values for {len(self.xyxy)} boxes")
            object.__setattr__(self, name, values)

    @classmethod
    def empty(cls) -> "Detections":
        """Return the detections of a picture in which nothing was found."""
        return cls(np.zeros((0, 4)), np.zeros(0))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        """Concatenate the boxes of all `parts` in their order. Tracker ids are dropped."""
        has_classes = any(part.class_name is not None for part in parts)
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            class_name=np.concatenate([part.classes for part in parts]) if has_classes else None,
        )

    @classmethod
    def from_supervision(cls, found: "supervision.Detections") -> "Detections":
        """Convert supervision's `Detections`.

        Boxes without a confidence get 1, and a class without a name is named by its number.
        """
        confidence = np.ones(len(found)) if found.confidence is None else found.confidence
        names: Any = found.data.get("class_name", found.class_id)
        return cls(found.xyxy, confidence, found.tracker_id, names)

    def __len__(self) -> int:
        return len(self.confidence)

    def __getitem__(self, index: Any) -> "Detections":
        """Select boxes by a mask, a slice or indices: `detections[detections.confidence > 0.9]`."""
        tracker_id = None if self.tracker_id is None else self.tracker_id[index]
        class_name = None if self.class_name is None else self.class_name[index]
        return Detections(self.xyxy[index], self.confidence[index], tracker_id, class_name)

    @property
    def classes(self) -> np.ndarray:
        """The class of each box, (n,). It is "person" throughout if there is no `class_name`."""
        return np.full(len(self), PERSON) if self.class_name is None else self.class_name

    def without_duplicates(self, iou_threshold: float) -> "Detections":
        """Apply non-maximum suppression within each class, and sort by falling confidence.

        A box is dropped if its IoU with a more confident one is `iou_threshold` or more.
        """
        classes = self.classes
        is_kept = np.zeros(len(self), bool)
        for name in set(classes):
            rows = np.flatnonzero(classes == name)
            is_kept[rows[suppress(self.xyxy[rows], self.confidence[rows], iou_threshold)]] = True
        order = np.argsort(-self.confidence, kind="stable")
        return self[order[is_kept[order]]]

    def to_supervision(self, classes: Sequence[str] = (PERSON,)) -> "supervision.Detections":
        """Convert to supervision's `Detections`, for its annotators and zones.

        A `class_id` is an index into `classes`. Other names follow those, in alphabetical order.
        """
        try:
            import supervision  # an optional dependency
        except ImportError as error:
            raise SeewhyError("to_supervision needs supervision; run `pip install supervision`") from error
        names = [*classes, *sorted(set(self.classes) - set(classes))]
        return supervision.Detections(
            xyxy=self.xyxy.copy(),
            confidence=self.confidence.copy(),
            class_id=np.array([names.index(name) for name in self.classes], int),
            tracker_id=None if self.tracker_id is None else self.tracker_id.copy(),
            data={"class_name": self.classes.copy()},
        )


@dataclass(frozen=True, slots=True)
class FrameResult:
    """The detections in one photo, or in frame `frame` (from 0) of a video, `time` seconds in.

    `image_id` is the photo's id in an annotation file. `position` is its place, from 1, among all the
    photos in order of name, skipped ones too: formats that hold no names number photos by it. `clock` is
    when a live frame was taken, in ISO 8601.
    """

    file: str
    frame: int | None
    time: float | None
    detections: Detections
    image_id: int | str | None = None
    position: int | None = None
    clock: str | None = None
