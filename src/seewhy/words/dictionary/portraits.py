"""A learned dictionary for people to inspect: each visual word's typical patches and its text words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from seewhy.cdbcc.state import group_sums
from seewhy.media.images import ImageSource, open_image
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import Learned
from seewhy.words.dictionary.rates import Rates

#: Pixels on each side of the picture of a typical patch.
PATCH_PIXELS = 64
# The most patches in a portrait.
_PATCHES = 6
# The most text words in a portrait.
_WORDS = 4
# A word is listed if its term in the KL divergence of the visual word's rates from the overall ones is above
# this many nats.
_LEAST_INFORMATION = 0.1
# A visual word is a ground if less than this share of its patches are figure.
_FIGURE_SHARE = 0.35
# The side of the square that is shown round a patch, as a share of the photo's short side.
_CONTEXT = 0.3


@dataclass(frozen=True, eq=False)
class VisualWordPortrait:
    """A summary of one visual word."""

    number: int  # its column in a code
    share: float  # of all patches
    is_ground: bool  # whether most of its patches lie outside their photos' subjects
    words: list[tuple[str, float]]  # text words, each with the chance that one of its patches shows it
    patches: list[Image.Image]  # typical patches, with their surroundings
    patch_words: list[list[str]]  # the text words of the photo that each patch is from


def word_counts(learned: Learned) -> np.ndarray:
    """Return R, (V, W): how many patches of each Gaussian lie in photos that have each text word."""
    return (learned.gaussian_counts.T @ learned.word_matrix).toarray()


def portraits(learned: Learned, photos: Sequence[ImageSource]) -> list[VisualWordPortrait]:
    """Return a portrait of each visual word that has patches: figures before grounds, the commonest first.

    `photos` are those that `learned` was encoded from, unreadable ones included.
    """
    dictionary = learned.dictionary
    counts = group_sums(learned.gaussian_counts.T.tocsr(), dictionary.visual_words, dictionary.size)  # (K, n)
    sizes = counts.sum(axis=1)
    figure_sizes = np.bincount(dictionary.visual_words, learned.figure_counts.sum(axis=0), dictionary.size)
    is_ground = figure_sizes < _FIGURE_SHARE * sizes
    words = _informative_words(learned)
    patches = _typical_patches(dictionary, counts, [photos[index] for index in learned.kept])
    photo_words = [[dictionary.words[word] for word in row] for row in learned.word_matrix.tolil().rows]
    return [
        VisualWordPortrait(
            number=k,
            share=float(sizes[k] / sizes.sum()),
            is_ground=bool(is_ground[k]),
            words=words[k],
            patches=list(patches[k].values()),
            patch_words=[photo_words[photo] for photo in patches[k]],
        )
        for k in np.lexsort((-sizes, is_ground)).tolist()
        if sizes[k]
    ]


def topic_words(learned: Learned) -> list[list[str]]:
    """Return each topic's words, the commonest first. Topics are in the order of their commonest words."""
    dictionary = learned.dictionary
    topics: dict[int, list[str]] = {}
    for word in np.argsort(-learned.word_matrix.sum(axis=0), kind="stable"):
        topics.setdefault(dictionary.topics[word], []).append(dictionary.words[word])
    return list(topics.values())


def _informative_words(learned: Learned) -> list[list[tuple[str, float]]]:
    """For each visual word, return the text words that it predicts best, with their rates."""
    dictionary = learned.dictionary
    tagged = np.flatnonzero(learned.word_matrix.sum(axis=1))
    if not len(tagged):
        return [[] for _ in range(dictionary.size)]
    tags = learned.word_matrix[tagged]
    fitted = Rates.fit(dictionary, learned.gaussian_counts[tagged], learned.figure_counts[tagged], tags)
    overall = tags.mean(axis=0).clip(min=1e-9)
    words = []
    for rates in fitted.of_visual_words:
        information = rates * np.log(rates.clip(min=1e-9) / overall)
        best = np.argsort(-information, kind="stable")[:_WORDS]
        best = best[information[best] > _LEAST_INFORMATION]
        words.append([(dictionary.words[word], float(rates[word])) for word in best])
    return words


def _typical_patches(
    dictionary: Dictionary, counts: np.ndarray, photos: Sequence[ImageSource]
) -> list[dict[int, Image.Image]]:
    """For each visual word, cut one patch from each of the photos that have most of it by `counts` (K, n).

    Each patch stands under the index of its photo.
    """
    wanted: dict[int, list[int]] = {}  # the visual words to cut from each photo
    for visual_word, row in enumerate(counts):
        for photo in np.argsort(-row, kind="stable")[: min(_PATCHES, np.count_nonzero(row))]:
            wanted.setdefault(photo, []).append(visual_word)
    items = ((photo, photos[photo], visual_words) for photo, visual_words in wanted.items())
    results = map_on_workers(partial(_cut_patches, dictionary), items)
    patches: list[dict[int, Image.Image]] = [{} for _ in counts]
    for (photo, _, visual_words), crops in progress(results, "cutting patches", len(wanted)):
        for visual_word, crop in zip(visual_words, crops, strict=True):
            patches[visual_word][photo] = crop
    return patches


def _cut_patches(dictionary: Dictionary, item: tuple[int, ImageSource, list[int]]) -> list[Image.Image]:
    """For each of some visual words, crop a photo round the patch that most surely belongs to it."""
    _, photo, visual_words = item
    posterior = dictionary.posterior(dictionary.encoder.patches(photo))
    picture = open_image(photo, max_side=640)
    size = np.array(picture.size)
    half = min(picture.size) * _CONTEXT / 2
    crops = []
    for visual_word in visual_words:
        grid = posterior[..., dictionary.visual_words == visual_word].sum(axis=2)
        rows, columns = grid.shape
        row, column = np.unravel_index(grid.argmax(), grid.shape)
        centre = np.array([(column + 0.5) / columns, (row + 0.5) / rows]) * size
        x, y = centre.clip(half, size - half)
        box = max(x - half, 0), max(y - half, 0), min(x + half, picture.width), min(y + half, picture.height)
        crops.append(picture.resize((PATCH_PIXELS, PATCH_PIXELS), Image.Resampling.BICUBIC, box))
    return crops
