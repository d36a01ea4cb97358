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

#: The most text words that a dictionary keeps.
MAX_WORDS = 5000
# With more text words than this, those of a single photo are left out.
_MANY_WORDS = 1000
# The most untagged photos that a co-clustering learns from.
_UNTAGGED_PHOTOS = 2000
# The most descriptors in the pool.
_POOL_DESCRIPTORS = 1_000_000
# The most entries in the pool's descriptor-by-word matrix.
_POOL_WORDS = 20_000_000
# The size is lowered until each visual word has this many sampled descriptors.
_DESCRIPTORS_PER_VISUAL_WORD = 16
# It is also lowered to this many visual words for each photo.
_VISUAL_WORDS_PER_PHOTO = 8
# The probability from which an untagged photo is given a word.
_SURE_GUESS = 0.5


class PatchNaming(NamedTuple):
    """A way to give each patch a word of its own, which an open vocabulary has."""

    words: Sequence[str]
    #: For each of a photo's patches, flattened, the position of its word in `words`.
    of_patches: Callable[[Described], np.ndarray]


def learn(
    photos: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    recipe: Recipe,
    guesses: bool = False,
) -> Learned:
    """Learn a dictionary as `learn_dictionary` does, and encode every photo with it for a tagger."""
    dictionary, unreadable = learn_dictionary(photos, words, recipe, guesses)
    encoder = dictionary.encoder
    if encoder.for_tagging:
        dictionary = replace(dictionary, encoder=encoder_named(encoder.for_tagging, encoder.sha256))
    return Learned.of(dictionary, encode(dictionary, photos, unreadable), words)


def learn_dictionary(
    photos: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    recipe: Recipe,
    guesses: bool = False,
    naming: PatchNaming | None = None,
) -> tuple[Dictionary, set[int]]:
    """Learn a dictionary from photos and their words. Returns it and the positions of unreadable photos.

    A photo without words shapes the Gaussians but adds nothing to R, unless `guesses` gives it the words that
    the tagged photos suggest. With a `naming`, each patch also brings a word of its own, and those words
    follow the photos' words in the dictionary.
    """
    if not photos:
        raise SeewhyError("there are no photos to learn from")
    needs_words = recipe.method != "kmeans" and naming is None
    if needs_words and not any(words):
        raise SeewhyError('no photo has any words; give some, or choose the method "kmeans"')

    chosen = _choose_photos(words, recipe, has_patch_words=naming is not None)
    words_per_photo = max(sum(map(len, words)) / len(chosen), 1)
    limit = min(_POOL_DESCRIPTORS, int(_POOL_WORDS / words_per_photo))
    pool = gather(
        encoder_named(recipe.descriptor).pinned(),
        [photos[index] for index in chosen],
        limit=max(limit, recipe.sample_size),
        sample_size=recipe.sample_size,
        seed=recipe.seed,
        name_patches=naming.of_patches if naming else None,
    )

    pool_words = [words[index] for index in chosen[pool.photos]]
    vocabulary = _vocabulary(pool_words)
    if needs_words and not len(vocabulary):
        raise SeewhyError("none of the photos that have words could be read; see the warnings above")
    size = _feasible_size(recipe.size, len(pool.photos), len(pool.sample))
    log.info("learning %d visual words from %d photos and %d words", size, len(pool.photos), len(vocabulary))
    with threadpool_limits(1):  # as in `CDBCC.fit`, so that no sum depends on the number of threads
        tags = vocabulary.matrix(pool_words)
        is_partly_tagged = len(vocabulary) > 0 and not all(pool_words)
        if guesses and is_partly_tagged and pool.class_tokens is not None:
            tags = _with_guesses(pool.class_tokens, tags)
        if naming:
            pool, vocabulary = _with_patch_words(pool, vocabulary, naming.words)
            tags.resize((len(pool_words), len(vocabulary)))
        clusters = METHODS[recipe.method](pool, tags, replace(recipe, size=size))

    used = len(np.unique(clusters.visual_words))
    if used < size:
        log.info("%d of the %d visual words are in use; the others always count 0", used, size)
    dictionary = _dictionary(clusters, size, vocabulary, recipe, pool)
    return dictionary, {chosen[index] for index in pool.unreadable}


