"""The logbook's page in real browsers, and its guard."""

import threading
from types import SimpleNamespace

import pytest
from pages import PHONE, TOKEN, Quiet, in_both_browsers
from playwright.sync_api import expect
from receivers import eventually
from recorders import GATE, segment
from werkzeug.serving import make_server

from seewhy import Logbook
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.times import seconds_of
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


def test_two_devices_edit_one_cameras_marks_and_both_edits_hold(server, open_page, logbook):
    logbook.set_marks("door", lines=GATE)
    desk, phone = open_page(server.address), open_page(server.address)
    for page in desk, phone:
        page.goto("/?camera=door")
        expect(figures(page, "gate")).to_have_text("1 in1 out")
    phone.route("**/api/state", lambda _: None)  # so it never hears of the other's edits
    desk.get_by_label("The mark's name").fill("door")
    desk.get_by_role("button", name="Draw a zone").press("Enter")
    expect(figures(desk, "zone 1")).to_be_visible()
    phone.get_by_role("button", name="Turn round").click()
    eventually(lambda: logbook.marks("door")["door"] == [[0.5, 0.3], [0.5, 1]])
    assert list(logbook.marks("door")) == ["door", "zone 1"]


def test_a_swipe_on_a_line_scrolls_and_only_a_tapped_line_moves_with_undo(server, open_page, logbook):
    def swipe(start, shift):
        touch = page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
            point = {"x": start[0] + step * shift[0] / 5, "y": start[1] + step * shift[1] / 5}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def on_the_line():
        box = page.locator("main .scene").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + 0.8 * box["height"]

    logbook.set_marks("door", lines=GATE)
    before = logbook.marks("door")
    page = open_page(server.address, **PHONE)
    page.goto("/?camera=door")
    expect(figures(page, "gate")).to_be_visible()
    swipe(on_the_line(), (0, -100))
    eventually(lambda: page.evaluate("scrollY") > 50)
    page.reload()
    expect(figures(page, "gate")).to_be_visible()
    assert logbook.marks("door") == before

    page.touchscreen.tap(*on_the_line())
    expect(page.locator(".grip.chosen")).to_have_count(1)
    swipe(on_the_line(), (60, 0))
    expect(page.get_by_text("“gate” is moved.")).to_be_visible()
    assert logbook.marks("door")["gate"][0][0] > 0.6
    page.get_by_role("button", name="Undo").press("Enter")
    eventually(lambda: logbook.marks("door") == before)


def test_an_outage_is_hatched_on_every_screen_and_a_dead_server_is_named(page, logbook):
    with logbook.store.writing() as tables:
        for start, end in ("00:00", "17:00:04"), ("18:59:57", "23:59:59"):
            tables.watched.add(1, ["person"], *(seconds_of(f"2026-03-02T{each}", 0) for each in (start, end)))
    for address in "/?visits=&from=2026-03-02&to=2026-03-02", "/", "/?camera=door":
        page.goto(address)
        expect(page.locator("main")).to_contain_text(
            "22.0 h of 24.0 h; not watched from 17:00:04 to 18:59:57."
        )
    widths = page.locator(".chart .hatch").evaluate_all(
        "all => all.map((each) => parseFloat(each.style.width))"
    )
    assert widths == pytest.approx([100 * 3596 / 3600, 100 * 3597 / 3600], abs=0.01)

    page.route("**/api/state", lambda route: route.abort())
    expect(page.locator(".state")).to_have_text("No answer from seewhy")
    page.unroute("**/api/state")
    expect(page.locator(".state")).to_have_text("Recordings")


def test_a_cameras_files_are_shown_and_it_is_renamed_merged_and_removed(page, logbook):
    with logbook.store.writing() as tables:
        tables.cameras.add("yard")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/?camera=door")
    page.get_by_role("link", name="Files and name").click()
    expect(page.locator(".files li")).to_contain_text("08:00:00 · 12 s of 12 s watched")
    page.get_by_label("The camera's name").fill("front <door>")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("h1")).to_have_text("front <door>")

    page.get_by_role("link", name="Files and name").click()
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("h1")).to_have_text("yard")
    assert [visit["camera"] for visit in logbook.search()] == ["yard", "yard"]

    page.get_by_role("link", name="Files and name").click()
    page.get_by_role("button", name="Remove the camera").click()
    expect(page.locator("main")).to_contain_text("Cameras appear here")
    assert logbook.cameras == []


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
