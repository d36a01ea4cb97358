"""The logbook's page in real browsers, and its guard."""

import threading
from types import SimpleNamespace

import pytest
from pages import PHONE, TOKEN, Quiet, in_both_browsers
from playwright.sync_api import expect
from receivers import eventually
from recorders import GATE, segment
from stored_visits import POSTER, add_visit, watch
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
    idle = Watch(logbook, [], CameraSetup(RunOptions()), Destinations())
    return create_app(idle, Improver(idle), guard)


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
    return page.locator(".total", has=page.get_by_role("heading", name=name, exact=True)).locator(".figures")


def counted(page):
    """What the editor says of each line and zone."""
    return page.locator(".marks .note")


@in_both_browsers
def test_a_line_is_drawn_named_and_moved_and_its_numbers_open_visits(page, logbook):
    page.goto("/")
    page.get_by_role("link", name="Draw a line").click()
    page.get_by_role("button", name="Draw a line").click()
    drag(page, (0.5, 0.95), (0.5, 0.3))
    expect(counted(page)).to_have_text("People: 1 in, 1 out")
    page.get_by_label("The line's name").fill(name := "a <b>gate</b>")
    page.keyboard.press("Enter")
    expect(page.locator(".labels .name")).to_have_text(name)
    page.get_by_role("link", name="Done").click()
    expect(figures(page, name)).to_have_text("1 in1 out")
    drag(page, (0.5, 0.3), (0.5, 0.85))  # which moves nothing here
    figures(page, name).get_by_role("link").first.click()
    expect(page.locator(".total-visits")).to_have_text("1 visit · going in")

    page.locator(".visits a").click()
    page.get_by_role("button", name="Not a person").click()
    expect(page.locator(".total-visits")).to_have_text("0 visits · going in")
    page.reload()
    page.get_by_role("button", name="Undo: it is a person").click()
    page.keyboard.press("Escape")
    expect(page.locator(".visits a")).to_have_count(1)

    page.get_by_role("link", name="Lines and zones").click()
    expect(counted(page)).to_have_text("People: 1 in, 1 out")
    drag(page, (0.5, 0.3), (0.5, 0.85))  # the feet now pass above its end
    expect(counted(page)).to_have_text("People: 0 in, 0 out")
    assert logbook.marks("door")[name][1] == pytest.approx([0.5, 0.85], abs=0.02)


def test_each_edit_is_undone_and_done_again(page, logbook):
    logbook.set_marks("door", lines=GATE)
    states = [logbook.marks("door")]
    page.goto("/?camera=door&marks=")
    for edit in (
        lambda: page.get_by_label("gate, corner 2").press("ArrowUp"),
        lambda: (page.get_by_label("The line's name").fill("exit"), page.keyboard.press("Enter")),
        lambda: page.get_by_role("button", name="Delete").click(),
        lambda: page.get_by_role("button", name="Draw a zone").press("Enter"),
    ):
        edit()
        eventually(lambda: logbook.marks("door") != states[-1])
        states.append(logbook.marks("door"))
    for keys, expected in ("Control+z", states[-2::-1]), ("Control+Shift+z", states[1:]):
        for marks in expected:
            page.keyboard.press(keys)
            eventually(lambda marks=marks: logbook.marks("door") == marks)


