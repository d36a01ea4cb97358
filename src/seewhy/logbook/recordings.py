"""Planning what to read: each camera's recordings by the clock, less the times that were watched already."""

import hashlib
import re
import time
from bisect import bisect, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from seewhy.logbook.sources import FoundFile
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.watched import JOINT_SECONDS, Span
from seewhy.logbook.times import DAY, HOUR
from seewhy.media.skimming import duration, recorded_at
from seewhy.media.video import read_frames
from seewhy.runtime.errors import BadFile, log, report_skipped

#: A part of a recording is worth reading from this many seconds.
_LEAST_SECONDS = 0.5
#: A file that cannot be read is still being written if it is younger than this many seconds.
_GROWING_SECONDS = 60
#: A fingerprint is taken of this many bytes at each end of a file.
_END_BYTES = 1 << 16
#: A container's date before this time, in 1970, comes from a clock that was never set.
_EARLIEST_DATE = 365 * DAY
#: In the repeated hour, a file's own date decides if it lies within this many seconds of one of its two
#: times.
_NEAR_SECONDS = HOUR / 4


class Piece(NamedTuple):
    """The part of a recording between two times."""

    recording: Recording
    start: float
    end: float


@dataclass(frozen=True)
class Stretch:
    """Pieces of one camera that follow each other, and are tracked as one video."""

    camera: str
    pieces: list[Piece]

    @property
    def start(self) -> float:
        """When the first piece begins."""
        return self.pieces[0].start

    @property
    def end(self) -> float:
        """When the last piece ends."""
        return self.pieces[-1].end


def is_growing(path: Path) -> bool:
    """Whether a file has been written to so lately that its recorder may still be at it."""
    with suppress(OSError):
        return abs(time.time() - path.stat().st_mtime) < _GROWING_SECONDS
    return False


class _NoClock(BadFile):
    """A recording that does not say when it began."""


class Planner:
    """Plans what is to be read of one camera's files, and notes the new ones in the store.

    With a `clock`, the files lie end to end from that time. A `rate` replaces their own frames a second.
    """

    def __init__(
        self, store: VisitStore, camera: StoredCamera, clock: float | None, rate: float | None
    ) -> None:
        self._store = store
        self._camera = camera
        self._clock = clock  # the start of the next file
        self._rate = rate
        self._pieces: list[Piece] = []
        self._timed_by: Counter[str] = Counter()
        with store.reading() as tables:
            self._taken = tables.watched.spans(camera.id)  # sorted, and growing with the plan

    def plan(self, files: Sequence[FoundFile]) -> list[Stretch]:
        """The stretches of these files that have not been watched, in order. Bad files are named."""
        for file in sorted(files, key=self._order):
            try:
                recording = self._add(file)
            except BadFile as error:
                if is_growing(file.path) and not isinstance(error, _NoClock):
                    log.info("%s: is still being written, and is left for the next run", file.path)
                else:
                    report_skipped(error)
                continue
            if self._clock is not None:
                self._clock = recording.end
        for source, count in self._timed_by.items():
            noun = "recording" if count == 1 else "recordings"
            log.info("%s: %d new %s, timed by %s", self._camera.name, count, noun, source)
        return _stretches(self._camera.name, sorted(self._pieces, key=lambda piece: piece.start))

    def _order(self, file: FoundFile) -> tuple[tuple[float, ...], list[str]]:
        """By the time in the name, unless a clock overrides that; and then so that 10.mp4 follows 9.mp4."""
        named_time = file.parsed.times[:1] if self._clock is None else ()
        parts = re.split(r"(\d+)", str(file.path))
        return named_time, [part.zfill(20) if part.isdecimal() else part for part in parts]

    def _add(self, file: FoundFile) -> Recording:
        """Plan whatever is new in one file. Returns its recording, which may be an old one."""
        try:
            status = file.path.stat()
        except OSError as error:
            raise BadFile(file.path, error.strerror or "cannot be read") from error
        size = status.st_size
        modified = status.st_mtime_ns
        with self._store.reading() as tables:
            known = tables.recordings.at_path(self._camera.id, file.path)
        if known and known.is_done and known.size == size and known.modified == modified:
            return known
        fingerprint = _fingerprint(file.path, size)
        original = self._read_under_another_name(file, fingerprint, modified)
        if original is not None:
            return original

        seconds = _length(file.path, self._rate)
        if self._clock is not None:
            start = self._clock
            timed_by = "--clock"
        elif file.parsed.times:
            start = self._named_start(file, seconds, known)
            timed_by = file.parsed.source
        else:
            start = _container_start(file.path)
            timed_by = "the containers"
        recording = Recording(self._camera.id, file.path, size, modified, fingerprint, start, start + seconds)
        pieces = list(_unwatched(recording, self._taken))
        for piece in pieces:
            insort(self._taken, (piece.start, piece.end))
        self._pieces += pieces
        self._timed_by[timed_by] += 1
        with self._store.writing() as tables:
            tables.recordings.put(replace(recording, is_done=not pieces))
        return recording

    def _read_under_another_name(self, file: FoundFile, fingerprint: str, modified: int) -> Recording | None:
        """The recording of which a file is a renamed or an untimed copy. The store follows a renamed one."""
        with self._store.writing() as tables:
            for original in tables.recordings.done_with_fingerprint(fingerprint):
                if original.path == file.path or not original.path.exists():
                    tables.recordings.move(original, file.path, modified)
                    return original
                if not file.parsed.times:  # a copy with a time of its own goes by that
                    return original
        return None

    def _named_start(self, file: FoundFile, seconds: float, known: Recording | None) -> float:
        """The time in a file's name. In the hour that the clocks repeat, that may mean either of two.

        Then the file's own dates decide. Failing those, it is the first that is not taken yet.
        """
        times = file.parsed.times
        if len(times) == 1:
            return times[0]
        hints = [
            known.start if known else None,
            _container_date(file.path),
            file.path.stat().st_mtime - seconds,
        ]
        for hint in hints:
            for start in times:
                if hint is not None and abs(start - hint) < _NEAR_SECONDS:
                    return start
        free = [start for start in times if not _is_within(start + seconds / 2, self._taken)]
        return free[0] if free else times[0]


