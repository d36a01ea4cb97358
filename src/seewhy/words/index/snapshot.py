"""A cached view of an index as it is in one transaction. Each part is read when it is first asked for."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache

import numpy as np

from seewhy.runtime.database import SqliteFile, revision
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.pretrained import using_weights, weights_folder
from seewhy.words.index import blocks, items, models
from seewhy.words.index.models import LearnedWord, StoredModel
from seewhy.words.index.query import Facts
from seewhy.words.text.lexicon import Lexicon


class NoSuchMoment(SeewhyError):
    """An id that the index does not know, or no longer."""


class NoModelYet(BadFile):
    """An index that has no model, and so no items."""


#: Gives a holder's facts as they are in a transaction.
FactsReader = Callable[[sqlite3.Connection], Facts]


class Snapshots:
    """Opens transactions on an index, and reuses what was read in one until something is written."""

    def __init__(self, file: SqliteFile, facts: FactsReader | None) -> None:
        self.file = file
        self.facts = facts
        self.weights = weights_folder()  # kept, since the model is loaded later and in any thread
        self._latest: Snapshot | None = None
        self._model: StoredModel | None = None
        self._vectors: dict[blocks.Table, blocks.VectorCache] = {}
        self._keys: blocks.KeyCache | None = None

    @contextmanager
    def reading(self) -> Iterator["Snapshot"]:
        """Begin a transaction that only reads, and yield the index's state. Raises `NoModelYet`."""
        with self.file.transaction() as sql:
            yield self._current(sql)

    @contextmanager
    def labelling(self) -> Iterator["Snapshot"]:
        """Begin a transaction that writes verdicts or classifiers, and nothing else. Raises `NoModelYet`.

        Most of the snapshot does not depend on those, so the search after a verdict need not read it again.
        """
        with self.file.transaction(write=True) as sql:
            state = self._current(sql)
            yield state
            state.revision = revision(sql)

    def _current(self, sql: sqlite3.Connection) -> "Snapshot":
        """Return the last snapshot, or a new one if the file has been written to since."""
        if self._latest is None or self._latest.revision != revision(sql):
            self._latest = Snapshot(sql, self)
        return self._latest

    def loaded_model(self, sql: sqlite3.Connection, model: int) -> StoredModel:
        """Return the model with the id `model`, which is loaded only the first time."""
        if self._model is None or self._model.id != model:
            with using_weights(self.weights):
                self._model = models.load(sql, model, self.file.path)
        return self._model

    def vector_cache(self, model: int, table: blocks.Table) -> blocks.VectorCache:
        """Return the cache of a model's vectors in one table."""
        if table not in self._vectors or self._vectors[table].model != model:
            self._vectors[table] = blocks.VectorCache(model, table)
        return self._vectors[table]

    def key_cache(self, model: int) -> blocks.KeyCache:
        """Return the cache of a model's zero-shot keys."""
        if self._keys is None or self._keys.model != model:
            self._keys = blocks.KeyCache(model)
        return self._keys


