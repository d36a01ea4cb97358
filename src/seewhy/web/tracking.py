"""The page of `people track --report`."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from seewhy.logbook import counts
from seewhy.logbook.paths import HEAT_MAP_VISITS, floor_path, heat_map
from seewhy.logbook.store import Tables
from seewhy.logbook.store.events import MarkEvents
from seewhy.logbook.store.watched import Span
from seewhy.logbook.summary import LISTED, RunSummary
from seewhy.people.events.event import local_iso
from seewhy.people.events.rule import EventKind
from seewhy.people.marks import Mark
from seewhy.people.outputs.drawing import colour_of
from seewhy.people.wording import UNKNOWN, common_class, plural, singular
from seewhy.web.pages import picture_uri, write_page

#: A chart has at most this many bars. Each stands for a number of seconds that is a power of two.
_BARS = 120
#: This many times are written under a chart.
_TICKS = 4
#: A live run of more seconds than this shows dates, and no seconds.
_DATED_SECONDS = 6 * 3600
#: A path is drawn through this many points.
_PATH_POINTS = 64
#: The heat map has this many cells each way.
_HEAT_CELLS = 96
#: From little to much time spent at a place: a colour and its opacity.
_HEAT_COLOURS = np.array([(40, 70, 220, 0), (30, 170, 230, 0.55), (250, 220, 40, 0.75), (225, 40, 30, 0.85)])
#: A person's picture has this width and height, in pixels.
_PORTRAIT_SIZE = (72, 144)
#: That of an unknown thing, which may have any shape, has these.
_UNKNOWN_SIZE = (144, 144)
#: It leaves out this share of a stored portrait's height at the top, and as much at the bottom.
_PORTRAIT_TRIM = 0.13


@dataclass(frozen=True)
class _Chart:
    """Bars over time. A line's chart has a second series, which hangs down."""

    title: str
    unit: str
    up: list[float]
    down: list[float]
    is_at_mark: bool = True  # so that it tells nothing while the camera has moved

    @property
    def top(self) -> int:
        return math.ceil(max([1, *self.up, *self.down]))


class _ListedEvent(NamedTuple):
    mark: str
    visit: int
    kind: EventKind
    start: float
    seconds: float


class _ListedPerson(NamedTuple):
    id: int
    class_name: str
    start: float
    end: float
    path: list[list[float]]  # the feet, in shares of the picture
    portrait: Image.Image | None


