"""Learning with an open vocabulary: the dictionary from each patch's word and the tags, then the words."""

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
from seewhy.words.dictionary.learning import Naming, learn_dictionary
from seewhy.words.encoders import encoder_named
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.encoders.siglip import Dinov2WithSiglip
from seewhy.words.learner import THRESHOLD
from seewhy.words.model import WordsModel
from seewhy.words.open.parts import Parts
from seewhy.words.open.patches import PatchRates, name_patches
from seewhy.words.open.vocabulary import OpenVocabulary
from seewhy.words.open.zero_shot import ZeroShot, listed_embeddings, listed_words
from seewhy.words.text.vocabulary import Vocabulary, fold

_RATES_PHOTOS = 1000

WordLists = Sequence[Sequence[str]]


def learn_open(
    photos: Sequence[ImageSource],
    words: WordLists,
    rejected: WordLists,
    recipe: Recipe,
) -> tuple[WordsModel, Learned]:
    """The model, and its dictionary as it was learned: with the model-labelled words after the owner's."""
    if recipe.descriptor not in (Dinov2.name, Dinov2WithSiglip.name):
        raise SeewhyError(f"an open vocabulary needs the descriptor dinov2, not {recipe.descriptor}")
    encoder = encoder_named(Dinov2WithSiglip.name).pinned()
    assert isinstance(encoder, Dinov2WithSiglip)
    listed = listed_words()
    zero_shot = ZeroShot.of(listed, listed_embeddings(encoder.siglip, listed))
    naming = Naming(listed, partial(name_patches, zero_shot))
    recipe = replace(recipe, descriptor=encoder.name)
    whole, unreadable = learn_dictionary(photos, words, recipe, guesses=True, naming=naming)

    # The learner gets the owner's words alone, so that no guess is ever taken for a tag.
    tagged = {fold(word) for tags in words for word in tags}
    count = sum(fold(word) in tagged for word in whole.words)
    topics = np.unique(whole.topics[:count], return_inverse=True)[1].astype(np.int32)
    dictionary = replace(whole, words=whole.words[:count], topics=topics)

    readable = [photo for index, photo in enumerate(photos) if index not in unreadable]
    sample = readable[:: len(readable) // _RATES_PHOTOS + 1]
    sums = map_on_workers(partial(_sums, zero_shot, dictionary), sample)
    rates = PatchRates.fit(each for _, each in progress(sums, "naming the visual words", len(sample)))
    vocabulary = _vocabulary(encoder, zero_shot, whole, dictionary.vocabulary, rates)

    encoded = encode(dictionary, photos, unreadable, vocabulary.pack)
    learned = Learned.of(dictionary, encoded, words)
    named = sparse.csr_array(vocabulary.read(vocabulary.keys(encoded.vectors, encoded.parts))[1] >= THRESHOLD)
    given = sparse.hstack([learned.word_matrix, named], "csr", np.float32)
    vocabulary = replace(vocabulary, photos=given.sum(axis=0).astype(np.int32))
    places = {word: place for place, word in enumerate([*dictionary.words, *vocabulary.names])}
    shown = replace(learned, dictionary=whole, word_matrix=given[:, [places[word] for word in whole.words]])
    return WordsModel.fit(learned, recipe.seed, rejected, vocabulary), shown


def _sums(zero_shot: ZeroShot, dictionary: Dictionary, photo: ImageSource) -> np.ndarray:
    return PatchRates.sums_of(zero_shot, dictionary, dictionary.encoder(photo))


def _vocabulary(
    encoder: Dinov2WithSiglip, zero_shot: ZeroShot, whole: Dictionary, own: Vocabulary, rates: PatchRates
) -> OpenVocabulary:
    names = [word for word in listed_words() if own.find(word) is None]
    everything = [*own.words, *names]
    text_image_embeddings = listed_embeddings(encoder.siglip, everything)
    # A name that no patch was given joins the topic of the nearest word.
    known = text_image_embeddings[[everything.index(word) for word in whole.words]]
    topics = np.unique(whole.topics[(text_image_embeddings @ known.T).argmax(axis=1)], return_inverse=True)[1]
    parts = Parts.of(zero_shot, rates.keys)
    photos = np.zeros(len(everything), np.int32)
    return OpenVocabulary(
        encoder,
        tuple(names),
        text_image_embeddings,
        topics.astype(np.int32),
        photos,
        THRESHOLD,
        zero_shot,
        parts,
        rates,
    )
