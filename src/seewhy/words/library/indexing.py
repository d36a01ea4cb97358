"""Bringing a library up to date with its photo folder. Every step is one transaction."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.atomic import check_writable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim
from seewhy.runtime.mapping import map_files, map_on_workers
from seewhy.runtime.progress import phase, progress
from seewhy.words.collection.reading import Collection, read_collection
from seewhy.words.copies.signatures import signature
from seewhy.words.encoders.encoder import PhotoFile
from seewhy.words.index import blocks, items, models
from seewhy.words.index.models import ModelCopy, StoredModel
from seewhy.words.library import files, storing
from seewhy.words.library.changes import Changes, Found, compare
from seewhy.words.library.database import Database, store_folder
from seewhy.words.library.details import Details, read_details
from seewhy.words.library.origins import update_facts
from seewhy.words.library.own_words import undo_exports
from seewhy.words.library.stages import Stage, load_copy, own_stages
from seewhy.words.library.storing import FileReader, FileReading
from seewhy.words.text.lexicon import Lexicon

#: Files that are stored in one transaction, at most.
_BATCH_PHOTOS = 256
#: Seconds after which a batch is stored, however few files it has.
_BATCH_SECONDS = 2.0
#: Seconds between two updates of the classifiers while photos arrive.
_TEACHING_SECONDS = 20.0
#: Losing more photos than this, and more than half, looks like a drive that is not mounted.
_FEW_PHOTOS = 100
_DAY_NANOSECONDS = 24 * 3600 * 10**9


class MissingPhotos(SeewhyError):
    """So many photos are gone that a drive may not be mounted."""


class Changed(NamedTuple):
    """How many files an update `read` with the model, found `moved`, and `dropped` as missing."""

    read: int
    moved: int
    dropped: int

    def plus(self, other: "Changed") -> "Changed":
        """Return the sums of two updates."""
        return Changed(self.read + other.read, self.moved + other.moved, self.dropped + other.dropped)


class FolderPart(NamedTuple):
    """The part of a folder that was read: the files and folders of some `names`, whether there or gone."""

    names: Sequence[str]
    keeps_words: bool  # whether its unchanged files are left alone


@dataclass(frozen=True)
class IndexOptions:
    """How to index: see `PhotoLibrary.index`."""

    prune: bool = False
    sources: Sequence[str] = ()
    leave_out: Sequence[str] = ()


def make_library(model_file: Path | None, photos: Path, path: Path, options: IndexOptions) -> None:
    """Make or update the library at `path`. A new one that ends up without any photo is not left behind."""
    model = None if model_file is None else load_copy(model_file)
    check_writable(path, [photos] if model_file is None else [model_file, photos], kind="library")
    with claim(path):
        is_new = not path.exists() or not path.stat().st_size
        collection = read_folder(photos, None if is_new else path, options)
        with closing(Database.create(path) if is_new else Database(path)) as database:
            try:
                _update(database, model, collection, options)
            finally:
                if is_new and not _count_files(database):
                    database.close()
                    path.unlink()


def update_library(
    model_file: Path | None, collection: Collection, path: Path, options: IndexOptions
) -> Changed:
    """Update a library that this process has open.

    Only SQLite may touch its file then, since closing any other handle on it would release SQLite's locks.
    """
    model = None if model_file is None else load_copy(model_file)
    with claim(path), closing(Database(path)) as database:
        return _update(database, model, collection, options)


def update_part(collection: Collection, part: FolderPart, path: Path, options: IndexOptions) -> Changed:
    """Update an open library, with the model that it has, from a `collection` of a `part` of its folder."""
    with claim(path), closing(Database(path)) as database:
        with database.transaction() as sql:
            model = models.load_newest(sql, path)
            spelled = Lexicon(items.tag_words(sql)).spelled
        # A few photos do not tell how most of them spell a tag.
        photos = [
            replace(
                photo,
                words=tuple(word if word in photo.folders else spelled(word) or word for word in photo.words),
            )
            for photo in collection.photos
        ]
        return _update(database, model, replace(collection, photos=tuple(photos)), options, part)


def read_folder(photos: Path, library: Path | None, options: IndexOptions) -> Collection:
    """List the folder's photos and videos with their words. `library` is given if it exists already."""
    if library and not photos.exists():
        raise SeewhyError(f"{photos}: not found; is its drive mounted? {library} is left as it was")
    collection = read_collection(
        photos, may_be_empty=True, sources=options.sources, leave_out=options.leave_out, with_videos=True
    )
    collection.note_sources()
    return collection


def _update(
    database: Database,
    model: ModelCopy | None,
    collection: Collection,
    options: IndexOptions,
    part: FolderPart | None = None,
) -> Changed:
    """Run each stage of indexing."""
    changes = _find_changes(database, collection, options, part)
    moved = sum(found.photo.name != found.record.name for found in changes.moved if found.record)
    dropped = len(changes.missing)
    encoded: set[str] = set()
    stages = [Stage(model)] if model else own_stages(database, replace(collection, photos=changes.photos()))
    for number, stage in enumerate(stages):
        if number > 0:
            changes = _find_changes(database, collection, options, part)
        with phase(stage.name):
            encoded.update(_run_stage(database, stage, changes, collection.root, options))
    _teach(database)
    changed = Changed(len(encoded), moved, dropped)
    log.info("%s: %s; %d encoded, %d moved, %d dropped", database.path, _describe_files(database), *changed)
    return changed


