"""The learner: from photos' vectors and their owner's labels to the probability of each word.

Each word is learned on its own, in four steps:

1. A *prior*, such as the zero-shot score, is trusted as far as the owner's examples bear it out.
2. A Gaussian process regression, whose mean is that prior, is fitted to the photos near the word's own.
3. Untagged photos start as a weak "no". In a few rounds of self-training, each takes the answer that all the
   other photos give it.
4. A logistic curve turns the regression's score into a probability.

So teaching a library one word and learning a model of all words are the same computation. Nothing here knows
of photos, files or libraries: any unit vectors will do. In the shapes of this module, L is their length,
and M counts examples.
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

# The label of a photo for a word. From `REJECTED` on, the owner has judged that very pair.
#: The photo has no tags at all.
UNKNOWN = 0
#: The photo has other tags, but not this one.
LACKS = 1
#: The owner has said that the word does not fit the photo.
REJECTED = 2
#: The photo has the word, as a tag or by the owner's confirmation.
FITS = 3

#: The probability from which a word matches.
THRESHOLD = 0.35
#: The highest probability of a prediction. Only an owner's label has 1.
MAX_PROBABILITY = 0.999
#: The log odds that stand in where there is no prior.
NO_PRIOR = -30.0

# The regression. Its target is 1 where the word fits, and 0 elsewhere.
# The kernel grows by a factor of e to this power for each unit of cosine.
_SHARPNESS = 2.0
# The variance of a target, indexed by its label.
_NOISE = np.array([1.0, 0.3, 0.1, 0.3], np.float32)
# So many zero vectors join the mean that vectors are centred on, since a few photos' mean is mostly content.
_CENTRE_PHOTOS = 2
# The most photos of a word that it is learned from, and the most rejections.
_MOST_EXAMPLES = 300
# Of the other photos, a word is learned from so many of the nearest.
_NEAR_PHOTOS = 500
# It is also learned from a random sample of so many of the rest.
_FAR_PHOTOS = 100
# The cosine above which a photo is taken to be one of the examples.
_SAME_PHOTO = 0.995

# From score to probability. A normalised score is divided by the typical score of the word's own photos.
# Rounds of self-training.
_ROUNDS = 5
# The mean of so many of the best other photos counts as one more of the word's own, in the typical score.
_BEST_OTHERS = 5
# The least typical score. Without it, a word that fits no other photo would find some all the same.
_LEAST_TYPICAL = 0.1
# The normalised score at which self-training gives an untagged photo the target 0.5.
_GUESS_FROM = 0.6
# Log odds of that target for each unit of normalised score.
_GUESS_SLOPE = 16.0
# The normalised score from which a photo matches, until the owner's tags move the curve.
_MATCH_FROM = 0.72
# Log odds of the answer for each unit of normalised score, likewise.
_MATCH_SLOPE = 8.0
# The weight of the prior's log odds in the answer's, likewise. The prior is also a part of the score.
_PRIOR_WEIGHT = 0.3
# The standard deviations by which tags may move the curve's slope, its offset and its weight of the prior.
_CURVE_SPREADS = (2.0, 0.6, 0.3)
# The most log odds by which tags may raise the curve's offset.
_MOST_OFFSET_RISE = 0.5
# Newton steps in the fit of the curve.
_CURVE_STEPS = 8

# The prior. A photo's rank is the share of the other photos that the prior scores lower.
# The mean ranks of the word's own photos at which trust in the prior is 0, and at which it is 1.
_TRUST_RANKS = (0.7, 0.9)
# The rank of each photo on which the prior is assumed to have been right.
_ASSUMED_RANK = 0.95
# Log odds. A prior that reaches them on no photo knows nothing of the word.
_LEAST_PRIOR = -3.0


@dataclass(frozen=True, eq=False)
class Learner:
    """W words, learned from M example photos.

    Each word rests on some of the examples. `starts`, `rows` and each of `coefficients` and
    `leave_one_out` are a sparse (M, W) matrix in compressed-column form.
    """

    centre: Annotated[np.ndarray, Stored("centre", "L")]
    examples: Annotated[np.ndarray, Stored("examples", "M L")]
    starts: Annotated[np.ndarray, Stored("starts", "W+1")]
    rows: Annotated[np.ndarray, Stored("rows", "entries", below="M")]
    coefficients: Annotated[np.ndarray, Stored("coefficients", "entries")]
    #: Added to the score of the example itself, to give the score that it would have if it were left out.
    #: Otherwise a photo that merely lacks a tag would be evidence against itself.
    leave_one_out: Annotated[np.ndarray, Stored("own", "entries")]
    #: The weight of the prior's probability in each word's score.
    trust: Annotated[np.ndarray, Stored("trust", "W")]
    #: Each word's logistic curve: the score's slope, the offset, and the weight of the prior's log odds.
    curves: Annotated[np.ndarray, Stored("curves", "W 3")]

    def __call__(self, vectors: np.ndarray, prior: np.ndarray | None = None) -> np.ndarray:
        """Return the probabilities (n, W) of unit `vectors` (n, L).

        `prior` (n, W) holds log odds from the same source as in the fit.
        """
        prior = _prior_or_default(prior, (len(vectors), len(self.trust)))
        scores = np.concatenate([self._scores(vectors[rows]) for rows in chunks(len(vectors))])
        slope, offset, weight = self.curves.T
        log_odds = slope * (scores + self.trust * expit(prior)) + offset + weight * _margin(prior)
        return MAX_PROBABILITY * expit(log_odds)

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        """Return the regression's scores, (n, W), without the prior's part."""
        cosines = unit(vectors - self.centre) @ self._points.T
        scores = _kernel(cosines) @ self._coefficient_matrix
        is_example = cosines.max(axis=1, keepdims=True) > _SAME_PHOTO
        corrections = self._leave_one_out_matrix[cosines.argmax(axis=1)].toarray()
        return scores + np.where(is_example, corrections, 0)

    @cached_property
    def _points(self) -> np.ndarray:
        return unit(self.examples - self.centre)

    @cached_property
    def _coefficient_matrix(self) -> csc_array:
        return self._matrix(self.coefficients)

    @cached_property
    def _leave_one_out_matrix(self) -> csr_array:
        return self._matrix(self.leave_one_out).tocsr()

    def _matrix(self, values: np.ndarray) -> csc_array:
        return csc_array((values, self.rows, self.starts), (len(self.examples), len(self.trust)))


class Fit(NamedTuple):
    """The result of `fit_learner`."""

    learner: Learner
    #: (M,): the rows of the given vectors that became the learner's examples.
    photos: np.ndarray
    #: A learner that scores every example as if it were left out, even where the owner judged it.
    #: It serves to measure how good `learner` is.
    strict: Learner


class _Word(NamedTuple):
    """One word's share of the arrays of `Learner`."""

    rows: np.ndarray  # (m,): the photos that it was learned from
    coefficients: np.ndarray  # (m,)
    leave_one_out: np.ndarray  # (m,)
    prior_share: float
    curve: np.ndarray  # (3,)


