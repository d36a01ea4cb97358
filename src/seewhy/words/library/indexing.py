"""Bringing a library up to date with its photo folder. Every step is one transaction."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.atomic import check_writable
from seewhy.runtime.database import decode_path, id_list, scalar
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim
from seewhy.runtime.mapping import map_files, map_on_workers
from seewhy.runtime.progress import one_bar, progress
from seewhy.words.collection.reading import Collection, read_collection
from seewhy.words.encoders.encoder import PhotoFile
from seewhy.words.library import blocks, storing
from seewhy.words.library.changes import Changes, Found, Record, compare
from seewhy.words.library.database import Database, store_folder
from seewhy.words.library.details import read_details
from seewhy.words.library.models import ModelCopy, Stage, load_copy, own_models, store_model
from seewhy.words.library.reading import Moment, Reader
from seewhy.words.library.search import Searcher
from seewhy.words.library.signatures import signature
from seewhy.words.library.teaching import teach

_BATCH_PHOTOS = 256
_BATCH_SECONDS = 2.0
_DAY_NANOSECONDS = 24 * 3600 * 10**9
_TEACHING_SECONDS = 20.0  # between two times that the lessons take in the new photos
_FEW_PHOTOS = 100  # losing more than this, and more than half, looks like a drive that is not mounted


class MissingPhotos(SeewhyError):
    """So many photos are gone that a drive may not be mounted."""


class Changed(NamedTuple):
    """How many files an update encoded, and found to be moved or gone."""

    read: int
    moved: int
    dropped: int


@dataclass(frozen=True)
class Indexing:
    """How to index. Only with `prune` are most of a library's photos ever dropped at once."""

    prune: bool = False
    sources: Sequence[str] = ()
    leave_out: Sequence[str] = ()


def make_library(model_file: Path | None, photos: Path, path: Path, how: Indexing) -> None:
    """Make or update the library at `path`. A new one that ends up without any photo is not left behind."""
    model = None if model_file is None else load_copy(model_file)
    check_writable(path, [photos] if model_file is None else [model_file, photos], kind="library")
    with claim(path):
        is_new = not path.exists() or not path.stat().st_size
        collection = _read_photos(photos, None if is_new else path, how)
        with closing(Database.create(path) if is_new else Database(path)) as database:
            try:
                _update(database, model, collection, how)
            finally:
                with database.transaction() as sql:
                    is_empty = not scalar(sql, "SELECT count(*) FROM photos")
                if is_new and is_empty:
                    database.close()
                    path.unlink()


def update_library(model_file: Path | None, photos: Path, path: Path, how: Indexing) -> Changed:
    """The same for a library that this process has open, whose file only SQLite may touch."""
    model = None if model_file is None else load_copy(model_file)
    with claim(path), closing(Database(path)) as database:
        return _update(database, model, _read_photos(photos, path, how), how)


def _read_photos(photos: Path, library: Path | None, how: Indexing) -> Collection:
    if library and not photos.exists():
        raise SeewhyError(f"{photos}: not found; is its drive mounted? {library} is left as it was")
    collection = read_collection(
        photos, may_be_empty=True, sources=how.sources, leave_out=how.leave_out, with_videos=True
    )
    collection.note_sources()
    return collection


def _update(database: Database, model: ModelCopy | None, collection: Collection, how: Indexing) -> Changed:
    changes = _changes(database, collection, how)
    searcher = Searcher(database)
    fresh = {found.photo.name for found in changes.new + changes.edited}
    moved = sum(found.photo.name != found.record.name for found in changes.moved if found.record)
    dropped = len(changes.missing)
    read = set[str]()
    stages = [Stage(model)] if model else own_models(database, collection)
    with one_bar("indexing", len(fresh)) if fresh else nullcontext(lambda: None) as advance:
        for number, stage in enumerate(stages):
            changes = _changes(database, collection, how) if number else changes
            for name in _index(searcher, stage, changes, collection.root, how):
                read.add(name)
                if name in fresh:
                    fresh.remove(name)
                    advance()
    _teach(searcher)
    with database.transaction() as sql:
        total = scalar(sql, "SELECT count(*) FROM photos WHERE video IS NULL")
    changed = Changed(len(read), moved, dropped)
    log.info("%s: %d photos; %d encoded, %d moved, %d dropped", database.path, total, *changed)
    return changed


