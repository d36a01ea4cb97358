from datetime import datetime
from pathlib import PurePosixPath

import pytest

from seewhy.logbook.names import read_name
from seewhy.logbook.sources import CameraSource

pytest_plugins = ["recorders"]


@pytest.mark.parametrize(
    ("name", "camera"),
    [
        ("recordings/2026-03-02/07/door/00.10.mp4", "door"),  # Frigate, in UTC
        ("events/1/26/03/02/08/00/10/57-video.mp4", ""),
        ("New/door.20260302_080010.mp4", "door"),
        ("New/door.20260302_070010Z.mp4", "door"),
        ("export/ch01_20260302080010.mp4", "ch01"),
        ("2026/03/02/Front_00_20260302080010.mp4", "Front_00"),
        ("RecM01_20260302_080010_080110_6D28808_1A468F9.mp4", ""),
        ("2026-03-02/001/dav/08/08.00.10-08.15.00[R][0@0][0].dav", "001"),
        ("out-2026-03-02_08-00-10.mkv", ""),
        ("door/2026-03-02/08.00.10.mp4", ""),
        ("door-1772434810.ts", "door"),
    ],
)
def test_recorders_names_give_the_time_and_the_camera(blocks, name, camera):
    named = read_name(PurePosixPath("/", name))
    assert named.times == (datetime.fromisoformat("2026-03-02T08:00:10+01:00").timestamp(),)
    assert named.camera == camera


@pytest.mark.parametrize(
    "name", ["holiday.mp4", "2026-03-02/party.mp4", "20261399_080010.mp4", "IMG_0042.mov"]
)
def test_other_names_give_no_time(name):
    assert read_name(PurePosixPath("/", name)).times == ()


def test_an_equals_sign_in_an_address_names_no_camera():
    assert CameraSource.parse("door=rtsp://cam/a?b=c") == ("door", "rtsp://cam/a?b=c")
    assert CameraSource.parse("rtsp://cam/a?b=c") == (None, "rtsp://cam/a?b=c")
