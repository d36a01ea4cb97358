"""The learner: from photos' vectors and their owner's labels to the probability of each word.

Each word is learned on its own, in four steps:

1. A Gaussian process regression is fitted to the photos near the word's own.
2. A *prior*, such as the zero-shot score of the word's name, has the say that `prior.py` gives it.
3. Untagged photos start as a weak "no". In a few rounds of self-training, each takes the answer that all the
   other photos give it, unless it is nearer to one that lacks the word.
4. A logistic curve turns the regression's score into a probability.

So teaching a library one word and learning a model of all words are the same computation. Nothing here knows
of photos, files or libraries: any unit vectors will do. In the shapes of this module, L is their length,
and M counts examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csc_array, csr_array
from scipy.special import expit, logit

from seewhy.words.prior import ranking_skill, trust_in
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
_NOISE = np.array([0.6, 0.4, 0.1, 0.2], np.float32)
# So many zero vectors join the mean that vectors are centred on, since a few photos' mean is mostly content.
_CENTRE_PHOTOS = 2
# The most photos of a word that it is learned from, and the most rejections.
_MOST_EXAMPLES = 300
# Of the other photos, a word is learned from so many of the nearest.
_NEAR_PHOTOS = 600
# Nearness is measured to so many of its own photos, at most.
_ANCHORS = 50
# It is also learned from a random sample of so many of the rest.
_FAR_PHOTOS = 400
# The cosine above which a photo is taken to be one of the examples.
_SAME_PHOTO = 0.995

# Self-training. It divides scores by the mean of the best ones.
_ROUNDS = 5
# How many the best ones are.
_BEST_PHOTOS = 8
# The bounds of that mean. Without the lower, a word that fits no other photo would find some all the same.
# Without the upper, photos that nearly repeat would set a bar that no other can reach.
_BEST_SCORES = (0.15, 0.65)
# The divided score at which an untagged photo gets the target 0.5, and the target's log odds for each unit.
_GUESS_FROM = 0.6
_GUESS_SLOPE = 10.0
# The log odds that a photo may be guessed, for each unit of cosine by which it is nearer to one of the word's
# own photos than to any that does not have the word.
_NEARER_SLOPE = 30.0
# A photo that merely lacks the tag counts as further away than a rejected one by a cosine, which goes by the
# trust in the prior: where a trusted prior sees the word, its tag is often just missing.
_LACKS_DISTANCES = (0.07, 0.22)

# From score to probability. Here, scores are divided by the typical score of the word's photos.
# The divided score from which a photo matches, until the owner's tags move the curve.
_MATCH_FROM = 0.7
# The share by which that falls under a trusted prior, whose bare matches score far less than its clear ones.
_TRUSTED_RELIEF = 0.3
# Log odds of the answer for each unit of divided score, likewise.
_MATCH_SLOPE = 8.0
# The weight in the answer's log odds of those of a prior that ranks well, likewise.
_PRIOR_WEIGHT = 0.25
# The share of the word's own photos that a prior without trust may count against.
_LEVEL_QUANTILE = 0.1
# The standard deviations by which tags may move the curve's slope, its offset and its weight of the prior.
_CURVE_SPREADS = (2.0, 1.1, 0.3)
# The false matches that one rejection stands for in the fit of the curve, since owners reject only a few.
# Under a trusted prior it is one: that prior's other matches are mostly right, though nobody confirms them.
_REJECTION_WEIGHT = 8
# The most log odds by which tags may raise the curve's offset, by the number of the word's photos.
_OFFSET_RISE_BY_PHOTOS = {0: 0.0, 16: 1.6}
# Newton steps in the fit of the curve.
_CURVE_STEPS = 8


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
    vectors: np.ndarray,
    labels: np.ndarray,
    prior: np.ndarray | None = None,
    names: Sequence[str] | None = None,
) -> Fit:
    """Learn W words from unit `vectors` (n, L) and the `labels` (n, W) of each photo and word.

    `prior` (n, W) holds the zero-shot log odds of the words' `names`. Without those, it comes from a model
    that has learned the very same words, and is trusted in full.
    """
    centre = _centre(vectors)
    points = unit(vectors - centre)
    if prior is None:
        names = [""] * labels.shape[1]
    prior = _prior_or_default(prior, labels.shape)
    words = []
    is_judged = []
    for column, word_labels in enumerate(labels.T):
        word = _learn_word(points, word_labels, prior[:, column], names[column] if names else None)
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


def _centre(vectors: np.ndarray) -> np.ndarray:
    """Return what to subtract from unit `vectors` (n, L), so that their mean is no longer than their spread.

    That is nothing for most collections, so photos that are unrelated to a word do not move it. It tells
    apart pictures that are all alike, such as one camera's portraits.
    """
    mean = vectors.sum(axis=0) / (len(vectors) + _CENTRE_PHOTOS)
    length = np.linalg.norm(mean)
    spread = np.sqrt(1 - length**2)
    return rounded(unit(mean) * max(length - spread, 0))


def _learn_word(points: np.ndarray, labels: np.ndarray, prior: np.ndarray, name: str | None) -> _Word:
    """Learn one word from centred unit `points` (n, L), its `labels` (n,) and its `prior` log odds (n,)."""
    rows, weights = _training_photos(points, labels)
    labels = labels[rows]
    prior = prior[rows]
    points = points[rows]
    fits = labels == FITS
    is_rejected = labels == REJECTED
    is_unknown = labels == UNKNOWN
    cosines = points @ points.T

    # A trusted prior is the regression's mean, and ranks photos about its own threshold.
    # Any other ranks them about the level that nearly all of the word's own photos reach.
    margins = _margin(prior)
    trust = 1.0 if name is None else trust_in(name, margins, cosines, fits, is_rejected, weights)
    prior_share = 1.0 if name is None else _prior_share(prior, labels, weights, trust)
    mean = prior_share * expit(prior)
    default_weight = _PRIOR_WEIGHT * ranking_skill(margins, cosines, fits)
    level = (1 - trust) * np.quantile(margins[fits], _LEVEL_QUANTILE) if fits.any() else 0.0
    advantage = margins - level

    inverse = _inverse(_kernel(cosines) + np.diag(_NOISE[labels]))

    def regress(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients, and each photo's score by all the other photos."""
        coefficients = inverse @ (targets - mean)
        return coefficients, targets - coefficients / inverse.diagonal()

    targets = np.where(is_unknown, mean, fits).astype(np.float32)
    is_nearer = _is_nearer(cosines, labels, trust)
    for _ in range(_ROUNDS):
        _, left_out = regress(targets)
        bar = _best_score(left_out)
        if fits.sum() > 1:  # the prior's matches must not set a bar that the owner's photos cannot reach
            bar -= prior_share * max(bar - _best_score(left_out[fits]), 0)
        log_odds = _GUESS_SLOPE * (left_out / bar - _GUESS_FROM) + default_weight * advantage
        # What the prior says of a photo holds however far it is from the word's own, but for rejections.
        ceiling = np.maximum(is_nearer, np.minimum(mean, left_out))
        targets[is_unknown] = (ceiling * expit(log_odds))[is_unknown]
    coefficients, left_out = regress(targets)

    # The best of the other photos count as one more of the word's own.
    typical = (targets @ left_out + _best_score(left_out[~fits])) / (targets.sum() + 1)
    typical = max(typical, _BEST_SCORES[0]) * (1 - _TRUSTED_RELIEF * trust)
    curve_weights = weights * ~is_unknown
    curve_weights[is_rejected] = np.interp(trust, (0, 1), (_REJECTION_WEIGHT, 1))
    if targets.sum() <= 1.5:  # a word's only photo says nothing of the curve if no other was guessed
        curve_weights[fits] = 0
    inputs = np.stack([left_out / typical - _MATCH_FROM, np.ones(len(rows)), advantage], axis=1)
    slope, offset, weight = _fit_curve(inputs, fits, curve_weights, default_weight)
    curve = np.array([slope / typical, offset - slope * _MATCH_FROM - weight * level, weight])
    scores = targets - _NOISE[labels] * coefficients
    return _Word(rows, coefficients, left_out - scores, prior_share, curve)


