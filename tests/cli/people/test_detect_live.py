"""Live sources, served on loopback or piped in by the tests."""

import io
import json
import signal
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count

import av
import pytest
import spotter
from PIL import Image
from spotter import box_at, parse, scene, start, wait_until, write_walk

from seewhy.media.sources import LiveSource, live_source
from seewhy.media.video import read_frames

pytestmark = pytest.mark.slow

STREAM = b"HTTP/1.0 200 OK\r\n\r\n"
CAMERA = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"


def transport_stream(frames):
    return write_walk(io.BytesIO(), frames, format="mpegts").getvalue()


def camera_part(step):
    picture = io.BytesIO()
    Image.fromarray(scene(step)).save(picture, "JPEG", quality=95)
    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {picture.tell()}\r\n\r\n"
    return head.encode() + picture.getvalue() + b"\r\n"


def camera(frames, pause):
    yield CAMERA
    for step in range(frames):
        time.sleep(pause)
        yield camera_part(step)


def rtsp_camera(request, connection):
    """Answer the requests, then send 20 frames of H.264 at 10 a second, as RTP inside the connection."""
    description = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    for number in count(1):
        body = description if request.startswith(b"DESCRIBE") else ""
        head = f"CSeq: {number}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
        yield f"RTSP/1.0 200 OK\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        if request.startswith(b"PLAY"):
            break
        request = connection.recv(4096)
    numbers = count()
    with av.open(io.BytesIO(transport_stream(20))) as video:
        for packet in video.demux():
            for unit in bytes(packet).split(b"\0\0\1")[1:]:
                header = struct.pack(">BBHII", 0x80, 96, next(numbers), packet.pts, 1)
                yield b"$\0" + struct.pack(">H", len(header + unit)) + header + unit


@contextmanager
def serving(*responses):
    """A server that sends the chunks of each response to one connection, and then goes away."""

    def serve():
        with listener, suppress(OSError):
            for chunks in responses:
                with listener.accept()[0] as connection:
                    request = connection.recv(4096)
                    for chunk in chunks(request, connection) if callable(chunks) else chunks:
                        connection.sendall(chunk)

    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(60)
    threading.Thread(target=serve, daemon=True).start()
    yield f"127.0.0.1:{listener.getsockname()[1]}"


def steps(lines):
    return [round((line["boxes"][0][0] + line["boxes"][0][2] - 20) / 4) for line in lines]


def test_a_stream_is_picked_up_again_after_a_break(cli, monkeypatch):
    spotter.install(monkeypatch.setattr)
    part = [STREAM, transport_stream(20)]
    with serving(part, [b"HTTP/1.0 503 Busy\r\n\r\n"], part) as address:
        outcome = cli("people", "detect", f"http://me:secret@{address}/cam?key=secret", "--reconnect", 2)
    lines = parse(outcome.out)
    assert [line["frame"] for line in lines] == list(range(40))
    assert steps(lines) == [*range(20)] * 2
    assert [line["time"] for line in lines[:20]] == [step / 10 for step in range(20)]
    assert lines[20]["time"] > lines[19]["time"]
    assert lines[0]["file"] == f"http://{address}/cam"
    assert "reconnecting" in outcome.err
    assert "secret" not in outcome.out + outcome.err


def test_a_second_run_overwrites_nothing_and_no_output_has_the_secret_in_the_path(cli, monkeypatch, tmp_path):
    spotter.install(monkeypatch.setattr)
    monkeypatch.chdir(tmp_path)
    outputs = ["--report", "day.html", "--plot", "day.png", "-o", "day.json", "--draw", "drawn"]

    def track(frames):
        with serving([STREAM, transport_stream(frames)]) as address:
            outcome = cli("people", "track", f"http://{address}/x7kq/video", "--reconnect", 0, *outputs)
        assert (f"in {frames} pictures" in outcome.err, "x7kq" in outcome.err) == (True, False)
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    first = track(20)
    both = track(10)
    assert first.items() < both.items()
    assert sorted(path.name for path in tmp_path.glob("*-2.*")) == ["day-2.html", "day-2.json", "day-2.png"]
    assert not any("x7kq" in path.name or b"x7kq/" in data for path, data in both.items())


def test_an_rtsp_camera(cli, monkeypatch):
    spotter.install(monkeypatch.setattr)
    with serving(rtsp_camera) as address:
        lines = parse(cli("people", "detect", f"rtsp://{address}/main", "--reconnect", 0).out)
    assert steps(lines) == list(range(20))
    assert [line["time"] for line in lines] == [step / 10 for step in range(20)]


