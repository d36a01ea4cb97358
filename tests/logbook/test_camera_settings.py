"""What `track` has, for each camera of a logbook: classes, a shortest stay, and a rate of detections."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from logbooks import PlayedCamera, camera_state
from receivers import eventually
from recorders import GATE, Blocks, footage, record, segment, spans
from walkers import RED

from seewhy import Logbook, SeewhyError
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.watching import Watch
from seewhy.people.announcer import Destinations
from seewhy.people.detectors import loading
from seewhy.runtime.errors import collecting_skipped
from seewhy.web.access import Guard
from seewhy.web.logbook_routes import create_app

pytest_plugins = ["recorders", "logbooks"]
pytestmark = pytest.mark.usefixtures("blocks", "vehicles")

RIGHT_HALF = {"right": [(0.5, 0.5), (1, 0.5), (1, 1), (0.5, 1)]}


class Vehicles(Blocks):
    """Takes the red block for a car, and any other for a bus."""

    def __init__(self, classes):
        self.classes = tuple(classes)

    def find(self, frame, threshold, min_height):
        found = super().find(frame, threshold, min_height)
        centres = ((found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2).astype(int)
        is_red = [np.abs(frame.shown[y, x].astype(int) - RED).sum() < 60 for x, y in centres]
        found = replace(found, class_name=np.where(is_red, "car", "bus"))
        return found[np.isin(found.class_name, self.classes)]


@pytest.fixture
def vehicles(monkeypatch):
    monkeypatch.setattr(loading, "Detr", Vehicles)


@pytest.fixture
def index(tmp_path):
    segment(tmp_path / "in", 0, 12)
    return lambda **settings: Logbook.index(tmp_path / "in", tmp_path / "site.logbook", **settings)


def crossings(rows):
    return {row.get("class"): (row["in"], row["out"]) for row in rows}


def test_each_class_is_counted_and_listed_apart(index):
    logbook = index(model="detr", classes=["car", "bus", "tram"])
    assert crossings(logbook.counts(lines=GATE)) == {"bus": (0, 1), "car": (1, 0), "tram": (0, 0)}
    assert crossings(logbook.counts(lines=GATE, classes="Car")) == {"car": (1, 0)}
    assert [visit["class"] for visit in logbook.search()] == ["car", "bus"]
    assert spans(logbook, classes=["bus"]) == [(7, 11)]
    with pytest.raises(SeewhyError, match="boat: the logbook has no such class; it has bus, car, tram"):
        logbook.counts(classes="boat")


def test_a_logbook_of_people_names_no_class(index):
    logbook = index()
    assert not any("class" in row for row in [*logbook.counts(), *logbook.search()])
    assert crossings(logbook.counts(lines=GATE, classes="person")) == {None: (1, 1)}


def test_a_camera_keeps_its_classes_and_another_has_its_own(index, tmp_path):
    index(model="detr", classes="car")
    record(tmp_path / "in/door/2026-03-02/08.01.00.mp4", 1, 12)
    with collecting_skipped() as skipped:
        index(model="fast")
    assert "door: is set to look for car, but --class car: this model finds only people" in skipped[0]
    assert [visit["class"] for visit in index(model="detr").search()] == ["car", "car"]

    yard = record(tmp_path / "yard/2026-03-02/08.00.00.mp4", 2, 12)
    logbook = Logbook.index(yard, tmp_path / "site.logbook")
    assert [visit["class"] for visit in logbook.search(camera="yard")] == ["person", "person"]


def test_a_camera_whose_classes_the_model_lacks_does_not_hold_up_another(index, tmp_path):
    index(model="detr", classes="car")
    record(tmp_path / "in/door/2026-03-02/08.01.00.mp4", 1, 12)
    record(tmp_path / "in/yard/2026-03-02/08.00.00.mp4", 2, 12)
    assert [visit["class"] for visit in index(model="fast").search(camera="yard")] == ["person", "person"]


def test_a_class_has_no_count_where_it_was_not_looked_for(index, tmp_path):
    index()
    record(tmp_path / "in/door/2026-03-02/09.00.00.mp4", 0, 12)
    rows = index(model="detr", classes="car").counts(lines=GATE)
    assert [(row["class"], row["watched"], row["in"]) for row in rows] == [
        ("car", 0, None),
        ("car", 12, 1),
        ("person", 12, 1),
        ("person", 0, None),
    ]


def test_footage_that_goes_on_with_another_class_is_watched_for_that_alone(index, tmp_path):
    index()
    record(tmp_path / "in/door/2026-03-02/08.00.12.mp4", 0, 6)
    rows = index(model="detr", classes="tram").counts()
    assert {row["class"]: row["watched"] for row in rows} == {"person": 12, "tram": 6}


def test_a_live_camera_is_watched_for_its_own_classes(serve, tmp_path):
    path = tmp_path / "live.logbook"
    cars = ["-m", "detr", "--class", "car"]
    with PlayedCamera() as camera, serve(f"door={camera.url}", "--logbook", path, *cars) as page:
        eventually(lambda: camera_state(page)["fault"] is None)
        camera.play(footage(1, 7))
    with Logbook(path) as logbook:
        rows = logbook.counts("day", lines=GATE)
    assert {row["class"] for row in rows} == {"car"}
    assert [row["in"] for row in rows if row["in"]] == [1]


def test_the_commands_take_and_show_classes(cli, tmp_path):
    video = segment(tmp_path / "in", 0, 12)
    logbook = tmp_path / "logbook"
    assert (
        cli("people", "index", video, "-o", logbook, "-m", "detr", "--class", "car", "--class", "bus").code
        == 0
    )
    line = ["--line", "gate=.5,1 .5,.3"]
    header, _rule, *rows = (each.split() for each in cli("people", "counts", logbook, *line).out.splitlines())
    assert header == ["camera", "name", "start", "class", "watched", "in", "out", "unknown", "gaps"]
    assert [[row[3], *row[-4:-2]] for row in rows] == [["bus", "0", "1"], ["car", "1", "0"]]
    cli("people", "counts", logbook, *line, "--class", "car", "-o", tmp_path / "cars.csv")
    assert [row["class"] for row in csv.DictReader((tmp_path / "cars.csv").read_text().splitlines())] == [
        "car"
    ]
    (bus,) = json.loads(cli("people", "search", logbook, "--class", "bus", "--json").out)
    assert bus["class"] == "bus"


def test_the_page_shows_one_class_if_it_is_asked_for(index):
    logbook = index(model="detr", classes=["car", "bus"])
    logbook.set_marks("door", lines=GATE)
    watch = Watch(logbook, [], CameraSetup(RunOptions()), Destinations())
    page = create_app(watch, Improver(watch), Guard("token")).test_client()
    assert page.get("/api/state?token=token").json["cameras"][0]["classes"] == ["bus", "car"]
    asked = "camera=door&at=2026-03-02&class=car"
    (gate,), (everyone,) = (card["classes"] for card in page.get(f"/api/counts?{asked}").json["cards"])
    assert [figure["number"] for figure in (*gate["figures"], everyone["figures"][0])] == ["1", "0", "1"]
    assert len(page.get(f"/api/paths?{asked}").json["paths"]) == 1
    (car,) = page.get(f"/api/visits?{asked}").json["visits"]
    assert "90%" in page.get(f"/api/visits/{car['id']}/why").json["sentence"]  # though `fast` knows no cars


def test_a_dwell_holds_for_the_whole_picture_too(index):
    assert [index(dwell=dwell).counts()[0]["entered"] for dwell in (1, 10)] == [2, 0]


def test_a_dwell_holds_for_the_past_and_for_later_runs(index, tmp_path):
    index().set_marks("door", zones=RIGHT_HALF)  # each of the two stays there for about two seconds
    for dwell, entered in (None, 2), (3, 0), (None, 0), (1, 2):
        logbook = index(dwell=dwell)
        assert [row["entered"] for row in logbook.counts() + logbook.counts(zones=RIGHT_HALF)] == [
            entered
        ] * 2
    index(dwell=3)
    record(tmp_path / "in/door/2026-03-02/08.01.00.mp4", 1, 12)
    assert [row["entered"] for row in index().counts()] == [0]


@pytest.mark.parametrize(("looks", "step"), [(None, 2), (2, 5), (10, 1)])
def test_a_camera_keeps_its_rate_of_detections(index, tmp_path, monkeypatch, looks, step):
    index(looks=looks)
    detected = []
    find = Blocks.find
    monkeypatch.setattr(Blocks, "find", lambda *call: detected.append(call[1].index) or find(*call))
    record(tmp_path / "in/door/2026-03-02/08.01.00.mp4", 2, 6)  # someone walks all through it
    index()
    assert detected == list(range(0, 40, step))


@pytest.mark.parametrize(("setting", "cause"), [({"dwell": -1}, "dwell is -1"), ({"looks": 0}, "looks is 0")])
def test_a_wrong_setting_is_refused_before_anything_is_made(index, tmp_path, setting, cause):
    with pytest.raises(SeewhyError, match=cause):
        index(**setting)
    assert not (tmp_path / "site.logbook").exists()
