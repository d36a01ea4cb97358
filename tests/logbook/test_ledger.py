"""Every file is watched, or is named."""

import json
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from clips import write_video
from recorders import aged, footage, record, segment, spans

from seewhy import Logbook
from seewhy.logbook.ingest import indexing, reading
from seewhy.runtime.errors import collecting_skipped

pytest_plugins = ["recorders"]
pytestmark = pytest.mark.usefixtures("blocks")
BOTH = [(2, 6), (7, 11)]


@pytest.fixture
def index(tmp_path):
    """Index `in`, and return the logbook with what was named as skipped."""

    def run(*sources, **settings):
        with collecting_skipped() as skipped:
            return Logbook.index(sources or tmp_path / "in", tmp_path / "logbook", **settings), skipped

    (tmp_path / "in").mkdir()
    return run


def ledger(logbook):
    return {Path(row["file"]).name: (row["seconds"], row["watched"]) for row in logbook.files()}


def whys(logbook):
    return {Path(row["file"]).name: row["why"] for row in logbook.files() if "why" in row}


def watched(logbook):
    return sum(row["watched"] for row in logbook.counts())


def test_matroska_segments_whose_stamps_run_on_are_all_read(tmp_path, index):
    for first in (0, 4, 8):
        times = [first + frame / 10 for frame in range(40)]
        aged(
            write_video(
                tmp_path / f"in/door_20260302_0800{first:02}.mkv", footage(first, first + 4), times=times
            )
        )
    logbook, skipped = index()
    assert (spans(logbook), watched(logbook), skipped) == (BOTH, 12, [])
    assert list(ledger(logbook).values()) == [(4, 4)] * 3


def test_a_file_whose_stamps_jump_an_hour_hides_no_other(tmp_path, index):
    times = [frame / 10 + 3600 * (frame >= 10) for frame in range(20)]
    aged(write_video(tmp_path / "in/door_20260302_075950.ts", footage(0, 2), times=times))
    record(tmp_path / "in/door_20260302_080000.mp4")
    logbook, _ = index()
    assert (spans(logbook), watched(logbook)) == (BOTH, 14)


def test_a_bad_file_is_named_once_and_stays_in_the_ledger(tmp_path, index, cli):
    segment(tmp_path / "in", 0, 8)
    bad = segment(tmp_path / "in", 8, 12)
    whole = bad.read_bytes()
    bad.write_bytes(whole[:500])
    aged(bad)
    command = "people", "index", tmp_path / "in", "-o", tmp_path / "logbook"
    first, second = cli(*command), cli(*command)
    assert (first.code, first.err.count("08.00.08.mp4"), second.code) == (1, 1, 0)
    good_row, bad_row = json.loads(cli("people", "files", tmp_path / "logbook", "--json").out)
    assert (good_row["watched"], "why" in good_row) == (8, False)
    assert (bad_row["camera"], bad_row["start"], bad_row["watched"]) == (
        "door",
        "2026-03-02T08:00:08+01:00",
        0,
    )
    assert bad_row["why"] in cli("people", "files", tmp_path / "logbook").out

    bad.write_bytes(whole)
    logbook, skipped = index()
    assert (spans(logbook), whys(logbook), skipped) == (BOTH, {}, [])


def test_only_what_decodes_of_a_cut_off_file_is_watched_and_another_gives_the_rest(tmp_path, index):
    cut = aged(write_video(tmp_path / "in/door_20260302_080000.mkv", footage()))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    aged(cut)
    logbook, skipped = index()
    seconds, read = ledger(logbook)[cut.name]
    assert (seconds, 3 < read < 9, len(skipped)) == (12, True, 1)
    assert (watched(logbook), "cut off" in whys(logbook)[cut.name]) == (read, True)

    record(tmp_path / "in/door_20260302_080001.mp4", 1, 12)
    logbook, skipped = index()
    assert (spans(logbook), watched(logbook), skipped) == (BOTH, 12, [])


def test_the_latest_file_may_be_unfinished_but_not_one_before_it(tmp_path, index):
    segment(tmp_path / "in", 4, 8)
    for name in ("08.00.00.mp4", "08.00.08.mp4"):
        (tmp_path / "in/door/2026-03-02" / name).write_bytes(b"no index yet")
    logbook, skipped = index()
    assert ["08.00.00.mp4" in message for message in skipped] == [True]
    assert whys(logbook)["08.00.08.mp4"] == "is not read to its end yet"


def test_a_recorders_own_format_is_named(tmp_path, index):
    record(tmp_path / "in/door.20260302_080000.mp4", 0, 1)
    (tmp_path / "in/door.20260302_070000.bvr").write_bytes(b"BLUE")
    assert "Blue Iris's BVR format" in index()[1][0]


