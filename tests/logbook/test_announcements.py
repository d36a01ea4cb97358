"""What `people serve` tells a webhook and a real broker of a live camera."""

import json
import threading
from contextlib import ExitStack
from datetime import datetime
from itertools import groupby

import pytest
from logbooks import PlayedCamera, camera_state, ids, put_marks
from receivers import Mosquitto, eventually, web_server
from recorders import GATE, footage
from walkers import BLUE, RED, box, picture

from seewhy.logbook.store import VisitStore
from seewhy.logbook.words import VisitWords
from seewhy.runtime.errors import BadFile

pytestmark = pytest.mark.slow
pytest_plugins = ["recorders", "logbooks", "tiny_encoders"]

MIDDLE = {"middle": [(0.3, 0.5), (0.7, 0.5), (0.7, 1), (0.3, 1)]}
SECONDS = 120  # to wait for anything


class Shop:
    """A served live camera, `door`, and what its receivers have been told."""

    def __init__(self, camera, page, hook, listener):
        self.camera = camera
        self.page = page
        self.hook = hook
        self.listener = listener

    def heard(self, topic):
        """The payloads of one of the camera's topics, without repeats."""
        payloads = [payload for name, payload in self.listener.heard if name == f"seewhy/door/{topic}"]
        return [payload for payload, _ in groupby(payloads)]

    def wait_for(self, topic, payload):
        eventually(lambda: self.heard(topic)[-1:] == [payload], SECONDS)

    def wait_for_portraits(self, count):
        """A portrait is the last that is told of a visit."""
        eventually(lambda: len(self.heard("portrait")) >= count, SECONDS)

    def events(self, count):
        """The webhook's events, once there are so many, which the broker must have had too."""
        eventually(lambda: min(len(self.hook.taken), len(self.heard("events"))) >= count, SECONDS)
        events = [
            {key: value for key, value in event.items() if key not in ("text", "content")}
            for event in self.hook.taken
        ]
        assert [json.loads(payload) for payload in self.heard("events")] == events
        return events


@pytest.fixture
def open_shop(blocks, serve, tmp_path):
    """Start everything, with more arguments for `serve`, and wait until the camera is online."""

    def start(logbook, *arguments):
        broker = held.enter_context(Mosquitto(tmp_path))
        listener = held.enter_context(broker.listening())
        hook = held.enter_context(web_server())
        camera = held.enter_context(PlayedCamera())
        receivers = ["--mqtt", broker.url, "--webhook", f"http://{hook.address}/"]
        page = held.enter_context(serve(f"door={camera.url}", "--logbook", logbook, *receivers, *arguments))
        shop = Shop(camera, page, hook, listener)
        shop.wait_for("status", b"online")
        return shop

    with ExitStack() as held:
        yield start


def walking(colour, start, end):
    return [picture([(colour, box(x))]) for x in range(start, end, 8 if end > start else -8)]


def test_each_event_is_told_once_and_in_order_with_occupancy_totals_and_portraits(open_shop, tmp_path):
    shop = open_shop(tmp_path / "logbook")
    put_marks(shop.page, MIDDLE | GATE)
    shop.wait_for("lines/gate/in", b"0")

    shop.camera.play(walking(RED, 40, 200))
    shop.wait_for("zones/middle/occupancy", b"ON")
    assert shop.heard("zones/middle/attributes")[-1] == b'{"people": 1}'
    state = camera_state(shop.page)
    assert (state["live"], state["fault"], state["present"]) == (True, None, 1)
    assert shop.heard("portrait") == []
    shop.camera.play(walking(RED, 200, 330) + footage(0, 1))
    shop.wait_for("zones/middle/occupancy", b"OFF")
    shop.camera.play(walking(BLUE, 300, -10) + footage(0, 1))
    shop.wait_for_portraits(2)

    blue, red = (visit["id"] for visit in shop.page.get("/api/visits").json["visits"])
    events = shop.events(6)
    assert [(event["id"], event["event"], event["name"], event.get("direction")) for event in events] == [
        (red, "enter", "middle", None),
        (red, "cross", "gate", "in"),
        (red, "leave", "middle", None),
        (blue, "enter", "middle", None),
        (blue, "cross", "gate", "out"),
        (blue, "leave", "middle", None),
    ]
    enter, cross, leave = events[3:]
    common = {"event", "id", "camera", "name", "time", "clock"}
    assert [set(event) - common for event in (enter, cross, leave)] == [
        set(),
        {"direction", "heading"},
        {"seconds"},
    ]
    assert cross["camera"] == "door"
    assert datetime.fromisoformat(cross["clock"]).timestamp() == pytest.approx(cross["time"], abs=0.01)
    assert leave["seconds"] == pytest.approx(leave["time"] - enter["time"], abs=0.02)
    assert leave["seconds"] == pytest.approx(1.6, abs=0.5)

    shop.wait_for("zones/middle/occupancy", b"OFF")
    assert shop.heard("zones/middle/entered") == [b"0", b"1", b"2"]
    assert shop.heard("lines/gate/in") == shop.heard("lines/gate/out") == [b"0", b"1"]
    portraits = [shop.page.get(f"/api/visits/{visit}/portrait").data for visit in (red, blue)]
    assert shop.heard("portrait") == portraits
    assert len(shop.hook.taken) == 6


