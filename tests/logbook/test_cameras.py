"""Which camera and which time a file belongs to, and how the owner corrects either."""

import json
import shlex
import shutil
from datetime import datetime, timedelta

import pytest
from clips import write_video
from recorders import GATE, footage, record, segment, spans

from seewhy import Logbook, SeewhyError
from seewhy.logbook.zones import machine_zone, zone_named
from seewhy.runtime.errors import collecting_skipped

pytest_plugins = ["recorders"]
pytestmark = pytest.mark.usefixtures("blocks")
#: Red walks through these seconds of the scene.
RED = {"first": 1, "last": 7}


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda sources="in", **settings: Logbook.index(sources, "logbook", **settings)


def lay_out(tmp_path, files):
    """Write a clip with one visit to each path. A number stands for another view."""
    for path, view in files.items():
        record(tmp_path / "in" / path, **RED, view=view)


def visits(logbook):
    return sorted((visit["camera"], visit["start"][11:16]) for visit in logbook.search())


def crossings(logbook, camera):
    return sum(row["in"] or 0 for row in logbook.counts(camera=camera, by="day"))


LAYOUTS = {
    "the camera comes last": (
        {"2026-03-02_08-00-00_door.mp4": 0, "2026-03-02_08-00-00_front_yard.mp4": 1},
        [("door", "08:00"), ("front_yard", "08:00")],
    ),
    "channels are numbers": (
        {f"2026-03-02/00{n + 1}/dav/08/08.00.00-08.00.06[R].mp4": n for n in (0, 1)},
        [("001", "08:00"), ("002", "08:00")],
    ),
    "channels never record at one time": (
        {f"2026-03-02/00{n % 2 + 1}/dav/0{n + 7}/0{n + 7}.00.00[M].mp4": n % 2 for n in (0, 2, 1)},
        [("001", "07:00"), ("001", "09:00"), ("002", "08:00")],
    ),
    "a counter after the name": (
        {"door-01-20260302080000.mp4": 0, "door-02-20260302093000.mp4": 0},
        [("door", "08:00"), ("door", "09:30")],
    ),
    "a counter like an offset": (
        {"20260302-080000-0099.mp4": 0, "20260302-093000-0100.mp4": 0},
        [("in", "08:00"), ("in", "09:30")],
    ),
    "front and rear": (
        {"2026_0302_080000_001F.mp4": 0, "2026_0302_080000_002R.mp4": 1},
        [("F", "08:00"), ("R", "08:00")],
    ),
    "events are numbers": (
        {"01-20260302080000.mp4": 0, "02-20260302093000.mp4": 0},
        [("in", "08:00"), ("in", "09:30")],
    ),
    "start and end": (
        {"door/1772434800-1772434806.mp4": 0, "door/1772440200-1772440206.mp4": 0},
        [("door", "08:00"), ("door", "09:30")],
    ),
    "main and sub": (
        {"door/main/20260302_080000.mp4": 0, "door/sub/20260302_080000.mp4": 0},
        [("door", "08:00")],
    ),
    "two names for the same pictures": (
        {"door/20260302_080000.mp4": 0, "yard/20260302_080000.mp4": 0},
        [("door", "08:00"), ("yard", "08:00")],
    ),
    "frigate": (
        {
            "recordings/2026-03-02/07/door/00.00.mp4": 0,
            "exports/door_20260302_080000-20260302_080006_k3x9ab.mp4": 0,
            "clips/previews/door/1772434800.0-1772438400.0.mp4": 0,
        },
        [("door", "08:00")],
    ),
    "new and stored": (
        {"New/door.20260302_093000.mp4": 0, "Stored/door.20260302_080000.mp4": 0},
        [("door", "08:00"), ("door", "09:30")],
    ),
}


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_folders_as_recorders_leave_them(tmp_path, index, layout, one_by_one):
    files, expected = LAYOUTS[layout]
    for some in [{path: view} for path, view in files.items()] if one_by_one else [files]:
        lay_out(tmp_path, some)
        logbook = index()
    found = visits(logbook)
    if one_by_one and layout == "a counter after the name":  # the first alone names it
        found = [("door", start) for _, start in found]
    assert found == expected


def test_one_name_with_two_views_is_two_cameras(tmp_path, index):
    lay_out(tmp_path, {"shop/cam_20260302_080000.mp4": 0, "store/cam_20260302_093000.mp4": 1})
    assert visits(index()) == [("shop cam", "08:00"), ("store cam", "09:30")]


def test_the_same_footage_at_another_size_is_one_cameras(tmp_path, index):
    lay_out(tmp_path, {"door/sharp/20260302_080000.mp4": 0})
    (tmp_path / "in/door/small").mkdir()
    write_video(tmp_path / "in/door/small/20260302_080002.mp4", [each[::2, ::2] for each in footage(1, 7)])
    assert visits(index()) == [("door", "08:00")]


