"""MediaMTX as an RTSP camera that stalls and restarts, and as a recorder."""

import time
from datetime import datetime
from itertools import groupby

import numpy as np
import pytest
from logbooks import put_marks
from receivers import Mosquitto, eventually
from recorders import GATE, footage
from rtsp_camera import RtspCamera

from seewhy import Logbook

pytestmark = pytest.mark.slow
pytest_plugins = ["recorders", "logbooks"]

SECONDS = 120  # to wait for anything


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def test_a_stall_and_a_restart_show_as_what_they_are_and_add_no_crossing(blocks, serve, tmp_path):
    def heard(topic):
        payloads = [payload for name, payload in listener.heard if name == f"seewhy/door/{topic}"]
        return [payload.decode(errors="replace") for payload, _ in groupby(payloads)]

    def wait_for(topic, payload):
        eventually(lambda: heard(topic)[-1:] == [payload], SECONDS)

    path = tmp_path / "logbook"
    red = footage(2, 7)
    with (
        RtspCamera(tmp_path) as camera,
        Mosquitto(tmp_path) as broker,
        broker.listening() as listener,
        serve(f"door={camera.url}", "--logbook", path, "--mqtt", broker.url) as page,
    ):
        put_marks(page, GATE)
        wait_for("lines/gate/in", "0")
        wait_for("state", "live")
        listener.heard.clear()
        camera.play(red[:17])  # and stands just before the line
        with camera.stalled():
            wait_for("state", "stalled")
        wait_for("state", "live")
        camera.play(red[17:])
        wait_for("lines/gate/in", "1")
        eventually(lambda: heard("portrait"), SECONDS)

        camera.stop()
        wait_for("state", "lost")
        camera.start()
        wait_for("state", "live")
        restarted_at = time.time()
        camera.play(footage(7, 12))
        wait_for("lines/gate/out", "1")
        assert heard("state")[-4:] == ["stalled", "live", "lost", "live"]
        assert heard("status")[-4:] == ["offline", "online"] * 2

    with Logbook(path) as logbook:
        _red, blue = logbook.search()
        rows = logbook.counts(camera="door")
    assert [sum(row[way] or 0 for row in rows) for way in ("in", "out")] == [1, 1]
    assert seconds(blue["start"]) == pytest.approx(restarted_at, abs=3)
    assert b"hunter2" not in path.read_bytes()


@pytest.mark.parametrize("container", ["fmp4", "mpegts"])
def test_a_recorders_folder_gives_each_visit_once_at_its_time(blocks, set_machine_zone, tmp_path, container):
    set_machine_zone("Europe/Berlin")  # MediaMTX knows zones only by name
    with RtspCamera(tmp_path, record=True, recordFormat=container, recordSegmentDuration="2s") as camera:
        began = time.time()
        camera.play(footage(1, 7))
        Logbook.index(tmp_path / "recordings", tmp_path / "logbook").close()  # while a segment still grows
        recorded = time.time() - began
    segments = sorted((tmp_path / "recordings/door").iterdir())
    assert len(segments) >= 3

    with Logbook.index(tmp_path / "recordings", tmp_path / "logbook") as logbook:
        (visit,) = logbook.search()
        files = logbook.files()
    assert len(files) == len(segments)
    # MediaMTX dates frames by their arrival, so a late one on a busy machine makes two names overlap.
    starts = [datetime.strptime(path.stem, "%Y-%m-%d_%H-%M-%S-%f").timestamp() for path in segments]
    ends = [start + file["seconds"] for start, file in zip(starts, files, strict=True)]
    unshared = np.subtract(ends, np.maximum(starts, [0, *ends[:-1]]))
    assert [file["watched"] for file in files] == pytest.approx(unshared, abs=0.2)
    assert sum(file["watched"] for file in files) == pytest.approx(recorded, abs=1.5)
    assert visit["camera"] == "door"
    assert [seconds(visit[end]) - began for end in ("start", "end")] == pytest.approx([1, 5], abs=1)
