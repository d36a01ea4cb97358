"""Cutting out the window that the second stage sees round each box."""

import math

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import heights
from seewhy.people.network.architecture import Window


def window_boxes(xyxy: np.ndarray, window: Window) -> np.ndarray:
    """Return where the window of each of the (n, 4) boxes lies, (n, 4): about its centre, with a margin."""
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    half_sizes = heights(xyxy)[:, None] * np.divide(window.size, 2 * window.box_height)
    if window.box_width is not None:
        widths = xyxy[:, 2] - xyxy[:, 0]
        half_sizes[:, 0] = widths * (window.width / (2 * window.box_width))
    return np.hstack([centres - half_sizes, centres + half_sizes])


def cut_windows(picture: Image.Image, xyxy: np.ndarray, window: Window, zoom: int = 1) -> np.ndarray:
    """Return each box's window as uint8 (n, height, width, 3), at `zoom` times the size of `window`.

    What lies beyond the picture's edge is black.
    """
    width = window.width * zoom
    height = window.height * zoom
    windows = np.empty((len(xyxy), height, width, 3), np.uint8)
    for index, (x1, y1, x2, y2) in enumerate(window_boxes(xyxy, window).tolist()):
        # `crop` can reach beyond the edge but takes whole pixels, and `resize` takes the fractions.
        left = math.floor(x1)
        top = math.floor(y1)
        crop = picture.crop((left, top, math.ceil(x2), math.ceil(y2)))
        within_crop = (x1 - left, y1 - top, x2 - left, y2 - top)
        windows[index] = np.asarray(crop.resize((width, height), Image.Resampling.BILINEAR, within_crop))
    return windows