def write_report(path: Path, summary: RunSummary) -> None:
    """Write one page that needs no other file: a run's totals, paths, heat map, charts, events and people."""
    first = summary.first
    bar_seconds = 1
    while summary.seconds >= _BARS * bar_seconds:
        bar_seconds *= 2
    edges = np.arange(summary.seconds // bar_seconds + 2) * bar_seconds

    def when(seconds: float) -> str:
        wall_time = first.wall_time_at(seconds)
        if wall_time is None:
            return _duration(seconds)
        pattern = "%d %b %H:%M" if summary.seconds > _DATED_SECONDS else "%H:%M:%S"
        return format(datetime.fromtimestamp(wall_time), pattern)

    visits = summary.events_at(None)
    ids = sorted(visits.visits.tolist())
    unknown_ids = sorted(summary.events_at(None, of_unknown=True).visits.tolist())
    with summary.store.reading() as tables:
        unknown = [_listed_person(tables, visit) for visit in unknown_ids[-LISTED:]]
        people = [_listed_person(tables, visit) for visit in ids[-LISTED:]]
        seconds_at_places = heat_map(tables, ids[-HEAT_MAP_VISITS:], _HEAT_CELLS)
    most_in_view = counts.most_at_once(visits, edges).tolist()
    background = summary.scene.picture()
    totals = summary.totals()
    class_name = common_class(totals.visits)
    write_page(
        path,
        "tracking.html",
        first=first,
        began=None if first.wall_time is None else local_iso(first.wall_time, "seconds")[:19],
        seconds=summary.seconds,
        totals=totals,
        one=singular(class_name),
        many=plural(class_name),
        most_in_view=max(most_in_view),
        scene=picture_uri(background),
        heat=picture_uri(_coloured(background, seconds_at_places)),
        charts=[
            _Chart("In view", "most at once", most_in_view, [], is_at_mark=False),
            *_mark_charts(summary, edges, totals.moved),
        ],
        bar_seconds=bar_seconds,
        ticks=[when(seconds) for seconds in np.linspace(0, edges[-1], _TICKS)],
        slices=summary.slices(when),
        crossings=_latest_events(summary, first.marks.lines),
        stays=_latest_events(summary, first.marks.zones),
        people=people,
        unknown=unknown,
        has_more_people=len(ids) > LISTED,
        listed=LISTED,
        when=when,
        duration=_duration,
        colour=lambda track: "#{:02x}{:02x}{:02x}".format(*colour_of(track)),
        uri=picture_uri,
    )


def _mark_charts(summary: RunSummary, edges: np.ndarray, moved: Sequence[Span]) -> list[_Chart]:
    charts = []
    for zone in summary.first.marks.zones:
        occupancy = _mean_occupancy(summary.events_at(zone), edges, summary.seconds, moved)
        charts.append(_Chart(f"In {zone.name}", "mean number", occupancy.round(2).tolist(), []))
    for line in summary.first.marks.lines:
        events = summary.events_at(line)
        inward = counts.events_in_periods(events.of_kind(EventKind.IN), edges).tolist()
        outward = counts.events_in_periods(events.of_kind(EventKind.OUT), edges).tolist()
        charts.append(_Chart(f"Crossings of {line.name}", "in above, out below", inward, outward))
    return charts


def _mean_occupancy(stays: MarkEvents, edges: np.ndarray, now: float, moved: Sequence[Span]) -> np.ndarray:
    """The mean number in a zone in each period, as far as the footage has come, less the `moved` spans."""
    ends = np.where(stays.kinds == EventKind.OPEN_STAY, now, stays.times + stays.seconds)
    stayed = counts.seconds_in_periods(np.column_stack([stays.times, ends]), edges)
    watched = counts.seconds_in_periods([(0, now)], edges) - counts.seconds_in_periods(moved, edges)
    return np.divide(stayed, watched, out=np.zeros(len(watched)), where=watched > 1e-6)


def _latest_events(summary: RunSummary, marks: Iterable[Mark]) -> list[_ListedEvent]:
    """The latest crossings, or stays that have ended, at some marks, in the order in which they ended."""
    listed = []
    for mark in marks:
        events = summary.events_at(mark)
        events = events[events.kinds != EventKind.OPEN_STAY]
        for row in np.argsort(events.times + events.seconds)[-LISTED:]:
            kind = EventKind(events.kinds[row])
            listed.append(
                _ListedEvent(mark.name, events.visits[row], kind, events.times[row], events.seconds[row])
            )
    return sorted(listed, key=lambda event: event.start + event.seconds)[-LISTED:]


def _listed_person(tables: Tables, number: int) -> _ListedPerson:
    visit = tables.visits.get(number)
    stored = tables.portraits.get(number)
    portrait = None
    if stored is not None:
        picture = Image.open(io.BytesIO(stored.jpeg))
        trim = round(_PORTRAIT_TRIM * picture.height)
        size = _UNKNOWN_SIZE if visit.class_name == UNKNOWN else _PORTRAIT_SIZE
        portrait = ImageOps.fit(ImageOps.crop(picture, (0, trim)), size)
    path = floor_path(tables, number, _PATH_POINTS).tolist()
    return _ListedPerson(number, singular(visit.class_name), visit.start, visit.end, path, portrait)


def _coloured(scene: Image.Image, seconds: np.ndarray) -> np.ndarray:
    """The scene in grey, coloured by the `seconds` that people stood in each cell of a grid over it."""
    smooth = gaussian_filter(seconds, (1.5 * scene.width / scene.height, 1.5))
    heat = Image.fromarray(np.sqrt(smooth / max(smooth.max(), 1e-9)).astype(np.float32))
    levels = np.asarray(heat.resize(scene.size, Image.Resampling.BICUBIC))
    stops = np.linspace(0.05, 1, len(_HEAT_COLOURS))
    *colour, opacity = (np.interp(levels, stops, column) for column in _HEAT_COLOURS.T)
    grey = np.asarray(scene.convert("L"))
    return np.stack([grey + opacity * (channel - grey) for channel in colour], axis=-1).astype(np.uint8)


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
