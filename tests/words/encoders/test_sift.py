import numpy as np
import pytest
from skimage import data

from seewhy.words.encoders.sift import FLAT, DenseSift, dense_sift


def plain_sift(grey):
    """Each descriptor by itself, from the definition."""
    padded = np.pad(grey.astype(float), 1, mode="edge")
    dx = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    dy = (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    turn = np.arctan2(dy, dx)[..., None] * 4 / np.pi - np.arange(8)
    votes = np.hypot(dx, dy)[..., None] * np.maximum(0, 1 - abs((turn + 4) % 8 - 4))
    offsets = np.arange(4) - 1.5

    def cell_weights(index, size):
        centres = 8 * index + 4 + 4 * offsets[:, None]
        triangles = np.maximum(0, 1 - abs(np.arange(size) + 0.5 - centres) / 4)
        return triangles * np.exp(-(offsets[:, None] ** 2) / 8)

    result = np.zeros((grey.shape[0] // 8, grey.shape[1] // 8, 128))
    for row, column in np.ndindex(result.shape[:2]):
        down = cell_weights(row, grey.shape[0])
        across = cell_weights(column, grey.shape[1])
        histogram = np.einsum("iy,jx,yxd->ijd", down, across, votes, optimize=True).ravel()
        length = np.linalg.norm(histogram)
        capped = np.minimum(histogram, 0.2 * length)
        result[row, column] = np.sqrt(capped / capped.sum()) * min(length / FLAT, 1)
    return result


@pytest.mark.parametrize(
    ("height", "width", "contrast"), [(48, 64, 1), (8, 8, 1), (40, 8, 1), (32, 32, 0.01)]
)
def test_the_kernel_equals_its_plain_twin(height, width, contrast):
    grey = data.camera()[140 : 140 + height, 220 : 220 + width].astype(np.float32) * np.float32(contrast)
    np.testing.assert_allclose(dense_sift(grey) ** 2, plain_sift(grey) ** 2, atol=3e-4)


def test_brightness_and_contrast_change_nothing():
    grey = np.random.default_rng(0).integers(0, 255, (24, 24)).astype(np.float32)
    np.testing.assert_allclose(dense_sift(grey / 2 + 40), dense_sift(grey), atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(dense_sift(grey), axis=2), 1, atol=1e-5)


def test_colour_is_read_as_luma():
    pixels = data.chelsea()[100:132, 150:190]
    expected = plain_sift(pixels @ [0.299, 0.587, 0.114])
    np.testing.assert_allclose(DenseSift().run(pixels)[0] ** 2, expected**2, atol=3e-4)


def test_a_blank_picture_gives_zeros():
    assert not dense_sift(np.full((16, 16), 99, np.float32)).any()
