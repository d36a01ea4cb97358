"""A camera's counts over one stretch of time, in all and by period, beside those of a week before."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from seewhy.boxes.detections import PERSON
from seewhy.logbook.counts import Row
from seewhy.logbook.queries import Queries
from seewhy.logbook.spans import Span
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.times import DAY, By, days_later, iso

#: Two periods are compared if each was watched for all but this share of its time.
_UNWATCHED_SHARE = 0.02
#: A stretch of more seconds than this is compared hour by hour, and a shorter one by quarter hours.
_LONG_SECONDS = 2 * DAY

#: The rows of one mark and class, by the mark's name and the class.
_Series = dict[tuple[str, str], list[Row]]


class WeekChange(NamedTuple):
    """The crossings or stays now and a week before, in the `seconds` that were watched both times."""

    now: int
    before: int
    seconds: float


@dataclass(frozen=True)
class ClassCounts:
    """One class's counts at one mark. The rows are those of `Logbook.counts`, each with its `end`."""

    name: str
    total: Row
    everyone: Row | None  #: the total of all visits, where words chose among them
    periods: list[Row]
    week_before: list[Row | None]  #: for each period; the clocks may have skipped it
    fine: list[Row]  #: the hours of a long stretch, or the quarter hours of a short one
    comparison: WeekChange


@dataclass(frozen=True)
class MarkCounts:
    """The counts at one line or zone, those of people first."""

    mark: CameraMark
    classes: list[ClassCounts]

    @property
    def least_watched(self) -> Row:
        """The total of the class that was looked for least."""
        return min((each.total for each in self.classes), key=lambda row: row["watched"])


def traffic(row: Row) -> int:
    """A row's crossings both ways, or its stays."""
    return sum(row.get(key) or 0 for key in ("in", "out", "entered"))


def compared_counts(
    queries: Queries,
    camera: StoredCamera,
    marks: Sequence[CameraMark],
    span: Span,
    by: By,
    words: str = "",
    classes: Collection[str] = (),
) -> list[MarkCounts]:
    """The counts at each mark in a `span` of up to some weeks. With `words`, only matching visits count."""

    @cache
    def series(by: By, days: int, query: str) -> _Series:
        start, end = (days_later(each, days, camera.zone) if days else each for each in span)
        rows = queries.counts(camera, marks, by, start, end, query, classes)
        return _as_series(rows, iso(start, camera.zone), iso(end, camera.zone))

    fine_by: By = "hour" if span[1] - span[0] > _LONG_SECONDS else "15min"
    counts: dict[str, list[ClassCounts]] = {mark.name: [] for mark in marks}
    for key, (total,) in series("whole", 0, words).items():
        periods = series(by, 0, words)[key]
        fine = series(fine_by, 0, words)[key]
        mark_name, class_name = key
        counts[mark_name].append(
            ClassCounts(
                name=class_name,
                total=total,
                everyone=series("whole", 0, "")[key][0] if words else None,
                periods=periods,
                week_before=_matching(periods, series(by, -7, words)[key]),
                fine=fine,
                comparison=_compared(fine, _matching(fine, series(fine_by, -7, words)[key])),
            )
        )
    for of_mark in counts.values():
        of_mark.sort(key=lambda each: each.name != PERSON)
    return [MarkCounts(mark, counts[mark.name]) for mark in marks if counts[mark.name]]


def _as_series(rows: Sequence[Row], start: str, end: str) -> _Series:
    """Group rows of counts, and let each group's rows reach from `start` to `end`."""
    series: _Series = {}
    for row in rows:
        earlier = series.setdefault((row["name"], row.get("class", PERSON)), [])
        if earlier:
            earlier[-1]["end"] = row["start"]
        earlier.append(row | {"start": row["start"] if earlier else start, "end": end})
    return series


def _matching(rows: Sequence[Row], earlier: Sequence[Row]) -> list[Row | None]:
    """For each row, the earlier one that began at the same local time a week before."""
    by_start = {_local(row["start"]) + timedelta(7): row for row in earlier}
    return [by_start.get(_local(row["start"])) for row in rows]


def _local(time: str) -> datetime:
    return datetime.fromisoformat(time).replace(tzinfo=None)


def _compared(rows: Sequence[Row], earlier: Sequence[Row | None]) -> WeekChange:
    pairs = [
        (row, before)
        for row, before in zip(rows, earlier, strict=True)
        if before is not None and _is_known(row) and _is_known(before)
    ]
    return WeekChange(
        now=sum(traffic(row) for row, _ in pairs),
        before=sum(traffic(before) for _, before in pairs),
        seconds=sum(row["watched"] for row, _ in pairs),
    )


def _is_known(row: Row) -> bool:
    """Whether a row's count is that of its whole period."""
    length = datetime.fromisoformat(row["end"]) - datetime.fromisoformat(row["start"])
    return row["watched"] >= (1 - _UNWATCHED_SHARE) * length.total_seconds() and not row.get("undecided")
