"""A finder for video that asks another one only where the picture has changed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import ndimage

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, heights, iou
from seewhy.media.frames import Frame
from seewhy.people.detectors.base import HEIGHT_SLACK, Cost, Detector, Region
from seewhy.people.motion import differ

#: Change is counted in cells of this side, in a small picture in which the shortest person is that tall.
_CELL, _SHORTEST = 4, 12
#: Someone is looked at again when this share of their surroundings has changed.
_STIR = 0.07
#: A crop reaches so far beyond a person, or beyond any other change, in heights: sideways, and up and down.
_AROUND_PERSON, _AROUND_CHANGE = np.array([0.35, 0.2]), np.array([0.4, 0.5])
#: Round a known person, people down to this share of their height are looked for.
_NEIGHBOUR = 0.4
#: Seconds between two looks at the whole frame. Whoever is there in the tracker's opening counts without
#: having moved, so no one lucky score may stand for long then.
_FULL_LOOK_SECONDS, _OPENING_LOOK_SECONDS = 5, 0.2
#: A full look is taken when the crops would cost more than this share of it, or be more than that many.
_WORTH_CROPPING, _MOST_CROPS = 0.6, 24
_CROP_OVERHEAD = 0.8  # what padding and the call itself add to each side of a crop, in shortest people
_CUT_EDGE = 0.02  # a box that comes this near to a crop's edge, in heights, may be cut off by it
#: The IoUs from which two crops have found one person, and from which a new box replaces an old one.
_SAME_IN_CROPS, _SAME_AS_OLD = 0.6, 0.5
_PART_OF_KNOWN = 0.5  # a cut-off box is someone known if this share of it lies in their box


class ChangesOnly(Detector):
    """The last answer stands wherever the picture is as it was. Give it one video's frames, in order.

    While nothing changes, it returns the very same `Detections`. Boxes from `threshold` up are people, whose
    own movement explains a change. `is_opening` says of a time whether the tracker has only just begun.
    """

    cost = Cost.NOTHING

    def __init__(self, detector: Detector, threshold: float, is_opening: Callable[[float], bool]) -> None:
        self._detector = detector
        self.threshold = threshold
        self._is_opening = is_opening
        self._seen = np.empty((0, 0), np.uint8)  # each part of the picture as it was last looked at
        self._found = Detections.empty()
        self._full_look_due = -math.inf

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        grey = frame.grey(max(1, round(min_height / _SHORTEST)))
        is_recent = frame.time < self._full_look_due and grey.shape == self._seen.shape
        if not (is_recent and self._look_at_changes(frame, grey, threshold, min_height)):
            self._found = self._detector.find(frame, threshold, min_height)
            self._seen = grey.copy()
            pause = _OPENING_LOOK_SECONDS if self._is_opening(frame.time) else _FULL_LOOK_SECONDS
            self._full_look_due = frame.time + pause
        return self._found

    def _look_at_changes(self, frame: Frame, grey: np.ndarray, weakest: float, min_height: float) -> bool:
        """Bring the answer up to date by crops. False if it takes a look at the whole frame."""
        size = round(frame.size[0] * frame.stretch[0]), round(frame.size[1] * frame.stretch[1])
        wanted = _crops_round(differ(grey, self._seen), size, self._found, self.threshold, min_height)
        if not wanted:
            return True
        if self._detector.cost is not Cost.AREA or len(wanted) > _MOST_CROPS:
            return False
        crops = _joined([replace(crop, box=crop.box.clip(0, size * 2).round()) for crop in wanted])
        if (
            sum(crop.cost for crop in crops)
            >= _WORTH_CROPPING * _Crop(np.array([0, 0, *size]), min_height).cost
        ):
            return False
        answers = self._detector.find_in(frame, weakest, [crop.region for crop in crops])
        if (found := _refreshed(self._found, crops, answers, size, self.threshold)) is None:
            return False
        self._found = found
        for crop in crops:
            area = _area(crop.box * np.tile(np.divide(grey.shape[::-1], size), 2))
            self._seen[area] = grey[area]
        return True


@dataclass(frozen=True)
class _Crop:
    box: np.ndarray
    min_height: float

    @property
    def region(self) -> Region:
        return Region(tuple(self.box.astype(int).tolist()), self.min_height)

    @cached_property
    def cost(self) -> float:
        """The finder's time, in squares of the shortest person."""
        left, top, right, bottom = self.box.tolist()
        return math.prod(side / self.min_height + _CROP_OVERHEAD for side in (right - left, bottom - top))

    def join(self, other: "_Crop") -> "_Crop":
        box = np.concatenate([np.minimum(self.box, other.box)[:2], np.maximum(self.box, other.box)[2:]])
        return _Crop(box, min(self.min_height, other.min_height))

    def holds(self, xyxy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Which boxes are tall enough to be looked for here, and are clear of the crop's cut edges."""
        room = (xyxy - self.box) * (1, 1, -1, -1) / heights(xyxy)[:, None]
        is_whole = ((room > _CUT_EDGE) | (self.box == (0, 0, *size))).all(axis=1)
        return is_whole & (heights(xyxy) >= HEIGHT_SLACK * self.min_height)


def _crops_round(
    changed: np.ndarray, size: tuple[int, int], found: Detections, threshold: float, min_height: float
) -> list[_Crop]:
    """Where to look: round those who have stirred, and wherever else has changed."""
    if np.count_nonzero(changed) <= _CELL // 2:
        return []
    rows, columns = (np.arange(0, side, _CELL) for side in changed.shape)
    cells = np.add.reduceat(np.add.reduceat(changed.view(np.uint8), rows), columns, axis=1) > _CELL // 2
    cell = np.tile(np.divide(size, changed.shape[::-1]) * _CELL, 2)
    unexplained = cells.copy()
    wanted = []
    for box, score in zip(found.xyxy, found.confidence, strict=True):
        height = box[3] - box[1]
        around = _grown(box, _AROUND_PERSON * height)
        if (near := cells[_area(around / cell)]).size and near.mean() > _STIR:
            wanted.append(_Crop(around, max(min_height, _NEIGHBOUR * height)))
        if score >= threshold:
            unexplained[_area(around / cell)] = False
    blobs = ndimage.find_objects(ndimage.label(unexplained, np.ones((3, 3)))[0]) if unexplained.any() else []
    for down, across in blobs:
        box = np.array([across.start, down.start, across.stop, down.stop]) * cell
        wanted.append(_Crop(_grown(box, max(min_height, box[3] - box[1]) * _AROUND_CHANGE), min_height))
    return wanted


def _joined(crops: list[_Crop]) -> list[_Crop]:
    """Two crops become one wherever that costs less."""
    while pair := next(((a, b) for a, b in combinations(crops, 2) if a.join(b).cost < a.cost + b.cost), None):
        crops = [*(crop for crop in crops if all(crop is not each for each in pair)), pair[0].join(pair[1])]
    return crops


def _refreshed(
    found: Detections,
    crops: Sequence[_Crop],
    answers: Sequence[Detections],
    size: tuple[int, int],
    threshold: float,
) -> Detections | None:
    """The old boxes outside the crops and the new ones inside. None if a crop cut through someone new."""
    is_stale = np.zeros(len(found), bool)
    fresh = []
    cut = []
    for crop, seen in zip(crops, answers, strict=True):
        is_held = crop.holds(seen.xyxy, size)
        fresh.append(seen[is_held])
        cut.append(seen.xyxy[~is_held & (seen.confidence >= threshold)])
        is_stale |= crop.holds(found.xyxy, size)
    new = Detections.joined(fresh)
    is_stale |= iou(found.xyxy, new.xyxy).max(axis=1, initial=0) >= _SAME_AS_OLD
    everyone = Detections.joined([new, found[~is_stale]]).without_duplicates(_SAME_IN_CROPS)
    is_known = covered(np.concatenate(cut), everyone.xyxy).max(axis=1, initial=0) > _PART_OF_KNOWN
    return everyone if is_known.all() else None


def _grown(box: np.ndarray, margins: np.ndarray) -> np.ndarray:
    return np.concatenate([box[:2] - margins, box[2:] + margins])


def _area(box: np.ndarray) -> tuple[slice, slice]:
    left, top, right, bottom = box.clip(0).round().astype(int).tolist()
    return slice(top, bottom), slice(left, right)
