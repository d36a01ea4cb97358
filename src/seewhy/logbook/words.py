"""Finding visits by words: each visit is an item of the logbook's word index, read from its portrait."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from seewhy.logbook.store import VisitStore
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.index import NoModelYet, Tag, WordIndex, items
from seewhy.words.index.items import Item, Moment

if TYPE_CHECKING:
    from seewhy.words.model import Reading, WordsModel

#: The index's first model is learned from at most this many portraits.
_FIRST_PORTRAITS = 24
#: This many portraits are described in one transaction.
_BATCH = 32
#: The part of a portrait that is described, xyxy in shares of it: the person, and what they push.
_DESCRIBED_PART = (0.1, 0.12, 0.9, 0.88)


def described_part(jpeg: bytes) -> Image.Image:
    """The part of a portrait that the word index sees."""
    portrait = Image.open(io.BytesIO(jpeg))
    return portrait.crop(tuple(np.multiply(_DESCRIBED_PART, np.tile(portrait.size, 2)).round().tolist()))


class VisitWords:
    """A logbook's word index, and the work of keeping it in step with the portraits."""

    def __init__(self, store: VisitStore) -> None:
        self._store = store
        self._index = WordIndex(store)

    def describe(self) -> None:
        """Put the portraits that are not in the index into it, the latest first, if words are wanted."""
        with self._store.reading() as tables:
            waiting = tables.portraits.undescribed().tolist() if tables.settings.wants_words() else []
        if not waiting:
            return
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
            with self._store.writing() as tables:
                for (visit, jpeg), _ in readings:
                    tables.portraits.mark_described(visit, jpeg)

    def teach(self, visits: Sequence[int], word: str, fits: bool | None) -> None:
        """Store a verdict on some visits, or with None take it back, and let it count for like ones too."""
        with self._needing_words():
            self._index.label(visits, word, fits)
            self._index.teach()

    def scores(self, query: str, among: np.ndarray) -> dict[int, float]:
        """The visits `among` some ids that match a query, with their scores, best first.

        A visit whose portrait has expired goes by the words that it had then.
        """
        with self._needing_words():
            return self._index.scores(query, among)

    def taught_tags(self, visit: int) -> list[Tag]:
        """A visit's tags, of the words that the owner has taught. The others mostly guess at sex and age."""
        with self._store.reading() as tables:
            taught = set(items.judged_words(tables.sql))
        with suppress(NoModelYet):
            return [tag for tag in self._index.tags(visit) if tag.word in taught]
        return []

    def model_for(self, word: str) -> "WordsModel":
        """The index's model, with what it was taught of one word."""
        with self._needing_words():
            return self._index.taught_model(word)

    def delete_portraits(self, stored_until: float) -> None:
        """Delete the portraits that were stored up to a time, with their vectors. Their words stay.

        The portraits of false alarms stay, and so do those on which the owner has given a verdict.
        """
        with self._store.reading() as tables:
            expired = np.setdiff1d(
                tables.portraits.stored_until(stored_until), items.judged_items(tables.sql)
            )
        matched = self._index.matched_words(expired)
        with self._store.writing() as tables:
            items.retire(tables.sql, matched)
            tables.portraits.delete(expired.tolist())
            # No vector may outlast its portrait, whatever removed that.
            items.remove(tables.sql, np.setdiff1d(items.encoded_items(tables.sql), tables.portraits.all()))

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


def _read(model: "WordsModel", portrait: tuple[int, bytes]) -> "Reading":
    _, jpeg = portrait
    return model.read_photo(described_part(jpeg))
