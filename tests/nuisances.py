"""What changes a camera's picture and is no thing. Each takes a still RGB view, and yields 6 s of frames."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

RATE = 10
STEPS = np.linspace(0, 1, 6 * RATE)


def _disc(view, x, y, radius, softness):
    """A disc from 0 to 1, (height, width, 1). Its place and its sizes are shares of the picture."""
    height, width, _ = view.shape
    rows, columns = np.ogrid[:height, :width]
    distances = np.hypot(columns - x * width, rows - y * height) / height
    return ((radius - distances) / softness + 0.5).clip(0, 1)[..., None]


def cloud_shadow(view, random):
    for step in STEPS:
        yield view * (1 - 0.5 * _disc(view, 1.4 * step - 0.2, 0.6, 0.35, 0.2))


def hard_shadow(view, random):
    """That of something which passes out of view."""
    for step in STEPS:
        yield view * (1 - 0.55 * _disc(view, 1.2 * step - 0.1, 0.65, 0.2, 0.015))


def headlights(view, random):
    for step in STEPS:
        yield 0.3 * view * (1 + 2 * _disc(view, 1.2 * step - 0.1, 0.65, 0.2, 0.15) * (1, 0.95, 0.8))


def lamps(view, random):
    """They go off in one half of the room, and then in the other."""
    for step in STEPS:
        gains = np.where(np.linspace(0.25, 0.75, view.shape[1]).round(1) < step, 0.4, 1)
        yield view * ndimage.gaussian_filter1d(gains, 12)[:, None]


def rain(view, random):
    height, width, _ = view.shape
    for _ in STEPS:
        streaks = Image.new("L", (width, height))
        for x, y in random.uniform(0, (width, height), (80, 2)):
            ImageDraw.Draw(streaks).line((x, y, x + 5, y + 0.12 * height), 150, int(random.integers(1, 4)))
        yield view + (235 - view) * (np.asarray(streaks)[..., None] / 255)


def leaves(view, random):
    """Branches sway in gusts before the top of the picture."""
    height, width, _ = view.shape
    homes = random.uniform(0, (width, height / 2), (40, 2))
    phases = random.uniform(0, 2 * np.pi, (40, 2))
    colours = random.integers((20, 60, 10), (70, 150, 50), (40, 3)).tolist()
    for step in STEPS:
        picture = Image.fromarray(view)
        sways = np.sin(phases + 25 * step) * np.sin(5 * step) * (0.05 * height, 0.02 * height)
        for place, colour in zip((homes + sways).tolist(), colours, strict=True):
            ImageDraw.Draw(picture).circle(place, 0.035 * height, tuple(colour))
        yield np.asarray(picture)


def spider(view, random):
    """It crawls over the lens at night: large, bright in the infrared, and far out of focus."""
    night = view.mean(axis=2, keepdims=True).repeat(3, axis=2) * 0.5
    for step in STEPS:
        x = 0.2 + 0.6 * step + 0.02 * np.sin(40 * step)
        y = 0.5 + 0.1 * np.sin(9 * step)
        yield night + (250 - night) * 0.9 * _disc(view, x, y, 0.14, 0.2)


NUISANCES = [cloud_shadow, hard_shadow, headlights, lamps, rain, leaves, spider]


def filmed(pictures, random):
    """Pictures as a camera gives them: with noise, and in whole levels."""
    return [
        (each + random.normal(0, 2, each.shape[:2])[..., None]).clip(0, 255).astype(np.uint8)
        for each in pictures
    ]
