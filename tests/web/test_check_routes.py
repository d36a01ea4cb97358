"""*Check this count*: from the page's routes to the figure that the counts carry, and its end."""

import csv
import io
import json

import av
import pytest
from logbooks import PlayedCamera, ids, put_marks
from receivers import eventually
from recorders import GATE, footage, record, segment
from stored_visits import WALK_IN, add_visit, watch

from seewhy import Logbook
from seewhy.logbook.checking import next_minutes
from seewhy.logbook.checking.sampling import find_still
from seewhy.logbook.times import seconds_of
from seewhy.people.outputs import stretches

pytest_plugins = ["recorders", "logbooks"]

CHECK = "/api/check?camera=door&line=gate&class=person"


@pytest.fixture
def page(site, serve):
    site.set_marks("door", lines=GATE)
    with serve(site.path) as client:
        yield client


def judge(page, number, false=(), missed=()):
    shown = page.get(f"/api/check/{number}").json
    counted = [[each["time"], each["inward"]] for each in shown["counted"]]
    findings = {"counted": counted, "false": list(false), "missed": list(missed)}
    return page.put(f"/api/check/{number}", json={"findings": findings})


def check_all(page):
    """Check a round, and find one false and one missed crossing in it."""
    assert page.post(CHECK).status_code == 200
    first, *others = (each["id"] for each in page.get(CHECK).json["stretches"])
    assert judge(page, first, false=[0], missed=[[1, 0.5]]).status_code == 200
    for number in others:
        assert judge(page, number).status_code == 200


def figures(logbook, **asked):
    """The share that is right, in each of the door's hours that were watched."""
    rows = logbook.counts(camera="door", **asked)
    return [row.get("accuracy", {}).get("right") for row in rows if row["watched"]]


def test_the_counts_carry_what_the_check_showed(site, page, cli, tmp_path):
    assert page.get(CHECK).json["accuracy"] is None
    check_all(page)
    accuracy = page.get(CHECK).json["accuracy"]
    assert [accuracy[name] for name in ("counted", "false", "missed", "seconds")] == [6, 1, 1, 39]
    assert accuracy["low"] < accuracy["right"] == 0.714 < accuracy["high"]
    assert accuracy["text"].startswith("71% right, between ")

    rows = json.loads(cli("people", "counts", site.path, "--camera", "door", "--json").out)
    assert all(row.get("accuracy") == (accuracy if row["watched"] else None) for row in rows)
    assert accuracy["text"] in cli("people", "counts", site.path).out
    cli("people", "counts", site.path, "-o", tmp_path / "counts.csv")
    first = next(csv.DictReader((tmp_path / "counts.csv").read_text().splitlines()))
    assert (first["accuracy"], float(first["accuracy_low"])) == ("0.714", accuracy["low"])
    assert "has not been checked" in page.post(CHECK).json["error"]


def test_findings_can_be_taken_back_and_a_clip_plays(page):
    page.post(CHECK)
    number = page.get(CHECK).json["stretches"][0]["id"]
    judge(page, number, missed=[[1, 0.5]])
    assert page.get(f"/api/check/{number}").json["findings"]["missed"] == [[1, 0.5]]
    page.put(f"/api/check/{number}", json={"findings": None})
    assert page.get(CHECK).json["accuracy"] is None
    with av.open(io.BytesIO(page.get(f"/api/check/{number}/clip").data)) as clip:
        assert sum(1 for _ in clip.decode(video=0)) > 50


@pytest.mark.parametrize(
    "findings",
    [
        {},
        {"counted": [], "false": [0], "missed": []},
        {"counted": [], "false": [], "missed": [["a", 1]]},
        {"counted": [], "false": [], "missed": []},  # but there is a crossing
    ],
)
def test_findings_that_do_not_fit_are_refused(page, findings):
    page.post(CHECK)
    number = page.get(CHECK).json["stretches"][0]["id"]
    assert page.put(f"/api/check/{number}", json={"findings": findings}).status_code == 400
    assert not any(each["judged"] for each in page.get(CHECK).json["stretches"])


def test_a_check_follows_its_line_and_ends_with_a_correction(site, page):
    check_all(page)
    site.set_marks("door", lines={"gate": [(0.6, 1), (0.6, 0.3)]})
    assert set(figures(site)) == {None}
    site.set_marks("door", lines={"renamed": GATE["gate"]})
    assert set(figures(site)) == {0.714}

    site.set_marks("door", lines=GATE)
    red = ids(site)["red"]
    site.set_wrong(red)
    assert set(figures(site)) == {None}
    assert page.get(CHECK).json["outdated"]
    site.set_wrong(red, False)
    assert set(figures(site)) == {0.714}

    site.set_wrong(red)
    page.post(CHECK)
    assert [each["judged"] for each in page.get(CHECK).json["stretches"]] == [False] * 4


