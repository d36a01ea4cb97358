import numpy as np
import pytest
from PIL import Image
from skimage import data

from seewhy import PhotoTagger
from seewhy.words.encoders.close_up import Dinov2WithCloseUp, subject_cells
from seewhy.words.encoders.dinov2 import Dinov2

pytest_plugins = ["tiny_encoders"]


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(data.chelsea()).resize((224, 140)).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_the_close_up_keeps_the_cells_of_the_subject():
    attention = np.full((10, 16), 0.01)
    attention[1:9, 2:10] = 1
    expected = np.zeros((20, 32), bool)
    expected[2:18, 4:20] = True
    np.testing.assert_array_equal(subject_cells(attention, (448, 280)), np.flatnonzero(expected))


def test_only_the_given_cells_are_seen_and_each_in_its_place(tiny_encoders):
    dinov2 = Dinov2(tiny_encoders[0], int8=False)
    pixels = data.chelsea()[:28, :42].copy()
    tokens, _ = dinov2.run_on_cells(pixels, np.array([1, 5]))
    pixels[:, :14] = 0
    reordered, _ = dinov2.run_on_cells(pixels, np.array([5, 1]))
    np.testing.assert_allclose(reordered, tokens[[0, 2, 1]], atol=1e-4)
    pixels[14:, 28:] = 0
    assert not np.allclose(dinov2.run_on_cells(pixels, np.array([1, 5]))[0], tokens, atol=1e-2)


def test_the_class_token_is_mixed_with_that_of_the_mirrored_subject(tiny_encoders):
    pixels = np.asarray(Image.fromarray(data.chelsea()).resize((448, 280)))
    dinov2 = Dinov2(tiny_encoders[0])
    plain = dinov2(pixels)
    close_up, _ = dinov2.run_on_cells(pixels[:, ::-1], subject_cells(plain.attention[:, ::-1], (448, 280)))
    described = Dinov2WithCloseUp(tiny_encoders[0])(pixels)
    class_token, mean_patch = np.split(described.vector, 2)
    np.testing.assert_allclose(class_token, 0.3 * plain.vector[:64] + 0.7 * close_up[0], atol=1e-5)
    np.testing.assert_array_equal(mean_patch, plain.vector[64:])
    np.testing.assert_array_equal(described.patches, plain.patches)


def test_a_file_is_described_as_its_pixels_are_and_only_once(tiny_encoders, photo, monkeypatch):
    encoder = Dinov2WithCloseUp(tiny_encoders[0])
    fresh = encoder(np.asarray(Image.open(photo)))
    encoder(photo)
    monkeypatch.delattr(Dinov2, "run_on_cells")
    np.testing.assert_array_equal(encoder(photo).vector, fresh.vector)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 3000, 3), (3000, 2, 3)])
def test_a_blank_picture_of_any_shape_has_a_close_up(tiny_encoders, shape):
    assert np.isfinite(Dinov2WithCloseUp(tiny_encoders[0])(np.zeros(shape, np.uint8)).vector).all()


def test_a_tagger_keeps_its_close_ups_and_its_codes_need_none(tiny_encoders, tmp_path, monkeypatch):
    pictures = [data.chelsea(), data.coffee(), data.astronaut()]
    tagger = PhotoTagger(4, method="kmeans", weights=tiny_encoders[0]).fit(pictures, ["cat", "cup", "face"])
    tagger.save(tmp_path / "model")
    loaded = PhotoTagger.load(tmp_path / "model", weights=tiny_encoders[0])
    assert isinstance(loaded.model_.dictionary.encoder, Dinov2WithCloseUp)
    assert loaded.descriptor == "dinov2"
    np.testing.assert_allclose(loaded.predict_proba(pictures), tagger.predict_proba(pictures), atol=1e-5)
    monkeypatch.delattr(Dinov2WithCloseUp, "__call__")
    assert loaded.dictionary_.transform(pictures).shape == (3, 4)
