"""Labels just as an annotation file gives them, before any class is chosen or any box is cleaned."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from seewhy.boxes.datasets.corners import NO_AREA, Corners, from_outline
from seewhy.boxes.datasets.dataset import ClassNames
from seewhy.runtime.errors import BadFile

#: A callback that is given the error of each annotation file that is left out.
OnSkip = Callable[[BadFile], None]


class Box(NamedTuple):
    """One labelled object, of any class."""

    label: str
    corners: Corners  #: any two opposite corners, in pixels from 0
    ignore_flag: str = ""  #: the name of the flag that makes a person an ignore region, such as "iscrowd"
    visibility: float = 1  #: the fraction of the object that is not occluded
    upright: bool = True  #: whether it is a whole, standing body
    mot_role: Literal["", "distractor", "object"] = ""  #: see `Annotated.distractors` and `.objects`


@dataclass(slots=True)
class ImageLabels:
    """The boxes of one photo or video frame. Every reader of labels yields these."""

    name: str  #: the photo or video, as the file names it
    path: Path | None  #: where it lies, if it was found
    boxes: list[Box] = field(default_factory=list)
    size: tuple[int, int] | None = None  #: width and height, as annotated
    frame: int | None = None  #: from 0, if it is a video's frame
    image_id: int | str | None = None
    caltech: bool = False  #: whether it comes from Caltech's own files
    trailing: bool = False  #: whether it follows a sequence's last box, and so may not have been labelled
    class_names: ClassNames | None = None


class Shape(NamedTuple):
    """One shape that a drawing tool saved. Shapes of the same `group` and class make up one object."""

    box: Box
    group: object = None
    is_outline: bool = False


def merge_groups(shapes: Iterable[Shape]) -> list[Box]:
    """Turn shapes into boxes, joining the outlines of each group, as of a person whom a pole cuts in two.

    If a group has rectangles of its own, those are used and its outlines are dropped.
    """
    boxes: list[Box] = []
    groups: dict[tuple[str, str], list[Shape]] = {}
    for shape in shapes:
        if shape.group is None:
            boxes.append(shape.box)
        else:
            groups.setdefault((shape.box.label, str(shape.group)), []).append(shape)
    for group in groups.values():
        rectangles = [shape.box for shape in group if not shape.is_outline and shape.box.corners != NO_AREA]
        if rectangles:
            boxes += rectangles
        else:
            points = [value for shape in group if shape.is_outline for value in shape.box.corners]
            boxes.append(group[0].box._replace(corners=from_outline(points or NO_AREA)))
    return boxes
