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

# k-means is seeded on this many points for each centre.
_SEEDING_POINTS = 20
# It then runs `_ROUGH_ITERATIONS` on this many points for each centre, and `_FINE_ITERATIONS` on all.
_ROUGH_POINTS = 100
_ROUGH_ITERATIONS = 30
_FINE_ITERATIONS = 12
# CDBCC's `topic_evidence`. R repeats a photo's words for each patch, so at face value every word is a topic.
_TOPIC_NATS = 20.0
# With an open vocabulary, the space is learned from this many patches and their words.
_AXES_PATCHES = 20_000
# With fewer text words than this, each photo also gets the word of its scene: see `_scene_words`.
_FEW_WORDS = 200
_PHOTOS_PER_SCENE = 5
_MAX_SCENES = 256
# The weight of a photo's words in its choice of scene, beside 1 for its appearance.
_SCENE_WORD_WEIGHT = 1.25


@dataclass(frozen=True)
class Recipe:
    """The settings by which a dictionary is learned. `VisualDictionary` documents them."""

    size: int = 256
    descriptor: str = "dinov2"
    method: str = "corrected"
    sample_size: int = 100_000
    seed: int = 0
    #: Arguments of `CDBCC` that replace its defaults.
    sampler: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Clusters:
    """What a method finds: V Gaussians in `space`, each with the covariance `noise` · I."""

    space: Space
    means: np.ndarray  # (V, d)
    log_weights: np.ndarray  # (V,)
    noise: float
    visual_words: np.ndarray  # (V,): the visual word of each Gaussian
    topics: np.ndarray  # (W,): the topic of each text word
    summary: Mapping[str, Any]  # how the sampler fared, as plain JSON


def corrected(pool: Pool, words: sparse.csr_array, recipe: Recipe) -> Clusters:
    """Co-cluster in a space that is learned from the photos' `words` (n, W). This is the default method.

    R is counted over the whole pool, not just its sample. If the encoder tells figure from ground, each word
    has one column of R for each. Otherwise a few photos of an albatross would make one visual word of birds
    and water together.
    """
    word_count = words.shape[1]
    # A region is a photo's figure or its ground. The n figures come first, and then the n grounds.
    region_means = [pool.photo_means] if pool.figure.all() else [pool.figure_means, pool.ground_means]
    region_words = sparse.block_diag([words] * len(region_means), "csr")
    regions = np.where(pool.figure, pool.photo_numbers, pool.photo_numbers + len(pool.photos))

    if pool.patch_words is None:
        axes = word_axes(pool.covariance(), np.vstack(region_means), region_words)
    else:
        # The words that only patches have come last, and would leave their ground columns empty.
        tag_count = np.flatnonzero(words.sum(axis=0)).max(initial=-1) + 1
        region_words = region_words[:, : word_count + tag_count]
        rows = pool.sample[:_AXES_PATCHES]
        row_words = _descriptor_words(pool, rows, region_words, regions)
        axes = word_axes(pool.covariance(), pool.descriptors[rows].astype(np.float32), row_words)
    space = Space(pool.centre, axes, radius=1.0 if pool.encoder.semantic else 0.0)

    if word_count < _FEW_WORDS and pool.patch_words is None:
        figure_means, *ground_means = region_means
        scenes = [_scene_words(space(figure_means), words, recipe)]
        for means in ground_means:  # grounds are grouped by their appearance alone
            scenes.append(_scene_words(space(means), 0 * words, recipe))
        region_words = sparse.hstack([region_words, sparse.block_diag(scenes)], format="csr")

    points = pool.project(space, pool.sample)
    point_words = _descriptor_words(pool, pool.sample, region_words, regions)
    rest = None
    if len(pool.rest):
        rest = pool.project(space, pool.rest), _descriptor_words(pool, pool.rest, region_words, regions)
    model = _cdbcc(recipe, topic_evidence=_TOPIC_NATS).fit(points, point_words, extra=rest)
    return _clusters_of(model, space, word_count)


