"""Learning a dictionary: describe the photos, choose the space, cluster, and encode."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus
from threadpoolctl import threadpool_limits

from seewhy.cdbcc import CDBCC
from seewhy.cdbcc.hyper import noise_variance
from seewhy.cdbcc.neighbours import lloyd
from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError, log
from seewhy.words.codebook import Codebook
from seewhy.words.encoding import Encoded, encode
from seewhy.words.metric import principal_axes, word_axes
from seewhy.words.pool import Pool, gather
from seewhy.words.vocabulary import Vocabulary

METHODS = ("corrected", "paper", "kmeans")
MAX_WORDS = 5000
_MANY_WORDS = 1000  # past this, a word of a single photo is left out
_POOL_DESCRIPTORS = 1_000_000
_POOL_WORDS = 20_000_000  # entries of the pool's descriptor-by-word matrix
_DESCRIPTORS_PER_VISUAL_WORD = 16
_VISUAL_WORDS_PER_PHOTO = 8
_KMEANS_ITERATIONS = 100
#: The variance at which patches are shared out, as a part of their mean squared distance from their Gaussian.
_SOFTNESS = 0.15


@dataclass(frozen=True)
class Settings:
    """`sampler` holds arguments of `CDBCC` that replace its defaults."""

    size: int = 256
    descriptor: str = "dinov2"
    method: str = "corrected"
    sample_size: int = 100_000
    seed: int = 0
    sampler: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Learned(Encoded):
    """A dictionary with the photos that it was given, encoded. A photo without words has an empty row."""

    codebook: Codebook
    word_matrix: sparse.csr_array  # (n, W)


class _Clusters(NamedTuple):
    """Gaussians of covariance `noise` · I, in the space of `projection`."""

    projection: np.ndarray
    means: np.ndarray
    log_weights: np.ndarray
    noise: float
    visual_words: np.ndarray
    topics: np.ndarray
    summary: dict[str, Any]


def learn(
    photos: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    settings: Settings,
    scheduler: str | None = None,
) -> Learned:
    """Learn a dictionary, and encode every photo with it."""
    codebook, unreadable = learn_codebook(photos, words, settings, scheduler)
    readable = np.array([index for index in range(len(photos)) if index not in unreadable])
    encoded = encode(codebook, [photos[index] for index in readable], scheduler)
    kept = readable[encoded.kept]
    matrix = codebook.vocabulary.matrix(words[index] for index in kept)
    return Learned(kept, encoded.codes, encoded.vectors, encoded.gaussian_counts, codebook, matrix)


def learn_codebook(
    photos: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    settings: Settings,
    scheduler: str | None = None,
) -> tuple[Codebook, set[int]]:
    """The dictionary, and the positions of the photos that turned out to be unreadable.

    Only k-means looks at photos without words, so those are never evidence against a word.
    """
    if not photos:
        raise SeewhyError("there are no photos to learn from")
    chosen = np.array([i for i in range(len(photos)) if words[i] or settings.method == "kmeans"])
    if not len(chosen):
        raise SeewhyError('no photo has any words; give some, or choose the method "kmeans"')
    words_per_photo = max(sum(map(len, words)) / len(chosen), 1)
    limit = max(min(_POOL_DESCRIPTORS, int(_POOL_WORDS / words_per_photo)), settings.sample_size)
    pool = gather(settings.descriptor, [photos[i] for i in chosen], limit, settings.seed, scheduler)
    pool_words = [words[index] for index in chosen[pool.photos]]
    vocabulary = _vocabulary(pool_words)

    order = np.random.default_rng(settings.seed).permutation(len(pool.descriptors))
    sample, rest = np.split(order, [settings.sample_size])
    size = _feasible_size(settings.size, len(pool.photos), len(sample))
    log.info("learning %d visual words from %d photos and %d words", size, len(pool.photos), len(vocabulary))
    centre = pool.photo_means.mean(axis=0, dtype=np.float64).astype(np.float32)
    with threadpool_limits(1):  # as in `CDBCC.fit`, so that no sum depends on the number of threads
        if settings.method == "kmeans":
            clusters = _kmeans(pool.descriptors[sample] - centre, size, len(vocabulary), settings.seed)
        else:
            matrix = vocabulary.matrix(pool_words)
            clusters = _cocluster(pool, centre, matrix, sample, np.sort(rest), size, settings)

    variance = _SOFTNESS * clusters.noise * clusters.means.shape[1]
    codebook = Codebook(
        *(settings.descriptor, size, vocabulary.words, centre),
        projection=(clusters.projection / np.sqrt(variance)).astype(np.float32),
        means=(clusters.means / np.sqrt(variance)).astype(np.float32),
        bonuses=(clusters.log_weights * clusters.noise / variance).astype(np.float32),
        visual_words=clusters.visual_words.astype(np.int32),
        topics=clusters.topics.astype(np.int32),
        soft=settings.method == "corrected",
        summary={"settings": asdict(settings), "photos": len(pool.photos), **clusters.summary},
    )
    return codebook, {chosen[index] for index in pool.unreadable}


def _cocluster(
    pool: Pool,
    centre: np.ndarray,
    words: sparse.csr_array,
    sample: np.ndarray,
    rest: np.ndarray,
    size: int,
    settings: Settings,
) -> _Clusters:
    corrected = settings.method == "corrected"
    centred = pool.descriptors[sample] - centre
    covariance = (centred.T @ centred).astype(np.float64) / len(centred)
    del centred
    axes = word_axes(covariance, pool.photo_means, words) if corrected else principal_axes(covariance)

    def pair(rows: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        return pool.project(centre, axes.astype(np.float32), rows), words[pool.owners[rows]]

    model = CDBCC(size, method=settings.method, random_state=settings.seed, **settings.sampler)
    model.fit(*pair(sample), extra=pair(rest) if corrected and len(rest) else None)
    log.info(
        "%d Gaussians and %d topics after %d sweeps", model.n_gaussians_, model.n_topics_, len(model.trace_)
    )
    trace = {name: model.trace_[name].tolist() for name in model.trace_.dtype.names or ()}
    summary = {"trace": trace, "converged": bool(model.converged_), "evidence": model.evidence_}
    noise = model.noise_covariance_[0, 0]
    return _Clusters(
        axes, model.means_, np.log(model.weights_), noise, model.visual_words_, model.topics_, summary
    )


def _kmeans(points: np.ndarray, size: int, n_words: int, seed: int) -> _Clusters:
    """The baseline: greedy k-means++, then Lloyd's iterations, on the descriptors as they come."""
    labels, centres = lloyd(points, kmeans_plusplus(points, size, random_state=seed)[0], _KMEANS_ITERATIONS)
    noise = noise_variance(points, labels)
    return _Clusters(
        np.eye(points.shape[1]), centres, np.zeros(size), noise, np.arange(size), np.zeros(n_words), {}
    )


def _vocabulary(words: Sequence[Sequence[str]]) -> Vocabulary:
    everything = Vocabulary.fit(words)
    if len(everything) <= _MANY_WORDS:
        return everything
    common = Vocabulary.fit(words, min_count=2, max_size=MAX_WORDS) or Vocabulary.fit(
        words, max_size=MAX_WORDS
    )
    if len(common) < len(everything):
        log.info("leaving out the %d rarest of %d words", len(everything) - len(common), len(everything))
    return common


def _feasible_size(size: int, photos: int, descriptors: int) -> int:
    most = max(min(photos * _VISUAL_WORDS_PER_PHOTO, descriptors // _DESCRIPTORS_PER_VISUAL_WORD), 1)
    if size > most:
        note = "%d photos with %d sampled descriptors are too few for a size of %d; the size is %d"
        log.warning(note, photos, descriptors, size, most)
    return min(size, most)
