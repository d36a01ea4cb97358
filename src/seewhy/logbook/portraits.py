"""Cutting portraits from frames, and choosing the best of each person."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import inf
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import areas, heights, iou
from seewhy.logbook.store.visits import Portrait
from seewhy.media.frames import Frame
from seewhy.media.images import encode_image
from seewhy.media.live import Outage
from seewhy.people.background.movers import are_explained
from seewhy.people.camera.similarity import surroundings
from seewhy.people.frames import SAME_BOX, BoxStatus, DetectedFrame, TrackedFrame
from seewhy.people.marks import Size

#: Where the person's box lies in a portrait, xyxy in shares of it.
BOX_IN_PORTRAIT = np.array([1 / 4, 1 / 6, 3 / 4, 5 / 6])

#: The seconds between two frames from which portraits are cut.
_PORTRAIT_SECONDS = 0.6
#: The same for the movers that no box explains, which may be in view for under a second.
_MOVER_SECONDS = 0.25
#: All cuts wait this many seconds for the tracker to take what they show for an unknown thing.
_MOVER_PATIENCE = 30
#: A mover's tracked box, which lags behind its changing shape, has this IoU with the mover itself.
_SAME_MOVER = 0.3
#: A portrait is at most this many pixels tall.
_PORTRAIT_HEIGHT = 360
#: A box of more than this many times the picture's area, as a file of saved boxes may hold, gets no portrait.
_LARGEST_BOX = 2
#: The seconds between two pictures of the empty scene.
_SCENE_SECONDS = 600
#: The longer side of a picture of the scene is at most this many pixels.
_SCENE_SIDE = 960
#: A box within this many pixels of the picture's side or bottom is cut off by it.
_EDGE_PIXELS = 2
#: The share of its quality that such a portrait keeps.
_CUT_OFF_QUALITY = 0.3


class _Cuts(NamedTuple):
    """The (n, 4) boxes of one frame, and a JPEG of each."""

    xyxy: np.ndarray
    jpegs: list[bytes]


class PortraitCutter:
    """Cuts a picture of each box from `threshold` up, and hands it out once the tracker says whose it is.

    With hindsight, the ids come minutes after the pictures are gone. So it sees each frame twice: with its
    picture in `cut`, and with its ids in `portraits`. The same goes for the movers that no box explains.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._cuts: dict[float, _Cuts] = {}  # by the frame's time
        self._has_new_boxes = False
        self._cut_due = -inf
        self._mover_cuts: dict[float, _Cuts] = {}
        self._movers_due = -inf
        self._scene: bytes | None = None
        self._scene_due = -inf

    def cutting(self, frames: Iterable[DetectedFrame | Outage]) -> Iterator[DetectedFrame | Outage]:
        """Yield the same frames, and `cut` each on the way."""
        for frame in frames:
            if isinstance(frame, DetectedFrame):
                self.cut(frame, frame.picture)
            yield frame

    def cut(self, frame: DetectedFrame, picture: Frame | None) -> None:
        """Cut out a frame's people if that is due and anything has changed, or keep it if it shows nobody."""
        assert picture is not None
        found = frame.detections
        self._has_new_boxes |= frame.status is BoxStatus.FRESH
        if self._has_new_boxes and frame.seconds >= self._cut_due:
            self._has_new_boxes = False
            xyxy = found.xyxy[found.confidence >= self._threshold]
            xyxy = xyxy[areas(xyxy) <= _LARGEST_BOX * np.prod(picture.size)]
            if len(xyxy):
                self._cuts[frame.seconds] = _cuts_of(picture, xyxy)
                self._cut_due = frame.seconds + _PORTRAIT_SECONDS
        if frame.movers is not None and frame.seconds >= self._movers_due:
            xyxy = frame.movers[~are_explained(frame.movers, found.xyxy[found.confidence >= self._threshold])]
            if len(xyxy):
                self._mover_cuts[frame.seconds] = _cuts_of(picture, xyxy)
                self._movers_due = frame.seconds + _MOVER_SECONDS
        if not len(found) and frame.seconds >= self._scene_due:
            self._scene = as_jpeg(scene_picture(picture))
            self._scene_due = frame.seconds + _SCENE_SECONDS

    def portraits(self, frame: TrackedFrame, time: float) -> dict[int, Portrait]:
        """The portraits that were cut from a frame, by the id of their track, and dated `time`."""
        for kept in self._cuts, self._mover_cuts:
            while next(iter(kept), inf) < frame.seconds - _MOVER_PATIENCE:
                del kept[next(iter(kept))]
        cuts = self._cuts.get(frame.seconds)
        if cuts is None or not len(frame.detections):
            return {}
        portraits = {}
        all_overlaps = iou(frame.detections.xyxy, cuts.xyxy)
        for track, overlaps, quality in zip(frame.ids, all_overlaps, _qualities(frame), strict=True):
            best = int(overlaps.argmax())
            if overlaps[best] >= SAME_BOX:
                box = cuts.xyxy[best] / np.tile(frame.size, 2)
                portraits[track] = Portrait(
                    float(quality * overlaps[best] ** 0.5), time, box, cuts.jpegs[best]
                )
        return portraits

    def mover_portraits(self, frame: TrackedFrame, origin: float) -> dict[int, Portrait]:
        """The best portrait of each unknown thing over the steps that a frame adds, by the id of its track.

        It may be cut from a detector's box that never got an id. `origin` is the portraits' time at the
        frames' 0.
        """
        portraits: dict[int, Portrait] = {}
        for move in frame.moves:
            offers = []
            for step, kept in product(move.steps, (self._mover_cuts, self._cuts)):
                cuts = kept.get(step.time)
                if cuts is None:
                    continue
                overlaps = iou(np.array([step.xyxy]), cuts.xyxy)[0]
                qualities = overlaps * np.sqrt(areas(cuts.xyxy)) * _wholeness(cuts.xyxy, frame.size)
                best = int(overlaps.argmax())
                if overlaps[best] >= _SAME_MOVER:
                    box = cuts.xyxy[best] / np.tile(frame.size, 2)
                    offers.append(Portrait(float(qualities[best]), origin + step.time, box, cuts.jpegs[best]))
            if offers:
                portraits[move.track] = max(offers, key=lambda portrait: portrait.quality)
        return portraits

    def take_scene(self) -> bytes | None:
        """A JPEG of the view with nobody found in it, if there is one that has not been taken yet."""
        scene = self._scene
        self._scene = None
        return scene