def fit_learner(
    vectors: np.ndarray, labels: np.ndarray, prior: np.ndarray | None = None, prior_photos: ArrayLike = 1.0
) -> Fit:
    """Learn W words from unit `vectors` (n, L) and the `labels` (n, W) of each photo and word.

    `prior` (n, W) holds another model's log odds. That model is assumed to have been right on `prior_photos`
    photos, which is one number or one for each word. Where it is 0, the prior is used only if it matches the
    word's own photos.
    """
    centre = rounded(vectors.sum(axis=0) / (len(vectors) + _CENTRE_PHOTOS))
    points = unit(vectors - centre)
    prior = _prior_or_default(prior, labels.shape)
    photos_by_word = np.broadcast_to(prior_photos, labels.shape[1])
    words = []
    is_judged = []
    for word_labels, word_prior, word_prior_photos in zip(labels.T, prior.T, photos_by_word, strict=True):
        word = _learn_word(points, word_labels, word_prior, word_prior_photos)
        words.append(word)
        is_judged.append(word_labels[word.rows] >= REJECTED)

    photos, rows = np.unique(np.concatenate([word.rows for word in words]), return_inverse=True)
    strict = Learner(
        centre=centre,
        examples=rounded(vectors[photos]),
        starts=np.cumsum([0, *(len(word.rows) for word in words)]),
        rows=rows.astype(np.int32),
        coefficients=rounded(np.concatenate([word.coefficients for word in words])),
        leave_one_out=rounded(np.concatenate([word.leave_one_out for word in words])),
        trust=np.array([word.prior_share for word in words], np.float32),
        curves=np.array([word.curve for word in words], np.float32),
    )
    # A photo that the owner judged keeps the evidence of its own label.
    learner = replace(strict, leave_one_out=strict.leave_one_out * ~np.concatenate(is_judged))
    return Fit(learner, photos, strict)


