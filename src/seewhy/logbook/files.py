"""The ledger and the cameras as users see them: the rows of `people files` and `people cameras`."""

from collections.abc import Iterable

from seewhy.logbook.counts import Row
from seewhy.logbook.spans import total
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.times import iso

FILE_COLUMNS = ("camera", "start", "file", "why", "seconds", "watched")


def file_rows(tables: Tables, recordings: Iterable[Recording]) -> list[Row]:
    """A row for each of some recordings. It has a `why` only if some of the file was not watched."""
    cameras = {camera.id: camera for camera in tables.cameras.all()}
    rows = []
    for recording in recordings:
        camera = None if recording.camera is None else cameras[recording.camera]
        row: Row = {
            "camera": camera.name if camera else None,
            "file": str(recording.path),
            "start": iso(recording.start, camera.zone) if camera else None,
            "seconds": round(recording.seconds, 1),
            "watched": round(float(total(recording.read)), 1),
        }
        why = _why(recording)
        if why is not None:
            row["why"] = why
        rows.append(row)
    return rows


def camera_row(tables: Tables, camera: StoredCamera) -> Row:
    """A camera's settings, and the folders and files that it has footage from."""
    sources = [source.address for source in tables.sources.of_camera(camera.id) if not source.is_live]
    return {
        "camera": camera.name,
        "timezone": camera.timezone,
        "classes": list(camera.looks_for),
        "dwell": camera.dwell,
        "looks": camera.looks,
        "files": tables.recordings.count_of_camera(camera.id),
        "sources": sources,
    }


def _why(recording: Recording) -> str | None:
    if recording.is_done or recording.why is not None:
        return recording.why
    if not recording.exists:
        return "was gone before it was known to have been read"
    return "is not read to its end yet"
