import numpy as np
import pytest
from PIL import Image
from skimage import data

from seewhy import PhotoTagger
from seewhy.words.encoders import Described
from seewhy.words.encoders.close_up import Dinov2WithCloseUp, subject_box
from seewhy.words.encoders.dinov2 import Dinov2

pytest_plugins = ["tiny_encoders"]


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(data.chelsea()).resize((224, 140)).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def attending(rows, columns):
    """What DINOv2 might give for a photo of 20 by 10 patches, with its subject in some of them."""
    attention = np.full((10, 20), 0.01)
    attention[rows, columns] = 1
    return Described(np.zeros((10, 20, 1)), attention=attention)


def test_the_box_lies_round_the_subject_and_within_the_picture():
    assert subject_box(attending(slice(2, 7), slice(5, 15)), (200, 100)) == pytest.approx(
        (43.6, 16.8, 156.4, 73.2)
    )
    assert subject_box(attending(slice(None), slice(None)), (200, 100)) == (0, 0, 200, 100)


def test_a_subject_that_fills_the_photo_is_averaged_with_its_mirror_image(tiny_encoders, photo, monkeypatch):
    monkeypatch.setattr("seewhy.words.encoders.close_up.subject_box", lambda _, size: (0, 0, *size))
    pixels = np.asarray(Image.open(photo))
    dinov2 = Dinov2(tiny_encoders[0])
    plain = dinov2(pixels)
    mirrored = dinov2(pixels[:, ::-1])
    described = Dinov2WithCloseUp(tiny_encoders[0])(pixels)
    class_token, mean_patch = np.split(described.vector, 2)
    np.testing.assert_allclose(class_token, (plain.vector + mirrored.vector)[:64] / 2, atol=1e-5)
    np.testing.assert_array_equal(mean_patch, plain.vector[64:])
    np.testing.assert_array_equal(described.patches, plain.patches)


def test_a_file_is_described_as_its_pixels_are_and_only_once(tiny_encoders, photo, monkeypatch):
    encoder = Dinov2WithCloseUp(tiny_encoders[0])
    fresh = encoder(np.asarray(Image.open(photo)))
    encoder(photo)
    monkeypatch.delattr(Dinov2, "run")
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
