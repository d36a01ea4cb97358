"""Storing where a source's recordings belong. Cameras are made or renamed, and watched footage is moved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from seewhy.logbook.ingest.grouping import CameraFiles
from seewhy.logbook.ingest.timing import end_to_end, with_fraction
from seewhy.logbook.moving import merge_cameras, move_recordings
from seewhy.logbook.spans import total
from seewhy.logbook.store import Tables
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.runtime.errors import log

#: A file stays where it is unless its time changes by more than this many seconds.
_LEAST_SHIFT = 0.5


def store_places(
    tables: Tables,
    source: StoredSource,
    recordings: Sequence[Recording],
    cameras: Sequence[CameraFiles],
    is_by_clock: bool,
) -> None:
    """Store a source's settings, and the times and cameras that `cameras` gives its `recordings`."""
    counts = Counter(each.camera for each in recordings if each.camera is not None)
    whole = {camera for camera in counts if counts[camera] == tables.recordings.count_of_camera(camera)}
    _give_ids(tables, cameras, whole)
    if source.name is not None and cameras:
        source = replace(source, camera=cameras[0].camera)
    tables.sources.save(source)

    wanted = {each.id for each in recordings}
    placed = [
        replace(file.recording, camera=camera.camera)
        for camera in cameras
        for file in camera.files
        if file.recording.id in wanted
    ]
    if is_by_clock and source.clock is not None:
        placed = list(_by_clock(tables, placed, source.clock))
    else:
        placed = list(_with_fractions(tables, placed))
    changes = list(_changes(tables, placed))
    move_recordings(tables, changes)

    heirs = {before.camera: after.camera for before, after in changes}
    for camera_id in whole:
        heir = heirs.get(camera_id)
        is_empty = not (tables.recordings.count_of_camera(camera_id) or tables.watched.extent(camera_id))
        if heir is not None and is_empty:
            merge_cameras(tables, tables.cameras.get(camera_id), tables.cameras.get(heir))


def _give_ids(tables: Tables, cameras: Sequence[CameraFiles], whole: set[int]) -> None:
    """Find or make the stored camera of each that has only a name.

    A camera that is being placed anew as a `whole` goes on, with its marks, as the one that has most of it.
    """
    for camera in cameras:
        named = tables.cameras.find(camera.name)
        if camera.camera is None and named is not None:
            camera.camera = named.id
    spare = whole - {camera.camera for camera in cameras}
    for camera in sorted(cameras, key=_seconds_read, reverse=True):
        if camera.camera is not None:
            continue
        former = next(
            (file.recording.camera for file in camera.files if file.recording.camera in spare), None
        )
        if former is None:
            log.info("%s: is a new camera", camera.name)
            camera.camera = tables.cameras.add(camera.name).id
        else:
            log.info("%s: is now called %s", tables.cameras.get(former).name, camera.name)
            tables.cameras.rename(former, camera.name)
            spare.remove(former)
            camera.camera = former


def _seconds_read(camera: CameraFiles) -> float:
    return sum(total(file.recording.read) for file in camera.files)


def _by_clock(tables: Tables, placed: Sequence[Recording], clock: float) -> Iterator[Recording]:
    """Lay each camera's files end to end, with those that it has from any source of the same clock."""
    for camera in {recording.camera for recording in placed}:
        assert camera is not None
        sources = {each.id for each in tables.sources.of_camera(camera) if each.clock == clock}
        files = {each.id: each for each in tables.recordings.of_camera(camera) if each.source in sources}
        files |= {each.id: each for each in placed}
        own = [each for each in files.values() if each.camera == camera]
        yield from (each for each in own if each.is_replaced)
        yield from end_to_end([each for each in own if not each.is_replaced], clock)


def _with_fractions(tables: Tables, placed: Sequence[Recording]) -> Iterator[Recording]:
    """Let each file go on from the one before it, whether that is among `placed` or was stored earlier."""
    own = {recording.id for recording in placed}
    unended: list[Recording] = []
    for recording in sorted(placed, key=lambda each: each.start):
        assert recording.camera is not None
        stored = tables.recordings.during(recording.camera, recording.start, recording.start)
        unended = [each for each in unended if each.end > recording.start]
        timed = with_fraction(recording, unended + [each for each in stored if each.id not in own])
        unended.append(timed)
        yield timed


def _changes(tables: Tables, placed: Iterable[Recording]) -> Iterator[tuple[Recording, Recording]]:
    """Pair each recording whose place is new with its stored row."""
    for after in placed:
        before = tables.recordings.get(after.id)
        if before is None:
            continue
        if before.camera is None and after.held:
            after = replace(after, why=None, is_done=False)
        if before.camera is not None and abs(after.start - before.start) <= _LEAST_SHIFT:
            after = replace(after, start=before.start)
        if after != before:
            yield before, after
