"""Verdicts on words that only the open vocabulary knows."""

import numpy as np
import pytest
from textures import write_photos

from seewhy import PhotoLibrary
from seewhy.words.index import blocks, scores
from seewhy.words.open import learning

pytest_plugins = ["tiny_encoders"]


@pytest.fixture
def library(tiny_encoders, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "listed_words", lambda: ["bar", "bird", "fence", "sea"])
    photos = write_photos(tmp_path / "photos", 12, 0)
    with PhotoLibrary.index(None, photos, tmp_path / "library", weights=tiny_encoders[0]) as made:
        yield made


def test_a_phrase_that_was_confirmed_can_be_rejected(library):
    library.correct("00.png", "a red kite", True)
    library.correct("00.png", "a red kite", False)
    assert [(verdict.word, verdict.fits) for verdict in library.corrections()] == [("a red kite", False)]
    assert "a red kite" not in library.words


def test_a_listed_word_keeps_its_exported_predictions_when_its_last_confirmation_goes(library):
    with library._database.transaction(write=True) as sql:
        blocks.write_probabilities(sql, 1, np.arange(1, 13), ["bird"], np.full((12, 1), 0.99))
    undo = library.correct("00.png", "bird", True)
    library.export_xmp(predictions=["bird"])
    library.restore(undo)
    library.export_xmp()
    assert sum("bird" in path.read_text() for path in library.folder.glob("*.xmp")) == 11


def test_a_rejection_names_no_group(library):
    with library._database.transaction(write=True) as sql:
        blocks.write_probabilities(sql, 1, np.arange(1, 13), ["bird"], np.full((12, 1), 0.99))

    def groups():
        return [[photo.file for photo in photos] for photos, _ in library.unnamed_groups()]

    before = groups()
    library.correct("00.png", "bird", False)
    library.teach()
    assert before
    assert groups() == before


@pytest.mark.parametrize("are_tied", [False, True])
def test_a_phrase_scores_a_photo_the_same_whatever_else_is_asked_for(library, monkeypatch, are_tied):
    if are_tied:
        with library._database.transaction(write=True) as sql:
            keys = np.zeros_like(blocks.read_zero_shot_keys(sql, 1, np.arange(1, 13)))
            keys[:, -1] = 1
            blocks.write_vectors(sql, "text_image_embeddings", 1, np.arange(1, 13), keys)
    monkeypatch.setattr(scores, "_RESCORED_MOMENTS", 6)
    monkeypatch.setattr(scores, "_SAMPLED_MOMENTS", 5)
    with library._index.snapshot() as state:
        is_needed = state.present & (np.arange(len(state.present)) % 2 == 0)
        of_all = scores.AllMoments(state).zero_shot_log_odds("a red kite")
        of_some = scores.AllMoments(state, is_needed=is_needed).zero_shot_log_odds("a red kite")
    assert of_some[is_needed] == pytest.approx(of_all[is_needed], abs=1e-4)
    assert np.isinf(of_some[state.present]).any()
