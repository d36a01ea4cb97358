"""Learning a word from a few photos: their mean, moved towards the untagged photos that resemble them.

A photo has a word if it is about as near to the word's mean as the word's own photos are, and no nearer to
that of an alternative: a word that never shares a photo with it. So a photo of something else gets no word.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from seewhy.words.stored import Stored, rounded
from seewhy.words.tagging.features import chunks, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SHARPNESS = 25.0  # log odds for each unit of cosine
_LEARNING_SHARPNESS = 15.0
_ROUNDS = 6
_TAG_WEIGHT = 2.0  # beside at most 1 for a guess
_CENTRE_PHOTOS = 20  # the mean of fewer photos than this is mostly their own content
_NEAREST_WEIGHT = 0.3  # between alternatives, of the nearest tagged photo beside the mean
_CONTRAST_WEIGHT = 0.5  # and of a ridge regression beside both
_CONTRAST_TAG_WEIGHT, _CONTRAST_RIDGE = 20.0, 2.0
_SAME_PHOTO = 0.995  # a cosine
_EXAMPLES = 5  # of each word
_SPREADS = 1.0  # a word's bar lies so many standard deviations below its own photos: five in six pass
_LEARNING_SPREADS = 2.0
_LOWEST_BAR = 0.75  # of the cosine of those photos
_CROWD_SPREADS = 2.5  # and it lies so many above the crowd of all photos
_OWN_PHOTOS = 16.0  # from so many photos on, a word's own cosines outweigh those of all words
TRUSTED, _UNTRUSTED = 8, 64  # tagged photos that resemble a word
_MOST_CELLS = 10_000_000  # photos × words
_MOST_UNTAGGED = 10_000
_MOST_REJECTIONS = 500


class Fit(NamedTuple):
    prototypes: "Prototypes"
    left_out: np.ndarray  # (n, W): each photo's probabilities, from means that it has no part in


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The first W means are the words'. Each of the others grew from a rejection, and rivals that word."""

    centre: Annotated[np.ndarray, Stored("centre", "L")]
    means: Annotated[np.ndarray, Stored("means", "C L")]
    examples: Annotated[np.ndarray, Stored("examples", "C few L")]  # photos that each grew from
    contrasts: Annotated[np.ndarray, Stored("contrasts", "C L")]  # what sets each apart from the others
    bars: Annotated[np.ndarray, Stored("bars", "C")]  # the cosine at which the odds are even
    companions: Annotated[np.ndarray, Stored("companions", "pairs 2", below="W")]  # words that share a photo
    refuted: Annotated[np.ndarray, Stored("refuted", "rejections", below="W")]
    #: From 1 down to 0, as more tagged photos resemble a word, with it or not, and a regression knows better.
    trust: Annotated[np.ndarray, Stored("trust", "W")]

    @classmethod
    def fit(
        cls, looks: np.ndarray, tags: "csr_array", rejected: "csr_array", rng: np.random.Generator
    ) -> Fit:
        """From unit vectors (n, L) of tagged and untagged photos, and their words (n, W)."""
        from scipy import sparse

        words = tags.shape[1]
        photos, refuted = (
            side[:_MOST_REJECTIONS] for side in rng.permutation(np.array(rejected.nonzero()), axis=1)
        )
        rejections = sparse.csr_array(
            (np.ones(len(photos), np.float32), (photos, np.arange(len(photos)))),
            shape=(len(looks), len(photos)),
        )
        seeds = sparse.hstack([tags, rejections], format="csr", dtype=np.float32)
        companions = np.argwhere(sparse.triu(tags.T @ tags, 1).astype(bool).toarray()).astype(np.int32)
        rivalry = _Rivalry.of(companions, refuted, words)
        centre = looks.sum(axis=0) / (len(looks) + _CENTRE_PHOTOS)
        points = unit(looks - centre)

        is_tagged = np.diff(tags.indptr) > 0
        untagged = rng.permutation(np.flatnonzero(~is_tagged))
        untagged = np.sort(untagged[: min(_MOST_UNTAGGED, _MOST_CELLS // seeds.shape[1])])
        allowed = np.ones((len(untagged), seeds.shape[1]), np.float32)
        allowed[seeds[untagged].nonzero()] = allowed[rejected[untagged].nonzero()] = 0
        others, guesses, of_seeds = points[untagged], 0 * allowed, _TAG_WEIGHT * (seeds.T @ points)
        crowd = points[rng.permutation(len(points))[:1000]]
        for step in range(_ROUNDS + 1):
            sums = of_seeds + guesses.T @ others
            cosines = _cosines_without(others, guesses, sums)
            spreads = _LEARNING_SPREADS if step < _ROUNDS else _SPREADS
            bars = _bars(points, tags, sums, guesses, cosines, crowd, spreads)
            if step < _ROUNDS:
                guessed = rivalry(cosines, cosines - bars, _LEARNING_SHARPNESS)
                guesses = (guesses + allowed * guessed) / 2

        examples = rounded(points[_examples(seeds)])
        ridge = _Ridge.fit(points, seeds, untagged, guesses)
        left_out, near = np.empty(tags.shape, np.float32), tags.sum(axis=0) + rejected.sum(axis=0)
        for rows in chunks(len(points), 1024):
            given = seeds[rows].toarray()
            guessed, here = 0 * given, (untagged >= rows.start) & (untagged < rows.stop)
            guessed[untagged[here] - rows.start] = guesses[here]
            weights = _TAG_WEIGHT * given + guessed
            cosines = _cosines_without(points[rows], weights, sums)
            regressed = ridge.left_out(rows, given, guessed)
            claims = _claims(points[rows], cosines, regressed, examples, _SAME_PHOTO)
            left_out[rows] = rivalry(claims, cosines - bars, _SHARPNESS)[:, :words]
            near += ((cosines > bars) & (weights == 0))[is_tagged[rows], :words].sum(axis=0)
        lacking = is_tagged.sum() - tags.sum(axis=0)  # a regression learns nothing without some
        near = np.minimum(near, 2 * lacking).clip(TRUSTED, _UNTRUSTED)
        trust = np.log(_UNTRUSTED / near, dtype=np.float32) / math.log(_UNTRUSTED / TRUSTED)
        means, refuted = rounded(unit(sums)), refuted.astype(np.int32)
        return Fit(cls(centre, means, examples, ridge.contrasts, bars, companions, refuted, trust), left_out)

    def __call__(self, looks: np.ndarray) -> np.ndarray:
        """Probabilities (n, W). Those of alternatives add up to less than 1."""
        points = unit(looks - self.centre)
        cosines = points @ self.means.T
        claims = _claims(points, cosines, points @ self.contrasts.T, self.examples)
        return self._rivalry(claims, cosines - self.bars, _SHARPNESS)[:, : len(self.trust)]

    @cached_property
    def solitary(self) -> np.ndarray:
        """(W,): the words that never share a photo with any other."""
        return np.bincount(self.companions.ravel(), minlength=len(self.trust)) == 0

    @cached_property
    def _rivalry(self) -> "_Rivalry":
        return _Rivalry.of(self.companions, self.refuted, len(self.trust))


def guess_words(looks: np.ndarray, tags: "csr_array") -> "csr_array":
    """`tags` (n, W), with the likely words of the photos that have none."""
    from scipy.sparse import csr_array

    left_out = Prototypes.fit(unit(looks), tags, 0 * tags, np.random.default_rng(0)).left_out
    return tags + csr_array((left_out >= 0.5) & (np.diff(tags.indptr) == 0)[:, None], dtype=np.float32)


class _Ridge(NamedTuple):
    """A ridge regression from the photos to their tags and guesses, which sets look-alikes apart."""

    points: np.ndarray  # (n, L)
    masses: np.ndarray  # (n,): each photo's weight
    inverse: np.ndarray  # (L, L)
    contrasts: np.ndarray  # (C, L)

    @classmethod
    def fit(
        cls, points: np.ndarray, seeds: "csr_array", untagged: np.ndarray, guesses: np.ndarray
    ) -> "_Ridge":
        masses = _CONTRAST_TAG_WEIGHT * (np.diff(seeds.indptr) > 0).astype(np.float32)
        masses[untagged] += guesses.sum(axis=1).clip(max=1)
        inverse = np.linalg.inv((points.T * masses) @ points + _CONTRAST_RIDGE * np.eye(points.shape[1]))
        sums = _CONTRAST_TAG_WEIGHT * (seeds.T @ points) + guesses.T @ points[untagged]
        return cls(points, masses, inverse, rounded(sums @ inverse))

    def left_out(self, rows: slice, given: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        """Its answers (rows, C) for some of its photos, each as if it had not been learned from."""
        points = self.points[rows]
        reach = (points @ self.inverse * points).sum(axis=1, keepdims=True)
        regressed = points @ self.contrasts.T - reach * (_CONTRAST_TAG_WEIGHT * given + guessed)
        regressed /= 1 - reach * self.masses[rows, None]
        return regressed


class _Rivalry(NamedTuple):
    """A mean's rivals are all words, less or plus those that `changes` (C, C) names."""

    words: int
    changes: "csr_array"

    @classmethod
    def of(cls, companions: np.ndarray, refuted: np.ndarray, words: int) -> "_Rivalry":
        from scipy.sparse import csr_array

        rejections = words + np.arange(len(refuted))
        rivals = np.concatenate([companions[:, 0], companions[:, 1], rejections, rejections])
        owners = np.concatenate([companions[:, 1], companions[:, 0], refuted, rejections])
        signs = np.repeat([-1.0, 1.0], [2 * len(companions), 2 * len(refuted)])
        return cls(words, csr_array((signs, (rivals, owners)), shape=(words + len(refuted),) * 2))

    def __call__(self, claims: np.ndarray, margins: np.ndarray, sharpness: float) -> np.ndarray:
        """Rivals share a photo by their `claims`, if it passes the bar of those that get it by `margins`."""
        odds = np.exp(sharpness * claims, dtype=np.float64)
        rivals = np.maximum(self._sums(odds), odds)
        margins = (self._sums(odds * margins) / rivals).clip(-2, 2)
        return (odds / rivals / (1 + np.exp(-sharpness * margins))).astype(np.float32)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return values[:, : self.words].sum(axis=1, keepdims=True) + values @ self.changes


def _examples(seeds: "csr_array") -> np.ndarray:
    """(C, few): some photos of each column, repeated where it has fewer."""
    columns = seeds.tocsc()
    few = min(int(np.diff(columns.indptr).max()), _EXAMPLES)
    return np.array([np.resize(photos, few) for photos in np.split(columns.indices, columns.indptr[1:-1])])


def _claims(
    points: np.ndarray, cosines: np.ndarray, regressed: np.ndarray, examples: np.ndarray, same: float = np.inf
) -> np.ndarray:
    """(n, C): a mix of the means' `cosines`, those of the nearest examples below `same`, and `regressed`."""
    products = (points @ examples.reshape(-1, points.shape[1]).T).reshape(len(points), *examples.shape[:2])
    nearest = np.where(products < same, products, -1).max(axis=2, initial=-1)
    likeness = cosines + _NEAREST_WEIGHT * np.where(nearest > -1, nearest - cosines, 0)
    return likeness + _CONTRAST_WEIGHT * (regressed.clip(-1, 1) - likeness)


def _cosines_without(points: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(n, C): each point's cosine with each of the `sums`, less the `weights` (n, C) that it has in them."""
    return _cosines(points @ sums.T, weights, np.square(sums).sum(axis=1))


def _cosines(products: np.ndarray, weights: np.ndarray | float, squares: np.ndarray) -> np.ndarray:
    rest = (squares - 2 * weights * products + weights**2).clip(min=1e-3)
    return ((products - weights) / np.sqrt(rest)).clip(-1, 1)


def _bars(
    points: np.ndarray,
    tags: "csr_array",
    sums: np.ndarray,
    guesses: np.ndarray,
    of_guesses: np.ndarray,
    crowd: np.ndarray,
    spreads: float,
) -> np.ndarray:
    """(C,), from how near the tagged photos are to their words' means, each left out in turn.

    The cosines `of_guesses` were picked for being high, so they only say which words are tighter than others.
    """
    guessed = guesses.sum(axis=0)
    photos, words = tags.nonzero()
    has_others = (tags.sum(axis=0) + guessed[: tags.shape[1]] > 1.5)[words]
    photos, words = (side[has_others][:: len(photos) // 20_000 + 1] for side in (photos, words))
    products = np.einsum("nd,nd->n", points[photos], sums[words])
    cosines = _cosines(products, _TAG_WEIGHT, np.square(sums).sum(axis=1)[words])

    of_crowd = crowd @ unit(sums).T
    crowd_spread = np.median(1.48 * np.median(abs(of_crowd - np.median(of_crowd, axis=0)), axis=0))
    # Where no word has two photos yet, a word's photos are taken to be as near as its sixth nearest.
    guess = np.median(np.sort(of_crowd, axis=0)[-6]) if len(crowd) > _CENTRE_PHOTOS else 0.5
    usual = (cosines.sum() + guess) / (len(cosines) + 1)
    spread = np.sqrt((np.square(cosines - usual).sum() + 0.08) / (len(cosines) + 8))
    level = (guesses * of_guesses).sum() / max(guessed.sum(), 1e-9)
    offsets = np.bincount(words, cosines - usual, len(sums)) + (guesses * (of_guesses - level)).sum(axis=0)
    own = usual + offsets / (np.bincount(words, minlength=len(sums)) + guessed + _OWN_PHOTOS)
    lowest = np.maximum(_LOWEST_BAR * own, np.minimum(_CROWD_SPREADS * crowd_spread, own - spread / 2))
    return np.maximum(own - spreads * spread, lowest).astype(np.float32)
