"""Files that the first release wrote open whole, and answer as they did. Every later release must pass this.

They were made from generated pictures (`street.py`, `textures.py`). Never make them again.
"""

import json
import shutil
from pathlib import Path

import pytest

from seewhy import PeopleDetector, PhotoLibrary, VisualDictionary


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "v1"))


def test_the_people_model_detects():
    detector = PeopleDetector.load("people.seewhy")
    found = detector.detect("street.jpg")
    assert detector.threshold == 0.5
    assert found.xyxy.tolist() == [pytest.approx([60.3, 52.5, 102.2, 158.5], abs=1)]
    assert found.confidence == pytest.approx([0.657], abs=0.03)


def test_the_people_model_explains_and_can_be_trained_further(cli):
    (box,) = json.loads(
        cli("people", "explain", "street.jpg", "-m", "people.seewhy", "-o", "why.html", "--json").out
    )
    assert len(box["components"]) == 4
    assert "empty scene" in box["shares"]
    Path("street.txt").write_text("% bbGt version=3\nperson 60 50 44 110 0 0 0 0 0 0 0\n")
    assert (
        cli(
            "people", "train", "street.txt", "--from", "people.seewhy", "--minutes", "0.01", "-o", "further"
        ).code
        == 0
    )
    assert len(PeopleDetector.load("further").detect("street.jpg", 0.1)) >= 1


def test_the_words_model_encodes_tags_and_shows_where(cli):
    dictionary = VisualDictionary.load("words.seewhy")
    assert sorted(dictionary.words_) == ["New York", "bars", "rain", "stripes"]
    code = [0, 130, 65, 0, 0, 0, 71, 35, 0, 66, 0, 0, 0, 25, 0, 0]
    assert dictionary.transform(["photos/0.png"])[0] == pytest.approx(code, abs=2)

    last = json.loads(cli("words", "tag", "words.seewhy", "photos").out.splitlines()[-1])
    assert last["tags"] == pytest.approx({"New York": 0.9987, "stripes": 0.9983}, abs=3e-4)
    where = json.loads(cli("words", "where", "words.seewhy", "photos/0.png", "bars", "--json").out)
    assert where["box"] == pytest.approx([123, 0, 224, 112], abs=8)


def test_the_library_keeps_its_tags_corrections_vectors_and_model():
    with PhotoLibrary("photos.library") as library:
        assert (len(library), library.folder.resolve()) == (4, Path("photos").resolve())
        assert library.tags("0.png") == pytest.approx(
            {"holiday": 1, "bars": 0.999, "stripes": 0.999}, abs=1e-3
        )
        assert library.search("favourite") == [("1.png", 1)]  # confirmed
        assert library.search("rain") == []  # rejected
        alike = dict(library.search(like="photos/1.png", top=4))
        assert alike == pytest.approx({"1.png": 1, "0.png": 0.954, "3.png": 0.039, "2.png": 0.021}, abs=0.01)


def test_the_library_can_be_indexed_further():
    shutil.copy("street.jpg", "photos")
    with PhotoLibrary.index("words.seewhy", "photos", "photos.library") as library:
        assert (len(library), library.search("favourite")) == (5, [("1.png", 1)])
