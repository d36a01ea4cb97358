"""Words on people.

A logbook holds a library of its portraits, which searches and learns as any other does.
"""

import io
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from seewhy.logbook.database import LogbookFile
from seewhy.runtime.database import id_list, scalar
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.pretrained import using_weights, weights_folder
from seewhy.runtime.progress import progress
from seewhy.words.library import blocks, classifiers, corrections
from seewhy.words.library.query import evaluate, parse
from seewhy.words.library.search import NoPhotosYet, Searcher

if TYPE_CHECKING:
    from seewhy.words.model import Reading, WordsModel

NO_WORDS = "its visits have no words yet; run `people index` with --words, once"
_FIRST_PORTRAITS = 24
_BATCH = 32
_DAY = 24 * 3600
_AROUND = 0.1, 0.12, 0.9, 0.88  # the part of a portrait that is described: the person, and what they push
_JUDGED = "SELECT id FROM visits WHERE is_wrong UNION SELECT id FROM photos JOIN corrections USING (content)"


def described_part(jpeg: bytes) -> Image.Image:
    portrait = Image.open(io.BytesIO(jpeg))
    return portrait.crop(tuple(np.multiply(_AROUND, portrait.size * 2).round().tolist()))


class Words:
    def __init__(self, file: LogbookFile) -> None:
        self._file = file
        self._weights = weights_folder()
        self.searcher = Searcher(file)

    @property
    def are_wanted(self) -> bool:
        with self._file.transaction() as sql:
            return bool(scalar(sql, "SELECT count(*) FROM settings WHERE name = 'words'"))

    def want(self, keep: float) -> None:
        if not keep:
            raise SeewhyError("words are read from portraits, and --keep 0 stores none; keep them for a day")
        with self._file.transaction(write=True) as sql:
            sql.execute("REPLACE INTO settings VALUES ('words', 1)")

    def describe(self) -> list[int]:
        """Read the portraits that have no words yet, the latest first. Returns their visits."""
        from seewhy.words.library.storing import store_readings

        with self._file.transaction() as sql:
            waiting = id_list(
                sql, "SELECT visit AS id FROM portraits WHERE NOT is_described ORDER BY 1 DESC"
            ).tolist()
            has_model = scalar(sql, "SELECT count(*) FROM models")
        if not waiting or not self.are_wanted:
            return []
        if not has_model:
            self._learn(waiting[:: len(waiting) // _FIRST_PORTRAITS + 1])
        self.searcher.refresh()
        model = self.searcher.model()
        for start in progress(range(0, len(waiting), _BATCH), "describing visits"):
            jpegs = self._portraits(waiting[start : start + _BATCH])
            read = list(map_on_workers(partial(_read, model), jpegs.items()))
            with self.searcher.snapshot(write=True) as state:
                fresh = {
                    visit: reading for (visit, jpeg), reading in read if _is_still(state.sql, visit, jpeg)
                }
                for visit in fresh:
                    row = visit, str(visit).encode(), f"visit {visit}"
                    state.sql.execute("INSERT OR IGNORE INTO photos VALUES (?, ?, 0, 0, ?, NULL, NULL)", row)
                    classifiers.forget(state.sql, visit)
                if fresh:
                    store_readings(state.sql, state.model, model.words, list(fresh), list(fresh.values()))
            self.searcher.refresh()
        self.teach()
        return waiting

    def teach(self) -> None:
        from seewhy.words.library.teaching import teach

        with suppress(NoPhotosYet):
            teach(self.searcher)

    def judge(self, visits: Sequence[int], word: str, fits: bool | None) -> None:
        with self._needing_words(), self.searcher.snapshot(write=True) as state:
            corrections.correct(state, visits, word, fits)

    def scores(self, query: str, among: np.ndarray) -> dict[int, float]:
        """Those of some visits that match, best first.

        One whose portrait is gone goes by the words that it kept.
        """
        with self._needing_words():
            found = {visit: score for visit, _, score, _ in self.searcher.search(query, among=among).photos}
            with self.searcher.snapshot() as state:
                old = among[~np.isin(among, np.flatnonzero(state.present))]
                old = old[np.isin(old, id_list(state.sql, "SELECT DISTINCT visit AS id FROM kept_words"))]

                def kept(word: str) -> tuple[np.ndarray, np.ndarray]:
                    has = np.isin(
                        old, id_list(state.sql, "SELECT visit AS id FROM kept_words WHERE word = ?", word)
                    )
                    return has * state.min_probability, has

                chances, matches = evaluate(parse(query, state.lexicon()), kept)
        return found | dict(zip(old[matches].tolist(), chances[matches].tolist(), strict=True))

    def of_visit(self, visit: int) -> list[corrections.Tag]:
        """Of the words that the owner has taught. The others are mostly guesses at sex and age."""
        with suppress(NoPhotosYet), self.searcher.snapshot() as state:
            statement = "SELECT word FROM kept_words WHERE visit = ?"
            kept = state.sql.execute(statement, (visit,)).fetchall()
            tags = [corrections.Tag(word, state.min_probability, "predicted") for (word,) in kept]
            tags += corrections.tags_of(state, visit) if state.has(visit) else []
            taught = {word for (word,) in state.sql.execute("SELECT DISTINCT word FROM corrections")}
            return [tag for tag in tags if tag.word in taught]
        return []

    def forget_old(self, days: float) -> None:
        """Delete the portraits and vectors that were stored over so many days ago. What was judged stays."""
        limit = time.time() - days * _DAY
        with self._file.transaction() as sql:
            old = id_list(
                sql,
                f"SELECT visit AS id FROM portraits WHERE stored <= ? AND visit NOT IN ({_JUDGED})",
                limit,
            )
            merged = id_list(sql, "SELECT id FROM photos WHERE id NOT IN (SELECT visit FROM portraits)")
        kept = self._words_of(old)
        with self._file.transaction(write=True) as sql:
            sql.executemany("INSERT OR IGNORE INTO kept_words VALUES (?, ?)", kept)
            blocks.wipe(sql, gone := np.union1d(old, merged))
            for table, column in {"portraits": "visit", "photos": "id"}.items():
                sql.executemany(f"DELETE FROM {table} WHERE {column} = ?", zip(gone.tolist()))
            sql.execute(
                "UPDATE cameras SET sheet = NULL WHERE sheet_stored <= ? AND sheet NOT NULL", (limit,)
            )
            sql.execute("UPDATE cameras SET picture = NULL WHERE NOT ? AND picture NOT NULL", (bool(days),))
        self.searcher.refresh()

    def _words_of(self, visits: np.ndarray) -> list[tuple[str, int]]:
        """Each has the empty word too, which tells it from a visit that was never described."""
        with suppress(NoPhotosYet):
            with self.searcher.snapshot() as state:
                visits = visits[np.isin(visits, np.flatnonzero(state.present))]
                words = state.lexicon().words if len(visits) else []
            self.searcher.read_phrases(words)
            with self.searcher.snapshot() as state:
                found = [
                    (word, visit)
                    for word in words
                    for visit in visits[state.of_word(word, False)[1][visits]].tolist()
                ]
            return found + [("", visit) for visit in visits.tolist()]
        return []

    def _learn(self, visits: Sequence[int]) -> None:
        from seewhy.words.library.models import quick_model, store_model

        with using_weights(self._weights):
            copy = quick_model([described_part(jpeg) for jpeg in self._portraits(visits).values()])
        with self._file.transaction(write=True) as sql:
            store_model(sql, copy)

    def _portraits(self, visits: Sequence[int]) -> dict[int, bytes]:
        with self._file.transaction() as sql:
            return dict(
                sql.execute(
                    f"SELECT visit, jpeg FROM portraits WHERE visit IN ({','.join(map(str, visits))})"
                )
            )

    @contextmanager
    def _needing_words(self) -> Iterator[None]:
        try:
            yield
        except NoPhotosYet as error:
            raise SeewhyError(f"{self._file.path}: {NO_WORDS}") from error


def _read(model: "WordsModel", item: tuple[int, bytes]) -> "Reading":
    return model.read_photo(described_part(item[1]))


def _is_still(sql: sqlite3.Connection, visit: int, jpeg: bytes) -> bool:
    """Mark a portrait as described, unless a better one has come meanwhile."""
    return bool(
        sql.execute(
            "UPDATE portraits SET is_described = 1 WHERE visit = ? AND jpeg = ?", (visit, jpeg)
        ).rowcount
    )
