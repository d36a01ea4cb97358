import queue

import pytest

from seewhy.media import folder_watch
from seewhy.media.folder_watch import FolderWatch


@pytest.fixture
def watch():
    watches = []

    def started(folder, update):
        watches.append(FolderWatch([folder], update))
        watches[-1].start()

    yield started
    for each in watches:
        each.stop()


def test_everything_is_scanned_once_and_then_only_what_changed(tmp_path, watch):
    (tmp_path / "day").mkdir()
    calls = queue.Queue()
    watch(tmp_path, calls.put)
    assert calls.get(timeout=30) is None
    (tmp_path / "day/a.mp4").touch()
    assert calls.get(timeout=30) == {tmp_path / "day/a.mp4"}


def test_a_folder_that_comes_back_is_scanned_and_watched(tmp_path, watch):
    calls = queue.Queue()
    watch(tmp_path / "disk", calls.put)
    assert calls.get(timeout=30) is None
    (tmp_path / "disk").mkdir()
    assert calls.get(timeout=30) is None
    (tmp_path / "disk/a.mp4").touch()
    assert calls.get(timeout=30) == {tmp_path / "disk/a.mp4"}


def test_changes_are_found_by_listing_where_nothing_can_be_watched(tmp_path, watch, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(folder_watch.watchfiles, "watch", refuse)
    monkeypatch.setattr(folder_watch, "_LISTING_SECONDS", 0.1)
    calls = queue.Queue()
    watch(tmp_path, calls.put)
    assert calls.get(timeout=30) is None
    (tmp_path / "a.mp4").touch()
    assert calls.get(timeout=30) == {tmp_path / "a.mp4"}


def test_a_failed_update_is_followed_by_a_scan(tmp_path, watch):
    calls = queue.Queue()

    def update(changed):
        calls.put(changed)
        if changed:
            raise OSError("the disk is full")

    watch(tmp_path, update)
    assert calls.get(timeout=30) is None
    (tmp_path / "a.mp4").touch()
    assert calls.get(timeout=30) == {tmp_path / "a.mp4"}
    (tmp_path / "b.mp4").touch()
    assert calls.get(timeout=30) is None
