"""A camera's counts, charts, timeline and footage, on its page and in the week's report."""

import io
import re
from dataclasses import replace
from datetime import datetime
from html import unescape

import av
import numpy as np
import pytest
from recorders import GATE, segment
from stored_visits import WALK_IN, add_visit, watch

from seewhy import Logbook, SeewhyError, write_counts_report

pytest_plugins = ["recorders", "logbooks"]

#: The summer time of the `weeks` begins between these two Mondays.
BEFORE = "2026-03-23"
MONDAY = "2026-03-30"


@pytest.fixture
def weeks(tmp_path):
    """One Monday was watched from 8 to 10, and the next from 8 to 11 but for a quarter of an hour."""
    with Logbook.prepared(tmp_path / "weeks", words=False, keep=None, timezone="Europe/Berlin") as logbook:
        watch(logbook, f"{BEFORE}T08:00", f"{BEFORE}T10:00")
        watch(logbook, f"{MONDAY}T08:00", f"{MONDAY}T09:00")
        watch(logbook, f"{MONDAY}T09:15", f"{MONDAY}T11:00")
        for day, times in (BEFORE, ["08:05", "09:05"]), (MONDAY, ["08:05", "08:20", "08:21", "10:30"]):
            for time in times:
                add_visit(logbook, f"{day}T{time}", WALK_IN)
        add_visit(logbook, f"{MONDAY}T08:50", WALK_IN, "unknown")
        logbook.set_marks("door", lines=GATE)
        yield logbook


def numbers(figures):
    return {figure["label"]: figure["number"] for figure in figures}


def test_quarter_hours_are_counted_and_one_that_was_not_watched_is_not_zero(weeks, cli):
    rows = weeks.counts("15min", start=f"{MONDAY}T08:10", end=f"{MONDAY}T09:30")
    assert [row["start"][11:16] for row in rows] == ["08:00", "08:15", "08:30", "08:45", "09:00", "09:15"]
    assert [row["in"] for row in rows] == [0, 2, 0, 0, None, 0]
    table = cli("people", "counts", weeks.path, "--by", "15min", "--from", MONDAY).out
    assert re.search(rf"{MONDAY}T08:15:00\+02:00 +15 min +2 +0 +0", table)


def test_a_total_is_compared_only_in_the_time_that_was_watched_both_weeks(weeks, serve):
    with serve(weeks.path) as page:
        gate, _ = page.get(f"/api/counts?camera=door&at={MONDAY}").json["cards"]
        (alone,) = page.get(f"/api/counts?camera=door&at={BEFORE}").json["cards"][0]["classes"]
    (people,) = gate["classes"]
    assert (numbers(people["figures"]), gate["unknown"]["number"]) == ({"in": "4", "out": "0"}, "1")
    assert people["change"] == "2 more than a week before"
    assert people["note"] == "3 against 1, in the 1 h 45 min that were watched both times"
    assert gate["partial"] == "Watched for 2 h 45 min of 24 h"
    assert alone["change"] == ""


def test_the_chart_has_this_week_last_week_and_the_gaps_of_both(weeks, serve):
    with serve(weeks.path) as page:
        answer = page.get(f"/api/counts?camera=door&at={MONDAY}").json
    chart = answer["chart"]
    levels = {tick["at"]: int(tick["label"]) for tick in chart["levels"]}

    def bars(kind):
        """The hours between which each bar stands, and the count at its top."""
        return [
            (round(0.24 * bar["x"], 2), round(0.24 * (bar["x"] + bar["width"]), 2), levels.get(bar["y"]))
            for bar in chart["bars"]
            if bar["kind"] == kind
        ]

    assert [(int(hour), level) for hour, _, level in bars("in")] == [(8, 3), (10, 1)]
    assert [(int(hour), level) for hour, _, level in bars("earlier")] == [(8, 1), (9, 1)]
    assert [(int(hour), level) for hour, _, level in bars("unknown")] == [(8, 1)]
    assert [bar[:2] for bar in bars("gap")] == [(0, 8), (9, 9.25), (11, 24)]
    assert [bar[:2] for bar in bars("earlier-gap")] == [(0, 8), (10, 24)]
    assert chart["times"][3] == {"at": 37.5, "label": "09:00"}
    seven, eight, _, ten = answer["periods"][7:11]
    assert (numbers(seven["figures"]), seven["watched"]) == (
        {"in": "", "out": "", "unknown": ""},
        "not watched",
    )
    assert (eight["week_before"], ten["week_before"]) == ("1 in, 0 out", "not watched")


def test_classes_are_stacked_and_each_has_its_total(weeks, serve):
    watch(weeks, f"{MONDAY}T08:00", f"{MONDAY}T09:00", ["car", "person"])
    add_visit(weeks, f"{MONDAY}T08:30", WALK_IN, "car")
    weeks.set_marks("door", lines={"road": GATE["gate"][::-1]})
    with serve(weeks.path) as page:
        answer = page.get(f"/api/counts?camera=door&span=hour&at={MONDAY}T08:30").json
    road, _ = answer["cards"]
    assert {each["name"]: numbers(each["figures"])["out"] for each in road["classes"]} == {
        "people": "3",
        "cars": "1",
    }
    assert road["unknown"] is None  # that hour was not examined for them
    assert [meaning for _, meaning in answer["chart"]["legend"]][:2] == ["person", "car"]
    assert len(answer["periods"]) == 4


