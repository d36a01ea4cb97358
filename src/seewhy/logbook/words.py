"""Finding visits by words: each visit is an item of the logbook's word index, read from its portrait."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from seewhy.logbook.store import Tables, VisitStore
from seewhy.runtime.errors import BadFile, SeewhyError, log
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.index import NoModelYet, Tag, WordIndex, items
from seewhy.words.index.items import Item, Moment
from seewhy.words.index.parsing import parse
from seewhy.words.index.query import Query, Term, evaluate, words_of
from seewhy.words.index.scores import word_scores

if TYPE_CHECKING:
    from seewhy.words.model import Reading, WordsModel

#: The index's first model is learned from at most this many portraits.
_FIRST_PORTRAITS = 24
#: This many portraits are described in one transaction.
_BATCH = 32
#: The part of a portrait that is described, xyxy in shares of it: the person, and what they push.
_DESCRIBED_PART = (0.1, 0.12, 0.9, 0.88)
#: DINOv2's share in the cosine of two appearances. SigLIP 2's cosines vary a third as much.
_VISUAL_SHARE = 0.25
#: Stands for "not known" beside 0 for no and 1 for yes. A query's probability is then 0 or 1 exactly where
#: its answer does not depend on what is not known, which is three-valued logic.
_UNKNOWN = 0.5


class Judgement(NamedTuple):
    """What a query says of some visits. Those that are in neither field do not match."""

    scores: dict[int, float]  #: of the visits that match, by id. The best come first, and expired ones last
    undecided: np.ndarray  #: the ids of the visits that it cannot judge

    @property
    def matching(self) -> np.ndarray:
        """The ids of the visits that match."""
        return np.fromiter(self.scores, int)


class Appearances(NamedTuple):
    """What n visits look like."""

    visits: np.ndarray  #: (n,) their ids
    vectors: np.ndarray  #: (n, D) unit vectors, whose cosine is high for things of one kind


def described_part(jpeg: bytes) -> Image.Image:
    """The part of a portrait that the word index sees."""
    portrait = Image.open(io.BytesIO(jpeg))
    return portrait.crop(tuple(np.multiply(_DESCRIBED_PART, np.tile(portrait.size, 2)).round().tolist()))


class VisitWords:
    """A logbook's word index, and the work of keeping it in step with the portraits."""

    def __init__(self, store: VisitStore) -> None:
        self._store = store
        self._index = WordIndex(store)
        #: Each is called with the ids of the visits that have just got their vectors.
        self.listeners: list[Callable[[Sequence[int]], None]] = []

    def describe(self) -> None:
        """Put the portraits that are not in the index into it, the latest first, if words are wanted."""
        with self._store.reading() as tables:
            waiting = tables.portraits.undescribed().tolist() if tables.settings.wants_words() else []
        if not waiting:
            return
        try:
            self._describe(waiting)
        except BadFile:
            raise
        except SeewhyError as error:  # the encoders cannot be loaded, and every later run would fail so too
            raise SeewhyError(f"{error}. --no-words goes on without words") from error

    def _describe(self, waiting: Sequence[int]) -> None:
        if not self._index.has_model():
            spread = waiting[:: len(waiting) // _FIRST_PORTRAITS + 1]
            self._index.learn_first_model([described_part(jpeg) for _, jpeg in self._portraits(spread)])
        current = self._index.current_model()
        for start in progress(range(0, len(waiting), _BATCH), "describing visits"):
            portraits = self._portraits(waiting[start : start + _BATCH])
            readings = list(map_on_workers(partial(_read, current.model), portraits))
            with self._store.writing() as tables:
                described = [
                    Item([Moment(reading)], id=visit)
                    for (visit, _), reading in readings
                    if tables.portraits.stored_at(visit) is not None  # it may have expired meanwhile
                ]
                items.put(tables.sql, current, described)
            # A described visit is announced at once, so the taught words must score it first.
            self._index.teach()
            for listener in self.listeners:
                listener([visit for visit, _ in portraits])
            with self._store.writing() as tables:
                for (visit, jpeg), _ in readings:
                    tables.portraits.mark_described(visit, jpeg)

    def appearances(self, visits: Sequence[int]) -> Appearances:
        """The vectors of those of some visits that have been described, in their order."""
        if not visits or not self._index.has_model():
            return Appearances(np.zeros(0, int), np.zeros((0, 1)))
        with self._index.snapshot() as state:
            described = np.array([visit for visit in visits if state.has(visit)], int)
            visual = np.sqrt(_VISUAL_SHARE) * state.vectors("visual_embeddings")[described]
            text_image = np.sqrt(1 - _VISUAL_SHARE) * state.vectors("text_image_embeddings")[described]
        return Appearances(described, np.hstack([visual, text_image]).astype(np.float32))

    def teach(self, visits: Sequence[int], word: str, fits: bool | None) -> None:
        """Store a verdict on some visits, or with None take it back, and let it count for like ones too."""
        with self._needing_words():
            self._index.label(visits, word, fits)
            self._index.teach()

    def turn_off(self) -> None:
        """Describe no more portraits, and forget the queries that were counted by. What was taught stays."""
        with self._store.writing() as tables:
            tables.settings.want_words(False)
            tables.kept_words.delete_counted_queries()

    def judge(self, query: str, among: np.ndarray) -> Judgement:
        """Say which of the visits `among` some ids match a query, and which it cannot judge.

        A visit whose portrait has expired goes by the words that were kept of it. Any other word is unknown
        for it, as every word is for a visit that has not been described.
        """
        with self._store.reading() as tables:
            wants_words = tables.settings.wants_words()
        if wants_words and not self._index.has_model():
            return Judgement({}, among)
        with self._needing_words(), self._index.snapshot() as state:
            is_described = np.isin(among, np.flatnonzero(state.present))
            parsed = parse(query, state.lexicon)
            kept = _by_kept_words(Tables(state.sql), parsed, among[~is_described], state.min_probability)
        if not is_described.any():
            return kept
        ranking = self._index.search(query, among=among[is_described])
        return Judgement(ranking.scores | kept.scores, kept.undecided)

    def count_by(self, query: str) -> None:
        """Note that the owner counts by a query, so that its words outlast the portraits from now on."""
        query = query.strip().encode(errors="replace").decode()
        with self._store.reading() as tables:
            is_new = query not in tables.kept_words.counted_queries()
        if is_new:
            with suppress(BadFile), self._store.writing() as tables:  # a read-only logbook expires nothing
                tables.kept_words.add_counted_query(query)

    def taught_tags(self, visit: int) -> list[Tag]:
        """A visit's tags, of the words that the owner has taught. The others mostly guess at sex and age."""
        if not self._index.has_model():
            return []
        with self._index.snapshot() as state:
            taught = set(items.judged_words(state.sql))
            kept = Tables(state.sql).kept_words.fitting(visit)
            tags = [Tag(word, state.min_probability, "predicted") for word in kept]
            is_described = state.has(visit)
        if is_described:
            tags = self._index.tags(visit)
        return [tag for tag in tags if tag.word in taught]

    def verdicts(self, visits: Sequence[int], text: str) -> dict[int, bool]:
        """Whether a word fits, by the id of each of some visits on which the owner has judged it."""
        if not self._index.has_model():
            return {}
        with self._index.snapshot() as state:
            words = {str(word).casefold() for word, _ in words_of(parse(text, state.lexicon))}
            return {
                visit: bool(verdict.fits)
                for visit in visits
                for verdict in items.verdicts_on_item(state.sql, visit)
                if {verdict.word.casefold()} == words
            }

    def model_for(self, word: str) -> "WordsModel":
        """The index's model, with what it was taught of one word."""
        with self._needing_words():
            return self._index.taught_model(word)

    def delete_portraits(self, stored_until: float) -> None:
        """Delete the portraits that were stored up to a time, with their vectors.

        Of their words, only those that the owner has taught or counts by stay. The portraits of false alarms
        stay, and so do those on which the owner has given a verdict, and some examples of each name.
        """
        with self._store.reading() as tables:
            old = tables.portraits.stored_until(stored_until, keeps_examples=tables.settings.keep_days() > 0)
            expired = np.setdiff1d(old, items.judged_items(tables.sql))
            described = np.intersect1d(expired, items.encoded_items(tables.sql))
        words = self._words_to_keep()
        fits = {word: self._fits(word, described) for word in words if len(described)}
        with self._store.writing() as tables:
            tables.kept_words.delete_all_but(words)
            for word, by_visit in fits.items():
                tables.kept_words.put(word, by_visit)
            tables.portraits.delete(expired.tolist())
            # No vector may outlast its portrait, whatever removed that.
            items.remove(tables.sql, np.setdiff1d(items.encoded_items(tables.sql), tables.portraits.all()))

    def _words_to_keep(self) -> list[str]:
        """The words that were taught, and every word that a query for those, or one counted by, asks for."""
        if not self._index.has_model():
            return []
        with self._index.snapshot() as state:
            words = set(items.judged_words(state.sql))
            for query in [*words, *Tables(state.sql).kept_words.counted_queries()]:
                with suppress(SeewhyError):  # it is not well formed, so nothing can be counted by it
                    words.update(word for word, _ in words_of(parse(query, state.lexicon)))
        return sorted(words)

    def _fits(self, word: str, visits: np.ndarray) -> dict[int, bool]:
        """Whether a word fits each of some described visits. If that cannot be found out, it is empty.

        Portraits must expire on time even if the encoders cannot be loaded.
        """
        try:
            self._index.encode_phrases([word])
            with self._index.snapshot() as state:
                matches = word_scores(state, word).matches
                return {visit: bool(matches[visit]) for visit in visits.tolist() if state.has(visit)}
        except SeewhyError as error:
            log.warning("%r stays undecided for the visits whose portraits expire now: %s", word, error)
            return {}

    def _portraits(self, visits: Sequence[int]) -> list[tuple[int, bytes]]:
        """The id and the JPEG of each of some visits that still has a portrait, in order of id."""
        with self._store.reading() as tables:
            portraits = {visit: tables.portraits.get(visit) for visit in sorted(visits)}
        return [(visit, portrait.jpeg) for visit, portrait in portraits.items() if portrait is not None]

    @contextmanager
    def _needing_words(self) -> Iterator[None]:
        try:
            yield
        except NoModelYet as error:
            cause = "its visits have no words yet; run `people index` with --words, once"
            raise SeewhyError(f"{self._store.path}: {cause}") from error


def _by_kept_words(tables: Tables, query: Query, visits: np.ndarray, least_match: float) -> Judgement:
    """Judge visits that have no vectors. A kept word that fits scores as `least_match`."""
    if not len(visits):
        return Judgement({}, visits)
    first = int(visits.min())
    last = int(visits.max())
    truths: dict[Term, np.ndarray] = {}
    for word, _ in words_of(query):
        truths[word] = np.full(len(visits), _UNKNOWN)
        for fits in False, True:
            truths[word][np.isin(visits, tables.kept_words.visits(word, fits, first, last))] = fits
    truth, _ = evaluate(query, lambda word: (truths[word], truths[word] == 1))
    scores, _ = evaluate(query, lambda word: (least_match * truths[word], truths[word] == 1))
    matching = dict(zip(visits[truth == 1].tolist(), scores[truth == 1].tolist(), strict=True))
    return Judgement(matching, visits[(truth > 0) & (truth < 1)])


def _read(model: "WordsModel", portrait: tuple[int, bytes]) -> "Reading":
    _, jpeg = portrait
    return model.read_photo(described_part(jpeg))
