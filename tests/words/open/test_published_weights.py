"""The whole path on SigLIP 2 itself, which CI downloads. Elsewhere it runs if the weights are at hand."""

import json
import os
import subprocess
import sys

import pytest
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from skimage import data
from spotter import ENVIRONMENT

from seewhy import PhotoLibrary
from seewhy.words.encoders import encoder_named
from seewhy.words.encoders.siglip import REPOSITORY, REVISION
from seewhy.words.open.zero_shot import embed_phrases, listed_embeddings, listed_words

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI")
    and not try_to_load_from_cache(REPOSITORY, "model.safetensors", revision=REVISION),
    reason="needs a download of 1.5 GB",
)
SEARCH = """
import sys
from seewhy.cli import run
run(["words", "search", sys.argv[1], "a cup of espresso", "--json"])
status = dict(line.split(":") for line in open("/proc/self/status"))
print(int(status["VmHWM"].split()[0]) * 1024, "torch" in sys.modules)
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory, private_cache):
    home = tmp_path_factory.mktemp("published")
    (home / "photos").mkdir()
    for name in ("astronaut", "brick", "chelsea", "coffee", "rocket"):
        Image.fromarray(getattr(data, name)()).save(home / "photos" / f"{name}.jpg")
    with PhotoLibrary.index(None, home / "photos", home / "library") as opened:
        yield opened


@pytest.mark.parametrize(
    ("query", "files"),
    [
        ("cat", ["chelsea.jpg"]),
        ("Katze", ["chelsea.jpg"]),
        ("a woman in an orange space suit", ["astronaut.jpg"]),
        ("a herd of zebras", []),
        ("qwertyuiop", []),
        ("???", []),
        ("no coffee, no cat, no rocket, no woman", ["brick.jpg"]),
        ("a woman without a cat", ["astronaut.jpg"]),
    ],
)
def test_a_phrase_finds_its_photos_and_no_others(library, query, files):
    assert [match.file for match in library.search(query)] == files
    assert set(library.answered(query).values()) == {"stock"}


def test_photos_are_named_and_a_phrase_is_located(library):
    assert "coffee" in library.tags("coffee.jpg")
    pair = Image.new("RGB", (600, 200))
    model = library.model()
    for left, picture in [(0, data.coffee()), (300, data.chelsea())]:
        pair.paste(Image.fromarray(picture).resize((300, 200)), (left, 0))
    assert model.where(pair, "a cup of coffee").peak[0] < 300 < model.where(pair, "a tabby kitten").peak[0]
    assert not model.where(pair, "a herd of zebras").found


def test_the_package_has_embedded_the_list_as_the_published_weights_do():
    siglip = encoder_named("dinov2+siglip2").siglip
    words = listed_words()[::200]
    assert (listed_embeddings(siglip, words) * embed_phrases(siglip, words)).sum(axis=1).min() > 0.995


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_search_takes_under_a_gigabyte_and_no_pytorch(library):
    environment = ENVIRONMENT | {"SEEWHY_CACHE": os.environ["SEEWHY_CACHE"]}
    output = subprocess.check_output([sys.executable, "-c", SEARCH, library.path], env=environment, text=True)
    matches = json.loads(output.splitlines()[0])
    peak, has_torch = output.split()[-2:]
    assert ([match["file"] for match in matches], has_torch) == (["coffee.jpg"], "False")
    assert int(peak) < 1e9
