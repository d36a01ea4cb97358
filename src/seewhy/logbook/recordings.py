"""What there is to read: each camera's recordings by the clock, less the times that were watched already."""

import hashlib
import os
import re
import sqlite3
import time
from bisect import bisect, insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from seewhy.logbook.database import LogbookFile, camera_id
from seewhy.logbook.names import Named, read_name
from seewhy.media.finding import find_files, is_video
from seewhy.media.live import live_source
from seewhy.media.scenes import duration, recorded_at
from seewhy.media.video import read_frames
from seewhy.runtime.database import decode_path, encode_path
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped

#: Footage that begins within so many seconds of other footage's end goes on from it. Names round to seconds.
JOINT_SECONDS = 2
_LEAST_SECONDS = 0.5  # of a recording, that are worth reading
_GROWING_SECONDS = 60  # a file that cannot be read, and is younger than this, is still being written
_END_BYTES = 1 << 16
_HOUR = 3600


class Given(NamedTuple):
    """A SOURCE of the command line, and the camera's name if one stood before it."""

    name: str | None
    address: str

    @classmethod
    def parse(cls, source: str | os.PathLike[str]) -> "Given":
        text = os.fspath(source)
        named = re.fullmatch(r"(\w[^=/\\:?]*)=(.+)", text, re.DOTALL)
        if named and not os.path.lexists(text):
            return cls(_printable(named[1].strip()), named[2])
        return cls(None, text)

    def checked(self) -> "Given":
        if not live_source(self.address) and not Path(self.address).exists():
            raise SeewhyError(f"{self.address}: no such file or folder; name a video or a recorder's folder")
        return self


@dataclass(frozen=True)
class Recording:
    camera: str
    path: Path
    size: int
    modified: int
    fingerprint: str
    start: float
    end: float


class Piece(NamedTuple):
    """The part of a recording between two times of the clock."""

    recording: Recording
    start: float
    end: float


#: Pieces of one camera that follow each other, and are tracked as one video.
Stretch = Sequence[Piece]


def plan(
    file: LogbookFile, sources: Sequence[Given], clock: float | None, rate: float | None
) -> list[Stretch]:
    """With a `clock`, each camera's files lie end to end from that time.

    New files are noted in the logbook.
    """
    stretches = list[Stretch]()
    sources_of_time = Counter[tuple[str, str]]()
    for camera, files in _by_camera(sources).items():
        with file.transaction(write=True) as sql:
            number = camera_id(sql, camera, make=True)
            taken = sql.execute(
                "SELECT start, end FROM watched WHERE camera = ? ORDER BY start", (number,)
            ).fetchall()
        due = clock
        pieces = list[Piece]()
        for path, named in sorted(
            files, key=lambda each: (each[1].times[:1] * (clock is None), _in_order(each[0]))
        ):
            try:
                recording, source = _recording(file, number, camera, path, named, due, taken, rate)
            except BadFile as error:
                if is_growing(path) and not isinstance(error, _NoClock):
                    log.info("%s: is still being written, and is left for the next run", path)
                else:
                    report_skipped(error)
                continue
            due = due and recording.end
            if source:
                sources_of_time[camera, source] += 1
                pieces += (own := list(_unwatched(recording, taken)))
                for each in own:
                    insort(taken, (each.start, each.end))
                _note(file, number, recording, is_done=not own)
        stretches += _stretches(sorted(pieces, key=lambda each: each.start))
    for (camera, source), count in sources_of_time.items():
        log.info("%s: %d new recording%s, timed by %s", camera, count, "s" * (count > 1), source)
    return stretches


def _by_camera(sources: Sequence[Given]) -> dict[str, list[tuple[Path, Named]]]:
    cameras = defaultdict(list)
    for name, address in map(Given.checked, sources):
        root = Path(os.path.abspath(address))  # noqa: PTH100 (a link keeps its own name)
        paths = list(filter(is_video, find_files(root))) if root.is_dir() else [root]
        files = [(path, read_name(PurePosixPath(path.as_posix()))) for path in paths]
        found = [_camera_of(path, named, root) for path, named in files]
        for each, own in zip(files, found, strict=True):
            cameras[own if name is None else name if len(set(found)) == 1 else f"{name} {own}"].append(each)
    return cameras


def _camera_of(path: Path, named: Named, root: Path) -> str:
    """By the folders within the source and the file's name; or else by the nearest folder that is no date."""
    inside = named.folders[len(root.parts) :] if root != path else ()
    parts = [*inside, *[named.camera] * (bool(named.camera) and named.camera not in inside)]
    outside = named.folders[-1] if named.folders and (named.times or root != path) else path.stem
    return _printable(" ".join(parts) or outside)


class _NoClock(BadFile):
    pass


