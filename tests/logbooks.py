"""A small site's logbook, `people serve` within a test, and a live camera that plays what it is told.

None of it imports the logbook's internals. Tests get the fixtures with
`pytest_plugins = ["recorders", "logbooks"]`. PYTEST_DONT_REWRITE
"""

import os
import queue
import shutil
import signal
import socket
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

import av
import pytest
from clips import write_video
from receivers import eventually
from recorders import footage, record
from waitress.server import BaseWSGIServer
from walkers import GREEN, RED, box, picture
from werkzeug.test import Client

from seewhy import Logbook
from seewhy.cli import run

RIGHT = {"right": [(0.5, 0.5), (1, 0.5), (1, 1), (0.5, 1)]}

#: The visits of `record_site` in order of time, each by its camera and the second at which it begins.
VISITS = {
    "red": ("door", "2026-03-02T08:00:02"),
    "blue": ("door", "2026-03-02T08:00:07"),
    "yard blue": ("yard", "2026-03-02T08:00:31"),
    "red at nine": ("door", "2026-03-02T08:59:59"),
    "blue at nine": ("door", "2026-03-02T09:00:04"),
    "green": ("door", "2026-03-02T11:00:00"),
    "red at eleven": ("door", "2026-03-02T11:00:02"),
    "red next day": ("door", "2026-03-03T08:00:02"),
}
_TOKEN = "a-token"


def record_site(folder):
    """Write the recordings of `VISITS`.

    Red takes 4 s to walk to the right, and blue as long to the left; both pass the middle half way. Red at
    nine walks from one file and hour into the next. Green stands on the right for the whole of its file.
    """
    record(folder / "door/2026-03-02/08.00.00.mp4", 0, 12)
    record(folder / "door/2026-03-02/08.59.57.mp4", 0, 4)
    record(folder / "door/2026-03-02/09.00.01.mp4", 4, 12)
    record(folder / "door/2026-03-03/08.00.00.mp4", 0, 7)
    record(folder / "yard/2026-03-02/08.00.30.mp4", 6, 12)
    pictures = []
    for frame in range(80):
        people = [(GREEN, box(302, feet=150))]
        if 20 <= frame < 60:
            people.append((RED, box(40 + 6 * (frame - 20))))
        pictures.append(picture(people))
    video = write_video(folder / "door/2026-03-02/11.00.00.mp4", pictures)
    long_ago = datetime.fromisoformat("2026-01-01").timestamp()
    os.utime(video, (long_ago, long_ago))
    return folder


def names(visits):
    """The names that `VISITS` has for the rows of a search."""
    known = {key: name for name, key in VISITS.items()}
    return [known[visit["camera"], visit["start"][:19]] for visit in visits]


def ids(logbook):
    """The id of each of the site's visits, by its name."""
    visits = logbook.search() + logbook.search(wrong=True)
    return dict(zip(names(visits), (visit["id"] for visit in visits), strict=True))


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """The site's recordings, which no test may change."""
    return record_site(tmp_path_factory.mktemp("site") / "recordings")


def _own_copy(recordings, name, folder, **settings):
    """Index the recordings once in a session, and copy the result into a test's folder."""
    original = recordings.with_name(name)
    if not original.exists():
        Logbook.index(recordings, folder / "new.logbook", **settings).close()
        shutil.move(folder / "new.logbook", original)
    return shutil.copy(original, folder / "site.logbook")


@pytest.fixture
def site(blocks, recordings, tmp_path):
    """The site's logbook, with no marks."""
    with Logbook(_own_copy(recordings, "plain.logbook", tmp_path)) as logbook:
        yield logbook


@pytest.fixture
def described_site(blocks, recordings, tiny_encoders, tmp_path):
    """The site's logbook, whose portraits the tiny encoders have described."""
    weights, _ = tiny_encoders
    path = _own_copy(recordings, "described.logbook", tmp_path, words=True, weights=weights)
    with Logbook(path, weights=weights) as logbook:
        yield logbook


