"""Time that was not watched, or in which the camera had moved, is never counted as nobody."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from recorders import GATE

from seewhy.logbook.times import iso, period_at, period_edges, seconds_of

pytest_plugins = ["recorders", "logbooks"]


def at(text):
    return datetime.fromisoformat(text).timestamp()


def watch(logbook, start, end, is_moved=False):
    with logbook.store.writing() as tables:
        tables.watched.add(tables.cameras.named("door").id, ["person"], start, end, is_moved)


def gaps(row):
    return [(gap["start"][11:19], gap["end"][11:19], gap["why"]) for gap in row["gaps"]]


def test_an_outage_is_named_to_the_second_in_each_period_that_it_touches(site):
    watch(site, at("2026-03-02T16:00"), at("2026-03-02T17:00:04"))
    watch(site, at("2026-03-02T18:59:57"), at("2026-03-02T19:30"))
    watch(site, at("2026-03-02T19:30:01"), at("2026-03-02T20:00"))
    asked = {"camera": "door", "start": "2026-03-02T16:00", "end": "2026-03-02T20:00"}
    assert [(row["watched"], row["unwatched"], gaps(row)) for row in site.counts(**asked)] == [
        (3600, 0, []),
        (4, 3596, [("17:00:04", "18:00:00", "not watched")]),
        (3, 3597, [("18:00:00", "18:59:57", "not watched")]),
        (3600, 0, []),
    ]
    (day,) = site.counts("day", **asked)
    assert gaps(day) == [("17:00:04", "18:59:57", "not watched")]


def test_time_that_is_still_to_come_is_no_gap(site):
    now = time.time()
    watch(site, now - 600, now - 3)
    rows = site.counts(camera="door", start=now - 600, end=now + 7200)
    assert [gap for row in rows for gap in row["gaps"]] == []
    assert (rows[-1]["watched"], rows[-1]["entered"]) == (0, None)


@pytest.mark.parametrize("is_stored", [False, True])
def test_nobody_counts_while_the_camera_has_moved(site, cli, is_stored):
    watch(site, at("2026-03-02T08:00:06"), at("2026-03-02T08:00:12"), is_moved=True)
    watch(site, at("2026-03-02T11:00"), at("2026-03-02T11:00:08"), is_moved=True)
    if is_stored:
        site.set_marks("door", lines=GATE)
        assert site.queries.totals("door", ["person"]) == {("gate", "in"): 3, ("gate", "out"): 1}
        assert len(site.search(mark="gate")) == 4
    eight, _, _, eleven = site.counts(camera="door", end="2026-03-02T12:00", lines=() if is_stored else GATE)
    assert (eight["watched"], eight["in"], eight["out"]) == (9, 1, 0)
    assert gaps(eight) == [("08:00:06", "08:00:12", "camera moved"), ("08:00:12", "08:59:57", "not watched")]
    assert (eleven["watched"], eleven["in"]) == (0, None)
    asked = ["--from", "2026-03-02T11:00", "--to", "2026-03-02T12:00", "--line", "gate=.5,1 .5,.3"]
    table = cli("people", "counts", site.path, *asked).out
    assert "camera moved 11:00:00-11:00:08 camera moved, 11:00:08-12:00:00" in " ".join(table.split())


def test_the_whole_picture_is_counted_beside_the_time_in_which_the_camera_had_moved(site):
    watch(site, at("2026-03-02T11:00"), at("2026-03-02T11:00:08"), is_moved=True)
    (row,) = site.counts(camera="door", start="2026-03-02T11:00", end="2026-03-02T11:00:08")
    assert (row["watched"], row["unwatched"], row["entered"]) == (8, 0, 2)
    assert gaps(row) == [("11:00:00", "11:00:08", "camera moved")]


def test_the_years_between_a_misdated_clip_and_the_rest_are_one_row(site, cli):
    usual = site.counts(camera="door")
    watch(site, at("2000-01-01T00:00"), at("2000-01-01T00:00:10"))
    clip, hole, *rest = site.counts(camera="door")
    assert (clip["watched"], hole["watched"], hole["entered"], rest) == (10, 0, None, usual)
    assert "2000-01-01T01:00:00-2026-03-02T08:00:00" in cli("people", "counts", site.path).out


def test_a_list_of_visits_says_what_was_not_watched_of_its_time(site, serve, cli):
    found = cli("people", "search", site.path, "--from", "2026-03-02T10:00", "--to", "2026-03-02T12:00")
    assert "door: was watched for 8 s of 2 h in that time" in found.err
    assert "yard: was not watched in that time" in found.err
    assert "door: was not watched" in cli("people", "search", site.path, "--from", "2026-04-01").err
    with serve(site.path) as page:
        listed = page.get("/api/visits?camera=door&from=2026-03-02T10:00&to=2026-03-02T11:00").json
        assert page.get("/api/visits?from=9999-12-31").status_code == 400
        assert page.get("/api/counts?camera=door&at=9999-12-31").status_code == 400
    assert (listed["total"], listed["coverage"]) == (0, {"door": "Nothing was watched."})


def test_periods_are_those_of_the_zone_that_is_given():
    zone = ZoneInfo("America/St_Johns")  # half an hour off, and its summer time begins on 8 March
    noon = seconds_of("2026-03-08T12:10", 0, zone=zone)
    days = [iso(edge, zone) for edge in period_edges(noon, noon + 1, "day", zone)]
    assert days == ["2026-03-08T00:00:00-03:30", "2026-03-09T00:00:00-02:30"]
    assert [iso(edge, zone) for edge in period_at(noon, "day", zone)] == days
    assert iso(period_edges(noon, noon + 1, "hour", zone)[0], zone) == "2026-03-08T12:00:00-02:30"
