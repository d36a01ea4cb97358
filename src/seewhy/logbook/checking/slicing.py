"""The time slices of a logbook's lines, with the crossings that were counted.

A slice shows people, so it is made from the recordings whenever it is asked for, and is not stored. Only
those of a camera without recordings are, and they expire as portraits do.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from math import inf

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import feet
from seewhy.logbook.checking.sampling import (
    RECENT_SECONDS,
    choose_stretches,
    cut_into_stretches,
    find_still,
    recorded_between,
)
from seewhy.logbook.marks import events_at, in_shares, mark_named
from seewhy.logbook.spans import Span, intersection, union
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.times import When, span_of
from seewhy.media.clips import shrunk
from seewhy.media.sampling import frames_between
from seewhy.people.events.rule import EventKind
from seewhy.people.marks import Line, Marks
from seewhy.people.outputs.slices import (
    FRAME_SIDE,
    MARGIN_SECONDS,
    Crossing,
    TimeSlice,
    draw_slices,
    line_pixels,
    place_along,
)
from seewhy.people.outputs.stretches import SliceSampler
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.progress import progress


class NothingToDraw(SeewhyError):
    """No footage is left of the time that was asked for."""


def line_of(mark: CameraMark) -> Line:
    """A camera's line, in shares of its picture. A zone is refused."""
    if not mark.is_line:
        raise SeewhyError(f"{mark.name}: is a zone; only the count of a line can be checked")
    return Line(mark.name, tuple((x, y) for x, y in mark.corners))


def given_line(tables: Tables, camera: StoredCamera, text: str) -> CameraMark:
    """The stored line of this name, or the one that `NAME=x,y x,y` gives."""
    if text in tables.events.marks(camera.id) or "," not in text:
        mark = mark_named(tables, camera, text)
    else:
        (mark,) = in_shares(Marks.parse(lines=text), camera)
    line_of(mark)
    return mark


def stretches_to_draw(
    tables: Tables, camera: StoredCamera, mark: CameraMark, start: When, end: When, count: int, seed: int
) -> list[Span]:
    """The stretches between two times that can be drawn, in order, or `count` of them, as a check draws."""
    _, last = tables.watched.extent(camera.id) or (0, 0)
    first, last = span_of(start, end, -inf, last, zone=camera.zone)
    asked = [(last - RECENT_SECONDS if start is None else first, last)]
    watched = [span[:2] for span in tables.watched.between(camera.id, *asked[0]) if not span.is_moved]
    stored = [each.span for each in tables.checks.with_pictures(camera.id, mark.corners)]
    shown = union([*recorded_between(tables, camera.id, *asked[0]), *stored])
    stretches = cut_into_stretches(intersection(intersection(asked, union(watched)), shown))
    if not stretches:
        raise NothingToDraw(
            f"{camera.name}: no recording is left of what it watched in that time. "
            "A live camera is checked on its page"
        )
    if len(stretches) <= count:
        return stretches
    is_still = find_still(tables, camera, mark, stretches)
    chosen = choose_stretches(is_still, count, np.random.default_rng(seed))
    return [stretches[index] for index in sorted(chosen)]


def crossings_in(
    tables: Tables, camera: StoredCamera, mark: CameraMark, spans: Sequence[Span], classes: Collection[str]
) -> list[Crossing]:
    """The crossings in some spans and their margins, in order: those of some `classes`, and the unknown."""
    crossings = []
    for start, end in _with_margins(spans):
        events = events_at(tables, camera, mark, start, end)
        events = events[(events.times >= start) & (events.times < end)]
        for time, visit, kind in zip(
            events.times.tolist(), events.visits.tolist(), events.kinds, strict=True
        ):
            class_name = tables.visits.get(visit).class_name
            if class_name in (*classes, UNKNOWN):
                place = _place(tables.visits.path(visit), time, line_of(mark))
                crossings.append(Crossing(time, place, bool(kind == EventKind.IN), class_name, visit))
    return sorted(crossings, key=lambda crossing: (crossing.time, crossing.is_inward))


def draw_line(
    store: VisitStore, camera: StoredCamera, mark: CameraMark, spans: Sequence[Span], classes: Collection[str]
) -> Image.Image:
    """Draw some spans of a line's time slice, from the recordings or from what is stored of a live camera."""
    line = line_of(mark)
    frames: list[tuple[float, np.ndarray]] = []
    with store.reading() as tables:
        crossings = crossings_in(tables, camera, mark, spans, classes)
        recorded = [
            (recording, span)
            for span in _with_margins(spans)
            for recording in tables.recordings.showing(camera.id, *span)
            if recording.exists
        ]
        for stretch in tables.checks.with_pictures(camera.id, mark.corners):
            if intersection([stretch.span], spans):
                stored = TimeSlice.from_bytes(tables.checks.time_slice(stretch.id) or b"")
                frames += zip(stored.times.tolist(), stored.columns, strict=True)
    for recording, span in progress(recorded, "slicing", len(recorded)):
        frames += _read_line(recording, span, line)
    if not frames:
        raise NothingToDraw(f"{camera.name}: no recording is left of that time")

    days = {datetime.fromtimestamp(start, camera.zone).date() for start, _ in spans}
    title = f"{mark.name} at {camera.name}"
    if len(days) == 1:
        title += f", {min(days)}"
    return draw_slices(line, TimeSlice.of(frames), spans, crossings, title, _clock(camera, len(days) > 1))


def draw_sampled(
    tables: Tables, camera: StoredCamera, sampler: SliceSampler, clock: Callable[[float], str]
) -> list[tuple[str, Image.Image]]:
    """Each line's name with a drawing of the stretches that a run has kept of it. `clock` writes a time."""
    drawings = []
    for index, line in enumerate(sampler.lines):
        spans, time_slice = sampler.sample(index)
        if spans:
            mark = mark_named(tables, camera, line.name)
            crossings = crossings_in(tables, camera, mark, spans, tables.visits.classes(camera.id))
            drawings.append((line.name, draw_slices(line, time_slice, spans, crossings, line.name, clock)))
    return drawings


def _with_margins(spans: Sequence[Span]) -> list[Span]:
    return union((start - MARGIN_SECONDS, end + MARGIN_SECONDS) for start, end in spans)


def _place(path: np.ndarray, time: float, line: Line) -> float:
    """Where along a line the feet of a path were at a time. Without a path, it is the line's middle."""
    if not len(path):
        return 0.5
    step = np.abs(path[:, 0] - time).argmin()
    return place_along(line, feet(path[[step], 1:])[0])


def _read_line(recording: Recording, span: Span, line: Line) -> Iterator[tuple[float, np.ndarray]]:
    """The time and the line's pixels of a recording's frames in a span, as far as they can be read."""
    start, end = span
    try:
        for frame in frames_between(recording.path, start - recording.start, end - recording.start):
            yield recording.start + frame.time, line_pixels(shrunk(frame, FRAME_SIDE), line)
    except BadFile as error:
        report_skipped(error)


def _clock(camera: StoredCamera, has_days: bool) -> Callable[[float], str]:
    pattern = "%d %b %H:%M:%S" if has_days else "%H:%M:%S"
    return lambda seconds: format(datetime.fromtimestamp(seconds, camera.zone), pattern)
