"""Telling the owner's own words from what a library's exports wrote among them.

A library knows what it exported as verdicts, which can be taken back. Read again as tags, an added word would
outlast that, and a removed one would be lost.
"""

from collections.abc import Sequence
from dataclasses import replace

from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import BadFile
from seewhy.words.collection.reading import Photo
from seewhy.words.library import files
from seewhy.words.library.changes import Changes, Found
from seewhy.words.library.database import Database
from seewhy.words.library.files import ExportedWord
from seewhy.words.text.vocabulary import fold


def undo_exports(database: Database, changes: Changes) -> None:
    """Give the files of `changes` the words that they had before this library's exports."""
    with database.transaction() as sql:
        exported = files.exported_by_content(sql)
    if not exported:
        return
    any_exported = {fold(each.word) for words in exported.values() for each in words}

    def as_before(found: Found) -> Found:
        photo = found.photo
        if any_exported.isdisjoint(map(fold, photo.tags + photo.verdicts.rejected)):
            return found
        try:
            content = found.record.content if found.record else content_hash(photo.path)
        except BadFile:  # indexing will name it
            return found
        file = found.id if found.record else None
        return replace(found, photo=_undone(photo, file, exported.get(content, [])))

    for of_one_kind in changes.found:
        of_one_kind[:] = map(as_before, of_one_kind)


def _undone(photo: Photo, file: int | None, exported: Sequence[ExportedWord]) -> Photo:
    """Return a photo without the words that exports added, and with those that they took away.

    `file` is its id, unless it is new. What its sidecars or a table no longer show of an export is left
    alone, so the owner can give the same word again.
    """
    own = {each.word for each in exported if _was_own(each.word, file, exported)}
    written = set(map(fold, photo.verdicts.confirmed))
    if photo.kind == "metadata":
        written.update(fold(each.word) for each in exported if each.target == "table")
    added = written.intersection(fold(each.word) for each in exported if each.word not in own)
    rejected = photo.verdicts.still_rejected()
    kept = [word for word in photo.words if fold(word) not in added]
    removed = [word for word in sorted(own) if fold(word) in rejected]
    return replace(photo, words=(*kept, *removed))


def _was_own(word: str, file: int | None, exported: Sequence[ExportedWord]) -> bool:
    """Return whether a file had a word before it was exported.

    Identical files may differ in that, since each has its own sidecars. One that has no note of its own may
    be a file that left the library and came back.
    """
    notes = [each for each in exported if each.word == word]
    its_own = [each for each in notes if each.file == file]
    of_absent_files = [each for each in notes if each.file is None]
    return any(each.was_own for each in its_own or of_absent_files)
