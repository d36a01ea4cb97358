"""What a logbook counts, at stored marks and at given ones. `logbooks.record_site` tells who comes when."""

import json
from datetime import UTC, datetime

import pytest
from logbooks import RIGHT, ids, names
from recorders import GATE

from seewhy import Logbook, SeewhyError

pytest_plugins = ["recorders", "logbooks"]
BACKWARDS = GATE["gate"][::-1]
MONDAY = {"camera": "door", "end": "2026-03-02T12:00"}


def columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def monday_crossings(logbook, **asked):
    """The ins and outs at each of the door's lines, by name."""
    return {row["name"]: (row["in"], row["out"]) for row in logbook.counts("day", **MONDAY, **asked)}


def test_a_crossing_counts_in_its_own_hour_and_an_unwatched_hour_is_empty(site):
    assert columns(site.counts(lines=GATE, **MONDAY), "start", "watched", "in", "out") == [
        ("2026-03-02T08:00:00+01:00", 15, 1, 1),
        ("2026-03-02T09:00:00+01:00", 9, 1, 1),
        ("2026-03-02T10:00:00+01:00", 0, None, None),
        ("2026-03-02T11:00:00+01:00", 8, 1, 0),
    ]


def test_days_are_local_and_each_camera_has_its_own(site):
    assert columns(site.counts("day", lines=GATE), "camera", "name", "start", "watched", "in", "out") == [
        ("door", "gate", "2026-03-02T00:00:00+01:00", 32, 3, 2),
        ("door", "gate", "2026-03-03T00:00:00+01:00", 7, 1, 0),
        ("yard", "gate", "2026-03-02T00:00:00+01:00", 6, 0, 1),
    ]


def test_without_marks_the_zone_all_counts_each_visit_in_the_hour_that_it_began(site):
    assert columns(site.counts(**MONDAY), "name", "entered", "mean_seconds", "most") == [
        ("all", 3, 3.9, 1),
        ("all", 1, 3.9, 1),
        ("all", None, None, None),
        ("all", 2, 3.9, 2),  # green's 8 s were cut short, and are not in the mean
    ]


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_zone_has_its_entries_its_mean_whole_stay_and_its_most_at_once(site, is_stored):
    if is_stored:
        site.set_marks("door", zones=RIGHT)
    rows = site.counts(**MONDAY) if is_stored else site.counts(zones=RIGHT, **MONDAY)
    about_two = pytest.approx(2, abs=0.15)
    assert columns(rows, "name", "entered", "mean_seconds", "most") == [
        ("right", 2, about_two, 1),
        ("right", 2, about_two, 1),
        ("right", None, None, None),
        ("right", 2, about_two, 2),
    ]
    assert list(rows[0]) == [
        "camera",
        "name",
        "start",
        "watched",
        "entered",
        "mean_seconds",
        "most",
        "unknown",
        "unwatched",
        "gaps",
    ]


def test_a_stay_that_was_cut_short_has_no_mean(site):
    corner = {"corner": [(0.9, 0.85), (1, 0.85), (1, 1), (0.9, 1)]}
    rows = site.counts("day", zones=corner)
    assert columns(rows, "entered", "mean_seconds", "most") == [(1, None, 1), (0, None, 0), (0, None, 0)]


@pytest.mark.parametrize("marks", [{}, {"zones": RIGHT}])
def test_someone_who_is_there_as_a_period_begins_is_present_and_does_not_enter(site, marks):
    site.set_marks("door", **marks)
    rows = site.counts(camera="door", start="2026-03-02T11:00:07", end="2026-03-02T11:30")
    assert columns(rows, "watched", "entered", "most") == [(1, 0, 1)]


def test_a_start_and_an_end_cut_into_their_hours(site):
    rows = site.counts(camera="door", lines=GATE, start="2026-03-02T08:00:06", end="2026-03-02T09:00:03")
    assert columns(rows, "start", "watched", "in", "out") == [
        ("2026-03-02T08:00:00+01:00", 9, 0, 1),
        ("2026-03-02T09:00:00+01:00", 3, 1, 0),
    ]


