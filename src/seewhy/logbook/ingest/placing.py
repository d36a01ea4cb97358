"""Giving a source's recordings their times and their cameras, and moving those for which that has changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from shlex import quote

from seewhy.logbook.ingest.grouping import CameraFiles, group_series
from seewhy.logbook.ingest.patterns import NamePattern, read_path
from seewhy.logbook.ingest.series import NamedFile, doubt, telling_pattern
from seewhy.logbook.ingest.sources import valid_text
from seewhy.logbook.ingest.timing import end_to_end, start_of
from seewhy.logbook.moving import merge_cameras, move_recordings
from seewhy.logbook.spans import Span, intersection, total, union
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.zones import zone_named
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped

#: New files are judged together with this many of the latest of their series.
_LATEST_FILES = 100
#: A file stays where it is unless its time changes by more than this many seconds.
_LEAST_SHIFT = 0.5


class Namer:
    """Reads the paths of one source's files, and the times in them, by the source's settings."""

    def __init__(self, source: StoredSource) -> None:
        self.folder = source.folder
        self._is_one_file = self.folder != Path(source.address)
        self._pattern = None if source.pattern is None else NamePattern(source.pattern)
        self.zone = zone_named(source.timezone)

    def named(self, recording: Recording) -> NamedFile:
        """A recording with its series, and what its path says. One file with no time is named by itself."""
        name = read_path(recording.path, self.folder, self._pattern)
        if self._is_one_file and name.time is None and name.day is None:
            name.add_name(recording.path.stem)
        return NamedFile(replace(recording, series=valid_text(name.series)), name)


class Placing:
    """One decision on where some of a source's recordings belong.

    `source` has the settings that are to hold. Where they differ from the stored ones, all its files are
    placed anew. Pictures are compared first, and then everything is stored in one transaction.
    """

    def __init__(self, store: VisitStore, source: StoredSource, rate: float | None) -> None:
        self._store = store
        self._source = source
        self._rate = rate
        self._namer = Namer(source)
        self._doubts: dict[str, list[Recording]] = defaultdict(list)
        self._timed_by: Counter[str] = Counter()
        with store.reading() as tables:
            self._before = tables.sources.get(source.id)

    def place(self, recordings: Sequence[Recording]) -> None:
        """Place some stored recordings of the source. Those in doubt are named, and stay unplaced."""
        source = self._source
        if source != self._before:
            with self._store.reading() as tables:
                recordings = tables.recordings.of_source(source.id)
        elif not recordings:
            return
        series = self._timed_series(recordings)
        if source.name is None and source.clock is None:
            pattern = self._drop_doubtful(series)
            if pattern is not None:
                log.info(
                    "%s: holds several cameras, which --pattern %s tells apart",
                    source.address,
                    quote(pattern),
                )
                Placing(self._store, replace(source, pattern=pattern), self._rate).place(recordings)
                return
        cameras = self._cameras(series)
        with self._store.writing() as tables:
            self._save(tables, {recording.id: recording for recording in recordings}, cameras)
        self._report()

    def _timed_series(self, recordings: Iterable[Recording]) -> dict[str, list[NamedFile]]:
        """The recordings by series, each with its start, unless a clock gives that later."""
        source = self._source
        settings = [(each.pattern, each.timezone, each.clock) for each in (source, self._before)]
        series: dict[str, list[NamedFile]] = defaultdict(list)
        for stored in sorted(recordings, key=lambda each: each.path):
            recording, name = self._namer.named(stored)
            keeps_its_time = recording.camera is not None and (
                settings[0] == settings[1] or name.time is None
            )
            if source.clock is not None:
                self._timed_by["--clock"] += recording.camera is None
            elif not keeps_its_time:
                others = (file.recording for file in series[recording.series])
                try:
                    recording = self._timed(NamedFile(recording, name), others)
                except BadFile as error:
                    if recording.held:  # one that cannot be read is named for that
                        self._doubts[error.cause].append(recording)
                    continue
            series[recording.series].append(NamedFile(recording, name))
        return {key: files for key, files in series.items() if files}

    def _timed(self, file: NamedFile, others: Iterable[Recording]) -> Recording:
        recording, name = file
        original = self._original(recording) if name.time is None else None
        if original is not None:
            return replace(recording, start=original.start)
        start = start_of(recording, name, self._namer.zone, self._namer.folder, others)
        self._timed_by[start.timed_by] += recording.camera is None and bool(recording.held)
        return replace(recording, start=start.seconds)

    def _original(self, copy: Recording) -> Recording | None:
        """A recording of the same content that has its place already."""
        with self._store.reading() as tables:
            alike = tables.recordings.with_fingerprint(copy.fingerprint)
        return next(
            (each for each in alike if each.camera is not None and each.id != copy.id and each.held), None
        )

    def _drop_doubtful(self, series: dict[str, list[NamedFile]]) -> str | None:
        """Take out the new files of each series that may be several cameras'.

        If a pattern surely tells such cameras apart and the source has none yet, that is returned instead.
        """
        is_renamed = self._source.name != self._before.name
        for key, files in list(series.items()):
            new = [file for file in files if file.recording.camera is None]
            if not (new or is_renamed) or not any(file.name.variables for file in files):
                continue
            judged = [file for file in files + self._neighbours(key, files) if file.recording.held]
            if not judged:
                continue
            pattern = telling_pattern(judged, self._rate, only_new=not is_renamed)
            if pattern is not None and self._source.pattern is None:
                return pattern
            cause = doubt(judged)
            if pattern is not None:
                cause = f"is of several cameras; give their own folder, with --pattern {quote(pattern)}"
            if cause is not None and new:
                self._doubts[cause] += [file.recording for file in new]
                series[key] = [file for file in files if file.recording.camera is not None]
                if not series[key]:
                    del series[key]
        return None

    def _neighbours(self, key: str, files: Sequence[NamedFile]) -> list[NamedFile]:
        """The other stored files of a series: the latest, and those of the same time as these."""
        with self._store.reading() as tables:
            stored = tables.recordings.of_series(key, _LATEST_FILES)
            if stored and stored[0].camera is not None:
                start = min(file.recording.start for file in files)
                end = max(file.recording.end for file in files)
                stored += tables.recordings.during(stored[0].camera, start, end)
        own = {file.recording.id for file in files}
        others = {each.id: each for each in stored if each.series == key and each.id not in own}
        return [self._namer.named(each) for each in others.values() if each.source == self._source.id]

    def _cameras(self, series: dict[str, list[NamedFile]]) -> list[CameraFiles]:
        """The series by camera. A known one stays with its camera, unless there is a new pattern."""
        source = self._source
        if source.name is not None:
            camera = CameraFiles(list(series.values()), source.camera, source.name)
            self._check_one_camera(camera)
            return [camera] if series else []

        is_renewed = source.pattern != self._before.pattern
        cameras: dict[int, CameraFiles] = {}
        new = []
        for key, files in series.items():
            camera_id = None if is_renewed else self._known_camera(key, files)
            if camera_id is not None:
                cameras.setdefault(camera_id, CameraFiles([], camera_id)).series.append(files)
            elif any(file.recording.held for file in files):
                new.append(files)
        if not new:
            return list(cameras.values())

        placed_now = {file.recording.id for files in series.values() for file in files}
        with self._store.reading() as tables:
            earlier = [each for each in tables.recordings.of_source(source.id) if each.id not in placed_now]
        for recording in earlier:
            if recording.camera is not None:
                known = cameras.setdefault(recording.camera, CameraFiles([], recording.camera))
                known.series.append([self._namer.named(recording)])
        return group_series(self._store, new, list(cameras.values()), self._rate)

    def _known_camera(self, key: str, files: Sequence[NamedFile]) -> int | None:
        """The camera of a series that the ledger has, or of which it has a copy."""
        with self._store.reading() as tables:
            known = [file.recording for file in files] + tables.recordings.of_series(key, 1)
        for recording in known:
            if recording.camera is not None:
                return recording.camera
        for copy, _ in files:
            original = self._original(copy)
            if original is not None and abs(original.start - copy.start) <= JOINT_SECONDS:
                return original.camera
        return None

    def _check_one_camera(self, camera: CameraFiles) -> None:
        """Refuse to make one camera of several that were watched at the same time."""
        read: dict[int, list[Span]] = defaultdict(list)
        for recording, _ in camera.files:
            if recording.camera is not None:
                read[recording.camera] += recording.read_times
        for first, second in combinations(read, 2):
            if total(intersection(union(read[first]), union(read[second]))) > JOINT_SECONDS:
                with self._store.reading() as tables:
                    names = " and ".join(tables.cameras.get(each).name for each in (first, second))
                raise SeewhyError(
                    f"{self._source.address}: holds the cameras {names}, and {camera.name}= is one camera; "
                    "leave it out, or merge them first with `people cameras --merge`"
                )

    def _save(
        self, tables: Tables, stored: dict[int | None, Recording], cameras: Sequence[CameraFiles]
    ) -> None:
        source = self._source
        # A camera all of whose files are placed anew may go on under another name, with its marks.
        counts = Counter(each.camera for each in stored.values() if each.camera is not None)
        spare = {camera for camera in counts if counts[camera] == tables.recordings.count_of_camera(camera)}
        for camera in cameras:
            named = tables.cameras.find(camera.name)
            if camera.camera is None and named is not None:
                camera.camera = named.id
        spare -= {camera.camera for camera in cameras}

        placed: dict[int | None, Recording] = {}
        for camera in sorted(cameras, key=_seconds_read, reverse=True):
            files = [file.recording for file in camera.files if file.recording.id in stored]
            if camera.camera is None:
                camera.camera = _renamed_or_added(tables, camera.name, files, spare)
            if source.name is not None:
                source = replace(source, camera=camera.camera)
            placed |= {each.id: replace(each, camera=camera.camera) for each in files}
        tables.sources.save(source)
        if source.clock is not None:
            placed = _by_clock(tables, placed, source.clock, stored)

        changes = []
        for number, after in placed.items():
            before = stored[number]
            if before.camera is None:
                after = replace(after, why=None, is_done=False) if after.held else after
            elif abs(after.start - before.start) <= _LEAST_SHIFT:
                after = replace(after, start=before.start)
            if after != before:
                changes.append((before, after))
        move_recordings(tables, changes)
        heirs = {before.camera: after.camera for before, after in changes}
        for camera_id in spare:
            heir = heirs.get(camera_id)
            is_empty = not tables.recordings.count_of_camera(camera_id) and not tables.watched.extent(
                camera_id
            )
            if heir is not None and is_empty:
                merge_cameras(tables, tables.cameras.get(camera_id), tables.cameras.get(heir))
        for cause, recordings in self._doubts.items():
            for recording in recordings:
                tables.recordings.put(replace(stored[recording.id], why=cause, is_done=True))

    def _report(self) -> None:
        for timed_by, count in (+self._timed_by).items():
            noun = "recording" if count == 1 else "recordings"
            log.info("%s: %d new %s, timed by %s", self._source.address, count, noun, timed_by)
        for cause, (first, *more) in self._doubts.items():
            report_skipped(BadFile(f"{first.path} and {len(more)} more" if more else first.path, cause))


def _seconds_read(camera: CameraFiles) -> float:
    return sum(total(file.recording.read) for file in camera.files)


def _renamed_or_added(tables: Tables, name: str, recordings: Iterable[Recording], spare: set[int]) -> int:
    """A camera of this name for some recordings: one of the `spare` ones that they had, or else a new one."""
    for recording in recordings:
        if recording.camera in spare:
            spare.remove(recording.camera)
            log.info("%s: is now called %s", tables.cameras.get(recording.camera).name, name)
            tables.cameras.rename(recording.camera, name)
            return recording.camera
    log.info("%s: is a new camera", name)
    return tables.cameras.add(name).id


def _by_clock(
    tables: Tables, placed: dict[int | None, Recording], clock: float, stored: dict[int | None, Recording]
) -> dict[int | None, Recording]:
    """Lay each camera's files end to end, with those that it has from any source of the same clock.

    Those are added to `stored`.
    """
    laid: dict[int | None, Recording] = {}
    for camera in {recording.camera for recording in placed.values()}:
        assert camera is not None
        sources = {each.id for each in tables.sources.of_camera(camera) if each.clock == clock}
        others = {each.id: each for each in tables.recordings.of_camera(camera) if each.source in sources}
        stored |= others | {number: stored[number] for number in placed}
        files = [each for each in (others | placed).values() if each.camera == camera]
        laid |= {each.id: each for each in end_to_end(files, clock)}
    return laid
