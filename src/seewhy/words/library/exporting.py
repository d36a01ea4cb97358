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
from seewhy.runtime.database import decode_path
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.progress import progress
from seewhy.runtime.tables import csv_line, file_cell
from seewhy.words.collection.columns import FOLDERS, REJECTED
from seewhy.words.collection.formats.sidecar import KeywordEdit, edit_sidecars
from seewhy.words.library.search import Searcher
from seewhy.words.library.teaching import held_out

_NOT_PLAIN = re.compile(r"""^[=+\-@\['"]|[,;|，；、]""")
_FEWEST_CHECKED, _SURE = 5, 0.85  # photos, and a precision: from which a word's predictions are written


class Exported(NamedTuple):
    """How many photos had their sidecars changed, and why the others that should have were not."""

    photos: int
    skipped: list[BadFile]


class Prediction(NamedTuple):
    """A word that the model gives so many `photos`, and so many `checked` ones with tags or verdicts."""

    word: str
    photos: int
    checked: int
    precision: float | None  # estimated from the checked ones, each judged without what was said of it

    @property
    def is_sure(self) -> bool:
        return self.checked >= _FEWEST_CHECKED and (self.precision or 0) >= _SURE


@dataclass
class _File:
    """A photo's or a video's keywords."""

    id: int
    name: str
    content: str
    words_from: str | None
    own: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    verdicts: dict[str, bool] = field(default_factory=dict)
    exported: dict[str, bool] = field(default_factory=dict)  # whether each was the photo's own before
    predicted: list[str] = field(default_factory=list)

    def judged(self, fits: bool) -> list[str]:
        return sorted(word for word, verdict in self.verdicts.items() if verdict == fits)

    @property
    def withdrawn(self) -> list[str]:
        return sorted(self.exported.keys() - self.verdicts.keys())

    @property
    def keywords(self) -> list[str]:
        """Its own words as the verdicts leave them. One that an export put there goes with its verdict."""
        own = {word for word in self.own if self.exported.get(word, True)}
        own |= {word for word in self.withdrawn if self.exported[word]}
        return sorted(own.union(self.judged(True)).difference(self.judged(False)))


def preview(searcher: Searcher) -> list[Prediction]:
    """The words that an export of predictions could write, the surest first."""
    with searcher.snapshot() as state:
        words = [word for word in state.lexicon().words if word not in state.folder_words]
        least = state.min_probability
    found = []
    for word, photos in progress(_predicted(searcher, words).items(), "measuring the words"):
        probabilities, fits = held_out(searcher, word)
        right = fits[probabilities >= least]
        found.append(
            Prediction(
                word,
                len(photos),
                len(right),
                float(right.sum() + 1) / (len(right) + 2) if len(right) else None,
            )
        )
    return sorted(found, key=lambda each: (not each.is_sure, -(each.precision or 0), -each.photos, each.word))


def write_sidecars(searcher: Searcher, predictions: Collection[str] | None) -> Exported:
    """`predictions` are the words whose machine-made tags replace the earlier ones."""
    folder = searcher.database.folder()
    changed = 0
    skipped = []
    files = [
        each
        for each in _files(searcher, predictions)
        if predictions is not None or each.verdicts or each.exported
    ]
    for file in progress(files, "writing sidecars"):
        path = folder / file.name
        is_judged = bool(file.verdicts or file.exported)
        elsewhere = file.own if is_judged and file.words_from in ("metadata", "text") else []
        own = [
            word
            for word in {*elsewhere, *file.withdrawn} & set(file.keywords)
            if file.exported.get(word, True)
        ]
        machine = None if predictions is None else file.predicted
        try:
            if (is_judged or machine) and content_hash(
                path
            ) != file.content:  # the name may now be another photo's
                raise BadFile(path, "has changed since it was indexed; index again, then export")
            edit = KeywordEdit(file.judged(True), file.judged(False), file.withdrawn, sorted(own), machine)
            changed += bool(edit_sidecars(path, edit))
        except BadFile as error:
            report_skipped(error)
            skipped.append(error)
        else:
            _note_export(searcher, file)
    return Exported(changed, skipped)


