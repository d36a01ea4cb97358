"""The page of `people counts --report`: a week of counts, which needs no other file."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from seewhy.logbook import showing
from seewhy.logbook.checking.slicing import NothingToDraw
from seewhy.logbook.comparing import MarkCounts, compared_counts
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.marks import marks_to_count
from seewhy.logbook.spans import Span
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.times import By, When, days_later, period_at, seconds_of, span_of
from seewhy.people.marks import GivenMarks, Line, Marks
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError
from seewhy.web.count_cards import Card, CountsOverTime, card_of, details_of, span_name, watched_sentence
from seewhy.web.pages import jpeg_uri, picture_uri, templates

#: A line's time slice has this many stretches. Each takes the decoding of half a minute.
_STRETCHES = 3
#: The arrow that points in is this long, in heights of the picture.
_ARROW = 0.05


@dataclass(frozen=True)
class _MarkSection:
    card: Card
    details: CountsOverTime
    watched: str
    outline: list[tuple[float, float]]  #: in heights of the picture
    arrow: list[tuple[float, float]]
    time_slice: str | None  #: as a data URI


@dataclass(frozen=True)
class _CameraSection:
    name: str
    week: str
    timezone: str | None
    shape: float  #: the picture's width over its height
    picture: str | None  #: as a data URI
    marks: list[_MarkSection]


def write_counts_report(
    logbook: Logbook,
    path: str | os.PathLike[str],
    by: By = "day",
    *,
    camera: str | None = None,
    start: When = None,
    end: When = None,
    zones: GivenMarks = (),
    lines: GivenMarks = (),
    words: str = "",
    classes: str | Sequence[str] = (),
) -> None:
    """Write a week of a logbook's counts as one HTML page, beside those of the week before.

    The week is the seven days from `start` or up to `end`, or else that from Monday which holds a camera's
    latest footage. Its charts have a column for each `by`. The other arguments are those of `Logbook.counts`.
    """
    check_writable(Path(path), [logbook.path])
    classes = [classes] if isinstance(classes, str) else classes
    marks = Marks.parse(zones, lines)
    page = counts_report(
        logbook, by, camera=camera, start=start, end=end, marks=marks, words=words, classes=classes
    )
    with atomic_write(Path(path)) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def counts_report(
    logbook: Logbook,
    by: By = "day",
    *,
    camera: str | None = None,
    start: When = None,
    end: When = None,
    marks: Marks | None = None,
    words: str = "",
    classes: Sequence[str] = (),
) -> str:
    """The HTML of `write_counts_report`. `marks` take the place of the stored ones."""
    logbook.queries.check_classes(classes)
    words = words.strip()
    sections = []
    for name in [camera] if camera else logbook.cameras:
        with logbook.store.reading() as tables:
            stored = tables.cameras.named(name)
            counted = marks_to_count(tables, stored, marks or Marks())
            _, last = tables.watched.extent(stored.id) or (0, time.time())
        week = _week(stored, start, end, last)
        counts = compared_counts(logbook.queries, stored, counted, week, by, words, classes)
        if counts:
            sections.append(_camera_section(logbook, stored, week, counts, words))
    return templates.get_template("counts.html").render(
        cameras=sections,
        words=words,
        classes=classes,
        style=files("seewhy.web").joinpath("static/logbook/counts.css").read_text("utf-8"),
    )


def _week(camera: StoredCamera, start: When, end: When, last: float) -> Span:
    """The time of a camera's report, where `last` is the end of its footage."""
    zone = camera.zone
    if start is None and end is None:
        return period_at(last - 1, "week", zone)
    if start is None:
        stop = seconds_of(end, last, is_end=True, zone=zone)
        return days_later(stop, -7, zone), stop
    latest_end = days_later(seconds_of(start, last, zone=zone), 7, zone)
    first, stop = span_of(start, end, last, latest_end, zone=zone)
    if stop > latest_end:
        raise SeewhyError(f"the time from {start} to {end} is over a week; a report holds seven days at most")
    return first, stop


def _camera_section(
    logbook: Logbook, camera: StoredCamera, week: Span, counts: Sequence[MarkCounts], words: str
) -> _CameraSection:
    width, height = camera.size or (16, 9)
    sections = []
    for each in counts:
        outline = [(x * width / height, y) for x, y in each.mark.corners]
        is_line = each.mark.is_line
        sections.append(
            _MarkSection(
                card=card_of(each, words),
                details=details_of(each, words, camera.zone),
                watched=watched_sentence(each.least_watched),
                outline=outline,
                arrow=list(Line(each.mark.name, tuple(outline)).arrow(_ARROW)) if is_line else [],
                time_slice=_time_slice(logbook, camera, week, each) if is_line else None,
            )
        )
    picture = showing.camera_picture(logbook.store, camera.name) if logbook.keep else None
    uri = jpeg_uri(picture) if picture else None
    return _CameraSection(
        camera.name, span_name(*week, camera.zone), camera.timezone, width / height, uri, sections
    )


def _time_slice(logbook: Logbook, camera: StoredCamera, week: Span, counts: MarkCounts) -> str | None:
    """A few stretches of a line's time slice, unless no recording is left or no pictures are to be kept."""
    if not logbook.keep:
        return None
    corners = " ".join(f"{x},{y}" for x, y in counts.mark.corners)
    line = counts.mark.name if counts.mark.id else f"{counts.mark.name}={corners}"
    classes = [each.name for each in counts.classes]
    try:
        drawing = logbook.check(
            camera.name, line, start=week[0], end=week[1], classes=classes, stretches=_STRETCHES
        )
    except NothingToDraw:
        return None
    return picture_uri(drawing)
