import itertools
import logging
import queue
import threading

from spotter import wait_until

from seewhy import SeewhyError
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.progress import announce, progress
from seewhy.web.work import Work
from seewhy.words.library.indexing import Changed


def test_indexing_shows_its_progress_and_stops_between_two_photos():
    started = threading.Event()

    def index(prune):
        for _ in range(2):
            report_skipped(BadFile("a.jpg", "is empty"))
        for _ in progress(itertools.count(), "indexing", 7):
            started.set()

    work = Work(None, index)
    work.indexing.ask()
    assert started.wait(60)
    status = work.status()
    assert (status["work"]["what"], status["work"]["total"], status["skipped"]) == ("indexing", 7, 1)
    work.stop()
    assert (work.status()["work"], work.status()["failure"]) == (None, None)


def test_a_step_without_items_is_shown_and_logged(caplog):
    shown = queue.Queue()

    def index(prune):
        announce("fetching 100% of it", logging.WARNING)
        log.warning("learning is only a word here")
        shown.put(work.status()["work"])
        return Changed(0, 0, 0)

    work = Work(None, index)
    work.indexing.ask()
    assert shown.get(timeout=60) == {"what": "fetching 100% of it", "done": 0, "total": None, "seconds": None}
    assert "fetching 100% of it" in caplog.text


def test_a_failure_is_shown_until_the_next_try():
    errors = [SeewhyError("no drive"), None]

    def index(prune):
        if error := errors.pop(0):
            raise error
        return Changed(0, 0, 0)

    work = Work(None, index)
    work.ask_to_index()
    wait_until(lambda: work.status()["failure"] == "no drive")
    assert work.status()["work"] is None
    work.ask_to_index()
    work.indexing.wait(60)
    assert (work.status()["failure"], errors) == (None, [])
