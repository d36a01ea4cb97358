import pytest
from pages import PHONE, shown, tile, visit
from playwright.sync_api import expect

pytest_plugins = ["pages"]
pytestmark = pytest.mark.slow

FOLDER = "<b>Trip & more"


def test_facts_are_chips_that_can_be_removed_and_a_result_says_that_one_matched(
    server, home, model, open_page
):
    (home / "photos" / FOLDER).mkdir()
    for name in ("00.png", "01.png", "27.png"):
        (home / "photos" / name).rename(home / "photos" / FOLDER / name)
    server.library.update(home / "photos", model)
    page = open_page(server.address, **PHONE)
    visit(page, "/", "photos")
    page.locator("#query").fill("<b>tr")
    expect(page.locator("#completions li")).to_have_text([FOLDER])
    page.locator("#query").fill(f"bars, {FOLDER}, January 2020")
    page.keyboard.press("Enter")
    chips = page.locator("#facts span")
    expect(chips).to_have_text([FOLDER, "January 2020"])
    assert shown(page) == [f"{FOLDER}/00.png"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    page.get_by_role("link", name="Remove date January 2020").click()
    expect(page.locator("#query")).to_have_value(f"bars, {FOLDER}")
    expect(page.locator("#status")).to_have_text("2 photos found.")
    visit(page, "/?q=folder:trip&date=2020-01", "2 photos found")
    expect(chips).to_have_text(["trip", "January 2020"])
    expect(tile(page, f"{FOLDER}/01.png").locator(".score")).to_have_text("by folder")
    visit(page, "/?q=place:Atlantis", "0 photos found")
    expect(page.locator(".fact-note")).to_have_text("no photo has the place 'Atlantis'.")
