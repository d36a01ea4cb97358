"""Both pages in a real browser behind nginx with its default settings, at its root and under a sub-path."""

import http.client
import json
import re
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from pages import PATIENCE, TOKEN, Quiet
from playwright.sync_api import expect, sync_playwright
from programs import nginx, program
from recorders import GATE, segment
from werkzeug.serving import make_server

import seewhy.web
from seewhy import Logbook
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.watching import Watch
from seewhy.people.announcer import Destinations
from seewhy.web.access import Guard
from seewhy.web.logbook_routes import create_app

pytest_plugins = ["pages", "recorders"]

# To a name other than localhost, and without HTTPS, a browser sends no Sec-Fetch-Site.
HOST = "shop.test"
VERDICT = {"word": "keeper", "fits": True}


@pytest.fixture(scope="module")
def browser():
    """Chromium, to which every name under .test is this machine."""
    arguments = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1"]
    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=path, args=arguments)
        yield running
        running.close()


@pytest.fixture
def page(browser):
    """A page whose `refused` lists the addresses that were answered with an error."""
    opened = browser.new_page()
    opened.set_default_timeout(PATIENCE)
    opened.refused = []
    opened.on("response", lambda answer: answer.status < 400 or opened.refused.append(answer.url))
    yield opened
    opened.close()


@contextmanager
def proxy(folder, backend, path, settings=""):
    """Yields the port of an nginx that has the page at `path`, and a blank one at /other/."""
    locations = f"""
        location {path} {{ proxy_pass {backend}/; {settings} }}
        location /other/ {{ default_type text/html; return 200 "cookies: $http_cookie"; }}
    """
    with nginx(folder, locations) as port:
        yield port


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/", "/family/photos/"])
def test_the_photo_page(page, server, tmp_path, path):
    with proxy(tmp_path, server.address, path) as port:
        address = f"http://{HOST}:{port}{path}"
        page.goto(f"{address.rstrip('/')}?token={TOKEN}")
        page.locator("#grid .photo").first.click()
        page.wait_for_function("() => document.querySelector('#viewer img')?.naturalWidth")
        assert page.url.startswith(f"{address}?photo=")
        store = "async (body) => (await import('./static/common.js')).send('PATCH', 'api/photos/1', body)"
        page.evaluate(store, VERDICT)
        assert list(server.verdicts().values()) == [True]
        assert page.refused == []
        page.goto(f"http://{HOST}:{port}/other/")
        assert (TOKEN in page.content()) == (path == "/")


@pytest.mark.slow
def test_the_logbooks_page(page, blocks, tmp_path):
    segment(tmp_path / "in", 0, 12)
    logbook = Logbook.index(tmp_path / "in", tmp_path / "logbook")
    logbook.set_marks("door", lines=GATE)
    watch = Watch(logbook, [], CameraSetup(RunOptions()), Destinations())
    app = create_app(watch, Improver(watch), Guard(TOKEN))
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    with logbook, proxy(tmp_path, f"http://127.0.0.1:{server.port}", "/counts/") as port:
        try:
            page.goto(f"http://{HOST}:{port}/counts/?token={TOKEN}")
            page.get_by_role("link", name="All visits", exact=True).click()
            page.wait_for_function("() => document.querySelector('.visits img')?.naturalWidth")
            page.locator(".visits a").first.click()
            page.get_by_role("button", name="Not a person").click()
            expect(page.locator(".visits a")).to_have_count(1)
            assert page.refused == []
        finally:
            server.shutdown()
            server.server_close()
        expect(page.get_by_text("seewhy does not answer").first).to_be_visible()


@pytest.mark.slow
def test_another_site_can_do_nothing_through_the_proxy(page, server, tmp_path):
    with proxy(tmp_path, server.address, "/photos/") as port:
        address = f"http://{HOST}:{port}/photos/"
        page.goto(f"{address}?token={TOKEN}")
        expect(page.locator("#grid .photo").first).to_be_visible()

        page.goto(f"http://neighbour.{HOST}:{port}/other/")  # the same site, so its requests carry the cookie
        ask = "([url, options]) => fetch(url, options).then((answer) => answer.type, () => 'failed')"
        as_the_page = {"X-Requested-With": "seewhy", "Content-Type": "application/json"}
        for route, options in [
            ("api/library", {}),
            ("api/photos/1", {"method": "PATCH", "headers": as_the_page, "body": json.dumps(VERDICT)}),
        ]:
            assert page.evaluate(ask, [address + route, options | {"credentials": "include"}]) == "failed"
        assert server.verdicts() == {}

        # A name that was made to resolve to the proxy has no cookie.
        assert page.goto(f"http://rebound.test:{port}/photos/api/library").status == 403
        # What a form of another site sends.
        headers = {"Origin": "http://other.test", "Authorization": f"token {TOKEN}"}
        assert status_of(port, "POST", "/photos/api/index", headers) == 403


@pytest.mark.slow
@pytest.mark.parametrize(("hosts", "status"), [("", 400), ("other.test, Shop.test", 200)])
def test_a_proxy_that_passes_the_name_on_must_be_named(request, monkeypatch, tmp_path, hosts, status):
    monkeypatch.setenv("SEEWHY_HOSTS", hosts)
    server = request.getfixturevalue("server")
    with proxy(tmp_path, server.address, "/", "proxy_set_header Host $host;") as port:
        assert status_of(port, "GET", f"/?token={TOKEN}", {"Host": HOST}) == status
        assert status_of(port, "GET", f"/?token={TOKEN}", {"Host": "rebound.test"}) == 400


def status_of(port, method, path, headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


def test_no_address_in_a_page_begins_at_the_root():
    absolute = re.compile(r"""["'`(]/(api|photos|static)/|(href|src)[ =:]+["`]/""")
    files = [path for path in (Path(seewhy.web.__file__).parent / "static").rglob("*") if path.is_file()]
    assert [path.name for path in files if absolute.search(path.read_text(encoding="utf-8"))] == []