def test_other_pictures_at_one_time_are_named_and_a_visit_keeps_its_own_file(tmp_path, index):
    record(tmp_path / "in/20260302_080000_door.mp4")
    record(tmp_path / "in/20260302_080000_yard.mp4", view=1)
    logbook, skipped = index(f"door={tmp_path / 'in'}")
    assert (logbook.cameras, len(skipped)) == (["door"], 1)
    assert "shows other pictures" in whys(logbook)["20260302_080000_yard.mp4"]
    assert {Path(visit["file"]).name for visit in logbook.search()} == {"20260302_080000_door.mp4"}

    logbook, skipped = index()  # as the message advises
    assert (logbook.cameras, whys(logbook), skipped) == (["door", "yard"], {}, [])
    assert spans(logbook, camera="door") == spans(logbook, camera="yard") == BOTH


@pytest.mark.parametrize("name", ["door_20260302_080000.mp4", "door_20260302_080001.mp4"])
def test_other_footage_of_one_view_at_a_time_that_was_watched_is_named(tmp_path, index, name):
    aged(write_video(tmp_path / "in/door_20260302_080000.mp4", footage(0, 1) * 12))
    index()
    record(tmp_path / "in" / name, 3, 12)
    assert ["were not read" in message for message in index()[1]] == [True]


def test_a_short_segment_that_comes_late_is_read(tmp_path, index):
    segment(tmp_path / "in", 0, 4)
    segment(tmp_path / "in", 5, 12)
    index()
    late = segment(tmp_path / "in", 4, 5)
    logbook, _ = index()
    assert (ledger(logbook)[late.name], spans(logbook)) == ((1, 1), BOTH)


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("pattern", ["%Y-%m-%d_%H-%M-%S", "%Y-%m-%d_%H-%M-%S-%f"])
def test_segments_that_begin_between_whole_seconds_lose_no_frame(tmp_path, index, pattern, one_by_one):
    frames = footage()
    for first, last in pairwise([0, 29, 58, 84, 120]):
        start = datetime(2026, 3, 2, 8) + timedelta(seconds=first / 10)
        aged(write_video(tmp_path / f"in/door_{start:{pattern}}.mp4", frames[first:last]))
        if one_by_one:
            index()
    for settings in ({}, {"timezone": "Asia/Tokyo"}):  # which places them all anew
        logbook, skipped = index(**settings)
        assert list(ledger(logbook).values()) == [(2.9, 2.9), (2.9, 2.9), (2.6, 2.6), (3.6, 3.6)]
        assert (spans(logbook), watched(logbook), skipped) == (BOTH, 12, [])


def test_segments_that_outlast_their_names_do_not_drift_away_from_them(tmp_path, index):
    for second in range(0, 12, 2):
        aged(write_video(tmp_path / f"in/door_20260302_0800{second:02}.mp4", footage(0, 3)[:24]))
    logbook, _ = index()
    assert [int(row["start"][17:19]) for row in logbook.files()] == list(range(0, 12, 2))
    assert [row["watched"] for row in logbook.files()] == [2.4, 2.4, 2.4, 2.2, 2, 2]


def test_a_second_that_two_segments_share_is_read_once(tmp_path, index):
    segment(tmp_path / "in", 0, 5)
    segment(tmp_path / "in", 4, 12)
    logbook, _ = index()
    assert (list(ledger(logbook).values()), spans(logbook)) == ([(5, 5), (8, 7)], BOTH)


def test_a_missing_folder_stops_no_other(tmp_path, index):
    segment(tmp_path / "in", 0, 12)
    logbook, skipped = index(tmp_path / "unplugged", tmp_path / "in")
    assert (spans(logbook), ["unplugged: no such" in message for message in skipped]) == (BOTH, [True])


def test_a_file_that_goes_away_while_it_is_read_is_read_when_it_is_back(tmp_path, index, monkeypatch):
    segment(tmp_path / "in", 0, 1)
    video = segment(tmp_path / "in", 1, 12)
    track = reading.track_stretch

    def unplug_and_track(*arguments):
        video.rename(tmp_path / "away")
        return track(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(indexing, "track_stretch", unplug_and_track)
        assert len(index()[1]) == 1
    (tmp_path / "away").rename(video)
    logbook, _ = index()
    assert (spans(logbook), whys(logbook)) == (BOTH, {})


def test_a_ring_of_files_that_are_written_over_keeps_its_past(tmp_path, index):
    for minute in (0, 1):
        dated = {"creation_time": f"2026-03-02T07:0{minute}:00Z"}
        aged(write_video(tmp_path / "in/ring1.mp4", footage(0, 12 - minute), metadata=dated))
        logbook, _ = index()
    assert [(visit["start"][14:16], visit["file"] is None) for visit in logbook.search()] == [
        ("00", True),
        ("00", True),
        ("01", False),
        ("01", False),
    ]


@pytest.mark.parametrize("skew", [-5, 5])
def test_a_recorder_whose_clock_differs_from_the_live_one_counts_nobody_twice(tmp_path, index, skew):
    record(tmp_path / "stream/door_20260302_080020.mp4")
    logbook, _ = index(tmp_path / "stream")
    with logbook.store.writing() as tables:  # as if that time had been watched live
        tables.recordings.delete_of_camera(tables.cameras.named("door").id)
    record(tmp_path / f"in/door_20260302_0800{20 + skew}.mp4")
    logbook, skipped = index()
    assert (len(logbook.search()), skipped) == (2, [])
    assert "watched live" in logbook.files()[0]["why"]
