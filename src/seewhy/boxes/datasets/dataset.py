"""A labelled picture of any format: as its file gives it (`Sheet`), and tidied (`Annotated`)."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import cos, radians, sin
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from seewhy.boxes.geometry import as_boxes
from seewhy.runtime.errors import BadFile

#: How Caltech's toolbox names the frames that it extracts: the set, the video, and the frame from 0.
CALTECH_FRAME = re.compile(r"(set\d\d)_(V\d{3})_I(\d{5})")

Corners = tuple[float, float, float, float]
#: Stands for a point, a line or a skeleton, so that one that marks a person is counted as it is dropped.
NO_AREA: Corners = (0, 0, 0, 0)
#: Told of each annotation file that is left out.
Skip = Callable[[BadFile], None]

# Shared, since a long video has a great many empty frames.
_NO_BOXES, _NO_SHARES, _NO_FLAGS = as_boxes([]), np.zeros(0, np.float32), np.zeros(0, bool)


@dataclass(frozen=True, eq=False, slots=True)
class Annotated:
    """One photo or video frame with its people. `(name, frame)` is unique within a data set."""

    name: str  #: the photo or video, as a relative POSIX path
    path: Path | None = None  #: where it lies, if it was found
    frame: int | None = None  #: from 0, if `path` is a video
    xyxy: np.ndarray = field(default_factory=lambda: _NO_BOXES)  #: (n, 4) people
    ignore: np.ndarray = field(default_factory=lambda: _NO_BOXES)  #: (m, 4) neither person nor background
    visibility: np.ndarray = field(default_factory=lambda: _NO_SHARES)  #: (n,) visible shares; else all 1
    upright: np.ndarray = field(default_factory=lambda: _NO_FLAGS)  #: (n,) whole standing bodies; else all
    size: tuple[int, int] | None = None  #: width and height, upright
    image_id: int | str | None = None
    caltech: bool = False  #: from Caltech's own files, for which the protocol has more rules
    # MOT's scorer has no regions. A box of these two is scored by its rule, even if `ignore` holds it too.
    distractors: np.ndarray = field(default_factory=lambda: _NO_BOXES)  #: each forgives one detection
    objects: np.ndarray = field(default_factory=lambda: _NO_BOXES)  #: cars, poles and crowds forgive none

    def __post_init__(self) -> None:
        for name in ("xyxy", "ignore", "distractors", "objects"):
            boxes = getattr(self, name)
            object.__setattr__(self, name, as_boxes(boxes) if len(boxes) else _NO_BOXES)
        for name, none in (("visibility", _NO_SHARES), ("upright", _NO_FLAGS)):
            values = getattr(self, name) if len(getattr(self, name)) else [1] * len(self.xyxy)
            object.__setattr__(self, name, np.asarray(values, none.dtype) if len(values) else none)

    @property
    def title(self) -> str:
        return self.name if self.frame is None else f"{self.name}, frame {self.frame}"


@dataclass(frozen=True)
class Numbering:
    """The names of a data set's classes, which detections may give only by number."""

    in_order: Sequence[str] = ()  #: as YOLO counts them, from 0
    by_id: Mapping[str, str] = field(default_factory=dict)  #: COCO's categories


@dataclass(frozen=True)
class Dataset:
    pictures: list[Annotated]
    numbering: Numbering = field(default_factory=Numbering)
    ignored: Counter[str] = field(default_factory=Counter)  #: the ignore regions, by the rule that made them

    def why_nobody(self) -> str:
        """The rules that left no person, if it has only ignore regions."""
        if not self.ignored or any(len(each.xyxy) for each in self.pictures):
            return ""
        rules = ", ".join(f"{count:,} by {rule}" for rule, count in self.ignored.most_common())
        if "iscrowd" in self.ignored:
            rules += "); CVAT marks every mask so: export boxes or polygons, or set iscrowd to 0"
        else:
            rules += "); --class NAME counts a class as people, but not a marked box"
        return f"all its boxes of people are ignore regions ({rules}"


class Box(NamedTuple):
    label: str
    corners: Corners  #: any two opposite corners, in pixels from 0
    ignore: str = ""  #: the mark that makes a person an ignore region, such as "iscrowd"
    visibility: float = 1
    upright: bool = True
    mot: Literal["", "distractor", "object"] = ""


@dataclass(slots=True)
class Sheet:
    """What every reader of labels yields: the boxes of one picture, just as the file gives them."""

    name: str
    path: Path | None
    boxes: list[Box] = field(default_factory=list)
    size: tuple[int, int] | None = None  #: as annotated
    frame: int | None = None
    image_id: int | str | None = None
    caltech: bool = False
    trailing: bool = False  #: after the last box of a sequence: empty, or perhaps not labelled
    numbering: Numbering | None = None


def corners_of(x: float, y: float, width: float, height: float) -> Corners:
    return x, y, x + width, y + height


def corners_about(x: float, y: float, width: float, height: float, degrees: float = 0) -> Corners:
    """The upright box round a rectangle with this centre, turned about it."""
    along = abs(cos(radians(degrees)))
    across = abs(sin(radians(degrees)))
    half_width = (width * along + height * across) / 2
    half_height = (width * across + height * along) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def rotated(corners: Corners, degrees: float) -> Corners:
    x1, y1, x2, y2 = corners
    if not degrees:
        return corners
    return corners_about((x1 + x2) / 2, (y1 + y2) / 2, abs(x2 - x1), abs(y2 - y1), degrees)


def corners_round(points: Sequence[float]) -> Corners:
    """The box round an outline, given as x, y, x, y and so on."""
    if len(points) < 4 or len(points) % 2:
        raise ValueError(f"has {len(points)} numbers where the points of an outline belong")
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def in_pixels(shares: Corners, width: float, height: float) -> Corners:
    x1, y1, x2, y2 = shares
    return x1 * width, y1 * height, x2 * width, y2 * height


def visible_share(full: Corners, visible: Corners) -> float:
    full_area, visible_area = (abs((x2 - x1) * (y2 - y1)) for x1, y1, x2, y2 in (full, visible))
    return min(visible_area / full_area, 1) if full_area else 1


class Shape(NamedTuple):
    """What a drawing tool saved. Those of one `group` and class are one thing."""

    box: Box
    group: object = None
    is_outline: bool = False


def grouped(shapes: Iterable[Shape]) -> list[Box]:
    """A person whom a pole cuts in two has two outlines and one box. A group's own rectangles say it best."""
    boxes: list[Box] = []
    groups: dict[tuple[str, str], list[Shape]] = {}
    for shape in shapes:
        if shape.group is None:
            boxes.append(shape.box)
        else:
            groups.setdefault((shape.box.label, str(shape.group)), []).append(shape)
    for group in groups.values():
        rectangles = [each.box for each in group if not each.is_outline and each.box.corners != NO_AREA]
        points = [value for each in group if each.is_outline for value in each.box.corners]
        boxes += rectangles or [group[0].box._replace(corners=corners_round(points or NO_AREA))]
    return boxes
