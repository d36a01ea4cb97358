"""Pictures of a camera, labelled by its visits, on which a detector learns what the owner has named."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import as_boxes
from seewhy.logbook.joints import visits_between
from seewhy.logbook.paths import box_at
from seewhy.logbook.store import Tables
from seewhy.logbook.store.visits import NOTHING, Portrait, Visit
from seewhy.media.sampling import frame_at, subsample
from seewhy.people.camera.similarity import surroundings
from seewhy.people.wording import UNKNOWN

#: Pictures are taken of at most this many visits of each name,
_MOST_VISITS = 60
#: and of this many that the detector found, of any class.
_MOST_DETECTED = 30
#: A name with few visits gets more pictures of each, up to this many in all.
_WANTED_PICTURES = 60
#: Two pictures of a visit are at least this many seconds apart.
_APART_SECONDS = 0.2


class LabelledMoment(NamedTuple):
    """A moment at a camera, with the boxes of the n visits in view. It is pickled."""

    time: float
    #: A recording and the seconds into it. With none, it is the portrait of the one visit.
    source: tuple[Path, float] | Portrait
    size: tuple[int, int]  #: of the camera's picture
    boxes: np.ndarray  #: (n, 4) in shares of it
    names: list[str]  #: each a class, `NOTHING` or "unknown"

    def picture(self, scene: bytes | None) -> Image.Image:
        """The frame, or else the portrait in its place in a JPEG of the empty `scene`, if there is one."""
        if not isinstance(self.source, Portrait):
            return frame_at(*self.source).image
        empty = Image.new("RGB", self.size, "grey") if scene is None else Image.open(io.BytesIO(scene))
        return in_its_place(self.source, empty.resize(self.size))

    def truth(self, size: tuple[int, int], classes: Sequence[str]) -> Annotated:
        """Its labels in a picture of `size`. What is still unknown is neither learned nor punished."""
        xyxy = self.boxes * np.tile(size, 2)
        names = np.array(self.names, str)
        is_label = np.isin(names, classes)
        is_unknown = names == UNKNOWN
        return Annotated(
            str(self.time),
            xyxy=xyxy[is_label],
            class_name=names[is_label],
            ignore=xyxy[is_unknown],
            others=xyxy[~is_label & ~is_unknown],
            size=size,
        )


def in_its_place(portrait: Portrait, frame: Image.Image) -> Image.Image:
    """Paste a portrait where it was cut from, into a `frame` of its camera's size, and return that."""
    left, top, right, bottom = (
        surroundings(portrait.box * np.tile(frame.size, 2)).round().astype(int).tolist()
    )
    frame.paste(Image.open(io.BytesIO(portrait.jpeg)).resize((right - left, bottom - top)), (left, top))
    return frame


def labelled_moments(tables: Tables, camera: int) -> list[LabelledMoment]:
    """Moments of a camera's named visits and of some detected ones, in order of time."""
    named = tables.unknown.named(camera)
    moments: list[LabelledMoment] = []
    for name in {visit.name for visit in named} - {UNKNOWN}:
        visits = subsample([visit.id for visit in named if visit.name == name], _MOST_VISITS)
        for visit in visits:
            moments += _moments_of(tables, tables.visits.get(visit), _WANTED_PICTURES // len(visits))
    detected = tables.visits.of_classes(camera, tables.visits.classes(camera))
    for visit in np.setdiff1d(detected, [each.id for each in named])[-_MOST_DETECTED:].tolist():
        moments += _moments_of(tables, tables.visits.get(visit), 1)
    return sorted(moments, key=lambda moment: moment.time)


def _moments_of(tables: Tables, visit: Visit, wanted: int) -> Iterator[LabelledMoment]:
    """Up to `wanted` recorded moments of a visit or, if no recording is left, that of its portrait."""
    size = visit.width, visit.height
    count = int(np.clip((visit.end - visit.start) / _APART_SECONDS, 1, wanted))
    is_recorded = False
    for time in np.linspace(visit.start, visit.end, count + 2)[1:-1].tolist():
        recording = tables.recordings.holding(visit.camera, time)
        if recording is not None and recording.exists:
            is_recorded = True
            present = visits_between(tables, visit.camera, time, time)
            boxes = as_boxes([box_at(tables.visits.path(each.id), time) for each in present])
            source = recording.path, time - recording.start
            yield LabelledMoment(time, source, size, boxes, list(map(_name_of, present)))
    portrait = None if is_recorded else tables.portraits.get(visit.id)
    if portrait is not None:
        yield LabelledMoment(portrait.time, portrait, size, portrait.box[None], [_name_of(visit)])


def _name_of(visit: Visit) -> str:
    return NOTHING if visit.is_wrong else visit.class_name
