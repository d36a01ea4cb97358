"""A photo's parts: some patches that stand for all, packed so that a library can search them for any phrase.

SigLIP 2's vector of a whole photo says little of its small things, and those of its patches do.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from seewhy.words.open.zero_shot import ZeroShot
from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import chunks, unit

# These are part of the format.
_COUNT, _AXES = 55, 256  # so two photos' parts fit a page of SQLite's
_BEST_PART, _OFFSET = 0.45, -0.25  # the share of the best part's margin in the photo's, and log odds
_WHOLE_OFFSET = -0.25  # log odds, for a photo that fits better as a whole

_SIGN_GAIN = 1.4  # makes up for what a product with signs loses
_SIMILARITY_SPAN = 0.15  # the fall in cosine over which a part stands for a patch less by e


@dataclass(frozen=True, eq=False)
class Parts:
    """A part is the signs of its key along `axes`, then their scale and its rivals' score as float16."""

    centre: Annotated[np.ndarray, Stored("centre", "M")]
    axes: Annotated[np.ndarray, Stored("axes", "M signs")]

    @classmethod
    def of(cls, zero_shot: ZeroShot, keys: np.ndarray) -> Self:
        """From some patches' `keys`. The axes span what phrases differ in, turned so that all count alike."""
        spanned = np.linalg.svd(zero_shot.listed_queries[:, :-2])[2]
        count = min(_AXES, len(spanned))
        turn = np.linalg.qr(np.random.default_rng(0).normal(size=(count, count)))[0]
        return cls(rounded(keys[:, :-2].mean(axis=0)), rounded(spanned[:count].T @ turn))

    def pack(self, zero_shot: ZeroShot, text_image_embeddings: np.ndarray) -> np.ndarray:
        """(bytes,) from the patches' `text_image_embeddings`. A small thing gets a part too."""
        keys = zero_shot.keys(text_image_embeddings.reshape(-1, len(self.centre)))
        rest = keys[:, :-2] - self.centre
        stands_for = np.exp((unit(rest) @ unit(rest).T - 1) / np.float32(_SIMILARITY_SPAN))
        stands_for /= stands_for.sum(axis=0)
        covered = np.zeros(len(keys), np.float32)
        chosen = []
        for _ in range(_COUNT):
            chosen.append(np.maximum(stands_for, covered).sum(axis=1).argmax())
            covered = np.maximum(covered, stands_for[chosen[-1]])
        along = rest[chosen] @ self.axes
        numbers = np.stack([_SIGN_GAIN * np.abs(along).mean(axis=1), keys[chosen, -2]], axis=1).astype("<f2")
        return np.hstack([np.packbits(along > 0, axis=1), numbers.view(np.uint8)]).ravel()

    def margins(self, packed: np.ndarray, whole: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """(n, Q) for `packed` parts (n, bytes), given the `whole` photos' margins (n, Q) of the `queries`."""
        along = (queries[:, :-2] @ self.axes).T
        margins = np.empty_like(whole)
        shared = queries[:, :-2] @ self.centre + queries[:, -1]
        for rows in chunks(len(packed)):
            parts = packed[rows].reshape(-1, packed.shape[1] // _COUNT)
            scales, rivals = parts[:, -4:].copy().view("<f2").astype(np.float32).T[..., None]
            signed = 2 * (np.unpackbits(parts[:, :-4], axis=1).astype(np.float32) @ along) - along.sum(axis=0)
            best = (scales * signed + rivals * queries[:, -2]).reshape(-1, _COUNT, len(queries)).max(axis=1)
            margins[rows] = _BEST_PART * (best + shared) + (1 - _BEST_PART) * whole[rows] + _OFFSET
        return np.maximum(margins, whole + _WHOLE_OFFSET)
