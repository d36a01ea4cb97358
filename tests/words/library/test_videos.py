"""Videos in a library: their details, their copies, and those that an older version has indexed."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from clips import write_video
from textures import picture

from seewhy import PhotoLibrary
from seewhy.media.sampling import frame_at
from seewhy.words.library import storing

pytest_plugins = ["textures"]


def write_scenes(path, *words, **options):
    """Three seconds of each word."""
    scenes = [np.asarray(picture(word, word).convert("RGB")) for word in words]
    return write_video(path, [scene for scene in scenes for _ in range(6)], rate=2, **options)


@pytest.fixture
def opened(library):
    with PhotoLibrary(library) as opened:
        yield opened


def times(library, query):
    return [match.time for match in library.search(query) if match.file == "clip.mp4"]


def test_a_video_has_its_length_and_its_date_and_counts_as_a_video(opened, photos, caplog):
    date = {"com.apple.quicktime.creationdate": "2024-05-01T08:00:00+0900"}
    write_scenes(photos / "clip.mov", "bars", "rain", metadata=date)
    with caplog.at_level("INFO"):
        opened.update(photos)
    (entry,) = opened.entries(["clip.mov"])
    assert (entry.seconds, entry.date) == (6, "2024-05-01 08:00:00")
    assert "12 photos and 1 video;" in caplog.text
    _, months = opened.shelves()
    assert [(month.total, month.videos) for month in months] == [(12, 0), (1, 1)]


def test_a_video_is_found_by_a_word_or_by_its_negation_and_not_by_both(opened, photos):
    write_scenes(photos / "clip.mp4", "bars", "rain")
    opened.update(photos)
    assert [len(times(opened, query)) for query in ("rain", "NOT rain", "bars AND NOT rain")] == [1, 0, 0]


def test_equal_videos_are_copies(opened, photos):
    write_scenes(photos / "a.mp4", "bars", "rain")
    write_scenes(photos / "b.mp4", "bars", "bars")
    shutil.copy(photos / "a.mp4", photos / "a (1).mp4")
    opened.update(photos)
    groups = [group for group in opened.duplicates() if any(file.endswith(".mp4") for file in group.files)]
    assert [(group.files, group.kind) for group in groups] == [(["a.mp4", "a (1).mp4"], "copies")]


def test_a_video_that_was_skimmed_is_read_again_and_keeps_its_verdicts(opened, photos, monkeypatch):
    write_scenes(photos / "clip.mp4", "bars", "rain", "bars")
    with monkeypatch.context() as patch:
        patch.setattr(storing, "scene_frames", lambda path: (frame_at(path, time) for time in (0, 7.5)))
        opened.update(photos)
    with closing(sqlite3.connect(opened.path)) as sql, sql:
        sql.execute("UPDATE details SET seconds = NULL")  # as the migration from version 3 leaves it
        (last_moment,) = sql.execute("SELECT id FROM moments WHERE time = 7.5").fetchone()
    opened.correct(last_moment, "keeper", True)
    opened.correct("clip.mp4", "bars", False)
    assert times(opened, "rain") == []

    assert opened.update(photos).read == 1
    assert (times(opened, "rain"), times(opened, "keeper"), times(opened, "bars")) == ([3], [6], [])
    assert opened.update(photos).read == 0
