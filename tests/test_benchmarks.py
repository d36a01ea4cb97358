"""The benchmarks still fit the code: each can be imported, and those that have a toy size run at it."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TOY_SIZES = {
    "logbook": "--parts year live --days 2 --cameras 1 --seconds 15",
    "library": "--photos 20000 --rounds 1",
    "detectors": "--sets coco-test --photos 2",
}
pytestmark = pytest.mark.slow


def test_each_can_be_imported():
    names = ", ".join(path.stem for path in BENCHMARKS.glob("*.py"))
    subprocess.run([sys.executable, "-c", f"import {names}"], cwd=BENCHMARKS, check=True)


@pytest.mark.parametrize("name", TOY_SIZES)
def test_it_prints_a_table_at_toy_size(name, shared):
    command = [sys.executable, f"benchmarks/{name}.py", *TOY_SIZES[name].split()]
    assert "|---|" in subprocess.check_output(command, cwd=BENCHMARKS.parent, text=True)
