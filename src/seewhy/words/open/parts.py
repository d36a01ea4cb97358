"""A photo's parts: a few patches that stand for all, packed so that a library can search them for any phrase.

SigLIP 2's embedding of a whole photo says little of its small things, but those of its patches do.
The constants are part of the stored format. They are settings that were chosen, and no script fits them.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from seewhy.words.open.zero_shot import CONSTANT, EMBEDDING, RIVAL, ZeroShot
from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import chunks, unit

# Parts of a photo. At 36 bytes each, those of two photos fit in one 4 kB page of SQLite.
_COUNT = 55
# Sign bits of a part.
_AXES = 256
# Bytes that follow a part's sign bits: its scale and its best rival, as float16.
_TAIL_BYTES = 4
# The best part's share in a photo's margin. The rest is the whole photo's.
_BEST_PART_SHARE = 0.45
# Log odds that are added to that mixture.
_MIXTURE_OFFSET = -0.25
# Log odds that are added to the whole photo's own margin, which is used where it is the higher.
_WHOLE_OFFSET = -0.25
# A factor that makes up for what a dot product loses when only the signs are kept.
_SIGN_GAIN = 1.4
# The fall in cosine over which a part's coverage of a patch falls by a factor of e.
_SIMILARITY_SPAN = 0.15
# Photos whose parts are unpacked together: as many as the processor's cache holds. It changes no result.
_PHOTOS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Parts:
    """Packs a photo's parts into bytes, and scores phrases against those bytes.

    A packed part is the sign bits of its centred key along `axes`, then their scale and its best rival.
    """

    #: The mean patch key, without its last two terms.
    centre: Annotated[np.ndarray, Stored("centre", "M")]
    axes: Annotated[np.ndarray, Stored("axes", "M signs")]

    @classmethod
    def of(cls, zero_shot: ZeroShot, keys: np.ndarray) -> Self:
        """Make the packer from some typical patch `keys`, (count, M + 2).

        The axes span the directions in which the listed words differ most. They are rotated at random, so
        that every sign bit carries about as much.
        """
        _, _, principal = np.linalg.svd(zero_shot.listed_queries[:, EMBEDDING])
        count = min(_AXES, len(principal))
        rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(count, count)))
        return cls(rounded(keys[:, EMBEDDING].mean(axis=0)), rounded(principal[:count].T @ rotation))

    def pack(self, zero_shot: ZeroShot, patch_embeddings: np.ndarray) -> np.ndarray:
        """Choose a photo's parts among its `patch_embeddings` (..., M), and return them as (bytes,) uint8."""
        keys = zero_shot.keys(patch_embeddings.reshape(-1, len(self.centre)))
        centred = keys[:, EMBEDDING] - self.centre
        chosen = _representatives(centred)
        projected = centred[chosen] @ self.axes
        scales = _SIGN_GAIN * np.abs(projected).mean(axis=1)
        tails = np.stack([scales, keys[chosen, RIVAL]], axis=1).astype("<f2")
        return np.hstack([np.packbits(projected > 0, axis=1), tails.view(np.uint8)]).ravel()

    def margins(self, packed: np.ndarray, whole: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Return the margins (n, Q) of photos for the `queries` (Q, M + 2), with their parts counted.

        `packed` (n, bytes) holds the photos' parts, and `whole` (n, Q) their margins as whole photos.
        """
        projected = (queries[:, EMBEDDING] @ self.axes).T
        common = queries[:, EMBEDDING] @ self.centre + queries[:, CONSTANT]  # in the margin of every part
        mixed = np.empty_like(whole)
        for rows in chunks(len(packed), _PHOTOS_AT_ONCE):
            parts = packed[rows].reshape(-1, packed.shape[1] // _COUNT)
            bits = np.unpackbits(parts[:, :-_TAIL_BYTES], axis=1).astype(np.float32)
            tails = parts[:, -_TAIL_BYTES:].copy().view("<f2").astype(np.float32)
            scales, rivals = np.hsplit(tails, 2)
            products = 2 * (bits @ projected) - projected.sum(axis=0)  # as if the bits were ±1
            part_margins = scales * products + rivals * queries[:, RIVAL]
            best = part_margins.reshape(-1, _COUNT, len(queries)).max(axis=1) + common
            mixed[rows] = _BEST_PART_SHARE * best + (1 - _BEST_PART_SHARE) * whole[rows] + _MIXTURE_OFFSET
        return np.maximum(mixed, whole + _WHOLE_OFFSET)


def _representatives(patches: np.ndarray) -> list[int]:
    """Return the rows of the `_COUNT` patches that best cover all of them, by greedy facility location.

    Each patch's similarities are scaled to sum to 1, so a small thing gains as much from a part as a large.
    """
    coverage = np.exp((unit(patches) @ unit(patches).T - 1) / np.float32(_SIMILARITY_SPAN))
    coverage /= coverage.sum(axis=0)
    covered = np.zeros(len(patches), np.float32)
    chosen = []
    for _ in range(_COUNT):
        best = int(np.maximum(coverage, covered).sum(axis=1).argmax())
        chosen.append(best)
        covered = np.maximum(covered, coverage[best])
    return chosen
