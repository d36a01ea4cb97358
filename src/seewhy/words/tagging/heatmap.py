"""Drawing where a word is. The rest of the photo is dimmed, so that the place itself stays clear."""

import numpy as np
from PIL import Image, ImageDraw

from seewhy.words.tagging.where import Place

# Red, green, blue and opacity at some levels of heat.
_COLOURS = {0.0: (10, 10, 45, 190), 0.3: (70, 15, 100, 160), 0.55: (240, 80, 30, 85), 1.0: (255, 225, 60, 30)}


def heat_layer(place: Place, size: tuple[int, int]) -> Image.Image:
    """Return an RGBA picture of `size` with the heat map, its boxes and its peak, to lay over the photo.

    If the word is absent, all of it is dim.
    """
    heat = place.heat if place.found else np.zeros_like(place.heat)
    heat = np.asarray(Image.fromarray(heat).resize(size, Image.Resampling.BILINEAR))
    levels = (255 * heat.clip(0, 1)).astype(np.uint8)
    layer = Image.fromarray(_palette()[levels])

    pen = ImageDraw.Draw(layer)
    line_width = max(2, max(size) // 320)
    scale = np.subtract(size, 1) / place.size
    for box in place.boxes:
        pen.rectangle(np.multiply(box, np.tile(scale, 2)).tolist(), outline="white", width=line_width)
    if place.found:
        pen.circle(np.multiply(place.peak, scale).tolist(), 3 * line_width, outline="white", width=line_width)
    return layer


def draw_place(photo: Image.Image, place: Place) -> Image.Image:
    """Return the photo in RGB, under its heat map."""
    layer = heat_layer(place, photo.size)
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")


def _palette() -> np.ndarray:
    """Return the RGBA colour of each of 256 levels of heat, (256, 4)."""
    levels = np.linspace(0, 1, 256)
    channels = np.transpose(list(_COLOURS.values()))
    return np.column_stack([np.interp(levels, list(_COLOURS), each) for each in channels]).astype(np.uint8)
