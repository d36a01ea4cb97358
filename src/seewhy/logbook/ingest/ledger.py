"""Bringing the ledger up to date with one source, and what it says of each file."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seewhy.logbook.cameras import RunOptions
from seewhy.logbook.ingest.path_reader import PathReader
from seewhy.logbook.ingest.patterns import NamePattern
from seewhy.logbook.ingest.placing import Placing
from seewhy.logbook.ingest.sources import CLOSED_FORMATS, CameraSource
from seewhy.logbook.ingest.survey import Finding, changed_files, credit_watched, former_source, survey
from seewhy.logbook.ingest.timing import start_of
from seewhy.logbook.moving import move_recordings
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.times import seconds_of
from seewhy.logbook.zones import zone_named
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.progress import progress

#: A file that was written to within this many seconds may still be growing.
_GROWING_SECONDS = 60
#: The rows of this many files are stored in one transaction.
_FILES_AT_ONCE = 200


def update_ledger(
    store: VisitStore,
    given: CameraSource,
    options: RunOptions,
    changed: Collection[Path] | None,
    passed_over: Collection[Path],
) -> int:
    """Enter and place a source's files: all, or those that have `changed`. Returns the source's id.

    `passed_over` are other sources of this run that lie within it, and have their files to themselves.
    """
    paths = [path for path in given.recordings(changed) if not any(map(path.is_relative_to, passed_over))]
    if changed is None and not paths:
        raise BadFile(given.address, "holds no videos")
    stored = _stored_source(store, given, paths)
    source = _with_options(stored, given, options)
    if source.pattern != stored.pattern and source.pattern is not None:
        _check_pattern(source, paths)
    if changed is None:
        paths = changed_files(store, stored, paths)

    faults: dict[int | None, str] = {}
    recordings = []
    found = []
    for path in progress(paths, "measuring"):
        found.append(survey(store, path, options.rate))
        if len(found) == _FILES_AT_ONCE or path == paths[-1]:
            recordings += _enter(store, stored, found, faults)
            found.clear()
    is_by_clock = options.clock is not None
    if is_by_clock and source.clock != stored.clock:
        _retire_if_all_gone(store, stored)
    # By a clock, a file that has grown moves those after it.
    unplaced = [each for each in recordings if each.camera is None or is_by_clock]
    Placing(store, source, is_by_clock, options.rate).place(unplaced)
    for number, cause in faults.items():
        with store.writing() as tables:
            recording = tables.recordings.get(number)
            if recording is not None:
                note_fault(tables, recording, cause)
    return source.id


def note_fault(tables: Tables, recording: Recording, why: str) -> None:
    """Store why a file cannot be read whole, and name it unless it was named before.

    A file that is still being written has no fault yet, and is looked at again.
    """
    if recording.path.suffix.lower() not in CLOSED_FORMATS and _is_growing(tables, recording):
        log.info("%s: is still being written, and is finished later", recording.path)
        tables.recordings.put(recording.to_be_measured())
        return
    tables.recordings.put(replace(recording, why=why, is_done=recording.is_done or not recording.held))
    if recording.why is None:
        report_skipped(BadFile(recording.path, why))


def _is_growing(tables: Tables, recording: Recording) -> bool:
    """Whether a recorder may still be at a file: it was written just now, and no later one has begun."""
    with suppress(OSError):
        if abs(time.time() - recording.path.stat().st_mtime) < _GROWING_SECONDS:
            latest = [] if recording.camera is None else tables.recordings.latest(recording.camera, 1)
            return not latest or latest[0].start <= recording.start + JOINT_SECONDS
    return False


def _stored_source(store: VisitStore, given: CameraSource, paths: Sequence[Path]) -> StoredSource:
    """The source's row. A new one takes over what was said of the folder that its files come from."""
    address = str(given.path)
    with store.reading() as tables:
        source = tables.sources.at(address)
    if source is not None:
        return source
    former = former_source(store, paths)
    with store.writing() as tables:
        source = tables.sources.add(address)
        if former is None:
            camera = tables.cameras.find(given.name or "")
            source = replace(source, timezone=camera.timezone if camera else tables.settings.timezone())
        else:
            source = replace(source, pattern=former.pattern, timezone=former.timezone)
            if not Path(former.address).exists():  # it has moved
                source = replace(former, id=source.id, address=address)
        tables.sources.save(source)
        tables.recordings.adopt(source)
    return source


