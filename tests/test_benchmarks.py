"""The benchmarks still fit the code: they run on a toy copy of the research data.

Four have no toy size, and are only imported: they need another data set, or minutes of footage or training.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from toy_data import write_toy_data

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TOY_SIZES = {
    "boxes": "--pictures 5",
    "cdbcc_shortlists": "",
    "checking": "--sets pets-train --lines 20 --trials 10",
    "clips": "--clips door.mp4",
    "counting": "--sets pets-train --marks 20",
    "descriptions": "",
    "descriptors": "--quality",
    "detectors": "--sets coco-test --photos 2",
    "dictionary": "quality --fit k-means --seeds 1",
    "duplicates": "--photos 40",
    "few_tags": "--counts 5",
    "first_index": f"{shlex.quote(str(BENCHMARKS.parent))} --small 2 --large 1",
    "ledger": "--segments 200 --seconds 1",
    "open_detector": "--photos 1",
    "open_weights": "--photos 1",
    "serving": "--photos 400 --idle 1",
    "srbm": "--seeds 1 --labels 2 --steps 2 --parts clutter",
    "library": "--photos 20000 --rounds 1",
    "link_weights": "",
    "logbook": "--parts year listing lingering live --days 2 --cameras 1 --seconds 15",
    "open_vocabulary": "--tagged 20",
    "people": "fast --steps 0",
    "people_hard": "fast",
    "people_saliency": "fast",
    "phrases": "--photos 1000",
    "quiet_camera": "--segments 3 --height 180",
    "review": "--seeds 1",
    "siglip": "",
    "tagger_scale": "--photos 100",
    "tagging": "",
    "teacher": "--cases pets-train --teacher accurate --steps 2",
    "things": "--photos 4",
    "three_verdicts": "",
    "tracking": "--sets pets-train",
    "unknown": "--clips highway.avi --sets pets-train --marks 5",
    "video": "--frames 5",
    "word_sources": "--photos 200",
    "zero_shot_weights": "--photos 30",
}
WITHOUT_TABLE = {"duplicates", "siglip"}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checkout(shared, tmp_path_factory):
    """A folder from which `../shared/data` is the toy copy."""
    home = tmp_path_factory.mktemp("toy")
    write_toy_data(shared, home / "shared/data")
    (home / "checkout").mkdir()
    return home / "checkout"


def test_each_can_be_imported():
    names = ", ".join(path.stem for path in BENCHMARKS.glob("*.py"))
    subprocess.run([sys.executable, "-c", f"import {names}"], cwd=BENCHMARKS, check=True)


@pytest.mark.parametrize("name", TOY_SIZES)
def test_it_prints_figures_at_toy_size(name, checkout):
    command = [sys.executable, BENCHMARKS / f"{name}.py", *shlex.split(TOY_SIZES[name])]
    printed = subprocess.check_output(command, cwd=checkout, text=True)
    assert name in WITHOUT_TABLE or "|---|" in printed.replace(" ", "")
    assert re.search(r"\d", printed.splitlines()[-1])
    assert not re.search(r"\bnan\b", printed)