def _find_changes(
    database: Database, collection: Collection, options: IndexOptions, part: FolderPart | None
) -> Changes:
    """Compare the folder, or a `part` of it, with the library. Raises `MissingPhotos`."""
    with database.transaction() as sql:
        records = files.all_records(sql) if part is None else files.records_at(sql, part.names)
        total = files.count(sql)
    changes = compare(records, collection.photos)
    if part and part.keeps_words:
        changes.unchanged.clear()
    lost = len(changes.missing)
    loses_most = lost == total or lost > max(_FEW_PHOTOS, total // 2)
    if lost and loses_most and not options.prune:
        raise MissingPhotos(
            f"{collection.root}: {lost} of the {total} photos of {database.path} are not there;"
            " is a drive not mounted? Nothing was changed; `words index --prune` drops them"
        )
    undo_exports(database, changes)
    return changes


def _run_stage(
    database: Database, stage: Stage, changes: Changes, folder: Path, options: IndexOptions
) -> Iterator[str]:
    """Encode what the stage's model has not, and yield each file's name once it is stored.

    A new model first encodes the files that the library has, while the old model still answers searches.
    It takes over as soon as it stores a new file, or else at the end.
    """
    staying = changes.unchanged + changes.moved
    with database.transaction(write=True) as sql:
        store_folder(sql, folder, database.path)
        stored = models.add(sql, stage.copy)
        storing.drop_and_move(sql, changes)
        is_encoded = blocks.read_present(sql, stored.id)
        unscanned = files.unscanned_videos(sql)
    spell = cache(Lexicon(stored.model.dictionary.words).spelled)

    known = [found for found in staying if not is_encoded[found.id] or found.id in unscanned] + changes.edited
    new = _newest_first([found for found in changes.new if stage.takes(found.photo)])
    last_taught = time.monotonic()
    for batch in _batches(map_on_workers(FileReader(stored.model), progress(known + new, "indexing"))):
        has_new_file = any(found.record is None for found, _ in batch)
        with database.transaction(write=True) as sql:
            ids = storing.store_batch(sql, stored, batch, spell)
            took_over = has_new_file and _take_over(sql, stored, spell)
        update_facts(database, {file: found.photo for file, (found, _) in zip(ids, batch, strict=True)})
        if took_over or time.monotonic() > last_taught + _TEACHING_SECONDS:
            _teach(database)
            last_taught = time.monotonic()
        yield from (found.photo.name for found, _ in batch)
    _add_missing_details(database, staying)

    with database.transaction(write=True) as sql:
        if not blocks.read_present(sql, stored.id).any() and not options.prune:
            raise SeewhyError(f"{folder}: no photo there could be read; name a folder of photos")
        for found in staying:
            storing.store_words(sql, found.id, found.photo, spell)
        _take_over(sql, stored, spell)
    update_facts(database, {found.id: found.photo for found in staying})


def _take_over(sql: sqlite3.Connection, stored: StoredModel, spell: storing.Spelling) -> bool:
    """Make a model the one that answers searches. Returns whether it replaced another."""
    replaced = models.drop_others(sql, stored.id)
    if replaced:
        items.respell_verdicts(sql, spell)
    return replaced


def _teach(database: Database) -> None:
    """Bring the classifiers up to date, unless `PhotoLibrary.teach` has never been called."""
    if database.is_taught():
        database.index.teach()


def _count_files(database: Database) -> int:
    with database.transaction() as sql:
        return files.count(sql)


def _describe_files(database: Database) -> str:
    """Say what a library holds, as in "12 photos and 1 video"."""
    with database.transaction() as sql:
        videos = len(files.video_ids(sql))
        photos = f"{files.count(sql) - videos} photos"
    return f"{photos} and {videos} {'video' if videos == 1 else 'videos'}" if videos else photos


def _newest_first(found: list[Found]) -> list[Found]:
    """Sort files by their age in whole days. Those of one day keep their order."""
    latest = max((each.modified for each in found), default=0)
    return sorted(found, key=lambda each: (latest - each.modified) // _DAY_NANOSECONDS)


def _batches(results: Iterable[tuple[Found, FileReading]]) -> Iterator[storing.Batch]:
    """Gather files as they are read, until there are enough or enough time has passed."""
    batch = []
    started = time.monotonic()
    for result in results:
        batch.append(result)
        if len(batch) >= _BATCH_PHOTOS or time.monotonic() - started > _BATCH_SECONDS:
            yield batch
            batch = []
            started = time.monotonic()
    if batch:
        yield batch


def _add_missing_details(database: Database, staying: Sequence[Found]) -> None:
    """Read the details and signatures that the library lacks, without encoding those photos again."""
    with database.transaction() as sql:
        lacking = files.lacking_details(sql)

    def read(found: Found) -> tuple[Details, bytes]:
        return read_details(found.photo.path), signature(PhotoFile(found.photo.path).small)

    incomplete = [found for found in staying if found.id in lacking]
    results = list(map_files(read, progress(incomplete, "reading dates")))
    with database.transaction(write=True) as sql:
        for found, (details, new_signature) in results:
            files.put_details(sql, found.id, details, new_signature)
