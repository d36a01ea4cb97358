import json
from types import SimpleNamespace

import numpy as np
import pytest
from textures import PAIRS, picture, write_photos, write_tags

from seewhy import PhotoLibrary, PhotoTagger, SeewhyError
from seewhy.words.open import learning
from seewhy.words.open.parts import Parts
from seewhy.words.open.zero_shot import (
    LISTED_EMBEDDINGS,
    ZeroShot,
    listed_words,
    write_listed_embeddings,
)
from seewhy.words.text.vocabulary import fold
from seewhy.words.vectors import unit

pytest_plugins = ["tiny_encoders"]
NAMES = ["bar", "cat", "dog", "fence", "sea", "sky"]


@pytest.fixture(autouse=True)
def few_names(monkeypatch):
    monkeypatch.setattr(learning, "listed_words", lambda: NAMES)


def test_the_list_has_each_word_once():
    words = listed_words()
    assert len({fold(word) for word in words} - {""}) == len(words) > 400


def test_photos_without_tags_are_named_and_any_phrase_is_tagged_and_located(tiny_encoders, tmp_path, cli):
    photos = write_photos(tmp_path / "p", 6, 0)
    model = tmp_path / "m"
    weights = ("--weights", tiny_encoders[0])
    (photos / "broken.png").write_bytes(b"no picture")
    learned = cli("words", "learn", photos, "-o", model, "--open-vocabulary", "--size", 8, *weights)
    assert (learned.code, learned.err.count("broken.png")) == (1, 1)

    line = json.loads(cli("words", "tag", model, photos / "00.png", "--top", 9, *weights).out)
    assert sorted(line["tags"]) == sorted(line["stock"]) == NAMES
    asked = ("--word", "a red kite", "--word", "Cats", "--threshold", 0)
    tags = json.loads(cli("words", "tag", model, photos / "00.png", *asked, *weights).out)["tags"]
    assert (tags.keys(), tags["cat"]) == ({"a red kite", "cat"}, line["tags"]["cat"])
    place = json.loads(cli("words", "where", model, photos / "00.png", "a red kite", "--json", *weights).out)
    assert place["word"] == "a red kite"


def test_the_owners_words_come_first_and_survive_saving(tiny_encoders, tmp_path):
    photos = [picture(*pair) for pair in PAIRS]
    words = [list(pair) for pair in PAIRS[:6]] + [[]] * 6
    tagger = PhotoTagger(8, open_vocabulary=True, weights=tiny_encoders[0]).fit(photos, words)
    assert list(tagger.classes_) == ["bars", "New York", "rain", "stripes", *NAMES[1:]]
    assert [entry.photos for entry in tagger.reliability_] == [
        sum(w in p for p in PAIRS[:6]) for w in tagger.classes_[:4]
    ]
    tagger.save(tmp_path / "model")
    loaded = PhotoTagger.load(tmp_path / "model", weights=tiny_encoders[0])
    assert loaded.open_vocabulary
    np.testing.assert_allclose(loaded.predict_proba(photos[:2]), tagger.predict_proba(photos[:2]), 1e-5)


def test_a_library_needs_no_model_and_says_who_answered(tiny_encoders, tmp_path, cli):
    photos = write_photos(tmp_path / "p", 6, 0)
    library = tmp_path / "l"
    weights = tiny_encoders[0]
    index = ("words", "index", photos, "-o", library, "--weights", weights)
    assert cli(*index).code == 0
    assert "0 encoded" in cli(*index).err
    with PhotoLibrary(library, weights=weights) as opened:
        found = dict(opened.search("a red kite", top=6))
        model = opened.model()
    for file, score in found.items():
        assert model.tags(photos / file, 1, words=["a red kite"]) == {
            "a red kite": pytest.approx(score, 0.25)
        }

    write_tags(photos, {"00.png": ["Rex"]})
    assert "6 encoded" in cli(*index).err  # the first tag is learned at once
    outcome = cli("words", "search", library, "Rex OR red kite", "--json", "--weights", weights)
    assert json.loads(outcome.out)[0] == {
        "file": "00.png",
        "score": 1,
        "matched": ["tag"],
        "stock": ["red kite"],
    }
    assert "'Rex': answered by your tags" in outcome.err


