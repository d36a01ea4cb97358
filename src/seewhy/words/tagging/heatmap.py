"""Drawing where a word is. The rest of the photo is dimmed, so that the place itself stays clear."""

import numpy as np
from PIL import Image, ImageDraw

from seewhy.words.tagging.where import Place

# Red, green, blue and opacity, from cold to hot.
_COLOURS = {0.0: (10, 10, 45, 190), 0.3: (70, 15, 100, 160), 0.55: (240, 80, 30, 85), 1.0: (255, 225, 60, 30)}


def heat_layer(place: Place, size: tuple[int, int]) -> Image.Image:
    """An RGBA picture of the heat map, its boxes and its peak. Where the word is absent, all is dim."""
    heat = np.asarray(Image.fromarray(place.heat).resize(size, Image.Resampling.BILINEAR)) * place.found
    levels = np.linspace(0, 1, 256)
    palette = np.stack(
        [np.interp(levels, list(_COLOURS), channel) for channel in zip(*_COLOURS.values(), strict=True)]
    )
    layer = Image.fromarray(palette.T.astype(np.uint8)[(255 * heat.clip(0, 1)).astype(np.uint8)])
    pen = ImageDraw.Draw(layer)
    width = max(2, max(size) // 320)
    scale = np.subtract(size, 1) / place.size
    for box in place.boxes:
        pen.rectangle(np.multiply(box, np.tile(scale, 2)).tolist(), outline="white", width=width)
    if place.found:
        pen.circle(np.multiply(place.peak, scale).tolist(), 3 * width, outline="white", width=width)
    return layer


def draw_place(photo: Image.Image, place: Place) -> Image.Image:
    """The photo under its heat map."""
    layer = heat_layer(place, photo.size)
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")
