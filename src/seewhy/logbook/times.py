"""Times as users give them, and the local hours, days and weeks that they fall in."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal

import numpy as np

from seewhy.runtime.errors import SeewhyError

#: A time as a user gives it: ISO 8601, a `datetime` or seconds since 1970. Without an offset, it is local.
When = str | datetime | float | None
#: What a row of counts stands for.
By = Literal["hour", "day"]

HOUR = 3600
DAY = 24 * HOUR

_MOST_PERIODS = 200_000
#: The shortest span, in seconds.
_INSTANT = 1e-3


def seconds_of(when: When, otherwise: float, is_end: bool = False) -> float:
    """A time in seconds since 1970, or `otherwise` for None. As an end, a bare day stands for all of it."""
    if when is None:
        return otherwise
    if isinstance(when, int | float):
        return when
    if is_end and isinstance(when, str):
        with suppress(ValueError, OverflowError):  # it is not a bare day
            when = datetime.combine(date.fromisoformat(when.strip()) + timedelta(1), time())
    try:
        moment = datetime.fromisoformat(when.strip()) if isinstance(when, str) else when
        return moment.timestamp()
    except (ValueError, OverflowError) as error:
        raise SeewhyError(f"{when}: is not a time; write it as 2026-03-02 or 2026-03-02T08:00") from error


def span_of(start: When, end: When, first: float, last: float) -> tuple[float, float]:
    """The span that was asked for, in seconds since 1970. An end that is None is `first` or `last`.

    An end that is filled in so gives way to the one that was given, and the span is never empty.
    """
    begin = seconds_of(start, first)
    stop = seconds_of(end, last, is_end=True)
    if start is None:
        return min(begin, stop - 1), stop
    if end is not None and stop <= begin:
        raise SeewhyError(f"the time from {start} to {end} is empty; the end must come after the start")
    return begin, max(stop, begin + _INSTANT)


def period_edges(start: float, end: float, by: By) -> np.ndarray:
    """The (n + 1,) edges of the n local hours or days that hold a span. A repeated hour is there twice."""
    if by not in ("hour", "day"):
        raise SeewhyError(f"by is {by!r}; choose hour or day")
    if (end - start) / (HOUR if by == "hour" else DAY) > _MOST_PERIODS:
        raise SeewhyError(f"that is over {_MOST_PERIODS} {by}s; choose a shorter time")
    first_hour = datetime.fromtimestamp(start).replace(minute=0, second=0, microsecond=0)
    if by == "hour":
        return np.arange(first_hour.timestamp(), max(end, start + _INSTANT) + HOUR, HOUR)
    midnight = first_hour.replace(hour=0)
    last_day = datetime.fromtimestamp(max(end - _INSTANT, start)).date()
    days = (last_day - midnight.date()).days + 1
    return np.array([(midnight + timedelta(day)).timestamp() for day in range(days + 1)])


def period_at(seconds: float, length: str) -> tuple[float, float]:
    """The start and the end of the local "hour", "day" or "week" that holds a time. Weeks begin on Monday."""
    moment = datetime.fromtimestamp(seconds)
    if length == "hour":
        start = moment.replace(minute=0, second=0, microsecond=0).timestamp()
        return start, start + HOUR
    first = datetime.combine(moment.date(), time())
    if length == "week":
        monday = first - timedelta(moment.weekday())
        return monday.timestamp(), (monday + timedelta(7)).timestamp()
    return first.timestamp(), (first + timedelta(1)).timestamp()
