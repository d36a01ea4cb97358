"""Handing the verdicts to other programs, as the owner's own keywords, in XMP sidecars or a table."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.progress import progress
from seewhy.runtime.tables import csv_line, file_cell
from seewhy.words.collection import reading
from seewhy.words.collection.columns import FOLDERS, REJECTED
from seewhy.words.collection.formats.sidecar import (
    KeywordEdit,
    confirmed_in_sidecars,
    edit_sidecars,
    edited_sidecars,
)
from seewhy.words.index import WordIndex, items
from seewhy.words.index.labels import item_verdicts
from seewhy.words.library import files
from seewhy.words.library.checking import known_word, predicted_items, preview
from seewhy.words.library.database import Database
from seewhy.words.library.files import Record
from seewhy.words.text.vocabulary import fold

#: A word that a spreadsheet would run as a formula, or that holds a separator.
_NOT_PLAIN = re.compile(r"""^[=+\-@\['"]|[,;|，；、]""")


class Exported(NamedTuple):
    """How many photos had their sidecars changed, and why the others that should have were not."""

    photos: int
    skipped: list[BadFile]


@dataclass
class _FileWords:
    """All the words of a photo or a video."""

    record: Record
    words_from: str | None  # the kind of source that its own words came from
    own: list[str]
    folders: list[str]
    #: The words whose verdicts were exported, and whether each was one of its own words before.
    exported: dict[str, bool]
    verdicts: dict[str, bool] = field(default_factory=dict)
    predicted: list[str] = field(default_factory=list)

    @property
    def confirmed(self) -> list[str]:
        """The words that the owner has confirmed on it, sorted."""
        return sorted(word for word, fits in self.verdicts.items() if fits)

    @property
    def rejected(self) -> list[str]:
        """The words that the owner has rejected for it, sorted."""
        return sorted(word for word, fits in self.verdicts.items() if not fits)

    @property
    def withdrawn(self) -> list[str]:
        """The words whose verdicts were exported, and have been taken back since."""
        return sorted(self.exported.keys() - self.verdicts.keys())

    @property
    def is_judged(self) -> bool:
        """Whether it has verdicts to write to its sidecar, or to take out of it."""
        return bool(self.verdicts or self.exported)

    @property
    def keywords(self) -> list[str]:
        """Its own and confirmed words, less the rejected ones.

        A word that only an export put into its sidecar does not count as its own.
        """
        own = {word for word in [*self.own, *self.withdrawn] if self.was_own(word)}
        return sorted(own.union(self.confirmed).difference(self.rejected))

    def was_own(self, word: str) -> bool:
        """Return whether one of its words was there before any export."""
        return self.exported.get(word, True)

    def edit(self, outdated: Collection[str]) -> KeywordEdit:
        """Return the edit of its sidecars, which also takes out the `outdated` machine-made tags."""
        # Other programs read only the sidecar, so it also gets the own words from a table or a text file.
        missing = set(self.withdrawn)
        if self.is_judged and self.words_from in ("metadata", "text"):
            missing.update(self.own)
        own = sorted(word for word in missing.intersection(self.keywords) if self.was_own(word))
        return KeywordEdit(self.confirmed, self.rejected, self.withdrawn, own, self.predicted, outdated)


def chosen_words(index: WordIndex, asked: bool | Collection[str]) -> list[str] | None:
    """Return the words to export predictions of: the sure ones for True, those named, or None for False."""
    if isinstance(asked, bool):
        return [each.word for each in preview(index) if each.is_sure] if asked else None
    with index.snapshot() as state:
        return [known_word(state, typed) for typed in ([asked] if isinstance(asked, str) else asked)]


def write_sidecars(database: Database, predictions: Collection[str] | None) -> Exported:
    """Write the verdicts to the files' sidecars.

    The machine-made tags of the words `predictions` are brought up to date, and those of a word that was
    taken back are removed. All others stay.
    """
    folder = database.folder()
    listed = _read_words(database, predictions)
    outdated = _words_taken_back(database, listed).union(predictions or ())
    changed = 0
    skipped = []
    for file in progress([file for file in listed if outdated or file.is_judged], "writing sidecars"):
        path = folder / file.record.name
        try:
            # The name may now be another photo's.
            if (file.is_judged or file.predicted) and content_hash(path) != file.record.content:
                raise BadFile(path, "has changed since it was indexed; index again, then export")
            _note_verdicts(database, file)
            changed += bool(edit_sidecars(path, file.edit(outdated)))
            _forget_withdrawn(database, file)
        except BadFile as error:
            report_skipped(error)
            skipped.append(error)
    return Exported(changed, skipped)


def count_unexported(database: Database) -> int:
    """Return how many files have verdicts that their sidecars do not say yet, or say and no longer should."""
    folder = database.folder()
    count = 0
    for file in _read_words(database, None):
        try:
            count += bool(file.is_judged and edited_sidecars(folder / file.record.name, file.edit(())))
        except BadFile:  # the export will name it
            count += 1
    return count


def without_exported(database: Database, collection: reading.Collection) -> reading.Collection:
    """Return a collection without the words that this library's exports gave its photos.

    The library knows them as verdicts, which can be taken back. As tags, they would outlast that.
    """
    with database.transaction() as sql:
        exported = files.exported_by_content(sql)
    if not exported:
        return collection
    added = {
        content: {fold(word) for word, was_own in words.items() if not was_own}
        for content, words in exported.items()
    }
    any_added = set().union(*added.values())

    def as_before(photo: reading.Photo) -> reading.Photo:
        if any_added.isdisjoint(map(fold, photo.tags)):
            return photo
        with database.transaction() as sql:
            file = files.id_of(sql, photo.name)
            content = files.record(sql, file).content if file else None
        try:  # a file that was moved is known by its hash
            unwanted = added.get(content or content_hash(photo.path), set())
        except BadFile:  # indexing will name it
            return photo
        return replace(photo, words=tuple(word for word in photo.words if fold(word) not in unwanted))

    return replace(collection, photos=tuple(map(as_before, collection.photos)))


def _words_taken_back(database: Database, listed: Sequence[_FileWords]) -> set[str]:
    """Return the words that an export has written as confirmed, and that no file or model has any longer."""
    folder = database.folder()
    with database.index.snapshot() as state:
        in_use = {fold(word) for word in state.learned.keys() - state.zero_shot_words}
    in_use.update(fold(word) for file in listed for word in file.keywords)
    taken_back: set[str] = set()
    for file in listed:
        unused = {fold(word) for word in file.exported} - in_use - taken_back
        if unused:
            with suppress(BadFile):  # the export will name it
                taken_back |= unused.intersection(map(fold, confirmed_in_sidecars(folder / file.record.name)))
    return taken_back


def _note_verdicts(database: Database, file: _FileWords) -> None:
    """Store which verdicts are exported. This comes first, since indexing may read them back at once."""
    new = file.verdicts.keys() - file.exported.keys()
    if new:
        with database.transaction(write=True) as sql:
            for word in new:
                files.note_exported(sql, file.record.content, word, was_own=word in file.own)


def _forget_withdrawn(database: Database, file: _FileWords) -> None:
    """Store that a file's withdrawn verdicts have left its sidecar, and give it back the tags that it had."""
    if file.withdrawn:
        record = file.record
        with database.transaction(write=True) as sql:
            files.forget_exported(sql, record.content, file.withdrawn)
            others = items.tags_of(sql, record.id).difference(file.withdrawn)
            items.set_tags(sql, record.id, others.union(filter(file.was_own, file.withdrawn)))


def write_table(database: Database, path: Path | None, predictions: Collection[str] | None) -> bytes:
    """Return the files' keywords as CSV, which also goes to `path` if given.

    Spreadsheets open it, and `learn` reads it as a metadata file, without the column of `predictions`.
    """
    listed = _read_words(database, predictions)
    columns = {"tags": [file.keywords for file in listed], REJECTED: [file.rejected for file in listed]}
    if predictions is not None:
        columns["machine_made"] = [file.predicted for file in listed]
    if any(file.folders for file in listed):
        columns[FOLDERS] = [file.folders for file in listed]
    lines = [csv_line(["file_name", *columns])]
    for file, *cells in zip(listed, *columns.values(), strict=True):
        if any(cells) or predictions is not None:
            lines.append(csv_line([file_cell(file.record.name), *map(_cell, cells)]))
    data = "".join(lines).encode("utf-8-sig", "replace")
    if path is not None:
        check_writable(path, [database.path])
        folder = database.folder()
        readable = listed if path.resolve().is_relative_to(folder) else []  # indexing may read it there
        for file in readable:
            _note_verdicts(database, file)
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
        for file in readable:
            withdrawal = KeywordEdit(withdrawn=file.withdrawn)
            with suppress(BadFile):  # an export to sidecars will name it
                if file.withdrawn and not edited_sidecars(folder / file.record.name, withdrawal):
                    _forget_withdrawn(database, file)
    return data


def _cell(words: Sequence[str]) -> str:
    """Return words as a cell of the table: between semicolons if all are plain, or else as a JSON list."""
    return json.dumps(words, ensure_ascii=False) if any(map(_NOT_PLAIN.search, words)) else "; ".join(words)


def _read_words(database: Database, predictions: Collection[str] | None) -> list[_FileWords]:
    """Return the words of every file, by name, with those of `predictions` that the model gives it."""
    with database.index.snapshot() as state:
        sources = files.word_sources(state.sql)
        tags = items.tags_by_item(state.sql)
        folders = files.folders_by_file(state.sql)
        exported = files.exported_by_content(state.sql)
        by_id = {
            record.id: _FileWords(
                record,
                words_from=sources.get(record.id),
                own=tags.get(record.id, []),
                folders=folders.get(record.id, []),
                exported=exported.get(record.content, {}),
            )
            for record in files.all_records(state.sql)
        }
        for verdict in item_verdicts(state):
            by_id[state.item_of(verdict.moment)].verdicts[verdict.word] = bool(verdict.fits)
    words = sorted(predictions or ())
    database.index.encode_phrases(words)
    for word in words:
        with database.index.snapshot() as state:  # one for each word, so that searches need not wait for all
            predicted = predicted_items(state, word)
        for file in by_id.keys() & predicted.tolist():
            by_id[file].predicted.append(word)
    return sorted(by_id.values(), key=lambda file: file.record.name)
