"""Keeping a served library up to date with its folder, by reading only what lies near each change."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seewhy.media.finding import find_files, is_image, is_passed_over, is_video
from seewhy.runtime.errors import BadFile
from seewhy.words.collection import SOURCES
from seewhy.words.collection.metadata import find_metadata
from seewhy.words.collection.reading import read_collection
from seewhy.words.library.indexing import (
    Changed,
    FolderPart,
    IndexOptions,
    read_folder,
    update_library,
    update_part,
)

#: The files beside a photo that may hold its words, its date, its rating or its position.
_SIDECAR_SUFFIXES = (".xmp", ".txt", ".json")
#: A folder with at most this many entries is read whole when one of them changes.
_SMALL_FOLDER = 2000
#: Once this share of the photos has changed, all are read again, and the library may learn a new model.
_CHANGED_SHARE = 0.1
#: What follows the part of a name that the files of one shot share, as in "a(1).jpg" or "a.jpg.xmp".
_AFTER_SHOT = re.compile(r"[.(].*", re.DOTALL)
#: What SQLite adds to the name of a library for its own files beside it.
_SQLITE_ENDING = re.compile(r"-(wal|shm|journal)$")


class FolderIndexer:
    """Updates the library in the file `library`, which this process has open, from the folder `photos`."""

    def __init__(self, photos: Path, library: Path, model: Path | None, options: IndexOptions) -> None:
        self._photos = photos
        self._library = library
        self._model = model
        self._options = options
        # What the latest reading of the whole folder found.
        self._count = 0
        self._metadata: frozenset[Path] = frozenset()
        self._sources = options.sources
        self._changes_since = 0

    def __call__(self, prune: bool = False, paths: Collection[Path] | None = None) -> Changed:
        """Take in the files and folders of `paths` that came, changed or went, or else the whole folder.

        The whole folder is read afterwards if a file of many photos' words is involved, or much has changed.
        """
        if paths is None:
            return self._update_all(prune)
        names = [name for name in map(self._name_of, paths) if name]
        changed_paths = [self._photos / name for name in names]
        has_metadata = bool(self._metadata or find_metadata(changed_paths))
        media = _media_near(changed_paths)
        options = replace(self._options, sources=self._sources)
        collection = read_collection(
            self._photos, True, options.sources, options.leave_out, with_videos=True, only=media
        )
        names += [path.relative_to(self._photos).as_posix() for path in media]
        # Only the whole folder tells which rows of a table are whose, so a part must not take any words away.
        part = FolderPart(names, keeps_words=has_metadata)
        changed = update_part(collection, part, self._library, options)
        self._changes_since += sum(changed)
        if has_metadata or self._changes_since > _CHANGED_SHARE * self._count:
            return changed.plus(self._update_all(prune))
        return changed

    def matters(self, path: Path) -> bool:
        """Return whether a change of this file or folder may bear on the library."""
        name = self._name_of(path)
        is_the_library = _SQLITE_ENDING.sub("", path.name) == self._library.name
        if not name or is_the_library or any(map(is_passed_over, name.split("/"))):
            return False
        if _is_media(path) or path.suffix.lower() in _SIDECAR_SUFFIXES:
            return True
        with suppress(OSError):  # what is no file is a folder, or may have been one
            return not path.is_file() or bool(find_metadata([path]))
        return False

    def _update_all(self, prune: bool) -> Changed:
        options = replace(self._options, prune=prune)
        collection = read_folder(self._photos, self._library, options)
        changed = update_library(self._model, collection, self._library, options)
        self._count = len(collection.photos)
        self._metadata = collection.metadata
        self._changes_since = 0
        # Folders give words only where no photo has any others, which a part of the folder cannot tell.
        has_folder_words = any(photo.folders for photo in collection.photos)
        self._sources = options.sources or [kind for kind in SOURCES if kind != "folder" or has_folder_words]
        return changed

    def _name_of(self, path: Path) -> str:
        """Return a path from the folder of photos, or "" if it is not within that."""
        for root in (self._photos, self._photos.absolute(), self._photos.resolve()):
            if path.is_relative_to(root):
                return "/".join(path.relative_to(root).parts)
        return ""


def _media_near(changed: Iterable[Path]) -> list[Path]:
    """Return the photos and videos within the changed folders, and beside the changed files."""
    found: set[Path] = set()
    by_folder = defaultdict(set)
    for path in changed:
        if path.is_dir():
            with suppress(BadFile):  # it has gone again
                found.update(find_files(path))
        else:
            by_folder[path.parent].add(_shot_name(path.name))
    for folder, shots in by_folder.items():
        with suppress(OSError):  # it has gone too
            found.update(_files_beside(folder, shots))
    return sorted(filter(_is_media, found))


def _files_beside(folder: Path, shots: set[str]) -> list[Path]:
    """Return a folder's own files. Of a large one, only those that are named much as one of `shots` is."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not is_passed_over(entry.name) and entry.is_file()]
    if len(names) > _SMALL_FOLDER > len(shots):
        beginnings = {shot[:length] for shot in shots for length in range(1, len(shot) + 1)}
        starts = tuple(shots)
        names = [name for name in names if _shot_name(name) in beginnings or name.lower().startswith(starts)]
    return [folder / name for name in names]


def _shot_name(name: str) -> str:
    return _AFTER_SHOT.sub("", name.lower())


def _is_media(path: Path) -> bool:
    return is_image(path) or is_video(path)
