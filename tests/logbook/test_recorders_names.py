from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from seewhy import SeewhyError
from seewhy.logbook.ingest.patterns import NamePattern, guess_patterns, read_path
from seewhy.logbook.ingest.sources import CameraSource

FOLDER = Path("/srv/site")
BERLIN = ZoneInfo("Europe/Berlin")
START = datetime(2026, 3, 2, 8, 0, 10, tzinfo=BERLIN)


def read(name, pattern=None):
    return read_path(FOLDER / name, FOLDER, pattern and NamePattern(pattern))


def start_of(name):
    return name.time.replace(tzinfo=name.time.tzinfo or BERLIN)


NAMES = [
    ("recordings/2026-03-02/07/door/00.10.mp4", "door"),  # Frigate, in UTC
    ("exports/door_20260302_080010-20260302_080016_k3x9ab.mp4", "door"),
    ("clips/previews/door/1772434810.0-1772438400.0.mp4", "door"),
    ("events/1/26/03/02/08/00/10/57-video.mp4", "1"),  # ZoneMinder
    ("New/door.20260302_080010.mp4", "door"),  # Blue Iris
    ("New/door.20260302_070010Z.mp4", "door"),
    ("export/ch01_20260302080010.mp4", "ch01"),  # Hikvision
    ("2026/03/02/Front_00_20260302080010.mp4", "Front_00"),  # Reolink
    ("RecM01_20260302_080010_080110_6D28808_1A468F9.mp4", "site"),
    ("RecM01_DST20260302_080010_080110_6D28808_1A468F9.mp4", "site"),
    ("2026-03-02/001/dav/08/08.00.10-08.15.00[R][0@0][0].dav", "site"),  # Dahua
    ("2026-03-02/ch1/dav/08/08.00.10-08.15.00[R][0@0][0].dav", "ch1"),
    ("door/2026-03-02/08hour/mp4/08.00.10-08.15.00[M][0@0][0].mp4", "door"),  # Amcrest
    ("door/20260302AM/door-20260302-080010-1772434810123-1.mp4", "door"),  # Synology
    ("door/2026-03-02_08-00-10-123456.mp4", "door"),  # MediaMTX
    ("2026_0302_080010_001F.mp4", "site"),  # a dashcam
    ("door/March/2026-03-02T08:00:10.mp4", "door"),
    ("01-20260302080010.mkv", "site"),  # Motion
    ("CAM1_01-20260302080010.mkv", "CAM1"),
    ("Camera 2 2026-03-02 at 8.00.10 AM.mov", "Camera 2"),
    ("out-2026-03-02_08-00-10.mkv", "site"),
    ("2026-03-02_08-00-10_door.mp4", "site"),
    ("door/2026-03-02/08.00.10.mp4", "door"),
    ("door-1772434810.ts", "door"),
    ("door/1772434810-1772434826.mp4", "door"),
    ("door_2026-03-02T07_00_10+0000.mp4", "door"),
    ("door_2026-03-02T02:00:10.123-05:00.mp4", "door"),
    ("door_2026-03-02 09.00.10 GMT+2.mp4", "door"),
    ("door_2026-03-02_08_00_10-08_30_00.mp4", "door"),
    ("Sale 50% off_2026-03-02_08-00-10.mp4", "Sale 50% off"),
]
MICROSECONDS = {
    "door/2026-03-02_08-00-10-123456.mp4": 123_456,
    "door_2026-03-02T02:00:10.123-05:00.mp4": 123_000,
}


def true_start(path):
    return START.replace(microsecond=MICROSECONDS.get(path, 0))


@pytest.mark.parametrize(("path", "camera"), NAMES)
def test_recorders_names_give_the_time_and_a_name(path, camera):
    name = read(path)
    assert (start_of(name), name.names[-1]) == (true_start(path), camera)


@pytest.mark.parametrize(
    ("path", "pattern", "microseconds"),
    [
        ("door/2026-03-02_08-00-10-049242.ts", None, 49_242),
        ("door_20260302_080010250.mp4", None, 250_000),
        ("door_2026-03-02T08:00:10,5+01:00.mp4", None, 500_000),
        ("door-1772434810.25.ts", None, 250_000),
        ("door-1772434810025.ts", None, 25_000),
        ("02.03.2026 08.00.10 75.mp4", "%d.%m.%Y %H.%M.%S %f", 750_000),
        ("door_20260302_080010-123.mp4", None, 0),  # counters
        ("2026_0302_080010_999F.mp4", None, 0),
    ],
)
def test_a_fraction_of_a_second_is_kept(path, pattern, microseconds):
    assert start_of(read(path, pattern)) == START.replace(microsecond=microseconds)


@pytest.mark.parametrize("path", [path for path, _ in NAMES if read(path).template])
def test_the_pattern_of_a_name_reads_it_as_the_rule_does(path):
    assert start_of(NamePattern(read(path).pattern()).read(FOLDER / path, FOLDER)) == true_start(path)


@pytest.mark.parametrize("path", ["holiday.mp4", "20261399_080010.mp4", "IMG_0042.mov", "IMG_080010.mov"])
def test_other_names_give_no_time(path):
    assert (read(path).time, read(path).day) == (None, None)


@pytest.mark.parametrize("path", ["2026-03-02/party.mp4", "1/2026-03-02/123456/123456-video.h264.mp4"])
def test_a_folder_may_give_the_day_alone(path):
    assert (read(path).time, read(path).day) == (None, date(2026, 3, 2))


def test_a_series_is_what_is_left_without_times_and_numbers():
    assert read("2026/03/01-20260302080010.mkv").series == read("2026/04/02-20260402093000.mkv").series
    assert read("door/20260302080010.mkv").series != read("yard/20260302080010.mkv").series


@pytest.mark.parametrize(
    ("path", "patterns"),
    [
        ("door/20260302/08/00.mp4", ["{camera}/%Y%m%d/%H/%M"]),
        ("2026Y03M02D08H/00M10S60.mp4", ["%YY%mM%dD%HH/%MM%S*"]),
        ("door_22-03-2026_08-00-10.mp4", ["{camera}_%d-%m-%Y_%H-%M-%S"]),
        (
            "Front Door 3-2-2026, 8.00.10pm - x.mp4",
            [f"{{camera}} {day}-%Y, %H.%M.%S%p*" for day in ("%d-%m", "%m-%d")],
        ),
        ("IMG_0042.mov", []),
    ],
)
def test_patterns_are_suggested_for_other_orders(path, patterns):
    assert [guess.text for guess in guess_patterns(FOLDER / path, FOLDER)] == patterns


def test_a_pattern_gives_the_time_and_the_camera():
    name = read("front door/20260302/08/00.mp4", "{camera}/%Y%m%d/%H/%M")
    assert (name.time, name.names[-1]) == (datetime(2026, 3, 2, 8), "front door")


@pytest.mark.parametrize("pattern", ["%Y%q", "{name}/%s", "%s%"])
def test_an_unknown_code_is_named(pattern):
    with pytest.raises(SeewhyError, match="is not known"):
        NamePattern(pattern)


def test_an_equals_sign_in_an_address_names_no_camera():
    assert CameraSource.parse("door=rtsp://cam/a?b=c") == ("door", "rtsp://cam/a?b=c")
    assert CameraSource.parse("rtsp://cam/a?b=c") == (None, "rtsp://cam/a?b=c")
