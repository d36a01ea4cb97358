"""The library's page in real browsers. Tests get the fixtures with `pytest_plugins = ["pages"]`.

Each test has its own copy of a library, and a server whose answers it can hold back or make fail.
SEEWHY_SCREENSHOTS names a folder for each test's last look.

PYTEST_DONT_REWRITE, since it is imported before it is named as a plugin.
"""

import os
import re
import shutil
import threading
from contextlib import contextmanager
from datetime import datetime
from urllib.parse import urlsplit

import pytest
from flask import abort, request
from playwright.sync_api import expect, sync_playwright
from textures import write_photos
from werkzeug.serving import WSGIRequestHandler, make_server

from seewhy import PhotoLibrary
from seewhy.web.access import Guard
from seewhy.web.routes import create_app
from seewhy.web.work import Work

pytest_plugins = ["textures"]

COUNT = 96
PATIENCE = 60_000  # milliseconds
PLANTED = "the disk is on fire"
# Firefox also reports what the page's own listener has dealt with: that, and a request that it gave up.
DEALT_WITH = re.compile(f"{PLANTED}|The operation was aborted")
TOKEN = "sesame"
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=PATIENCE)

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


def _program(*names):
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")


@pytest.fixture(scope="module")
def launch():
    """Starts each browser once. Firefox is the ordinary one, driven by WebDriver BiDi."""
    running = {}
    with sync_playwright() as playwright:

        def start(name):
            if name == "firefox":
                path = _program("firefox-esr", "firefox")
                return playwright.firefox.launch(channel="moz-firefox", executable_path=path)
            path = _program("chromium", "chromium-browser")
            return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])

        yield lambda name: running.get(name) or running.setdefault(name, start(name))
        for browser in running.values():
            browser.close()


@pytest.fixture
def browser(launch, request):
    return launch(getattr(request, "param", "chromium"))


@pytest.fixture(scope="session")
def album(model, tmp_path_factory):
    """`COUNT` photos without tags, 24 from each of the first four months of 2020, and their library."""
    home = tmp_path_factory.mktemp("page")
    folder = write_photos(home / "photos", COUNT, 100)
    PhotoLibrary.index(model, folder, home / "library").close()  # first, so that the ids follow the names
    for number in range(COUNT):
        time = datetime(2020, 1 + number // 24, 1 + number % 24, 12).timestamp()
        os.utime(folder / f"{number:02}.png", (time, time))
    PhotoLibrary.index(model, folder, home / "library").close()
    return home


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class Server:
    """Serves a library until it is stopped. A pattern is matched against "METHOD /path?query"."""

    def __init__(self, path):
        self.library = PhotoLibrary(path)
        self._obstacles = {}
        self.work = Work(self.library)
        app = create_app(self.library, self.work, Guard(TOKEN))
        app.before_request(self._hinder)
        self._server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
        self.address = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _hinder(self):
        for pattern, obstacle in list(self._obstacles.items()):
            if re.search(pattern, f"{request.method} {request.full_path}"):
                obstacle()

    @contextmanager
    def _hindering(self, pattern, obstacle):
        self._obstacles[pattern] = obstacle
        try:
            yield
        finally:
            del self._obstacles[pattern]

    @contextmanager
    def slow(self, pattern):
        """These requests are answered only after the block."""
        release = threading.Event()
        try:
            with self._hindering(pattern, release.wait):
                yield
        finally:
            release.set()

    def failing(self, pattern):
        return self._hindering(pattern, lambda: abort(500, PLANTED))

    def verdicts(self):
        return {(verdict.file, verdict.word): verdict.fits for verdict in self.library.corrections()}

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        self.work.stop()


@pytest.fixture
def home(album, tmp_path):
    return shutil.copytree(album, tmp_path / "home")


@pytest.fixture
def server(home):
    running = Server(home / "library")
    yield running
    running.stop()


@pytest.fixture
def open_page(browser, request):
    """Opens a page on a server's address. It may throw nothing, and ask no other address."""
    pages = []
    faults = []

    def open_(address, **options):
        page = browser.new_page(base_url=address, **{"viewport": {"width": 1100, "height": 700}, **options})
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: DEALT_WITH.search(error.message) or faults.append(error))
        page.on(
            "request", lambda sent: re.match(f"(blob:)?{address}|data:", sent.url) or faults.append(sent.url)
        )
        page.context.add_cookies(
            [{"name": f"seewhy-{urlsplit(address).port}", "value": TOKEN, "url": address}]
        )
        pages.append(page)
        return page

    yield open_
    found = list(faults)  # a screenshot adds a style, which Firefox reports as a fault
    for page in pages:
        if folder := os.environ.get("SEEWHY_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png")
        page.close()
    assert not found, found


@pytest.fixture
def page(server, open_page):
    return open_page(server.address)


def shown(page, within="#grid"):
    """The files of the photos that are drawn, in order."""
    return page.locator(f"{within} img").evaluate_all("pictures => pictures.map((picture) => picture.alt)")


def tile(page, file):
    return page.locator(f'#grid > li[title="{file}"]')


def visit(page, address, status):
    page.goto(address)
    expect(page.locator("#status")).to_contain_text(status)


def scroll_down(page):
    """Returns a photo that is then wholly in view."""
    page.evaluate("scrollTo(0, 1500)")
    in_the_middle = "() => document.elementFromPoint(400, 380).closest('.tile')?.title"
    return tile(page, page.wait_for_function(in_the_middle).json_value())


def scrolled(page):
    return page.evaluate("Math.round(scrollY)")
