import itertools
import queue
import threading
import time
from pathlib import Path

from receivers import eventually

from seewhy.runtime.background import BackgroundTask, TaskProgress, wait_for
from seewhy.runtime.errors import BadFile, SeewhyError, collecting_skipped, report_skipped
from seewhy.runtime.pretrained import using_weights, weights_folder
from seewhy.runtime.progress import announce, cancellable, progress


def test_a_task_that_is_asked_for_while_it_runs_runs_once_more():
    runs = queue.Queue()
    go_on = threading.Event()

    def work():
        runs.put(None)
        go_on.wait(60)

    task = BackgroundTask(work)
    assert not task.is_busy
    task.ask()
    runs.get(timeout=60)
    for _ in range(3):
        task.ask()
    assert task.is_busy
    go_on.set()
    task.wait(60)
    assert (runs.qsize(), task.is_busy) == (1, False)


def test_a_task_repeats_and_a_failure_is_logged_once_and_kept_until_it_ends(caplog):
    failures_seen = []

    def work():
        failures_seen.append(task.failure)
        if len(failures_seen) <= 3:
            raise SeewhyError("no drive")

    task = BackgroundTask(work, repeat=0.01)
    task.ask()
    eventually(lambda: len(failures_seen) >= 5)
    task.stop()
    task.wait(60)
    assert failures_seen[:5] == [None, "no drive", "no drive", "no drive", None]
    assert caplog.messages == ["no drive"]


def test_a_failure_is_retried_sooner_and_a_request_or_a_stop_ends_the_pause():
    runs = []

    def work():
        runs.append(None)
        if len(runs) == 1:
            raise KeyError("a bug")

    task = BackgroundTask(work, repeat=3600, retry=0.01)
    task.ask()
    eventually(lambda: len(runs) == 2)
    task.ask()
    eventually(lambda: len(runs) == 3)
    task.stop()
    task.wait(60)
    task.ask()
    assert (len(runs), task.is_busy, task.failure) == (3, False, None)


def test_progress_is_kept_and_the_first_moments_give_no_time_left():
    seen = []

    def work():
        for _ in progress(range(2), "indexing"):
            for _ in cancellable(range(2)):
                time.sleep(0.01)
            seen.append(task.progress)
        announce("learning")
        seen.append(task.progress)

    task = BackgroundTask(work)
    task.ask()
    task.wait(60)
    assert seen[0] == TaskProgress("indexing", 0, 2, None)
    assert seen[1] == TaskProgress("indexing", 1, 2, None)
    assert (seen[2], task.progress) == (TaskProgress("learning"), None)


def test_stop_cancels_between_two_items_and_is_no_failure():
    started = threading.Event()

    def work():
        for _ in cancellable(itertools.count()):
            started.set()

    task = BackgroundTask(work)
    task.ask()
    assert started.wait(60)
    task.stop()
    wait_for([task], 60)
    assert (task.is_busy, task.failure) == (False, None)


def test_waiting_gives_up_on_a_task_that_reports_no_progress():
    go_on = threading.Event()
    task = BackgroundTask(go_on.wait)
    task.ask()
    wait_for([task], 0.05)
    assert task.is_busy
    go_on.set()


def test_a_task_has_the_settings_of_where_it_was_made_whichever_thread_asks():
    folders = []

    def work():
        folders.append(weights_folder())
        report_skipped(BadFile("a.jpg", "is empty"))

    with using_weights("weights"), collecting_skipped() as skipped:
        task = BackgroundTask(work)
    request = threading.Thread(target=task.ask)
    request.start()
    request.join()
    task.wait(60)
    assert (folders, skipped) == ([Path("weights")], ["skipped a.jpg: is empty"])