def write_table(searcher: Searcher, path: Path | None, predictions: Collection[str] | None) -> bytes:
    """CSV that spreadsheets open and that `learn` reads as a metadata file, without the predictions."""
    files = _files(searcher, predictions)
    columns = {"tags": [each.keywords for each in files], REJECTED: [each.judged(False) for each in files]}
    if predictions is not None:
        columns["machine_made"] = [each.predicted for each in files]
    if any(each.folders for each in files):
        columns[FOLDERS] = [each.folders for each in files]
    rows = zip(files, *columns.values(), strict=True)
    lines = (
        csv_line([file_cell(file.name), *map(_cell, cells)])
        for file, *cells in rows
        if any(cells) or predictions is not None
    )
    data = "".join([csv_line(["file_name", *columns]), *lines]).encode("utf-8-sig", "replace")
    if path is not None:
        check_writable(path, [searcher.database.path])
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
    return data


def _cell(words: Sequence[str]) -> str:
    """Words that a spreadsheet would run as a formula, or that hold a separator, go in a JSON list."""
    return json.dumps(words, ensure_ascii=False) if any(map(_NOT_PLAIN.search, words)) else "; ".join(words)


def _files(searcher: Searcher, predictions: Collection[str] | None) -> list[_File]:
    """By name. A video has the words of all its moments."""
    with searcher.snapshot() as state:
        sql = state.sql
        listed = "SELECT id, path, content, words_from FROM photos LEFT JOIN details ON photo = id"
        files = {
            id_: _File(id_, decode_path(path), *rest)
            for id_, path, *rest in sql.execute(f"{listed} WHERE video IS NULL")
        }
        for word, photo in sql.execute("SELECT * FROM tags"):
            files[photo].own.append(word)
        for word, photo in sql.execute("SELECT * FROM folders"):
            files[photo].folders.append(word)
        judged = "SELECT word, coalesce(video, id), fits FROM corrections JOIN photos USING (content)"
        for word, photo, fits in sql.execute(f"{judged} ORDER BY fits"):
            files[photo].verdicts[word] = bool(fits)
        for word, photo, was_own in sql.execute(
            "SELECT word, id, was_own FROM exported JOIN photos USING (content)"
        ):
            files[photo].exported[word] = bool(was_own)
    for word, photos in _predicted(searcher, sorted(predictions or ())).items():
        for photo in photos & files.keys():
            files[photo].predicted.append(word)
    return sorted(files.values(), key=lambda each: each.name)


def _predicted(searcher: Searcher, words: Sequence[str]) -> dict[str, set[int]]:
    """For each word that has any, the files that match it by the model alone. A transaction for each word."""
    searcher.read_phrases(words)
    found = {}
    for word in words:
        with searcher.snapshot() as state:
            probability, matches = state.of_word(word, trust_all=False)
            photos = np.flatnonzero(matches & (probability < 1) & state.present).tolist()
            found[word] = {state.videos.get(photo, photo) for photo in photos}
    return {word: photos for word, photos in found.items() if photos}


def _note_export(searcher: Searcher, file: _File) -> None:
    new = [(word, file.content, word in file.own) for word in file.verdicts.keys() - file.exported.keys()]
    if new or file.withdrawn:
        with searcher.snapshot(write=True) as state:
            state.sql.executemany("INSERT OR IGNORE INTO exported VALUES (?, ?, ?)", new)
            for word in file.withdrawn:
                state.sql.execute("DELETE FROM exported WHERE content = ? AND word = ?", (file.content, word))
                state.sql.execute("DELETE FROM tags WHERE word = ? AND photo = ?", (word, file.id))
                if file.exported[word]:
                    state.sql.execute(
                        "INSERT INTO tags SELECT ?, id FROM photos WHERE id = ?", (word, file.id)
                    )
