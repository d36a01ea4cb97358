"""Ground truth as training and scoring use it, whatever format it was read from."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.boxes.geometry import as_boxes

#: How Caltech's toolbox names the frames that it extracts. Frames count from 0.
CALTECH_FRAME = re.compile(r"(?P<set>set\d\d)_(?P<video>V\d{3})_I(?P<frame>\d{5})")

# The empty arrays are shared, since a long video has a great many empty frames.
_NO_BOXES = as_boxes([])
_NO_FRACTIONS = np.zeros(0, np.float32)
_NO_FLAGS = np.zeros(0, bool)
_NO_NAMES = np.zeros(0, str)


@dataclass(frozen=True, eq=False, slots=True)
class Annotated:
    """One photo or video frame with its labelled boxes. `(name, frame)` is unique within a data set.

    All boxes are float32 `xyxy`, in pixels of the upright picture.
    """

    #: The photo or video, as a relative POSIX path.
    name: str
    #: Where it lies, if it was found.
    path: Path | None = None
    #: The frame's index from 0, if it is a video.
    frame: int | None = None
    #: (n, 4) the boxes of the chosen classes, which are people by default.
    xyxy: np.ndarray = field(default_factory=lambda: _NO_BOXES)
    #: (m, 4) ignore regions, which are neither to be found nor background.
    ignore: np.ndarray = field(default_factory=lambda: _NO_BOXES)
    #: (n,) the visible fraction of each person; all 1 by default.
    visibility: np.ndarray = field(default_factory=lambda: _NO_FRACTIONS)
    #: (n,) whether each person is a whole, standing body; all true by default.
    upright: np.ndarray = field(default_factory=lambda: _NO_FLAGS)
    #: The width and height of the upright picture.
    size: tuple[int, int] | None = None
    #: The picture's id in the annotation file.
    image_id: int | str | None = None
    #: Whether it comes from Caltech's own files, for which the protocol has more rules.
    caltech: bool = False
    # MOT's scorer has `distractors` and `objects` in place of ignore regions. A box in either is scored by
    # MOT's rule, even if `ignore` holds it too.
    #: (k, 4) reflections, figures and the like. The one detection that matches each is no false alarm.
    distractors: np.ndarray = field(default_factory=lambda: _NO_BOXES)
    #: (l, 4) cars, poles and crowds. A detection on one of these is a false alarm.
    objects: np.ndarray = field(default_factory=lambda: _NO_BOXES)
    #: (n,) the class of each box; all "person" by default.
    class_name: np.ndarray = field(default_factory=lambda: _NO_NAMES)
    #: (m,) the class that each ignore region is for. The default, "", is for all classes.
    ignore_class: np.ndarray = field(default_factory=lambda: _NO_NAMES)
    #: (j, 4) the boxes of classes that were not chosen. They are background, and training's hard negatives.
    others: np.ndarray = field(default_factory=lambda: _NO_BOXES)

    def __post_init__(self) -> None:
        for name in ("xyxy", "ignore", "distractors", "objects", "others"):
            boxes = getattr(self, name)
            object.__setattr__(self, name, as_boxes(boxes) if len(boxes) else _NO_BOXES)
        for name, empty, default, count in (
            ("visibility", _NO_FRACTIONS, 1, len(self.xyxy)),
            ("upright", _NO_FLAGS, True, len(self.xyxy)),
            ("class_name", _NO_NAMES, PERSON, len(self.xyxy)),
            ("ignore_class", _NO_NAMES, "", len(self.ignore)),
        ):
            values = getattr(self, name)
            if not len(values):
                values = [default] * count
            object.__setattr__(self, name, np.asarray(values, empty.dtype.type) if count else empty)

    def of_class(self, name: str) -> "Annotated":
        """Return the picture with the boxes and the ignore regions of one class alone."""
        is_box = self.class_name == name
        is_region = (self.ignore_class == name) | (self.ignore_class == "")
        if is_box.all() and is_region.all():
            return self
        return replace(
            self,
            xyxy=self.xyxy[is_box],
            visibility=self.visibility[is_box],
            upright=self.upright[is_box],
            class_name=self.class_name[is_box],
            ignore=self.ignore[is_region],
            ignore_class=self.ignore_class[is_region],
        )

    @property
    def title(self) -> str:
        """The picture's name for a message, with its frame if it has one."""
        return self.name if self.frame is None else f"{self.name}, frame {self.frame}"


@dataclass(frozen=True)
class ClassNames:
    """The names of a data set's classes, which a file of detections may give only by number."""

    in_order: Sequence[str] = ()  #: as YOLO numbers them, from 0
    by_id: Mapping[str, str] = field(default_factory=dict)  #: by COCO's category id


@dataclass(frozen=True)
class Dataset:
    """The labelled pictures of a data set, with what is known of it as a whole."""

    pictures: list[Annotated]
    class_names: ClassNames = field(default_factory=ClassNames)
    #: How many ignore regions each flag or class made.
    ignore_counts: Counter[str] = field(default_factory=Counter)

    def why_nobody(self) -> str:
        """Explain why every box of the chosen classes is an ignore region, or return "" if that is not so."""
        if not self.ignore_counts or any(len(picture.xyxy) for picture in self.pictures):
            return ""
        counts = ", ".join(f"{count:,} by {rule}" for rule, count in self.ignore_counts.most_common())
        if "iscrowd" in self.ignore_counts:
            way_out = "CVAT marks every mask so: export boxes or polygons, or set iscrowd to 0"
        else:
            way_out = "--class NAME chooses a class, but not a marked box"
        return f"all its boxes of the wanted classes are ignore regions ({counts}); {way_out}"
