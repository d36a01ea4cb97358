"""YOLO: a text file for each photo, `class x y width height`, with the centre and size as fractions of it.

Ultralytics also writes outlines and rotated boxes, as points in place of the box; keypoints after the box;
and at the end of a row a score, and then a track's id. A row does not say which it has, so that is inferred
from the data set's settings and from the first rows of its folder.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import Corners, from_outline, from_xywh, in_pixels
from seewhy.boxes.datasets.dataset import ClassNames
from seewhy.boxes.datasets.formats.yolo_settings import read_settings
from seewhy.boxes.datasets.number_rows import first_number_row, read_number_rows
from seewhy.boxes.datasets.pictures import PictureLocator, children
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels, OnSkip
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.media.finding import is_image
from seewhy.media.images import image_header
from seewhy.media.names import NameIndex
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.records import reading

# The numbers in the shortest row: a class and a box.
_MIN_ROW_LENGTH = 5
# The least normalised coordinate, since tools let a box overhang its photo.
_MIN_NORMALISED = -0.5
# The keypoints of a person in COCO.
_COCO_KEYPOINTS = 17
# How many files of a folder, and rows of each, are sampled to infer its layout.
_SAMPLE_SIZE = 100
# A keypoint is in its box within this fraction of the box's size from its centre.
_KEYPOINT_REACH = 0.6
# Rows are poses if at least this fraction of their keypoints are in their boxes.
_MIN_KEYPOINTS_INSIDE = 0.8
# The most digits of a frame's number in a file's name. A longer number is a time stamp.
_MAX_FRAME_DIGITS = 9


@dataclass(frozen=True)
class _RowLayout:
    """What the numbers mean in the rows of one folder."""

    names: dict[int, str]  #: the class names by index; empty if they are not known
    keypoint_values: int  #: how many numbers after a box are its keypoints; 0 if that is not known
    is_tracked: bool  #: whether a last number of 1 is a track's id, and not a coordinate or a score

    @cached_property
    def class_names(self) -> ClassNames:
        """The class names, in the form that a data set keeps them."""
        return ClassNames([self.names.get(index, "") for index in range(len(self.names))])


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file's rows are YOLO's. Five numbers in pixels pass too, so that `_rows` can explain."""
    row = first_number_row(head)
    return len(row) == _MIN_ROW_LENGTH or has_normalised_box(row)


def has_normalised_box(row: list[float]) -> bool:
    """Tell whether the four numbers after a row's first are small enough to be fractions of a picture."""
    return len(row) >= _MIN_ROW_LENGTH and max(row[1:_MIN_ROW_LENGTH]) <= fields.MAX_NORMALISED


def read_all(files: Sequence[Path], pictures: PictureLocator, skip: OnSkip) -> Iterator[ImageLabels]:
    """Yield the labels of each file's photo, and then, as background, the photos that have no file."""

    @cache
    def layout_of(folder: Path) -> _RowLayout:
        nearby = (file for above in (folder, *folder.parents[:3]) for file in children(above))
        return _infer_layout(folder, files, chain([pictures.given_path], nearby), is_results=False)

    labelled: set[Path] = set()
    for file in files:
        layout = layout_of(file.parent)
        name, photo = pictures.photo_of(file)
        try:
            if photo in labelled:
                raise BadFile(
                    file, f"labels {photo}, as an earlier file does; name the folder of one of them"
                )
            if photo:
                labelled.add(photo)
            yield ImageLabels(name, photo, _boxes(file, photo, layout), class_names=layout.class_names)
        except BadFile as error:
            skip(error)
    if pictures.root.is_dir():
        yield from _background(labelled)


def _boxes(file: Path, photo: Path | None, layout: _RowLayout) -> list[Box]:
    rows = list(_rows(file, layout))
    if not photo:
        raise BadFile(file, "has no photo of its name nearby, and YOLO boxes need the photo's size")
    header = image_header(photo)
    return [Box(label, in_pixels(corners, header.width, header.height)) for label, corners, _ in rows]


def _background(labelled: set[Path]) -> list[ImageLabels]:
    """List, with a warning, the photos that have no label file and share a folder with one that has."""
    neighbours = chain.from_iterable(children(folder) for folder in {photo.parent for photo in labelled})
    unlabelled = sorted(photo for photo in neighbours if is_image(photo) and photo not in labelled)
    if unlabelled:
        log.warning(
            "photos with no label file, taken as background: %d (the first is %s). "
            "Anyone in them would be learned as background: label them or move them away",
            len(unlabelled),
            unlabelled[0],
        )
    return [ImageLabels(photo.name, photo) for photo in unlabelled]


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add the detections in one picture's file to `builder`."""
    read_results_folder([path], path.parent, builder)


def read_results_folder(files: Sequence[Path], root: Path, builder: ResultsBuilder) -> None:
    """Add the detections in `files`, which lie under `root`, to `builder`.

    They are named as by Ultralytics' `save_txt`: `a.txt` for a photo, `clip_1.txt` for a video's first frame.
    """

    @cache
    def layout_of(folder: Path) -> _RowLayout:
        return _infer_layout(folder, files, children(folder) + children(root), is_results=True)

    builder.may_be_normalised = True
    videos = NameIndex((name, name) for name in builder.context.videos)
    for file in files:
        name = file.relative_to(root).with_suffix("").as_posix()
        number = file.stem.rpartition("_")[2]
        is_numbered = number.isdecimal() and len(number) <= _MAX_FRAME_DIGITS
        matches = videos.find(name.removesuffix(number).removesuffix("_")) if is_numbered else []
        if len(matches) == 1:
            with reading(file):
                picture = builder.picture(matches[0], fields.frame_index(number, first=1))
        else:
            picture = builder.picture(name)
        for label, corners, score in _rows(file, layout_of(file.parent)):
            builder.add(picture, corners, score, label)