@pytest.mark.parametrize("change", ["none", "detector", "view"])
def test_a_check_holds_for_later_footage_only_with_the_same_detector_and_view(
    blocks, serve, tmp_path, change
):
    segment(tmp_path / "in", 0, 12)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        logbook.set_marks("door", lines=GATE)
        with serve(logbook.path) as page:
            check_all(page)
        if change == "view":
            with logbook.store.writing() as tables:
                tables.cameras.set_home_view(tables.cameras.named("door").id, None)
        record(tmp_path / "in/door/2026-03-02/09.00.00.mp4", 0, 7)
        Logbook.index(tmp_path / "in", logbook.path, threshold=0.6 if change == "detector" else None).close()
        assert figures(logbook) == [0.333, 0.333 if change == "none" else None]
        assert figures(logbook, by="day") == [0.333 if change == "none" else None]


def test_a_check_goes_with_its_footage_to_another_time_and_another_camera(blocks, serve, tmp_path):
    segment(tmp_path / "in", 0, 12)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        logbook.set_marks("door", lines=GATE)
        with serve(logbook.path) as page:
            check_all(page)
        Logbook.index(tmp_path / "in", logbook.path, timezone="Asia/Tokyo").close()
        assert figures(logbook) == [0.333]

        logbook.rename_camera("door", "old")
        watch(logbook, "2026-03-01T08:00", "2026-03-01T09:00")
        logbook.merge_cameras("old", "door")
        assert figures(logbook) == [None, 0.333]


def test_a_check_of_a_count_that_names_have_mended_waits_for_later_names(blocks, serve, tmp_path):
    segment(tmp_path / "in", 0, 12)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        named = add_visit(logbook, "2026-03-02T08:00:04", WALK_IN, "unknown")
        logbook.name(named, "person")
        logbook.set_marks("door", lines=GATE)
        with serve(logbook.path) as page:
            check_all(page)
        watch(logbook, "2026-03-02T09:00", "2026-03-02T11:00")
        later = add_visit(logbook, "2026-03-02T09:30", WALK_IN, "unknown")
        assert figures(logbook, lines=GATE) == [0.5, None, 0.5]
        logbook.name(later, "person")
        assert figures(logbook, lines=GATE) == [0.5, 0.5, 0.5]


def test_time_is_still_only_where_nothing_came_near_and_movers_were_followed(site):
    site.set_marks("door", lines={**GATE, "short": [(0.5, 0.6), (0.5, 0.4)]})
    start = seconds_of("2026-03-02T11:00", 0)
    spans = [(start + 3, start + 5), (start + 60, start + 80), (start + 80, start + 100)]
    with site.store.writing() as tables:
        door = tables.cameras.named("door")
        tables.watched.add(door.id, ["person", "unknown"], start, start + 80)
        tables.watched.add(door.id, ["person"], start + 80, start + 100)
        marks = tables.events.marks(door.id)
        assert find_still(tables, door, marks["gate"], spans).tolist() == [False, True, False]
        assert find_still(tables, door, marks["short"], spans).tolist() == [False, True, False]


@pytest.mark.slow
def test_a_live_camera_is_checked_on_its_next_minutes_whose_pictures_expire(
    blocks, serve, tmp_path, monkeypatch
):
    monkeypatch.setattr(stretches, "STRETCH_SECONDS", 4)
    monkeypatch.setattr(next_minutes, "_SETTLE_SECONDS", 3)
    path = tmp_path / "logbook"
    with PlayedCamera() as camera, serve(f"door={camera.url}", "--logbook", path) as page:
        eventually(lambda: page.get("/api/state").json["cameras"][0]["last"], 60)
        put_marks(page, GATE)
        assert page.post(CHECK).status_code == 200
        assert page.get(CHECK).json["waiting"]
        camera.play(footage(1, 7))
        eventually(lambda: page.get(CHECK).json["stretches"], 60)
        page.delete(CHECK.replace("check?", "check/waiting?"))
        assert not page.get(CHECK).json["waiting"]
        number = page.get(CHECK).json["stretches"][0]["id"]
        assert judge(page, number).status_code == 200
        assert page.get(CHECK).json["accuracy"]["counted"] == 1
        assert page.get(f"/api/check/{number}/clip").mimetype == "video/mp4"

    with Logbook(path) as logbook:
        logbook.check("door", "gate")
    with Logbook.prepared(path, words=None, keep=0) as logbook:
        logbook.expire_portraits()
        with logbook.store.reading() as tables:
            assert (tables.checks.time_slice(number), tables.checks.clip(number)) == (None, None)
        assert set(figures(logbook)) == {1}
