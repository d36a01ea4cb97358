import os
import subprocess
import sys

from seewhy.runtime import threads
from seewhy.runtime.threads import limit_threads, thread_count

LATE_LIBRARIES = """
import os
from seewhy.runtime.threads import limit_threads
before = dict(os.environ)
limit_threads(1)
assert dict(os.environ) == before
import scipy.linalg, threadpoolctl
print([pool["num_threads"] for pool in threadpoolctl.threadpool_info()])
"""


def test_the_option_wins_over_the_users_variable_and_that_over_the_quota(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(threads, "_usable_cores", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "threadpool_limits", (applied := []).append)
    limit_threads(None)
    assert (thread_count(), applied[-1]) == (4, 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "6,2")
    limit_threads(3)
    assert (thread_count(), applied[-1], os.environ["OMP_NUM_THREADS"]) == (3, 3, "6,2")
    limit_threads(None)
    assert (thread_count(), applied[-1]) == (6, 6)


def test_a_limit_reaches_the_libraries_that_are_loaded_later():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", LATE_LIBRARIES], env=environment, text=True)
    assert "2" not in printed
    assert "1" in printed or sys.platform == "darwin"  # where BLAS is the system's
