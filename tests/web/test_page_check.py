"""*Check this count* in real browsers."""

import pytest
from logbook_server import server  # noqa: F401
from pages import PHONE, in_both_browsers
from playwright.sync_api import expect
from recorders import GATE, segment

from seewhy import Logbook

pytestmark = pytest.mark.slow
pytest_plugins = ["pages", "recorders"]


@pytest.fixture
def logbook(blocks, tmp_path):
    segment(tmp_path / "in", 0, 12)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        logbook.set_marks("door", lines=GATE)
        yield logbook


def begin(page):
    page.goto("/?camera=door&check=gate")
    page.get_by_role("button", name="Check this count").click()
    expect(page.locator(".slice button")).to_have_count(2)


def found(logbook):
    accuracy = logbook.counts()[0].get("accuracy")
    return accuracy and (accuracy["missed"], accuracy["false"])


@in_both_browsers
def test_mistakes_are_marked_with_the_mouse_and_undone(page, logbook):
    begin(page)
    page.locator(".slice img").click()
    page.get_by_role("button", name="False: counted out at 08:00:09").click()
    page.get_by_role("button", name="1 missed, 1 false").click()
    expect(page.locator(".check-figure")).to_contain_text("33% right, between")
    assert found(logbook) == (1, 1)

    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".slice .missed")).to_have_count(1)
    assert found(logbook) is None
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Take back the miss").click()
    page.get_by_role("button", name="All right").click()
    expect(page.locator(".check-figure")).to_contain_text("100% right")


def test_the_keyboard_does_it_all(page, logbook):
    begin(page)
    for key in "Shift+ArrowRight", "m", "m", "u", "Tab", "Space", "p":
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Take back the miss at 08:00:01")).to_be_visible()
    expect(page.locator(".slice-playhead")).to_be_visible()
    page.keyboard.press("n")
    expect(page.locator(".check-figure")).to_be_visible()
    assert found(logbook) == (1, 1)


def test_a_phone_shows_shorter_rows_to_tap(server, open_page, logbook):  # noqa: F811
    page = open_page(server.address, **PHONE)
    begin(page)
    first, second = (each.bounding_box() for each in page.locator(".slice button").all())
    assert second["y"] > first["y"] + first["height"]
    page.get_by_role("button", name="False: counted in").tap()
    page.get_by_role("button", name="1 false").tap()
    expect(page.locator(".check-figure")).to_contain_text("50% right")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
