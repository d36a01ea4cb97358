"""Keeping a library's facts up to date. Cameras, places and ratings need only the files' headers."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import is_video
from seewhy.media.video_metadata import read_video_metadata
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress
from seewhy.words.collection.annotations import Annotations, first_annotations
from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.reading import Photo
from seewhy.words.library import files
from seewhy.words.library.database import Database
from seewhy.words.library.details import exif_annotations, exif_camera, read_exif
from seewhy.words.library.towns import whereabouts

#: Files whose facts are stored in one transaction. So few need no progress bar either.
_BATCH_FILES = 1000
#: The characters of a file's hash that tell its versions apart.
_HASH_LENGTH = 12


class Origin(NamedTuple):
    """The camera that made a file, and its rating and position."""

    make: str
    model: str
    annotations: Annotations


class _Outdated(NamedTuple):
    """A file whose facts are to be read. `version` changes with its content and its sidecar's values."""

    file: int
    photo: Photo
    version: str


def read_origin(path: Path) -> Origin:
    """Read a photo's or a video's own metadata. XMP, which photo managers edit, counts before EXIF."""
    embedded = read_embedded(path).annotations
    if is_video(path):
        video = read_video_metadata(path)
        return Origin(video.make, video.model, embedded)
    exif = read_exif(path)
    return Origin(*exif_camera(exif), first_annotations([embedded, exif_annotations(exif)]))


def update_facts(database: Database, photos: Mapping[int, Photo]) -> None:
    """Bring the facts of some files up to date, given by their ids. Only those that changed are opened."""
    with database.transaction(write=True) as sql:
        files.put_plain_facts(sql, list(photos))
        outdated = []
        for file, content, stored_version in files.fact_versions(sql, list(photos)):
            version = _version(content, photos[file].annotations)
            if version != stored_version:
                outdated.append(_Outdated(file, photos[file], version))
    is_long = len(outdated) > _BATCH_FILES
    waiting = progress(outdated, "reading cameras and places") if is_long else outdated
    results = map_files(lambda each: read_origin(each.photo.path), waiting)
    for _ in range(0, len(outdated), _BATCH_FILES):
        _store(database, islice(results, _BATCH_FILES))


def _version(content: str, annotations: Annotations) -> str:
    return f"{content[:_HASH_LENGTH]} {annotations.rating} {tuple(annotations.position or ())}"


def _store(database: Database, results: Iterator[tuple[_Outdated, Origin]]) -> None:
    """Store what was read of some files. A sidecar's rating and position count before the file's own."""
    rows = []
    other_names: dict[str, list[str]] = {}
    for (file, photo, version), origin in results:
        rating, position = first_annotations([photo.annotations, origin.annotations])
        places: list[str] = []
        if position:
            places, others = whereabouts(position)
            other_names |= others
        rows.append(files.ReadFacts(file, version, origin.make, origin.model, places, rating or 0))
    with database.transaction(write=True) as sql:
        files.put_read_facts(sql, rows)
        files.put_other_place_names(sql, other_names)
