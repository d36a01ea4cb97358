"""Handing the verdicts to other programs, as the owner's own keywords, in XMP sidecars or a table."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.progress import progress
from seewhy.runtime.tables import csv_line, file_cell
from seewhy.words.collection.columns import FOLDERS, REJECTED
from seewhy.words.collection.formats.sidecar import KeywordEdit, edit_sidecars
from seewhy.words.index import WordIndex, items
from seewhy.words.index.labels import item_verdicts
from seewhy.words.index.scores import word_scores
from seewhy.words.library import files
from seewhy.words.library.database import Database
from seewhy.words.library.files import Record

#: A word that a spreadsheet would run as a formula, or that holds a separator.
_NOT_PLAIN = re.compile(r"""^[=+\-@\['"]|[,;|，；、]""")
#: Labelled photos that a word must have been predicted for, before its predictions count as sure.
_FEWEST_CHECKED = 5
#: The least precision on those photos of a sure word.
_SURE_PRECISION = 0.85


class Exported(NamedTuple):
    """How many photos had their sidecars changed, and why the others that should have were not."""

    photos: int
    skipped: list[BadFile]


class Prediction(NamedTuple):
    """How often and how well the model predicts a word."""

    word: str
    photos: int  # how many match it without having a label for it
    checked: int  # how many with tags or verdicts would match it
    precision: float | None  # estimated from the checked ones, each judged without its own label

    @property
    def is_sure(self) -> bool:
        """Whether the word is right often enough to be exported without being named."""
        return self.checked >= _FEWEST_CHECKED and (self.precision or 0) >= _SURE_PRECISION


@dataclass
class _FileWords:
    """All the words of a photo or a video."""

    record: Record
    words_from: str | None  # the kind of source that its own words came from
    own: list[str]
    folders: list[str]
    #: The words whose verdicts its sidecar holds, and whether each was one of its own words before.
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


def preview(index: WordIndex) -> list[Prediction]:
    """Return the words that an export of predictions could write, the surest first."""
    with index.snapshot() as state:
        words = [word for word in state.lexicon.words if word not in state.fact_terms]
        threshold = state.min_probability
    found = []
    for word, photos in progress(_predicted_files(index, words).items(), "measuring the words"):
        probabilities, fits = index.held_out(word)
        checked = fits[probabilities >= threshold]
        # By Laplace's rule, so that a few right answers do not make a precision of 1.
        precision = float(checked.sum() + 1) / (len(checked) + 2) if len(checked) else None
        found.append(Prediction(word, len(photos), len(checked), precision))
    return sorted(found, key=lambda each: (not each.is_sure, -(each.precision or 0), -each.photos, each.word))


def chosen_words(index: WordIndex, asked: bool | Collection[str]) -> list[str] | None:
    """Return the words to export predictions of: the sure ones for True, those named, or None for False."""
    if isinstance(asked, bool):
        return [each.word for each in preview(index) if each.is_sure] if asked else None
    with index.snapshot() as state:
        lexicon = state.lexicon
    words = []
    for typed in [asked] if isinstance(asked, str) else asked:
        word = lexicon.find(typed)
        if not word:
            raise lexicon.unknown(typed)
        words.append(word)
    return words


def write_sidecars(database: Database, predictions: Collection[str] | None) -> Exported:
    """Write the verdicts to the files' sidecars.

    `predictions` are the words whose machine-made tags replace the earlier ones. With None, those stay.
    """
    folder = database.folder()
    with_predictions = predictions is not None
    wanted = [file for file in _read_words(database, predictions) if with_predictions or file.is_judged]
    changed = 0
    skipped = []
    for file in progress(wanted, "writing sidecars"):
        try:
            if _write_sidecar(folder / file.record.name, file, with_predictions):
                changed += 1
        except BadFile as error:
            report_skipped(error)
            skipped.append(error)
        else:
            _note_export(database, file)
    return Exported(changed, skipped)


def _write_sidecar(path: Path, file: _FileWords, with_predictions: bool) -> bool:
    """Edit the sidecars of the file at `path`. Returns whether that changed any."""
    # The name may now be another photo's.
    if (file.is_judged or file.predicted) and content_hash(path) != file.record.content:
        raise BadFile(path, "has changed since it was indexed; index again, then export")
    # Other programs read only the sidecar, so it also gets the own words that a table or a text file gave.
    missing = set(file.withdrawn)
    if file.is_judged and file.words_from in ("metadata", "text"):
        missing.update(file.own)
    own = sorted(word for word in missing.intersection(file.keywords) if file.was_own(word))
    machine_made = file.predicted if with_predictions else None
    edit = KeywordEdit(file.confirmed, file.rejected, file.withdrawn, own, machine_made)
    return bool(edit_sidecars(path, edit))


def _note_export(database: Database, file: _FileWords) -> None:
    """Store which verdicts a file's sidecar now holds, and give the file back the tags of withdrawn ones."""
    new = file.verdicts.keys() - file.exported.keys()
    if not new and not file.withdrawn:
        return
    record = file.record
    with database.transaction(write=True) as sql:
        for word in new:
            files.note_exported(sql, record.content, word, was_own=word in file.own)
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
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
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
    for word, ids in _predicted_files(database.index, sorted(predictions or ())).items():
        for file in ids & by_id.keys():
            by_id[file].predicted.append(word)
    return sorted(by_id.values(), key=lambda file: file.record.name)


def _predicted_files(index: WordIndex, words: Sequence[str]) -> dict[str, set[int]]:
    """Return, for each word that has any, the ids of the files that match it without a label."""
    index.encode_phrases(words)
    found = {}
    for word in words:
        with index.snapshot() as state:  # one for each word, so that searches need not wait for all
            probabilities, matches = word_scores(state, word)
            moments = np.flatnonzero(matches & (probabilities < 1) & state.present)
            if len(moments):
                found[word] = set(state.items_of(moments).tolist())
    return found
