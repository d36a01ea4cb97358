"""The page of a real `words serve`, in Chromium. SEEWHY_SCREENSHOTS names a folder for its last looks."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright
from textures import showing, write_photos

from seewhy import PhotoLibrary

pytest_plugins = ["textures"]

COUNT = 132  # more than two pages
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def home(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    PhotoLibrary.index(model, write_photos(folder / "photos", COUNT, 100), folder / "library").close()
    return folder


@pytest.fixture(scope="module")
def address(home):
    command = [sys.executable, "-m", "seewhy", "words", "serve", home / "library", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture
def page(browser, address, request):
    page, faults = browser.new_page(base_url=address, viewport={"width": 1100, "height": 700}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda sent: sent.url.removeprefix("blob:").startswith(address) or faults.append(sent.url)
    )
    yield page
    if folder := os.environ.get("SEEWHY_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png")
    page.close()
    assert faults == []


def shown(page):
    return [picture.get_attribute("alt") for picture in page.locator("#grid img").all()]


def test_the_grid_scrolls_on(page, address):
    assert address.startswith("http://127.0.0.1:")
    page.goto("/")
    expect(page.locator("#status")).to_have_text(f"{COUNT} photos")
    for count in (60, 120):
        expect(page.locator("#grid li")).to_have_count(count)
        page.locator("#end").scroll_into_view_if_needed()
    expect(page.locator("#grid li")).to_have_count(COUNT)
    assert set(shown(page)) == showing(count=COUNT)


def test_search_look_and_correct_by_keyboard_alone(page, home):
    page.goto("/")
    expect(page.locator("#grid li")).to_have_count(60)
    page.keyboard.type("/NOT bars yo")
    expect(page.locator("#completions li")).to_have_text(["New York"])
    page.keyboard.press("Tab")
    expect(page.locator("#query")).to_have_value('NOT bars "New York"')
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("44 photos found.")
    first, second, *_ = shown(page)

    page.keyboard.press("n")
    expect(page.locator("#grid li span").first).to_have_text("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#file")).to_have_text(second)
    expect(page.locator("#heat")).to_be_visible()
    expect(page.locator("#hint")).to_contain_text("New York")
    page.keyboard.press("y")
    expect(page.locator("#tags .chosen span")).to_have_text("right")
    page.keyboard.type("t<b>x</b>\n")
    expect(page.locator("#tags .word").first).to_have_text("<b>x</b>")
    with PhotoLibrary(home / "library") as library:
        assert "New York" not in library.tags(first)
        assert library.tags(second).items() >= {("New York", 1), ("<b>x</b>", 1)}

    page.keyboard.press("Escape")
    expect(page.locator("#grid .photo").nth(1)).to_be_focused()
    page.keyboard.press("m")
    expect(page.locator("#example")).to_be_visible()
    expect(page.locator("#grid img").first).to_have_attribute("alt", second)
    page.go_back()
    expect(page.locator("#status")).to_have_text("43 photos found.")


def test_an_unknown_word_offers_the_nearest(page):
    page.goto("/?q=rain+stripse")
    page.locator("#status").get_by_role("link", name="stripes").click()
    expect(page.locator("#status")).to_have_text("22 photos found.")
    assert set(shown(page)) == showing("rain", "stripes", count=COUNT)


def test_search_by_a_dragged_part_and_by_a_picture(page, home):
    page.goto("/?like=1")
    page.locator("#grid .photo").first.click()
    expect(page.locator("#frame")).to_have_attribute("style", re.compile("--shape: 2"))
    frame = page.locator("#frame")
    frame.drag_to(frame, source_position={"x": 450, "y": 20}, target_position={"x": 740, "y": 350})
    expect(page).to_have_url(re.compile("crop="))
    expect(page.locator("#status")).to_contain_text("found")
    assert set(shown(page)[:10]) <= showing("bars", count=COUNT)

    page.locator("#upload").set_input_files(home / "photos/04.png")
    expect(page.locator("#grid img").first).to_have_attribute("alt", "04.png")


def test_topics_and_the_viewer_fit_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/?topics")
    expect(page.locator(".cover img").first).to_be_visible()
    page.locator("#topics p").get_by_role("link", name="rain").click()
    expect(page.locator("#status")).to_have_text("66 photos found.")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#grid .photo").first.click()
    for part in ("#large", "#close", "#tags .chosen .wrong", "#new-tag"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
