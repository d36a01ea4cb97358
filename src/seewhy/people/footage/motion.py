"""What has moved: a stage that looks only where the picture has changed, and the camera's own shift."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from PIL import Image
from scipy import ndimage

from seewhy.people.boxes import Detections, covered, heights, iou
from seewhy.people.footage.sighting import Sighting, Sightings
from seewhy.people.network.running import Network

#: A pixel has changed when its grey level differs by more than this from when it was last looked at.
_CHANGE = 12
#: Change is counted in cells of this side, in a small picture in which the shortest person is that tall.
_CELL, _SHORTEST = 4, 12
#: Someone is looked at again when this share of their surroundings has changed.
_STIR = 0.07
#: A person's surroundings reach this far beyond their box, in heights: sideways, and up and down.
_REACH = np.array([0.35, 0.2])
#: Round a known person, people down to this share of their height are looked for.
_NEIGHBOUR = 0.4
_FULL_LOOK_SECONDS = 5
#: Whoever is there in the opening counts without having moved, so no one lucky score may stand for long then.
OPENING_SECONDS, _OPENING_LOOK_SECONDS = 1, 0.2
#: A full look is taken when the crops would cost more than this share of it.
_WORTH_CROPPING = 0.6
_MOST_CROPS = 24
#: So many peaks of the correlation are tried as the camera's shift.
_PEAKS = 6


def watching(
    sightings: Iterator[Sighting], network: Network, threshold: float, weakest: float, min_height: float
) -> Sightings:
    """Find the boxes down to the `weakest` score. The last answer stands where the picture is as it was."""
    step = max(1, round(min_height / _SHORTEST))
    seen, found, due = np.empty((0, 0), np.uint8), Detections.empty(), -math.inf
    opening_ends = math.inf
    for sighting in sightings:
        frame, time = sighting.picture, sighting.time or 0
        assert frame is not None
        grey, crops = frame.grey(step), None
        size = round(frame.size[0] * frame.stretch[0]), round(frame.size[1] * frame.stretch[1])  # as shown
        if time < due and grey.shape == seen.shape:
            crops = _crops(_differ(grey, seen), size, found, threshold, min_height)
        if crops:
            picture = Image.fromarray(frame.shown)
            answers = [network.judge(picture, c.min_height, c.corners).detections(weakest) for c in crops]
            if (refreshed := _refreshed(found, crops, answers, size, threshold)) is None:
                crops = None
            else:
                found = refreshed
                for crop in crops:
                    area = _area(crop.box * np.tile(np.divide(grey.shape[::-1], size), 2))
                    seen[area] = grey[area]
        if crops is None:
            found = network.judge(Image.fromarray(frame.shown), min_height).detections(weakest)
            seen, opening_ends = grey.copy(), min(opening_ends, time + OPENING_SECONDS)
            due = time + (_OPENING_LOOK_SECONDS if time <= opening_ends else _FULL_LOOK_SECONDS)
        if crops != []:
            stored = replace(found, xyxy=frame.to_stored(found.xyxy))
        yield replace(sighting, detections=stored)


def camera_shift(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How far the whole scene moved from one small grey picture to the next, (x, y), by phase correlation."""
    if a.shape != b.shape or min(a.shape) < 32 or _differ(a[::2, ::2], b[::2, ::2]).mean() < 0.1:
        return np.zeros(2)
    window = np.outer(np.hanning(a.shape[0]), np.hanning(a.shape[1])).astype(np.float32)
    first, second = (np.fft.rfft2((each - np.float32(each.mean())) * window) for each in (a, b))
    product = second * first.conj()
    surface = np.fft.irfft2(product / (np.abs(product) + 1e-6), a.shape)
    half, peaks = np.array(a.shape) // 2, np.argpartition(surface, -_PEAKS, axis=None)[-_PEAKS:]
    shifts = (np.transpose(np.unravel_index(peaks, a.shape)) + half) % a.shape - half
    # Someone large who walks past makes a peak too, but one that does not explain the rest of the picture.
    unexplained = [_differ(np.roll(a, shift, (0, 1)), b).mean() for shift in shifts]
    if min(unexplained) > 0.7 * _differ(a, b).mean():
        return np.zeros(2)
    return shifts[np.argmin(unexplained), ::-1]


