"""The chart of a mark's counts, as shapes. The camera's page and the report both draw these.

Places and sizes are percentages of the plot, from its top left corner.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np

from seewhy.logbook.comparing import MarkCounts
from seewhy.logbook.counts import Row
from seewhy.logbook.times import DAY, HOUR, period_edges
from seewhy.logbook.unwatched import CAMERA_MOVED

#: An axis of time has at most this many labels.
_MOST_TIME_TICKS = 8
#: The seconds that may lie between two of them, short of a day.
_TIME_STEPS = (10, 30, 60, 120, 300, 900, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR)
#: The axis of counts has about this many steps.
_COUNT_STEPS = 5
#: The bars leave this share of their column free on each side, where the week before shows behind them.
_MARGIN = 0.17
#: A bar that stands beside the counts, and is no part of them, takes this share of the column.
_BESIDE = 0.16
#: What was not watched a week before is a band along the baseline, of this share of a step.
_BAND = 0.2


@dataclass(frozen=True)
class Tick:
    """A label on an axis."""

    at: float
    label: str


@dataclass(frozen=True)
class Bar:
    """A rectangle. Its `kind` is its class in the style sheet, and its key in the legend."""

    kind: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    """Bars over time, back to front. A line's crossings inwards stand up, and those outwards hang down."""

    bars: list[Bar]
    columns: list[tuple[float, float]]  #: the left edge and the width of each period
    times: list[Tick]
    levels: list[Tick]
    above: str  #: what stands up
    below: str  #: and what hangs down, if anything
    legend: list[tuple[str, str]]  #: each kind of bar, and its label


class _Block(NamedTuple):
    """A bar before it is scaled: across, in periods from the start, and upwards, in counts."""

    kind: str
    left: float
    right: float
    low: float
    high: float


