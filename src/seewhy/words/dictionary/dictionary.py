"""A learned dictionary as plain arrays: all that encoding needs, and none of the libraries that learn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.modelfile import ModelFile
from seewhy.words.encoders import Encoder, encoder_named
from seewhy.words.stored import FORMAT, Stored, from_arrays, refusing_nonsense, to_arrays
from seewhy.words.text.vocabulary import Vocabulary

MAX_SIZE = 100_000
_PATCHES_AT_ONCE = 1024


class Space(NamedTuple):
    """A linear map of descriptors. With a `radius`, its results are then scaled to that length."""

    centre: np.ndarray  # (D,) float32
    axes: np.ndarray  # (D, d)
    radius: float = 0.0

    def __call__(self, descriptors: np.ndarray) -> np.ndarray:
        points = (descriptors - self.centre).astype(np.float32, copy=False) @ np.asarray(
            self.axes, np.float32
        )
        if self.radius:
            points *= self.radius / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
        return points


@dataclass(frozen=True, eq=False)
class Dictionary:
    """V Gaussians in a space of d dimensions, grouped into `size` visual words. k-means has one to each."""

    encoder: Encoder
    size: int
    words: tuple[str, ...]
    centre: Annotated[np.ndarray, Stored("centre", "D")]
    #: Scaled so that the Gaussians' tempered covariance is the identity.
    projection: Annotated[np.ndarray, Stored("projection", "D d")]
    radius: float  # as in `Space`
    means: Annotated[np.ndarray, Stored("means", "V d")]
    bonuses: Annotated[np.ndarray, Stored("bonuses", "V")]  # tempered log weights
    visual_words: Annotated[np.ndarray, Stored("visual_words", "V", below="K")]
    topics: Annotated[np.ndarray, Stored("topics", "W", below="W")]
    #: Whether a patch is shared among the Gaussians by its posterior, or goes to the most probable.
    soft: bool
    #: The settings, and how learning went. Plain JSON.
    summary: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    def gaussians(self, patches: np.ndarray) -> np.ndarray:
        """The most probable Gaussian of each of the `patches` (..., D)."""
        return self._scores(patches).argmax(axis=-1)

    def posterior(self, patches: np.ndarray, temperature: float = 1.0) -> np.ndarray:
        """Each patch's tempered posterior over the Gaussians, (..., V). Codes use a `temperature` of 1."""
        return _softmax(self._scores(patches) / np.float32(temperature))

    def code(self, patches: np.ndarray) -> np.ndarray:
        """How many of the patches each visual word has: `size` whole numbers."""
        return self.count(patches)[0]

    def count(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`code`, and from the same product each patch's most probable Gaussian, flattened."""
        patches = patches.reshape(-1, patches.shape[-1])
        shares = np.zeros(len(self.means))
        gaussians = np.empty(len(patches), np.int64)
        for start in range(0, len(patches), _PATCHES_AT_ONCE):
            batch = slice(start, start + _PATCHES_AT_ONCE)
            scores = self._scores(patches[batch])
            gaussians[batch] = best = scores.argmax(axis=1)
            shares += _softmax(scores).sum(axis=0) if self.soft else np.bincount(best, minlength=len(shares))
        return _whole_numbers(np.bincount(self.visual_words, shares, self.size), len(patches)), gaussians

    def to_file(self) -> ModelFile:
        """A model file with a dictionary and no tagger."""
        fields = {
            "encoder": {"name": self.encoder.name, "sha256": self.encoder.sha256},
            "size": self.size,
            "words": self.words,
            "radius": self.radius,
            "soft": self.soft,
            "summary": self.summary,
        }
        return FORMAT.file({"dictionary": fields}, to_arrays(self, "dictionary"))

    @classmethod
    def from_file(cls, file: ModelFile, path: Path) -> Self:
        """The dictionary of a model file; `path` names it in errors."""
        with refusing_nonsense(path):
            fields = file.manifest["dictionary"]
            size = int(fields["size"])
            words = tuple(fields["words"])
            radius = float(fields["radius"])
            sizes = {"K": size, "W": len(words)}
            dictionary = from_arrays(
                cls,
                file.arrays,
                "dictionary",
                sizes,
                encoder=encoder_named(fields["encoder"]["name"], fields["encoder"]["sha256"]),
                size=size,
                words=words,
                radius=radius,
                soft=bool(fields["soft"]),
                summary=dict(fields["summary"]),
            )
            if not (0 < size <= MAX_SIZE and 0 <= radius < np.inf and sizes["V"] and sizes["D"]):
                raise ValueError("its dictionary has an impossible size")
            if not all(isinstance(word, str) for word in words):
                raise ValueError("its words are not all text")
        return dictionary

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_file(FORMAT.load(path), path)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return self.bonuses - (self.means**2).sum(axis=1) / 2

    def _scores(self, patches: np.ndarray) -> np.ndarray:
        """The tempered log posteriors, up to a constant for each patch."""
        if patches.shape[-1] != len(self.centre):
            raise SeewhyError(
                f"descriptors have {patches.shape[-1]} numbers; the model has {len(self.centre)}"
            )
        points = Space(self.centre, self.projection, self.radius)(patches.reshape(-1, len(self.centre)))
        scores = points @ self.means.T
        scores += self._offsets
        return scores.reshape(*patches.shape[:-1], len(self.means))


def _softmax(scores: np.ndarray) -> np.ndarray:
    """In place. The floor keeps clear of subnormal numbers, which are slow."""
    scores -= scores.max(axis=-1, keepdims=True)
    np.exp(np.maximum(scores, -50, out=scores), out=scores)
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores


def _whole_numbers(shares: np.ndarray, total: int) -> np.ndarray:
    """Round `shares` so that they keep their `total`: the largest remainders go up."""
    counts = np.floor(shares).astype(np.int32)
    counts[np.argsort(counts - shares, kind="stable")[: max(total - counts.sum(), 0)]] += 1
    return counts
