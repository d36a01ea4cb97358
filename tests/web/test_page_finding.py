"""Finding photos on the page: searching, browsing, going back, and following a library that changes."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest
from pages import COUNT, PHONE, Server, in_both_browsers, scroll_down, scrolled, shown, tile, visit
from PIL import ExifTags, Image
from playwright.sync_api import expect
from textures import picture, showing

from seewhy import PhotoLibrary
from seewhy.words.index import blocks
from seewhy.words.library.database import Database

pytestmark = pytest.mark.slow
pytest_plugins = ["pages"]


def test_search_by_words_with_completion_and_the_nearest_word(page):
    visit(page, "/", f"{COUNT} photos")
    page.keyboard.type("/NOT bars yo")
    expect(page.locator("#completions li")).to_have_text(["New York"])
    page.keyboard.press("Tab")
    expect(page.locator("#query")).to_have_value('NOT bars "New York"')
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("32 photos found.")
    page.keyboard.type("/rain stripse\n")
    page.locator("#status").get_by_role("link", name="stripes").click()
    expect(page.locator("#status")).to_have_text("16 photos found.")
    assert set(shown(page)) <= showing("rain", "stripes", count=COUNT)


@in_both_browsers
def test_back_closes_a_photo_and_returns_to_the_same_place(page):
    visit(page, "/?q=bars", "48 photos found.")
    scroll_down(page)
    for leave in ("Back", "Escape", "More like this"):
        page.mouse.click(400, 380)  # a locator's click may scroll
        expect(page.locator("#heat")).to_be_visible()
        if leave == "More like this":
            page.locator("#more").click()
            expect(page.locator("#example")).to_be_visible()
        page.keyboard.press("Escape") if leave == "Escape" else page.evaluate("history.back()")
        expect(page.locator("#viewer")).to_be_hidden()
        expect(page.locator("#status")).to_have_text("48 photos found.")
        assert scrolled(page) == 1500, leave


@in_both_browsers
def test_each_search_by_a_picture_keeps_its_own_picture(page, home):
    visit(page, "/", "photos")
    first = page.locator("#grid img").first
    for file in ("04.png", "09.png"):
        page.locator("#upload").set_input_files(home / "photos" / file)
        expect(first).to_have_attribute("alt", file)
    page.evaluate("history.back()")
    expect(first).to_have_attribute("alt", "04.png")
    page.reload()
    expect(first).to_have_attribute("alt", "04.png")


def test_search_by_a_dragged_part(page):
    visit(page, "/?like=1", "found")
    page.locator("#grid .photo").first.click()
    frame = page.locator("#frame")
    frame.drag_to(frame, source_position={"x": 420, "y": 70}, target_position={"x": 680, "y": 350})
    expect(page).to_have_url(re.compile("crop="))
    expect(page.locator("#status")).to_contain_text("found")
    assert set(shown(page)[:6]) <= showing("bars", count=COUNT)


def test_a_slow_search_never_replaces_a_later_one_and_a_failed_one_can_be_tried_again(page, server):
    visit(page, "/", "photos")
    with server.slow("q=bars"):
        page.keyboard.type("/bars\n")
        expect(page.locator("#status")).to_have_text("Loading…")
        page.keyboard.type("/rain stripes\n")
        expect(page.locator("#status")).to_have_text("16 photos found.")
    with server.failing("/api/shelves"):
        page.get_by_role("link", name="Browse").click()
        expect(page.locator("#status")).to_contain_text("the disk is on fire")
    assert shown(page) == []
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".shelf")).to_have_count(4)


def test_browse_by_folder_and_date_and_see_details_while_the_library_changes(page, home, model):
    visit(page, "/", f"{COUNT} photos")
    expect(page.locator(".month h2").first).to_have_text("April 2020")
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = "Brownie"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "1999:07:04 10:30:00"
    (home / "photos/old/trip").mkdir(parents=True)
    picture("bars", "rain").resize((1800, 900)).save(home / "photos/old/trip/a.jpg", exif=exif)
    for file in ("95.png", "94.png"):
        (home / "photos" / file).unlink()
    PhotoLibrary.index(model, home / "photos", home / "library").close()
    expect(page.locator("#status")).to_have_text(f"{COUNT - 1} photos")
    assert shown(page)[0] == "93.png"

    page.get_by_role("link", name="Browse").click()
    page.get_by_role("link", name="February 2020").click()
    expect(page.locator("#status")).to_have_text("24 photos")
    page.go_back()
    page.get_by_role("link", name="old 1 photo").click()
    page.get_by_role("link", name="trip 1 photo").click()
    tile(page, "old/trip/a.jpg").click()
    expect(page.locator("#date")).to_have_text("Taken 4 July 1999, 10:30")
    expect(page.locator("#details")).to_contain_text(re.compile("1800 × 900.*Brownie"))
    page.keyboard.press("f")
    expect(page.locator("#full")).to_have_js_property("naturalWidth", 1800)
    assert page.locator("#frame").bounding_box()["width"] == 1800


def test_every_screen_fits_a_phone(server, open_page):
    page = open_page(server.address, **PHONE)
    visit(page, "/", "photos")
    for screen, sign in [
        ("Browse", ".shelf img"),
        ("Review", "#question .yes"),
        ("Corrections", ".empty"),
        ("Topics", ".cover img"),
    ]:
        page.get_by_role("link", name=screen, exact=True).tap()
        expect(page.locator(sign).first).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator(".cards p").get_by_role("link", name="rain").tap()
    expect(page.locator("#status")).to_have_text("48 photos found.")
    expect(page.locator("#grid .verdict:visible, #grid .score:visible")).to_have_count(0)
    page.locator("#grid .photo").first.tap()
    for part in ("#large", "#close", "#tags .chosen .wrong", "#date a", "#more"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


@contextmanager
def serving(*arguments, data):
    command = [sys.executable, "-m", "seewhy", "words", "serve", *arguments, "--port", "0"]
    environment = {**os.environ, "XDG_DATA_HOME": str(data)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.mark.skipif(sys.platform != "linux", reason="names the folder of application data as Linux does")
def test_a_folder_opens_at_once_fills_and_finds_its_library_again(open_page, photos, model, tmp_path):
    os.mkfifo(late := tmp_path / "late.model")  # nothing can be indexed until the test lets it
    with serving(photos, "--model", late, data=tmp_path / "data") as address:
        page = open_page(address.partition("/?")[0])
        assert page.goto("/").status == 403
        visit(page, address, "Photos appear here as they are indexed.")
        assert "token" not in page.url
        expect(page.locator("#work progress")).to_be_visible()
        (library,) = (tmp_path / "data/seewhy").glob("photos-*.library")
        expect(page.locator("nav .library-path")).to_have_text(str(library))
        late.write_bytes(model.read_bytes())
        expect(page.locator("#status")).to_have_text("12 photos")
        expect(page.locator("#work")).to_be_hidden()
        page.keyboard.type("/bars\n")
        page.locator("#grid .wrong").first.click()
        expect(page.locator("#done")).to_contain_text("Rejected")
    picture("stripes", "rain").save(photos / "new.png")
    with serving(photos, data=tmp_path / "data") as address:
        page = open_page(address.partition("/?")[0])
        visit(page, address, "13 photos")
        visit(page, "/?corrections", "1 verdict")


def test_twenty_thousand_photos_scroll_select_and_teach(home, open_page):
    """The album's photos, over and over, with their vectors blurred a little."""
    ids = np.arange(COUNT + 1, 20_001)
    with closing(Database(home / "library")) as database, database.transaction(write=True) as sql:
        rows = [(int(i), f"more/{i}.png".encode(), int(i) * 10**13, f"{i:064x}") for i in ids]
        sql.executemany("INSERT INTO items (id, key) VALUES (?1, ?4)", rows)
        sql.executemany("INSERT INTO moments VALUES (?1, ?1, NULL)", zip(ids.tolist()))
        sql.executemany("INSERT INTO files VALUES (?, ?, 0, ?, ?)", rows)
        originals = 1 + ids % COUNT
        words = [word for (word,) in sql.execute("SELECT word FROM words")]
        vectors, embeddings = (
            blocks.VectorCache(1, t).read(sql, blocks.BLOCK)[originals]
            for t in ("vectors", "visual_embeddings")
        )
        probabilities = np.stack(
            [blocks.read_word(sql, 1, w, blocks.BLOCK)[originals] for w in words], axis=1
        )
        blurred = embeddings + np.random.default_rng(0).normal(0, 0.01, embeddings.shape)
        blocks.write_vectors(sql, "vectors", 1, ids, vectors)
        blocks.write_vectors(sql, "visual_embeddings", 1, ids, blurred)
        blocks.write_probabilities(sql, 1, ids, words, probabilities)
    server = Server(home / "library")
    try:
        page = open_page(server.address)
        visit(page, "/", "20,000 photos")
        page.keyboard.press("End")
        expect(tile(page, f"more/{COUNT + 1}.png")).to_be_in_viewport()
        assert len(shown(page)) < 100
        visit(page, "/?q=bars+rain", "found")
        page.keyboard.press("Control+a")
        page.keyboard.type("tplaid\n")
        expect(page.locator("#done")).to_contain_text(re.compile("Confirmed “plaid” on 3,3.. photos"))
        visit(page, "/?review=plaid", "Each answer teaches the word.")
        expect(page.locator("#question h2")).to_have_text("Does plaid fit?")
    finally:
        server.stop()
