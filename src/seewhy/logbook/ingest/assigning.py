"""Which camera each series of a source belongs to: the named one, the one that it had, or a new one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from seewhy.logbook.ingest.grouping import CameraFiles, group_series
from seewhy.logbook.ingest.path_reader import NamedFile, PathReader
from seewhy.logbook.ingest.views import Comparison, compare_views
from seewhy.logbook.spans import intersection, total, union
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.runtime.errors import BadFile


def assign_cameras(
    store: VisitStore, source: StoredSource, series: Mapping[str, list[NamedFile]], rate: float | None
) -> list[CameraFiles]:
    """Some series of a source by camera. Files that cannot be read make no new camera."""
    if not series:
        return []
    if source.name is not None:
        camera = CameraFiles(list(series.values()), source.camera, source.name)
        with store.reading() as tables:
            _check_one_camera(tables, source, camera.files)
        return [camera]

    known: dict[int, list[list[NamedFile]]] = defaultdict(list)
    new = []
    with store.reading() as tables:
        for key, files in series.items():
            by_camera = _by_known_camera(tables, key, files)
            for camera_id, own in by_camera.items():
                known[camera_id].append(own)
            if not by_camera and any(file.recording.held for file in files):
                new.append(files)
        earlier = tables.recordings.of_source(source.id) if new else []

    # A new series is compared with all that the source has.
    reader = PathReader(source)
    now = {file.recording.id for files in series.values() for file in files}
    for recording in earlier:
        if recording.camera is not None and recording.id not in now:
            known[recording.camera].append([reader.named(recording)])
    return group_series(store, new, [CameraFiles(own, camera_id) for camera_id, own in known.items()], rate)


def _by_known_camera(tables: Tables, key: str, files: Sequence[NamedFile]) -> dict[int, list[NamedFile]]:
    """The files of a series that the ledger has, or has a copy of, by camera. It is empty for a new series.

    A file that has a camera keeps it, and the others go with the series' latest.
    """
    latest = tables.recordings.of_series(key, 1)
    usual = latest[0].camera if latest else _camera_of_originals(tables, files)
    if usual is None:
        return {}
    by_camera = defaultdict(list)
    for file in files:
        stored = tables.recordings.get(file.recording.id)
        own = stored.camera if stored is not None and stored.series == key else None
        by_camera[usual if own is None else own].append(file)
    return by_camera


def _camera_of_originals(tables: Tables, files: Sequence[NamedFile]) -> int | None:
    """The camera that has one of some new files already, from another source and at the same time."""
    for copy, _ in files:
        original = tables.recordings.original_of(copy) if copy.camera is None else None
        if original and original.source != copy.source and abs(original.start - copy.start) <= JOINT_SECONDS:
            return original.camera
    return None


def _check_one_camera(tables: Tables, source: StoredSource, files: Sequence[NamedFile]) -> None:
    """Refuse to make one camera of several that were watched at the same time, or have different views."""
    own: dict[int, list[Recording]] = defaultdict(list)
    for recording, _ in files:
        if recording.camera is not None:
            own[recording.camera].append(recording)
    read = {camera: union(span for each in own[camera] for span in each.read_times) for camera in own}
    for first, second in combinations(own, 2):
        were_simultaneous = total(intersection(read[first], read[second])) > JOINT_SECONDS
        if were_simultaneous or compare_views(own[first], own[second]) is Comparison.OTHER:
            names = " and ".join(tables.cameras.get(each).name for each in (first, second))
            raise BadFile(
                source.address,
                f"holds the cameras {names}, and {source.name}= is one camera; "
                "leave it out, or merge them first with `people cameras --merge`",
            )
