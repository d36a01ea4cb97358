"""Live cameras on loopback, with a real broker."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from clips import transport_stream
from receivers import Mosquitto, eventually, free_port, web_server
from recorders import GATE, Blocks, footage

from seewhy import Detections, Logbook
from seewhy.logbook import watching
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.ingest.sources import CameraSource
from seewhy.people.announcer import Destinations
from seewhy.people.detectors.joined import JoinedDetectors

pytest_plugins = ["recorders"]


@contextmanager
def camera(last):
    """It plays the scene from 1 s to `last` in real time, once, and is then lost."""
    pictures = footage(1, last)

    def play():
        with listener, suppress(OSError), listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
            for piece in transport_stream(pictures, np.arange(len(pictures)) / 10):
                connection.sendall(piece)
                time.sleep(0.1)

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=play, daemon=True).start()
    yield f"http://me:hunter2@127.0.0.1:{listener.getsockname()[1]}/door"


@contextmanager
def watched(path, address, destinations):
    with Logbook.prepared(path, words=False, keep=None) as logbook:
        with logbook.store.writing() as tables:
            tables.cameras.add("door")
        logbook.set_marks("door", lines=GATE, zones={"floor": [(0, 0.5), (1, 0.5), (1, 1), (0, 1)]})
        sources = [CameraSource("door", address), CameraSource("dead", f"http://127.0.0.1:{free_port()}/")]
        watch = watching.Watch(logbook, sources, CameraSetup(RunOptions()), destinations)
        watch.start()
        try:
            yield watch
        finally:
            watch.stop()


class Named(Blocks):
    """It has one class, and finds nothing."""

    def __init__(self, name):
        self.classes = (name,)
        self.has_run = False

    def find(self, frame, threshold, min_height):
        self.has_run = True
        return Detections.empty()


@pytest.mark.slow
def test_a_camera_takes_up_a_changed_detector_and_restarts_for_other_classes(monkeypatch, tmp_path):
    cars = [Named("car")]
    monkeypatch.setattr(CameraSetup, "detector", lambda *_: JoinedDetectors(Named("person"), cars[-1]))
    with camera(12) as address, watched(tmp_path / "logbook", address, Destinations()) as watch:
        door = watch.cameras["door"]
        eventually(lambda: cars[-1].has_run)
        cars.append(Named("car"))
        watch.reconsider("door")
        eventually(lambda: cars[-1].has_run)
        assert door.condition.state == "live"

        cars.append(Named("van"))
        watch.reconsider("door")
        eventually(lambda: door.condition.state != "live")
        assert door.latest.seconds < 10


@pytest.mark.slow
def test_totals_outlast_a_restart_and_a_lost_camera_leaves_no_stay_open(blocks, tmp_path):
    path = tmp_path / "logbook"
    with Mosquitto(tmp_path) as broker, broker.listening() as listener, web_server() as hook:
        destinations = Destinations(f"http://{hook.address}/", broker.url)
        for run, last in enumerate((7, 6), 1):
            with camera(last) as address, watched(path, address, destinations) as watch:
                eventually(lambda run=run: [event["event"] for event in hook.taken].count("leave") == run, 90)
                eventually(lambda: {each.condition.state for each in watch.cameras.values()} == {"lost"})
        retained = broker.retained()
    assert sorted(event["event"] for event in hook.taken) == sorted(["enter", "cross", "leave"] * 2)
    assert [value for topic, value in retained.items() if topic.endswith("gate/in")] == [b"2"]
    assert retained["seewhy/door/lines/gate/in/meter"] == b"2"
    assert any(value.startswith(b"\xff\xd8") for _, value in listener.heard)
    with Logbook(path) as logbook:
        assert sum(row.get("in") or 0 for row in logbook.counts(camera="door")) == 2
        assert len(logbook.search(start=time.time() - 200, end=time.time())) == 2
    assert b"hunter2" not in path.read_bytes()