@pytest.mark.parametrize(
    ("span", "by", "periods"), [("day", "15min", 92), ("week", "hour", 167), ("week", "", 7)]
)
def test_a_chart_and_its_download_have_a_row_for_each_period_when_the_clocks_change(
    weeks, serve, span, by, periods
):
    asked = f"camera=door&at=2026-03-29&span={span}&by={by}"
    with serve(weeks.path) as page:
        assert len(page.get(f"/api/counts?{asked}").json["periods"]) == periods
        assert len(page.get(f"/api/counts.csv?{asked}").text.splitlines()) == 1 + 2 * periods


def test_the_timeline_has_the_gaps_and_a_lane_for_each_class(weeks, serve):
    asked = f"/api/timeline?camera=door&from={MONDAY}T08:00&to={MONDAY}T10:00"
    with serve(weeks.path) as page:
        answer = page.get(f"{asked}&slots=8").json
        assert page.get("/api/timeline?camera=door&from=2026-01-01&to=2027-01-01").status_code == 400
    (gap,) = answer["gaps"]
    assert (gap["start"] - answer["start"], gap["end"] - answer["start"]) == (3600, 4500)
    people, unknown = answer["lanes"]
    slots = [(slot["place"], slot["begun"], slot["start"] - answer["start"]) for slot in people["slots"]]
    assert slots == [(0, 1, 300), (1, 2, 1200)]
    assert (unknown["name"], [slot["place"] for slot in unknown["slots"]]) == ("unknown", [3])


def test_the_timeline_shows_visits_that_are_shorter_than_the_dwell(weeks, serve):
    with weeks.store.writing() as tables:
        tables.cameras.save_settings(replace(tables.cameras.named("door"), dwell=10))
    with serve(weeks.path) as page:
        people, _ = page.get(f"/api/timeline?camera=door&from={MONDAY}&to={MONDAY}T12:00").json["lanes"]
    assert sum(slot["begun"] for slot in people["slots"]) == 4


def test_footage_plays_across_files_as_far_as_it_goes(site, serve):
    with serve(site.path) as page:
        piece = page.get("/api/piece?camera=door&at=2026-03-02T08:59:55").json
        last = page.get(f"/api/piece?camera=door&at={piece['end']}").json
        assert page.get(f"/api/piece?camera=door&at={last['end']}").json == {}
        video = page.get(f"/api/footage?camera=door&at={piece['start']}&seconds=6").data
        refused = page.get("/api/footage?camera=door&at=2026-03-02T10:00")
    assert datetime.fromisoformat(piece["clock"]).timestamp() == piece["start"]
    assert piece["clock"].startswith("2026-03-02T08:59:57")
    assert last["end"] - piece["start"] == pytest.approx(12, abs=0.2)
    assert refused.json == {"error": "no recording holds this time"}
    with av.open(io.BytesIO(video)) as clip:
        frames = {round(frame.time, 1): frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)}
    red, green, blue = frames[5].astype(int).transpose(2, 0, 1)
    is_outline = (red > 170) & (green > 170) & (blue < 110)
    assert np.nonzero(is_outline)[1].mean() == pytest.approx(220, abs=5)


def words_of(report):
    body = report.read_text("utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def test_the_report_is_the_latest_week_beside_the_one_before(weeks, cli, tmp_path):
    weeks.rename_camera("door", "<b>door")
    done = cli("people", "counts", weeks.path, "--report", tmp_path / "week.html")
    assert (done.code, done.out) == (0, "")
    words = words_of(tmp_path / "week.html")
    assert "<b>door Mon 30 Mar 2026 to Sun 5 Apr 2026" in words
    assert "gate 4 in 0 out 2 more than a week before" in words
    assert "1 unknown Not checked" in words
    assert "Mon 30 Mar 4 0 1 2 h 45 min of 24 h 2 in, 0 out, in 2 h of 24 h" in words
    assert "Tue 31 Mar \N{EN DASH} \N{EN DASH} \N{EN DASH} not watched not watched" in words


def test_the_busy_hours_of_a_report_that_begins_in_the_day_stand_over_their_labels(weeks, tmp_path):
    write_counts_report(weeks, tmp_path / "week.html", start=f"{MONDAY}T08:00")
    assert f"<span>Mon</span>{8 * '<span></span>'}<i " in (tmp_path / "week.html").read_text("utf-8")


def test_a_damaged_recording_does_not_stop_the_report(blocks, tmp_path):
    video = segment(tmp_path / "in", 0, 12)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        with logbook.store.writing() as tables:
            tables.cameras.delete_pictures(np.inf)
        video.write_bytes(b"damaged")
        write_counts_report(logbook, tmp_path / "week.html", lines=GATE)
    assert "gate 1 in 1 out" in words_of(tmp_path / "week.html")


def test_a_report_from_python_has_its_pictures_inside_and_holds_a_week_at_most(site, tmp_path):
    report = tmp_path / "week.html"
    write_counts_report(site, report, camera="door", end="2026-03-02", lines=GATE)
    assert "Tue 24 Feb 2026 to Mon 2 Mar 2026" in words_of(report)
    assert "gate 3 in 2 out" in words_of(report)
    sources = re.findall(r'(?:src|href)="(.{10})', report.read_text("utf-8"))
    assert sources == ["data:image"] * 2  # the camera's view, and the line's time slice
    with pytest.raises(SeewhyError, match="is over a week"):
        write_counts_report(site, report, start="2026-03-01", end="2026-03-08")
    with pytest.raises(SeewhyError):
        write_counts_report(site, site.path)
