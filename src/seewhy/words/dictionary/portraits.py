"""What a learned dictionary looks like: each visual word's typical patches and the words that it tells of."""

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

PATCH_PIXELS = 64
_PATCHES = 6
_WORDS = 4
_TELLING = 0.1  # nats
_FIGURE_SHARE = 0.35
_CONTEXT = 0.3  # the side of the square that is shown round a patch, as a part of the photo's short side


@dataclass(frozen=True, eq=False)
class VisualWordPortrait:
    """`words` pairs each word with the chance that a patch of this visual word shows it."""

    number: int
    share: float  # of all patches
    is_ground: bool  # whether most of its patches lie outside their photos' subjects
    words: list[tuple[str, float]]
    patches: list[Image.Image]


def word_counts(learned: Learned) -> np.ndarray:
    """R, of shape (V, W), over all patches of all photos."""
    return (learned.gaussian_counts.T @ learned.word_matrix).toarray()


def portraits(
    learned: Learned,
    photos: Sequence[ImageSource],
) -> list[VisualWordPortrait]:
    """The visual words that have any patches, those of subjects first, and among them the most common.

    `photos` are those given to `learn`.
    """
    dictionary = learned.dictionary
    counts = learned.gaussian_counts
    totals = group_sums(counts.T.tocsr(), dictionary.visual_words, dictionary.size)  # (K, photos)
    sizes = totals.sum(axis=1)
    figures = np.bincount(dictionary.visual_words, learned.figure_counts.sum(axis=0), dictionary.size)
    is_ground = figures < _FIGURE_SHARE * sizes
    tagged = np.flatnonzero(learned.word_matrix.sum(axis=1))
    rates = np.zeros((dictionary.size, 0))
    if len(tagged):
        tags = learned.word_matrix[tagged]
        rates = Rates.fit(dictionary, counts[tagged], learned.figure_counts[tagged], tags).of_visual_words
        telling = rates * np.log(rates.clip(min=1e-9) / tags.mean(axis=0).clip(min=1e-9))

    patches = _typical_patches(dictionary, totals, [photos[index] for index in learned.kept])
    found = []
    for k in np.lexsort((-sizes, is_ground)).tolist():
        best = np.argsort(-telling[k], kind="stable")[:_WORDS] if len(tagged) else ()
        words = [(dictionary.words[j], float(rates[k, j])) for j in best if telling[k, j] > _TELLING]
        if sizes[k]:
            found.append(
                VisualWordPortrait(k, float(sizes[k] / sizes.sum()), bool(is_ground[k]), words, patches[k])
            )
    return found


def topic_words(learned: Learned) -> list[list[str]]:
    """Each topic's words, the most common first, and the topics likewise."""
    dictionary = learned.dictionary
    topics = dict[int, list[str]]()
    for word in np.argsort(-learned.word_matrix.sum(axis=0), kind="stable"):
        topics.setdefault(dictionary.topics[word], []).append(dictionary.words[word])
    return list(topics.values())


def _typical_patches(
    dictionary: Dictionary,
    totals: np.ndarray,
    photos: Sequence[ImageSource],
) -> list[list[Image.Image]]:
    """For each visual word, one patch from each of the photos that have most of it."""
    wanted: dict[int, list[int]] = {}
    for k, row in enumerate(totals):
        for photo in np.argsort(-row, kind="stable")[: min(_PATCHES, np.count_nonzero(row))]:
            wanted.setdefault(photo, []).append(k)
    patches: list[list[Image.Image]] = [[] for _ in totals]
    results = map_on_workers(
        partial(_cut, dictionary),
        ((photos[photo], ks) for photo, ks in wanted.items()),
    )
    for (_, visual_words), cuts in progress(results, "cutting patches", len(wanted)):
        for k, cut in zip(visual_words, cuts, strict=True):
            patches[k].append(cut)
    return patches


def _cut(dictionary: Dictionary, item: tuple[ImageSource, list[int]]) -> list[Image.Image]:
    """For each of the visual words, the surroundings of the photo's patch that most surely belongs to it."""
    photo, visual_words = item
    posterior = dictionary.posterior(dictionary.encoder(photo).patches)
    picture = open_image(photo, max_side=640)
    size = np.array(picture.size)
    half = min(picture.size) * _CONTEXT / 2
    cuts = []
    for k in visual_words:
        word_posterior = posterior[..., dictionary.visual_words == k].sum(axis=2)
        cell = np.array(np.unravel_index(word_posterior.argmax(), word_posterior.shape))
        x, y = (((cell + 0.5) / word_posterior.shape)[::-1] * size).clip(half, size - half)
        box = max(x - half, 0), max(y - half, 0), min(x + half, size[0]), min(y + half, size[1])
        cuts.append(picture.resize((PATCH_PIXELS, PATCH_PIXELS), Image.Resampling.BICUBIC, box))
    return cuts
