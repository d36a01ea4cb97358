"""The page of a test's `logbook` on loopback. A test module imports `server`, in place of that of `pages`."""

import threading
from types import SimpleNamespace

import pytest
from pages import TOKEN, Quiet
from werkzeug.serving import make_server

from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.watching import Watch
from seewhy.people.announcer import Destinations
from seewhy.web.access import Guard
from seewhy.web.logbook_routes import create_app


@pytest.fixture
def server(logbook):
    watch = Watch(logbook, [], CameraSetup(RunOptions()), Destinations())
    app = create_app(watch, Improver(watch), Guard(TOKEN))
    running = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
    yield SimpleNamespace(address=f"http://127.0.0.1:{running.port}")
    running.shutdown()