def _container_date(path: Path) -> float | None:
    try:
        return datetime.fromisoformat(recorded_at(path) or "").timestamp()
    except (ValueError, OverflowError):
        return None


def _container_start(path: Path) -> float:
    start = _container_date(path)
    if start is None or start < _EARLIEST_DATE:
        raise _NoClock(path, "has no time in its name or its container; give its start with --clock TIME")
    return start


def _is_within(moment: float, spans: Sequence[Span]) -> bool:
    """Whether one of some sorted spans holds a moment."""
    place = bisect(spans, (moment, moment))
    if not place:
        return False
    _, end = spans[place - 1]
    return end > moment


def _unwatched(recording: Recording, taken: Sequence[Span]) -> Iterator[Piece]:
    """The pieces of a recording that lie outside some sorted spans."""
    first = max(0, bisect(taken, (recording.start, recording.start)) - 1)
    stop = bisect(taken, (recording.end, 0))
    start = recording.start
    for taken_start, taken_end in [*taken[first:stop], (recording.end, recording.end)]:
        end = min(taken_start, recording.end)
        if end - start >= _LEAST_SECONDS:
            yield Piece(recording, start, end)
        start = max(start, taken_end)


def _stretches(camera: str, pieces: Sequence[Piece]) -> list[Stretch]:
    """Join sorted pieces.

    A stretch ends at a gap and with each hour, so that workers can share an archive.
    """
    stretches: list[Stretch] = []
    for piece in pieces:
        last = stretches[-1].pieces[-1] if stretches else None
        if last and piece.start - last.end <= JOINT_SECONDS and piece.start // HOUR == last.start // HOUR:
            stretches[-1].pieces.append(piece)
        else:
            stretches.append(Stretch(camera, [piece]))
    return stretches


def _length(path: Path, rate: float | None) -> float:
    """A video's seconds.

    One that does not declare them, or whose clock is replaced, is read to learn them.
    """
    declared = duration(path) if rate is None else 0
    if declared:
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
