"""The learner: from photos' vectors and what their owner said of them to the probability of each word.

Each word is a Gaussian process regression on the photos round it, whose mean is what was known before, as
far as the owner's examples bear that out. A photo without tags starts as a vague "no", and in a few rounds
takes the answer that the other photos give it. A logistic curve then turns the score into a probability.

Words are learned one by one, so teaching a library one word and learning a model of all are the same sum.
Nothing here knows of photos, files or libraries: any unit vectors will do.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.sparse import csc_array, csr_array
from scipy.special import expit, logit

from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import chunks, unit

#: What was said of a word and a photo. One that `LACKS` it has other tags, and one that is `UNKNOWN` none.
UNKNOWN, LACKS, REJECTED, FITS = range(4)
THRESHOLD = 0.35  # the probability from which a word matches
MAX_PROBABILITY = 0.999  # only the owner is certain
NO_PRIOR = -30.0  # log odds

# The regression. Its target is 1 where the word fits and 0 elsewhere.
_SHARPNESS = 2.0  # of the kernel, for each unit of cosine
_NOISE = np.array([1.0, 0.3, 0.1, 0.3], np.float32)  # the variance of a target, by what was said
_CENTRE_PHOTOS = 2  # of nothing, since the mean of very few photos is mostly their own content
_MOST_EXAMPLES = 300  # photos of a word, and as many rejections
_NEAR_PHOTOS, _FAR_PHOTOS = 500, 100  # the others that it is learned from: the nearest, and a sample
_SAME_PHOTO = 0.995  # a cosine

# From score to probability. Scores are measured in levels: 1 is the usual score of the word's own photos.
_ROUNDS = 5
_NEAREST = 5  # so many of the best other photos together count as one more of the word's own
_LOWEST_LEVEL = 0.1  # or a word with no other photo would find some all the same
_GUESS_FROM, _GUESS_SLOPE = 0.6, 16.0  # levels, and log odds a level
_MATCH_FROM, _MATCH_SLOPE = 0.72, 8.0  # the same for the answer, until the owner's tags say otherwise
_CURVE_SPREADS = 2.0, 0.6, 0.3  # how far they may move its slope, its offset and its weight of the prior
_LAXEST = 0.5  # log odds by which they may raise its offset
_CURVE_STEPS = 8

# The prior.
_TRUST_RANKS = 0.7, 0.9  # where the word's photos rank by the prior, for no trust and for all
_EXPECTED_RANK = 0.95
_PRIOR_WEIGHT = 0.3  # of its log odds in the answer's, beside its part in the score
_LEAST_PRIOR = -3.0  # log odds; a prior that reaches them on no photo knows nothing of the word


class _Word(NamedTuple):
    """What was learned of one word from the photos `rows`."""

    rows: np.ndarray  # (m,)
    coefficients: np.ndarray  # (m,)
    own: np.ndarray  # (m,): how much each photo's score changes when it is left out
    share: float
    curve: np.ndarray  # (3,)


@dataclass(frozen=True, eq=False)
class Learner:
    """W words, learned from M examples. An entry joins a word to one of the examples that it rests on."""

    centre: Annotated[np.ndarray, Stored("centre", "L")]
    examples: Annotated[np.ndarray, Stored("examples", "M L")]
    starts: Annotated[np.ndarray, Stored("starts", "W+1")]  # of each word's entries
    rows: Annotated[np.ndarray, Stored("rows", "entries", below="M")]
    coefficients: Annotated[np.ndarray, Stored("coefficients", "entries")]
    #: Added for the example itself, which must not testify against a tag that it may merely lack.
    own: Annotated[np.ndarray, Stored("own", "entries")]
    trust: Annotated[np.ndarray, Stored("trust", "W")]  # the share of the prior's probability in a score
    curves: Annotated[np.ndarray, Stored("curves", "W 3")]  # weights of the score, of 1 and of the prior

    def __call__(self, vectors: np.ndarray, prior: np.ndarray | None = None) -> np.ndarray:
        """Probabilities (n, W) for unit `vectors` (n, L), with the `prior` log odds (n, W) as in the fit."""
        prior = _or_none(prior, (len(vectors), len(self.trust)))
        scores = np.concatenate([self._scores(vectors[rows]) for rows in chunks(len(vectors))])
        slope, offset, weight = self.curves.T
        log_odds = slope * (scores + self.trust * expit(prior)) + offset + weight * _lead(prior)
        return MAX_PROBABILITY * expit(log_odds)

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        points, coefficients, own = self._matrices
        cosines = unit(vectors - self.centre) @ points.T
        nearest = cosines.argmax(axis=1)
        is_example = cosines.max(axis=1, keepdims=True) > _SAME_PHOTO
        return _kernel(cosines) @ coefficients + is_example * own[nearest].toarray()

    @cached_property
    def _matrices(self) -> tuple[np.ndarray, csc_array, csc_array]:
        shape = len(self.examples), len(self.trust)
        coefficients, own = (
            csc_array((values, self.rows, self.starts), shape) for values in (self.coefficients, self.own)
        )
        return unit(self.examples - self.centre), coefficients, own.tocsr()


class Fit(NamedTuple):
    """A learner, with what is known of it only while the photos that it learned from are at hand."""

    learner: Learner
    photos: np.ndarray  # (M,): the rows that became its examples
    strict: Learner  # judges every example without what was said of it, to measure the learner by


def fit_learner(
    vectors: np.ndarray, labels: np.ndarray, prior: np.ndarray | None = None, prior_photos: ArrayLike = 1.0
) -> Fit:
    """Learn W words from unit `vectors` (n, L) and what was `labels` of each photo and word, (n, W).

    `prior` (n, W) holds another model's log odds, and is taken to have been right on `prior_photos` photos
    of each word. Where that is 0, it counts only if it gives the word to the word's own photos.
    """
    centre = rounded(vectors.sum(axis=0) / (len(vectors) + _CENTRE_PHOTOS))
    points = unit(vectors - centre)
    prior = _or_none(prior, labels.shape)
    credit = np.broadcast_to(prior_photos, labels.shape[1])
    words = [_learn_word(points, *columns) for columns in zip(labels.T, prior.T, credit, strict=True)]
    rows, coefficients, own, shares, curves = zip(*words, strict=True)
    photos, places = np.unique(np.concatenate(rows), return_inverse=True)
    strict = Learner(
        centre,
        rounded(vectors[photos]),
        np.cumsum([0, *map(len, rows)]),
        places.astype(np.int32),
        rounded(np.concatenate(coefficients)),
        rounded(np.concatenate(own)),
        np.array(shares, np.float32),
        np.array(curves, np.float32),
    )
    is_judged = np.concatenate(
        [column[word.rows] >= REJECTED for column, word in zip(labels.T, words, strict=True)]
    )
    return Fit(replace(strict, own=strict.own * ~is_judged), photos, strict)


def label_matrix(tags: csr_array, rejected: csr_array) -> np.ndarray:
    """What was said of each photo and word, from matrices (n, W) of the tags and the rejections."""
    labels = np.zeros(tags.shape, np.int8)
    labels[tags.sum(axis=1) > 0] = LACKS
    labels[rejected.nonzero()] = REJECTED
    labels[tags.nonzero()] = FITS
    return labels


def _learn_word(points: np.ndarray, labels: np.ndarray, prior: np.ndarray, prior_photos: float) -> _Word:
    trust = _trust(prior, labels == FITS, prior_photos)
    share = trust * _precision(prior, labels, max(prior_photos, 1))
    rows, weights = _neighbourhood(points, labels)
    labels = labels[rows]
    prior = prior[rows]
    points = points[rows]
    mean = share * expit(prior)
    fits = labels == FITS
    is_unknown = labels == UNKNOWN
    inverse = _inverse(_kernel(points @ points.T) + np.diag(_NOISE[labels]))

    targets = np.where(is_unknown, mean, fits).astype(np.float32)
    for round_ in range(_ROUNDS + 1):
        coefficients = inverse @ (targets - mean)
        left_out = targets - coefficients / inverse.diagonal()
        # Left out, the only photo of a word has nothing to go by until others have been guessed.
        members = (fits | is_unknown) * targets if round_ else fits * (fits.sum() > 1)
        level = _level(left_out, members, fits)
        if round_ < _ROUNDS:
            # The prior's photos must not set a level that the owner's cannot reach.
            if trust and fits.sum() > 1:
                level = min(level, max(float(left_out[fits].mean()), _LOWEST_LEVEL))
            targets[is_unknown] = expit(_GUESS_SLOPE * (left_out[is_unknown] / level - _GUESS_FROM))

    tells = ~is_unknown & (members.sum() > 1.5 or ~fits)
    inputs = np.stack([left_out / level - _MATCH_FROM, np.ones(len(rows)), trust * _lead(prior)], axis=1)
    slope, offset, weight = _curve(inputs[tells], fits[tells], weights[tells])
    fitted = targets - _NOISE[labels] * coefficients
    curve = np.array([slope / level, offset - slope * _MATCH_FROM, weight * trust])
    return _Word(rows, coefficients, left_out - fitted, share, curve)


def _trust(prior: np.ndarray, fits: np.ndarray, prior_photos: float) -> float:
    """From 0 to 1, by how highly the prior ranks the word's photos among the others."""
    is_borne_out = prior_photos or (fits.any() and _lead(prior[fits]).mean() >= 0)
    if prior.max() < _LEAST_PRIOR or not is_borne_out:
        return 0.0
    ranks = np.searchsorted(np.sort(prior[~fits]), prior[fits]) / max((~fits).sum(), 1)
    usual = (ranks.sum() + prior_photos * _EXPECTED_RANK) / (len(ranks) + prior_photos)
    return float(np.interp(usual, _TRUST_RANKS, (0, 1)))


