import pickle
import shutil

import numpy as np
import pytest
from PIL import Image
from skimage import data

from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.words.encoders import encoder_named, sift
from seewhy.words.encoders.encoder import PhotoFile, grid_size

SIFT = encoder_named("sift")


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(data.chelsea()).resize((192, 128)).save(tmp_path / "a.png")
    return tmp_path / "a.png"


@pytest.mark.parametrize(
    ("size", "long_side", "expected"),
    [
        ((192, 128), 224, (224, 154)),
        ((4000, 6000), 224, (154, 224)),
        ((448, 308), 448, (448, 308)),
        ((1, 1), 224, (224, 224)),
        ((12000, 800), 224, (616, 42)),
        ((1, 60000), 224, (14, 896)),
    ],
)
def test_the_grid_keeps_the_aspect_and_is_bounded(size, long_side, expected):
    assert grid_size(size, long_side, 14) == expected


def test_a_copy_comes_from_the_cache_and_equals_a_fresh_result(photo, tmp_path, monkeypatch):
    fresh = SIFT(np.asarray(Image.open(photo)))
    SIFT(photo)
    monkeypatch.delattr(sift, "dense_sift")
    stored = pickle.loads(pickle.dumps(SIFT))(shutil.copy(photo, tmp_path / "b.png"))
    np.testing.assert_array_equal(stored.patches, fresh.patches)
    assert (stored.patches.shape, stored.patches.dtype, stored.vector) == ((19, 28, 128), np.float32, None)


def test_a_photo_that_is_copied_while_it_is_read_is_not_cached_as_the_empty_file(photo, tmp_path):
    arriving = tmp_path / "arriving.png"
    arriving.touch()
    seen_empty = PhotoFile(arriving)
    assert seen_empty.content
    shutil.copy(photo, arriving)
    with pytest.raises(BadFile, match="changed while it was being read"):
        SIFT(seen_empty)
    arriving.write_bytes(b"")
    with pytest.raises(BadFile, match="is empty"):
        SIFT(arriving)


def test_new_content_or_another_size_misses_the_cache(photo):
    assert SIFT(photo).patches.shape[:2] == (19, 28)
    assert SIFT(photo, long_side=96).patches.shape[:2] == (8, 12)
    Image.new("RGB", (10, 20)).save(photo)
    assert SIFT(photo).patches.shape[:2] == (28, 14)


def test_packing_loses_under_half_a_per_cent():
    pixels = data.chelsea()[:152, :224]
    exact = SIFT.run(pixels).patches
    assert (abs(SIFT(pixels).patches - exact) <= 0.004 * abs(exact).max(axis=2, keepdims=True)).all()


def test_the_grid_lies_over_the_upright_photo(photo, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(photo).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(SIFT(tmp_path / "turned.png").patches, SIFT(photo).patches)


@pytest.mark.parametrize("shape", [(1, 1, 3), (800, 12000, 3)])
def test_blank_extremes_are_finite(shape):
    assert np.isfinite(SIFT(np.zeros(shape, np.uint8)).patches).all()


def test_a_broken_file_and_an_unknown_descriptor_are_named(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"not a picture")
    with pytest.raises(BadFile, match=r"a\.jpg"):
        SIFT(tmp_path / "a.jpg")
    with pytest.raises(SeewhyError, match="dinov2, sift"):
        encoder_named("surf")