def _rows(file: Path, layout: _RowLayout) -> Iterator[tuple[str, Corners, float | None]]:
    """Yield each row's class, its corners as fractions of the photo, and its score if it has one."""
    for line, (index, *values) in read_number_rows(file, _MIN_ROW_LENGTH):
        if _ends_in_track_id(values, layout):
            values.pop()
        shape, score = _shape_and_score(values, layout)
        if not all(_MIN_NORMALISED <= value <= fields.MAX_NORMALISED for value in shape):
            cause = f"has {max(shape, key=abs):g}, but YOLO coordinates are shares of the photo, from 0 to 1"
            raise BadFile(file, f"{cause}; if these are pixels, divide them by its width and height", line)
        if index % 1 or index < 0 or (layout.names and index not in layout.names):
            cause = f"has class {index:g}, which is not among the {len(layout.names)} class names"
            raise BadFile(file, cause, line)
        if len(shape) > 4:
            corners = from_outline(shape)
        else:
            x, y, width, height = shape
            corners = from_xywh(x - width / 2, y - height / 2, width, height)
        yield layout.names.get(int(index), str(int(index))), corners, score


def _shape_and_score(values: list[float], layout: _RowLayout) -> tuple[list[float], float | None]:
    """Split the numbers after a row's class into its box or outline and its score, dropping keypoints."""
    if layout.keypoint_values and len(values) >= 4 + layout.keypoint_values:  # a box and known keypoints
        shape_end = 4
        score_index = 4 + layout.keypoint_values
    elif len(values) < 6 or _has_flagged_keypoints(values):  # a box, and any keypoints of three numbers
        shape_end = 4
        keypoint_count = (len(values) - 4) // 3
        score_index = 4 + 3 * keypoint_count
    else:  # an outline of three or more points. An odd number that is left over is the score
        shape_end = len(values) // 2 * 2
        score_index = shape_end
    return values[:shape_end], values[score_index] if score_index < len(values) else None


def _ends_in_track_id(values: list[float], layout: _RowLayout) -> bool:
    """Tell whether the last of the numbers after a row's class is a track's id."""
    last = values[-1]
    if len(values) <= 4 + layout.keypoint_values or last % 1:
        return False
    if (len(values) - 4) % 3 == 0 and _has_flagged_keypoints(values):  # it is the last keypoint's flag
        return False
    # A whole number above 1 can be no coordinate or score. A 1 is an id only if a score can precede it.
    return last > 1 or (last == 1 and layout.is_tracked and len(values) > 5)


def _has_flagged_keypoints(values: list[float]) -> bool:
    """Tell whether a box is followed by keypoints, each as x, y and a visibility flag of 0, 1 or 2."""
    flags = values[6::3]  # every third number after the box
    # Eight or nine numbers are not tested, as they are a rotated box, perhaps with a score.
    return (len(values) == 7 or len(values) >= 10) and set(flags) <= {0, 1, 2}


def _infer_layout(
    folder: Path, files: Iterable[Path], nearby: Iterable[Path], is_results: bool
) -> _RowLayout:
    """Take a folder's layout from the nearest settings and, for what those do not say, its first rows."""
    names, keypoint_values = read_settings(nearby)
    rows = _sample_rows(file for file in files if file.parent == folder)
    if not keypoint_values and not all(map(_has_flagged_keypoints, rows)):
        keypoint_values = next((_COCO_KEYPOINTS * size for size in (2, 3) if _are_poses(rows, size)), 0)
        if keypoint_values and not is_results:
            note = "%s: its rows are taken as boxes with 17 joints; say so with kpt_shape in data.yaml"
            log.info(note, folder)
    layout = _RowLayout(names, keypoint_values, is_tracked=False)
    return replace(layout, is_tracked=is_results or any(_ends_in_track_id(row, layout) for row in rows))


def _sample_rows(files: Iterable[Path]) -> list[list[float]]:
    """Return the numbers after the class in the first rows of the first files."""
    rows = []
    for file in islice(files, _SAMPLE_SIZE):
        with suppress(BadFile):  # it is reported when it is read in full
            for _, (_, *values) in islice(read_number_rows(file, _MIN_ROW_LENGTH), _SAMPLE_SIZE):
                rows.append(values)
    return rows


def _are_poses(rows: list[list[float]], values_per_keypoint: int) -> bool:
    """Tell poses from outlines: poses are all of one length, and their keypoints lie in their boxes."""
    length = 4 + _COCO_KEYPOINTS * values_per_keypoint
    if not all(length <= len(row) <= length + 2 for row in rows):  # a score and an id may follow
        return False
    is_inside = []
    for row in rows:
        centre_x, centre_y, width, height = row[:4]
        for start in range(4, length, values_per_keypoint):
            x, y = row[start : start + 2]
            if x or y:  # (0, 0) stands for a keypoint that is not labelled
                is_inside.append(
                    abs(x - centre_x) <= _KEYPOINT_REACH * width
                    and abs(y - centre_y) <= _KEYPOINT_REACH * height
                )
    return sum(is_inside) >= _MIN_KEYPOINTS_INSIDE * len(is_inside)
