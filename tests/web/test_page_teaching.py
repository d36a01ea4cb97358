"""Teaching on the page: verdicts on one photo and on many, undoing them, questions, groups and exports."""

import re
import shutil
from functools import partial

import numpy as np
import pytest
from pages import COUNT, PHONE, in_both_browsers, scroll_down, scrolled, shown, tile, visit
from PIL import Image
from playwright.sync_api import expect
from textures import picture, showing

from seewhy import PhotoLibrary

pytestmark = pytest.mark.slow
pytest_plugins = ["pages"]


@in_both_browsers
def test_look_and_correct_by_keyboard_alone(page, server):
    visit(page, "/?q=bars", "48 photos found.")
    first, second, *_ = shown(page)
    page.keyboard.press("n")
    expect(tile(page, first).locator(".score")).to_have_text("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#file")).to_have_text(second)
    expect(page.locator("#hint")).to_contain_text("where the model sees “bars”")
    page.keyboard.press("y")
    expect(page.locator("#tags .chosen span")).to_have_text("right")
    page.keyboard.type("t<b>x</b>, Stripe\n")
    expect(page.locator("#tags .word").get_by_text("<b>x</b>")).to_be_visible()
    confirmed = {(second, word): True for word in ("bars", "<b>x</b>", "stripes")}
    assert server.verdicts() == {(first, "bars"): False, **confirmed}
    page.keyboard.press("z")
    expect(page.locator("#done")).to_contain_text("Undone")
    assert server.verdicts() == {(first, "bars"): False, (second, "bars"): True}
    page.keyboard.press("Escape")
    expect(tile(page, second).locator(".photo")).to_be_focused()


@in_both_browsers
def test_a_verdict_goes_to_the_photo_shown_or_nowhere(page, server, home, model):
    visit(page, "/?q=bars", "found")
    _, second, third, *_ = shown(page)
    page.keyboard.press("Enter")
    expect(page.locator("#tags .chosen")).to_be_visible()
    page.locator("#new-tag").fill("half a wo")
    with server.slow("GET /api/photos"):
        page.locator("#next").click()
        page.keyboard.press("n")
        expect(page.locator("#new-tag")).to_have_value("")
    expect(page.locator("#tags .chosen")).to_be_visible()
    (home / "photos" / third).unlink()
    PhotoLibrary.index(model, home / "photos", home / "library").close()
    with server.slow("POST /api/verdicts"):
        for key in ("y", "ArrowRight", "n"):
            page.keyboard.press(key)
        expect(page.locator("#hint")).to_have_text("This photo is no longer in the library.")
        page.keyboard.press("n")
    expect(page.locator("#done")).to_contain_text("Confirmed")
    expect(page.locator("body")).not_to_have_class(re.compile("saving"))
    assert server.verdicts() == {(second, "bars"): True}
    page.keyboard.press("Escape")
    page.wait_for_function(  # the verdict and the loss may be offered one after the other
        """(file) => {
          document.querySelector("#offer:not([hidden]) .plain")?.click();
          return !document.querySelector(`#grid > li[title="${file}"]`);
        }""",
        arg=third,
    )


def test_a_double_click_is_one_verdict_and_a_mistyped_tag_goes(page, server):
    visit(page, "/?q=bars", "found")
    first = shown(page)[0]
    tile(page, first).locator(".wrong").click()
    expect(tile(page, first).locator(".score")).to_have_text("wrong")
    tile(page, first).locator(".wrong").dispatch_event("click", {"detail": 2})
    tile(page, first).locator(".photo").click()
    expect(page.locator("#tags .chosen")).to_be_visible()
    page.keyboard.type("ttigre\n")
    page.get_by_role("button", name="tigre is wrong").dblclick()
    expect(page.locator("#tags")).not_to_contain_text("tigre")
    assert server.verdicts() == {(first, "bars"): False}


def test_an_error_is_in_view_and_nothing_looks_saved(page, server):
    visit(page, "/?q=bars", "found")
    photo = scroll_down(page)
    with server.failing("POST"):
        photo.locator(".wrong").click()
        expect(page.locator("#error")).to_contain_text("Not saved. the disk is on fire")
    server.stop()
    photo.locator(".right").click()
    expect(page.locator("#error")).to_contain_text("Not saved. seewhy does not answer.")
    expect(page.locator("#error")).to_be_in_viewport(ratio=1)
    expect(page.locator("#work")).to_contain_text("does not answer")
    expect(photo.locator('[aria-pressed="true"]')).to_have_count(0)
    assert (scrolled(page), server.verdicts()) == (1500, {})


