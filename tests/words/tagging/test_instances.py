"""Boxes from a heat map, on drawn figures whose descriptors say which part of a figure a patch shows."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from seewhy.words.tagging.instances import find_instances

PATCH = 12
SIZE = (32 * PATCH, 20 * PATCH)
GROUND, HEAD, BODY = range(3)


def snowmen(*centres):
    """A head on a body at each x. Returns a blurred heat, the patches and the picture."""
    parts = Image.new("L", SIZE, GROUND)
    for x in centres:
        ImageDraw.Draw(parts).ellipse((x - 36, 48, x + 36, 120), fill=HEAD)
        ImageDraw.Draw(parts).ellipse((x - 48, 108, x + 48, 204), fill=BODY)
    part_of_pixel = np.asarray(parts)
    picture = Image.fromarray(np.uint8([(40, 120, 40), (240, 240, 240), (230, 230, 250)])[part_of_pixel])
    part_of_patch = part_of_pixel[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH]
    patches = np.float32([(1, 0, 0, 0), (0, 1, 0.5, 0), (0, 1, 0, 0.5)])[part_of_patch]
    return gaussian_filter((part_of_patch != GROUND).astype(float), 1), patches, picture


def boxes(heat, patches, picture):
    found = [each.box * np.tile(SIZE, 2) for each in find_instances(heat, patches, picture)]
    return np.array(sorted(found, key=lambda box: box[0]))


def test_the_parts_of_one_thing_get_one_box():
    assert boxes(*snowmen(190)) == pytest.approx(np.array([(142, 48, 238, 204)]), abs=9)


def test_a_box_holds_the_whole_thing_though_one_part_is_hottest():
    heat, patches, picture = snowmen(190)
    heat[10:] *= 0.45
    assert boxes(heat, patches, picture) == pytest.approx(np.array([(142, 48, 238, 204)]), abs=9)


def test_neighbours_that_touch_get_a_box_each():
    expected = np.array([(96, 48, 192, 204), (190, 48, 286, 204)])
    assert boxes(*snowmen(144, 238)) == pytest.approx(expected, abs=9)


def test_no_heat_gives_no_box_and_an_even_one_gives_the_picture():
    heat, patches, picture = snowmen()
    assert find_instances(heat, patches, picture) == []
    assert boxes(heat + 1, patches, picture) == pytest.approx(np.array([(0, 0, *SIZE)]))