def test_totals_begin_with_the_logbooks_and_follow_wrong_visits_and_marks(site, open_shop):
    site.set_marks("door", lines=GATE)
    red = f"/api/visits/{ids(site)['red']}"
    shop = open_shop(site.path)
    shop.wait_for("lines/gate/in", b"4")
    shop.page.patch(red, json={"wrong": True})
    shop.wait_for("lines/gate/in", b"3")
    shop.page.patch(red, json={"wrong": False})
    shop.wait_for("lines/gate/in", b"4")

    put_marks(shop.page, {"gate": GATE["gate"][::-1]})
    shop.wait_for("lines/gate/in", b"2")
    shop.wait_for("lines/gate/out", b"4")
    shop.camera.play(walking(BLUE, 300, -10) + footage(0, 1))
    shop.wait_for("lines/gate/in/meter", b"5")
    shop.wait_for_portraits(1)
    assert shop.heard("lines/gate/in/meter") == [b"4", b"5"]  # Home Assistant would book any other change
    assert (shop.heard("lines/gate/in")[-1], shop.heard("lines/gate/out/meter")) == (b"3", [b"2"])
    put_marks(shop.page, MIDDLE)
    shop.wait_for("zones/middle/entered", b"7")

    def sensors():
        retained = dict(shop.listener.heard)
        return {json.loads(value)["name"] for topic, value in retained.items() if "config" in topic and value}

    eventually(lambda: sensors() == {"middle", "middle entered", "last portrait", "state"})
    assert len(shop.hook.taken) == 1  # the past is counted, and not announced


def test_a_lost_camera_is_offline_and_cuts_its_stays_short(open_shop, tmp_path):
    shop = open_shop(tmp_path / "logbook")
    put_marks(shop.page, MIDDLE)
    shop.wait_for("zones/middle/entered", b"0")
    shop.camera.play(walking(RED, 40, 160))
    shop.wait_for("zones/middle/occupancy", b"ON")
    shown = shop.page.get("/api/picture?camera=door")
    assert (shown.mimetype, shown.data[:2]) == ("image/jpeg", b"\xff\xd8")

    shop.camera.lose()
    shop.wait_for("state", b"lost")
    shop.wait_for("zones/middle/occupancy", b"OFF")
    assert shop.heard("status")[-1] == b"offline"
    enter, leave = shop.events(2)
    assert (enter["event"], leave["event"], leave["cut_short"]) == ("enter", "leave", True)
    state = shop.page.get("/api/state")
    assert state.json["cameras"][0]["fault"]
    assert (state.json["faults"], "hunter2" in state.text) == ([], False)


def test_only_the_visits_that_match_the_query_are_told_and_counted(described_site, open_shop, tiny_encoders):
    visits = ids(described_site)
    described_site.teach([visits["red"], visits["red at nine"]], "staff")
    described_site.teach([visits["blue"], visits["blue at nine"], visits["green"]], "staff", False)
    described_site.set_marks("door", zones=MIDDLE, lines=GATE)
    shop = open_shop(described_site.path, "--only", "NOT staff", "--weights", tiny_encoders[0])
    shop.wait_for("lines/gate/out", b"2")

    shop.camera.play(walking(RED, 20, 50))  # and waits outside the marks until the word has reached it
    eventually(lambda: shop.page.get("/api/visits?q=staff&from=2026-03-04").json["total"], SECONDS)
    shop.camera.play(walking(RED, 50, 330) + footage(0, 1) + walking(BLUE, 300, -10) + footage(0, 1))
    shop.wait_for_portraits(1)
    shop.wait_for("lines/gate/out", b"3")
    blue, _red = shop.page.get("/api/visits?count=2").json["visits"]
    assert [(event["id"], event["event"]) for event in shop.events(3)] == [
        (blue["id"], "enter"),
        (blue["id"], "cross"),
        (blue["id"], "leave"),
    ]
    assert shop.heard("lines/gate/in") == [b"0"]
    assert shop.heard("zones/middle/entered") == [b"2", b"3"]


def test_visits_are_undecided_and_not_zero_until_they_are_described(
    site, open_shop, tiny_encoders, monkeypatch
):
    describe = VisitWords.describe
    is_online = threading.Event()
    monkeypatch.setattr(VisitWords, "describe", lambda words: is_online.is_set() and describe(words))
    monkeypatch.setattr("seewhy.logbook.news._RECOUNT_SECONDS", 0)
    site.set_marks("door", zones=MIDDLE, lines=GATE)
    shop = open_shop(site.path, "--only", "NOT staff", "--weights", tiny_encoders[0])
    shop.wait_for("lines/gate/undecided", b"6")
    shop.camera.play(walking(RED, 40, 200))
    shop.wait_for("zones/middle/occupancy", b"None")
    shop.camera.play(walking(RED, 200, 330) + footage(0, 1))
    shop.wait_for("lines/gate/undecided", b"7")
    shop.wait_for("zones/middle/occupancy", b"OFF")
    assert shop.hook.taken == []

    is_online.set()
    shop.wait_for("lines/gate/undecided", b"0")


def test_a_camera_whose_logbook_cannot_be_written_is_offline(open_shop, tmp_path, monkeypatch):
    def fail(*_):
        raise BadFile("logbook", "cannot be written")

    shop = open_shop(tmp_path / "logbook")
    monkeypatch.setattr(VisitStore, "writing", fail)
    shop.wait_for("status", b"offline")
    assert "cannot be written" in camera_state(shop.page)["fault"]