def label_matrix(tags: csr_array, rejected: csr_array) -> np.ndarray:
    """Return the labels (n, W) of photos, from the matrices (n, W) of their tags and their rejections."""
    labels = np.full(tags.shape, UNKNOWN, np.int8)
    labels[tags.sum(axis=1) > 0] = LACKS
    labels[rejected.nonzero()] = REJECTED
    labels[tags.nonzero()] = FITS
    return labels


def _learn_word(points: np.ndarray, labels: np.ndarray, prior: np.ndarray, prior_photos: float) -> _Word:
    """Learn one word from centred unit `points` (n, L), its `labels` (n,) and its `prior` log odds (n,)."""
    trust = _trust(prior, labels == FITS, prior_photos)
    prior_share = trust * _prior_precision(prior, labels, max(prior_photos, 1))

    rows, weights = _training_photos(points, labels)
    labels = labels[rows]
    prior = prior[rows]
    points = points[rows]
    fits = labels == FITS
    is_unknown = labels == UNKNOWN
    mean = prior_share * expit(prior)
    inverse = _inverse(_kernel(points @ points.T) + np.diag(_NOISE[labels]))

    def regress(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients, and each photo's score by all the other photos."""
        coefficients = inverse @ (targets - mean)
        return coefficients, targets - coefficients / inverse.diagonal()

    targets = np.where(is_unknown, mean, fits).astype(np.float32)
    # How far each photo counts as one of the word's own. A word's only photo does not count at first, since
    # its left-out score has nothing to go by until other photos have been guessed.
    membership = fits if fits.sum() > 1 else np.zeros_like(fits)
    for _ in range(_ROUNDS):
        _, left_out = regress(targets)
        typical = _typical_score(left_out, membership, fits)
        if trust and fits.sum() > 1:  # the prior's matches must not set a bar that the owner's cannot reach
            typical = min(typical, max(float(left_out[fits].mean()), _LEAST_TYPICAL))
        targets[is_unknown] = expit(_GUESS_SLOPE * (left_out[is_unknown] / typical - _GUESS_FROM))
        membership = np.where(fits | is_unknown, targets, 0)
    coefficients, left_out = regress(targets)
    typical = _typical_score(left_out, membership, fits)

    # The curve is fitted on the labelled photos, but not on a word's only photo if no other was guessed.
    calibrates = ~is_unknown if membership.sum() > 1.5 else ~is_unknown & ~fits
    inputs = np.stack([left_out / typical - _MATCH_FROM, np.ones(len(rows)), trust * _margin(prior)], axis=1)
    slope, offset, prior_weight = _fit_curve(inputs[calibrates], fits[calibrates], weights[calibrates])
    curve = np.array([slope / typical, offset - slope * _MATCH_FROM, prior_weight * trust])
    scores = targets - _NOISE[labels] * coefficients
    return _Word(rows, coefficients, left_out - scores, prior_share, curve)


def _trust(prior: np.ndarray, fits: np.ndarray, prior_photos: float) -> float:
    """Return the trust in the prior, from 0 to 1, by how highly it ranks the word's photos among the rest."""
    if prior.max() < _LEAST_PRIOR:
        return 0.0
    matches_own_photos = fits.any() and _margin(prior[fits]).mean() >= 0
    if not prior_photos and not matches_own_photos:
        return 0.0
    ranks = np.searchsorted(np.sort(prior[~fits]), prior[fits]) / max((~fits).sum(), 1)
    mean_rank = (ranks.sum() + prior_photos * _ASSUMED_RANK) / (len(ranks) + prior_photos)
    return float(np.interp(mean_rank, _TRUST_RANKS, (0, 1)))


def _prior_precision(prior: np.ndarray, labels: np.ndarray, prior_photos: float) -> float:
    """Return the least-squares factor, up to 1, by which the prior's probabilities best fit the tags.

    The owner's word may be narrower than the prior's. Left to the regression, each of the prior's false
    matches would count against the photos near it, true ones too. Rejections are left out here, because they
    are not a fair sample of the false matches.
    """
    probabilities = expit(prior)
    right = probabilities[labels == FITS].sum()
    claimed = np.square(probabilities[(labels == FITS) | (labels == LACKS)]).sum()
    return min(1.0, float((right + prior_photos) / (claimed + prior_photos)))


def _training_photos(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to learn a word from, and how many photos each stands for.

    They are the judged photos, the others that are nearest to them, and a sample of the far ones, which
    change little.
    """
    rng = np.random.default_rng(0)
    fits = rng.permutation(np.flatnonzero(labels == FITS))
    rejected = rng.permutation(np.flatnonzero(labels == REJECTED))
    # If a common word's photos are subsampled, so are the others, and the word stays as common as it is.
    kept_share = min(1, _MOST_EXAMPLES / max(len(fits), 1))
    others = np.flatnonzero((labels < REJECTED) & (rng.random(len(labels)) < kept_share))
    fits = fits[:_MOST_EXAMPLES]
    rejected = rejected[:_MOST_EXAMPLES]
    anchors = fits if len(fits) else rejected
    nearness = points @ points[anchors].sum(axis=0)
    near, far = np.split(others[np.argsort(-nearness[others])], [_NEAR_PHOTOS])
    far_sample = rng.permutation(far)[:_FAR_PHOTOS]
    rows = np.concatenate([fits, rejected, near, far_sample])
    weights = np.where(np.isin(rows, far_sample), len(far) / max(len(far_sample), 1), 1)
    return rows, weights


def _typical_score(scores: np.ndarray, membership: np.ndarray, fits: np.ndarray) -> float:
    """Return the mean of `scores` with the weights `membership`, in which the best other photos count too."""
    best_others = np.sort(scores[~fits])[-_BEST_OTHERS:]
    total = membership @ scores + (best_others.mean() if len(best_others) else 1)
    return max(float(total / (membership.sum() + 1)), _LEAST_TYPICAL)


def _fit_curve(inputs: np.ndarray, fits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weights (3,) of a logistic regression from `inputs` (m, 3) to `fits`, by Newton's method.

    A Gaussian penalty keeps them near the default curve while tags are few.
    """
    default_offset = logit(THRESHOLD)
    default = np.array([_MATCH_SLOPE, default_offset, _PRIOR_WEIGHT])
    penalty = 1 / np.square(_CURVE_SPREADS)
    curve = default.copy()
    for _ in range(_CURVE_STEPS):
        probabilities = expit(inputs @ curve)
        gradient = inputs.T @ (weights * (fits - probabilities)) - penalty * (curve - default)
        hessian = (inputs.T * weights * probabilities * (1 - probabilities)) @ inputs + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        curve += step / max(1, np.abs(step).max() / 2)  # a long step overshoots
    # The lower bounds ensure that more evidence never lowers a probability. The offset is capped because tags
    # cannot show that a much laxer curve is safe: the unrelated photos that it would admit are not tagged.
    return curve.clip((1, -np.inf, 0), (np.inf, default_offset + _MOST_OFFSET_RISE, np.inf))


def _kernel(cosines: np.ndarray) -> np.ndarray:
    """Return the Gaussian kernel of unit vectors with these `cosines`, shifted to 0 for orthogonal ones."""
    return np.expm1(_SHARPNESS * cosines) * np.float32(np.exp(-_SHARPNESS))


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Invert a positive definite matrix in float32. NumPy would use float64, and take four times as long."""
    cholesky, _ = lapack.spotrf(matrix, lower=True)
    lower, _ = lapack.spotri(cholesky, lower=True)
    return lower + np.tril(lower, -1).T


def _margin(prior: np.ndarray) -> np.ndarray:
    """Return by how many log odds the prior lies above the threshold of a match."""
    return prior - np.float32(logit(THRESHOLD))


def _prior_or_default(prior: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(np.float32(NO_PRIOR), shape) if prior is None else prior
