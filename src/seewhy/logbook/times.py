"""Times as users give them, and the local quarter hours, hours, days and weeks that they fall in.

Local means in a `zone`, which is a camera's. None stands for this machine's.
"""

from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, tzinfo
from math import inf
from typing import Literal

import numpy as np

from seewhy.runtime.errors import SeewhyError

#: A time as a user gives it: ISO 8601, a `datetime` or seconds since 1970. Without an offset, it is local.
When = str | datetime | float | None
#: What a row of counts stands for. "whole" is all the time that was asked for.
By = Literal["15min", "hour", "day", "whole"]

HOUR = 3600
DAY = 24 * HOUR
#: The usual length of each kind of period in seconds, and what one is called.
PERIODS = {"15min": (HOUR // 4, "quarter hour"), "hour": (HOUR, "hour"), "day": (DAY, "day")}

_MOST_PERIODS = 200_000
#: The shortest span, in seconds.
_INSTANT = 1e-3
#: A time must lie between the starts of the years 1900 and 9999, in seconds since 1970. Dates end soon after.
_EARLIEST = -2_208_988_800
_LATEST = 253_370_678_400


def seconds_of(when: When, otherwise: float, is_end: bool = False, zone: tzinfo | None = None) -> float:
    """A time in seconds since 1970, or `otherwise` for None or infinity.

    As an end, a bare day stands for all of it.
    """
    if when is None or when in (-inf, inf):
        return otherwise
    if isinstance(when, int | float):
        seconds = when
    else:
        moment = _parsed(when, is_end) if isinstance(when, str) else when
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
        seconds = moment.timestamp() if MINYEAR < moment.year < MAXYEAR else inf
    if not _EARLIEST <= seconds <= _LATEST:
        raise SeewhyError(f"{when}: is not a time from 1900 to 9998")
    return seconds


def _parsed(text: str, is_end: bool) -> datetime:
    if is_end:
        with suppress(ValueError, OverflowError):  # it is not a bare day
            return datetime.combine(date.fromisoformat(text.strip()) + timedelta(1), time())
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError as error:
        raise SeewhyError(f"{text}: is not a time; write it as 2026-03-02 or 2026-03-02T08:00") from error


def iso(seconds: float, zone: tzinfo | None = None, precision: str = "seconds") -> str:
    """Seconds since 1970 as a local time in ISO 8601, with its offset from UTC."""
    return datetime.fromtimestamp(seconds, UTC).astimezone(zone).isoformat(timespec=precision)


def span_of(
    start: When, end: When, first: float, last: float, *, zone: tzinfo | None = None
) -> tuple[float, float]:
    """The span that was asked for, in seconds since 1970. An end that is None is `first` or `last`.

    An end that is filled in so gives way to the one that was given, and the span is never empty.
    """
    begin = seconds_of(start, first, zone=zone)
    stop = seconds_of(end, last, is_end=True, zone=zone)
    if start is None:
        return min(begin, stop - 1), stop
    if end is not None and stop <= begin:
        raise SeewhyError(f"the time from {start} to {end} is empty; the end must come after the start")
    return begin, max(stop, begin + _INSTANT)


def period_edges(start: float, end: float, by: By, zone: tzinfo | None = None) -> np.ndarray:
    """The (n + 1,) edges of the n local periods that hold a span. A repeated hour is there twice."""
    if by == "whole":
        return np.array([start, end])
    if by not in PERIODS:
        raise SeewhyError(f"by is {by!r}; choose 15min, hour or day")
    length, name = PERIODS[by]
    if end > _LATEST:
        raise SeewhyError("some footage is dated after the year 9998; choose an earlier end")
    if (end - start) / length > _MOST_PERIODS:
        raise SeewhyError(f"that is over {_MOST_PERIODS} {name}s; choose a shorter time")
    first_hour = datetime.fromtimestamp(start, zone).replace(minute=0, second=0, microsecond=0)
    if by != "day":
        first = start - (start - first_hour.timestamp()) % length
        return np.arange(round(first), max(end, start + _INSTANT) + length, length, dtype=float)
    midnight = first_hour.replace(hour=0)
    last_day = datetime.fromtimestamp(max(end - _INSTANT, start), zone).date()
    days = (last_day - midnight.date()).days + 1
    return np.array([(midnight + timedelta(day)).timestamp() for day in range(days + 1)])


def period_at(seconds: float, length: str, zone: tzinfo | None = None) -> tuple[float, float]:
    """The start and the end of the local "hour", "day" or "week" that holds a time. Weeks begin on Monday."""
    moment = datetime.fromtimestamp(seconds, zone)
    if length == "hour":
        start = moment.replace(minute=0, second=0, microsecond=0).timestamp()
        return start, start + HOUR
    first = datetime.combine(moment.date(), time(), zone)
    if length == "week":
        monday = first - timedelta(moment.weekday())
        return monday.timestamp(), (monday + timedelta(7)).timestamp()
    return first.timestamp(), (first + timedelta(1)).timestamp()


def days_later(seconds: float, days: int, zone: tzinfo | None = None) -> float:
    """The same local time of day, so many days later, also where the clocks have changed between."""
    return (datetime.fromtimestamp(seconds, zone) + timedelta(days)).timestamp()


def day_name(moment: datetime) -> str:
    """A day as "Mon 2 Mar 2026"."""
    return f"{moment:%a} {moment.day} {moment:%b %Y}"