def test_late_frames_are_dropped_and_still_counted(cli, monkeypatch):
    spotter.install(monkeypatch.setattr, delay=0.2)
    with serving(camera(60, pause=0.04)) as address:
        outcome = cli("people", "detect", f"http://{address}/", "--reconnect", 0)
    lines = parse(outcome.out)
    assert len(lines) < 50
    assert steps(lines) == [line["frame"] for line in lines]
    assert lines[-1]["frame"] == 59
    assert f"dropped {60 - len(lines)} late frames of 60" in outcome.err


def test_a_file_on_a_web_server_is_read_whole_and_once(cli, monkeypatch):
    spotter.install(monkeypatch.setattr)
    film = write_walk(io.BytesIO(), 30, format="matroska").getvalue()
    response = [f"HTTP/1.0 200 OK\r\nContent-Length: {len(film)}\r\n\r\n".encode(), film]
    with serving(response) as address:
        outcome = cli("people", "detect", f"http://{address}/film.mkv", "--every", 3)
    assert (outcome.code, outcome.err, steps(parse(outcome.out))) == (0, "", list(range(0, 30, 3)))


def test_a_stream_that_falls_silent_keeps_its_frames_and_is_named(cli, monkeypatch):
    spotter.install(monkeypatch.setattr)
    monkeypatch.setattr("seewhy.media.connection._SILENCE_SECONDS", 1)

    def stalling(_request, connection):
        yield from camera(30, pause=0)
        connection.recv(1)  # until the client gives up

    with serving(stalling) as address:
        outcome = cli("people", "detect", f"http://{address}/", "--reconnect", 0)
    assert (outcome.code, steps(parse(outcome.out))[-1]) == (1, 29)
    assert "broke off after 30 frames (silent for 1 s)" in outcome.err


def test_a_stream_that_does_not_answer_is_an_error(cli, monkeypatch, tmp_path):
    spotter.install(monkeypatch.setattr)
    (tmp_path / "out.jsonl").write_text("old")
    with serving([b"HTTP/1.0 404 Not Found\r\n\r\n"]) as address:
        outcome = cli("people", "detect", f"http://me:secret@{address}/", "-o", tmp_path / "out.jsonl")
    assert outcome.code == 2
    assert outcome.err.startswith(f"error: http://{address}/: no video could be read (Server returned 404")
    assert (tmp_path / "out.jsonl").read_text() == "old"


@pytest.mark.parametrize("container", ["mpegts", "mp4"])
def test_a_recording_that_is_piped_in_loses_no_frame(container):
    film = write_walk(io.BytesIO(), 60, format=container).getvalue()
    with start("people", "detect", "-", stdin=subprocess.PIPE) as process:
        lines = parse(process.communicate(film)[0].decode())
    assert (process.returncode, lines[0]["file"], steps(lines)) == (0, "stdin", list(range(60)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_lines_come_at_once_and_a_signal_closes_every_output(tmp_path, number):
    found = tmp_path / "found.json"
    arguments = ["-o", found, "--draw", tmp_path, "--counts", tmp_path / "counts.csv"]
    with start("people", "detect", "-", *arguments, stdin=subprocess.PIPE) as process:
        try:
            process.stdin.write(transport_stream(60))
            process.stdin.flush()  # and the pipe stays open
            wait_until(lambda: found.exists() and found.read_text().count("bbox") >= 30)
        finally:
            process.send_signal(number)
        assert process.wait() == 0
    boxes = json.loads(found.read_text())
    assert boxes[0]["bbox"][0] == box_at(0)[0]
    assert len(list(read_frames(tmp_path / "stdin.mp4"))) == len(boxes)
    rows = (tmp_path / "counts.csv").read_text().splitlines()[1:]
    assert sum(int(row.split(",")[3]) for row in rows) == len(boxes)


@pytest.mark.parametrize(
    ("platform", "text", "address", "driver"),
    [
        ("linux", "0", "/dev/video0", "v4l2"),
        ("linux", "camera:2", "/dev/video2", "v4l2"),
        ("linux", "/dev/video1", "/dev/video1", "v4l2"),
        ("darwin", "0", "0", "avfoundation"),
        ("win32", "camera:USB Camera", "video=USB Camera", "dshow"),
    ],
)
def test_cameras_go_to_the_platforms_driver(monkeypatch, platform, text, address, driver):
    monkeypatch.setattr("sys.platform", platform)
    assert live_source(text) == LiveSource(f"camera:{text.removeprefix('camera:')}", address, driver)


@pytest.mark.parametrize("url", ["rtsp://me:p[a/s@s@cam/1", "rtsp://cam/1?user=a@b&password=c"])
def test_a_name_holds_no_secret(url):
    assert live_source(url).name == "rtsp://cam/1"


def test_a_folder_named_by_a_number_is_no_camera(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "0").mkdir()
    assert live_source("0") is live_source("street.mp4") is None
