"""Running a detector on a video only where the picture has changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import ndimage

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, grown, heights, iou
from seewhy.media.frames import Frame
from seewhy.people.background.cells import CELL, NOISE_PIXELS, changed_cells
from seewhy.people.background.model import differ
from seewhy.people.background.movers import Movers
from seewhy.people.detectors.base import HEIGHT_SLACK, Cost, Detector, Region
from seewhy.people.marks import Size

#: Change is measured in a small grey picture, in which the shortest person is this many pixels tall.
_SHORTEST = 12
#: Someone is detected again when this share of the cells round them has changed.
_CHANGED_SHARE = 0.07
#: A crop reaches so far beyond a known person, in heights: sideways, and up and down.
_AROUND_PERSON = np.array([0.35, 0.2])
#: A crop reaches so far beyond any other change, likewise.
_AROUND_CHANGE = np.array([0.4, 0.5])
#: Round a known person, people down to this share of their height are looked for.
_NEIGHBOUR = 0.4
#: The most seconds between two detections in the whole frame.
_WHOLE_FRAME_SECONDS = 5
#: In a quiet view that doubles up to this many, or is this at once if nothing is found.
_QUIET_WHOLE_FRAME_SECONDS = 160
#: A view is quiet while no crop shows a box, and at most this share of it changes.
_QUIET_SHARE = 0.01
#: The most in the opening. Whoever is there then counts without having moved, so no lucky score may last.
_OPENING_WHOLE_FRAME_SECONDS = 0.2
#: The whole frame is detected when the crops would cost more than this share of it.
_WORTH_CROPPING = 0.6
#: So it is when there would be more crops than this.
_MOST_CROPS = 24
#: What padding and the call itself add to each side of a crop, in heights of the shortest person.
_CROP_OVERHEAD = 0.8
#: A box that comes within this many of its heights of a crop's edge may be cut off by it.
_CUT_EDGE = 0.02
#: The IoU from which two crops have found one person.
_SAME_IN_CROPS = 0.6
#: The IoU from which a new box replaces an old one.
_SAME_AS_OLD = 0.5
#: A cut-off box is someone known if this share of it lies in their box.
_PART_OF_KNOWN = 0.5


class ChangesOnly:
    """Keeps a detector's boxes up to date over one video's frames. They stand wherever nothing has changed.

    Boxes are kept from a score of `weakest`. Those from `threshold` up are people, whose own movement
    explains a change round them. People from `min_height` pixels are looked for. `movers` has the
    camera's background, and must be shown each frame first.
    """

    def __init__(
        self, detector: Detector, threshold: float, weakest: float, min_height: float, movers: Movers
    ) -> None:
        self._movers = movers
        self._detector = detector.for_video(threshold)
        self._threshold = threshold
        self._weakest = weakest
        self._min_height = min_height
        self._searched = np.empty((0, 0), np.uint8)  # each place in grey, as the detector last saw it
        self._found = Detections.empty()
        self._whole_frame_time = -math.inf
        self._pause = 0.0  # the seconds from then until the whole frame is due again
        self._quiet_pause: float = _WHOLE_FRAME_SECONDS  # the next one

    def update(self, frame: Frame, is_opening: bool) -> Detections | None:
        """The boxes in the next frame, in the pixels of `frame.image`, or None if nothing has changed.

        `is_opening` says whether the footage has only just begun.
        """
        grey = frame.shared_grey(max(1, round(self._min_height / _SHORTEST)))
        size = round(frame.size[0] * frame.stretch[0]), round(frame.size[1] * frame.stretch[1])
        changed = differ(grey, self._searched) if self._searched.shape == grey.shape else None
        if changed is None or np.count_nonzero(changed) > _QUIET_SHARE * changed.size:
            self._note_activity()
        if changed is not None and frame.time < self._whole_frame_time + self._pause:
            crops = self._crops_round(changed, size)
            if not crops:
                return None
            is_searched = self._detect_in_crops(frame, crops, size, grey.shape)
            if is_searched is not None:
                np.copyto(self._searched, grey, where=is_searched)
                return self._found
            self._note_activity()

        self._found = self._detector.find(frame, self._weakest, self._min_height)
        self._searched = grey.copy()
        self._whole_frame_time = frame.time
        if is_opening and len(self._found):
            self._pause = _OPENING_WHOLE_FRAME_SECONDS
        elif (self._found.confidence >= self._threshold).any():
            self._pause = self._quiet_pause
            self._quiet_pause = min(2 * self._quiet_pause, _QUIET_WHOLE_FRAME_SECONDS)
        else:
            self._pause = _QUIET_WHOLE_FRAME_SECONDS
        return self._found

    def _note_activity(self) -> None:
        """Go back to detecting in the whole frame often."""
        self._pause = min(self._pause, _WHOLE_FRAME_SECONDS)
        self._quiet_pause = _WHOLE_FRAME_SECONDS

    def _crops_round(self, changed: np.ndarray, size: Size) -> list["_Crop"]:
        """Where to detect: round the known boxes that have changed, and round whatever else has come.

        A place that has changed back to the background needs no look, nor does a change of the overall light.
        """
        if np.count_nonzero(changed) <= NOISE_PIXELS:
            return []
        cells = changed_cells(changed)
        cell_size = np.tile(np.divide(size, changed.shape[::-1]) * CELL, 2)

        crops = []
        unexplained = cells.copy()
        for box, score in zip(self._found.xyxy, self._found.confidence, strict=True):
            height = box[3] - box[1]
            around = grown(box, _AROUND_PERSON * height)
            area = _slices(around / cell_size)
            if cells[area].size and cells[area].mean() > _CHANGED_SHARE:
                crops.append(_Crop(around, max(self._min_height, _NEIGHBOUR * height)))
            if score >= self._threshold:
                unexplained[area] = False

        if unexplained.any():
            unexplained &= changed_cells(changed & self._movers.foreground(changed.shape))
        if unexplained.any():
            blobs, _ = ndimage.label(unexplained, np.ones((3, 3)))
            for down, across in ndimage.find_objects(blobs):
                box = np.array([across.start, down.start, across.stop, down.stop]) * cell_size
                height = max(self._min_height, box[3] - box[1])
                crops.append(_Crop(grown(box, height * _AROUND_CHANGE), self._min_height))
        return crops

    def _detect_in_crops(
        self, frame: Frame, crops: list["_Crop"], size: Size, shape: tuple[int, ...]
    ) -> np.ndarray | None:
        """Bring the boxes up to date by crops. Returns their mask of `shape`, or None if they fail."""
        if self._detector.cost is not Cost.AREA or len(crops) > _MOST_CROPS:
            return None
        crops = _joined([replace(crop, box=crop.box.clip(0, np.tile(size, 2)).round()) for crop in crops])
        whole_frame = _Crop(np.array([0, 0, *size]), self._min_height)
        if sum(crop.cost for crop in crops) >= _WORTH_CROPPING * whole_frame.cost:
            return None
        answers = self._detector.find_in(frame, self._weakest, [crop.region for crop in crops])
        found = _refreshed(self._found, crops, answers, size, self._threshold)
        if found is None:
            return None
        if any(map(len, answers)):
            self._note_activity()
        self._found = found
        to_grey = np.tile(np.divide(shape[::-1], size), 2)
        is_searched = np.zeros(shape, bool)
        for crop in crops:
            is_searched[_slices(crop.box * to_grey)] = True
        return is_searched


@dataclass(frozen=True, eq=False)
class _Crop:
    """A part of the frame, xyxy, and the shortest people to look for in it, both in pixels."""

    box: np.ndarray
    min_height: float

    @property
    def region(self) -> Region:
        return Region(tuple(self.box.astype(int).tolist()), self.min_height)

    @cached_property
    def cost(self) -> float:
        """The detector's time on this crop, in squares of the shortest person."""
        left, top, right, bottom = self.box.tolist()
        return math.prod(side / self.min_height + _CROP_OVERHEAD for side in (right - left, bottom - top))

    def join(self, other: "_Crop") -> "_Crop":
        box = np.concatenate([np.minimum(self.box, other.box)[:2], np.maximum(self.box, other.box)[2:]])
        return _Crop(box, min(self.min_height, other.min_height))

    def holds(self, xyxy: np.ndarray, size: Size) -> np.ndarray:
        """Which of (n, 4) boxes are tall enough to be looked for here, and clear of the crop's cut edges."""
        room = (xyxy - self.box) * (1, 1, -1, -1) / heights(xyxy)[:, None]
        is_frame_edge = self.box == (0, 0, *size)
        is_whole = ((room > _CUT_EDGE) | is_frame_edge).all(axis=1)
        return is_whole & (heights(xyxy) >= HEIGHT_SLACK * self.min_height)


