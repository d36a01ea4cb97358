"""The logbook's page in real browsers, and its guard."""

import threading
from types import SimpleNamespace

import pytest
from pages import PHONE, TOKEN, Quiet, in_both_browsers
from playwright.sync_api import expect
from recorders import GATE, segment
from werkzeug.serving import make_server

from seewhy import Logbook
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.watching import Watch
from seewhy.people.announcer import Destinations
from seewhy.web.access import Guard
from seewhy.web.logbook_routes import create_app

pytestmark = pytest.mark.slow
pytest_plugins = ["pages", "recorders"]


@pytest.fixture
def logbook(blocks, tmp_path):
    segment(tmp_path / "in", 0, 12)
    return Logbook.index(tmp_path / "in", tmp_path / "logbook")


def app_of(logbook, guard):
    watch = Watch(logbook, [], CameraSetup(RunOptions()), Destinations())
    return create_app(watch, Improver(watch), guard)


@pytest.fixture
def server(logbook):
    running = make_server("127.0.0.1", 0, app_of(logbook, Guard(TOKEN)), threaded=True, request_handler=Quiet)
    threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
    yield SimpleNamespace(address=f"http://127.0.0.1:{running.port}")
    running.shutdown()


def drag(page, start, end):
    box = page.locator("main .scene").bounding_box()
    places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)]
    page.mouse.move(*places[0])
    page.mouse.down()
    page.mouse.move(*places[1], steps=4)
    page.mouse.up()


def figures(page, name):
    return page.locator(".card", has=page.get_by_role("heading", name=name, exact=True)).locator(".figures")


@in_both_browsers
def test_a_line_is_drawn_named_and_moved_and_its_numbers_open_visits(page, logbook):
    page.goto("/")
    page.get_by_role("link", name="Draw a line").click()
    page.get_by_role("button", name="Draw a line").click()
    drag(page, (0.5, 0.95), (0.5, 0.3))
    expect(figures(page, "line 1")).to_have_text("1 in1 out")
    page.get_by_label("The mark's name").fill(name := "a <b>gate</b>")
    page.keyboard.press("Enter")
    figures(page, name).get_by_role("link").first.click()
    expect(page.locator("h1")).to_have_text("1 visit · going in")

    page.locator(".visits a").click()
    page.get_by_role("button", name="Not a person").click()
    expect(page.locator("h1")).to_have_text("0 visits · going in")
    page.reload()
    page.get_by_role("button", name="Undo: it is a person").click()
    page.keyboard.press("Escape")
    expect(page.locator(".visits a")).to_have_count(1)

    page.goto("/?camera=door")
    expect(figures(page, name)).to_have_text("1 in1 out")
    drag(page, (0.5, 0.3), (0.5, 0.85))  # the feet now pass above its end
    expect(figures(page, name)).to_have_text("0 in0 out")
    assert logbook.marks("door")[name][1] == pytest.approx([0.5, 0.85], abs=0.02)


def test_it_works_by_keyboard_at_a_phones_width(server, open_page):
    page = open_page(server.address, **PHONE)
    page.goto("/?camera=door&span=week")
    page.get_by_role("button", name="Draw a zone").press("Enter")
    expect(figures(page, "zone 1")).to_contain_text("2 entered")
    page.get_by_label("zone 1. The arrow keys move it").focus()
    for _ in range(30):
        page.keyboard.press("ArrowDown")
    expect(figures(page, "zone 1")).to_contain_text("0 entered")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    page.get_by_label("Previous").click()
    expect(page.get_by_text("Not watched.")).to_have_count(2)
    page.go_back()
    expect(page.get_by_role("heading", name="The week from Mon")).to_contain_text("2 Mar 2026")


def test_only_the_token_or_the_password_lets_in(logbook):
    local, shared = (app_of(logbook, Guard(TOKEN, password)).test_client() for password in ("", "pässword"))
    assert local.get("/api/state").status_code == 403
    assert local.get(f"/api/state?token={TOKEN}", headers={"Host": "shop.example"}).status_code == 400
    refused = shared.get(f"/api/state?token={TOKEN}")
    assert (refused.status_code, refused.www_authenticate.type) == (401, "basic")
    assert shared.get("/api/state", auth=("me", "password")).status_code == 401
    assert (
        shared.get("/api/state", auth=("me", "pässword"), headers={"Host": "shop.example"}).status_code == 200
    )
    foreign = {"Origin": "http://other.example"}
    assert shared.put("/api/words", auth=("me", "pässword"), headers=foreign).status_code == 403


def test_tables_download_and_bad_requests_change_nothing(logbook):
    logbook.set_marks("door", lines=GATE)
    client = app_of(logbook, Guard(TOKEN)).test_client()
    table = client.get(f"/api/counts?camera=door&at=2026-03-02&csv=day&token={TOKEN}").text
    assert "door,gate,2026-03-02T00:00:00+01:00,12.0,1,1" in table
    assert len(client.get("/api/visits?csv=1").text.splitlines()) == 3
    for mark in 1, {}, {"name": "a", "corners": [[0, "x"]]}, {"name": "=1", "corners": GATE["gate"]}:
        assert client.post("/api/marks?camera=door", json=mark).status_code == 400
        assert client.patch("/api/marks/1?camera=door", json={"corners": mark}).status_code == 400
    assert client.get("/api/visits/99").status_code == 404
    assert list(logbook.marks("door")) == ["gate"]
