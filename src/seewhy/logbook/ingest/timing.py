"""When a recording begins: by its name, by its own dates, or by a clock that the owner gave."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo
from math import floor
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from seewhy.logbook.ingest.names import PathName
from seewhy.logbook.ingest.patterns import guess_patterns
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.times import DAY, HOUR
from seewhy.media.skimming import recorded_at
from seewhy.runtime.errors import BadFile

#: A date before this time, in 1970, comes from a clock that was never set.
_EARLIEST_DATE = 365 * DAY
#: A file's own date bears out a time in its name if it lies within this many seconds of it.
_NEAR_SECONDS = HOUR / 4
#: A time in whole seconds lacks at most this fraction.
_GREATEST_FRACTION = 0.999


class Start(NamedTuple):
    """When a recording begins, in seconds since 1970, and what said so."""

    seconds: float
    timed_by: str


def start_of(
    recording: Recording, name: PathName, zone: tzinfo | None, folder: Path, others: Iterable[Recording]
) -> Start:
    """When a file in `folder` begins. `others` are of its series. Raises `BadFile` if nothing says."""
    stated = _container_date(recording.path, zone) if name.time is None or name.may_be_counter else None
    if name.time is not None and stated is None:
        return Start(_named_start(recording, name.time, zone, others), "their names")

    dates = [] if stated is None else [Start(stated, "their containers")]
    if name.day is not None:
        if dates and datetime.fromtimestamp(dates[0].seconds, zone).date() == name.day:
            return dates[0]
        if datetime.fromtimestamp(_written_from(recording), zone).date() == name.day:
            dates.insert(0, Start(_written_from(recording), "the files' dates"))

    # Numbers that spell a time in an order of their own are not passed over for a date that says otherwise.
    guesses = guess_patterns(recording.path, folder) if name.template and name.time is None else []
    spelled = [guess.read(recording.path, folder) for guess in guesses]
    times = [moment for each in spelled if each and each.time for moment in _moments(each.time, zone)]
    for date in dates:
        if not times or any(abs(date.seconds - moment) < _NEAR_SECONDS for moment in times):
            return date
    if guesses:
        options = " or ".join(f"--pattern {quote(guess.text)}" for guess in guesses)
        raise BadFile(
            recording.path, f"has a time in its name that could be misread; if it fits, give {options}"
        )
    advice = "give the start of such files alone with --clock TIME, or a --pattern that reads their names"
    if name.day is not None:
        raise BadFile(
            recording.path, f"has only a day in its path, and was last written on another; {advice}"
        )
    raise BadFile(recording.path, f"has no time in its name or its container; {advice}")


def with_fraction(recording: Recording, others: Iterable[Recording]) -> Recording:
    """Give a start in whole seconds its fraction, from the end of the file before it among `others`.

    A recorder begins each file where the last one ends, and most cut the fraction off its name. Taken as
    named, the two would overlap, and the first frames of the later one would not be read. Files whose names
    overlap by a second or more do share footage, and stay as they are.
    """
    named = recording.start
    if named != floor(named):
        return recording
    ends = [
        other.end
        for other in others
        if (other.camera, other.series) == (recording.camera, recording.series)
        and other.start < named < other.end
        and floor(other.start) + other.length < named + _GREATEST_FRACTION
    ]
    return replace(recording, start=min(max(ends, default=named), named + _GREATEST_FRACTION))


def end_to_end(recordings: Iterable[Recording], clock: float) -> Iterator[Recording]:
    """Lay some files one after another from `clock`, in order of path, where 10.mp4 follows 9.mp4."""
    for recording in sorted(recordings, key=_natural_order):
        yield replace(recording, start=clock)
        clock += recording.length


def _natural_order(recording: Recording) -> list[str]:
    parts = re.split(r"(\d+)", str(recording.path))
    return [part.zfill(20) if part.isdecimal() else part for part in parts]


def _moments(time: datetime, zone: tzinfo | None) -> list[float]:
    """The moments that a time may mean: one, or two in the hour that the clocks repeat."""
    return sorted({time.replace(tzinfo=time.tzinfo or zone, fold=fold).timestamp() for fold in (0, 1)})


def _named_start(
    recording: Recording, time: datetime, zone: tzinfo | None, others: Iterable[Recording]
) -> float:
    """In the repeated hour, the file's own dates decide. Failing those, it is the first time that is free."""
    moments = _moments(time, zone)
    if len(moments) == 1:
        return moments[0]
    placed = None if recording.camera is None else recording.start
    for hint in (placed, _container_date(recording.path, zone), _written_from(recording)):
        for moment in moments:
            if hint is not None and abs(moment - hint) < _NEAR_SECONDS:
                return moment
    middle = moments[0] + recording.length / 2
    is_taken = any(other.start <= middle < other.end for other in others if other.path != recording.path)
    return moments[1] if is_taken else moments[0]


def _written_from(recording: Recording) -> float:
    """When a file began, if it was last written as it ended."""
    return recording.modified / 1e9 - recording.length


def _container_date(path: Path, zone: tzinfo | None) -> float | None:
    with suppress(ValueError, OverflowError, OSError):
        seconds = _moments(datetime.fromisoformat(recorded_at(path) or ""), zone)[0]
        if seconds > _EARLIEST_DATE:
            return seconds
    return None