def test_two_cameras_stay_two_in_the_dark(tmp_path, index):
    for name, view in ("door", 0), ("yard", 1):
        (tmp_path / "in" / name).mkdir(parents=True)
        write_video(tmp_path / f"in/{name}/20260302_000000.mp4", [each // 20 for each in footage(0, 1, view)])
    assert index().cameras == ["door", "yard"]


def test_files_from_a_shells_star_are_read_as_their_folders(tmp_path, index):
    lay_out(tmp_path, {"20260302_080000_door.mp4": 0, "20260302_080000_yard.mp4": 1})
    assert index(sorted((tmp_path / "in").iterdir())).cameras == ["door", "yard"]


def test_a_counter_in_a_days_folder_is_no_time(tmp_path, index):
    (tmp_path / "in/2026-03-02").mkdir(parents=True)
    for hour, name in enumerate(("GX010042", "IMG_000043", "IMG_0044"), 7):
        dated = {"creation_time": f"2026-03-02T0{hour}:00:00Z"}
        write_video(tmp_path / f"in/2026-03-02/{name}.mp4", footage(hour - 7, hour - 6), metadata=dated)
    assert [row["start"][11:16] for row in index().files()] == ["08:00", "09:00", "10:00"]


def test_a_given_name_is_one_camera(tmp_path, index):
    lay_out(tmp_path, {"a/x_20260302_080000.mp4": 0, "b/y_20260302_093000.mp4": 0})
    assert visits(index("door=in")) == [("door", "08:00"), ("door", "09:30")]


def test_a_day_alone_takes_its_time_from_the_files_date(tmp_path, index):
    record(tmp_path / "in/1/2026-03-02/57/57-video.h264.mp4", **RED, modified="2026-03-02T08:00:06")
    assert index().search()[0]["start"].startswith("2026-03-02T08:00:01")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"door/20260302/08/00.mp4": 0}, [("door", "08:00")]),
        (
            {"2026-03-02_08-00-00_door.mp4": 0, "2026-03-02_09-30-00_yard.mp4": 1},
            [("door", "08:00"), ("yard", "09:30")],
        ),
    ],
)
def test_a_doubt_stops_with_the_pattern_that_settles_it_which_is_kept(tmp_path, index, cli, files, expected):
    lay_out(tmp_path, files)
    stopped = cli("people", "index", "in", "-o", "logbook")
    assert stopped.code == 2
    pattern = shlex.split(stopped.err.partition("--pattern")[2].splitlines()[0])[0].rstrip(",")
    assert visits(index(pattern=pattern)) == expected

    lay_out(tmp_path, {path.replace("08", "11"): view for path, view in files.items()})
    assert visits(index()) == sorted([*expected, ("door", "11:00")])


def test_a_pattern_that_fits_nothing_is_refused(tmp_path, index, cli):
    lay_out(tmp_path, {"door_20260302_080000.mp4": 0})
    refused = cli("people", "index", "in", "-o", "logbook", "--pattern", "{camera}/%s")
    assert (refused.code, "fits; one is door_20260302_080000" in refused.err) == (2, True)


@pytest.mark.parametrize("change", [shutil.move, shutil.copytree])
def test_a_folder_that_is_moved_or_copied_keeps_its_camera(tmp_path, index, change):
    lay_out(tmp_path, {"20260302_080000.mp4": 0})
    index().set_marks("in", lines=GATE)
    change(tmp_path / "in", tmp_path / "archive")
    record(tmp_path / "archive/20260302_093000.mp4", **RED)
    logbook = index("archive")
    assert (logbook.cameras, crossings(logbook, "in")) == (["in"], 2)


def test_a_camera_keeps_its_marks_when_it_is_named_and_renamed(tmp_path, index, cli):
    lay_out(tmp_path, {"20260302_080000.mp4": 0})
    index().set_marks("in", lines=GATE)
    assert index("door=in").cameras == ["door"]
    assert cli("people", "cameras", "logbook", "--rename", "door", "front").code == 0
    lay_out(tmp_path, {"exports/20260302_093000.mp4": 0})
    assert crossings(index("door=in"), "front") == 2
    (row,) = json.loads(cli("people", "cameras", "logbook", "--json").out)
    assert (row["camera"], row["sources"], row["files"]) == ("front", [str(tmp_path / "in")], 2)


