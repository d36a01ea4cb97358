"""The table of the times that were read."""

import numpy as np
import pytest

from seewhy.logbook.store import VisitStore

PEOPLE = ["person"]


@pytest.fixture
def watched():
    with VisitStore(None).writing() as tables:
        assert tables.cameras.add("door").id == 1
        yield tables.watched


def test_a_short_hole_is_bridged_and_a_longer_one_is_not(watched):
    for start, end in (0, 10), (22.5, 30), (11.5, 20):
        watched.add(1, PEOPLE, start, end)
    assert watched.spans(1) == [(0, 20), (22.5, 30)]


def test_a_moved_span_was_read_but_not_watched(watched):
    watched.add(1, PEOPLE, 0, 10)
    watched.add(1, PEOPLE, 10, 11, is_moved=True)
    watched.add(1, PEOPLE, 11, 20)
    assert watched.spans(1) == [(0, 10), (10, 11), (11, 20)]
    assert watched.spans_for(1, "person", 0, 20) == [(0, 10), (11, 20)]
    assert watched.moved(1) == [(10, 11)]


def test_the_latest_word_on_each_moment_holds(watched):
    random = np.random.default_rng(0)
    states = np.full(60, "unread")  # of each 10 seconds
    for _ in range(200):
        first, last = np.sort(random.choice(61, 2, replace=False)).tolist()
        state = random.choice(["unread", "still", "moved"])
        states[first:last] = state
        if state == "unread":
            watched.remove(1, 10 * first, 10 * last)
        else:
            watched.add(1, PEOPLE, 10 * first, 10 * last, is_moved=bool(state == "moved"))
        for name, spans in ("still", watched.spans_for(1, "person", 0, 600)), ("moved", watched.moved(1)):
            edges = 10 * np.flatnonzero(np.diff(states == name, prepend=False, append=False))
            assert np.ravel(spans).tolist() == edges.tolist()
