"""Counts over time, from the events at a mark. Each function takes the (n + 1,) `edges` of n periods."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from seewhy.logbook.spans import Span, difference, union
from seewhy.logbook.store.events import MarkEvents
from seewhy.logbook.times import DAY, HOUR
from seewhy.logbook.unwatched import CAMERA_MOVED, NOT_WATCHED
from seewhy.people.events.rule import EventKind
from seewhy.runtime.tables import csv_line, file_cell

#: A row of `people counts` or `people search`, as their JSON has it.
Row = dict[str, Any]

COUNT_COLUMNS = ("camera", "name", "start", "watched", "in", "out", "entered", "mean_seconds", "most")
#: These follow the `COUNT_COLUMNS`, and say what is not known.
UNKNOWN_COLUMNS = ("undecided", "unwatched", "gaps", "unknown")
#: These come last, if any row has an `accuracy`. Each is one of its fields.
_ACCURACY_COLUMNS = {"accuracy": "right", "accuracy_low": "low", "accuracy_high": "high"}
VISIT_COLUMNS = ("camera", "start", "end", "file", "time", "score", "id")
#: Fewer seconds than this are shown as none.
_ROUNDING_SECONDS = 0.05


def events_in_periods(events: MarkEvents, edges: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """How many events happened or began in each period, (n,), or the sum of their `weights`."""
    is_inside = events.times < edges[-1]  # NumPy's last bin would take its own end too
    if weights is not None:
        weights = weights[is_inside]
    totals, _ = np.histogram(events.times[is_inside], edges, weights=weights)
    return totals


def mean_stays(events: MarkEvents, edges: np.ndarray) -> list[float | None]:
    """The mean seconds of the whole stays that began in each period, or None where there was none."""
    whole = events.of_kind(EventKind.STAY)
    seconds = events_in_periods(whole, edges, whole.seconds).tolist()
    counts = events_in_periods(whole, edges).tolist()
    return [total / count if count else None for total, count in zip(seconds, counts, strict=True)]


def most_at_once(stays: MarkEvents, edges: np.ndarray) -> np.ndarray:
    """The most stays at one moment of each period, (n,). That moment is its start, or a stay's."""
    starts = np.sort(stays.times)
    ends = np.sort(stays.times + stays.seconds)
    moments = np.concatenate([edges[:-1], starts[(starts >= edges[0]) & (starts < edges[-1])]])
    present = starts.searchsorted(moments, "right") - ends.searchsorted(moments)
    most = np.zeros(len(edges) - 1, int)
    np.maximum.at(most, edges.searchsorted(moments, "right") - 1, present)
    return most