def _is_nearer(cosines: np.ndarray, labels: np.ndarray, trust: float) -> np.ndarray:
    """Return how surely each photo is nearer to one that has the word than to one that lacks it, (m,).

    By this, look-alike words compete for an untagged photo, and a rejection claims the photos round it.
    """
    to_own = cosines[labels == FITS].max(axis=0, initial=-1)
    to_lacking = cosines[labels == LACKS].max(axis=0, initial=-1)
    to_lacking -= np.interp(trust, (0, 1), _LACKS_DISTANCES)
    to_rejected = cosines[labels == REJECTED].max(axis=0, initial=-1)
    return expit(_NEARER_SLOPE * (to_own - np.maximum(to_lacking, to_rejected)))


def _best_score(scores: np.ndarray) -> float:
    """Return the mean of the best `scores`, within its bounds."""
    best = np.sort(scores)[-_BEST_PHOTOS:]
    return float(np.clip(best.sum() / max(len(best), 1), *_BEST_SCORES))


def _prior_share(prior: np.ndarray, labels: np.ndarray, weights: np.ndarray, trust: float) -> float:
    """Return the factor, up to 1, on the prior's probabilities in the regression's mean.

    It is the least-squares fit to the tags, since the owner's word may be narrower than the prior's.
    Rejections are left out, because they are not a fair sample of the false matches. The fit is enough
    where the prior's matches have tags, and needs `trust` where they have none.
    """
    probabilities = expit(prior)
    is_tagged = (labels == FITS) | (labels == LACKS)
    right = probabilities[labels == FITS].sum()
    claimed = weights[is_tagged] @ np.square(probabilities[is_tagged])
    matches = weights * (_margin(prior) >= 0) * (labels < REJECTED)
    tagged_share = matches[labels == LACKS].sum() / (matches.sum() + 1)
    return float(max(trust, tagged_share) * min(1, (right + 1) / (claimed + 1)))


def _training_photos(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to learn a word from, and how many photos each stands for.

    They are the judged photos, the others that are nearest to any, and a sample of the far ones, which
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
    nearness = (points[anchors[:_ANCHORS]] @ points.T).max(axis=0, initial=-1)
    near, far = np.split(others[np.argsort(-nearness[others])], [_NEAR_PHOTOS])
    far_sample = rng.permutation(far)[:_FAR_PHOTOS]
    rows = np.concatenate([fits, rejected, near, far_sample])
    weights = np.where(np.isin(rows, far_sample), len(far) / max(len(far_sample), 1), 1)
    return rows, weights


def _fit_curve(inputs: np.ndarray, fits: np.ndarray, weights: np.ndarray, prior_weight: float) -> np.ndarray:
    """Return the weights (3,) of a logistic regression from `inputs` (m, 3) to `fits`, by Newton's method.

    A Gaussian penalty keeps them near the default curve, which has the `prior_weight`, while tags are few.
    """
    default_offset = logit(THRESHOLD)
    default = np.array([_MATCH_SLOPE, default_offset, prior_weight])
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
    most_rise = np.interp(fits.sum(), list(_OFFSET_RISE_BY_PHOTOS), list(_OFFSET_RISE_BY_PHOTOS.values()))
    return curve.clip((1, -np.inf, 0), (np.inf, default_offset + most_rise, np.inf))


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