def _precision(prior: np.ndarray, labels: np.ndarray, prior_photos: float) -> float:
    """The factor, up to 1, by which the prior's probabilities best fit the tags.

    The owner's word may be narrower than the prior's. Left to the regression, each of the prior's false
    matches would count against the photos round it, true ones too. Rejections are no fair sample of them.
    """
    chances = expit(prior)
    right = chances[labels == FITS].sum()
    claimed = np.square(chances[(labels == FITS) | (labels == LACKS)]).sum()
    return min(1.0, float((right + prior_photos) / (claimed + prior_photos)))


def _neighbourhood(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The photos to learn a word from, and for how many each stands. Far ones would change little."""
    rng = np.random.default_rng(0)
    fits, rejected = (rng.permutation(np.flatnonzero(labels == kind)) for kind in (FITS, REJECTED))
    share = min(1, _MOST_EXAMPLES / max(len(fits), 1))  # a common word's photos stay as common as they are
    others = np.flatnonzero((labels < REJECTED) & (rng.random(len(labels)) < share))
    fits = fits[:_MOST_EXAMPLES]
    rejected = rejected[:_MOST_EXAMPLES]
    nearness = points @ points[fits if len(fits) else rejected].sum(axis=0)
    near, far = np.split(others[np.argsort(-nearness[others])], [_NEAR_PHOTOS])
    sample = rng.permutation(far)[:_FAR_PHOTOS]
    rows = np.concatenate([fits, rejected, near, sample])
    return rows, np.where(np.isin(rows, sample), len(far) / max(len(sample), 1), 1)


def _level(scores: np.ndarray, members: np.ndarray, fits: np.ndarray) -> float:
    """The usual score of the word's photos: the mean by the weights `members`, and of the best others."""
    best = np.sort(scores[~fits])[-_NEAREST:]
    total = members @ scores + (best.mean() if len(best) else 1)
    return max(float(total / (members.sum() + 1)), _LOWEST_LEVEL)


def _curve(inputs: np.ndarray, fits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method, which stays near the usual curve while tags are few."""
    usual = np.array([_MATCH_SLOPE, logit(THRESHOLD), _PRIOR_WEIGHT])
    curve = usual.copy()
    stiffness = 1 / np.square(_CURVE_SPREADS)
    for _ in range(_CURVE_STEPS):
        chances = expit(inputs @ curve)
        gradient = inputs.T @ (weights * (fits - chances)) - stiffness * (curve - usual)
        hessian = (inputs.T * weights * chances * (1 - chances)) @ inputs + np.diag(stiffness)
        step = np.linalg.solve(hessian, gradient)
        curve += step / max(1, np.abs(step).max() / 2)  # a long step overshoots
    # More evidence never lowers a probability. And tags cannot show that a much laxer curve is safe: the
    # strangers that it would let in are not among them.
    return curve.clip((1, -np.inf, 0), (np.inf, usual[1] + _LAXEST, np.inf))


def _kernel(cosines: np.ndarray) -> np.ndarray:
    """The Gaussian kernel of unit vectors, less its value for two that have nothing in common."""
    return np.expm1(_SHARPNESS * cosines) * np.float32(np.exp(-_SHARPNESS))


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a positive definite matrix. NumPy's would work in float64, and take four times as long."""
    lower, _ = lapack.spotri(lapack.spotrf(matrix, lower=True)[0], lower=True)
    return lower + np.tril(lower, -1).T


def _lead(prior: np.ndarray) -> np.ndarray:
    """The prior's log odds beyond those of a match."""
    return prior - np.float32(logit(THRESHOLD))


def _or_none(prior: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(np.float32(NO_PRIOR), shape) if prior is None else prior
