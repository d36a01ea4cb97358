"""Putting files into a library: reading a photo or a video with a model, and writing what was read."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import is_video
from seewhy.media.scenes import scene_frames
from seewhy.media.video_metadata import read_video_metadata
from seewhy.runtime.cache import content_hash
from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.reading import Photo
from seewhy.words.copies.signatures import overlay_of, signature
from seewhy.words.encoders.encoder import PhotoFile
from seewhy.words.index import items
from seewhy.words.index.items import Item, Moment
from seewhy.words.index.models import StoredModel
from seewhy.words.library import files
from seewhy.words.library.changes import Changes, Found
from seewhy.words.library.details import Details, read_details
from seewhy.words.library.files import Record, Shot
from seewhy.words.model import WordsModel

#: Gives a word as the model spells it, or None if the model has not learned it from tags.
Spelling = Callable[[str], str | None]


class FileReading(NamedTuple):
    """All that a library keeps of one file's content."""

    content: str  # a hash of the file
    details: Details
    signature: bytes | None  # None if the library has it already
    moments: list[Moment]  # one for a photo, and a few for a video


Batch = Sequence[tuple[Found, FileReading]]


@dataclass(frozen=True)
class FileReader:
    """Reads one file with a model. It may travel to a Dask worker."""

    model: WordsModel

    def __call__(self, found: Found) -> FileReading:
        path = found.photo.path
        if is_video(path):
            return self._read_video(path)
        photo = PhotoFile(path)
        record = found.record
        has_signature = record and record.has_signature and record.content == photo.content
        new_signature = None if has_signature else signature(photo.small)
        details = read_details(path)
        return FileReading(photo.content, details, new_signature, [Moment(self.model.read_photo(photo))])

    def _read_video(self, path: Path) -> FileReading:
        """Read a frame of each scene. The first gives the video's size and signature."""
        content = content_hash(path)
        moments: list[Moment] = []
        for frame in scene_frames(path):
            picture = frame.image
            if not moments:
                size = picture.size
                first_signature = signature(picture)
            moments.append(Moment(self.model.read_photo(picture), round(frame.time, 3)))
        seconds = max(read_video_metadata(path).seconds, frame.time)
        details = Details(read_embedded(path).taken, *size, seconds)
        return FileReading(content, details, first_signature, moments)


def drop_and_move(sql: sqlite3.Connection, changes: Changes) -> None:
    """Remove the files that are missing, and give those that were moved their new names and dates."""
    items.remove(sql, [record.id for record in changes.missing], wipe=False)
    moved = [_record_of(found, found.id, found.record.content) for found in changes.moved if found.record]
    files.move(sql, moved)


def store_batch(sql: sqlite3.Connection, stored: StoredModel, batch: Batch, spell: Spelling) -> list[int]:
    """Add or replace some files, which the `stored` model has read. Returns their ids."""
    new_items = []
    for found, read in batch:
        if found.record and found.record.content != read.content:
            _pass_on_verdicts(sql, found.record, read)
        new_items.append(Item(read.moments, id=found.id if found.record else None, key=read.content))
    ids = items.put(sql, stored, new_items)
    for file, (found, read) in zip(ids, batch, strict=True):
        files.put(sql, _record_of(found, file, read.content))
        files.put_details(sql, file, read.details, read.signature)
        store_words(sql, file, found.photo, spell)
    return ids


def store_words(sql: sqlite3.Connection, file: int, photo: Photo, spell: Spelling) -> None:
    """Store the tags, folder names and date that the folder gives a file, if they have changed.

    A folder's name is a tag only if the model has learned it, as from `cats/` and `dogs/`.
    """
    folders = {word for word in photo.folders if not spell(word)}
    items.set_tags(sql, file, {spell(word) or word for word in photo.words if word not in folders})
    files.set_folders(sql, file, folders)
    files.set_metadata(sql, file, photo.taken, photo.kind)


def _record_of(found: Found, file: int, content: str) -> Record:
    return Record(file, found.photo.name, found.size, found.modified, content)


def _pass_on_verdicts(sql: sqlite3.Connection, old: Record, new: FileReading) -> None:
    """Copy the verdicts on a file's old content to its new content, if that is an edit of the same shot.

    A video is compared by its first frame.
    """
    if _is_same_shot(files.shot_of(sql, old.id), Shot(new.details.taken, new.signature)):
        items.copy_verdicts(sql, old.content, new.content)
        files.copy_exported(sql, old.content, new.content)


def _is_same_shot(old: Shot, new: Shot) -> bool:
    """Return whether two pictures show the same shot: by their signatures, or else by their dates."""
    if old.signature is None or new.signature is None:
        return old.taken is not None and old.taken == new.taken
    if old.signature == new.signature:
        return True
    if old.taken and new.taken and old.taken != new.taken:
        return False
    return overlay_of(old.signature, new.signature) is not None
