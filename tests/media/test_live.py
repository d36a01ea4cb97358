"""Stalls, outages and HLS, from servers on loopback."""

import base64
import io
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from certificates import self_signed
from clips import number_of, numbered, transport_stream, write_video

from seewhy.media.frames import Frame
from seewhy.media.live import LiveVideo, Outage
from seewhy.media.sources import live_source
from seewhy.runtime.errors import SeewhyError

pytestmark = pytest.mark.slow

PIECES = transport_stream([numbered(index) for index in range(60)], np.arange(60) / 10)
SEGMENTS = [
    b"".join(
        transport_stream([numbered(index) for index in range(first, first + 5)], (first + np.arange(5)) / 10)
    )
    for first in range(0, 60, 5)
]


def numbers(text, **settings):
    return [number_of(frame.pixels) for frame in LiveVideo(live_source(text), 0, **settings).frames()]


@contextmanager
def site(answer, tls=None):
    """`answer(path)` gives the body, or a status. The result has the `url`, and each request's `logins`."""
    state = SimpleNamespace(logins=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.logins.append(self.headers["Authorization"])
            body = answer(self.path) if self.headers["Authorization"] or "private" not in self.path else 401
            self.send_response(body if isinstance(body, int) else 200)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "application/x-mpegURL" if "m3u8" in self.path else "video/mp2t")
            self.send_header("Location", "/moved/a.m3u8")
            if isinstance(body, bytes) and (asked := self.headers["Range"]) and not asked.endswith("-"):
                first, last = map(int, asked.removeprefix("bytes=").split("-"))
                body = body[first : last + 1]
            self.send_header("Content-Length", 0 if isinstance(body, int) else len(body))
            self.end_headers()
            self.wfile.write(b"" if isinstance(body, int) else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        state.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()


def playlist(segments, prefix="", is_finished=True):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{segments[0]}"]
    lines += [f"#EXTINF:0.5,\n{prefix}{number}.ts" for number in segments]
    return "\n".join([*lines, "#EXT-X-ENDLIST" * is_finished, ""]).encode()


def segment(path):
    return SEGMENTS[int(path.rpartition("/")[2].removesuffix(".ts"))]


@pytest.mark.slow
def test_a_stall_and_a_lost_connection_are_told_within_two_seconds_and_repeated():
    def serve():
        with listener, listener.accept()[0] as connection, suppress(OSError):
            for index, piece in enumerate(PIECES[:30]):
                time.sleep(3.3 if index == 12 else 0.1)
                connection.sendall(piece)

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, daemon=True).start()
    video = LiveVideo(live_source(f"tcp://127.0.0.1:{listener.getsockname()[1]}"), 2.5)
    told = list(video.frames_and_outages())
    stalls = [each for each in told if isinstance(each, Outage) and each.cause == "stalled"]
    losses = [each for each in told if isinstance(each, Outage) and each.cause != "stalled"]
    frames = [each for each in told if isinstance(each, Frame)]
    assert min(len(stalls), len(losses)) >= 2
    assert 1.5 <= stalls[0].seconds < 2.5 < stalls[-1].seconds + 0.2
    assert (losses[0].seconds < 1, losses[0].time) == (True, frames[-1].time)
    assert told.index(stalls[-1]) < told.index(frames[-1]) < told.index(losses[0])
    for frame in frames:  # the stamps stood still, and the time did not
        number = number_of(frame.pixels)
        assert frame.time == pytest.approx(number / 10 + 3.2 * (number >= 12), abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("outage", [503, "closed"])
def test_a_live_playlist_is_picked_up_again_and_no_frame_comes_twice(outage):
    def answer(path):
        newest = min(2 + int((time.monotonic() - began) * 2), 11)
        if path.endswith(".ts"):
            return segment(path)
        if 5 <= newest <= 6 or newest == 11:
            return playlist(range(5)) if outage == "closed" else outage
        return playlist(range(max(newest - 4, 0), newest + 1), is_finished=False)

    with site(answer) as server:
        began = time.monotonic()
        told = list(LiveVideo(live_source(f"{server.url}/a.m3u8"), 1.6).frames_and_outages())
    frames = [each for each in told if isinstance(each, Frame)]
    seen = [number_of(frame.pixels) for frame in frames]
    assert seen == sorted(set(seen))
    assert (seen[0], seen[-1] >= 44) == (0, True)
    assert any(isinstance(each, Outage) for each in told[: told.index(frames[-1])])
    assert [frame.time for frame in frames] == pytest.approx(np.array(seen) / 10, abs=1)


def test_a_finished_playlist_is_read_once_behind_a_redirection_and_a_login():
    def answer(path):
        if path == "/private":
            return 302
        assert path.startswith("/moved/")
        return segment(path) if path.endswith(".ts") else playlist(range(3))

    with site(answer) as server:
        video = LiveVideo(live_source(server.url.replace("//", "//me:a?b@") + "/private"), 30)
        assert [number_of(each.pixels) for each in video.frames_and_outages()] == list(range(15))
    assert f"Basic {base64.b64encode(b'me:a?b').decode()}" in server.logins


def test_a_segment_that_is_marked_as_a_gap_is_not_asked_for():
    """MediaMTX begins each playlist with such segments."""
    gap = b"#EXT-X-GAP\r\n#EXTINF:0.5,\r\ngap.ts\r\n"
    text = playlist(range(2)).replace(b"#EXTINF", gap + b"#EXTINF")
    with site(lambda path: {"/a.m3u8": text, "/gap.ts": 404}.get(path) or segment(path)) as server:
        assert numbers(f"{server.url}/a.m3u8") == list(range(10))


def test_segments_that_are_ranges_of_one_file():
    ends = np.cumsum([0, *map(len, SEGMENTS[:3])])
    ranges = [f"#EXTINF:0.5,\n#EXT-X-BYTERANGE:{len(SEGMENTS[n])}@{ends[n]}\nall.ts\n" for n in range(3)]
    text = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{''.join(ranges)}#EXT-X-ENDLIST\n".encode()
    with site(lambda path: b"".join(SEGMENTS) if path.endswith(".ts") else text) as server:
        assert numbers(f"{server.url}/a.m3u8") == list(range(15))


def test_trust_reaches_the_segments(tmp_path, capfd):
    (tmp_path / "other").mkdir()
    context, certificate = self_signed(tmp_path)
    other, _ = self_signed(tmp_path / "other")

    def answer(path):
        prefix = f"{stranger.url}/" if "elsewhere" in path else ""
        return segment(path) if path.endswith(".ts") else playlist(range(2), prefix)

    with site(segment, other) as stranger, site(answer, context) as server:
        assert numbers(f"{server.url}/a.m3u8#trust={certificate}") == list(range(10))
        with pytest.raises(SeewhyError, match="certificate is not trusted"):
            numbers(f"{server.url}/elsewhere.m3u8#trust={certificate}")
        assert not stranger.logins
        assert numbers(f"{server.url}/elsewhere.m3u8#trust=any") == list(range(10))
    assert "Traceback" not in capfd.readouterr().err


def test_on_windows_a_file_of_certificates_is_refused_and_not_ignored(tmp_path, monkeypatch):
    monkeypatch.setattr("seewhy.media.opening.sys", SimpleNamespace(platform="win32"))
    context, certificate = self_signed(tmp_path)
    with site(segment, context) as server, pytest.raises(SeewhyError, match="Windows' trusted authorities"):
        numbers(f"{server.url}/0.ts#trust={certificate}")


def test_a_recording_on_the_web_with_no_clock_needs_a_rate():
    film = write_video(io.BytesIO(), 5, codec="mjpeg", format="mjpeg").getvalue()
    with site(lambda _: film) as server:
        with pytest.raises(SeewhyError, match="--rate FPS"):
            numbers(f"{server.url}/a.mjpeg")
        assert numbers(f"{server.url}/a.mjpeg", rate=10) == list(range(5))


@pytest.mark.parametrize(
    ("hangs", "cause"), [(False, "silent for 1.5 s"), (True, "a request got no answer for 0.5 s")]
)
def test_a_playlists_time_out_names_the_time_that_was_waited(monkeypatch, caplog, hangs, cause):
    def answer(path):
        if hangs and time.monotonic() > first_asked.setdefault("at", time.monotonic()) + 0.8:
            time.sleep(1)
        return segment(path) if path.endswith(".ts") else playlist(range(3), is_finished=False)

    first_asked = {}
    monkeypatch.setattr("seewhy.media.connection._SILENCE_SECONDS", 0.5)
    with site(answer) as server:
        numbers(f"{server.url}/a.m3u8")
    assert cause in caplog.text