def seconds_in_periods(spans: Sequence[Span] | np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The seconds of some spans that lie in each period, (n,). Where spans overlap, each counts."""
    starts, ends = np.reshape(spans, (-1, 2)).clip(edges[0], edges[-1]).T - edges[0]

    def seconds_since(times: np.ndarray) -> np.ndarray:
        """At each edge, the sum of the seconds that have passed since each of the earlier `times`."""
        times = np.sort(times)
        earlier = times.searchsorted(edges - edges[0])
        return earlier * (edges - edges[0]) - np.append(0, times.cumsum())[earlier]

    return np.diff(seconds_since(starts) - seconds_since(ends))


def count_rows(
    events: MarkEvents,
    is_line: bool,
    edges: np.ndarray,
    watched: Sequence[Span],
    undecided: MarkEvents | None = None,
) -> Iterator[Row]:
    """The figures of one line or zone, a row for each period. Where nothing was `watched`, they are None.

    `undecided` are the events of the visits that a query could not judge, if there was a query.
    """
    columns: dict[str, list[Any]] = {}
    if is_line:
        columns["in"] = events_in_periods(events.of_kind(EventKind.IN), edges).tolist()
        columns["out"] = events_in_periods(events.of_kind(EventKind.OUT), edges).tolist()
    else:
        columns["entered"] = events_in_periods(events, edges).tolist()
        columns["mean_seconds"] = [
            None if mean is None else round(mean, 1) for mean in mean_stays(events, edges)
        ]
        columns["most"] = most_at_once(events, edges).tolist()
    if undecided is not None:
        columns["undecided"] = events_in_periods(undecided, edges).tolist()
    watched_seconds = seconds_in_periods(watched, edges).clip(min=0).round(1)
    for period, seconds in enumerate(watched_seconds.tolist()):
        figures = {name: values[period] if seconds else None for name, values in columns.items()}
        yield {"watched": seconds, **figures}


def unknown_counts(
    events: MarkEvents, edges: np.ndarray, watched: Sequence[Span], examined: Sequence[Span]
) -> list[int | None]:
    """How many of the `events` of unknown things each period has.

    It is None unless all the time that was `watched` was also `examined` for what moved.
    """
    missed = seconds_in_periods(difference(union(watched), union(examined)), edges)
    is_known = (missed < _ROUNDING_SECONDS) & (seconds_in_periods(watched, edges) >= _ROUNDING_SECONDS)
    counts = events_in_periods(events, edges).tolist()
    return [count if known else None for count, known in zip(counts, is_known, strict=True)]


def with_class_column(columns: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Some `columns` of a table, and "class" after them if any of its rows has one."""
    has_class = any("class" in row for row in rows)
    return [*columns, "class"] if has_class else list(columns)


def watched_text(row: Row) -> str:
    """How much of a row's period was watched, or why none of it was."""
    if not row["watched"]:
        return CAMERA_MOVED if any(gap["why"] == CAMERA_MOVED for gap in row["gaps"]) else NOT_WATCHED
    if not row["unwatched"]:
        return duration_text(row["watched"])
    return f"{duration_text(row['watched'])} of {duration_text(row['watched'] + row['unwatched'])}"


def duration_text(seconds: float) -> str:
    """Seconds in their largest unit and the next, such as "23 h 58 min" or "4 s"."""
    if seconds < 1:
        return f"{seconds} s"
    hours, rest = divmod(round(seconds), HOUR)
    minutes, rest = divmod(rest, 60)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{number} {unit}" for number, unit in parts if number)


def gap_text(gap: Row) -> str:
    """One of a row's `gaps` as "17:00:04-18:00:00", with the dates if it is longer than any day."""
    shown = slice(19) if gap["seconds"] > DAY + HOUR else slice(11, 19)
    times = f"{gap['start'][shown]}-{gap['end'][shown]}"
    return times if gap["why"] == NOT_WATCHED else f"{times} {gap['why']}"


def counts_csv(rows: Sequence[Row], only: str = "") -> str:
    """Rows of counts as CSV under a header. It has `undecided` only if they were counted by a query.

    That query, if it is given as `only`, is written in a last column.
    """
    unknown = [name for name in UNKNOWN_COLUMNS if name != "undecided" or any(name in row for row in rows)]
    accuracy = list(_ACCURACY_COLUMNS) if any("accuracy" in row for row in rows) else []
    query = {"only": only} if only.strip() else {}
    columns = [*with_class_column(COUNT_COLUMNS, rows), *unknown, *accuracy, *query]
    return "".join(csv_lines((_flat(row) | query for row in rows), columns))


def _flat(row: Row) -> Row:
    """A row of counts with its gaps as text, and its accuracy in columns."""
    accuracy = {column: row.get("accuracy", {}).get(field) for column, field in _ACCURACY_COLUMNS.items()}
    return row | accuracy | {"gaps": "; ".join(map(gap_text, row["gaps"]))}


def csv_lines(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    """A header, and a line of CSV for each row. No text in them can be taken for a formula."""
    yield csv_line(columns)
    for row in rows:
        cells = [row.get(column) for column in columns]
        yield csv_line(file_cell(cell) if isinstance(cell, str) else cell for cell in cells)
