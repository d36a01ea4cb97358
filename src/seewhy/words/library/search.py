"""Ranking a library's photos by words and by example. A search by a known word loads no model."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from seewhy.runtime.database import decode_path, id_list, scalar
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.pretrained import using_weights, weights_folder
from seewhy.words.library import blocks, classifiers
from seewhy.words.library.database import Database
from seewhy.words.library.query import Query, evaluate, parse, words_of
from seewhy.words.text.lexicon import Lexicon
from seewhy.words.text.vocabulary import fold

if TYPE_CHECKING:
    from seewhy.media.images import ImageSource
    from seewhy.words.model import WordsModel

Source = Literal["predicted", "own", "confirmed", "rejected"]
#: The owner's tags and what was learned from them, or SigLIP 2 alone.
Answerer = Literal["tags", "stock"]
_TAUGHT_THRESHOLD = 0.5  # for the words that are taught to a model that has none
_RESCORED_PHOTOS = 4096  # photos whose parts are searched for a phrase: those that fit it best as a whole
_WITHOUT_PARTS = -0.5  # log odds that the others lose


@dataclass(frozen=True)
class Ranking:
    """One page of results, best first."""

    photos: list[tuple[int, str, float, float | None]]  # id, file, score, and the second in a video
    total: int  # of all pages
    words: list[str]  # that the query asks for, in the library's spelling
    withheld: list[str]  # of the query's words, those whose predictions were left out
    answered: dict[str, Answerer]  # for each of the query's words and phrases


@dataclass(frozen=True)
class LearnedWord:
    photos: int
    withheld: bool


class Snapshot:
    """What searches need of one state of a library, each part read when it is first asked for."""

    def __init__(
        self, sql: sqlite3.Connection, path: Path, load: Callable[["Snapshot"], "WordsModel"]
    ) -> None:
        self.sql = sql
        self._load = load
        row = sql.execute(
            "SELECT id, min_probability, min_similarity FROM models ORDER BY id LIMIT 1"
        ).fetchone()
        if row is None:
            raise NoPhotosYet(path, "holds no photos yet; run `words index`")
        self.model, threshold, self.min_similarity = row
        self.min_probability = threshold if threshold < 1 else _TAUGHT_THRESHOLD
        self.present = blocks.read_present(sql, self.model)
        self.vectors: dict[blocks.Table, np.ndarray] = {}
        self._lexicon: tuple[list[str], Lexicon] | None = None

    @cached_property
    def learned(self) -> dict[str, LearnedWord]:
        """The model's words, the most used first."""
        rows = self.sql.execute(
            "SELECT word, photos, withheld FROM words WHERE model = ? ORDER BY photos DESC, word",
            (self.model,),
        )
        return {word: LearnedWord(photos, bool(withheld)) for word, photos, withheld in rows}

    @cached_property
    def zero_shot_words(self) -> list[str]:
        """Those of the model's words that are model-labelled."""
        rows = self.sql.execute("SELECT word FROM stock_words WHERE model = ?", (self.model,))
        return [word for (word,) in rows]

    @cached_property
    def is_open(self) -> bool:
        """Whether any phrase can be searched for."""
        return bool(scalar(self.sql, "SELECT count(*) FROM meanings WHERE model = ?", self.model))

    @cached_property
    def has_visual_embeddings(self) -> bool:
        """False while the library holds photos that were indexed before it kept the encoder's vectors."""
        return scalar(self.sql, "SELECT value FROM settings WHERE name = 'without_looks'") != self.model

    @cached_property
    def _own_words(self) -> list[str]:
        return [word for (word,) in self.sql.execute("SELECT DISTINCT word FROM tags")]

    @cached_property
    def folder_words(self) -> frozenset[str]:
        """Those that only name folders."""
        return frozenset(word for (word,) in self.sql.execute("SELECT DISTINCT word FROM folders"))

    @cached_property
    def videos(self) -> dict[int, int]:
        """For each of a video's further moments, the id of its first."""
        return dict(self.sql.execute("SELECT id, video FROM photos WHERE video IS NOT NULL"))

    def lexicon(self) -> Lexicon:
        added = [word for (word,) in self.sql.execute("SELECT DISTINCT word FROM corrections WHERE fits")]
        if self._lexicon is None or self._lexicon[0] != added:
            zero_shot = self.zero_shot_words if self.is_open else None
            known = {fold(word) for word in self.learned}
            folders = sorted(word for word in self.folder_words if fold(word) not in known)
            self._lexicon = added, Lexicon(self.learned, [*self._own_words, *added, *folders], zero_shot)
        return self._lexicon[1]

    def withholds(self, word: str) -> bool:
        is_weak = word in self.learned and self.learned[word].withheld
        return is_weak and word not in classifiers.taught_words(self.sql, self.model)

    def is_phrase(self, word: str) -> bool:
        """Whether the stock model has to read a word. A folder's name says nothing of what pictures show."""
        return self.is_open and word not in self.learned and word not in self.folder_words

    def predicted(self, word: str) -> np.ndarray:
        """Each photo's probability of a word by the model alone, before any lesson, tag or verdict."""
        if not self.is_phrase(word):
            return blocks.read_word(self.sql, self.model, word, len(self.present))
        from seewhy.words.open.vocabulary import probability

        vocabulary = self._load(self).open
        assert vocabulary
        query = vocabulary.query(word)
        photos = np.flatnonzero(self.present)
        margins = blocks.read_margins(self.sql, self.model, query, len(self.present))
        best = _best(photos, margins[photos], _RESCORED_PHOTOS)
        if vocabulary.parts and (parts := blocks.read_parts(self.sql, self.model, best)) is not None:
            closer = vocabulary.parts.margins(parts, margins[best, None], query[None])
            margins += _WITHOUT_PARTS
            margins[best] = closer[:, 0]
        return probability(margins + vocabulary.even_odds)

    def answerer(self, word: str) -> Answerer:
        lexicon = self.lexicon()
        is_own = lexicon.spelled(word) and word not in lexicon.zero_shot
        return "tags" if is_own or word in classifiers.taught_words(self.sql, self.model) else "stock"

    def tagged(self, word: str) -> np.ndarray:
        """The photos that have a word as their own."""
        return id_list(self.sql, "SELECT photo AS id FROM tags WHERE word = ?", word)

    def verdicts(self, word: str) -> dict[int, int]:
        """The photos that have a verdict on a word: 1 where it fits, and 0 where it does not."""
        rows = "SELECT id, fits FROM corrections CROSS JOIN photos USING (content) WHERE word = ?"
        return dict(self.sql.execute(rows, (word,)))

    def of_word(self, word: str, trust_all: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each photo's probability of a word and whether it matches. The user's word beats the model's."""
        if trust_all or not self.withholds(word):
            probability = self.predicted(word)
            taught = classifiers.read_word(self.sql, self.model, word, len(probability))
            probability = np.where(np.isnan(taught), probability, taught)
        else:
            probability = np.zeros(len(self.present), np.float32)
        probability[self.tagged(word)] = 1
        for name in (name for name in self.folder_words if fold(name) == fold(word)):
            probability[id_list(self.sql, "SELECT photo AS id FROM folders WHERE word = ?", name)] = 1
        for photo, fits in self.verdicts(word).items():
            probability[photo] = fits
        return probability, probability >= self.min_probability

    def has(self, photo: int) -> bool:
        return 0 <= photo < len(self.present) and bool(self.present[photo])

    def file(self, photo: int) -> str:
        return decode_path(self._row(photo)[0])

    def content(self, photo: int) -> str:
        return self._row(photo)[1]

    def time(self, photo: int) -> float | None:
        """The second in a video, or None for a photo."""
        return self._row(photo)[2]

    def sources(self, photo: int) -> dict[str, Source]:
        """The words that the user has spoken on for a photo, and how."""
        own = self.sql.execute("SELECT word FROM tags WHERE photo = ?", (photo,))
        sources: dict[str, Source] = {word: "own" for (word,) in own}
        verdicts = self.sql.execute(
            "SELECT word, fits FROM corrections WHERE content = ?", (self.content(photo),)
        )
        return sources | {word: "confirmed" if fits else "rejected" for word, fits in verdicts}

    def _row(self, photo: int) -> tuple[bytes, str, float | None]:
        if not self.has(photo):
            raise NoSuchPhoto(f"the library has no photo {photo}")
        return self.sql.execute("SELECT path, content, time FROM items WHERE id = ?", (photo,)).fetchone()


class NoSuchPhoto(SeewhyError):
    """An id that the library does not know, or no longer."""


class NoPhotosYet(BadFile):
    """A library whose first `index` has stored no model yet."""


class Searcher:
    """Answers searches on an open library, and keeps up with whatever other processes write to it."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._weights = weights_folder()  # kept, since the model is loaded later and in any thread
        self._snapshot: tuple[int, Snapshot] | None = None
        self._caches: dict[blocks.Table, blocks.VectorCache] = {}
        self._model: tuple[int, WordsModel] | None = None

    @contextmanager
    def snapshot(self, write: bool = False) -> Iterator[Snapshot]:
        """A transaction, with what is known of the library's state in it."""
        with self.database.transaction(write) as sql:
            scalar(sql, "SELECT count(*) FROM settings")  # the first read is what fixes the state
            version = scalar(sql, "PRAGMA data_version")
            if self._snapshot is None or self._snapshot[0] != version:
                self._snapshot = version, Snapshot(sql, self.database.path, self._model_of)
            yield self._snapshot[1]

    def refresh(self) -> None:
        """Forget the state, after a write to the same connection that was not made through `snapshot`."""
        self._snapshot = None

    def search(
        self,
        text: str = "",
        like: "int | np.ndarray | None" = None,
        start: int = 0,
        count: int | None = None,
        trust_all: bool = False,
        among: np.ndarray | None = None,
    ) -> Ranking:
        """Results `start` to `start + count` for a query, an example (an id or a vector), or both.

        With neither, every photo, newest in the library first. With `trust_all`, the list goes on past the
        last match, and withheld words answer too. `among` holds the ids of the only photos to consider.
        """
        with self.snapshot() as state:
            query = parse(text, state.lexicon()) if text.strip() else None
        self.read_phrases(word for word, _ in (words_of(query) if query else ()))
        with self.snapshot() as state:
            scores, matches = self._score(state, query, like, trust_all)
            candidates = np.flatnonzero(state.present if trust_all else matches & state.present)
            if among is not None:
                candidates = np.intersect1d(candidates, among)
            candidates = _one_for_each_video(candidates, scores, state.videos)
            stop = len(candidates) if count is None else start + count
            if query is None and like is None:
                photos = candidates[::-1][start:stop].tolist()
            else:
                photos = _best(candidates, scores[candidates], stop)[start:].tolist()
            words = dict(words_of(query)) if query else {}
            return Ranking(
                [(photo, state.file(photo), float(scores[photo]), state.time(photo)) for photo in photos],
                len(candidates),
                [word for word, negated in words.items() if not negated],
                [word for word in words if state.withholds(word) and not trust_all],
                {word: state.answerer(word) for word in words},
            )

    def read_phrases(self, words: Iterable[str]) -> None:
        """Let the stock model read new words. That takes seconds, for which no transaction should be held."""
        with self.snapshot() as state:
            phrases = [word for word in words if state.is_phrase(word)]
        if phrases and (vocabulary := self.model().open):
            for phrase in phrases:
                vocabulary.query(phrase)

    def load_vectors(self) -> None:
        """Do now what the first search by example would wait for."""
        with self.snapshot() as state:
            self.vectors(state)

    def vectors(self, state: Snapshot, table: blocks.Table = "vectors") -> np.ndarray:
        """(ids, D) of unit length, by photo id. Only the rows that `state.present` marks mean anything."""
        if table not in self._caches or self._caches[table].model != state.model:
            self._caches[table] = blocks.VectorCache(state.model, table)
        if table not in state.vectors:
            state.vectors[table] = self._caches[table].read(state.sql, len(state.present))
        return state.vectors[table]

    def model(self) -> "WordsModel":
        """The library's own copy of its model."""
        with self.snapshot() as state:
            return self._model_of(state)

    def example(self, picture: "ImageSource", crop: Sequence[float] | None = None) -> np.ndarray:
        """The vector of a picture, or of the box `crop` in it."""
        return self.model().read_photo(picture if crop is None else _cropped(picture, crop)).vector

    def _model_of(self, state: Snapshot) -> "WordsModel":
        from seewhy.words.model_file import model_from_bytes

        if self._model is None or self._model[0] != state.model:
            (file,) = state.sql.execute("SELECT file FROM models WHERE id = ?", (state.model,)).fetchone()
            with using_weights(self._weights):
                self._model = state.model, model_from_bytes(file, self.database.path)
        return self._model[1]

    def _score(
        self, state: Snapshot, query: Query | None, like: "int | np.ndarray | None", trust_all: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if query is None:
            if like is None:
                return np.ones(len(state.present), np.float32), state.present
            similarity = self._similarity(state, like)
            return similarity, similarity >= state.min_similarity
        probability, matches = evaluate(query, lambda word: state.of_word(word, trust_all))
        if like is not None:  # the words choose the photos, and the example orders them
            probability *= (1 + self._similarity(state, like)) / 2
        return probability, matches

    def _similarity(self, state: Snapshot, like: "int | np.ndarray") -> np.ndarray:
        vectors = self.vectors(state)
        if isinstance(like, int):
            state.file(like)
            like = vectors[like]
        return vectors @ like if vectors.size else np.zeros(len(vectors), np.float32)


def _one_for_each_video(photos: np.ndarray, scores: np.ndarray, videos: dict[int, int]) -> np.ndarray:
    """Of a video's moments, the best."""
    is_moment = np.isin(photos, [*videos, *videos.values()])
    best = dict[int, int]()
    for moment in sorted(photos[is_moment].tolist(), key=lambda each: -scores[each]):
        best.setdefault(videos.get(moment, moment), moment)
    return np.sort(np.append(photos[~is_moment], list(best.values()))).astype(int) if best else photos


def _best(photos: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The `count` best photos. Ties go by id, so that pages neither overlap nor leave gaps."""
    if 0 < count < len(photos):
        good = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        photos = photos[good]
        scores = scores[good]
    return photos[np.argsort(-scores, kind="stable")[:count]]


def _cropped(picture: "ImageSource", box: Sequence[float]) -> np.ndarray:
    from seewhy.media.images import load_image

    pixels = load_image(picture)
    height, width = pixels.shape[:2]
    x1, y1, x2, y2 = np.rint(np.clip(np.nan_to_num(box), 0, (width, height, width, height))).astype(int)
    if x1 >= x2 or y1 >= y2:
        raise SeewhyError(f"the crop holds nothing of the {width}×{height} picture; give its x1, y1, x2, y2")
    return pixels[y1:y2, x1:x2]
