"""Learning a dictionary: describe the photos, choose the space, cluster, and encode."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError, log
from seewhy.words.dictionary.clustering import METHODS, Clusters, Recipe
from seewhy.words.dictionary.dictionary import MAX_SIZE, Dictionary
from seewhy.words.dictionary.encoding import Learned, encode
from seewhy.words.dictionary.pool import Pool, gather
from seewhy.words.encoders import Described, Encoder, encoder_named
from seewhy.words.learner import fit_learner, label_matrix
from seewhy.words.text.vocabulary import Vocabulary
from seewhy.words.vectors import unit

MAX_WORDS = 5000
_UNTAGGED_PHOTOS = 2000
_MANY_WORDS = 1000  # past this, a word of a single photo is left out
_POOL_DESCRIPTORS = 1_000_000
_POOL_WORDS = 20_000_000  # entries of the pool's descriptor-by-word matrix
_DESCRIPTORS_PER_VISUAL_WORD = 16
_VISUAL_WORDS_PER_PHOTO = 8
_SURE_GUESS = 0.5  # a probability


class Naming(NamedTuple):
    """`of_patches` gives each of a photo's patches, flattened, the number of one of the `words`."""

    words: Sequence[str]
    of_patches: Callable[[Described], np.ndarray]


def learn(
    photos: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    recipe: Recipe,
    guesses: bool = False,
) -> Learned:
    """Learn a dictionary, and encode every photo with it."""
    dictionary, unreadable = learn_dictionary(photos, words, recipe, guesses)
    return Learned.of(dictionary, encode(dictionary, photos, unreadable), words)


def learn_dictionary(
    photos: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    recipe: Recipe,
    guesses: bool = False,
    naming: Naming | None = None,
) -> tuple[Dictionary, set[int]]:
    """The dictionary, and the positions of the photos that turned out to be unreadable.

    Photos without words shape the Gaussians, and add nothing to R but, with `guesses`, their likely words.
    With a `naming`, each patch also brings a word of its own. Those follow the photos' in the vocabulary.
    """
    if not photos:
        raise SeewhyError("there are no photos to learn from")
    needs_words = recipe.method != "kmeans" and not naming
    if not any(words) and needs_words:
        raise SeewhyError('no photo has any words; give some, or choose the method "kmeans"')
    tagged = np.array([bool(own) for own in words])
    most = {"kmeans": len(photos), "paper": _UNTAGGED_PHOTOS if naming else 0}.get(
        recipe.method, _UNTAGGED_PHOTOS
    )
    untagged = np.random.default_rng(recipe.seed).permutation(np.flatnonzero(~tagged))[:most]
    chosen = np.union1d(np.flatnonzero(tagged), untagged)
    words_per_photo = max(sum(map(len, words)) / len(chosen), 1)
    limit = max(min(_POOL_DESCRIPTORS, int(_POOL_WORDS / words_per_photo)), recipe.sample_size)
    sources = [photos[index] for index in chosen]
    encoder = encoder_named(recipe.descriptor).pinned()
    pool = gather(encoder, sources, limit, recipe.sample_size, recipe.seed, naming and naming.of_patches)

    pool_words = [words[index] for index in chosen[pool.photos]]
    vocabulary = _vocabulary(pool_words)
    if not len(vocabulary) and needs_words:
        raise SeewhyError("none of the photos that have words could be read; see the warnings above")
    size = _feasible_size(recipe.size, len(pool.photos), len(pool.sample))
    log.info("learning %d visual words from %d photos and %d words", size, len(pool.photos), len(vocabulary))
    with threadpool_limits(1):  # as in `CDBCC.fit`, so that no sum depends on the number of threads
        matrix = vocabulary.matrix(pool_words)
        if guesses and pool.visual_embeddings is not None and len(vocabulary) and not all(pool_words):
            matrix = _with_guesses(pool.visual_embeddings, matrix)
        if naming:
            pool, vocabulary = _with_patch_words(pool, vocabulary, naming.words)
            matrix.resize((len(pool_words), len(vocabulary)))
        clusters = METHODS[recipe.method](pool, matrix, replace(recipe, size=size))
    if (used := len(np.unique(clusters.visual_words))) < size:
        log.info("%d of the %d visual words are in use; the others always count 0", used, size)
    dictionary = _dictionary(clusters, size, vocabulary, recipe, pool)
    return dictionary, {chosen[index] for index in pool.unreadable}


def _with_patch_words(pool: Pool, own: Vocabulary, names: Sequence[str]) -> tuple[Pool, Vocabulary]:
    """The vocabulary with the `names` that any patch has, and the pool's patches numbered by it."""
    assert pool.patch_words is not None
    used, places = np.unique(pool.patch_words, return_inverse=True)
    spelled = [names[n] if (place := own.find(names[n])) is None else own.words[place] for n in used]
    numbers = {word: number for number, word in enumerate(dict.fromkeys([*own.words, *spelled]))}
    return replace(pool, patch_words=np.array([numbers[word] for word in spelled])[places]), Vocabulary(
        numbers
    )


def _with_guesses(visual_embeddings: np.ndarray, tags: sparse.csr_array) -> sparse.csr_array:
    """`tags` (n, W), with the likely words of the photos that have none."""
    visual_embeddings = unit(visual_embeddings)
    is_untagged = np.diff(tags.indptr) == 0
    probabilities = fit_learner(visual_embeddings, label_matrix(tags, 0 * tags)).learner(visual_embeddings)
    return tags + sparse.csr_array((probabilities >= _SURE_GUESS) & is_untagged[:, None], dtype=np.float32)


def _dictionary(
    clusters: Clusters, size: int, vocabulary: Vocabulary, recipe: Recipe, pool: Pool
) -> Dictionary:
    """In a space that is scaled so that the tempered Gaussians have variance 1."""
    temperature = _softness(pool.encoder, recipe.method, size) * clusters.means.shape[1]
    scale = float(temperature * clusters.noise) ** -0.5
    space = clusters.space
    return Dictionary(
        encoder=pool.encoder,
        size=size,
        words=vocabulary.words,
        centre=space.centre,
        projection=(space.axes * scale).astype(np.float32),
        radius=space.radius * scale,
        means=(clusters.means * scale).astype(np.float32),
        bonuses=(clusters.log_weights / temperature).astype(np.float32),
        visual_words=clusters.visual_words.astype(np.int32),
        topics=clusters.topics.astype(np.int32),
        soft=recipe.method == "corrected",
        summary={"settings": asdict(recipe), "photos": len(pool.photos), **clusters.summary},
    )


def _softness(encoder: Encoder, method: str, size: int) -> float:
    """The temperature at which patches are shared among the Gaussians, for each dimension of their space.

    A photo's DINOv2 patches fall into a mere dozen Gaussians, so its code gains much from sharing, and the
    more so the coarser it is. Its SIFT patches fall into hundreds. k-means has wider clusters to begin with.
    """
    return 0.12 * (256 / size) ** 0.3 * (0.4 if method == "kmeans" else 1) if encoder.semantic else 0.04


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
    most = max(
        min(photos * _VISUAL_WORDS_PER_PHOTO, descriptors // _DESCRIPTORS_PER_VISUAL_WORD, MAX_SIZE), 1
    )
    if size > most:
        note = "%d photos with %d sampled descriptors are too few for a size of %d; the size is %d"
        log.warning(note, photos, descriptors, size, most)
    return min(size, most)