@dataclass(frozen=True)
class _Crop:
    box: np.ndarray
    min_height: float

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return tuple(self.box.astype(int).tolist())

    @cached_property
    def cost(self) -> float:
        """The network's time, in squares of the shortest person. Padding and the call itself add some."""
        return float(np.prod((self.box[2:] - self.box[:2]) / self.min_height + 0.8))

    def join(self, other: "_Crop") -> "_Crop":
        box = np.concatenate([np.minimum(self.box, other.box)[:2], np.maximum(self.box, other.box)[2:]])
        return _Crop(box, min(self.min_height, other.min_height))

    def holds(self, xyxy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Which boxes are tall enough to be looked for here, and are clear of the crop's cut edges."""
        room = (xyxy - self.box) * (1, 1, -1, -1) / heights(xyxy)[:, None]
        is_whole = ((room > 0.02) | (self.box == (0, 0, *size))).all(axis=1)
        return is_whole & (heights(xyxy) >= 0.8 * self.min_height)


def _crops(
    changed: np.ndarray, size: tuple[int, int], found: Detections, threshold: float, min_height: float
) -> list[_Crop] | None:
    """Where to look: round those who have stirred, and wherever else has changed. None is everywhere."""
    if np.count_nonzero(changed) <= _CELL // 2:
        return []
    rows, columns = (np.arange(0, side, _CELL) for side in changed.shape)
    cells = np.add.reduceat(np.add.reduceat(changed.view(np.uint8), rows), columns, axis=1) > _CELL // 2
    cell = np.tile(np.divide(size, changed.shape[::-1]) * _CELL, 2)
    unexplained, wanted = cells.copy(), []
    for box, score in zip(found.xyxy, found.confidence, strict=True):
        height = box[3] - box[1]
        around = _grown(box, _REACH * height)
        if (near := cells[_area(around / cell)]).size and near.mean() > _STIR:
            wanted.append(_Crop(around, max(min_height, _NEIGHBOUR * height)))
        if score >= threshold:
            unexplained[_area(around / cell)] = False
    blobs = ndimage.find_objects(ndimage.label(unexplained, np.ones((3, 3)))[0]) if unexplained.any() else []
    for down, across in blobs:
        box = np.array([across.start, down.start, across.stop, down.stop]) * cell
        wanted.append(_Crop(_grown(box, max(min_height, box[3] - box[1]) * np.array([0.4, 0.5])), min_height))

    if not 0 < len(wanted) <= _MOST_CROPS:
        return None if wanted else []
    budget = _WORTH_CROPPING * _Crop(np.array([0, 0, *size]), min_height).cost
    crops = [replace(crop, box=crop.box.clip(0, size * 2).round()) for crop in wanted]
    while pair := next(((a, b) for a, b in combinations(crops, 2) if a.join(b).cost < a.cost + b.cost), None):
        crops = [*(crop for crop in crops if all(crop is not each for each in pair)), pair[0].join(pair[1])]
    return crops if sum(crop.cost for crop in crops) < budget else None


def _refreshed(
    found: Detections,
    crops: Sequence[_Crop],
    answers: Sequence[Detections],
    size: tuple[int, int],
    threshold: float,
) -> Detections | None:
    """The old boxes outside the crops and the new ones inside. None if a crop cut through someone new."""
    is_stale = np.zeros(len(found), bool)
    fresh, cut = [], []
    for crop, seen in zip(crops, answers, strict=True):
        is_held = crop.holds(seen.xyxy, size)
        fresh.append(seen[is_held])
        cut.append(seen.xyxy[~is_held & (seen.confidence >= threshold)])
        is_stale |= crop.holds(found.xyxy, size)
    new, old = _distinct(fresh), found[~is_stale]
    everyone = _distinct([new, old[iou(old.xyxy, new.xyxy).max(axis=1, initial=0) < 0.5]])
    strangers = np.concatenate(cut)
    is_known = covered(strangers, everyone.xyxy).max(axis=1, initial=0) > 0.5
    return everyone if is_known.all() else None


def _distinct(parts: Sequence[Detections]) -> Detections:
    """All the boxes, best first, but for those that much overlap a better one."""
    found = Detections(np.concatenate([p.xyxy for p in parts]), np.concatenate([p.confidence for p in parts]))
    found = found[np.argsort(-found.confidence, kind="stable")]
    return found[np.tril(iou(found.xyxy, found.xyxy), -1).max(axis=1, initial=0) < 0.6]


def _differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(a, b) - np.minimum(a, b) > _CHANGE


def _grown(box: np.ndarray, margins: np.ndarray) -> np.ndarray:
    return np.concatenate([box[:2] - margins, box[2:] + margins])


def _area(box: np.ndarray) -> tuple[slice, slice]:
    left, top, right, bottom = box.clip(0).round().astype(int).tolist()
    return slice(top, bottom), slice(left, right)
