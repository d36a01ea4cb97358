"""What a process that is still running has used, on Linux."""

import os
from pathlib import Path


def seconds_so_far(pid):
    """Its user and system time."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