class Snapshot:
    """The state of an index, under the model that answers searches.

    What depends on verdicts or classifiers is read each time. The rest is kept until another write.
    """

    def __init__(self, sql: sqlite3.Connection, source: Snapshots) -> None:
        self.sql = sql
        self.revision = revision(sql)
        self._source = source
        active = models.active_model(sql)
        if active is None:
            raise NoModelYet(source.file.path, "holds no photos yet; run `words index`")
        self.model_id = active.id
        self.min_probability = active.min_probability
        self.min_similarity = active.min_similarity
        #: By moment, whether the model has encoded it. Every array by moment has this length.
        self.present = blocks.read_present(sql, self.model_id)

    # The model and its words

    @property
    def stored_model(self) -> StoredModel:
        """The model itself, which is slow to load the first time."""
        return self._source.loaded_model(self.sql, self.model_id)

    @cached_property
    def learned(self) -> dict[str, LearnedWord]:
        """The model's words, the most used first."""
        return models.learned_words(self.sql, self.model_id)

    @cached_property
    def zero_shot_words(self) -> frozenset[str]:
        """Those of the model's words that it did not learn from tags."""
        return models.zero_shot_words(self.sql, self.model_id)

    @property
    def taught_words(self) -> frozenset[str]:
        """The words that have a classifier."""
        return models.taught_words(self.sql, self.model_id)

    @cached_property
    def is_open(self) -> bool:
        """Whether the model has an open vocabulary, so that any phrase can be searched for."""
        return blocks.has_zero_shot_keys(self.sql, self.model_id)

    @property
    def lexicon(self) -> Lexicon:
        """The words that a query may name: those of the model and of the labels."""
        added = (*self._tag_words, *items.confirmed_words(self.sql))
        return _lexicon(tuple(self.learned), added, self.zero_shot_words if self.is_open else None)

    @cached_property
    def _tag_words(self) -> list[str]:
        return items.tag_words(self.sql)

    def withholds(self, word: str) -> bool:
        """Return whether the model predicts a word too badly to show, and no classifier has taken over."""
        return word in self.learned and self.learned[word].withheld and word not in self.taught_words

    def is_phrase(self, word: str) -> bool:
        """Return whether a search for `word` needs the text encoder of the open vocabulary."""
        return self.is_open and word not in self.learned

    @cached_property
    def facts(self) -> Facts | None:
        """The holder's facts, if it has any."""
        return self._source.facts(self.sql) if self._source.facts else None

    # Items and their moments

    def has(self, moment: int) -> bool:
        """Return whether a moment is present."""
        return 0 <= moment < len(self.present) and bool(self.present[moment])

    def require(self, moment: int) -> None:
        """Raise `NoSuchMoment` unless a moment is present."""
        if not self.has(moment):
            raise NoSuchMoment(f"the {self._source.file.schema.kind} has no photo {moment}")

    def count_items(self) -> int:
        """Return how many items are present."""
        return int(self.present.sum() - self.present[self._further_ids].sum())

    def item_of(self, moment: int) -> int:
        """Return the id of a moment's item."""
        return self._further_moments.get(moment, moment)

    def items_of(self, moments: np.ndarray) -> np.ndarray:
        """Return the id of each moment's item, (n,)."""
        if not self._further_moments:
            return moments
        return self._item_by_moment[moments]

    def moments_of(self, item_ids: np.ndarray) -> np.ndarray:
        """Return the ids of all the moments of some items, in no order."""
        if not self._further_moments:
            return item_ids
        is_wanted = np.isin(self._item_by_moment[self._further_ids], item_ids)
        return np.concatenate([item_ids, self._further_ids[is_wanted]])

    def most_of_item(self, values: np.ndarray) -> np.ndarray:
        """Return values by moment, each raised to the highest at any present moment of its item."""
        if not self._further_moments:
            return values
        further = self._further_ids[self.present[self._further_ids]]
        firsts = self.items_of(further)
        highest = values.copy()
        np.maximum.at(highest, firsts, values[further])
        highest[further] = highest[firsts]
        return highest

    @cached_property
    def tagged_items(self) -> np.ndarray:
        """The ids of the items that have any tag."""
        return items.tagged_items(self.sql)

    @cached_property
    def has_siblings(self) -> np.ndarray:
        """By moment, whether its item has other moments too."""
        flags = np.zeros(len(self.present), bool)
        flags[self._further_ids] = True
        flags[self.items_of(self._further_ids)] = True
        return flags

    @cached_property
    def _further_moments(self) -> dict[int, int]:
        return items.further_moments(self.sql)

    @cached_property
    def _further_ids(self) -> np.ndarray:
        return np.array(list(self._further_moments), np.int64)

    @cached_property
    def _item_by_moment(self) -> np.ndarray:
        item_ids = np.arange(len(self.present))
        item_ids[self._further_ids] = list(self._further_moments.values())
        return item_ids

    def vectors(self, table: blocks.Table = "vectors") -> np.ndarray:
        """Return unit vectors (len(present), D) by moment. The rows of absent moments are arbitrary."""
        return self._source.vector_cache(self.model_id, table).read(self.sql, len(self.present))

    def margins(self, queries: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
        """Return phrases' zero-shot margins (Q, len(present)) by moment, or -inf where not `is_wanted`."""
        return self._source.key_cache(self.model_id).margins(self.sql, queries, is_wanted)


@lru_cache(maxsize=4)
def _lexicon(learned: tuple[str, ...], added: tuple[str, ...], zero_shot: frozenset[str] | None) -> Lexicon:
    """Return a lexicon, which is cached because it is slow to find its words' inflections."""
    return Lexicon(learned, added, zero_shot)
