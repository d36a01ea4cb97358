"""When a recording begins and which camera made it, from the names that recorders give files and folders."""

import re
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

_DAY = r"(?P<year>20\d\d)[-_./]?(?P<month>[01]\d)[-_./]?(?P<day>[0-3]\d)"
_TIME = r"(?P<hour>[0-2]\d)[-_.:h]?(?P<minute>[0-5]\d)[-_.:m]?(?P<second>[0-5]\d)"
_CAMERA = r"(?:(?P<camera>[^/]*?)[-_. ]*(?:DST)?)"
_FIELDS = "year", "month", "day", "hour", "minute", "second"

#: What is left of a path after a match is folders, of which the last may name the camera.
_PATTERNS = {
    # 2026-03-02/08/door/00.10.mp4, which is in UTC
    "Frigate's folders": rf"{_DAY}/(?P<hour>[0-2]\d)/(?P<camera>[^/]+)/"
    r"(?P<minute>[0-5]\d)\.(?P<second>[0-5]\d)(?P<utc>)",
    # 1/26/03/02/08/00/10/57-video.mp4
    "ZoneMinder's folders": r"(?P<year>\d\d)/(?P<month>\d\d)/(?P<day>\d\d)/"
    r"(?P<hour>\d\d)/(?P<minute>\d\d)/(?P<second>\d\d)/\d+-video",
    # Blue Iris, Hikvision, Reolink, Dahua's exports and FFmpeg: door.20260302_080010Z.mp4
    "the files' names": rf"{_CAMERA}(?<!\d){_DAY}[-_T ]?{_TIME}(?:\d{{3}})?(?!\d)(?P<utc>Z)?[^/]*",
    # Dahua's cards, and FFmpeg with a folder a day: 2026-03-02/001/dav/08/08.00.10-08.15.00[R].dav
    "the names of the files and their folders": rf"{_DAY}/(?:(?P<camera>\d{{3}})/dav/)?"
    rf"(?:[0-2]\d/)?(?P<inner>(?:[^/]+/)?){_TIME}(?!\d)[^/]*",
    "the seconds in the files' names": rf"{_CAMERA}(?<!\d)(?P<epoch>[12]\d{{9}})(?:\d{{3}})?",
}
#: Words that recorders put where a camera's name would stand.
_NO_CAMERA = re.compile(r"(?i)(out(put)?|rec(ord(ing)?)?s?|seg(ment)?|vid(eo)?|capture|clip|recm\w\w|)")
_DATED_FOLDER = re.compile(rf"{_DAY}|20\d\d([-_]?[01]\d)?")


class ParsedName(NamedTuple):
    """What the path of a recording says of it."""

    times: tuple[float, ...]  #: its start: two where the clocks went back, and none if the path gives no time
    source: str  #: what gave the time, for a message
    folders: tuple[str, ...]  #: those before the first that is a part of the time
    camera: str  #: as the file's name gives it, or ""


def read_name(path: PurePosixPath) -> ParsedName:
    """Read a recording's absolute path by the first of the recorders' patterns that fits it."""
    text = str(path.with_suffix(""))
    for source, pattern in _PATTERNS.items():
        found = re.search(rf"/{pattern}$", text)
        if found is None:
            continue
        fields = found.groupdict()
        times = _times(fields)
        if times:
            camera = fields.get("camera") or fields.get("inner", "").strip("/")
            folders = _undated(PurePosixPath(text[: found.start()]).parts)
            return ParsedName(times, source, folders, "" if _NO_CAMERA.fullmatch(camera) else camera)
    return ParsedName((), "", _undated(path.parent.parts), "")


def _undated(folders: tuple[str, ...]) -> tuple[str, ...]:
    """Drop the last folders that are dates, with any numbers below them, such as a ZoneMinder event's."""
    end = len(folders)
    while end and folders[end - 1].isdecimal() and not _DATED_FOLDER.fullmatch(folders[end - 1]):
        end -= 1
    if end and _DATED_FOLDER.fullmatch(folders[end - 1]):
        return _undated(folders[: end - 1])
    return folders


def _times(fields: dict[str, str | None]) -> tuple[float, ...]:
    """The moments that a pattern's fields may mean, in seconds since 1970: none, one or two."""
    epoch = fields.get("epoch")
    if epoch:
        return (float(epoch),)
    year, month, day, hour, minute, second = (int(fields[name] or 0) for name in _FIELDS)
    try:
        time = datetime(2000 + year % 100, month, day, hour, minute, second)
    except ValueError:
        return ()
    if fields.get("utc") is not None:
        return (time.replace(tzinfo=UTC).timestamp(),)
    return tuple(sorted({time.replace(fold=fold).timestamp() for fold in (0, 1)}))