@in_both_browsers
def test_select_many_by_mouse_and_keyboard_then_undo_and_see_the_corrections(page, server):
    visit(page, "/?q=bars", "found")
    files = shown(page)
    tile(page, files[0]).locator(".check").click()
    tile(page, files[2]).locator(".photo").click(modifiers=["Shift"])
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("#selected-count")).to_have_text("4 selected")
    page.keyboard.press(" ")
    with server.failing("POST"):
        page.keyboard.press("n")
        expect(page.locator("#error")).to_be_visible()
    expect(page.locator("#selected-count")).to_have_text("3 selected")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#grid .rejected")).to_have_count(3)
    assert server.verdicts() == {(file, "bars"): False for file in files[:3]}

    page.get_by_role("link", name="Corrections").click()
    expect(page.locator(".heading")).to_contain_text("0 right, 3 wrong")
    page.get_by_role("button", name="Take back").first.click()
    expect(page.locator(".heading")).to_contain_text("0 right, 2 wrong")
    page.reload()
    with server.slow("PUT"):
        page.locator("#undo").click()
        page.locator("#undo").click()
    expect(page.locator("#status")).to_contain_text("0 verdicts")
    expect(page.locator("#undo")).to_be_disabled()


def test_tag_by_touch_and_the_word_is_taught_at_once(server, open_page):
    page = open_page(server.address, **PHONE)
    visit(page, "/?q=bars+rain", "16 photos found.")
    files = shown(page)
    wanted = showing("bars", "rain", count=COUNT)
    tile(page, files[0]).locator(".photo").dispatch_event("pointerdown", {"pointerType": "touch"})
    expect(page.locator("#selected-count")).to_have_text("1 selected")
    for file in files[1:4]:
        tile(page, file).locator(".photo").tap()
    page.locator("#many-tags").fill("plaid")
    page.locator("#confirm-many").tap()
    expect(page.locator("#done")).to_contain_text("Confirmed “plaid” on 4 photos")
    page.locator("#query").fill("plaid")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text("plaid")
    expect(page.locator("#status")).to_have_text(re.compile(r"^1[0-6] photos found"))
    assert {match.file for match in server.library.search("plaid")} <= wanted


def test_the_review_queue_moves_on_only_when_an_answer_is_stored(page, server):
    def ask_again(keys):
        asked = page.locator("#question img")
        expect(asked).to_have_js_property("complete", True)
        page.wait_for_timeout(400)  # the time to look, before which no answer counts
        file = asked.get_attribute("alt")
        page.keyboard.type(keys)
        return file

    visit(page, "/?review=bars", "Each answer teaches the word.")
    with server.failing("POST"):
        first = ask_again("y")
        expect(page.locator("#error")).to_be_visible()
    with server.slow("POST"):
        assert ask_again("nn") == first
    expect(page.locator("#status")).to_have_text("1 answer so far.")
    skipped = ask_again("s")
    third = ask_again("y")
    expect(page.locator("#status")).to_have_text("2 answers so far.")
    assert (server.verdicts(), skipped in (first, third)) == (
        {(first, "bars"): False, (third, "bars"): True},
        False,
    )
    page.keyboard.press("z")
    expect(page.locator("#question img")).to_have_attribute("alt", third)


def test_name_a_group_see_the_copies_and_export(page, server, home, model):
    y, x = np.mgrid[:112, :224]
    for number in range(5):  # like none of the model's words
        rings = 128 + 100 * np.sin(np.hypot(x % (14 + number) - 7, y % (14 + number) - 7))
        Image.fromarray(rings.astype(np.uint8)).save(home / f"photos/ring{number}.png")
    shutil.copy(home / "photos/00.png", home / "photos/again.png")
    PhotoLibrary.index(model, home / "photos", home / "library").close()

    visit(page, "/?groups", "1 group")
    left_out, *named = shown(page, ".set")
    assert sorted([left_out, *named]) == [f"ring{number}.png" for number in range(5)]
    page.get_by_role("checkbox").first.click()
    page.get_by_label("The group's name").fill("rings")
    page.get_by_role("button", name="Name 4 photos").click()
    expect(page.locator(".set")).to_have_count(0)
    assert server.verdicts() == {(file, "rings"): True for file in named}

    page.get_by_role("link", name="Copies").click()
    expect(page.locator(".set", has_text="again.png")).to_contain_text(re.compile("copies.*00.png"))

    page.get_by_role("link", name="Corrections").click()
    page.get_by_role("button", name="Export…").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert f"{named[0]},rings,\n" in download.value.path().read_text()
    page.get_by_role("button", name="Export…").click()
    page.get_by_role("button", name="Write XMP sidecars").click()
    expect(page.locator("#done")).to_contain_text("Wrote the sidecars of 4 photos.")
    assert ">rings<" in (home / f"photos/{named[0]}.xmp").read_text()