@pytest.fixture
def serve(monkeypatch):
    """`with serve(*arguments) as page` runs `seewhy people serve` in a thread, and gives an HTTP client.

    The web server's loop is replaced, so that requests go straight to the application.
    """
    started = queue.Queue()

    def hand_over(server):
        stop = threading.Event()
        started.put((server.application, stop))
        stop.wait()
        server.task_dispatcher.shutdown()
        server.close()

    def run_command(arguments):
        started.put(run(["people", "serve", *map(str, arguments), "--port", "0", "--no-browser"]))

    @contextmanager
    def serving(*arguments):
        thread = threading.Thread(target=run_command, args=[arguments], daemon=True)
        thread.start()
        outcome = started.get(timeout=120)
        assert not isinstance(outcome, int), f"it ended with the code {outcome}"
        application, stop = outcome
        try:
            page = Client(partial(_from_loopback, application))
            assert page.get(f"/api/state?token={_TOKEN}").status_code == 200  # which sets the cookie
            yield page
        finally:
            stop.set()
            thread.join()
            code = started.get_nowait()
        assert code == 0

    monkeypatch.setenv("SEEWHY_TOKEN", _TOKEN)
    monkeypatch.setattr(BaseWSGIServer, "run", hand_over)
    monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)  # only the main thread may call it
    return serving


def _from_loopback(application, environ, start_response):
    return application(environ | {"REMOTE_ADDR": "127.0.0.1"}, start_response)


def camera_state(page, name="door"):
    """What the page's state holds for one camera."""
    (camera,) = (each for each in page.get("/api/state").json["cameras"] if each["name"] == name)
    return camera


def put_marks(page, marks, camera="door"):
    """Make these a camera's marks, by adding, moving and deleting them one at a time as the page does."""
    stored = {mark["name"]: mark["id"] for mark in camera_state(page, camera)["marks"]}
    for name, corners in marks.items():
        if name in stored:
            answer = page.patch(f"/api/marks/{stored.pop(name)}?camera={camera}", json={"corners": corners})
        else:
            answer = page.post(f"/api/marks?camera={camera}", json={"name": name, "corners": corners})
        assert answer.status_code == 200
    for number in stored.values():
        assert page.delete(f"/api/marks/{number}?camera={camera}").status_code == 200


class PlayedCamera:
    """A camera on loopback with ten frames a second, which repeats its last picture until it gets more."""

    def __init__(self, first=None):
        self._picture = footage(0, 1)[0] if first is None else first
        self._coming = deque()
        self._lost = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.1)
        self.url = f"http://me:hunter2@127.0.0.1:{self._listener.getsockname()[1]}/door"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.lose()

    def play(self, pictures):
        """Show these pictures, and return once the last has been sent."""
        self._coming.extend(pictures)
        eventually(lambda: not self._coming, 120)

    def lose(self):
        """Hang up, and take no more calls."""
        self._lost.set()

    def _accept(self):
        with self._listener:
            while not self._lost.is_set():
                with suppress(OSError, av.FFmpegError), self._listener.accept()[0] as connection:
                    connection.recv(4096)
                    connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
                    self._send(connection)

    def _send(self, connection):
        written = _Written()
        muxer = {"flush_packets": "1", "omit_video_pes_length": "0"}
        with av.open(written, "w", "mpegts", muxer) as video:
            stream = video.add_stream("libx264", 10, {"g": "5", "preset": "ultrafast", "tune": "zerolatency"})
            stream.codec_context.height, stream.codec_context.width = self._picture.shape[:2]
            due = time.monotonic()
            while not self._lost.wait(max(0, due - time.monotonic())):
                if self._coming:
                    self._picture = self._coming.popleft()
                video.mux(stream.encode(av.VideoFrame.from_ndarray(self._picture, format="rgb24")))
                connection.sendall(written)
                written.clear()
                due += 0.1


class _Written(bytearray):
    """A file for a muxer to write to, which can be emptied."""

    def write(self, data):
        self.extend(data)
        return len(data)
