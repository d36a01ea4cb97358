"""Naming the unknown visits in real browsers."""

import numpy as np
import pytest
from logbook_server import server  # noqa: F401
from pages import in_both_browsers
from PIL import Image
from playwright.sync_api import expect
from stored_visits import WALK_IN, add_visit, watch

from seewhy import Logbook
from seewhy.logbook.portraits import as_jpeg
from seewhy.logbook.words import Appearances, VisitWords

pytestmark = pytest.mark.slow
pytest_plugins = ["pages"]


@pytest.fixture
def logbook(tmp_path, monkeypatch):
    """Three unknown visits that all look alike."""
    monkeypatch.setattr(
        VisitWords, "appearances", lambda _, ids: Appearances(np.array(ids, int), np.ones((len(ids), 1)))
    )
    with Logbook.prepared(tmp_path / "logbook", words=None, keep=None) as logbook:
        watch(logbook, "2026-03-02T08:00", "2026-03-02T09:00")
        for minute in range(3):
            add_visit(
                logbook, f"2026-03-02T08:1{minute}", WALK_IN, "unknown", as_jpeg(Image.new("RGB", (9, 9)))
            )
        yield logbook


def named(logbook):
    return [(group["name"], len(group["visits"])) for group in logbook.unknown_groups()]


@in_both_browsers
def test_the_ticked_visits_of_a_group_are_named_and_that_is_undone(page, logbook):
    page.goto("/?camera=door&unknown=")
    page.get_by_role("checkbox").first.uncheck()
    page.get_by_label("Another name").fill("<b>van")
    page.get_by_role("button", name="Name", exact=True).click()
    expect(page.get_by_text("2 visits named “<b>van”")).to_be_visible()
    expect(page.get_by_role("heading", name="<b>van")).to_be_visible()
    assert named(logbook) == [("unknown", 1), ("<b>van", 2)]
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("heading", name="3 that look alike")).to_be_visible()
    assert named(logbook) == [("unknown", 3)]
