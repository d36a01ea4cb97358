"""What the page does with a library, from Python."""

import csv
import shutil

import numpy as np
import pytest
from textures import picture, showing, stalled, write_photos, write_tags

from seewhy import PhotoLibrary, SeewhyError
from seewhy.runtime.progress import watching
from seewhy.words.collection.reading import read_collection
from seewhy.words.index import blocks
from seewhy.words.library import Scope, stages

pytest_plugins = ["textures"]

EVERYTHING = slice(0, 99)


@pytest.fixture
def opened(library):
    with PhotoLibrary(library) as opened:
        yield opened


def files(matches):
    return {match.file for match in matches}


def verdicts(library):
    return {(verdict.file, verdict.word): verdict.fits for verdict in library.corrections()}


def test_typed_tags_become_the_known_words(opened):
    opened.correct("00.png", "Stripe", True)
    opened.correct(["01.png", "02.png"], "zoo,  India", True)
    added = {(file, word): True for file in ("01.png", "02.png") for word in ("zoo", "India")}
    assert verdicts(opened) == {("00.png", "stripes"): True, **added}
    assert files(opened.search("stripe")) == showing("stripes")


def test_every_verdict_can_be_undone(opened):
    steps = [
        (["00.png"], "bars", False),
        (["00.png", "01.png"], "bars, oops", True),
        (["00.png", "01.png"], "oops", False),
    ]
    history = [(verdicts(opened), opened.correct(*step)) for step in steps]
    assert verdicts(opened) == {("00.png", "bars"): True, ("01.png", "bars"): True}
    for before, replaced in reversed(history):
        opened.restore(replaced)
        assert verdicts(opened) == before


def test_a_taught_word_spreads_to_like_photos_and_to_later_ones_and_goes_with_its_verdicts(model, tmp_path):
    photos = write_photos(tmp_path / "photos", 48, 100)
    with PhotoLibrary.index(model, photos, tmp_path / "library") as library:
        before = library.search("bars")
        wanted = showing("bars", "rain", count=48)
        undo = library.correct(sorted(wanted)[:3], "plaid", True) + library.correct(
            sorted(wanted)[:3], "bars", False
        )
        assert len(library.search("plaid")) == 3
        assert (sorted(library.teach()), library.teach()) == (["bars", "plaid"], [])
        assert files(library.search("plaid")) == wanted
        left = files(library.search("bars"))
        others = showing("bars", count=48) - wanted
        assert (left <= others, len(left) >= len(others) - 2) == (True, True)
        picture("rain", "bars", 7).save(photos / "late.png")
        library.update(photos)
        assert "plaid" in library.tags("late.png")
        library.restore(undo)
        library.teach()
        assert [match for match in library.search("bars") if match.file != "late.png"] == before


def test_questions_leave_out_what_was_answered_or_skipped(opened):
    opened.correct("00.png", "bars", True)
    asked = opened.questions("Bars", count=99, skip=[2])
    assert {word for _, word in asked} == {"bars"}
    assert files(photo for photo, _ in asked) == showing() - {"00.png", "01.png"}


def test_review_asks_about_doubtful_results_before_sure_results_and_near_misses(opened):
    chances = [0.99, 0.3, 0.6, 0.02, 0.8, 0.45, *[0.001] * 6]
    with opened._database.transaction(write=True) as sql:
        sql.execute("INSERT INTO words VALUES (1, 'train', 99, 5, 0)")
        blocks.write_probabilities(sql, 1, np.arange(1, 13), ["train"], np.array([chances]).T)
    with PhotoLibrary(opened.path) as library:
        asked = [chances[photo.id - 1] for photo, _ in library.questions("train", 5)]
        assert asked == [0.6, 0.8, 0.45, 0.99, 0.3]
        on_any_word = library.questions(count=99, skip=[2])
        assert sorted(photo.file for photo, _ in on_any_word) == sorted(showing() - {"01.png"})
        assert len({word for _, word in on_any_word[:3]}) == 3
        assert library.questions(count=3, skip=[2]) == on_any_word[:3]


def test_review_of_all_words_begins_with_the_word_that_has_the_most_telling_question(opened):
    threshold = opened.model().threshold
    with opened._database.transaction(write=True) as sql:
        for place, word in enumerate(["train", "tracks", "smoke"]):
            chances = np.full((12, 1), 0.001)
            chances[place] = threshold + 1e-3 * (2 - place)
            sql.execute("INSERT INTO words VALUES (1, ?, 99, 5, 0)", (word,))
            blocks.write_probabilities(sql, 1, np.arange(1, 13), [word], chances)
    with PhotoLibrary(opened.path) as library:
        assert [word for _, word in library.questions(count=3)] == ["smoke", "tracks", "train"]