def paper(pool: Pool, words: sparse.csr_array, recipe: Recipe) -> Clusters:
    """Co-cluster as the paper does, on the principal components of the pool's sample."""
    space = Space(pool.centre, principal_axes(pool.covariance()))
    point_words = _descriptor_words(pool, pool.sample, words, pool.photo_numbers)
    model = _cdbcc(recipe).fit(pool.project(space, pool.sample), point_words)
    return _clusters_of(model, space, words.shape[1])


def kmeans(pool: Pool, words: sparse.csr_array, recipe: Recipe) -> Clusters:
    """Cluster the sample's raw descriptors by k-means, as a baseline. Each centre is a visual word."""
    points = pool.descriptors[pool.sample] - pool.centre
    labels, centres = _kmeans(points, recipe.size, recipe.seed)
    return Clusters(
        space=Space(pool.centre, np.eye(len(pool.centre))),
        means=centres,
        log_weights=np.zeros(recipe.size),
        noise=noise_variance(points, labels),
        visual_words=np.arange(recipe.size),
        topics=np.zeros(words.shape[1]),
        summary={},
    )


METHODS = {"corrected": corrected, "paper": paper, "kmeans": kmeans}


def _descriptor_words(
    pool: Pool, rows: np.ndarray, region_words: sparse.csr_array, regions: np.ndarray
) -> sparse.csr_array:
    """Return the words that the descriptors `rows` bring to R: their regions', and any of their own.

    `regions` (N,) gives each of the pool's descriptors its row of `region_words`.
    """
    words = region_words[regions[rows]]
    if pool.patch_words is None:
        return words
    return words.maximum(_one_hot(pool.patch_words[rows], words.shape[1]))


def _kmeans(points: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and centres of greedy k-means++, followed by Lloyd's iterations."""

    def subsample(per_centre: int) -> np.ndarray:
        return points[:: len(points) // (per_centre * size) + 1]

    centres, _ = kmeans_plusplus(subsample(_SEEDING_POINTS), size, random_state=seed)
    _, centres = lloyd(subsample(_ROUGH_POINTS), centres, _ROUGH_ITERATIONS)
    return lloyd(points, centres, _FINE_ITERATIONS)


def _scene_words(means: np.ndarray, words: sparse.csr_array, recipe: Recipe) -> sparse.csr_array:
    """Return one artificial word for each photo, (n, scenes): its cluster by `words` and mean descriptor.

    Where text words are few, many Gaussians have the same ones, and would otherwise be grouped at random.
    """
    count = max(min(recipe.size, len(means) // _PHOTOS_PER_SCENE, _MAX_SCENES), 1)
    points = np.hstack([normalize(means), _SCENE_WORD_WEIGHT * normalize(words).toarray()])
    labels, _ = _kmeans(points, count, recipe.seed)
    return _one_hot(labels, count)


def _one_hot(labels: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.eye_array(count, dtype=np.float32, format="csr")[labels]


def _cdbcc(recipe: Recipe, **defaults: Any) -> CDBCC:
    arguments = {**defaults, **recipe.sampler}
    return CDBCC(recipe.size, method=recipe.method, random_state=recipe.seed, **arguments)


def _clusters_of(model: CDBCC, space: Space, word_count: int) -> Clusters:
    """Read a fitted model. The text words take the topics of their figure columns, which come first in R."""
    _, topics = np.unique(model.topics_[:word_count], return_inverse=True)
    log.info(
        "%d Gaussians and %d topics after %d sweeps", model.n_gaussians_, topics.max() + 1, len(model.trace_)
    )
    trace = {name: model.trace_[name].tolist() for name in model.trace_.dtype.names or ()}
    return Clusters(
        space=space,
        means=model.means_,
        log_weights=np.log(model.weights_),
        noise=model.noise_covariance_[0, 0],
        visual_words=model.visual_words_,
        topics=topics,
        summary={"trace": trace, "converged": bool(model.converged_)},
    )
