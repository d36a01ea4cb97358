"""A real `dask scheduler` with `dask worker` processes on loopback, and a task that they can import."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from spotter import ENVIRONMENT, wait_until

from seewhy.runtime.errors import BadFile, log

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self._folder = folder
        self._file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")
        self.workers = []

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", self._file]
        environment = ENVIRONMENT | {"SEEWHY_CACHE": str(self._folder / "cache")}
        with (self._folder / "log").open("a") as output:
            return subprocess.Popen(command, cwd=self._folder, env=environment, stderr=output)

    @property
    def address(self):
        def read():
            with suppress(OSError, ValueError):
                return json.loads(self._file.read_text())["address"]

        wait_until(read)
        return read()

    def keep_workers(self, count):
        from distributed import Client

        self.workers = [worker for worker in self.workers if worker.poll() is None]
        if missing := count - len(self.workers):
            self.workers += [self._start("worker", "--nthreads", "1", "--no-nanny") for _ in range(missing)]
            with Client(self.address, set_as_default=False) as client:
                wait_until(lambda: len(client.nthreads()) == count)

    def close(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


class Square:
    """Squares a number, and notes in `arrivals` each process that unpickles it."""

    def __init__(self, arrivals, pause=0.0):
        self.arrivals = arrivals
        self.pause = pause

    def __setstate__(self, state):
        self.__dict__ = state
        with self.arrivals.open("a") as notes:
            print(os.getpid(), file=notes)

    def __call__(self, item):
        if isinstance(item, float):
            return time.sleep(item)
        if isinstance(item, Path):
            return item.read_text()
        if item == "bad":
            raise BadFile("bad.jpg", "is empty")
        if item == "odd":
            return log.warning("%s is odd", "odd.jpg")
        time.sleep(self.pause)
        return item**2
