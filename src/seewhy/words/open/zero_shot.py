"""What SigLIP 2 alone says of a word or a phrase: the stock answer. Its constants are part of the format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import numpy as np

from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress
from seewhy.words.encoders.siglip import Siglip
from seewhy.words.stored import Stored, rounded
from seewhy.words.text.vocabulary import has_english
from seewhy.words.vectors import unit

# SigLIP 2 learned from captions, which seldom mention these even where they fill half of the picture.
_BACKDROPS = (
    *("people", "man", "woman", "boy", "girl", "child", "building", "road", "wall"),
    *("sky", "cloud", "water", "snow", "sand", "rock", "grass", "field", "tree"),
)
_PROMPT = "this is a photo of a {}."
_ARTICLE = re.compile(r"^(?:an?|the)\s+", re.IGNORECASE)
# A logistic regression on corel5k's train. The bias is set so that a match begins at a margin of 0.
_SLOPE, _RIVALS, _BIAS = 87.0, 65.0, -3.9
_SHARPNESS = 60.0  # of the soft maximum over the list
_COMMON_SHARE = 0.015
_BACKDROP_BONUS = 1.6
_SYNONYM = 0.4, 0.8  # the cosines between which a phrase comes to share that bonus
# SigLIP 2 gives all that it cannot read nearly one meaning, which is then as good as any for some photos.
_NONSENSE = (
    *("asdfgh", "hjkl", "jjjj kkkk", "ghjdthrf", "?!?", "#@$%"),
    *("flurbo", "grixel", "vrakto", "Dwimbo", "thrennix", "plonkus", "oknufel", "Tazmirel"),
)
_LIKE_NONSENSE = 0.28  # a cosine with their mean
_PACKING = 1.4, 30.0  # bring a meaning's largest number, and the soft maximum, near 1
#: Written by `benchmarks/siglip.py --read-list`.
READ_LIST = Path(__file__).with_name("words.npz")


def listed_words() -> list[str]:
    """The words that photos are named with."""
    lines = Path(__file__).with_name("words.txt").read_text(encoding="utf-8").splitlines()
    return [word.strip() for line in lines if line and not line.startswith("#") for word in line.split(",")]


def listed_embeddings(siglip: Siglip, words: Sequence[str]) -> np.ndarray:
    """`read_phrases` for the list. That takes a minute, so the package has them for the published weights."""
    with np.load(READ_LIST) as read:
        known = (
            dict(zip(read["words"], read["meanings"], strict=True)) if read["sha256"] == siglip.sha256 else {}
        )
    if others := [word for word in words if word not in known]:
        known |= zip(others, read_phrases(siglip, others), strict=True)
    return np.stack([known[word] for word in words], dtype=np.float32)


def read_phrases(siglip: Siglip, phrases: Sequence[str]) -> np.ndarray:
    """Their meanings, (len(phrases), M)."""
    prompts = [_PROMPT.format(_ARTICLE.sub("", phrase)) for phrase in phrases]
    read = map_files(siglip.text, progress(prompts, "reading words") if len(prompts) > 1 else prompts)
    return np.stack([text_image_embedding for _, text_image_embedding in read])


@dataclass(frozen=True, eq=False)
class ZeroShot:
    """A phrase fits a photo if it is nearer to it than phrases usually are, and not far behind the best.

    The list of words stands for all phrases. A margin is log odds, and the product of two vectors, so that a
    library can keep one for each photo and answer any phrase.
    """

    listed: Annotated[np.ndarray, Stored("listed", "listed M")]  # the meanings of the list's words
    backdrops: Annotated[np.ndarray, Stored("backdrops", "backdrops", below="listed")]

    @classmethod
    def of(cls, words: Sequence[str], text_image_embeddings: np.ndarray) -> Self:
        return cls(rounded(text_image_embeddings), np.flatnonzero([word in _BACKDROPS for word in words]))

    def margins(self, photos: np.ndarray, phrases: np.ndarray) -> np.ndarray:
        """(n, P) from the meanings of photos (n, M) and of phrases (P, M). From 0 on, a phrase fits."""
        return self.keys(photos) @ self.queries(phrases).T

    def keys(self, photos: np.ndarray) -> np.ndarray:
        """(n, M + 2). The last number is 1, so a key that is stored up to its scale can be restored."""
        rivals = (photos @ self._rivals.T * _SHARPNESS).clip(-50, 50)
        best = np.log(np.exp(rivals).mean(axis=1, keepdims=True)) / _SHARPNESS
        return np.hstack([_PACKING[0] * photos, _PACKING[1] * best, np.ones_like(best)])

    def queries(self, phrases: np.ndarray) -> np.ndarray:
        """(P, M + 2)."""
        directions = self._directions(phrases)
        cosines = (unit(directions) @ unit(self._rivals[self.backdrops]).T).max(
            axis=1, keepdims=True, initial=0
        )
        biases = _BIAS + _BACKDROP_BONUS * np.interp(cosines, _SYNONYM, (0, 1)).astype(np.float32)
        return np.hstack(
            [_SLOPE / _PACKING[0] * directions, np.full_like(biases, -_RIVALS / _PACKING[1]), biases]
        )

    @cached_property
    def listed_queries(self) -> np.ndarray:
        return self.queries(self.listed)

    def is_nonsense(self, siglip: Siglip, phrase: str, text_image_embedding: np.ndarray) -> bool:
        """Whether a phrase has no English word, and means to SigLIP 2 what random letters do."""
        if has_english(phrase):
            return False
        nonsense = self._whitened(np.stack([siglip.text(_PROMPT.format(text)) for text in _NONSENSE]))
        return bool(unit(self._whitened(text_image_embedding)) @ unit(nonsense.mean(axis=0)) > _LIKE_NONSENSE)

    def _directions(self, phrases: np.ndarray) -> np.ndarray:
        """A general word lies near the mean of all, and is stretched to the usual length."""
        whitened = self._whitened(phrases)
        lengths = np.linalg.norm(whitened, axis=1, keepdims=True)
        return whitened * np.maximum(self._usual_length / lengths.clip(min=1e-6), 1)

    def _whitened(self, phrases: np.ndarray) -> np.ndarray:
        """What many words have in common counts for less than what sets one apart."""
        axes, shares = self._axes
        centred = phrases - self.listed.mean(axis=0)
        return centred - (centred @ axes.T * (1 - (1 + shares / _COMMON_SHARE) ** -0.5)) @ axes

    @cached_property
    def _axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The list's principal axes, and each one's share of its variance."""
        _, roots, axes = np.linalg.svd(self.listed - self.listed.mean(axis=0), full_matrices=False)
        return axes, roots**2 / np.square(roots).sum()

    @cached_property
    def _usual_length(self) -> np.floating:
        return np.median(np.linalg.norm(self._whitened(self.listed), axis=1))

    @cached_property
    def _rivals(self) -> np.ndarray:
        return self._directions(self.listed)
