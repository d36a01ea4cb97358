"""Reading recordings into a logbook: update the ledger, then plan, track and store until nothing is left."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

from seewhy.logbook.cameras import CameraSetup, CameraTracking, RunOptions
from seewhy.logbook.ingest.ledger import update_ledger
from seewhy.logbook.ingest.names import read_name
from seewhy.logbook.ingest.planning import CLOCK_DOUBT_SECONDS, Stretch, plan
from seewhy.logbook.ingest.reading import Decoded, StretchWriter, new_log, track_stretch
from seewhy.logbook.ingest.sources import CameraSource, is_recording
from seewhy.logbook.passing import passing_seconds
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.visits import VisitBatch
from seewhy.logbook.writing import end_open_visits
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.mapping import has_cluster, map_on_workers
from seewhy.runtime.progress import progress

#: Of a camera that is also live, the latest so many seconds are left to the stream.
_LIVE_SECONDS = 2 * CLOCK_DOUBT_SECONDS


def check_sources(sources: Sequence[CameraSource], logbook: Path) -> None:
    """Refuse a path that is given for two cameras, and a new logbook none of whose sources is there."""
    if sources and not logbook.exists() and not any(source.path.exists() for source in sources):
        sources[0].check_present()
    names: dict[Path, str | None] = {}
    for source in sources:
        if names.setdefault(source.path, source.name) != source.name:
            raise SeewhyError(f"{source.address}: is given twice; a file belongs to one camera")


def index_recordings(
    store: VisitStore,
    sources: Sequence[CameraSource],
    setup: CameraSetup,
    changed: Collection[Path] | None = None,
    live: Collection[str] = (),
) -> list[Path]:
    """Add what is new in some videos and folders, or only in the paths that have `changed`.

    `live` names the cameras whose streams are being watched meanwhile. Returns the files that have to be
    looked at again in a while, since they are still being written or reach into the present.
    """
    source_ids = []
    for source, only in _with_named_files_by_folder(sources, setup.options).items():
        inner = [other.path for other in sources if source.path in other.path.parents and only is None]
        if changed is not None and not source.path.exists():  # it was named when it went
            continue
        paths = changed if only is None else [path for path in only if changed is None or path in changed]
        try:
            source.check_present()
            source_ids.append(update_ledger(store, source, setup.options, paths, inner))
        except BadFile as error:
            report_skipped(error)
    with store.reading() as tables:
        cameras = {
            number: tables.cameras.get(number).name
            for source_id in source_ids
            for number in tables.recordings.cameras_of(source_id)
        }
    for name in cameras.values():
        setup.register(store, name)

    tracking: dict[int, CameraTracking | None] = {}
    now = time.time()
    while True:  # what one file fails to give, another of the same time may
        stretches = []
        for camera, recordings in _to_read(store, source_ids).items():
            until = now - _LIVE_SECONDS if cameras[camera] in live else inf
            planned = plan(store, camera, recordings, until, setup.options.rate)
            if planned and camera not in tracking:
                tracking[camera] = _tracking(store, setup, cameras[camera], cameras[camera] in live)
            if tracking.get(camera) is not None:
                stretches += planned
        if not stretches:
            break
        _read(store, stretches, {key: each for key, each in tracking.items() if each}, setup.options.rate)
    with store.reading() as tables:
        return [
            each.path for source in source_ids for each in tables.recordings.to_read(source) if each.exists
        ]


def _with_named_files_by_folder(
    sources: Sequence[CameraSource], options: RunOptions
) -> dict[CameraSource, list[Path] | None]:
    """Each source, with None for all of its files.

    Single files whose names give their times, as from a shell's `*`, are instead some files of their folder.
    """
    grouped: dict[CameraSource, list[Path] | None] = {}
    files = defaultdict(list)
    folders = {source.path for source in sources}
    for source in sources:
        path = source.path
        is_by_name = source.name is None and options.clock is None and path.parent not in folders
        if is_by_name and path.is_file() and is_recording(path) and read_name(path, path.parent).time:
            folder = CameraSource(None, str(path.parent))
            files[folder].append(path)
            grouped[folder] = files[folder]
        else:
            grouped[source] = None
    return grouped


def _to_read(store: VisitStore, sources: Iterable[int]) -> dict[int, list[Recording]]:
    """The measured files of some sources that are still there and not done, by camera."""
    by_camera = defaultdict(list)
    with store.reading() as tables:
        for source in sources:
            for recording in tables.recordings.to_read(source):
                if recording.camera is not None and recording.step and recording.exists:
                    by_camera[recording.camera].append(recording)
    return by_camera


def _tracking(store: VisitStore, setup: CameraSetup, camera: str, is_live: bool) -> CameraTracking | None:
    """Get ready to read a camera's files, or name the reason why they cannot be."""
    if not is_live:
        end_open_visits(store, camera)
    try:
        return setup.tracking(store, camera)
    except BadFile as error:
        report_skipped(error)
        return None


def _read(
    store: VisitStore,
    stretches: Sequence[Stretch],
    tracking: Mapping[int, CameraTracking],
    rate: float | None,
) -> None:
    tracked = _tracked_all(store, stretches, tracking, rate)
    for stretch, (batches, log) in progress(tracked, "indexing", len(stretches)):
        StretchWriter(store, stretch, tracking[stretch.camera].classes, log).write_all(batches)


def _tracked_all(
    store: VisitStore,
    stretches: Sequence[Stretch],
    tracking: Mapping[int, CameraTracking],
    rate: float | None,
) -> Iterator[tuple[Stretch, tuple[Iterable[VisitBatch], Sequence[Decoded]]]]:
    """Track stretches here, where each batch is written as soon as it is made, or on a cluster's workers.

    The first stretch of a camera that has no home view is tracked here, so that all workers get the same one.
    """
    for_workers = []
    begun = set()
    tracking = dict(tracking)
    for planned in stretches:
        with store.reading() as tables:
            home_view = tables.cameras.home_view(planned.camera)
            stretch = replace(planned, passing_seconds=passing_seconds(tables, planned.camera))
        tracking[stretch.camera] = replace(tracking[stretch.camera], home_view=home_view)
        if has_cluster() and (home_view is not None or stretch.camera in begun):
            for_workers.append(stretch)
        else:
            begun.add(stretch.camera)
            yield stretch, _tracked(tracking, rate, stretch)
    if for_workers:
        yield from map_on_workers(partial(_tracked_whole, tracking, rate), for_workers)


def _tracked(
    tracking: Mapping[int, CameraTracking], rate: float | None, stretch: Stretch
) -> tuple[Iterator[VisitBatch], list[Decoded]]:
    log = new_log(stretch)
    return track_stretch(stretch, tracking[stretch.camera], rate, log), log


def _tracked_whole(
    tracking: Mapping[int, CameraTracking], rate: float | None, stretch: Stretch
) -> tuple[list[VisitBatch], list[Decoded]]:
    batches, log = _tracked(tracking, rate, stretch)
    return list(batches), log
