"""The descriptors that a dictionary learns from: an even share of each photo's, in bounded memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.dictionary.dictionary import Space
from seewhy.words.dictionary.encoding import NOTHING_READ
from seewhy.words.encoders import Described, Encoder

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Pool:
    """`owners` numbers the photos as `photo_means` does: among those that were read and have descriptors."""

    encoder: Encoder
    descriptors: np.ndarray  # (N, D)
    owners: np.ndarray  # (N,)
    figure: np.ndarray  # (N,) whether each shows its photo's subject
    sample: np.ndarray  # the rows that are clustered
    rest: np.ndarray  # the other rows
    photos: np.ndarray  # (n,) their positions among the photos given
    photo_means: np.ndarray  # (n, D) of all of each photo's descriptors
    figure_means: np.ndarray  # (n, D) of those of its subject
    ground_means: np.ndarray  # (n, D) of the others
    visual_embeddings: np.ndarray | None  # (n, D): the first part of the encoder's vectors
    unreadable: set[int]
    patch_words: np.ndarray | None = None  # (N,): each descriptor's own word, by its number

    @cached_property
    def centre(self) -> np.ndarray:
        return self.photo_means.mean(axis=0, dtype=np.float64).astype(np.float32)

    def covariance(self) -> np.ndarray:
        """Of the sample, about `centre`."""
        batches = (self.descriptors[rows] - self.centre for rows in _batches(self.sample))
        return np.stack([batch.T @ batch for batch in batches], dtype=np.float64).sum(axis=0) / len(
            self.sample
        )

    def project(self, space: Space, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([space(self.descriptors[batch]) for batch in _batches(rows)])


def gather(
    encoder: Encoder,
    photos: Sequence[ImageSource],
    limit: int,
    sample_size: int,
    seed: int,
    name_patches: Callable[[Described], np.ndarray] | None = None,
) -> Pool:
    """Describe the photos, and keep about `limit` descriptors at most, chosen at random within each."""
    share = max(limit // len(photos), 1)
    results = map_on_workers(partial(_share_of, encoder, name_patches, share, seed), enumerate(photos))
    store = None
    used = 0
    unreadable = set(range(len(photos)))
    positions = []
    summaries = []
    for (index, _), (patches, summary) in progress(results, "describing photos", len(photos)):
        unreadable.remove(index)
        if not len(patches):
            continue
        if store is None:  # pages that are never written cost no memory
            store = np.empty((share * len(photos), patches.shape[1]), patches.dtype)
        if patches.shape[1] != store.shape[1]:
            raise SeewhyError(f"descriptors of {store.shape[1]} and of {patches.shape[1]} numbers are mixed")
        store[used : used + len(patches)] = patches
        used += len(patches)
        positions.append(index)
        summaries.append(summary)
    if store is None:
        raise SeewhyError(NOTHING_READ if unreadable else "there are no descriptors to learn from")
    figures, means, figure_means, ground_means, visual_embeddings, named = zip(*summaries, strict=True)
    sample, rest = np.split(np.random.default_rng(seed).permutation(used), [sample_size])
    return Pool(
        encoder=encoder,
        descriptors=store[:used],
        owners=np.repeat(np.arange(len(figures)), list(map(len, figures))),
        figure=np.concatenate(figures),
        sample=sample,
        rest=np.sort(rest),
        photos=np.array(positions),
        photo_means=np.stack(means),
        figure_means=np.stack(figure_means),
        ground_means=np.stack(ground_means),
        visual_embeddings=np.stack(visual_embeddings) if encoder.vector_parts else None,
        unreadable=unreadable,
        patch_words=np.concatenate(named) if name_patches else None,
    )


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    """Small enough that no float32 copy of the pool is ever made."""
    return np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)


def _share_of(
    encoder: Encoder,
    name_patches: Callable[[Described], np.ndarray] | None,
    share: int,
    seed: int,
    item: tuple[int, ImageSource],
) -> tuple[np.ndarray, tuple[Any, ...]]:
    """At most `share` of a photo's descriptors, then the photo's part of `Pool`'s other arrays."""
    described = encoder(item[1])
    patches = described.patches.reshape(-1, described.patches.shape[-1])
    figure = described.figure
    means = (rows.sum(axis=0) / max(len(rows), 1) for rows in (patches, patches[figure], patches[~figure]))
    visual_embedding = None if described.vector is None else described.vector[: patches.shape[1]]
    kept = np.arange(len(patches))
    if len(patches) > share:
        kept = np.random.default_rng([seed, item[0]]).choice(len(patches), share, replace=False)
    named = name_patches(described)[kept] if name_patches else None
    return patches[kept].astype(encoder.precision), (figure[kept], *means, visual_embedding, named)