def _joined(crops: list[_Crop]) -> list[_Crop]:
    """Make one crop of two wherever that costs less, until no such pair is left."""
    for first, second in combinations(crops, 2):
        both = first.join(second)
        if both.cost < first.cost + second.cost:
            others = [crop for crop in crops if crop not in (first, second)]
            return _joined([*others, both])
    return crops


def _refreshed(
    old: Detections, crops: Sequence[_Crop], answers: Sequence[Detections], size: Size, threshold: float
) -> Detections | None:
    """The `old` boxes outside the crops and the `answers` inside. None if a crop cut through someone new."""
    is_outdated = np.zeros(len(old), bool)
    whole = []
    cut_off = []
    for crop, answer in zip(crops, answers, strict=True):
        is_held = crop.holds(answer.xyxy, size)
        whole.append(answer[is_held])
        cut_off.append(answer.xyxy[~is_held & (answer.confidence >= threshold)])
        is_outdated |= crop.holds(old.xyxy, size)
    new = Detections.joined(whole)
    is_outdated |= iou(old.xyxy, new.xyxy).max(axis=1, initial=0) >= _SAME_AS_OLD
    everyone = Detections.joined([new, old[~is_outdated]]).without_duplicates(_SAME_IN_CROPS)
    is_known = covered(np.concatenate(cut_off), everyone.xyxy).max(axis=1, initial=0) > _PART_OF_KNOWN
    return everyone if is_known.all() else None


def _slices(box: np.ndarray) -> tuple[slice, slice]:
    """The rows and the columns of an array that a box covers."""
    left, top, right, bottom = box.clip(0).round().astype(int).tolist()
    return slice(top, bottom), slice(left, right)
