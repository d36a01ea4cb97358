"""Things, grounds and borders, with an encoder whose descriptors are colours."""

import numpy as np
import pytest

from seewhy.words.dictionary import learning
from seewhy.words.encoders import Described, Encoder
from seewhy.words.tagger import PhotoTagger

COLOURS = {"fox": (220, 90, 20), "jay": (90, 60, 220), "grass": (60, 180, 60), "sand": (220, 210, 150)}
SIDE = 112


class Colours(Encoder):
    """An encoder whose descriptor is a pixel's colour. It attends to what differs from the median colour."""

    name = "colours"
    step = 14
    key = "colours"

    def run(self, pixels):
        patches = pixels[7::14, 7::14].astype(np.float32)
        return Described(patches, None, np.abs(patches - np.median(patches, axis=(0, 1))).sum(axis=2))


def scene(thing, ground, corner=(14, 28), seed=0):
    pixels = np.full((SIDE, SIDE, 3), COLOURS[ground])
    pixels[corner[1] : corner[1] + 42, corner[0] : corner[0] + 42] = COLOURS[thing]
    return (pixels + np.random.default_rng(seed).integers(-9, 9, pixels.shape)).astype(np.uint8)


def fit(monkeypatch, scenes, words, edit=lambda pixels: pixels):
    monkeypatch.setattr(learning, "encoder_named", lambda *_: Colours())
    photos = [edit(scene(*pair, seed=seed)) for seed, pair in enumerate(scenes)]
    return PhotoTagger(8, n_gaussians=16).fit(photos, words)


def test_a_thing_is_found_and_not_the_ground_that_it_always_stands_on(monkeypatch):
    scenes = [("fox", "grass"), ("jay", "sand")] * 4
    tagger = fit(monkeypatch, scenes, [thing for thing, _ in scenes])
    place = tagger.where(scene("fox", "grass", (56, 42)), "fox")
    assert place.xyxy == pytest.approx((56, 42, 98, 84), abs=5)
    assert tagger.where(scene("jay", "grass"), "fox").score < 0.1 < 0.6 < place.score
    portraits = tagger.dictionary_.portraits(
        [scene(*pair) for pair in scenes], [thing for thing, _ in scenes]
    )
    assert {one.words[0][0] for one in portraits if one.words} == {"fox", "jay"}
    assert not any(one.words for one in portraits if one.is_ground)


def test_a_ground_is_found_too(monkeypatch):
    scenes = [(thing, ground) for thing in ("fox", "jay") for ground in ("grass", "sand")] * 3
    halves = np.hstack([scene("fox", "sand"), scene("fox", "grass")])
    place = fit(monkeypatch, scenes, scenes).where(halves, "grass")
    assert place.xyxy == pytest.approx((SIDE, 0, 2 * SIDE, SIDE), abs=8)
    assert place.heat[len(place.heat) * 49 // SIDE, place.heat.shape[1] * (SIDE + 35) // (2 * SIDE)] < 0.6


def test_a_dark_border_never_wins(monkeypatch):
    def framed(pixels):
        is_fox = pixels[49, 35, 0] > 200
        return np.pad(pixels, ((14 * is_fox,) * 2, (14 * is_fox,) * 2, (0, 0)))

    scenes = [("fox", "grass"), ("jay", "grass")] * 4
    tagger = fit(monkeypatch, scenes, [thing for thing, _ in scenes], framed)
    place = tagger.where(np.pad(scene("jay", "grass"), ((14, 14), (14, 14), (0, 0))), "fox")
    assert 14 <= min(place.xyxy) <= min(place.peak) <= max(place.peak) <= max(place.xyxy) <= SIDE + 14
    assert place.score == tagger.where(scene("jay", "grass"), "fox").score
