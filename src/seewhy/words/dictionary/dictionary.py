"""A learned dictionary as plain arrays. It encodes patches without importing the libraries that learn."""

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
from seewhy.words.vectors import chunks

#: The most visual words in a dictionary.
MAX_SIZE = 100_000
_PATCHES_AT_ONCE = 1024


class Space(NamedTuple):
    """An affine projection of descriptors. Unless `radius` is 0, each result is scaled to that length."""

    centre: np.ndarray  # (D,) float32
    axes: np.ndarray  # (D, d)
    radius: float = 0.0

    def __call__(self, descriptors: np.ndarray) -> np.ndarray:
        """Project `descriptors` (N, D) to float32 points (N, d)."""
        centred = (descriptors - self.centre).astype(np.float32, copy=False)
        points = centred @ np.asarray(self.axes, np.float32)
        if self.radius:
            points *= self.radius / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
        return points


@dataclass(frozen=True, eq=False)
class Dictionary:
    """V Gaussians in a space of d dimensions, grouped into `size` visual words.

    A dictionary from k-means has one Gaussian for each visual word. `centre`, `projection` and `radius` are
    the fields of its `Space`.
    """

    encoder: Encoder
    size: int
    #: The W text words that it was learned from.
    words: tuple[str, ...]
    centre: Annotated[np.ndarray, Stored("centre", "D")]
    #: Scaled so that the Gaussians' tempered covariance is the identity.
    projection: Annotated[np.ndarray, Stored("projection", "D d")]
    radius: float
    means: Annotated[np.ndarray, Stored("means", "V d")]
    #: Each Gaussian's log weight in the mixture, divided by the temperature.
    bonuses: Annotated[np.ndarray, Stored("bonuses", "V")]
    #: The visual word of each Gaussian.
    visual_words: Annotated[np.ndarray, Stored("visual_words", "V", below="K")]
    #: The topic of each text word.
    topics: Annotated[np.ndarray, Stored("topics", "W", below="W")]
    #: Whether a patch is shared among the Gaussians by its posterior, or goes to the most probable.
    soft: bool
    #: The settings that it was learned with, and the sampler's trace, as plain JSON.
    summary: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The text words, indexed for look-up."""
        return Vocabulary(self.words)

    def gaussians(self, patches: np.ndarray) -> np.ndarray:
        """Return the most probable Gaussian of each of the `patches` (..., D)."""
        return self._scores(patches).argmax(axis=-1)

    def posterior(self, patches: np.ndarray, temperature: float = 1.0) -> np.ndarray:
        """Return each patch's posterior over the Gaussians, (..., V).

        `temperature` is relative to the one that is built into the space, and that codes use.
        """
        return _softmax(self._scores(patches) / np.float32(temperature))

    def code(self, patches: np.ndarray) -> np.ndarray:
        """Return how many of the `patches` (..., D) each visual word has, as (K,) whole numbers."""
        code, _ = self.code_and_gaussians(patches)
        return code

    def code_and_gaussians(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the results of `code` and of `gaussians`, flattened, for the cost of one of them."""
        patches = patches.reshape(-1, patches.shape[-1])
        counts = np.zeros(len(self.means))
        gaussians = np.empty(len(patches), np.int64)
        for batch in chunks(len(patches), _PATCHES_AT_ONCE):
            scores = self._scores(patches[batch])
            gaussians[batch] = scores.argmax(axis=1)
            if self.soft:
                counts += _softmax(scores).sum(axis=0)
            else:
                counts += np.bincount(gaussians[batch], minlength=len(counts))
        code = _whole_numbers(np.bincount(self.visual_words, counts, self.size), len(patches))
        return code, gaussians

    def to_file(self) -> ModelFile:
        """Return a model file that holds this dictionary and no tagger."""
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
        """Read and check the dictionary of a model file. `path` names the file in errors."""
        with refusing_nonsense(path):
            fields = file.manifest["dictionary"]
            size = int(fields["size"])
            words = tuple(fields["words"])
            radius = float(fields["radius"])
            sizes = {"K": size, "W": len(words)}  # `from_arrays` adds the other axes' sizes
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
        """Open the dictionary of the model file at `path`."""
        return cls.from_file(FORMAT.load(path), path)

    @cached_property
    def _offsets(self) -> np.ndarray:
        """The term of each Gaussian's score that does not depend on the patch, (V,)."""
        return self.bonuses - (self.means**2).sum(axis=1) / 2

    def _scores(self, patches: np.ndarray) -> np.ndarray:
        """Return the log posteriors over the Gaussians, (..., V), up to a constant for each patch."""
        if patches.shape[-1] != len(self.centre):
            raise SeewhyError(
                f"descriptors have {patches.shape[-1]} numbers; the model has {len(self.centre)}"
            )
        points = Space(self.centre, self.projection, self.radius)(patches.reshape(-1, len(self.centre)))
        scores = points @ self.means.T
        scores += self._offsets
        return scores.reshape(*patches.shape[:-1], len(self.means))


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Take the softmax of the last axis, in place. A floor avoids subnormal numbers, which are slow."""
    scores -= scores.max(axis=-1, keepdims=True)
    np.exp(np.maximum(scores, -50, out=scores), out=scores)
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores


def _whole_numbers(shares: np.ndarray, total: int) -> np.ndarray:
    """Round `shares` so that they keep their `total`: the largest remainders go up."""
    counts = np.floor(shares).astype(np.int32)
    missing = max(total - counts.sum(), 0)
    counts[np.argsort(counts - shares, kind="stable")[:missing]] += 1
    return counts
