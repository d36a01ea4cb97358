"""Hiding people in the pictures that a run writes.

A detector finds someone only when much of them is in view, so whatever moves is hidden too.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image
from scipy import ndimage

from seewhy.boxes.geometry import as_boxes, heights
from seewhy.people.frames import FrameRecord, FrameRecords
from seewhy.people.motion import differ

#: A place is hidden for so many seconds before and after someone is seen there.
_SECONDS = 0.6
_MARGIN = 0.1  # round a box, in its heights
_CELLS = 6  # that are left along a box's longer side
_SMALLEST_CELL = 0.03  # in the picture's heights, since a small box may be a part of someone
#: Movement is looked for in a picture of this width, against its mean over the last seconds.
_WIDTH, _MEMORY_SECONDS = 192, 2
_LEAST_MOVING, _MOVING_MARGIN = 3, 3  # pixels of that picture: of a thing that moves, and round it
#: If this share of the picture changes, the camera or the light has. Then all that is beside a box is hidden.
_ALL_CHANGED = 0.5
_BESIDE = 0.5  # in the box's heights


def blurred(records: Iterable[FrameRecord], is_live: bool) -> FrameRecords:
    """The sightings with everyone hidden. A live source cannot wait to learn where someone will be."""
    background = _Background()
    for record, xyxy in _with_boxes_round(records, 0 if is_live else _SECONDS):
        if record.is_gap:
            yield record
            continue
        boxes = np.concatenate([_grown(xyxy, _MARGIN), background.moving(record, _grown(xyxy, _BESIDE))])
        yield record.showing(_blur(record.pixels, boxes)) if len(boxes) else record


def _with_boxes_round(
    records: Iterable[FrameRecord], ahead: float
) -> Iterator[tuple[FrameRecord, np.ndarray]]:
    """Each with the boxes of the moments before and after it, both tracked and too weak for that."""
    waiting = deque[FrameRecord]()
    recent = deque[tuple[float, np.ndarray]]()

    def oldest() -> tuple[FrameRecord, np.ndarray]:
        record = waiting.popleft()
        while recent[0][0] < record.seconds - _SECONDS:
            recent.popleft()
        near = [xyxy for time, xyxy in recent if time <= record.seconds + _SECONDS]
        return record, np.concatenate(near)

    for each in records:
        waiting.append(each)
        recent.append(
            (each.seconds, np.concatenate([each.detections.xyxy, (each.untracked or each.detections).xyxy]))
        )
        while waiting and waiting[0].seconds <= each.seconds - ahead:
            yield oldest()
    while waiting:
        yield oldest()


class _Background:
    def __init__(self) -> None:
        self._mean = np.empty((0, 0), np.float32)
        self._time = 0.0

    def moving(self, record: FrameRecord, beside: np.ndarray) -> np.ndarray:
        """A box (n, 4) round each thing that differs from the last seconds."""
        assert record.picture is not None
        size = _WIDTH, max(1, round(_WIDTH * record.size[1] / record.size[0]))
        small = record.picture.resized(*size).astype(np.float32)
        mean = self._mean if self._mean.shape == small.shape else small
        changed = differ(small, mean).any(axis=2)
        kept = np.exp((self._time - record.seconds) / _MEMORY_SECONDS, dtype=np.float32)
        self._mean = small + (mean - small) * kept
        self._time = record.seconds
        if changed.mean() > _ALL_CHANGED:
            self._mean = small
            return beside
        things, count = ndimage.label(ndimage.binary_dilation(changed, np.ones((3, 3)), _MOVING_MARGIN))
        sizes = np.bincount(things[changed], minlength=count + 1)[1:]
        boxes = as_boxes([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(things)])
        return boxes[sizes >= _LEAST_MOVING] * np.tile(np.divide(record.size, size), 2)


def _grown(xyxy: np.ndarray, margin: float) -> np.ndarray:
    return xyxy + margin * heights(xyxy)[:, None] * (-1, -1, 1, 1)


def _blur(pixels: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """Each box is shrunk to a few cells and enlarged again, so that no detail is left to recover."""
    picture = Image.fromarray(pixels)
    is_hidden = np.zeros(pixels.shape[:2], bool)
    largest_first = xyxy[np.argsort(-heights(xyxy))].clip(0, picture.size * 2).round().astype(int)
    for left, top, right, bottom in largest_first.tolist():
        if not is_hidden[top:bottom, left:right].all():
            is_hidden[top:bottom, left:right] = True
            area = picture.crop((left, top, right, bottom))
            cells = area.reduce(math.ceil(max(max(area.size) / _CELLS, _SMALLEST_CELL * picture.height)))
            picture.paste(cells.resize(area.size, Image.Resampling.BILINEAR), (left, top))
    return np.asarray(picture)