def test_merged_cameras_count_a_shared_time_once(tmp_path, index):
    record(tmp_path / "a/20260302_080000.mp4", 0, 9)
    record(tmp_path / "b/20260302_080001.mp4", 1, 12)
    logbook = index(["a", "b"])
    logbook.set_marks("b", lines=GATE)
    logbook.merge_cameras("b", "a")
    for _ in range(2):
        assert (logbook.cameras, spans(logbook)) == (["a"], [(2, 6), (7, 11)])
        assert [(row["watched"], row["in"], row["out"]) for row in logbook.counts()] == [(12, 1, 1)]
        logbook = index(["a", "b"])


def test_two_cameras_are_not_merged_and_one_can_be_removed(tmp_path, index):
    lay_out(tmp_path, {"door_20260302_080000.mp4": 0, "yard_20260302_080000.mp4": 1})
    logbook = index()
    logbook.set_marks("yard", lines=GATE)
    with pytest.raises(SeewhyError, match="different pictures"):
        logbook.merge_cameras("yard", "door")
    with collecting_skipped() as skipped:
        assert index("shop=in").cameras == ["door", "yard"]
    assert "holds the cameras door and yard" in skipped[0]
    with pytest.raises(SeewhyError, match="another camera has this name"):
        logbook.rename_camera("yard", "door")
    logbook.remove_camera("yard")
    assert (visits(logbook), len(logbook.files())) == ([("door", "08:00")], 1)
    assert (tmp_path / "in/yard_20260302_080000.mp4").exists()


def test_the_logbook_knows_its_time_zone(tmp_path, index, set_machine_zone):
    segment(tmp_path / "in", 0, 4)
    index()
    segment(tmp_path / "in", 4, 12)
    set_machine_zone("America/New_York")
    logbook = index()
    assert spans(logbook) == [(2, 6), (7, 11)]
    assert [row["start"] for row in logbook.files()] == [f"2026-03-02T08:00:0{n}+01:00" for n in (0, 4)]


@pytest.mark.parametrize(
    ("first", "corrected", "start"),
    [
        ({"clock": "2026-03-02T08:00"}, {"clock": "2026-03-02T08:00:05"}, "2026-03-02T08:00:05+01:00"),
        ({}, {"timezone": "asia/tokyo"}, "2026-03-02T08:00:00+09:00"),
    ],
)
def test_corrected_times_move_the_visits_even_of_deleted_files(tmp_path, index, first, corrected, start):
    deleted = segment(tmp_path / "in", 0, 4)
    segment(tmp_path / "in", 4, 12)
    logbook = index(**first)
    logbook.set_marks("door", lines=GATE)
    ids = [visit["id"] for visit in logbook.search()]
    deleted.unlink()
    for settings in (corrected, {}):
        logbook = index(**settings)
        assert (logbook.files()[0]["start"], [visit["id"] for visit in logbook.search()]) == (start, ids)
        assert [(row["watched"], row["in"], row["out"]) for row in logbook.counts()] == [(12, 1, 1)]
        assert [round(visit["time"]) for visit in logbook.search()] == [2, 3]


@pytest.mark.parametrize("second_name", ["a.mp4", "b.mp4"])
def test_other_footage_with_another_clock_is_no_correction(tmp_path, index, second_name):
    first = record(tmp_path / "in/a.mp4", **RED)
    index(clock="2026-03-02T08:00")
    first.unlink()
    record(tmp_path / "in" / second_name, 3, 7)
    assert visits(index(clock="2026-03-02T09:30")) == [("in", "08:00"), ("in", "09:30")]


def test_files_that_come_later_go_on_from_the_clock(tmp_path, index):
    record(tmp_path / "in/9.mp4", 0, 4)
    index(clock="2026-03-02T08:00")
    record(tmp_path / "in/10.mp4", 4, 12)
    assert spans(index(clock="2026-03-02T08:00")) == [(2, 6), (7, 11)]


def test_a_file_that_is_renamed_to_another_time_takes_its_visits_along(tmp_path, index):
    lay_out(tmp_path, {"door_20260302_080000.mp4": 0})
    index()
    (tmp_path / "in/door_20260302_080000.mp4").rename(tmp_path / "in/door_20260302_093000.mp4")
    assert visits(index()) == [("door", "09:30")]


def test_an_unknown_time_zone_is_named(index):
    with pytest.raises(SeewhyError, match="CEST: is no time zone"):
        index(".", timezone="CEST")


@pytest.mark.parametrize(
    ("variable", "hours"),
    [("Asia/Tokyo", 9), (":Asia/Tokyo", 9), ("CST-8", 8), ("UTC-8", 8), ("<+03>-3", None)],
)
def test_the_variable_tz_means_what_it_means_to_the_system(set_machine_zone, variable, hours):
    set_machine_zone(variable)
    zone = zone_named(machine_zone())
    assert (zone and zone.utcoffset(datetime(2026, 3, 2)) / timedelta(hours=1)) == hours