def _recording(
    file: LogbookFile,
    number: int,
    camera: str,
    path: Path,
    named: Named,
    clock: float | None,
    taken: Sequence[tuple[float, float]],
    rate: float | None,
) -> tuple[Recording, str | None]:
    """With what gave its time, or None if the logbook is done with it."""
    try:
        size = (status := path.stat()).st_size
        modified = status.st_mtime_ns
    except OSError as error:
        raise BadFile(path, error.strerror or "cannot be read") from error
    columns = "fingerprint, start, end, is_done AND (size, modified) = (?, ?)"
    key = (encode_path(str(path)), number)
    with file.transaction() as sql:
        known = sql.execute(
            f"SELECT {columns} FROM recordings WHERE (path, camera) = (?, ?)", (size, modified, *key)
        ).fetchone()
    if known and known[3]:
        return Recording(camera, path, size, modified, known[0], known[1], known[2]), None
    recording = Recording(camera, path, size, modified, _fingerprint(path, size), 0, 0)
    with file.transaction(write=True) as sql:
        if earlier := _read_before(sql, recording, is_timed=bool(named.times)):
            return replace(recording, start=earlier[0], end=earlier[1]), None
    seconds = _seconds(path, rate)
    start, source = (
        (clock, "--clock") if clock is not None else _start(path, named, seconds, taken, known and known[1])
    )
    return replace(recording, start=start, end=start + seconds), source


def _read_before(sql: sqlite3.Connection, recording: Recording, is_timed: bool) -> tuple[float, float] | None:
    """The times of a file that was read under another name, which the logbook now follows."""
    statement = "SELECT rowid, path, start, end FROM recordings WHERE fingerprint = ? AND is_done"
    for row, old, start, end in sql.execute(statement, (recording.fingerprint,)).fetchall():
        if decode_path(old) == str(recording.path) or not Path(decode_path(old)).exists():
            values = encode_path(str(recording.path)), recording.modified, row
            sql.execute("UPDATE OR REPLACE recordings SET path = ?, modified = ? WHERE rowid = ?", values)
            return start, end
        if not is_timed:  # a copy with a time of its own goes by that
            return start, end
    return None


def _start(
    path: Path, named: Named, seconds: float, taken: Sequence[tuple[float, float]], before: float | None
) -> tuple[float, str]:
    recorded = None
    with suppress(ValueError, OverflowError):
        recorded = (
            datetime.fromisoformat(recorded_at(path) or "").timestamp() if len(named.times) != 1 else None
        )
    if not named.times:
        if recorded is None or recorded < _HOUR * 24 * 365:  # 1970 is a clock that was never set
            raise _NoClock(path, "has no time in its name or its container; give its start with --clock TIME")
        return recorded, "the containers"
    # In the hour that the clocks repeat, the file's own dates decide. Failing those, the first is filled
    # first.
    for hint in filter(None, (before, recorded, path.stat().st_mtime - seconds)):
        if abs((nearest := min(named.times, key=lambda each: abs(each - hint))) - hint) < _HOUR / 4:
            return nearest, named.source
    free = (each for each in named.times if not _is_in(each + seconds / 2, taken))
    return next(free, named.times[0]), named.source


def _is_in(moment: float, times: Sequence[tuple[float, float]]) -> bool:
    place = bisect(times, (moment, moment))
    return bool(place) and times[place - 1][1] > moment


def _unwatched(recording: Recording, taken: Sequence[tuple[float, float]]) -> Iterator[Piece]:
    start = recording.start
    overlapping = taken[max(0, bisect(taken, (start, start)) - 1) : bisect(taken, (recording.end, 0))]
    for begin, end in [*overlapping, (recording.end, recording.end)]:
        if min(begin, recording.end) - start >= _LEAST_SECONDS:
            yield Piece(recording, start, min(begin, recording.end))
        start = max(start, end)


def _stretches(pieces: Sequence[Piece]) -> list[Stretch]:
    """They end at gaps, and with each hour of the clock, so that workers can share an archive."""
    stretches: list[list[Piece]] = []
    for piece in pieces:
        last = stretches[-1][-1] if stretches else None
        if last and piece.start - last.end <= JOINT_SECONDS and piece.start // _HOUR == last.start // _HOUR:
            stretches[-1].append(piece)
        else:
            stretches.append([piece])
    return list(stretches)


def _note(file: LogbookFile, camera: int, recording: Recording, is_done: bool) -> None:
    _, path, *facts = vars(recording).values()
    with file.transaction(write=True) as sql:
        sql.execute(
            "REPLACE INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (camera, encode_path(str(path)), *facts, is_done),
        )


def _seconds(path: Path, rate: float | None) -> float:
    """A file that does not declare its length, or whose clock is replaced, is read to learn it."""
    if rate is None and (declared := duration(path)):
        return declared
    times = [frame.time for frame in read_frames(path, rate=rate)]
    return times[-1] * len(times) / max(1, len(times) - 1)


def _fingerprint(path: Path, size: int) -> str:
    try:
        with path.open("rb") as stream:
            head = stream.read(_END_BYTES)
            stream.seek(max(0, size - _END_BYTES))
            return hashlib.sha256(b"%d" % size + head + stream.read(_END_BYTES)).hexdigest()
    except OSError as error:
        raise BadFile(path, error.strerror or "cannot be read") from error


def is_growing(path: Path) -> bool:
    with suppress(OSError):
        return abs(time.time() - path.stat().st_mtime) < _GROWING_SECONDS
    return False


def _in_order(path: Path) -> list[str]:
    """So that 10.mp4 comes after 9.mp4."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