def scene_picture(picture: Frame) -> Image.Image:
    """A whole frame as a player shows it, at a size for a page."""
    shown = np.multiply(picture.size, picture.stretch)
    width, height = (shown * min(1, _SCENE_SIDE / shown.max())).round().clip(1).astype(int).tolist()
    return Image.fromarray(picture.resized(width, height))


def as_jpeg(picture: Image.Image) -> bytes:
    """A picture as the JPEG that a logbook stores or serves."""
    return encode_image(picture, "JPEG", quality=85)


def _qualities(frame: TrackedFrame) -> np.ndarray:
    """For each track, a number that is high if its box is sure, tall and whole, with nobody in front."""
    found = frame.detections
    clearness = (1.01 - frame.hidden_shares()) ** 4
    return found.confidence * heights(found.xyxy) * clearness * _wholeness(found.xyxy, frame.size)


def _wholeness(xyxy: np.ndarray, size: Size) -> np.ndarray:
    """The share of its quality that each of (n, 4) boxes keeps: less if the picture's edge cuts it off."""
    is_at_edge = (xyxy < _EDGE_PIXELS) | (xyxy > np.tile(size, 2) - _EDGE_PIXELS)
    return np.where(is_at_edge[:, [0, 2, 3]].any(axis=1), _CUT_OFF_QUALITY, 1)


def _cuts_of(picture: Frame, xyxy: np.ndarray) -> _Cuts:
    image = Image.fromarray(picture.pixels)
    return _Cuts(xyxy, [_cut_out(image, box, picture.stretch) for box in xyxy])


def _cut_out(image: Image.Image, box: np.ndarray, stretch: tuple[float, float]) -> bytes:
    around = image.crop(tuple(surroundings(box).round().tolist()))
    shown = np.multiply(around.size, stretch)
    size = (shown * min(1, _PORTRAIT_HEIGHT / shown[1])).round().clip(1).astype(int).tolist()
    return as_jpeg(around.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