def test_a_day_as_the_end_stands_for_all_of_it_and_days_without_footage_are_listed(site):
    rows = site.counts("day", camera="yard", start="2026-03-01", end="2026-03-03")
    assert columns(rows, "watched", "entered") == [(0, None), (6, 1), (0, None)]
    assert len(site.counts(camera="yard", start="2026-03-29", end="2026-03-29")) == 23  # summer time begins


def test_a_time_may_be_text_with_an_offset_a_datetime_or_seconds(site):
    nine = datetime(2026, 3, 2, 8, tzinfo=UTC)
    for start in "2026-03-02 09:00", "2026-03-02T08:00Z", nine, nine.timestamp():
        assert monday_crossings(site, lines=GATE, start=start) == {"gate": (2, 1)}


def test_given_marks_replace_the_stored_ones_for_one_question(site):
    site.set_marks("door", lines=GATE)
    assert monday_crossings(site, lines={"gate": BACKWARDS}) == {"gate": (2, 3)}
    assert monday_crossings(site) == {"gate": (3, 2)}
    assert [row["name"] for row in site.counts("day")] == ["gate", "gate", "all"]  # the yard has no marks


def test_marks_in_pixels_are_stored_as_shares_and_outlast_the_logbook(site):
    site.set_marks("door", lines={"gate": [(160, 160), (160, 48)]})
    with Logbook(site.path) as again:
        assert again.cameras == ["door", "yard"]
        assert again.marks("door") == {"gate": [[0.5, 1], [0.5, 0.3]]}
        assert again.marks("yard") == {}
        assert monday_crossings(again) == {"gate": (3, 2)}


def test_marks_are_renamed_moved_and_removed(site):
    high = [(0.5, 0.3), (0.5, 0.1)]  # the feet pass below it
    steps = [
        ({"a": GATE["gate"], "b": BACKWARDS}, {"a": (3, 2), "b": (2, 3)}),
        ({"c": GATE["gate"], "b": BACKWARDS}, {"c": (3, 2), "b": (2, 3)}),
        ({"c": high, "b": GATE["gate"], "twin": GATE["gate"]}, {"c": (0, 0), "b": (3, 2), "twin": (3, 2)}),
        ({"c": GATE["gate"]}, {"c": (3, 2)}),
    ]
    for lines, expected in steps:
        site.set_marks("door", lines=lines)
        assert monday_crossings(site) == expected
        assert site.marks("door") == json.loads(json.dumps(lines))
    site.set_marks("door")
    assert columns(site.counts("day", **MONDAY), "name", "entered") == [("all", 6)]


@pytest.mark.parametrize(
    ("second", "crossings"), [(GATE["gate"], (3, 2)), ([(0.5, 0.3), (0.5, 0.1)], (0, 0))]
)
def test_a_mark_may_take_anothers_place_as_when_two_are_swapped(site, second, crossings):
    site.set_marks("door", lines={"a": GATE["gate"], "b": BACKWARDS})
    site.set_marks("door", lines={"a": BACKWARDS, "b": second})
    assert monday_crossings(site) == {"a": (2, 3), "b": crossings}


def test_a_line_may_become_a_zone_of_the_same_name(site):
    site.set_marks("door", lines={"right": GATE["gate"]})
    site.set_marks("door", zones=RIGHT)
    assert columns(site.counts("day", **MONDAY), "name", "entered") == [("right", 6)]


