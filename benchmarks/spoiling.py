"""Ways to make a daylight picture hard for a detector."""

import numpy as np
from PIL import Image, ImageFilter


def unchanged(pixels, random):
    return pixels


def night(pixels, random):
    """Dark, blurred, nearly grey and noisy."""
    soft = np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(1.2))) / 255
    dark = 70 * (0.3 * soft + 0.7 * soft.mean(axis=2, keepdims=True)) ** 1.8
    return (dark + random.normal(0, 3, (*dark.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def thermal(pixels, random):
    """Grey, with light and dark swapped."""
    return np.asarray(Image.fromarray(255 - pixels).convert("L").convert("RGB"))


def fence(pixels, random):
    """Behind a fence of light wire."""
    y, x = np.indices(pixels.shape[:2])
    is_wire = ((x + y) % 24 < 3) | ((x - y) % 24 < 3)
    return np.where(is_wire[..., None], np.uint8(200), pixels)


def blind(pixels, random):
    """Behind the dark slats of a blind."""
    is_slat = np.arange(len(pixels)) % 20 < 5
    return np.where(is_slat[:, None, None], np.uint8(40), pixels)