def test_sift_has_no_open_vocabulary():
    with pytest.raises(SeewhyError, match="needs the descriptor dinov2"):
        PhotoTagger(descriptor="sift", open_vocabulary=True).fit([picture("rain", "bars")])


def test_packed_parts_answer_as_their_patches_do():
    rng = np.random.default_rng(0)
    listed, patches = (unit(rng.normal(size=(count, 128)).astype(np.float32)) for count in (200, 40))
    zero_shot = ZeroShot.of([""] * 200, listed)
    patches[7] = unit(patches[7] + listed[3])
    parts = Parts.of(zero_shot, zero_shot.keys(patches))
    whole = np.full((1, 200), -30, np.float32)
    margins = parts.margins(parts.pack(zero_shot, patches)[None], whole, zero_shot.listed_queries)[0]
    assert margins.argmax() == 3
    assert (
        np.corrcoef(margins, (zero_shot.keys(patches) @ zero_shot.listed_queries.T).max(axis=0))[0, 1] > 0.5
    )


def test_the_package_has_an_embedding_of_every_word_of_the_list():
    with np.load(LISTED_EMBEDDINGS) as shipped:
        assert shipped["words"].tolist() == listed_words()


def test_the_embeddings_of_the_list_are_written_as_they_are_shipped(tmp_path):
    siglip = SimpleNamespace(sha256="0" * 64, text=lambda _: np.ones(768, np.float32))
    write_listed_embeddings(siglip, tmp_path / "words.npz")
    with np.load(tmp_path / "words.npz") as written, np.load(LISTED_EMBEDDINGS) as shipped:
        assert written.files == shipped.files
        for name in shipped.files:
            assert (written[name].shape, written[name].dtype) == (shipped[name].shape, shipped[name].dtype)


def test_a_folders_name_finds_its_photos_and_nothing_is_learned_from_it(tiny_encoders, tmp_path):
    for folder, seed in {"2023": 0, "Phone backup": 50}.items():
        write_photos(tmp_path / "p" / folder, 4, seed)
    with PhotoLibrary.index(None, tmp_path / "p", tmp_path / "l", weights=tiny_encoders[0]) as library:
        assert library.search("2023") == [(f"2023/0{n}.png", 1) for n in range(4)]
        assert ["fact" in match.matched for match in library.search("phone backup", top=5)] == [
            *[True] * 4,
            False,
        ]
        assert library.model().dictionary.words == ()

        # Phrases that are scored together, and only where a fact holds, score as each does alone.
        write_photos(tmp_path / "p/2023/later", 2, 9)
        library.update(tmp_path / "p")
        first, second = (dict(library.search(f'"{phrase}"')) for phrase in ("phone backup", "phone backups"))
        expected = {file: first[file] * second[file] for file in first.keys() & second if "later" in file}
        assert dict(library.search('"phone backup" "phone backups" folder:later')) == pytest.approx(expected)
        assert expected
        assert {word for _, word in library.questions(count=50)} <= set(NAMES)
        assert b"Phone backup/00.png,,,Phone backup" in library.export_csv()


def test_an_owners_tag_stays_as_typed_beside_a_name_of_the_list(tiny_encoders, tmp_path):
    with PhotoLibrary.index(
        None, write_photos(tmp_path / "p", 4, 0), tmp_path / "l", weights=tiny_encoders[0]
    ) as library:
        library.correct("00.png", "Cats, Sky", True)
        assert {verdict.word for verdict in library.corrections()} == {"Cats", "Sky"}
        assert library.search("sky")[0] == ("00.png", 1)
