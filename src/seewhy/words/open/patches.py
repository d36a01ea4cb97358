"""What each patch of a photo shows, in any words: by SigLIP 2's own patches, and by the dictionary.

SigLIP 2's patches are coarse and noisy. DINOv2's are not, so they carry its answers: within the photo by
their likeness, and from other photos by the Gaussians that they share.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from PIL import Image

from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.encoders import Described
from seewhy.words.open.zero_shot import ZeroShot
from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import unit

_SIMILARITY_SPAN = 0.15  # the fall in cosine over which a patch's say on another falls by e
_RATES_SHARE = 1 / 3  # of the dictionary, in a patch's margin
_TEMPERATURE = 0.7  # of a patch's posterior over the Gaussians
_PRIOR_PATCHES = 0.1  # of the mean of all, in a Gaussian's


@dataclass(frozen=True, eq=False)
class PatchRates:
    """For each Gaussian, the mean key of its patches. Its product with a query is that phrase's rate."""

    keys: Annotated[np.ndarray, Stored("keys", "V keys")]

    @classmethod
    def fit(cls, sums: Iterable[np.ndarray]) -> Self:
        """From each photo's `sums_of`. A key ends in 1, so a sum ends in its count."""
        total = sum(sums, np.zeros(1, np.float32))
        total += _PRIOR_PATCHES * total.sum(axis=0) / total[:, -1].sum()
        return cls(rounded(total / total[:, -1:]))

    @staticmethod
    def sums_of(zero_shot: ZeroShot, dictionary: Dictionary, described: Described) -> np.ndarray:
        posterior = dictionary.posterior(described.patches, _TEMPERATURE).reshape(-1, len(dictionary.means))
        return posterior.T @ _keys_on_grid(zero_shot, described)


def name_patches(zero_shot: ZeroShot, described: Described) -> np.ndarray:
    """For each of DINOv2's patches, flattened, the number of the listed word that fits it best."""
    return (_keys_on_grid(zero_shot, described) @ zero_shot.listed_queries.T).argmax(axis=1)


def patch_margins(
    zero_shot: ZeroShot,
    rates: PatchRates | None,
    dictionary: Dictionary,
    described: Described,
    query: np.ndarray,
) -> np.ndarray:
    """(rows, columns), on DINOv2's grid."""
    assert described.text_image_embeddings is not None
    rows, columns, depth = described.patches.shape
    side = len(described.text_image_embeddings)
    own = (zero_shot.keys(described.text_image_embeddings.reshape(side**2, -1)) @ query).reshape(side, side)
    own = np.asarray(Image.fromarray(own).resize((columns, rows), Image.Resampling.BILINEAR)).ravel()
    patches = described.patches.reshape(-1, depth)
    points = unit(patches - patches.mean(axis=0))
    weights = np.exp((points @ points.T - 1) / np.float32(_SIMILARITY_SPAN))
    margins = weights @ own / weights.sum(axis=1)
    if rates:
        margins += _RATES_SHARE * (
            dictionary.posterior(patches, _TEMPERATURE) @ (rates.keys @ query) - margins
        )
    return margins.reshape(rows, columns)


def _keys_on_grid(zero_shot: ZeroShot, described: Described) -> np.ndarray:
    """The key of SigLIP 2's patch under the middle of each of DINOv2's."""
    assert described.text_image_embeddings is not None
    side = len(described.text_image_embeddings)
    rows, columns = (((np.arange(n) + 0.5) * side / n).astype(int) for n in described.patches.shape[:2])
    return zero_shot.keys(
        described.text_image_embeddings[np.ix_(rows, columns)].reshape(len(rows) * len(columns), -1)
    )
