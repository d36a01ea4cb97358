"""`serve` keeps up with recorders' folders."""

import time
from contextlib import contextmanager
from datetime import datetime

import pytest
from receivers import eventually, free_port
from recorders import record, segment, spans

from seewhy import Logbook
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.ingest.indexing import index_recordings
from seewhy.logbook.ingest.sources import CameraSource
from seewhy.logbook.watching import Watch
from seewhy.people.announcer import Destinations

pytest_plugins = ["recorders"]
pytestmark = pytest.mark.usefixtures("blocks")


@pytest.fixture
def logbook(tmp_path):
    with Logbook.prepared(tmp_path / "logbook", words=None, keep=None) as opened:
        yield opened


def watch_of(logbook, *sources):
    return Watch(
        logbook, [CameraSource.parse(each) for each in sources], CameraSetup(RunOptions()), Destinations()
    )


@contextmanager
def started(watch):
    watch.start()
    try:
        yield watch
    finally:
        watch.stop()


def test_new_files_are_read_and_an_unplugged_folder_stops_no_other(tmp_path, logbook):
    segment(tmp_path / "in", 0, 7)
    with started(watch_of(logbook, tmp_path / "in", tmp_path / "disk")) as watch:
        eventually(lambda: spans(logbook) == [(2, 6)] and watch.faults)
        assert "disk: no such file or folder" in watch.faults[0]
        segment(tmp_path / "in", 7, 12)
        eventually(lambda: spans(logbook) == [(2, 6), (7, 11)])

        record(tmp_path / "elsewhere/yard_20260302_080000.mp4", 1, 7, view=1)
        (tmp_path / "elsewhere").rename(tmp_path / "disk")
        eventually(lambda: len(spans(logbook)) == 3 and not watch.faults)


def test_the_present_is_left_to_a_cameras_live_stream(tmp_path, logbook):
    now = time.time()
    old, new = (
        record(tmp_path / f"in/door_{datetime.fromtimestamp(now - age):%Y%m%d_%H%M%S}.mp4", 1, 7)
        for age in (600, 5)
    )
    sources = [CameraSource(None, str(tmp_path / "in"))]
    assert index_recordings(logbook.store, sources, CameraSetup(RunOptions()), live=["door"]) == [new]
    assert [visit["file"] for visit in logbook.search()] == [str(old)]


def test_a_live_camera_that_was_renamed_goes_on_under_its_new_name(logbook):
    source = f"door=http://127.0.0.1:{free_port()}/"
    watch_of(logbook, source)
    logbook.rename_camera("door", "front")
    assert (list(watch_of(logbook, source).cameras), logbook.cameras) == (["front"], ["front"])
