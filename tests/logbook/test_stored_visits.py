"""Long paths, long lists, and what is left of a camera's picture."""

import numpy as np
import pytest
from logbooks import VISITS, names

from seewhy import Logbook
from seewhy.logbook import listing
from seewhy.logbook.listing import VisitFilter
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.visits import PathStep, VisitUpdate
from seewhy.people.events.rule import Ending

pytest_plugins = ["recorders", "logbooks"]


def walk(first, stop, ending=Ending.OPEN):
    steps = [PathStep(1000 + step / 10, step / 5000, 0.2, 0.9, 0.8) for step in range(first, stop)]
    return VisitUpdate("person", False, steps, ending=ending)


@pytest.fixture
def tables():
    with VisitStore(None).writing() as tables:
        tables.cameras.add("door")
        yield tables


def stored(tables, update):
    visit = tables.visits.add(1, update, (640, 360))
    tables.visits.extend(visit, update)
    return visit


def test_a_long_path_is_appended_to_and_read_whole(tables):
    visit = stored(tables, walk(0, 5))
    for first in range(5, 3000, 5):
        tables.visits.extend(visit, walk(first, first + 5))
    assert tables.visits.path(visit) == pytest.approx(np.array(walk(0, 3000).steps), abs=1e-4)
    assert tables.visits.paths_of([visit], now=0).paths.stops.tolist() == [3000]

    statements = []
    tables.sql.set_trace_callback(statements.append)
    tables.visits.extend(visit, walk(3000, 3005, Ending.WENT))
    assert len("".join(statements)) < 20_000  # the whole path has 72,000 hexadecimal digits

    tables.visits.keep_latest(paths=0, portraits=0)
    assert tables.sql.execute("SELECT count(*) FROM earlier_steps").fetchone() == (0,)


@pytest.mark.parametrize(("stop", "steps", "ending"), [(80, 80, Ending.WENT), (30, 50, Ending.CUT_SHORT)])
def test_visits_that_overlap_are_merged_with_each_step_once(tables, stop, steps, ending):
    earlier = stored(tables, walk(0, 50, Ending.CUT_SHORT))
    tables.visits.merge(stored(tables, walk(20, stop, Ending.WENT)), earlier)
    assert tables.visits.path(earlier) == pytest.approx(np.array(walk(0, steps).steps), abs=1e-4)
    assert tables.visits.get(earlier).ending == ending


def test_the_count_of_a_long_list_at_a_mark_says_that_it_stopped(site, monkeypatch):
    monkeypatch.setattr(listing, "_MOST_COUNTED", 3)
    with site.store.reading() as tables:
        assert listing.visit_total(tables, VisitFilter(mark="all")) == (3, False)
        assert listing.visit_total(tables, VisitFilter()) == (len(VISITS), True)
        latest = listing.visit_ids(tables, VisitFilter(mark="all"), 2, latest_first=True)
    assert names(site.queries.visit_rows(dict.fromkeys(latest.tolist()))) == ["red next day", "red at eleven"]


def test_a_cameras_picture_expires_as_the_portraits_do(site, recordings):
    Logbook.index(recordings, site.path, keep=1).close()
    with site.store.reading() as tables:
        assert tables.cameras.picture(1)
    Logbook.index(recordings, site.path, keep=1e-9).close()
    assert b"JFIF" not in site.path.read_bytes()