def _choose_photos(words: Sequence[Sequence[str]], recipe: Recipe, has_patch_words: bool) -> np.ndarray:
    """Return the positions of the photos to learn from: all tagged ones, and a sample of the others."""
    if recipe.method == "kmeans":
        most_untagged = len(words)
    elif recipe.method == "paper" and not has_patch_words:
        most_untagged = 0
    else:
        most_untagged = _UNTAGGED_PHOTOS
    is_tagged = np.array([bool(photo_words) for photo_words in words])
    untagged = np.random.default_rng(recipe.seed).permutation(np.flatnonzero(~is_tagged))
    return np.union1d(np.flatnonzero(is_tagged), untagged[:most_untagged])


def _with_patch_words(pool: Pool, tags: Vocabulary, names: Sequence[str]) -> tuple[Pool, Vocabulary]:
    """Extend the vocabulary `tags` by the `names` that any patch has, and renumber the patches' words by it.

    A name that is also a tag, perhaps in another case or inflection, becomes that tag.
    """
    assert pool.patch_words is not None
    used, positions_in_used = np.unique(pool.patch_words, return_inverse=True)
    spellings = []
    for number in used:
        position = tags.find(names[number])
        spellings.append(names[number] if position is None else tags.words[position])
    vocabulary = Vocabulary(dict.fromkeys([*tags.words, *spellings]))
    numbers = {word: number for number, word in enumerate(vocabulary.words)}
    renumbered = np.array([numbers[word] for word in spellings])[positions_in_used]
    return replace(pool, patch_words=renumbered), vocabulary


def _with_guesses(class_tokens: np.ndarray, tags: sparse.csr_array) -> sparse.csr_array:
    """Return `tags` (n, W), in which the photos that have none get the words that the learner predicts."""
    vectors = unit(class_tokens)
    learner = fit_learner(vectors, label_matrix(tags, rejected=0 * tags)).learner
    is_untagged = np.diff(tags.indptr) == 0
    is_guessed = (learner(vectors) >= _SURE_GUESS) & is_untagged[:, None]
    return tags + sparse.csr_array(is_guessed, dtype=np.float32)


def _dictionary(
    clusters: Clusters, size: int, vocabulary: Vocabulary, recipe: Recipe, pool: Pool
) -> Dictionary:
    """Turn clusters into a dictionary, whose space is scaled to give the tempered Gaussians variance 1."""
    dimensions = clusters.means.shape[1]
    temperature = _temperature_per_dimension(pool.encoder, recipe.method, size) * dimensions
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


def _temperature_per_dimension(encoder: Encoder, method: str, size: int) -> float:
    """Return the temperature of a patch's posterior over the Gaussians, for each dimension of their space.

    A photo's DINOv2 patches fall into a mere dozen Gaussians, so its code gains much from soft assignment,
    and the more so the smaller the dictionary is. Its SIFT patches fall into hundreds.
    """
    if not encoder.semantic:
        return 0.04
    temperature = 0.12 * (256 / size) ** 0.3
    if method == "kmeans":  # its clusters are wider to begin with
        temperature *= 0.4
    return temperature


def _vocabulary(words: Sequence[Sequence[str]]) -> Vocabulary:
    """Return the vocabulary of the photos' words, without the rarest if there are very many."""
    everything = Vocabulary.fit(words)
    if len(everything) <= _MANY_WORDS:
        return everything
    common = Vocabulary.fit(words, min_count=2, max_size=MAX_WORDS)
    if not len(common):
        common = Vocabulary.fit(words, max_size=MAX_WORDS)
    if len(common) < len(everything):
        log.info("leaving out the %d rarest of %d words", len(everything) - len(common), len(everything))
    return common


def _feasible_size(size: int, photos: int, descriptors: int) -> int:
    """Return `size`, lowered with a warning if there is too little data for so many visual words."""
    most = min(photos * _VISUAL_WORDS_PER_PHOTO, descriptors // _DESCRIPTORS_PER_VISUAL_WORD, MAX_SIZE)
    most = max(most, 1)
    if size > most:
        note = "%d photos with %d sampled descriptors are too few for a size of %d; the size is %d"
        log.warning(note, photos, descriptors, size, most)
    return min(size, most)
