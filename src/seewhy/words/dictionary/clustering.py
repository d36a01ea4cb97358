"""The three methods of `words learn`: from a pool of descriptors to Gaussians grouped into visual words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize

from seewhy.cdbcc import CDBCC
from seewhy.cdbcc.hyper import noise_variance
from seewhy.cdbcc.neighbours import lloyd
from seewhy.runtime.errors import log
from seewhy.words.dictionary.dictionary import Space
from seewhy.words.dictionary.metric import principal_axes, word_axes
from seewhy.words.dictionary.pool import Pool

_ROUGH_ITERATIONS = 30
_FINE_ITERATIONS = 12
#: R repeats a photo's words for each of its patches. Taken at face value, it makes every word a topic.
_TOPIC_NATS = 20.0
_FEW_WORDS = 200
_AXES_PATCHES = 20_000
_PHOTOS_PER_SCENE = 5
_MAX_SCENES = 256
_WORDS_OVER_APPEARANCE = 1.25


@dataclass(frozen=True)
class Recipe:
    """How a dictionary is learned. `sampler` holds arguments of `CDBCC` that replace its defaults."""

    size: int = 256
    descriptor: str = "dinov2"
    method: str = "corrected"
    sample_size: int = 100_000
    seed: int = 0
    sampler: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Clusters:
    """Gaussians of covariance `noise` · I in `space`."""

    space: Space
    means: np.ndarray
    log_weights: np.ndarray
    noise: float
    visual_words: np.ndarray
    topics: np.ndarray
    summary: Mapping[str, Any]


def corrected(pool: Pool, words: sparse.csr_array, recipe: Recipe) -> Clusters:
    """Co-clustering in a space learned from the `words` (photos × W), with R counted over the whole pool.

    A word has one column of R for the patches of its photos' subjects, and one for those of their grounds.
    Otherwise the few photos of an albatross would make a visual word of birds and water together.
    """
    layers = [pool.photo_means] if pool.figure.all() else [pool.figure_means, pool.ground_means]
    columns = sparse.block_diag([words] * len(layers), "csr")
    owners = pool.owners + len(pool.photos) * ~pool.figure
    if pool.patch_words is None:
        axes = word_axes(pool.covariance(), np.vstack(layers), columns)
    else:
        columns = columns[:, : words.shape[1] + np.flatnonzero(words.sum(axis=0)).max(initial=-1) + 1]
        some = pool.sample[:_AXES_PATCHES]
        told = _words_of(pool, some, columns, owners)
        axes = word_axes(pool.covariance(), pool.descriptors[some].astype(np.float32), told)
    space = Space(pool.centre, axes, radius=float(pool.encoder.semantic))
    if words.shape[1] < _FEW_WORDS and pool.patch_words is None:
        scenes = [
            _scenes(space(means), told, recipe)
            for means, told in zip(layers, (words, 0 * words), strict=False)
        ]
        columns = sparse.hstack([columns, sparse.block_diag(scenes)], format="csr")
    sample, rest = (
        (pool.project(space, rows), _words_of(pool, rows, columns, owners))
        for rows in (pool.sample, pool.rest)
    )
    model = _model(recipe, topic_evidence=_TOPIC_NATS).fit(*sample, extra=rest if len(pool.rest) else None)
    return _clusters(model, space, words.shape[1])


def paper(pool: Pool, words: sparse.csr_array, recipe: Recipe) -> Clusters:
    """The model as published, on the sample's principal components."""
    space = Space(pool.centre, principal_axes(pool.covariance()))
    told = _words_of(pool, pool.sample, words, pool.owners)
    return _clusters(_model(recipe).fit(pool.project(space, pool.sample), told), space, words.shape[1])


def _words_of(
    pool: Pool, rows: np.ndarray, columns: sparse.csr_array, owners: np.ndarray
) -> sparse.csr_array:
    """What some descriptors bring to R: their photos' `columns` and, if patches have words, each its own."""
    told = columns[owners[rows]]
    if pool.patch_words is None:
        return told
    return told.maximum(
        sparse.eye_array(told.shape[1], dtype=np.float32, format="csr")[pool.patch_words[rows]]
    )


def kmeans(pool: Pool, words: sparse.csr_array, recipe: Recipe) -> Clusters:
    """The baseline, on the sample's descriptors as they come."""
    points = pool.descriptors[pool.sample] - pool.centre
    size = recipe.size
    labels, centres = _kmeans(points, size, recipe.seed)
    space = Space(pool.centre, np.eye(len(pool.centre)))
    noise = noise_variance(points, labels)
    return Clusters(space, centres, np.zeros(size), noise, np.arange(size), np.zeros(words.shape[1]), {})


METHODS = {"corrected": corrected, "paper": paper, "kmeans": kmeans}


def _kmeans(points: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Greedy k-means++, then Lloyd's iterations: many on a part of the points, and a few on all."""
    few, some = (points[:: len(points) // (share * size) + 1] for share in (20, 100))
    centres = kmeans_plusplus(few, size, random_state=seed)[0]
    return lloyd(points, lloyd(some, centres, _ROUGH_ITERATIONS)[1], _FINE_ITERATIONS)


def _scenes(photo_means: np.ndarray, words: sparse.csr_array, recipe: Recipe) -> sparse.csr_array:
    """One more word for each photo: its cluster of photos with like words and, after that, like looks.

    Where words are few, many Gaussians have the same ones, and would otherwise be grouped at random.
    """
    count = max(min(recipe.size, len(photo_means) // _PHOTOS_PER_SCENE, _MAX_SCENES), 1)
    labels, _ = _kmeans(
        np.hstack([normalize(photo_means), _WORDS_OVER_APPEARANCE * normalize(words).toarray()]),
        count,
        recipe.seed,
    )
    return sparse.eye_array(count, dtype=np.float32, format="csr")[labels]


def _model(recipe: Recipe, **defaults: Any) -> CDBCC:
    arguments = {**defaults, **recipe.sampler}
    return CDBCC(recipe.size, method=recipe.method, random_state=recipe.seed, **arguments)


def _clusters(model: CDBCC, space: Space, words: int) -> Clusters:
    """The first `words` columns of R are the text words, on their subjects; the topics are theirs."""
    topics = np.unique(model.topics_[:words], return_inverse=True)[1]
    log.info(
        "%d Gaussians and %d topics after %d sweeps", model.n_gaussians_, topics.max() + 1, len(model.trace_)
    )
    trace = {name: model.trace_[name].tolist() for name in model.trace_.dtype.names or ()}
    summary = {"trace": trace, "converged": bool(model.converged_)}
    noise = model.noise_covariance_[0, 0]
    return Clusters(space, model.means_, np.log(model.weights_), noise, model.visual_words_, topics, summary)