def time_ticks(start: float, end: float, zone: tzinfo | None) -> list[Tick]:
    """Labels at round local times between two times in seconds. A day's name stands at its noon."""
    step = next((each for each in _TIME_STEPS if (end - start) / each <= _MOST_TIME_TICKS + 0.5), DAY)
    if step < HOUR:
        times = np.arange(ceil(start / step) * step, end, step)
    else:
        times = period_edges(start, end, "hour", zone)
    ticks = []
    for time in times[(times >= start) & (times < end)].tolist():
        moment = datetime.fromtimestamp(time, zone)
        at = round(100 * (time - start) / (end - start), 3)
        if step == DAY and moment.hour == 12:
            ticks.append(Tick(at, f"{moment:%a} {moment.day}"))
        elif step < DAY and moment.hour % max(1, step // HOUR) == 0:
            ticks.append(Tick(at, format(moment, "%H:%M:%S" if step < 60 else "%H:%M")))
    return ticks


def count_chart(counts: MarkCounts, zone: tzinfo | None) -> Chart:
    """The chart of one mark. Several classes are stacked, and what was not watched is hatched."""
    first = counts.classes[0]
    edges = np.array([_seconds(first.periods[0]["start"]), *(_seconds(row["end"]) for row in first.periods)])
    places = 100 * (edges - edges[0]) / (edges[-1] - edges[0])
    signs = {"in": 1, "out": -1} if counts.mark.is_line else {"entered": 1}
    earlier = list(_week_before(counts, signs))
    present = list(_this_week(counts, signs))
    levels = _levels([*earlier, *present], counts.mark.is_line)
    step = levels[1] - levels[0]

    # What was not watched is hatched from top to bottom, or for the week before along the baseline.
    gaps = [
        _Block("moved" if why == CAMERA_MOVED else "gap", left, right, levels[0], levels[-1])
        for why, left, right in _gaps([each.periods for each in counts.classes])
    ]
    if any(row and row["watched"] for each in counts.classes for row in each.week_before):
        band = _BAND * step
        gaps += [
            _Block("earlier-gap", left, right, -band if counts.mark.is_line else 0, band)
            for _, left, right in _gaps([each.week_before for each in counts.classes])
        ]

    def y_of(level: float) -> float:
        return 100 * (levels[-1] - level) / (levels[-1] - levels[0])

    def bar(block: _Block) -> Bar:
        left, right = np.interp([block.left, block.right], np.arange(len(places)), places).tolist()
        sizes = (left, y_of(block.high), right - left, y_of(block.low) - y_of(block.high))
        return Bar(block.kind, *(round(each, 3) for each in sizes))

    bars = [bar(block) for block in (*earlier, *gaps, *present)]
    drawn = {each.kind for each in bars}
    return Chart(
        bars=bars,
        columns=list(zip(places[:-1].round(3).tolist(), np.diff(places).round(3).tolist(), strict=True)),
        times=time_ticks(edges[0], edges[-1], zone),
        levels=[Tick(round(y_of(level), 3), f"{abs(level):,}") for level in levels],
        above="in" if counts.mark.is_line else "entered",
        below="out" if counts.mark.is_line else "",
        legend=[(kind, label) for kind, label in _legend(counts).items() if kind in drawn],
    )


def _legend(counts: MarkCounts) -> dict[str, str]:
    return {
        **{key: key for key in ("in", "out", "entered")},
        **{_class_kind(place): each.name for place, each in enumerate(counts.classes)},
        "unknown": "unknown, not counted",
        "undecided": "undecided, not counted",
        "earlier": "a week before",
        "gap": "not watched",
        "moved": "camera moved",
        "earlier-gap": "not watched a week before",
    }


def _class_kind(place: int) -> str:
    return f"class class-{place % 6}"


def _week_before(counts: MarkCounts, signs: dict[str, int]) -> Iterator[_Block]:
    for period, rows in enumerate(zip(*(each.week_before for each in counts.classes), strict=True)):
        for key, sign in signs.items():
            level = sign * sum(row[key] or 0 for row in rows if row)
            if level:
                yield _Block("earlier", period + 0.02, period + 0.98, min(0, level), max(0, level))


def _this_week(counts: MarkCounts, signs: dict[str, int]) -> Iterator[_Block]:
    by_period = list(zip(*(each.periods for each in counts.classes), strict=True))
    # The unknown belong to no class, so each class's row has the same number of them.
    beside = {
        "unknown": [max(row.get("unknown") or 0 for row in rows) for rows in by_period],
        "undecided": [sum(row.get("undecided") or 0 for row in rows) for rows in by_period],
    }
    beside = {kind: levels for kind, levels in beside.items() if any(levels)}
    right = 1 - _MARGIN - _BESIDE * len(beside)
    for period, rows in enumerate(by_period):
        for key, sign in signs.items():
            level = 0
            for place, row in enumerate(rows):
                if row[key]:
                    kind = key if len(rows) == 1 else _class_kind(place)
                    low, high = sorted([level, level + sign * row[key]])
                    yield _Block(kind, period + _MARGIN, period + right, low, high)
                    level += sign * row[key]
        for place, (kind, levels) in enumerate(beside.items()):
            if levels[period]:
                left = period + right + place * _BESIDE
                yield _Block(kind, left, left + _BESIDE, 0, levels[period])


def _gaps(of_classes: Sequence[Sequence[Row | None]]) -> list[tuple[str, float, float]]:
    """Why each gap of the class that was watched least is one, and its ends in periods from the start."""
    gaps: list[tuple[str, float, float]] = []
    for period, rows in enumerate(zip(*of_classes, strict=True)):
        row = max(filter(None, rows), key=lambda each: each["unwatched"], default=None)
        if row is None:
            continue
        start = _seconds(row["start"])
        length = _seconds(row["end"]) - start
        for gap in row["gaps"]:
            left, right = (period + (_seconds(gap[side]) - start) / length for side in ("start", "end"))
            if (
                gaps and gaps[-1][0] == gap["why"] and gaps[-1][2] == left
            ):  # it goes on from the period before
                _, left, _ = gaps.pop()
            gaps.append((gap["why"], left, right))
    return gaps


def _levels(blocks: Sequence[_Block], is_line: bool) -> list[int]:
    """Round counts from below the lowest block to above the highest, in even steps."""
    high = max([1, *(block.high for block in blocks)])
    low = max([int(is_line), *(-block.low for block in blocks)])
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(each for each in steps if (high + low) / each <= _COUNT_STEPS)
    return [step * number for number in range(-ceil(low / step), ceil(high / step) + 1)]


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
