"""Handing the verdicts to other programs, as the owner's own keywords, in XMP sidecars or a table."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.progress import progress
from seewhy.runtime.tables import csv_line, file_cell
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
from seewhy.words.library.files import ExportedWord, Record, Target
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
    exported: list[ExportedWord]  # for itself and for its copies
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

    def withdrawn(self, target: Target) -> list[str]:
        """Return the words whose verdicts were exported to a target, and have been taken back since."""
        return sorted({each.word for each in self.exported if each.target == target} - self.verdicts.keys())

    @property
    def is_judged(self) -> bool:
        """Whether it has verdicts to write to its sidecar, or to take out of it."""
        return bool(self.verdicts or self.withdrawn("sidecar"))

    @property
    def keywords(self) -> list[str]:
        """Its own and confirmed words, less the rejected ones."""
        return sorted({*self.own, *self.confirmed}.difference(self.rejected))

    def edit(self, outdated: Collection[str]) -> KeywordEdit:
        """Return the edit of its sidecars, which also takes out the `outdated` machine-made tags."""
        withdrawn = self.withdrawn("sidecar")
        own = set(self.own).difference(self.rejected)
        # Other programs read only the sidecar, so it also gets the own words from a table or a text file.
        if not self.is_judged or self.words_from not in ("metadata", "text"):
            own.intersection_update(withdrawn)
        return KeywordEdit(self.confirmed, self.rejected, withdrawn, sorted(own), self.predicted, outdated)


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
            _note_verdicts(database, file, "sidecar")
            changed += bool(edit_sidecars(path, file.edit(outdated)))
            _forget_withdrawn(database, file, "sidecar")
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


def _words_taken_back(database: Database, listed: Sequence[_FileWords]) -> set[str]:
    """Return the words that an export has written as confirmed, and that no file or model has any longer."""
    folder = database.folder()
    with database.index.snapshot() as state:
        in_use = {fold(word) for word in state.learned}
    in_use.update(fold(word) for file in listed for word in file.keywords)
    taken_back: set[str] = set()
    for file in listed:
        unused = {fold(each.word) for each in file.exported} - in_use - taken_back
        if unused:
            with suppress(BadFile):  # the export will name it
                taken_back |= unused.intersection(map(fold, confirmed_in_sidecars(folder / file.record.name)))
    return taken_back


def _note_verdicts(database: Database, file: _FileWords, target: Target) -> None:
    """Store which verdicts are exported. This comes first, since indexing may read them back at once."""
    notes = {ExportedWord(word, file.record.id, target, word in file.own) for word in file.verdicts}
    if not notes.issubset(file.exported):
        with database.transaction(write=True) as sql:
            files.note_exported(sql, file.record.content, notes)


def _forget_withdrawn(database: Database, file: _FileWords, target: Target) -> None:
    """Store that a file's withdrawn verdicts have left a target."""
    withdrawn = file.withdrawn(target)
    if withdrawn:
        with database.transaction(write=True) as sql:
            files.forget_exported(sql, file.record, target, withdrawn)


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
            _note_verdicts(database, file, "table")
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
        for file in readable:
            _forget_withdrawn(database, file, "table")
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
                exported=exported.get(record.content, []),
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