def test_on_a_phone_the_counts_come_first_and_a_date_can_be_typed(server, open_page, logbook):
    logbook.set_marks("door", lines=GATE)
    page = open_page(server.address, locale="en-US", **PHONE)
    page.goto("/?camera=door&span=week")
    expect(figures(page, "gate")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    page.get_by_label("Previous", exact=True).click()
    expect(page.locator(".not-known")).to_have_text(["Not watched"] * 2)
    page.get_by_label("The day").press_sequentially("03042026")
    expect(page.locator(".over-time")).to_contain_text("Mon 2 Mar 2026 to Sun 8 Mar 2026")
    expect(page.get_by_label("The day")).to_have_value("2026-03-04")


def test_two_devices_edit_one_cameras_marks_and_both_edits_hold(server, open_page, logbook):
    logbook.set_marks("door", lines=GATE)
    desk, phone = open_page(server.address), open_page(server.address)
    for page in desk, phone:
        page.goto("/?camera=door&marks=")
        expect(counted(page)).to_have_text("People: 1 in, 1 out")
    phone.route("**/api/state", lambda _: None)  # so it never hears of the other's edits
    desk.get_by_label("The line's name").fill("door")
    desk.get_by_role("button", name="Draw a zone").press("Enter")
    expect(desk.get_by_label("The zone's name")).to_have_value("zone 1")
    phone.get_by_role("button", name="Swap in and out").click()
    eventually(lambda: logbook.marks("door")["door"] == [[0.5, 0.3], [0.5, 1]])
    assert list(logbook.marks("door")) == ["door", "zone 1"]


def test_the_timeline_plays_from_a_press_and_visits_have_next_and_previous(page):
    page.goto("/?camera=door")
    expect(page.get_by_role("button", name="Zoom in")).to_be_disabled()  # since so little was watched
    expect(page.locator(".timeline .times")).to_contain_text("08:00:10")
    page.locator(".lane i").first.click()
    expect(page.locator(".caption")).to_contain_text("Mon 2 Mar 08:00:0")
    page.wait_for_function("() => document.querySelector('.player video')?.currentTime > 0")
    page.locator(".track").click(position={"x": 20, "y": 10})
    expect(page.locator(".caption")).to_have_text("No recording holds this time")

    page.locator(".visits a").first.click()
    expect(page.locator("#visit h2")).to_contain_text("08:00:07")
    page.get_by_role("button", name="Next visit").click()
    expect(page.locator("#visit h2")).to_contain_text("08:00:02")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#visit h2")).to_contain_text("08:00:07")
    page.keyboard.press("Escape")
    expect(page).to_have_url("/?camera=door")


def test_a_false_alarms_other_visits_are_offered_and_can_be_spared(page, logbook):
    posters = [add_visit(logbook, f"2026-03-02T{hour}:00", [POSTER] * 2) for hour in (10, 11, 12)]
    page.goto(f"/?camera=door&visits=&visit={posters[0]}")
    page.get_by_role("button", name="Not a person").click()
    page.get_by_label("2 Mar 12:00").uncheck()
    page.get_by_role("button", name="Remove it too").click()
    expect(page.get_by_text("1 other visit removed too.")).to_be_visible()
    assert [visit["id"] for visit in logbook.search(wrong=True)] == posters[:2]
    page.get_by_role("button", name="Undo: it is a person").click()
    eventually(lambda: not logbook.search(wrong=True))


def test_a_judged_result_keeps_its_place_and_looks_judged(page, logbook):
    def search(route):
        """Whatever has been judged no longer matches."""
        listed = route.fetch(url=route.request.url.replace("q=staff", "")).json()
        route.fulfill(json=listed | {"visits": listed["visits"][len(verdicts) :]})

    def judge(route):
        verdicts.append(route.request.post_data_json)
        route.fulfill(json={})

    verdicts = []
    logbook.want_words()
    page.route("**/api/visits?*", search)
    page.route("**/api/visits/*", judge)
    page.goto("/?visits=&q=staff")
    wrong = page.get_by_label("“staff” is wrong").first
    wrong.click()
    expect(wrong).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".visits li")).to_have_class(["is-wrong", ""])
    assert verdicts == [{"word": "staff", "fits": False}]
    page.get_by_role("button", name="Search again").click()
    expect(page.locator(".visits li")).to_have_count(1)
    page.unroute_all(behavior="ignoreErrors")


def test_the_stored_verdict_on_a_new_detector_is_in_plain_words(page, logbook):
    score = {"pictures": 8, "people": 4, "misses": 0, "false_alarms": 0}
    verdict = {"before": score, "after": score, "better": False, "things": "people"}
    with logbook.store.writing() as tables:
        tables.cameras.set_taught(tables.cameras.named("door").id, b"a model", None, verdict, 0)
    page.goto("/?camera=door&settings=")
    expect(page.locator(".conclusion")).to_contain_text("This camera missed nothing")
    expect(page.get_by_role("row", name="People found")).to_contain_text("4 of 4")


def test_an_outage_is_named_on_every_screen_and_so_are_a_lost_camera_and_a_dead_server(page, logbook):
    def lose(route):
        state = route.fetch().json()
        state["cameras"][0] |= {"live": True, "state": "lost", "since": "2026-03-02T23:59:59+01:00"}
        route.fulfill(json=state)

    for start, end in ("00:00", "17:00:04"), ("18:59:57", "23:59:59.99"):
        watch(logbook, f"2026-03-02T{start}", f"2026-03-02T{end}")
    for address in "/?visits=&from=2026-03-02&to=2026-03-02", "/", "/?camera=door":
        page.goto(address)
        expect(page.locator("main")).to_contain_text("22 h of 24 h; not watched from 17:00:04 to 18:59:57.")
    expect(page.locator(".plot .gap, .lanes .gap")).to_have_count(2)

    page.route("**/api/state", lambda route: route.abort())
    expect(page.locator(".state")).to_have_text("No answer from seewhy")
    page.route("**/api/state", lose)
    page.get_by_role("link", name="All visits").click()
    expect(page.locator("header")).to_contain_text("door lost since Mon 2 Mar 2026 23:59")
    page.unroute_all(behavior="ignoreErrors")


def test_a_cameras_files_are_shown_and_it_is_renamed_merged_and_removed(page, logbook):
    with logbook.store.writing() as tables:
        tables.cameras.add("yard")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/?camera=door")
    page.get_by_role("link", name="Settings").click()
    expect(page.locator(".files li")).to_contain_text("08:00:00 · 12 s of 12 s watched")
    page.get_by_label("The camera's name").fill("front <door>")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("h1")).to_have_text("front <door>")

    page.get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("h1")).to_have_text("yard")
    assert [visit["camera"] for visit in logbook.search()] == ["yard", "yard"]

    page.get_by_role("link", name="Settings").click()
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
    table = client.get(f"/api/counts.csv?camera=door&at=2026-03-02&span=week&token={TOKEN}").text
    assert "door,gate,2026-03-02T00:00:00+01:00,12.0,1,1" in table
    assert len(client.get("/api/visits?csv=1").text.splitlines()) == 3
    for mark in 1, {}, {"name": "a", "corners": [[0, "x"]]}, {"name": "=1", "corners": GATE["gate"]}:
        assert client.post("/api/marks?camera=door", json=mark).status_code == 400
        assert client.patch("/api/marks/1?camera=door", json={"corners": mark}).status_code == 400
    assert client.get("/api/visits/99").status_code == 404
    assert list(logbook.marks("door")) == ["gate"]
