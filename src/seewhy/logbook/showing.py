"""The pictures on a logbook's page: a camera's view and footage, and a visit's portrait and explanation."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from seewhy.boxes.geometry import iou
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.marks import visits_as_stays
from seewhy.logbook.paths import box_at
from seewhy.logbook.portraits import BOX_IN_PORTRAIT, as_jpeg, scene_picture
from seewhy.logbook.spans import Span, intersection, longer_than, union
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.visits import NoSuchVisit
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.words import described_part
from seewhy.media.clips import clip_pacer, encode_clip, shrunk
from seewhy.media.images import open_image
from seewhy.media.sampling import frame_at, frames_between
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT
from seewhy.people.explanation import explain, with_saliency
from seewhy.people.frames import TrackedFrame
from seewhy.people.network.running import Network
from seewhy.runtime.errors import BadFile, SeewhyError

#: A clip begins this many seconds before its visit, and ends as many after it.
_LEAD_SECONDS = 1
#: A clip lasts at most this many seconds.
_CLIP_SECONDS = 30
#: A stretch of footage that is shorter than this many seconds may hold no frame.
_SHORTEST_CLIP_SECONDS = 0.5
#: A clip's longer side is at most this many pixels.
_CLIP_SIDE = 640
#: A clip has about this many frames a second.
_CLIP_RATE = 12
#: The longer side of a recording's frame that stands in for a camera's picture, in pixels.
_FRAME_SIDE = 1280
#: This many of a camera's latest recordings are tried for such a frame.
_RECORDINGS_TRIED = 5
#: The network has found a portrait's person again if its box has this IoU with theirs.
_SAME_PERSON = 0.3


class Why(NamedTuple):
    """Why a visit was taken for a person: a sentence, and a JPEG that is bright where the network looked."""

    sentence: str
    jpeg: bytes


def camera_picture(store: VisitStore, camera: str) -> bytes | None:
    """A JPEG of a camera's view: the stored one, or else the first frame of a late recording, if any."""
    with store.reading() as tables:
        number = tables.cameras.named(camera).id
        stored = tables.cameras.picture(number)
        latest = tables.recordings.latest(number, _RECORDINGS_TRIED)
    if stored:
        return stored
    for each in latest:
        if each.exists:
            with suppress(BadFile):  # it is damaged, and an earlier one will do
                return as_jpeg(open_image(frame_at(each.path, 0).image, _FRAME_SIDE))
    return None


def live_picture(frame: TrackedFrame) -> bytes:
    """A JPEG of a live frame, with its people outlined."""
    assert frame.picture is not None
    picture = scene_picture(frame.picture)
    for box in frame.detections.xyxy / np.tile(frame.size, 2):
        _outline(picture, box)
    return as_jpeg(picture)


def portrait(store: VisitStore, visit: int) -> bytes:
    """A visit's portrait as a JPEG. Raises `NoSuchVisit` if it has none."""
    with store.reading() as tables:
        stored = tables.portraits.get(visit)
    if stored is None:
        raise NoSuchVisit(visit)
    return stored.jpeg


def portrait_with_word(logbook: Logbook, visit: int, word: str) -> bytes:
    """A JPEG of the part of a visit's portrait that was described, bright where the word is."""
    from seewhy.words.tagging.heatmap import draw_place  # it brings the words model, which takes a second

    picture = described_part(portrait(logbook.store, visit))
    place = logbook.words.model_for(word).where(picture, word)
    return as_jpeg(draw_place(picture, place))


def why(network: Network, jpeg: bytes) -> Why | None:
    """Explain the person in a portrait, or return None if the network does not find them there again."""
    picture = Image.open(io.BytesIO(jpeg))
    explanation = explain(network, picture, 0, max(LEAST_MIN_HEIGHT, picture.height / 3))
    person = BOX_IN_PORTRAIT * np.tile(picture.size, 2)
    overlaps = [iou(box.xyxy[None], person[None]).item() for box in explanation.boxes]
    if max(overlaps, default=0) < _SAME_PERSON:
        return None
    box = explanation.boxes[int(np.argmax(overlaps))]
    lit = with_saliency(explanation.cut(box, 3), box.saliency, np.abs(box.saliency).max())
    return Why(box.in_words(network.threshold), as_jpeg(Image.fromarray(lit)))


def recordings_of(store: VisitStore, visit: int) -> list[Recording]:
    """The recordings that hold a visit and still exist, in order."""
    with store.reading() as tables:
        stored = tables.visits.get(visit)
        recordings = tables.recordings.showing(stored.camera, stored.start, stored.end)
    return [each for each in recordings if each.exists]


def clip(store: VisitStore, visit: int) -> bytes:
    """A visit's first half minute as an MP4 that any browser plays, across recordings, with its box drawn."""
    with store.reading() as tables:
        path = tables.visits.path(visit)
    recordings = recordings_of(store, visit) if len(path) else []
    if not recordings:
        raise SeewhyError("no recording holds this visit")
    start = path[0, 0] - _LEAD_SECONDS
    end = min(path[-1, 0] + _LEAD_SECONDS, start + _CLIP_SECONDS)
    return _encoded(recordings, start, end, [path])


def recorded_span(store: VisitStore, camera: str, start: float, end: float) -> Span | None:
    """The first unbroken stretch between two times that a camera's recordings still show, if there is one."""
    held = [span for each in _recordings_between(store, camera, start, end) for span in each.held_times]
    spans = intersection(union(held, reach=JOINT_SECONDS), [(start, end)])
    return next(iter(longer_than(spans, _SHORTEST_CLIP_SECONDS)), None)


def footage(store: VisitStore, camera: str, start: float, end: float) -> bytes:
    """At most half a minute of a camera's recordings as an MP4, with the box of each visit drawn."""
    end = min(end, start + _CLIP_SECONDS)
    if recorded_span(store, camera, start, end) is None:
        raise SeewhyError("no recording holds this time")
    with store.reading() as tables:
        stays = visits_as_stays(tables, tables.cameras.named(camera), start, end)
        paths = [tables.visits.path(visit) for visit in stays.visits.tolist()]
    return _encoded(_recordings_between(store, camera, start, end), start, end, paths)


def _recordings_between(store: VisitStore, camera: str, start: float, end: float) -> list[Recording]:
    with store.reading() as tables:
        recordings = tables.recordings.showing(tables.cameras.named(camera).id, start, end)
    return [each for each in recordings if each.exists]


def _encoded(recordings: Sequence[Recording], start: float, end: float, paths: Sequence[np.ndarray]) -> bytes:
    """An MP4 of what some recordings show between two times, with the boxes of some visits' paths."""

    def pictures() -> Iterator[tuple[float, np.ndarray]]:
        pacer = clip_pacer(_CLIP_RATE)
        for each in recordings:
            for frame in frames_between(each.path, start - each.start, end - each.start):
                now = each.start + frame.time
                if not pacer.takes(now):
                    continue
                picture = Image.fromarray(shrunk(frame, _CLIP_SIDE)).copy()
                for path in paths:
                    times = path[:, 0]
                    if len(times) and times[0] <= now <= times[-1]:
                        _outline(picture, box_at(path, now))
                yield max(0, now - start), np.asarray(picture)

    return encode_clip(pictures(), _CLIP_RATE)


def _outline(picture: Image.Image, box: ArrayLike) -> None:
    """Draw a box that is in shares of the picture."""
    xyxy = np.multiply(box, np.tile(picture.size, 2))
    ImageDraw.Draw(picture).rectangle(xyxy.tolist(), outline="yellow", width=2)