def test_the_export_dialog_has_a_word_checked_by_a_random_sample(page, server):
    visit(page, "/?corrections", "0 verdicts")
    page.get_by_role("button", name="Export…").click()
    expect(page.locator("#export-summary")).to_contain_text("nothing new to write")
    row = page.locator("#export-words li", has_text="bars")
    expect(row).to_contain_text("48 photos, not checked")
    row.get_by_role("link", name="Check").click()
    for number in range(10):
        expect(page.locator("#status")).to_contain_text(f"{number} answer" if number else "random matches")
        expect(page.locator("#question img")).to_have_js_property("complete", True)
        page.wait_for_timeout(400)  # the time to look, before which no answer counts
        page.keyboard.press("y")
    expect(row).to_contain_text("about 92% right, by 10 at random")
    expect(page.locator("#export-summary")).to_contain_text("the sidecars of 10 photos")


@in_both_browsers
def test_a_key_that_is_not_saved_says_so(page, server):
    visit(page, "/?q=bars", "found")
    page.keyboard.press("y")
    expect(page.locator("#done")).to_contain_text("Confirmed")
    for key in "ynz":
        with server.failing("(POST|PUT) /api/verdicts"):
            page.keyboard.press(key)
            expect(page.locator("#error")).to_be_visible()
        expect(page.locator("#error")).to_contain_text("Not saved.")
        page.locator("#error").get_by_label("Dismiss").click()


def test_keys_that_come_before_the_details_count_once(page, server):
    visit(page, "/?q=bars", "found")
    first = shown(page)[0]
    with server.slow("GET /api/photos"):
        page.keyboard.press("Enter")
        page.keyboard.type("yytNana\n")
    expect(page.locator("#done")).to_contain_text("Nana")
    assert server.verdicts() == {(first, "bars"): True, (first, "Nana"): True}


@in_both_browsers
def test_keys_go_on_from_the_photo_that_you_were_on(page, server):
    visit(page, "/?q=bars", "found")
    _, second, third, *_ = shown(page)
    page.keyboard.press("ArrowRight")
    page.locator("#title").click()
    page.keyboard.type("t")
    page.keyboard.press("Escape")
    expect(page.locator("#selected")).to_be_hidden()
    with server.slow("POST /api/verdicts"):
        page.keyboard.type("tNana\ntRex\nyy")
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("y")
    expect(page.locator("body")).not_to_have_class(re.compile("saving"))
    assert server.verdicts() == {(second, word): True for word in ("Nana", "Rex", "bars")} | {
        (third, "bars"): True
    }
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("#file")).to_have_text(third)
    page.go_back()
    expect(tile(page, third).locator(".photo")).to_be_focused()


def test_a_verdict_on_a_photo_that_was_replaced_is_refused_until_the_new_one_shows(page, server, home, model):
    visit(page, "/?q=bars", "found")
    first = shown(page)[0]
    page.keyboard.press("Enter")
    old = page.locator("#heat").get_attribute("src")
    Image.new("RGB", (90, 60), "teal").save(home / "photos" / first)
    page.keyboard.press("y")
    expect(page.locator("#error")).to_contain_text("has changed")
    PhotoLibrary.index(model, home / "photos", home / "library").close()
    expect(page.locator("#details")).to_contain_text("90 × 60")
    page.wait_for_function("() => document.querySelector('#large').naturalWidth === 90")
    assert (page.locator("#heat").get_attribute("src") != old, server.verdicts()) == (True, {})


def test_pictures_that_failed_come_back_and_a_match_lights_up(page, server):
    with server.failing("GET /photos"):
        visit(page, "/?q=bars", "found")
        page.wait_for_function("() => [...document.images].every((each) => each.complete)")
    page.wait_for_function("() => document.querySelector('#grid img').naturalWidth > 0")
    page.keyboard.press("h")
    page.wait_for_function("() => document.querySelector('#grid .lit')?.naturalWidth > 0")


def test_looking_again_says_what_it_found_and_missing_photos_can_be_dropped(page, server, home):
    server.work.index = partial(server.library.update, home / "photos")
    server.work.index()  # the library was copied, and notes its new place
    visit(page, "/?browse", "photos")
    page.get_by_role("button", name="Look for new photos").click()
    expect(page.locator("#done")).to_contain_text("There are no new photos.")
    expect(page.locator("#offer")).to_be_hidden()
    for number in range(COUNT):
        (home / f"photos/{number:02}.png").unlink()
    (home / "photos/a/b").mkdir(parents=True)
    for name in ("a/b/in.png", "out.png"):
        picture("bars", "rain", len(name)).save(home / "photos" / name)
    page.get_by_role("button", name="Look for new photos").click()
    page.get_by_role("button", name="Drop the missing photos").click()
    expect(page.locator("#work")).to_be_hidden()
    visit(page, "/?browse=a", "a")
    page.locator("#query").fill("bars")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("1 photo found")
