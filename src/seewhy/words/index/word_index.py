"""`WordIndex`, which searches, labels and teaches an index. `items.py` adds and removes items.

`teaching.py` and `learning.py` take most of a second to import, so the methods that need them import them.
"""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from seewhy.runtime.database import SqliteFile
from seewhy.runtime.pretrained import using_weights
from seewhy.words.index import labels, models
from seewhy.words.index.explaining import QueryReading, explain
from seewhy.words.index.items import MomentVerdict
from seewhy.words.index.labels import Tag
from seewhy.words.index.models import StoredModel
from seewhy.words.index.parsing import parse
from seewhy.words.index.query import Query, words_of
from seewhy.words.index.search import Example, Ranking, answerer, rank
from seewhy.words.index.snapshot import FactsReader, Snapshot, Snapshots

if TYPE_CHECKING:
    from seewhy.media.images import ImageSource
    from seewhy.words.model import WordsModel

_EVERYTHING = slice(None)


class WordIndex:
    """The word index in an open `file`, whose queries may also name the holder's `facts`.

    It keeps up with whatever is written to the file, and threads may share it. Its methods open their own
    transactions, so none may be called within one. Most raise `NoModelYet` until the index has a model.
    """

    def __init__(self, file: SqliteFile, facts: FactsReader | None = None) -> None:
        self._file = file
        self._snapshots = Snapshots(file, facts)

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        """Begin a transaction that only reads, and give the state of the index in it."""
        return self._snapshots.reading()

    # The model

    def has_model(self) -> bool:
        """Return whether the index has a model, without which it holds no items."""
        with self._file.transaction() as sql:
            return models.active_model(sql) is not None

    def learn_first_model(self, pictures: Sequence["ImageSource"]) -> None:
        """Learn and store a quick model with an open vocabulary, from a few pictures without tags."""
        from seewhy.words.index.learning import QUICK_METHOD, learn_model

        with using_weights(self._snapshots.weights):
            copy = learn_model(pictures, [() for _ in pictures], QUICK_METHOD)
        with self._file.transaction(write=True) as sql:
            models.add(sql, copy)

    def current_model(self) -> StoredModel:
        """Return the model that answers searches, which is the one to read examples and new items with."""
        with self.snapshot() as state:
            return state.stored_model

    def taught_model(self, only: str | None = None) -> "WordsModel":
        """Return the current model with its classifiers, or `only` that of one word, to tag any picture."""
        from seewhy.words.index.teaching import taught_model

        with self.snapshot() as state:
            return taught_model(state, only)

    # Searching

    def search(
        self,
        text: str = "",
        like: Example | None = None,
        part: slice = _EVERYTHING,
        *,
        trust_all: bool = False,
        among: np.ndarray | None = None,
    ) -> Ranking:
        """Return a `part` of the items that match the query `text`, or are `like` an example, or both.

        With neither, it lists every item, the latest to be added first. With `trust_all`, the list goes on
        past the last match, and withheld words answer too. `among` holds the ids of the only items to list.
        """
        query = self._prepare(text) if text.strip() else None
        with self.snapshot() as state:
            return rank(state, query, like, part, trust_all, among)

    def answerers(self, text: str) -> dict[str, str]:
        """Return what scores each word of a query: the owner's "tags", or the zero-shot "stock" model."""
        with self.snapshot() as state:
            words = words_of(parse(text, state.lexicon, state.facts)) if text.strip() else ()
            return {word: answerer(state, word) for word, _ in words}

    def explain(self, text: str) -> QueryReading:
        """Return the facts that a query names, and any notes on how it is read."""
        with self.snapshot() as state:
            return explain(state, text)

    def tags(self, item: int) -> list[Tag]:
        """Return an item's labels and the predictions for its first moment, surest first.

        An item that the index does not have has none.
        """
        with self.snapshot() as state:
            return labels.moment_tags(state, item) if state.has(item) else []

    def encode_phrases(self, words: Iterable[str]) -> None:
        """Run the text encoder on those of `words` that need it, ahead of scoring them.

        A new phrase can take seconds, during which no transaction should be held.
        """
        with self.snapshot() as state:
            phrases = [word for word in words if state.is_phrase(word)]
            vocabulary = state.stored_model.model.open if phrases else None
        if vocabulary:
            for phrase in phrases:
                vocabulary.query(phrase)

    def _prepare(self, text: str) -> Query:
        """Parse a query, and encode its phrases."""
        with self.snapshot() as state:
            query = parse(text, state.lexicon, state.facts)
        self.encode_phrases(word for word, _ in words_of(query))
        return query

    # Labelling and teaching

    def label(self, moments: Sequence[int], text: str, fits: bool | None) -> list[MomentVerdict]:
        """Store that a word fits some items or does not, or with None take that back.

        Each item is named by the moment that the user saw, or by its own id. `text` may be a new word, or
        several with commas between. Returns the verdicts that it replaced, for `restore`.
        """
        with self._snapshots.labelling() as state:
            return labels.label(state, moments, text, fits)

    def restore(self, replaced: Iterable[MomentVerdict]) -> None:
        """Undo a `label`, given what it returned."""
        with self._snapshots.labelling() as state:
            labels.restore(state, replaced)

    def teach(self) -> list[str]:
        """Bring the classifiers of the words with verdicts up to date. Returns the words fitted anew."""
        from seewhy.words.index.teaching import teach

        return teach(self._snapshots)