def _with_options(source: StoredSource, given: CameraSource, options: RunOptions) -> StoredSource:
    """A source with what this run says of it. A pattern takes the place of a clock."""
    if given.name != source.name:
        source = replace(source, name=given.name, camera=None)
    if options.timezone is not None:
        source = replace(source, timezone=options.timezone)
    if options.pattern is not None:
        source = replace(source, pattern=options.pattern or None, clock=None)
    if options.clock is not None:
        source = replace(source, clock=seconds_of(options.clock, 0, zone=zone_named(source.timezone)))
    return source


def _retire_if_all_gone(store: VisitStore, source: StoredSource) -> None:
    """If a source holds none of its placed files any more, a new clock is not theirs, and they stay put."""
    with store.writing() as tables:
        placed = [each for each in tables.recordings.of_source(source.id) if each.camera is not None]
        if not any(each.exists for each in placed):
            for recording in placed:
                tables.recordings.put(replace(recording, is_replaced=True, is_done=True))


def _check_pattern(source: StoredSource, paths: Sequence[Path]) -> None:
    assert source.pattern is not None
    pattern = NamePattern(source.pattern)
    if paths and not any(pattern.read(path, source.folder) for path in paths):
        example = paths[0].relative_to(source.folder).with_suffix("").as_posix()
        raise BadFile(source.address, f"has no file that --pattern {source.pattern} fits; one is {example}")


def _enter(
    store: VisitStore,
    source: StoredSource,
    found: Iterable[Finding],
    faults: dict[int | None, str],
) -> list[Recording]:
    """Store what `survey` found of some files. Returns their rows, and adds to `faults` by their ids."""
    reader = PathReader(source)
    entered = []
    with store.writing() as tables:
        for known, recording, fault in found:
            recording = reader.named(replace(recording, source=source.id)).recording
            now_known = None if known is None else tables.recordings.get(known.id)
            if known is not None and (now_known is None or now_known.path != known.path):
                recording = recording.as_new()  # a twin of it has taken that row meanwhile
            elif known is not None and known.camera is not None:
                recording = _followed(tables, source, reader, known, recording)
            entered.append(tables.recordings.put(recording))
            if fault is not None:
                faults[entered[-1].id] = fault
    return entered


def _followed(
    tables: Tables, source: StoredSource, reader: PathReader, known: Recording, recording: Recording
) -> Recording:
    """The row of a placed file that has been moved or renamed, has grown, or has been written over."""
    name = reader.named(recording).name
    if recording.fingerprint != known.fingerprint and _is_other_footage(source, reader, known, recording):
        if not known.read:
            return replace(recording.as_new(), id=known.id)
        tables.recordings.put(replace(known, is_replaced=True, is_done=True))
        return recording.as_new()
    is_of_version_1 = not known.series
    if is_of_version_1 and known.needs_measuring and recording.step > 0:
        known = recording = credit_watched(tables, recording)
        if recording.camera is None:
            return recording

    wanted = recording
    # Version 1 passed over offsets, and took the second of two times in a name.
    is_misread = is_of_version_1 and name.time is not None and name.time.tzinfo is not None
    if name.time is not None and (is_misread or name.time != reader.named(known).name.time):
        wanted = replace(wanted, start=start_of(recording, name, reader.zone, reader.folder, ()).seconds)
    if recording.path != known.path and recording.series != known.series and not is_of_version_1:
        for latest in tables.recordings.of_series(recording.series, 1):
            wanted = replace(wanted, camera=latest.camera)
    if wanted == recording:
        return recording
    move_recordings(tables, [(known, wanted)])
    return tables.recordings.get(recording.id) or recording


def _is_other_footage(
    source: StoredSource, reader: PathReader, known: Recording, recording: Recording
) -> bool:
    """Whether a file that has changed was written anew, and has not merely grown."""
    if known.opening and recording.opening != known.opening:
        return True
    name = reader.named(recording).name
    if source.clock is not None or name.time is not None:
        return False
    try:
        start = start_of(recording, name, reader.zone, reader.folder, ())
    except BadFile:
        return False
    return abs(start.seconds - known.start) > JOINT_SECONDS
