"""Libraries of versions 3 and 4, and a words model of version 3, open whole and answer as they did.

They were made from generated pictures (`textures.py`), and `answers.json` holds what that release answered.
The library has folders, two files with the same bytes, taught words, exported verdicts, and a video with
verdicts on single moments. The two files in `absent/` had verdicts when they left it. Never make them again.
`v4-library` holds the same library as version 4 stores it, compressed.
"""

import json
import lzma
import shutil
from pathlib import Path

import pytest

from seewhy import PhotoLibrary, PhotoTagger
from seewhy.words.collection.reading import read_collection

FOLDER = Path(__file__).with_name("v3-library")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
# That release did not find a photo by its folder if it had keywords.
ANSWERS["searches"]["home AND rain"] = [["home/4.jpg", 1.0, None]]
# It also listed the video both for "bars" and for "NOT bars".
ANSWERS["searches"]["stripes NOT bars"] = [
    match for match in ANSWERS["searches"]["stripes NOT bars"] if match[0] != "trip/clip.mp4"
]
SOURCES = ["sidecar", "folder"]


@pytest.fixture(params=[3, 4])
def home(request, tmp_path):
    home = shutil.copytree(FOLDER, tmp_path / "home")
    if request.param == 4:
        packed = FOLDER.with_name("v4-library") / "photos.library.xz"
        (home / "photos.library").write_bytes(lzma.decompress(packed.read_bytes()))
    return home


@pytest.fixture
def library(home):
    with PhotoLibrary(home / "photos.library") as opened:
        yield opened


def assert_matches(matches, expected, tolerance):
    assert [(match.file, match.time) for match in matches] == [(file, time) for file, _, time in expected]
    assert [match.score for match in matches] == pytest.approx(
        [score for _, score, _ in expected], abs=tolerance
    )


@pytest.mark.parametrize(("query", "expected"), ANSWERS["searches"].items(), ids=ANSWERS["searches"])
def test_a_search_answers_as_it_did(library, query, expected):
    assert_matches(library.search(query), expected, 1e-6)


def test_a_search_by_example_answers_as_it_did(library):
    assert_matches(library.search(like=library.folder / "0.jpg", top=20), ANSWERS["like 0.jpg"], 0.01)


def test_it_keeps_its_tags_verdicts_and_classifiers(library):
    assert {file: library.tags(file) for file in ANSWERS["tags"]} == ANSWERS["tags"]
    assert [list(verdict) for verdict in library.corrections()] == ANSWERS["verdicts"]
    assert library.export_csv().decode("utf-8-sig") == ANSWERS["table"]


def test_its_words_are_taught_again_by_the_present_learner(library):
    assert set(library.teach()) == {verdict.word for verdict in library.corrections()}
    assert library.teach() == []


def test_the_model_and_the_taught_model_tag_as_they_did(library, home):
    photo = home / "absent/away.jpg"
    by_file = PhotoTagger.load(home / "words.seewhy").tag(photo, top=9)
    assert by_file == pytest.approx(ANSWERS["model on away.jpg"], abs=0.01)
    assert library.model().tags(photo, top=9) == pytest.approx(ANSWERS["taught model on away.jpg"], abs=0.01)


def test_absent_files_come_back_with_their_verdicts(library, home):
    shutil.copytree(home / "absent", library.folder, dirs_exist_ok=True)
    assert library.update(library.folder, sources=SOURCES).read == 3  # and the video, for all its scenes
    confirmed = {match.file: match.time for match in library.search("lost") if match.score == 1}
    assert confirmed == {"away.jpg": None, "gone.mp4": 1.333}


def test_an_exported_verdict_that_is_taken_back_leaves_its_sidecar(library):
    library.correct("home/4.jpg", "holiday", None)
    library.export_xmp()
    words = {photo.name: photo.words for photo in read_collection(library.folder).photos}
    assert sorted(words["home/4.jpg"]) == ["holiday", "rain"]
