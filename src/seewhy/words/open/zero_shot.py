"""SigLIP 2's zero-shot score: how well a phrase fits a photo, without any tagged example.

The score is a *margin*, in log odds, and a phrase matches from a margin of 0:

    margin = SLOPE · similarity − RIVAL_WEIGHT · best rival + BIAS + BACKDROP_BONUS · backdrop share

The *similarity* is the dot product of the photo's embedding with the phrase's whitened embedding. The
*rivals* are the words of `words.txt`, which stand for all other phrases, and the best rival is a soft maximum
of their similarities. The *backdrop share* is 1 for words such as "sky", and 0 for most.

The constants are part of the stored format: libraries hold keys and probabilities that were made with them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress
from seewhy.words.encoders.siglip import Siglip
from seewhy.words.stored import Stored, rounded
from seewhy.words.text.vocabulary import has_english
from seewhy.words.vectors import unit

# These four were set on corel5k's train, from a logistic regression whose script was not kept.
# `benchmarks/zero_shot_weights.py` repeats such a fit and does not reproduce them: it gives 98, 76, -5.7 and
# 3.4. Both sets rank photos equally well, and these match more of them. See docs/figures-words.md.
#: Log odds for each unit of similarity.
SLOPE = 87.0
#: Log odds for each unit of the best rival's similarity.
RIVAL_WEIGHT = 65.0
#: Log odds. It puts the threshold of a match at a margin of 0.
BIAS = -3.9
#: Log odds that are added for a backdrop word.
BACKDROP_BONUS = 1.6

# The rest are settings that were chosen. No script fits them.
# The inverse temperature of the soft maximum over the rivals.
_SHARPNESS = 60.0
# Whitening halves the variance along an axis that has this share of the listed words' variance.
_COMMON_SHARE = 0.015
# SigLIP 2 learned from captions, which seldom mention these even where they fill half of the picture.
_BACKDROPS = (
    *("people", "man", "woman", "boy", "girl", "child", "building", "road", "wall"),
    *("sky", "cloud", "water", "snow", "sand", "rock", "grass", "field", "tree"),
)
# The cosines with the nearest backdrop word between which a phrase's backdrop share rises from 0 to 1.
_SYNONYM_COSINES = (0.4, 0.8)
_PROMPT = "this is a photo of a {}."
_ARTICLE = re.compile(r"^(?:an?|the)\s+", re.IGNORECASE)
# SigLIP 2 gives nearly one embedding to all text that it cannot read, and some photos happen to match it.
_NONSENSE = (
    *("asdfgh", "hjkl", "jjjj kkkk", "ghjdthrf", "?!?", "#@$%"),
    *("flurbo", "grixel", "vrakto", "Dwimbo", "thrennix", "plonkus", "oknufel", "Tazmirel"),
)
# The cosine with their mean above which a phrase without any English word is nonsense too.
_NONSENSE_COSINE = 0.28
# A key's terms are scaled to about 1, so that a library can store it in 8 bits. A query undoes both scales.
_EMBEDDING_SCALE = 1.4
_RIVAL_SCALE = 30.0

#: The layout of a key and of a query, along their last axis of M + 2 numbers. In a key, these are the scaled
#: embedding, the scaled best rival and 1. In a query, they are the weights of those three.
EMBEDDING = slice(None, -2)
RIVAL = -2
CONSTANT = -1

#: The listed words' embeddings by the published weights, from `benchmarks/siglip.py --embed-list`.
LISTED_EMBEDDINGS = Path(__file__).with_name("words.npz")
# The name of the embeddings in that file.
_EMBEDDINGS_NAME = "meanings"


def listed_words() -> list[str]:
    """Return the words of `words.txt`. They name untagged photos, and are the rivals of every phrase."""
    words = []
    for line in Path(__file__).with_name("words.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            words += [word.strip() for word in line.split(",")]
    return words


def embed_phrases(siglip: Siglip, phrases: Sequence[str]) -> np.ndarray:
    """Return the text-image embedding of each phrase, set in a prompt, (len(phrases), M)."""
    prompts = [_PROMPT.format(_ARTICLE.sub("", phrase)) for phrase in phrases]
    results = map_files(siglip.text, progress(prompts, "reading words") if len(prompts) > 1 else prompts)
    return np.stack([embedding for _, embedding in results])


def listed_embeddings(siglip: Siglip, words: Sequence[str]) -> np.ndarray:
    """Return what `embed_phrases` would, taking listed words from the package if `siglip`'s weights match.

    Embedding the whole list takes a minute.
    """
    known: dict[str, np.ndarray] = {}
    with np.load(LISTED_EMBEDDINGS) as shipped:
        if shipped["sha256"] == siglip.sha256:
            known.update(zip(shipped["words"], shipped[_EMBEDDINGS_NAME], strict=True))
    others = [word for word in words if word not in known]
    if others:
        known.update(zip(others, embed_phrases(siglip, others), strict=True))
    return np.stack([known[word] for word in words], dtype=np.float32)


def write_listed_embeddings(siglip: Siglip, path: Path = LISTED_EMBEDDINGS) -> None:
    """Embed the listed words, and write the file that `listed_embeddings` reads."""
    words = listed_words()
    embeddings = embed_phrases(siglip, words).astype(np.float16)
    arrays: dict[str, Any] = {"words": words, _EMBEDDINGS_NAME: embeddings, "sha256": siglip.sha256}
    np.savez_compressed(path, **arrays)


@dataclass(frozen=True, eq=False)
class ZeroShot:
    """Computes the margin as the dot product of a photo's *key* and a phrase's *query*.

    So a library can keep one key for each photo, and answer any phrase from those.
    Arguments called `photos` and `phrases` are text-image embeddings, (n, M) and (P, M).
    """

    #: The text-image embeddings of the listed words.
    listed: Annotated[np.ndarray, Stored("listed", "listed M")]
    #: The rows of `listed` that are backdrop words.
    backdrops: Annotated[np.ndarray, Stored("backdrops", "backdrops", below="listed")]

    @classmethod
    def of(cls, words: Sequence[str], embeddings: np.ndarray) -> Self:
        """Make the scorer whose rivals are `words`, which have the `embeddings` (len(words), M)."""
        return cls(rounded(embeddings), np.flatnonzero([word in _BACKDROPS for word in words]))

    def margins(self, photos: np.ndarray, phrases: np.ndarray) -> np.ndarray:
        """Return the margin of each photo and phrase, (n, P)."""
        return self.keys(photos) @ self.queries(phrases).T

    def keys(self, photos: np.ndarray) -> np.ndarray:
        """Return the photos' keys, (n, M + 2). Each ends in 1, which restores a key that was rescaled."""
        best = self.best_rivals(photos)
        return np.hstack([_EMBEDDING_SCALE * photos, _RIVAL_SCALE * best, np.ones_like(best)])

    def queries(self, phrases: np.ndarray) -> np.ndarray:
        """Return the phrases' queries, (P, M + 2)."""
        directions = self.directions(phrases)
        biases = BIAS + BACKDROP_BONUS * self.backdrop_shares(directions)
        rival_weights = np.full_like(biases, -RIVAL_WEIGHT / _RIVAL_SCALE)
        return np.hstack([SLOPE / _EMBEDDING_SCALE * directions, rival_weights, biases])

    @cached_property
    def listed_queries(self) -> np.ndarray:
        """The queries of the listed words, (listed, M + 2)."""
        return self.queries(self.listed)

    def directions(self, phrases: np.ndarray) -> np.ndarray:
        """Return the phrases' whitened embeddings, (P, M), whose products with photos are the similarities.

        A general word lies near the mean of all words, so a short result is stretched to the median length.
        """
        whitened = self._whitened(phrases)
        lengths = np.linalg.norm(whitened, axis=1, keepdims=True)
        return whitened * np.maximum(self._median_length / lengths.clip(min=1e-6), 1)

    def best_rivals(self, photos: np.ndarray) -> np.ndarray:
        """Return the soft maximum of each photo's similarities with the listed words, (n, 1)."""
        exponents = (photos @ self._rivals.T * _SHARPNESS).clip(-50, 50)
        return np.log(np.exp(exponents).mean(axis=1, keepdims=True)) / _SHARPNESS

    def backdrop_shares(self, directions: np.ndarray) -> np.ndarray:
        """Return how nearly each of the phrases' `directions` is a backdrop word's, (P, 1), from 0 to 1."""
        cosines = unit(directions) @ unit(self._rivals[self.backdrops]).T
        nearest = cosines.max(axis=1, keepdims=True, initial=0)
        return np.interp(nearest, _SYNONYM_COSINES, (0, 1)).astype(np.float32)

    def is_nonsense(self, siglip: Siglip, phrase: str, embedding: np.ndarray) -> bool:
        """Return whether a phrase has no English word, and an `embedding` like that of random letters."""
        if has_english(phrase):
            return False
        nonsense = self._whitened(np.stack([siglip.text(_PROMPT.format(text)) for text in _NONSENSE]))
        return bool(unit(self._whitened(embedding)) @ unit(nonsense.mean(axis=0)) > _NONSENSE_COSINE)

    def _whitened(self, phrases: np.ndarray) -> np.ndarray:
        """Centre embeddings on the listed words' mean, and shrink the directions that many words share."""
        axes, shares = self._principal_axes
        removed = 1 - (1 + shares / _COMMON_SHARE) ** -0.5
        centred = phrases - self.listed.mean(axis=0)
        return centred - (centred @ axes.T * removed) @ axes

    @cached_property
    def _principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The listed words' principal axes, as rows, and each one's share of their variance."""
        _, singular_values, axes = np.linalg.svd(self.listed - self.listed.mean(axis=0), full_matrices=False)
        return axes, singular_values**2 / np.square(singular_values).sum()

    @cached_property
    def _median_length(self) -> np.floating:
        return np.median(np.linalg.norm(self._whitened(self.listed), axis=1))

    @cached_property
    def _rivals(self) -> np.ndarray:
        return self.directions(self.listed)
