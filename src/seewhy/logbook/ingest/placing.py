"""Deciding on the times and the cameras of a source's recordings, or naming what is in doubt."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from shlex import quote

from seewhy.logbook.ingest.assigning import assign_cameras
from seewhy.logbook.ingest.path_reader import NamedFile, PathReader
from seewhy.logbook.ingest.series import counter_pattern, doubt, telling_pattern
from seewhy.logbook.ingest.storing import store_places
from seewhy.logbook.ingest.timing import start_of
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.runtime.errors import BadFile, log, report_skipped

#: New files are judged together with this many of the latest of their series.
_LATEST_FILES = 100


class Placing:
    """One decision on where some of a source's recordings belong.

    `source` has the settings that are to hold. Where they differ from the stored ones, all its files are
    placed anew. With `is_by_clock`, they lie end to end from its clock.

    Pictures are compared first, and then everything is stored in one transaction.
    """

    def __init__(
        self, store: VisitStore, source: StoredSource, is_by_clock: bool, rate: float | None
    ) -> None:
        self._store = store
        self._source = source
        self._is_by_clock = is_by_clock
        self._rate = rate
        self._reader = PathReader(source)
        self._doubts: dict[str, list[Recording]] = defaultdict(list)
        self._zones: dict[str, tzinfo | None] = {}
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
        if not self._is_by_clock:
            pattern = self._drop_doubtful(series)
            if pattern is not None:
                log.info("%s: its names are read by the pattern %s", source.address, quote(pattern))
                Placing(self._store, replace(source, pattern=pattern), False, self._rate).place(recordings)
                return
        cameras = assign_cameras(self._store, source, series, self._rate)
        with self._store.writing() as tables:
            store_places(tables, source, recordings, cameras, self._is_by_clock)
            for cause, doubtful in self._doubts.items():
                for recording in doubtful:
                    tables.recordings.put(replace(recording, why=cause, is_done=True))
        self._report()

    def _timed_series(self, recordings: Iterable[Recording]) -> dict[str, list[NamedFile]]:
        """The recordings by series, each with its start, unless a clock gives that later."""
        source = self._source
        is_retimed = replace(source, name=self._before.name, camera=self._before.camera) != self._before
        series: dict[str, list[NamedFile]] = defaultdict(list)
        for stored in sorted(recordings, key=lambda each: each.path):
            recording, name = self._reader.named(stored)
            needs_time = recording.camera is None or (is_retimed and name.time is not None)
            if self._is_by_clock:
                self._timed_by["--clock"] += recording.camera is None
            elif needs_time:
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
        if name.time is None:
            with self._store.reading() as tables:
                original = tables.recordings.original_of(recording)
            if original is not None:
                return replace(recording, start=original.start)
        start = start_of(recording, name, self._zone_of(recording.series), self._reader.folder, others)
        self._timed_by[start.timed_by] += recording.camera is None and bool(recording.held)
        return replace(recording, start=start.seconds)

    def _zone_of(self, series: str) -> tzinfo | None:
        """The zone of a series' camera, unless the series is new or the source's zone is being changed."""
        if series not in self._zones:
            self._zones[series] = self._reader.zone
            with self._store.reading() as tables:
                for latest in tables.recordings.of_series(series, 1):
                    if latest.camera is not None and self._source.timezone == self._before.timezone:
                        self._zones[series] = tables.cameras.get(latest.camera).zone
        return self._zones[series]

    def _drop_doubtful(self, series: dict[str, list[NamedFile]]) -> str | None:
        """Take out the new files of each series that may be several cameras'.

        If a pattern surely tells such cameras apart and the source has none yet, that is returned instead.
        """
        is_renamed = self._source.name != self._before.name
        for key, files in list(series.items()):
            new = [file for file in files if file.recording.camera is None]
            has_offset = any(file.name.time and file.name.time.utcoffset() for file in files)
            if not (new or is_renamed) or not (has_offset or any(file.name.variables for file in files)):
                continue
            judged = [file for file in files + self._neighbours(key, files) if file.recording.held]
            if not judged:
                continue
            is_one_camera = self._source.name is not None
            pattern = counter_pattern(judged)
            if pattern is None and not is_one_camera:
                pattern = telling_pattern(judged, self._rate, only_new=not is_renamed)
            if pattern is not None and self._source.pattern is None:
                return pattern
            cause = None if is_one_camera else doubt(judged)
            if pattern is not None:
                cause = f"needs a pattern of its own; give its folder alone, with --pattern {quote(pattern)}"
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
        return [self._reader.named(each) for each in others.values() if each.source == self._source.id]

    def _report(self) -> None:
        for timed_by, count in (+self._timed_by).items():
            noun = "recording" if count == 1 else "recordings"
            log.info("%s: %d new %s, timed by %s", self._source.address, count, noun, timed_by)
        for cause, (first, *more) in self._doubts.items():
            report_skipped(BadFile(f"{first.path} and {len(more)} more" if more else first.path, cause))
