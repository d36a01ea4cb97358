"""The photo page and the files behind it: videos, uploads, new folders, and files that change."""

import io
import re
import shutil

import numpy as np
import pytest
from clips import write_video, write_video_with_sound
from pages import COUNT, in_both_browsers, tile, visit
from PIL import Image
from pillow_heif import from_pillow
from playwright.sync_api import expect
from textures import picture

from seewhy import PhotoLibrary

pytestmark = pytest.mark.slow
pytest_plugins = ["pages"]


def index(home, model):
    PhotoLibrary.index(model, home / "photos", home / "library").close()


def wait_until_playing(page, source):
    is_playing = """(source) => [...document.querySelectorAll("#player video")].some(
        (video) => video.src.includes(source) && video.videoWidth && !video.hidden && video.currentTime)"""
    page.wait_for_function(is_playing, arg=source)


def test_a_video_opens_at_its_frame_with_the_heat_map_and_plays_from_there(page, home, model):
    scenes = [np.asarray(picture(word, word).convert("RGB")) for word in ("bars", "rain")]
    write_video(home / "photos/clip.mp4", [scene for scene in scenes for _ in range(60)], rate=2)
    index(home, model)
    visit(page, "/", f"{COUNT} photos and 1 video")
    expect(tile(page, "clip.mp4")).to_have_attribute("data-time", "1:00")
    visit(page, "/?q=rain&date=" + str(np.datetime64("now", "Y")), "1 video found.")
    expect(tile(page, "clip.mp4")).to_have_attribute("data-time", re.compile(r"0:[35]\d / 1:00"))
    tile(page, "clip.mp4").locator(".photo").click()
    expect(page.locator("#heat")).to_be_visible()
    expect(page.locator("video")).to_have_count(0)

    page.get_by_role("button", name="Play from here").click()
    wait_until_playing(page, "/video?")
    assert page.locator("video").evaluate("(video) => video.currentTime") >= 30
    page.get_by_role("button", name="Back to the frame").click()
    page.mouse.move(100, 250)
    page.mouse.down()
    page.mouse.move(400, 450)
    page.mouse.up()
    expect(page).to_have_url(re.compile("crop="))


@in_both_browsers
def test_a_video_that_the_browser_cannot_play_is_converted_and_plays_on(page, home, model):
    write_video_with_sound(home / "photos/clip.mov", 200, "mpeg4", "aac")  # the browser knows its sound alone
    index(home, model)
    visit(page, "/", "1 video")
    tile(page, "clip.mov").locator(".photo").click()
    page.get_by_role("button", name="Play from here").click()
    wait_until_playing(page, "start=0.000")
    page.locator("#player video:visible").evaluate("(video) => (video.currentTime = 7.9)")
    wait_until_playing(page, "start=8.000")
    page.get_by_role("slider", name="Time").fill("17")
    wait_until_playing(page, "start=17.000")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("video")).to_have_count(0)


@pytest.mark.parametrize(("screen", "card"), [("browse", ".shelf"), ("topics", ".cover")])
def test_the_arrows_move_among_cards_and_back_finds_the_place(page, screen, card):
    page.set_viewport_size({"width": 500, "height": 700})  # two in a row
    page.goto(f"/?{screen}")
    cards = page.locator(card)
    expect(cards.first).to_be_visible()
    for key, place in [("Right", 0), ("Right", 1), ("Left", 0), ("Down", 2), ("Up", 0), ("Right", 1)]:
        page.keyboard.press(f"Arrow{key}")
        expect(cards.nth(place)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#grid .tile").first).to_be_visible()
    page.go_back()
    expect(cards.nth(1)).to_be_focused()


def test_looking_twice_tells_what_was_found_and_shows_the_new_folder(page, server, home):
    server.work.index = lambda **options: server.library.update(home / "photos")
    page.goto("/?browse")
    expect(page.locator(".shelf")).to_have_count(4)
    (home / "photos/trip").mkdir()
    picture("bars", "rain").save(home / "photos/trip/new.png")
    page.get_by_role("button", name="Look for new photos").dblclick()
    expect(page.locator("#done")).to_contain_text("1 new or changed")
    expect(page.get_by_role("link", name="trip 1 photo")).to_be_visible()


def test_a_heic_or_tiff_picture_is_searched_by_and_an_error_stays_on_its_screen(page):
    def upload(name, data):
        page.set_input_files("#upload", {"name": name, "mimeType": "", "buffer": data})

    example = picture("bars", "rain").convert("RGB")
    for name, save in [
        ("a.heic", from_pillow(example).save),
        ("a.tif", lambda file: example.save(file, "TIFF")),
    ]:
        visit(page, "/", f"{COUNT} photos")
        save(file := io.BytesIO())
        upload(name, file.getvalue())
        expect(page.locator("#status")).to_contain_text("found.")
        expect(page.locator("#example img")).to_have_js_property("naturalWidth", example.width)
    upload("notes.tif", b"no picture")
    expect(page.locator("#error")).to_contain_text("notes.tif")
    page.get_by_role("link", name="Browse").click()
    expect(page.locator("#error")).to_be_hidden()


def test_a_photo_that_is_replaced_or_deleted_loses_its_old_picture_and_tags(page, home):
    visit(page, "/", f"{COUNT} photos")
    file = home / "photos" / f"{COUNT - 1}.png"
    tile(page, file.name).locator(".photo").click()
    expect(page.locator("#tags li").first).to_be_visible()
    Image.new("RGB", (50, 70)).save(file)
    expect(page.locator("#hint")).to_contain_text("has changed")
    expect(page.locator("#large")).to_have_js_property("naturalWidth", 50)
    expect(page.locator("#tags li")).to_have_count(0)

    page.keyboard.press("Escape")
    file.unlink()
    tile(page, file.name).locator(".photo").click()
    expect(page.locator("#hint")).to_contain_text("has been deleted")
    expect(page.locator("#frame img, #tags li")).to_have_count(0)


def test_a_kept_picture_stands_for_a_drive_that_is_away_but_not_for_a_deleted_file(page, home):
    kept = {"If-None-Match": page.request.get("/photos/1/small").headers["etag"]}
    assert page.request.get("/photos/1/small", headers=kept).status == 304
    (home / "photos/00.png").unlink()
    assert page.request.get("/photos/1/small", headers=kept).status == 422
    shutil.rmtree(home / "photos")
    assert page.request.get("/photos/1/small").status == 200
    assert page.request.get("/api/photos/1/file").json() == {"is_gone": False, "version": None}
