import sys
from itertools import count, islice

import pytest

from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.mapping import map_files


def square(number):
    if number == 2:
        raise BadFile("2.jpg", "is empty")
    return number**2


def test_it_is_lazy_and_names_what_it_leaves_out(caplog):
    assert list(islice(map_files(square, count()), 3)) == [(0, 0), (1, 1), (3, 9)]
    assert [(each.message, each.skipped) for each in caplog.records] == [("skipped 2.jpg: is empty", True)]


def test_other_errors_end_it():
    with pytest.raises(TypeError):
        list(map_files(square, ["x"]))


def test_without_dask_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "seewhy.runtime.cluster", raising=False)
    with pytest.raises(SeewhyError, match=r"\[cluster\] extra"):
        map_files(square, [1], "tcp://127.0.0.1:8786")
