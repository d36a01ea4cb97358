from pathlib import Path

import pytest

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.urls import Url, hide_secrets

NAMES = {
    "rtsp://cam/user=admin&password=hunter2&channel=1": "rtsp://cam",
    "rtsp://cam:554/user=admin_password=hunter2_channel=1_stream=0.sdp?real_stream": "rtsp://cam:554",
    "rtsp://me:hun?ter2@cam/1": "rtsp://cam/1",
    "rtsp://me:12?3#4/5 6@cam/1": "rtsp://cam/1",
    "rtsp://me:p[a/s@s@cam/1": "rtsp://cam/1",
    "rtsp://me@example.com:a=b@[::1]:8554/1": "rtsp://[::1]:8554/1",
    "rtsp://cam/1?user=a@b&password=c": "rtsp://cam/1",
    "http://cam/video?user=me@example.com": "http://cam/video",
    "rtsp://me:12?a=b@cam/1": "rtsp://…",
    "rtsp://cam/live;pwd=hunter2": "rtsp://cam/live",
    "rtsp://cam/live/me:hunter2/1": "rtsp://cam/live",
    "rtsp://cam/live/password%3Dhunter2": "rtsp://cam/live",
    "http://cam/video/admin/hunter2/1": "http://cam/video",
    "http://cam/video#hunter2": "http://cam/video",
    "rtsps://cam:7441/kTq7ZpLmXw3RbN9c?enableSrtp": "rtsps://cam:7441",
    "https://cam/hls/123e4567-e89b-12d3-a456-426614174000/a.m3u8": "https://cam/hls",
    "rtsp://cam/hunter2": "rtsp://cam",
    "rtsp://cam/live/sesame/main": "rtsp://cam/live",
    "http://cam/4711/video.mjpg": "http://cam",
    "http://cam/video/47-11-08": "http://cam/video",
    "http://cam/video_x7Kq.m3u8": "http://cam",
    "rtsp://cam/front_door": "rtsp://cam/front_door",
    "rtmp://cam/live/hunter2": "rtmp://cam/live",
    "srt://cam:9000?passphrase=hunter2": "srt://cam:9000",
    "RTSP://cam/Streaming/Channels/101": "RTSP://cam/Streaming/Channels/101",
    "rtsp://cam/h264Preview_01_main": "rtsp://cam/h264Preview_01_main",
    "udp://@:5000": "udp://:5000",
}


@pytest.mark.parametrize("text", NAMES)
def test_a_name_holds_no_secret(text):
    url = Url.parse(text)
    assert url.name == NAMES[text]
    assert "hunter2" not in repr(url)


@pytest.mark.parametrize("typed", ["a?b/c@d#e", "a%3Fb%2Fc%40d%23e"])
def test_a_password_arrives_whole(typed):
    url = Url.parse(f"rtsps://me:{typed}@cam:1/x?y=1#trust=any")
    assert url.address() == "rtsps://me:a%3Fb%2Fc%40d%23e@cam:1/x?y=1"
    assert (url.credentials, url.certificates()) == (("me", "a?b/c@d#e"), None)


def test_a_url_with_no_host_is_refused_and_not_repeated():
    with pytest.raises(SeewhyError, match=r"^rtsp://…: has no valid host"):
        Url.parse("rtsp://me:hunter2/stream")


def test_a_url_that_was_taken_for_a_file():
    arguments = ["--from=rtsp://me:hunter 2@cam/1?a=b", "me:hunter2@cam/2", "C:/a@b.jpg"]
    message = f"{Path(arguments[0][7:])}: no such file, nor {arguments[1]}, nor {arguments[2]}"
    assert hide_secrets(message, arguments) == "rtsp://cam: no such file, nor cam, nor C:/a@b.jpg"


def test_a_url_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("CAMERA", "rtsp://me:hunter2@cam/1#trust=any\n")
    assert Url.parse("env:CAMERA") == Url.parse("rtsp://me:hunter2@cam/1#trust=any")
    monkeypatch.setenv("CAMERA", "hunter2")
    with pytest.raises(SeewhyError, match=r"^env:CAMERA: the variable does not hold a URL") as caught:
        Url.parse("env:CAMERA")
    assert "hunter2" not in str(caught.value)
    monkeypatch.delenv("CAMERA")
    with pytest.raises(SeewhyError, match="is not set"):
        Url.parse("env:CAMERA")


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://me:{password}@cam/live?channel={channel}",
        "rtsp://cam/user=admin&password={password}&channel={channel}",
        "rtsp://cam/user=admin_password={password}_channel={channel}_stream=0.sdp",
        "rtsps://me:{password}@cam:7441/kTq7ZpLmXw3RbN9{channel}",
    ],
)
def test_a_cameras_identity_follows_its_channel_and_not_its_password(text):
    def identity(password, channel):
        return Url.parse(text.format(password=password, channel=channel)).identity

    assert identity("old", 1) == identity("new", 1) != identity("old", 2)


def test_a_name_that_says_everything_is_the_identity():
    assert Url.parse("rtsp://me:hunter2@cam/main?token=a").identity == "rtsp://cam/main"
