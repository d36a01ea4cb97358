"""The word index in a file that has no photos, and whose holder chooses the ids, as a logbook does."""

from contextlib import closing

import numpy as np
import pytest
from textures import PAIRS, picture

from seewhy.runtime.database import Schema, SqliteFile
from seewhy.runtime.pretrained import using_weights
from seewhy.words.index import SCHEMA, NoModelYet, NoSuchMoment, WordIndex, blocks, items, models
from seewhy.words.index.items import Item, Moment
from seewhy.words.index.query import Fact
from seewhy.words.library.database import SCRIPTS
from seewhy.words.library.stages import load_copy

pytest_plugins = ["textures", "tiny_encoders"]

#: Ids on both sides of a block's end, each with the two words that its picture shows.
SHOWN = {4090 + number: PAIRS[number % len(PAIRS)] for number in range(24)}
IDS = np.array(list(SHOWN))


class Holder(SqliteFile):
    schema = Schema(
        "holder", "a test", 0x5359484C, [SCRIPTS[:1], SCRIPTS[1:2], SCRIPTS[2:3], [SCRIPTS[3], SCHEMA]]
    )


class EvenIds:
    """A fact that holds of every second item."""

    kinds = ()

    def __init__(self, sql):
        pass

    def named(self, text):
        return [Fact("parity", "even", 0)] if text == "even" else []

    def items_with(self, fact):
        return IDS[IDS % 2 == 0]


@pytest.fixture
def file(tmp_path):
    with closing(Holder.create(tmp_path / "holder")) as file:
        yield file


@pytest.fixture
def index(file, model):
    with file.transaction(write=True) as sql:
        models.add(sql, load_copy(model))
    index = WordIndex(file, EvenIds)
    put(file, index, SHOWN)
    return index


def put(file, index, shown):
    stored = index.current_model()
    new = [Item([Moment(stored.model.read_photo(picture(*pair, id_)))], id_) for id_, pair in shown.items()]
    with file.transaction(write=True) as sql:
        assert items.put(sql, stored, new) == list(shown)


def showing(*words):
    return {id_ for id_, pair in SHOWN.items() if set(words) <= set(pair)}


def scores_of(index, text, among=IDS):
    return index.search(text, among=among).scores


def stored_vectors(index, item):
    with index.snapshot() as state:
        tables = ("vectors", "visual_embeddings")
        return np.hstack(
            [blocks.read_vectors(state.sql, t, state.model_id, np.array([item])) for t in tables]
        )


def test_an_empty_index_says_so_and_learns_a_first_model(file, tiny_encoders, monkeypatch):
    monkeypatch.setattr("seewhy.words.open.learning.listed_words", lambda: ["cat", "dog", "sea", "sky"])
    with using_weights(tiny_encoders[0]):
        index = WordIndex(file)
    assert not index.has_model()
    with pytest.raises(NoModelYet):
        scores_of(index, "bars")
    index.learn_first_model([picture(*pair) for pair in PAIRS[:4]])
    put(file, index, {7: PAIRS[0]})
    assert list(index.search("a red kite", trust_all=True).scores) == [7]


def test_scores_are_among_the_given_items_and_best_first(index):
    scores = scores_of(index, "bars AND NOT rain", IDS[:12])
    assert set(scores) == (showing("bars") - showing("rain")) & set(IDS[:12])
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_a_fact_is_a_term_of_a_query_and_no_word_of_an_item(index):
    assert set(scores_of(index, "even AND bars")) == {id_ for id_ in showing("bars") if id_ % 2 == 0}
    assert {tag.word for tag in index.tags(4090)} == set(SHOWN[4090])


def test_a_replaced_reading_is_taught_anew_and_keeps_its_verdicts(file, index):
    def best(word, count):
        return set(index.search(word, part=slice(count), trust_all=True).scores)

    first, second, third, last = sorted(showing("bars", "rain"))
    index.label([first, second, third], "plaid", True)
    assert (index.teach(), best("plaid", 4)) == (["plaid"], {first, second, third, last})
    put(file, index, {first: SHOWN[first], last: ("stripes", "New York")})
    index.teach()
    assert set(scores_of(index, "plaid")) == {first, second, third}
    assert index.search("plaid", trust_all=True).scores[last] < 0.01


def test_merging_hands_over_verdicts(file, index):
    index.label([4090], "keeper, both", True)
    index.label([4091], "both", False)
    with file.transaction(write=True) as sql:
        items.merge(sql, 4090, 4091)
        items.merge(sql, 4092, 5)  # which the index has never had
        items.merge(sql, 6, 4093)
        assert items.judged_items(sql).tolist() == [4091]
        assert (items.is_judged(sql, 4091), items.is_judged(sql, 4090)) == (True, False)
    labels = {tag.word: tag.source for tag in index.tags(4091) if tag.source != "predicted"}
    assert labels == {"keeper": "confirmed", "both": "rejected"}
    assert (index.tags(4090), stored_vectors(index, 4090).any()) == ([], False)
    with pytest.raises(NoSuchMoment):
        index.label([4092], "bars", False)


def test_a_removed_item_loses_its_vectors_unless_they_are_to_be_kept(file, index):
    with file.transaction(write=True) as sql:
        items.remove(sql, [4090])
        items.remove(sql, [4091], wipe=False)
    assert (stored_vectors(index, 4090).any(), stored_vectors(index, 4091).any()) == (False, True)
    assert (index.tags(4090), index.tags(4091)) == ([], [])


def test_a_write_that_is_rolled_back_leaves_nothing_in_memory(file, index):
    before = scores_of(index, "bars")

    def fail():
        with file.transaction(write=True) as sql:
            items.remove(sql, IDS)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert scores_of(index, "bars") == before
    with file.transaction(write=True) as sql:
        items.remove(sql, IDS)
    assert scores_of(index, "bars") == {}
