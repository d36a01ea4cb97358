"""Generated photos whose words are known: each half of a photo is a texture, and its tags name the two.

Tests get the fixtures with `pytest_plugins = ["textures"]`. `python -m textures PLACE COUNT ARGUMENTS` is
`seewhy ARGUMENTS`, but it prints a line and stalls after COUNT calls of PLACE, to be killed at a known point.

PYTEST_DONT_REWRITE, since it is imported before it is named as a plugin.
"""

import csv
import itertools
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from spotter import ENVIRONMENT

from seewhy import PhotoLibrary
from seewhy.cli import main, run

ANGLES = {"stripes": 90, "bars": 0, "rain": 45, "New York": 135}
PAIRS = list(itertools.permutations(ANGLES, 2))
WIDTH = 224
HEIGHT = 112


def picture(left, right, seed=0):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    angle = np.radians(np.where(x < WIDTH / 2, ANGLES[left], ANGLES[right]) + rng.normal(0, 3))
    waves = np.sin((x * np.cos(angle) + y * np.sin(angle)) / rng.uniform(1.6, 2.4))
    return Image.fromarray((128 + 80 * waves + rng.normal(0, 12, x.shape)).clip(0, 255).astype(np.uint8))


def write_photos(folder, count, first_seed):
    """Photos `00.png`, `01.png` and so on, which go through `PAIRS` in turn."""
    folder.mkdir(parents=True)
    for number in range(count):
        picture(*PAIRS[number % len(PAIRS)], first_seed + number).save(folder / f"{number:02}.png")
    return folder


def write_tags(folder, tags):
    with (folder / "metadata.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("file_name", "tags"), *((n, ";".join(t)) for n, t in tags.items())])


def showing(*words, count=12):
    """The names of the photos that show all of `words`."""
    return {f"{n:02}.png" for n in range(count) if set(words) <= set(PAIRS[n % len(PAIRS)])}


def learn(photos, model, *options):
    arguments = ["words", "learn", photos, "-o", model, "--descriptor", "sift", "--size", "16", *options]
    assert run(list(map(str, arguments))) == 0
    return model


@pytest.fixture(scope="session")
def tagged_photos(tmp_path_factory, private_cache):
    """36 tagged photos. The tag `luck` is on one round of all the pairs, so no picture tells of it."""
    folder = write_photos(tmp_path_factory.mktemp("textures") / "tagged_photos", 36, 0)
    write_tags(folder, {f"{n:02}.png": [*PAIRS[n % 12], *["luck"] * (n < 12)] for n in range(36)})
    return folder


@pytest.fixture(scope="session")
def model(tagged_photos):
    return learn(tagged_photos, tagged_photos.parent / "textures.model", "--gaussians", "32")


@pytest.fixture(scope="session")
def indexed(model):
    home = model.parent / "indexed"
    PhotoLibrary.index(model, write_photos(home / "photos", 12, 100), home / "photos.library").close()
    return home


@pytest.fixture
def photos(indexed, tmp_path):
    """A test's own twelve new photos, without tags."""
    return shutil.copytree(indexed / "photos", tmp_path / "photos")


@pytest.fixture
def library(indexed, photos):
    """The path of a test's own library of `photos`."""
    return shutil.copy(indexed / "photos.library", photos.parent / "photos.library")


def found(library, *arguments, **options):
    with PhotoLibrary(library) as opened:
        return [match.file for match in opened.search(*arguments, **options)]


@contextmanager
def stalled(place, count, *arguments):
    """A real process that has stalled. It is killed at the end of the block, if it still runs."""
    command = [sys.executable, "-m", "textures", place, str(count), *map(str, arguments)]
    one_at_a_time = {**ENVIRONMENT, "OMP_NUM_THREADS": "1"}  # so that the count says which photo stalls
    with subprocess.Popen(
        command, env=one_at_a_time, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline() == b"stalled\n", process.stderr.read()
            yield process
        finally:
            process.kill()


def _stall_after(count, function):
    calls = itertools.count(1)

    def wrapped(*arguments):
        result = function(*arguments)
        if next(calls) == count:
            print("stalled", flush=True)
            time.sleep(600)
        return result

    return wrapped


if __name__ == "__main__":
    from seewhy.words.index import items
    from seewhy.words.library import indexing
    from seewhy.words.model import WordsModel

    indexing._BATCH_PHOTOS = 4
    indexing._BATCH_SECONDS = 600
    owner, name = {"photo": (WordsModel, "read_photo"), "batch": (items, "put")}[sys.argv.pop(1)]
    setattr(owner, name, _stall_after(int(sys.argv.pop(1)), getattr(owner, name)))
    main()
