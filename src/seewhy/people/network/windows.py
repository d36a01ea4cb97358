"""Cutting the window that the second stage sees round each box."""

import math

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import heights
from seewhy.people.network.architecture import Window


def window_boxes(xyxy: np.ndarray, window: Window) -> np.ndarray:
    """Where each box's window lies (n, 4): about the same centre, with a margin."""
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    halves = heights(xyxy)[:, None] * np.divide(window.size, 2 * window.person_height)
    if window.person_width:
        halves[:, 0] = (xyxy[:, 2] - xyxy[:, 0]) * (window.width / (2 * window.person_width))
    return np.hstack([centres - halves, centres + halves])


def cut_windows(picture: Image.Image, xyxy: np.ndarray, window: Window, zoom: int = 1) -> np.ndarray:
    """Each box's window, uint8 (n, height, width, 3), black beyond the picture's edge."""
    size = window.width * zoom, window.height * zoom
    windows = np.empty((len(xyxy), size[1], size[0], 3), np.uint8)
    for pixels, (x1, y1, x2, y2) in zip(windows, window_boxes(xyxy, window).tolist(), strict=True):
        left = math.floor(x1)
        top = math.floor(y1)
        around = picture.crop((left, top, math.ceil(x2), math.ceil(y2)))
        inside = x1 - left, y1 - top, x2 - left, y2 - top
        pixels[:] = np.asarray(around.resize(size, Image.Resampling.BILINEAR, inside))
    return windows
