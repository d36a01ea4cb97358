"""Zero-shot scores of a photo's patches, which locate any phrase and name patches for the dictionary.

SigLIP 2's patch embeddings are coarse and noisy, and DINOv2's descriptors are sharp. So the scores are
smoothed among the patches that DINOv2 finds alike: within the photo by their cosines, and across photos by
the dictionary's Gaussians.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from PIL import Image

from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.encoders import Described
from seewhy.words.open.zero_shot import CONSTANT, ZeroShot
from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import unit

# The fall in cosine over which one patch's weight in another's margin falls by a factor of e.
_SIMILARITY_SPAN = 0.15
# The share of a patch's margin that comes from the dictionary.
_DICTIONARY_SHARE = 1 / 3
# The temperature of a patch's posterior over the Gaussians.
_TEMPERATURE = 0.7
# Patches: the weight of the mean key of all patches, as the prior of each Gaussian's.
_PRIOR_PATCHES = 0.1


@dataclass(frozen=True, eq=False)
class PatchRates:
    """The mean zero-shot key of each Gaussian's patches.

    Its product with a query is the mean margin that the phrase had on such patches while the model learned.
    """

    keys: Annotated[np.ndarray, Stored("keys", "V keys")]

    @classmethod
    def fit(cls, sums: Iterable[np.ndarray]) -> Self:
        """Average the keys, from the `key_sums` of each photo."""
        total = sum(sums, np.zeros(1, np.float32))
        # Every key ends in 1, so a sum of keys ends in their count.
        total += _PRIOR_PATCHES * total.sum(axis=0) / total[:, CONSTANT].sum()
        return cls(rounded(total / total[:, [CONSTANT]]))


def key_sums(zero_shot: ZeroShot, dictionary: Dictionary, described: Described) -> np.ndarray:
    """Return each Gaussian's sum of a photo's patch keys, weighted by its posterior, (V, M + 2)."""
    posterior = dictionary.posterior(described.patches, _TEMPERATURE).reshape(-1, len(dictionary.means))
    return posterior.T @ _keys_on_grid(zero_shot, described)


def name_patches(zero_shot: ZeroShot, described: Described) -> np.ndarray:
    """Return the number of the listed word that best fits each of DINOv2's patches, (rows × columns,)."""
    return (_keys_on_grid(zero_shot, described) @ zero_shot.listed_queries.T).argmax(axis=1)


def patch_margins(
    zero_shot: ZeroShot,
    rates: PatchRates | None,
    dictionary: Dictionary,
    described: Described,
    query: np.ndarray,
) -> np.ndarray:
    """Return the margin of a `query` (M + 2,) at each of DINOv2's patches, (rows, columns).

    That is the photo's `own_margins`, mixed with what the dictionary has seen on such patches.
    """
    margins = own_margins(zero_shot, described, query)
    if rates:
        by_dictionary = dictionary.posterior(described.patches, _TEMPERATURE) @ (rates.keys @ query)
        margins += _DICTIONARY_SHARE * (by_dictionary - margins)
    return margins


def own_margins(zero_shot: ZeroShot, described: Described, query: np.ndarray) -> np.ndarray:
    """Return the margins of a `query` (M + 2,), smoothed among a photo's like patches, (rows, columns)."""
    assert described.text_image_embeddings is not None
    rows, columns, depth = described.patches.shape
    side = len(described.text_image_embeddings)
    keys = zero_shot.keys(described.text_image_embeddings.reshape(side**2, -1))
    coarse = Image.fromarray((keys @ query).reshape(side, side))
    raw = np.asarray(coarse.resize((columns, rows), Image.Resampling.BILINEAR)).ravel()

    patches = described.patches.reshape(-1, depth)
    points = unit(patches - patches.mean(axis=0))
    weights = np.exp((points @ points.T - 1) / np.float32(_SIMILARITY_SPAN))
    return (weights @ raw / weights.sum(axis=1)).reshape(rows, columns)


def _keys_on_grid(zero_shot: ZeroShot, described: Described) -> np.ndarray:
    """Return the key of SigLIP 2's patch under the middle of each of DINOv2's, (rows × columns, M + 2)."""
    assert described.text_image_embeddings is not None
    side = len(described.text_image_embeddings)
    row_count, column_count, _ = described.patches.shape
    rows = ((np.arange(row_count) + 0.5) * side / row_count).astype(int)
    columns = ((np.arange(column_count) + 0.5) * side / column_count).astype(int)
    embeddings = described.text_image_embeddings[np.ix_(rows, columns)]
    return zero_shot.keys(embeddings.reshape(len(rows) * len(columns), -1))
