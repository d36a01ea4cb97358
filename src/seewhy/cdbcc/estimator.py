"""Continuous-discrete Bayesian co-clustering as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
from threadpoolctl import threadpool_limits

from seewhy.cdbcc.chain import Chain, ChainSettings
from seewhy.cdbcc.neighbours import nearest
from seewhy.cdbcc.state import INFINITE, Observations, group_sums

#: The parameters that are None or a positive integer.
_OPTIONAL_COUNTS = ("n_gaussians", "n_topics", "start_gaussians", "start_topics")
#: `predict_proba` works on this many descriptors at a time, which bounds the memory.
_ROWS_AT_ONCE = 2048
#: The fields of `trace_`.
_TRACE = np.dtype([("log_joint", float), ("n_gaussians", int), ("n_topics", int)])


class CDBCC(TransformerMixin, BaseEstimator):
    """Groups descriptors into Gaussians, the Gaussians into visual words, and text words into topics.

    Parameters
    ----------
    n_clusters : K, the number of visual words.
    n_gaussians, n_topics : V and L. None infers the number.
    method : "corrected" gives each row and word of R its own exposure; "paper" is the model as published.
    start_gaussians, start_topics : where the inference of V and L starts. None chooses from the data.
    sample_gaussians : False keeps ω at its k-means start.
    topics_last : learn the visual words with every word apart, and the topics afterwards.
        None means True for "corrected" and False for "paper".
    noise_covariance, prior_covariance : Σx and Σ₀, each a number, a diagonal or a matrix. By default Σx is
        the residual variance times the identity, and Σ₀ the covariance of the descriptors.
    topic_evidence : for topics that are learned last, R is scaled down until the average word tells at most
        this many nats about the visual words. Less gives broader topics. None takes R as it is.
    max_sweeps, tol : the run stops once two sweeps together add less than 2 · `tol` · N · D to the log joint.
    random_state : the same seed gives the same result on any number of threads.

    Attributes
    ----------
    gaussians_ : (N,) ω, each descriptor's Gaussian.
    visual_words_ : (V,) zˣ, each Gaussian's visual word.
    topics_ : (W,) zʷ, each word's topic.
    words_ : (W,) the labels of a 1-D `y`, sorted, or else the numbers of its columns.
    labels_ : (N,) each descriptor's visual word.
    means_, weights_, noise_covariance_ : the mixture, of shapes (V, D), (V,) and (D, D).
    counts_ : (V, W) R.
    n_gaussians_, n_topics_ : as given or as inferred.
    trace_ : a record array with the `log_joint`, `n_gaussians` and `n_topics` after each sweep.
    converged_ : whether the log joint settled within `max_sweeps`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_gaussians: int | None = None,
        n_topics: int | None = None,
        method: str = "corrected",
        start_gaussians: int | None = None,
        start_topics: int | None = None,
        sample_gaussians: bool = True,
        topics_last: bool | None = None,
        noise_covariance: ArrayLike | None = None,
        prior_covariance: ArrayLike | None = None,
        topic_evidence: float | None = None,
        max_sweeps: int = 50,
        tol: float = 0.003,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_gaussians = n_gaussians
        self.n_topics = n_topics
        self.method = method
        self.start_gaussians = start_gaussians
        self.start_topics = start_topics
        self.sample_gaussians = sample_gaussians
        self.topics_last = topics_last
        self.noise_covariance = noise_covariance
        self.prior_covariance = prior_covariance
        self.topic_evidence = topic_evidence
        self.max_sweeps = max_sweeps
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any, extra: tuple[ArrayLike, Any] | None = None) -> Self:
        """Fit to descriptors `X` (N, D) and their words `y`: (N, W) counts, dense or sparse.

        A 1-D `y` holds one label for each descriptor, or None or NaN where it has none.

        `extra` is a second such pair, which is not sampled: each of its descriptors adds its words to R
        at its most probable Gaussian (R₀). Only the corrected model takes it.
        """
        settings = self._settings()
        if extra is not None and not settings.corrected:
            raise ValueError('the published model has no extra counts; use method="corrected"')
        descriptors = self._checked_descriptors(X, reset=True)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**32, dtype=np.uint32))
        with threadpool_limits(1):  # the threads are our own: see `neighbours`
            self._centre = descriptors.mean(axis=0, dtype=np.float64)
            spread, self._axes = self._canonical_axes(descriptors)
            labels = _labels(y)
            data = self._observations(descriptors, y, labels)
            self.words_ = np.arange(data.words.shape[1]) if labels is None else labels
            if not data.words.count_nonzero():
                raise ValueError("no descriptor has any word; y must hold some counts")
            extra_data = None if extra is None else self._extra_observations(extra, labels)
            chain = Chain(data, extra_data, spread, settings, rng)
            chain.run()
            self._set_fitted_attributes(chain)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the visual word (N,) of each descriptor's most probable Gaussian. No words are needed."""
        check_is_fitted(self, "means_")
        with threadpool_limits(1):
            points = self._canonical(self._checked_descriptors(X))
            means = self._canonical(self.means_)
            return self.visual_words_[nearest(points, means, self._noise * np.log(self.weights_))]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each descriptor's posterior over the visual words, (N, K): the sum over their Gaussians."""
        check_is_fitted(self, "means_")
        points = self._canonical(self._checked_descriptors(X))
        means = self._canonical(self.means_).astype(np.float64)
        offsets = np.log(self.weights_) - (means**2).sum(axis=1) / (2 * self._noise)
        posteriors = []
        for batch in np.array_split(points, len(points) // _ROWS_AT_ONCE + 1):
            by_gaussian = softmax(batch @ means.T / self._noise + offsets, axis=1)
            posteriors.append(group_sums(by_gaussian.T, self.visual_words_, self.n_clusters).T)
        return np.vstack(posteriors)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return `predict_proba` (N, K) as features. Their sum over a photo is its soft code."""
        return self.predict_proba(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of `transform`'s columns: "cdbcc0", "cdbcc1" and so on."""
        check_is_fitted(self, "means_")
        return np.array([f"cdbcc{column}" for column in range(self.n_clusters)], object)

    def fit_predict(self, X: ArrayLike, y: Any, extra: tuple[ArrayLike, Any] | None = None) -> np.ndarray:
        """Fit as `fit` does, and return the visual word (N,) that the chain left each descriptor in."""
        return self.fit(X, y, extra).labels_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags

    def _settings(self) -> ChainSettings:
        """Check the parameters, and return them with their defaults filled in."""
        if self.method not in ("corrected", "paper"):
            raise ValueError(f'method is {self.method!r}; choose "corrected" or "paper"')
        given_counts = [name for name in _OPTIONAL_COUNTS if getattr(self, name) is not None]
        for name in ("n_clusters", "max_sweeps", *given_counts):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.topic_evidence is not None and not self.topic_evidence > 0:
            raise ValueError(f"topic_evidence is {self.topic_evidence}; it must be positive")
        corrected = self.method == "corrected"
        return ChainSettings(
            n_clusters=int(self.n_clusters),
            n_gaussians=int(self.n_gaussians or INFINITE),
            n_topics=int(self.n_topics or INFINITE),
            corrected=corrected,
            start_gaussians=self.start_gaussians,
            start_topics=self.start_topics,
            sample_gaussians=self.sample_gaussians,
            topics_last=corrected if self.topics_last is None else self.topics_last,
            noise=None if self.noise_covariance is None else 1.0,  # the canonical axes make it so
            topic_evidence=self.topic_evidence or np.inf,
            max_sweeps=self.max_sweeps,
            tol=self.tol,
        )

    def _checked_descriptors(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        """Check `X`, and return it as a dense array of floats."""
        checked = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float32, np.float64])
        return checked.toarray() if sparse.issparse(checked) else checked

    def _observations(self, descriptors: np.ndarray, y: Any, labels: np.ndarray | None) -> Observations:
        """Check `y`, and return it as sparse counts beside the canonical descriptors."""
        if labels is not None:  # one-hot rows; an unknown label gets the last row, which is all zeros
            columns = {label: column for column, label in enumerate(labels.tolist())}
            places = [columns.get(label, -1) for label in np.asarray(y, object).tolist()]
            y = sparse.eye_array(len(labels) + 1, len(labels), format="csr")[places]
        words = sparse.csr_array(
            check_array(y, accept_sparse="csr", dtype=np.float64, copy=True, input_name="y")
        )
        check_consistent_length(descriptors, words)
        check_non_negative(words, "CDBCC (y)")
        words.sum_duplicates()
        words.eliminate_zeros()
        return Observations(self._canonical(descriptors), words)

    def _extra_observations(self, extra: tuple[ArrayLike, Any], labels: np.ndarray | None) -> Observations:
        """Check `fit`'s extra descriptors and words, which must have the same words as `y`."""
        X, y = extra
        data = self._observations(self._checked_descriptors(X), y, labels)
        if data.words.shape[1] != len(self.words_):
            raise ValueError(f"y has {len(self.words_)} words, but extra has {data.words.shape[1]}")
        return data

    def _canonical_axes(self, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the linear map that makes Σx a multiple of the identity and Σ₀ diagonal.

        Returns that diagonal (D,), which is kept positive, and the map (D, D).
        """
        dimensions = descriptors.shape[1]
        if self.prior_covariance is None:
            centred = self._centred(descriptors)
            prior = (centred.T @ centred).astype(np.float64) / len(centred)
        else:
            prior = _covariance(self.prior_covariance, "prior_covariance", dimensions)
        noise = 1.0 if self.noise_covariance is None else self.noise_covariance
        spread, axes = linalg.eigh(prior, _covariance(noise, "noise_covariance", dimensions))
        least = 1e-9 * spread.max()
        return spread.clip(least if least != 0 else 1.0), axes

    def _canonical(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the descriptors centred and mapped onto the axes of `_canonical_axes`, as float32."""
        return self._centred(descriptors) @ self._axes.astype(np.float32)

    def _centred(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the descriptors less the training mean, as float32."""
        return (descriptors - self._centre.astype(descriptors.dtype)).astype(np.float32, copy=False)

    def _set_fitted_attributes(self, chain: Chain) -> None:
        """Set the fitted attributes from a finished chain, in the descriptors' own coordinates."""
        state = chain.state
        back = linalg.inv(self._axes)
        means, self.weights_ = chain.mixture()
        self._noise = chain.priors.noise
        self.means_ = means @ back + self._centre
        self.noise_covariance_ = self._noise * back.T @ back
        self.gaussians_ = state.gaussians
        self.visual_words_ = state.visual_words
        self.topics_ = state.topics
        self.labels_ = state.visual_words[state.gaussians]
        self.counts_ = state.counts(chain.data)
        self.n_gaussians_ = state.n_gaussians
        self.n_topics_ = self.n_topics or len(np.unique(state.topics))
        self.converged_ = chain.settled()
        self.trace_ = np.array(chain.trace, _TRACE).view(np.recarray)
        _, log_jacobian = np.linalg.slogdet(self._axes)
        self.trace_.log_joint += len(state.gaussians) * log_jacobian


def _labels(y: Any) -> np.ndarray | None:
    """Return the different labels of a 1-D `y`, without None and NaN. For a matrix, return None."""
    if y is None:
        raise ValueError(
            "CDBCC requires y to be passed, but the target y is None; give the descriptors' words"
        )
    if sparse.issparse(y) or np.asarray(y).ndim != 1:
        return None
    # Only NaN differs from itself, and this test also suits labels that are no numbers.
    given = [label for label in np.asarray(y, object).tolist() if label is not None and label == label]
    if not given:
        raise ValueError("no descriptor has any word; y must hold some labels")
    return np.unique(given)


def _covariance(given: ArrayLike, name: str, dimensions: int) -> np.ndarray:
    """Return the parameter `name`, a number, a diagonal or a matrix, as a checked square matrix."""
    matrix = np.asarray(given, np.float64)
    if matrix.shape in ((), (dimensions,)):
        matrix = matrix * np.eye(dimensions)
    is_symmetric = matrix.shape == (dimensions, dimensions) and np.allclose(matrix, matrix.T)
    if not is_symmetric or linalg.eigvalsh(matrix)[0] <= 0:
        raise ValueError(
            f"{name} must be a positive number, {dimensions} of them, or a positive definite matrix"
        )
    return matrix
