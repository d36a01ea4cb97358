"""From a camera's sightings to the pages of a logbook: the visits that went on, with their paths and
portraits.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import iou
from seewhy.logbook.paths import CUT_SHORT, OPEN, WENT
from seewhy.media.images import encode_image
from seewhy.people.camera.similarity import surroundings
from seewhy.people.frames import FrameRecord
from seewhy.people.outputs.scene import portrait_qualities
from seewhy.people.tracking.counting import BORDER_SECONDS

_PORTRAIT_SECONDS = 0.6  # between the frames from which portraits are cut
_PORTRAIT_HEIGHT, _SCENE_SIDE = 360, 960  # pixels, at most
_SAME_BOX = 0.5  # IoU
_SCENE_SECONDS = 600  # between two pictures of the empty scene
#: A box that moves by less than this share of the picture is kept this seldom.
_STILL, _STILL_SECONDS = 0.001, 0.5


class Portrait(NamedTuple):
    """`box` is in shares of the frame, and the picture shows its `surroundings`."""

    quality: float
    time: float
    box: np.ndarray
    jpeg: bytes


@dataclass
class Visit:
    """What is new of one person. `steps` are a time of the clock and a box in shares of the picture."""

    was_there: bool
    steps: list[tuple[float, ...]] = field(default_factory=list)
    score: float = 0
    portrait: Portrait | None = None
    ending: int = OPEN


class VisitBatch(NamedTuple):
    """What a camera saw from `start` to `end`, by the tracker's ids.

    `scene` is a JPEG with nobody found in it.
    """

    start: float
    end: float
    size: tuple[int, int]
    visits: dict[int, Visit]
    scene: bytes | None


class VisitBuilder:
    """Sees each frame twice: with its picture, in `cut_portraits`, and with its ids, in `batches`.

    With hindsight the ids come minutes later, so portraits are cut from the finder's boxes beforehand.
    """

    def __init__(self, threshold: float, has_pictures: bool) -> None:
        self._threshold = threshold
        self._has_pictures = has_pictures
        self._cuts: dict[float, tuple[np.ndarray, list[bytes]]] = {}  # by time
        self._scene: bytes | None = None

    def cut_portraits(self, records: Iterable[FrameRecord]) -> Iterator[FrameRecord]:
        last = Detections.empty()
        due = -np.inf
        scene_due = -np.inf
        for each in records:
            if self._has_pictures and each.picture and not each.is_gap:
                if each.seconds >= due and each.detections is not last:
                    last = each.detections
                    sure = each.detections.xyxy[each.detections.confidence >= self._threshold]
                    if len(sure):
                        picture = Image.fromarray(each.pixels)
                        due = each.seconds + _PORTRAIT_SECONDS
                        self._cuts[each.seconds] = (
                            sure,
                            [_cut(picture, box, each.picture.stretch) for box in sure],
                        )
                if each.seconds >= scene_due and not len(each.detections):
                    self._scene = as_jpeg(scene_picture(each))
                    scene_due = each.seconds + _SCENE_SECONDS
            yield each

    def batches(
        self, records: Iterable[FrameRecord], clock: Callable[[FrameRecord], float], seconds: float
    ) -> Iterator[VisitBatch]:
        """A page every so many `seconds` and at each gap.

        `clock` gives the time of day at the footage's 0.
        """
        visits: dict[int, Visit] = {}
        latest: dict[int, tuple[float, ...]] = {}  # each person's last step, whether it was kept or not
        kept: dict[int, tuple[float, ...]] = {}
        began = start = None
        for each in records:
            origin = clock(each)
            now = origin + each.seconds
            if each.is_gap and start is None:
                continue
            began = now if began is None else began
            start = now if start is None else start
            for person, step in _steps(each, origin):
                if person in latest and step[0] <= latest[person][0]:
                    continue
                visit = visits.setdefault(person, Visit(step[0] - began <= BORDER_SECONDS))
                if person not in kept or _has_moved(kept[person], step):
                    was_passed = latest.get(person) is not kept.get(person) and not _is_still(
                        latest[person], step
                    )
                    visit.steps += [latest[person], step] if was_passed else [step]
                    kept[person] = step
                latest[person] = step
            self._portray(each, now, visits)
            for person in visits.keys() & (latest.keys() if each.is_gap else set(each.gone) & latest.keys()):
                if (last := latest.pop(person)) is not kept.pop(person):
                    visits[person].steps.append(last)
                visits[person].ending = CUT_SHORT if each.is_gap and now - last[0] <= BORDER_SECONDS else WENT
            if each.is_gap or now >= start + seconds:
                scene = self._scene
                self._scene = None
                yield VisitBatch(start, now, each.size, visits, scene)
                visits = {person: Visit(False) for person in latest}
                began, start = (None, None) if each.is_gap else (began, now)

    def _portray(self, record: FrameRecord, now: float, visits: dict[int, Visit]) -> None:
        found = record.detections
        cut = self._cuts.pop(record.seconds, None)
        for person, score in zip(record.ids, found.confidence.tolist(), strict=True):
            visits[person].score = max(visits[person].score, score)
        if cut is None or not len(found):
            return
        boxes, jpegs = cut
        for person, overlaps, quality in zip(
            record.ids, iou(found.xyxy, boxes), portrait_qualities(record), strict=True
        ):
            old = visits[person].portrait
            best = int(overlaps.argmax())
            quality *= overlaps[best] ** 0.5 if overlaps[best] >= _SAME_BOX else 0
            if quality > (old.quality if old else 0):
                visits[person].portrait = Portrait(
                    float(quality), now, boxes[best] / (record.size * 2), jpegs[best]
                )


def scene_picture(record: FrameRecord) -> Image.Image:
    assert record.picture
    shown = np.multiply(record.size, record.picture.stretch)
    width, height = (shown * min(1, _SCENE_SIDE / shown.max())).round().clip(1).astype(int).tolist()
    return Image.fromarray(record.picture.resized(width, height))


def as_jpeg(picture: Image.Image) -> bytes:
    return encode_image(picture, "JPEG", quality=85)


def _steps(record: FrameRecord, origin: float) -> Iterator[tuple[int, tuple[float, ...]]]:
    width, height = record.size
    for person, box in zip(record.ids, record.detections.xyxy.tolist(), strict=True):
        for _, time, (x1, y1, x2, y2) in (*record.lead_in.get(person, ()), (0, record.seconds, box)):
            yield person, (origin + time, x1 / width, y1 / height, x2 / width, y2 / height)


def _has_moved(kept: tuple[float, ...], step: tuple[float, ...]) -> bool:
    return step[0] - kept[0] >= _STILL_SECONDS or not _is_still(kept, step)


def _is_still(before: tuple[float, ...], step: tuple[float, ...]) -> bool:
    return all(abs(a - b) <= _STILL for a, b in zip(before[1:], step[1:], strict=True))


def _cut(picture: Image.Image, box: np.ndarray, stretch: tuple[float, float]) -> bytes:
    around = picture.crop(tuple(surroundings(box).round().tolist()))
    shown = np.multiply(around.size, stretch)
    size = (shown * min(1, _PORTRAIT_HEIGHT / shown[1])).round().clip(1).astype(int).tolist()
    return as_jpeg(around.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