def test_a_topic_leads_with_typical_photos_and_not_with_one_rare_word(opened):
    """Photos 1 to 6 are trains with tracks. Photo 7 has smoke, surely, and nothing else."""
    chances = {"train": [0.8] * 6 + [0] * 6, "tracks": [0.7] * 6 + [0] * 6, "smoke": [0] * 6 + [1] + [0] * 5}
    with opened._database.transaction(write=True) as sql:
        sql.executemany("INSERT INTO words VALUES (1, ?, 99, 5, 0)", zip(chances))
        blocks.write_probabilities(sql, 1, np.arange(1, 13), list(chances), np.array([*chances.values()]).T)
    with PhotoLibrary(opened.path) as library:
        assert library.search("train OR tracks OR smoke")[0].file == "06.png"
        assert {photo.id for photo in library.of_topic("train", EVERYTHING).photos} == {1, 2, 3, 4, 5, 6}


def test_a_folder_is_not_its_neighbour_with_a_longer_name(opened, photos):
    for folder, file in [("a", "00.png"), ("a/b", "01.png"), ("a b", "02.png"), ("a0", "03.png")]:
        (photos / folder).mkdir()
        (photos / file).rename(photos / folder / file)
    opened.update(photos)
    assert files(opened.by_date(Scope("a"), EVERYTHING).photos) == {"a/00.png", "a/b/01.png"}
    assert files(opened.results("bars", None, Scope("a"), EVERYTHING).photos) == {"a/00.png"}
    assert [(shelf.name, shelf.total, shelf.nested) for shelf in opened.shelves()[0]] == [
        ("a", 2, True),
        ("a b", 1, False),
        ("a0", 1, False),
    ]


def test_export_writes_the_owners_keywords(cli, opened, photos, tmp_path):
    (photos / "00.png.xmp").write_text(
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:subject="holiday, rain"/></rdf:RDF>'
    )
    opened.update(photos)
    opened.correct("00.png", "bars, =1+1", True)
    opened.correct("00.png", "rain", False)
    table = tmp_path / "keywords.csv"
    assert cli("words", "export", opened.path, "--xmp", "-o", table).code == 0
    assert [path.name for path in photos.glob("*.xmp")] == ["00.png.xmp"]
    assert set(read_collection(photos).photos[0].words) == {"holiday", "bars", "=1+1"}
    assert "machine-made" not in (photos / "00.png.xmp").read_text()
    _, (_, tags, rejected) = csv.reader(table.read_text("utf-8-sig").splitlines())
    assert (tags[0], rejected) == ("[", "rain")

    assert cli("words", "export", opened.path, "--xmp", "--predictions").code == 0
    assert "machine-made" not in (photos / "00.png.xmp").read_text()  # no verdict shows any word to be right
    assert (
        cli("words", "export", opened.path, "--xmp", "--word", "stripes", "-o", photos / "metadata.csv").code
        == 0
    )
    assert "machine-made|stripes" in (photos / "00.png.xmp").read_text()
    assert [set(p.words) for p in read_collection(photos / "metadata.csv").photos if p.words] == [
        {"holiday", "bars", "=1+1"}
    ]
    assert cli("words", "export", opened.path, "-o", opened.path).code == 2


def test_export_passes_over_a_file_that_is_now_another_photo(cli, opened, photos):
    opened.correct("00.png", "keeper", True)
    shutil.copy(photos / "01.png", photos / "00.png")
    outcome = cli("words", "export", opened.path, "--xmp")
    assert (outcome.code, "index again" in outcome.err, list(photos.glob("*.xmp"))) == (1, True, [])


def test_a_second_index_run_is_refused_and_harms_nothing(cli, model, photos, library):
    library.unlink()
    with stalled("photo", 1, "words", "index", model, photos, "-o", library):
        with pytest.raises(SeewhyError, match="another run is writing it"):
            PhotoLibrary.index(model, photos, library)
        assert library.exists()


def test_without_a_model_a_first_one_makes_photos_searchable_until_a_better_one_is_learned(
    model, tmp_path, monkeypatch
):
    photos = write_photos(tmp_path / "photos", 12, 100)
    searchable = []
    write_tags(photos, {"00.png": ["raining"]})

    def learn(some, *_):
        searchable.append((len(some), len(library)))
        copy = stages.load_copy(model)
        return copy._replace(file=copy.file + bytes(len(some)), learned_from=len(some), learned_tags=1)

    monkeypatch.setattr(stages, "_FIRST_PHOTOS", 3)
    monkeypatch.setattr(stages, "_LEARNED_AT_ONCE", 6)
    monkeypatch.setattr(stages, "_UNTAGGED_PHOTOS", 7)
    monkeypatch.setattr(stages, "_learn", learn)
    with PhotoLibrary.of_folder(photos, tmp_path / "library") as library:
        steps = []
        with watching(lambda *step: steps.append(step)):
            library.update(photos)
        library.update(photos)
        assert (searchable, len(library)) == ([(3, 0), (8, 8)], 12)
        numbers = [int(what.split()[1]) for what, _, _ in steps if what.startswith("step")]
        assert (numbers, numbers[-1]) == (sorted(numbers), 4)
        assert library.tags("00.png")["raining"] == 1