def test_a_wrong_visit_leaves_every_count_until_that_is_taken_back(site):
    def figures():
        zone, line = site.counts("day", **MONDAY)
        (given,) = site.counts("day", lines=GATE, **MONDAY)
        return zone["entered"], zone["most"], line["in"], given["in"]

    red = ids(site)["red at eleven"]
    site.set_wrong(red)
    assert columns(site.counts("day", **MONDAY), "name", "entered", "most") == [("all", 5, 1)]
    site.set_marks("door", zones=RIGHT, lines=GATE)  # while it is wrong
    assert figures() == (5, 1, 2, 2)
    assert names(site.search(wrong=True)) == ["red at eleven"]
    assert "red at eleven" not in names(site.search()) + names(site.search(mark="gate"))

    site.set_wrong(red, False)
    assert figures() == (6, 2, 3, 3)
    assert site.search(wrong=True) == []


def test_the_command_prints_a_table_json_or_csv(site, cli, tmp_path):
    site.set_marks("door", zones=RIGHT, lines=GATE)
    asked = ["people", "counts", site.path, "--camera", "door", "--from", "2026-03-02T10:00"]
    asked += ["--to", "2026-03-02T12:00"]
    rows = site.counts(start="2026-03-02T10:00", **MONDAY)
    mean = rows[1]["mean_seconds"]
    assert json.loads(cli(*asked, "--json").out) == rows
    header, _rule, *table = (" ".join(line.split()) for line in cli(*asked).out.splitlines())
    assert [header, *table] == [
        "camera name start watched in out entered mean_seconds most unknown gaps",
        "door right 2026-03-02T10:00:00+01:00 not watched 10:00:00-11:00:00",
        f"door right 2026-03-02T11:00:00+01:00 8 s of 1 h 2 {mean} 2 0 11:00:08-12:00:00",
        "door gate 2026-03-02T10:00:00+01:00 not watched 10:00:00-11:00:00",
        "door gate 2026-03-02T11:00:00+01:00 8 s of 1 h 1 0 0 11:00:08-12:00:00",
    ]
    assert cli(*asked, "-o", tmp_path / "counts.csv").out == ""
    assert (tmp_path / "counts.csv").read_text().splitlines() == [
        "camera,name,start,watched,in,out,entered,mean_seconds,most,unwatched,gaps,unknown",
        "door,right,2026-03-02T10:00:00+01:00,0.0,,,,,,3600.0,10:00:00-11:00:00,",
        f"door,right,2026-03-02T11:00:00+01:00,8.0,,,2,{mean},2,3592.0,11:00:08-12:00:00,0",
        "door,gate,2026-03-02T10:00:00+01:00,0.0,,,,,,3600.0,10:00:00-11:00:00,",
        "door,gate,2026-03-02T11:00:00+01:00,8.0,1,0,,,,3592.0,11:00:08-12:00:00,0",
    ]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"by": "week"}, "by is 'week'; choose 15min, hour or day"),
        ({"camera": "roof"}, "roof: the logbook has no such camera; it has door, yard"),
        ({"start": "noon"}, "noon: is not a time; write it as 2026-03-02 or 2026-03-02T08:00"),
        ({"start": "1990-01-01"}, "that is over 200000 hours; choose a shorter time"),
        ({"start": "9999-12-31T23:30"}, "9999-12-31T23:30: is not a time from 1900 to 9998"),
        ({"end": 1e18}, "1e+18: is not a time from 1900 to 9998"),
        ({"words": "staff"}, "its visits have no words yet; run `people index` with --words, once"),
        (
            {"start": "2026-03-03", "end": "2026-03-02"},
            "the time from 2026-03-03 to 2026-03-02 is empty; the end must come after the start",
        ),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(site, asked, message):
    with pytest.raises(SeewhyError) as refusal:
        site.counts(**asked)
    assert str(refusal.value).removeprefix(f"{site.path}: ") == message


def test_a_mark_that_could_count_nobody_is_refused_and_the_old_ones_stay(site):
    site.set_marks("door", lines=GATE)
    with pytest.raises(SeewhyError, match=r"far.*320×160"):
        site.set_marks("door", lines={"far": [(900, 900), (900, 800)]})
    assert monday_crossings(site) == {"gate": (3, 2)}
