"""Finding the landmarks of a camera's view again in a later picture, to tell how far the camera has moved.

A *landmark* is a small square of the background that looks like no other part of it. It is described by the
directions of its edges, whichever side of them is brighter, which dusk, lamps and infrared leave as they are.
Places are complex numbers, x + iy, in the pixels of a small grey picture.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import fft, ndimage

#: The side of a landmark, in pixels.
SIDE = 16
#: This share of the picture's height, at its top and at its bottom, has none. A camera writes the time there,
#: which stays in its place when the camera moves.
_CAPTION_SHARE = 0.08
#: An edge of this many grey levels a pixel counts half as much as the strongest. Noise is weaker.
_FAINT_EDGE = 0.7
#: A landmark's edges have at least this root mean square, where 1 is a strong edge at every pixel.
_LEAST_DETAIL = 0.15
#: At most this share of a landmark lies in a box.
_MOST_COVERED = 0.3
#: No other place of its picture correlates with a landmark by more than this,
_LOOK_ALIKE = 0.8
#: if it is over this many pixels away.
_OWN_RADIUS = 3
#: A landmark is found where it correlates best, if that is by this much.
_LEAST_CORRELATION = 0.25
#: It agrees with a movement of the camera that puts it within this many pixels of there.
_AGREEMENT = 2
#: A camera's zoom changes by at most this factor.
_MOST_ZOOM = 1.6


def edge_directions(grey: np.ndarray) -> np.ndarray:
    """The cosine and the sine of twice each pixel's gradient angle, (2, height, width). Flat parts have 0.

    What a pixel shares with its surroundings is taken away, so that floorboards do not match everywhere.
    """
    levels = grey.astype(np.float32)
    dx = ndimage.gaussian_filter(levels, 1, order=(0, 1), truncate=3)
    dy = ndimage.gaussian_filter(levels, 1, order=(1, 0), truncate=3)
    directions = np.stack([dx**2 - dy**2, 2 * dx * dy]) / (dx**2 + dy**2 + _FAINT_EDGE**2)
    return directions - ndimage.uniform_filter(directions, (1, 9, 9))


class Movement(NamedTuple):
    """How the scene has moved in the picture: a place z is now at `factor` × z + `shift`."""

    factor: complex  #: the zoom and the roll
    shift: complex

    def distance(self, shape: tuple[int, ...]) -> float:
        """How far it moves the pixels of a picture of (height, width), as a root mean square."""
        height, width = shape
        at_centre = (self.factor - 1) * complex(width, height) / 2 + self.shift
        return float(np.sqrt(abs(at_centre) ** 2 + abs(self.factor - 1) ** 2 * (width**2 + height**2) / 12))


#: The movement of a camera that is where it was.
STILL = Movement(1, 0)


class Sighted(NamedTuple):
    """The landmarks that were found in a picture: where each belongs, and where it is, both (n,)."""

    homes: np.ndarray
    places: np.ndarray

    def among(self, is_chosen: np.ndarray) -> "Sighted":
        """Some of them."""
        return Sighted(self.homes[is_chosen], self.places[is_chosen])

    def are_in_place(self) -> np.ndarray:
        """Which of them are where they belong, (n,)."""
        return np.abs(self.places - self.homes) <= _AGREEMENT

    def consensus(self) -> tuple[Movement, np.ndarray]:
        """The movement that the most landmarks agree with, and which those are, (n,)."""
        first, second = np.triu_indices(len(self.homes), 1)
        factors = (self.places[first] - self.places[second]) / (self.homes[first] - self.homes[second])
        is_possible = (np.abs(factors) < _MOST_ZOOM) & (np.abs(factors) > 1 / _MOST_ZOOM)
        if not is_possible.any():
            return STILL, np.zeros(len(self.homes), bool)
        factors = factors[is_possible, None]
        first = first[is_possible, None]
        expected = self.places[first] + factors * (self.homes - self.homes[first])
        agreements = np.abs(expected - self.places) <= _AGREEMENT
        agrees = agreements[agreements.sum(axis=1).argmax()]
        terms = np.column_stack([self.homes[agrees], np.ones(agrees.sum())])
        factor, shift = np.linalg.lstsq(terms, self.places[agrees])[0]
        return Movement(factor, shift), agrees


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The n landmarks of one picture."""

    patches: np.ndarray  #: (n, 2, SIDE, SIDE) their `edge_directions`
    homes: np.ndarray  #: (n,) their centres, with the camera in its place
    shape: tuple[int, ...]  #: the picture's height and width

    @classmethod
    def of(cls, edges: np.ndarray, is_covered: np.ndarray, movement: Movement = STILL) -> Self:
        """Choose them in a picture's `edge_directions`, where no box covers it.

        `movement` is the camera's, from its place.
        """
        edges = edges * ~is_covered
        shape = is_covered.shape
        patches = []
        centres = []
        for top, left in _corners(shape):
            square = np.s_[..., top : top + SIDE, left : left + SIDE]
            has_detail = np.linalg.norm(edges[square]) >= _LEAST_DETAIL * SIDE
            if has_detail and is_covered[square].mean() <= _MOST_COVERED:
                patches.append(edges[square])
                centres.append(complex(left, top) + _TO_CENTRE)
        candidates = cls(np.reshape(patches, (-1, 2, SIDE, SIDE)), np.array(centres, complex), shape)
        is_unique = candidates._are_unique(edges)
        homes = (candidates.homes[is_unique] - movement.shift) / movement.factor
        return cls(candidates.patches[is_unique], homes, shape)

    def __len__(self) -> int:
        return len(self.homes)

    def find(self, edges: np.ndarray) -> Sighted:
        """Look for each landmark everywhere in the `edge_directions` of a picture of the same shape."""
        correlations = self._correlations(edges)
        by_place = correlations.reshape(len(self), -1)
        tops, lefts = np.unravel_index(by_place.argmax(axis=1), correlations.shape[1:])
        is_found = correlations[np.arange(len(self)), tops, lefts] >= _LEAST_CORRELATION
        return Sighted(self.homes[is_found], (lefts + 1j * tops + _TO_CENTRE)[is_found])

    def _are_unique(self, edges: np.ndarray) -> np.ndarray:
        """Which of them look like no other place of the `edges` that they were cut from, (n,)."""
        if not len(self):
            return np.zeros(0, bool)
        correlations = self._correlations(edges)
        tops, lefts = np.indices(correlations.shape[1:])
        is_elsewhere = np.abs(lefts + 1j * tops + _TO_CENTRE - self.homes[:, None, None]) > _OWN_RADIUS
        return correlations.max(axis=(1, 2), where=is_elsewhere, initial=0) <= _LOOK_ALIKE

    def _correlations(self, edges: np.ndarray) -> np.ndarray:
        """The cosine of each patch with each square of the `edges`, by its top left: (n, rows, columns)."""
        spectrum = fft.rfft2(edges)
        products = fft.irfft2(
            self._spectra[:, 0] * spectrum[0] + self._spectra[:, 1] * spectrum[1], self.shape
        )
        mean_squares = ndimage.uniform_filter((edges**2).sum(axis=0), SIDE, origin=-SIDE // 2)
        lengths = SIDE * np.sqrt(np.maximum(mean_squares, (_LEAST_DETAIL / 2) ** 2))
        return products[:, : 1 - SIDE, : 1 - SIDE] / lengths[: 1 - SIDE, : 1 - SIDE]

    @cached_property
    def _spectra(self) -> np.ndarray:
        patches = self.patches.astype(np.float32)
        lengths = np.sqrt((patches**2).sum(axis=(1, 2, 3), keepdims=True))
        return fft.rfft2(patches / lengths, self.shape).conj()


_TO_CENTRE = complex(SIDE, SIDE) / 2


def _corners(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """The top and the left of squares that lie side by side over a picture, less its captions."""
    height, width = shape
    margin = round(_CAPTION_SHARE * height)
    tops = np.linspace(margin, height - margin - SIDE, max(0, round((height - 2 * margin) / SIDE)))
    lefts = np.linspace(0, width - SIDE, width // SIDE)
    return [(top, left) for top in tops.astype(int).tolist() for left in lefts.astype(int).tolist()]
