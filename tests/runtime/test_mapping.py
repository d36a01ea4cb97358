import sys
import threading
from itertools import count, islice

import pytest

from seewhy.runtime.errors import BadFile, SeewhyError, collecting_skipped, log, report_skipped
from seewhy.runtime.mapping import map_all, map_files, map_on_workers, using_scheduler
from seewhy.runtime.threads import thread_count, using_threads


@pytest.fixture(autouse=True, params=[1, 3])
def threads(request):
    with using_threads(request.param):
        yield request.param


def square(number):
    if number == 2:
        raise BadFile("2.jpg", "is empty")
    return number**2


def test_it_is_lazy_and_names_what_it_leaves_out(caplog):
    with collecting_skipped() as skipped:
        assert list(islice(map_files(square, count()), 3)) == [(0, 0), (1, 1), (3, 9)]
    assert caplog.messages == skipped == ["skipped 2.jpg: is empty"]


def test_what_a_task_skips_is_collected_once_and_only_when_its_result_is_taken():
    def skip_sidecar(number):
        report_skipped(BadFile(f"{number}.xmp", "is empty"))

    with collecting_skipped() as outer, collecting_skipped() as inner:
        for number, _ in map_files(skip_sidecar, range(5)):
            assert inner == [f"skipped {each}.xmp: is empty" for each in range(number + 1)]
    assert outer == inner


def test_other_errors_end_it():
    with pytest.raises(TypeError):
        list(map_files(square, ["x"]))


def test_without_dask_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "seewhy.runtime.cluster", raising=False)
    with pytest.raises(SeewhyError, match=r"\[cluster\] extra"), using_scheduler("tcp://127.0.0.1:8786"):
        map_on_workers(square, [1])


def test_every_thread_works_at_once_and_all_is_told_in_order(threads, caplog):
    together = threading.Barrier(threads, timeout=20)
    done = [threading.Event() for _ in range(threads + 1)]
    done[-1].set()

    def last_first(number):
        together.wait()
        done[number + 1].wait(20)
        log.warning("%d", number)
        done[number].set()
        return thread_count()

    for number, inside in map_files(last_first, range(threads)):
        assert (inside, caplog.messages) == (1, [str(each) for each in range(number + 1)])


def test_a_lone_item_has_every_thread(threads):
    assert list(map_files(lambda _: thread_count(), ["only"])) == [("only", threads)]


def test_results_come_before_a_failure_of_the_items():
    def cut_off():
        yield from (3, 4, 5)
        raise BadFile("a.mp4", "is cut off")

    results = map_files(square, cut_off())
    assert [value for _, value in islice(results, 3)] == [9, 16, 25]
    with pytest.raises(BadFile, match="cut off"):
        next(results)


def test_map_all_leaves_nothing_out():
    assert map_all(square, [3, 4, 5]) == [9, 16, 25]
    with pytest.raises(BadFile, match="is empty"):
        map_all(square, [1, 2, 3])
