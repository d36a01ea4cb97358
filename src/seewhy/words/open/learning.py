"""Learning a words model with an open vocabulary, from photos that need not have any tags.

SigLIP 2 names each patch with a listed word. The dictionary is learned from those names and from the owner's
tags, and the learner from the tags alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.dictionary.clustering import Recipe
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import Learned, encode
from seewhy.words.dictionary.learning import PatchNaming, learn_dictionary
from seewhy.words.encoders import encoder_named
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.encoders.siglip import Dinov2WithSiglip
from seewhy.words.learner import THRESHOLD
from seewhy.words.model import WordsModel
from seewhy.words.open.parts import Parts
from seewhy.words.open.patches import PatchRates, key_sums, name_patches
from seewhy.words.open.vocabulary import OpenVocabulary
from seewhy.words.open.zero_shot import ZeroShot, listed_embeddings, listed_words
from seewhy.words.text.vocabulary import Vocabulary, fold

# The most photos that the Gaussians' mean keys are taken from.
_RATES_PHOTOS = 1000

WordLists = Sequence[Sequence[str]]


def learn_open(
    photos: Sequence[ImageSource],
    words: WordLists,
    rejected: WordLists,
    recipe: Recipe,
) -> tuple[WordsModel, Learned]:
    """Learn a model from photos, their `words`, and the words that were `rejected` for each.

    Also returns the encoded photos with the full dictionary, for the report of `words learn`. That dictionary
    has the patches' names after the owner's words, whereas the model's own has the owner's words alone.
    """
    if recipe.descriptor not in (Dinov2.name, Dinov2WithSiglip.name):
        raise SeewhyError(f"an open vocabulary needs the descriptor dinov2, not {recipe.descriptor}")
    encoder = encoder_named(Dinov2WithSiglip.name).pinned()
    assert isinstance(encoder, Dinov2WithSiglip)
    listed = listed_words()
    zero_shot = ZeroShot.of(listed, listed_embeddings(encoder.siglip, listed))
    naming = PatchNaming(listed, partial(name_patches, zero_shot))
    recipe = replace(recipe, descriptor=encoder.name)
    full, unreadable = learn_dictionary(photos, words, recipe, guesses=True, naming=naming)
    dictionary = _with_tags_only(full, words)

    readable = [photo for index, photo in enumerate(photos) if index not in unreadable]
    rates = _patch_rates(zero_shot, dictionary, readable)
    vocabulary = _open_vocabulary(encoder, zero_shot, full, dictionary.vocabulary, rates)

    encoded = encode(dictionary, photos, unreadable, vocabulary.pack)
    learned = Learned.of(dictionary, encoded, words)
    _, name_probabilities = vocabulary.score_words(vocabulary.keys(encoded.vectors, encoded.parts))
    name_matrix = sparse.csr_array(name_probabilities >= THRESHOLD)
    word_matrix = sparse.hstack([learned.word_matrix, name_matrix], "csr", np.float32)
    vocabulary = replace(vocabulary, photos=word_matrix.sum(axis=0).astype(np.int32))
    model = WordsModel.fit(learned, recipe.seed, rejected, vocabulary)

    columns = {word: column for column, word in enumerate([*dictionary.words, *vocabulary.names])}
    full_matrix = word_matrix[:, [columns[word] for word in full.words]]
    return model, replace(learned, dictionary=full, word_matrix=full_matrix)


def _with_tags_only(full: Dictionary, words: WordLists) -> Dictionary:
    """Return the dictionary without the patches' names, so that the learner never takes one for a tag."""
    tags = {fold(word) for photo_words in words for word in photo_words}
    count = sum(fold(word) in tags for word in full.words)  # they come first
    return replace(full, words=full.words[:count], topics=_renumbered(full.topics[:count]))


def _patch_rates(zero_shot: ZeroShot, dictionary: Dictionary, photos: Sequence[ImageSource]) -> PatchRates:
    """Fit each Gaussian's mean key on an even sample of the photos."""
    sample = photos[:: len(photos) // _RATES_PHOTOS + 1]
    results = map_on_workers(partial(_key_sums_of_photo, zero_shot, dictionary), sample)
    return PatchRates.fit(sums for _, sums in progress(results, "naming the visual words", len(sample)))


def _key_sums_of_photo(zero_shot: ZeroShot, dictionary: Dictionary, photo: ImageSource) -> np.ndarray:
    return key_sums(zero_shot, dictionary, dictionary.encoder(photo))


def _open_vocabulary(
    encoder: Dinov2WithSiglip, zero_shot: ZeroShot, full: Dictionary, tags: Vocabulary, rates: PatchRates
) -> OpenVocabulary:
    """Return the vocabulary of the `tags` and all other listed words. Its counts of photos are still 0."""
    names = [word for word in listed_words() if tags.find(word) is None]
    words = [*tags.words, *names]
    embeddings = listed_embeddings(encoder.siglip, words)
    # A name that no patch was given has no topic of its own, so it joins that of the nearest word with one.
    with_topics = embeddings[[words.index(word) for word in full.words]]
    nearest = (embeddings @ with_topics.T).argmax(axis=1)
    return OpenVocabulary(
        encoder=encoder,
        names=tuple(names),
        text_image_embeddings=embeddings,
        topics=_renumbered(full.topics[nearest]),
        photos=np.zeros(len(words), np.int32),
        threshold=THRESHOLD,
        zero_shot=zero_shot,
        parts=Parts.of(zero_shot, rates.keys),
        rates=rates,
    )


def _renumbered(topics: np.ndarray) -> np.ndarray:
    """Number the topics that occur from 0 on, without gaps."""
    _, numbers = np.unique(topics, return_inverse=True)
    return numbers.astype(np.int32)
