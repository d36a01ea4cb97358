"""The manual's examples run, its links lead somewhere, and its command reference is current."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from clips import write_video
from manual import blocks
from street import street, write_streets

from seewhy.cli import seewhy

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks/README.md"])


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name
    )


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    """What the examples speak of: photos/, labels/, street.jpg and street.mp4."""
    folder = tmp_path_factory.mktemp("docs")
    script = "import demo, pathlib, sys; demo.write_samples(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", script, folder / "photos"], cwd=ROOT / "examples", check=True)
    write_streets(folder / "labels", 6)
    street((20, 40, 150))[0].save(folder / "street.jpg")
    write_video(
        folder / "street.mp4", [np.asarray(street((20 + 5 * step, 40, 150))[0]) for step in range(12)]
    )
    return folder


@pytest.mark.slow
@pages_with("python")
def test_python_examples_run(page, material, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(material, tmp_path / "here"))
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)


@pages_with("sh|bash|console|")
def test_shell_examples_use_commands_and_options_that_exist(page):
    for line in "".join(blocks(page, "sh|bash|console|")).replace("\\\n", " ").splitlines():
        for job, name, rest in re.findall(r"\bseewhy (people|words) (\w+)([^|>&#]*)", line):
            command = seewhy.commands[job].get_command(click.Context(seewhy), name)
            assert command, line
            command.make_parser(click.Context(command)).parse_args(shlex.split(rest))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_command_reference_is_current():
    made = subprocess.check_output([sys.executable, ROOT / "docs/make_commands.py"], encoding="utf-8")
    assert (ROOT / "docs/commands.md").read_text() == made, "run `make docs`"