def _teach(searcher: Searcher) -> None:
    """Only a library that `teach` has been asked of, as the page does when it opens."""
    with searcher.database.transaction() as sql:
        is_taught = scalar(sql, "SELECT count(*) FROM settings WHERE name = 'taught'")
    if is_taught:
        searcher.refresh()
        teach(searcher)


def _changes(database: Database, collection: Collection, how: Indexing) -> Changes:
    columns = "id, path, size, modified, content, thumbprint IS NOT NULL"
    with database.transaction() as sql:
        rows = sql.execute(
            f"SELECT {columns} FROM photos LEFT JOIN details ON photo = id WHERE video IS NULL"
        )
        records = [Record(id_, decode_path(path), *rest) for id_, path, *rest in rows]
    changes = compare(records, collection.photos)
    if not how.prune:
        _refuse_to_empty(changes, len(records), collection.root, database.path)
    return changes


def _index(searcher: Searcher, stage: Stage, changes: Changes, folder: Path, how: Indexing) -> Iterator[str]:
    """Encode what the stage's model has not, and yield each file's name once it is stored."""
    database = searcher.database
    model = stage.copy.model
    spell = storing.spelling(model.dictionary.words)
    staying = changes.unchanged + changes.moved
    with database.transaction(write=True) as sql:
        store_folder(sql, folder, database.path)
        model_id = store_model(sql, stage.copy)
        storing.drop_and_move(sql, changes)
        present = blocks.read_present(sql, model_id)

    def take_over(sql: sqlite3.Connection) -> bool:
        if replaced := sql.execute("DELETE FROM models WHERE id != ?", (model_id,)).rowcount:
            storing.respell_corrections(sql, spell)
        return bool(replaced)

    # A new model first encodes the photos that the old one answers for, and takes over with the next photo.
    known = [found for found in staying if not present[found.id]] + changes.edited
    newest = _newest_first([found for found in changes.new if stage.takes(found.photo)])
    taught = time.monotonic()
    for batch in _batches(map_on_workers(Reader(model), progress(known + newest, "encoding"))):
        with database.transaction(write=True) as sql:
            storing.store_batch(sql, model_id, model.words, batch, spell)
            is_new_model = batch[-1][0].record is None and take_over(sql)
        if is_new_model or time.monotonic() > taught + _TEACHING_SECONDS:
            _teach(searcher)
            taught = time.monotonic()
        yield from (found.photo.name for found, _ in batch)
    _add_details(database, staying)

    with database.transaction(write=True) as sql:
        if not blocks.read_present(sql, model_id).any() and not how.prune:
            raise SeewhyError(f"{folder}: no photo there could be read; name a folder of photos")
        for found in staying:
            storing.store_words(sql, found.id, found.photo, spell)
        take_over(sql)


def _newest_first(files: list[Found]) -> list[Found]:
    """By the day, and within one by name."""
    latest = max((each.modified for each in files), default=0)
    return sorted(files, key=lambda each: (latest - each.modified) // _DAY_NANOSECONDS)


def _refuse_to_empty(changes: Changes, known: int, folder: Path, library: Path) -> None:
    lost = len(changes.missing)
    if lost and (lost == known or lost > max(_FEW_PHOTOS, known // 2)):
        raise MissingPhotos(
            f"{folder}: {lost} of the {known} photos of {library} are not there; is a drive not mounted?"
            " Nothing was changed; `words index --prune` drops them"
        )


def _batches(results: Iterable[tuple[Found, list[Moment]]]) -> Iterator[storing.Batch]:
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


def _add_details(database: Database, staying: Sequence[Found]) -> None:
    """What earlier releases did not keep: any details, and the thumbprints of the photos with verdicts."""
    judged = "thumbprint IS NULL AND content IN (SELECT content FROM corrections)"
    with database.transaction() as sql:
        rows = f"SELECT id FROM photos LEFT JOIN details ON photo = id WHERE photo IS NULL OR {judged}"
        lacking = set(id_list(sql, rows).tolist())

    def read(found: Found) -> tuple[object, ...]:
        return found.id, *read_details(found.photo.path), signature(PhotoFile(found.photo.path).small)

    work = progress([found for found in staying if found.id in lacking], "reading dates")
    read_rows = [row for _, row in map_files(read, work)]
    with database.transaction(write=True) as sql:
        sql.executemany("REPLACE INTO details VALUES (?, ?, ?, ?, ?, NULL, NULL)", read_rows)
