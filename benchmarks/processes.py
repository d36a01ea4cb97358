"""The processor time that a process has used."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Finished(NamedTuple):
    seconds: float  # of user and system time
    output: str


def run_python(*arguments):
    """Run Python with some arguments, to its end."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Finished(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output)


def seconds_so_far(pid):
    """The user and system time of a process that is still running, on Linux."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
