import json
import os
import subprocess
import sys

from seewhy.runtime import threads
from seewhy.runtime.threads import thread_count, using_threads

LATE_LIBRARIES = """
import json, os, threadpoolctl
from seewhy.runtime.threads import using_threads

def pools():
    return sorted({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})

before = dict(os.environ)
with using_threads(1):
    import scipy.linalg, sklearn
    within = pools()
assert dict(os.environ) == before
print(json.dumps([within, pools()]))
"""


def test_the_option_wins_over_the_users_variable_and_that_over_the_quota(monkeypatch):
    applied = []
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(threads, "_usable_cores", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "threadpool_limits", applied.append)
    with using_threads(None):
        assert (thread_count(), applied[-1]) == (4, 4)
    assert "OMP_NUM_THREADS" not in os.environ
    monkeypatch.setenv("OMP_NUM_THREADS", "6,2")
    with using_threads(3):
        assert (thread_count(), applied[-1]) == (3, 3)
    assert (thread_count(), applied[-1], os.environ["OMP_NUM_THREADS"]) == (6, 6, "6,2")
    with using_threads(None):
        assert thread_count() == 6


def test_a_limit_reaches_the_libraries_that_are_loaded_later_and_ends_with_its_block():
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", LATE_LIBRARIES], env=environment)
    assert json.loads(printed) == [[1], [2]]


def test_a_command_that_is_refused_leaves_no_limit_behind(cli):
    before = dict(os.environ), thread_count()
    assert cli("words", "search", "--threads", 7, "--top", 0, "photos.library").code == 2
    assert (dict(os.environ), thread_count()) == before
