"""The tutorials' commands run as they are printed, and say about what is printed under them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import blocks

TUTORIALS = sorted(Path(__file__).parents[1].glob("docs/tutorial-*.md"))
NUMBER = r"\d+(?:\.\d+)?"


def steps(page):
    """Each command, with the lines that are shown as its output."""
    for block in blocks(page, "console"):
        for step in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, [line for line in shown if line != "..."]


def resembles(printed, shown):
    """The same words, and numbers as near as another processor's rounding leaves them. `...` is any rest."""
    parts = re.split(NUMBER, shown.removesuffix("..."))
    pattern = f"({NUMBER})".join(map(re.escape, parts)) + ".*" * shown.endswith("...")
    if not (match := re.fullmatch(pattern, printed.rstrip())):
        return False
    wanted = [float(number) for number in re.findall(NUMBER, shown)]
    return all(
        abs(float(number) - one) <= (0.15 if 0 < one < 1 else max(1, 0.15 * one))
        for number, one in zip(match.groups(), wanted, strict=True)
    )


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("21 people, 0.55", True),
        ("30 people, 0.5", False),
        ("20 people, 0.9", False),
        ("20 dogs, 0.5", False),
    ],
)
def test_only_rounding_is_forgiven(printed, expected):
    assert resembles(printed, "20 people, 0.5") is expected


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("apt-get"), reason="the samples come from Debian's packages")
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_can_be_followed(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in steps(page):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        printed = done.stdout + done.stderr
        assert done.returncode == 0, f"{command}\n{printed}"
        for line in shown:
            assert any(resembles(each, line) for each in printed.splitlines()), f"{command}\n{printed}"
