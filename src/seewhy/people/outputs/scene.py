"""The pictures of a tracking run's report: the empty scene, paths, a heat map and portraits."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import feet, heights
from seewhy.people.frames import FrameRecord

#: The latest so many people, stays and crossings are kept one by one. The totals and charts count everyone.
KEPT = 300
_PATH_POINTS, _VIEWS = 64, 8  # when twice as many have come, every other one is dropped
_HEAT_CELLS = 96
_SIDE, _PORTRAIT = 960, (72, 144)  # pixels
_CUT_OFF = 0.3  # the worth of a portrait that the picture's edge cuts
_BETTER = 1.15  # how much better a portrait must be, to be cut anew
_SHADOW = 0.15  # heights round a box that are no background


@dataclass
class Visitor:
    """`path` is where the feet were, in shares of the picture, a point for every `pace` seconds."""

    first: float
    last: float
    path: list[tuple[float, float]] = field(default_factory=list)
    pace: float = 0.2
    portrait: Image.Image | None = None
    quality: float = 0


class Scene:
    def __init__(self, size: tuple[int, int]) -> None:
        self.visitors: dict[int, Visitor] = {}
        self.heat = np.zeros((_HEAT_CELLS, _HEAT_CELLS))  # seconds of someone standing in each cell
        scale = min(1, _SIDE / max(size))
        self._size = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        self._views: list[tuple[np.ndarray, np.ndarray]] = []  # each with where its people are
        self._view_pace = 0.5
        self._time = 0.0

    def background(self) -> Image.Image:
        """At each place, the median of the frames that have nobody there."""
        pixels, is_taken = (np.array(each) for each in zip(*self._views, strict=True))
        is_taken &= ~is_taken.all(axis=0)
        in_order = np.sort(np.where(is_taken[..., None], np.uint8(255), pixels), axis=0)
        middle = ((~is_taken).sum(axis=0) - 1) // 2
        return Image.fromarray(np.take_along_axis(in_order, middle[None, ..., None], axis=0)[0])

    def add(self, record: FrameRecord) -> None:
        time = record.seconds
        found = record.detections
        lasting = min(time - self._time, 1)
        self._time = time
        places = feet(found.xyxy) / record.size
        columns, rows = (places * _HEAT_CELLS).astype(int).clip(0, _HEAT_CELLS - 1).T
        np.add.at(self.heat, (rows, columns), lasting)
        for person, place, box, quality in zip(
            record.ids, places.tolist(), found.xyxy, portrait_qualities(record), strict=True
        ):
            visitor = self.visitors.setdefault(person, Visitor(time, time))
            visitor.last = time
            if time >= visitor.first + len(visitor.path) * visitor.pace:
                visitor.path.append((place[0], place[1]))
                if len(visitor.path) == _PATH_POINTS:
                    visitor.path, visitor.pace = visitor.path[::2], 2 * visitor.pace
            if visitor.portrait is None or quality > _BETTER * visitor.quality:
                visitor.portrait = _portrait(record, box)
                visitor.quality = quality
        while len(self.visitors) > KEPT:
            del self.visitors[min(self.visitors, key=lambda person: self.visitors[person].last)]
        if time >= len(self._views) * self._view_pace:
            self._add_view(record)

    def _add_view(self, record: FrameRecord) -> None:
        assert record.picture is not None
        xyxy = record.detections.xyxy
        is_taken = np.zeros(self._size[::-1], bool)
        xyxy = (xyxy + _SHADOW * heights(xyxy)[:, None] * (-1, -1, 1, 1)) * np.tile(
            np.divide(self._size, record.size), 2
        )
        for left, top, right, bottom in xyxy.clip(0).astype(int).tolist():
            is_taken[top:bottom, left:right] = True
        self._views.append((record.picture.resized(*self._size), is_taken))
        if len(self._views) == 2 * _VIEWS:
            self._views, self._view_pace = self._views[::2], 2 * self._view_pace


def portrait_qualities(record: FrameRecord) -> np.ndarray:
    """For each tracked box: high if it is sure, tall and whole, and has nobody in front of it."""
    found = record.detections
    is_cut = ((found.xyxy < 2) | (found.xyxy > np.tile(record.size, 2) - 2))[:, [0, 2, 3]].any(axis=1)
    clear = (1.01 - record.hidden_shares()) ** 4
    return found.confidence * heights(found.xyxy) * clear * np.where(is_cut, _CUT_OFF, 1)


def _portrait(record: FrameRecord, box: np.ndarray) -> Image.Image:
    centre = (box[:2] + box[2:]) / 2
    height = max(1.1 * (box[3] - box[1]), 4)
    halves = np.divide(_PORTRAIT, 2 * _PORTRAIT[1]) * height
    return Image.fromarray(record.pixels).crop((*(centre - halves), *(centre + halves))).resize(_PORTRAIT)
