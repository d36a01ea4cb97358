"""The patch descriptors that a dictionary learns from: an even share of each photo's, in bounded memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.dictionary.dictionary import Space
from seewhy.words.dictionary.encoding import NOTHING_READ
from seewhy.words.encoders import Described, Encoder

# Descriptors in a batch: few enough that no float32 copy of the whole pool is ever made.
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Pool:
    """N patch descriptors from n photos. Only the photos that were read and have descriptors count."""

    encoder: Encoder
    descriptors: np.ndarray  # (N, D)
    photo_numbers: np.ndarray  # (N,): the photo of each descriptor, from 0 to n - 1
    figure: np.ndarray  # (N,): whether each descriptor shows its photo's subject
    sample: np.ndarray  # the rows of `descriptors` that are clustered
    rest: np.ndarray  # the other rows
    photos: np.ndarray  # (n,): each photo's position among those given to `gather`
    photo_means: np.ndarray  # (n, D): the mean of all of a photo's descriptors, kept or not
    figure_means: np.ndarray  # (n, D): the mean of those of its subject
    ground_means: np.ndarray  # (n, D): the mean of those of its background
    class_tokens: np.ndarray | None  # (n, D): the first segment of each photo vector, if there is one
    unreadable: set[int]  # the positions of the photos that could not be read
    patch_words: np.ndarray | None = None  # (N,): with an open vocabulary, the number of each one's own word

    @cached_property
    def centre(self) -> np.ndarray:
        """The mean descriptor, (D,), in which every photo has the same weight."""
        return self.photo_means.mean(axis=0, dtype=np.float64).astype(np.float32)

    def covariance(self) -> np.ndarray:
        """Return the covariance (D, D) of the sampled descriptors about `centre`."""
        batches = (self.descriptors[rows] - self.centre for rows in _batches(self.sample))
        scatters = np.stack([batch.T @ batch for batch in batches], dtype=np.float64)
        return scatters.sum(axis=0) / len(self.sample)

    def project(self, space: Space, rows: np.ndarray) -> np.ndarray:
        """Return the descriptors `rows` as points of `space`, (len(rows), d)."""
        return np.concatenate([space(self.descriptors[batch]) for batch in _batches(rows)])


class _PhotoSummary(NamedTuple):
    """One photo's share of the arrays of `Pool`, apart from the descriptors themselves."""

    figure: np.ndarray
    mean: np.ndarray
    figure_mean: np.ndarray
    ground_mean: np.ndarray
    class_token: np.ndarray | None
    patch_words: np.ndarray | None


def gather(
    encoder: Encoder,
    photos: Sequence[ImageSource],
    limit: int,
    sample_size: int,
    seed: int,
    name_patches: Callable[[Described], np.ndarray] | None = None,
) -> Pool:
    """Describe the photos, and pool at most about `limit` descriptors, chosen at random within each photo.

    `sample_size` of them become the pool's sample. `name_patches` gives the number of each patch's own word.
    """
    per_photo = max(limit // len(photos), 1)
    results = map_on_workers(partial(_describe, encoder, name_patches, per_photo, seed), enumerate(photos))
    store = None
    used = 0
    unreadable = set(range(len(photos)))
    positions = []
    summaries: list[_PhotoSummary] = []
    for (position, _), (patches, summary) in progress(results, "describing photos", len(photos)):
        unreadable.remove(position)
        if not len(patches):
            continue
        depth = patches.shape[1]
        if store is None:  # the part of it that is never written costs no memory
            store = np.empty((per_photo * len(photos), depth), patches.dtype)
        if depth != store.shape[1]:
            raise SeewhyError(f"descriptors of {store.shape[1]} and of {depth} numbers are mixed")
        store[used : used + len(patches)] = patches
        used += len(patches)
        positions.append(position)
        summaries.append(summary)
    if store is None:
        raise SeewhyError(NOTHING_READ if unreadable else "there are no descriptors to learn from")

    sample, rest = np.split(np.random.default_rng(seed).permutation(used), [sample_size])
    class_tokens = [each.class_token for each in summaries if each.class_token is not None]
    patch_words = [each.patch_words for each in summaries if each.patch_words is not None]
    return Pool(
        encoder=encoder,
        descriptors=store[:used],
        photo_numbers=np.repeat(np.arange(len(summaries)), [len(each.figure) for each in summaries]),
        figure=np.concatenate([each.figure for each in summaries]),
        sample=sample,
        rest=np.sort(rest),
        photos=np.array(positions),
        photo_means=np.stack([each.mean for each in summaries]),
        figure_means=np.stack([each.figure_mean for each in summaries]),
        ground_means=np.stack([each.ground_mean for each in summaries]),
        class_tokens=np.stack(class_tokens) if class_tokens else None,
        unreadable=unreadable,
        patch_words=np.concatenate(patch_words) if patch_words else None,
    )


def _describe(
    encoder: Encoder,
    name_patches: Callable[[Described], np.ndarray] | None,
    limit: int,
    seed: int,
    item: tuple[int, ImageSource],
) -> tuple[np.ndarray, _PhotoSummary]:
    """Return at most `limit` of a photo's descriptors, and the photo's summary."""
    position, photo = item
    described = encoder(photo)
    depth = described.patches.shape[-1]
    patches = described.patches.reshape(-1, depth)
    figure = described.figure
    kept = np.arange(len(patches))
    if len(patches) > limit:
        kept = np.random.default_rng([seed, position]).choice(len(patches), limit, replace=False)
    summary = _PhotoSummary(
        figure=figure[kept],
        mean=_mean_or_zeros(patches),
        figure_mean=_mean_or_zeros(patches[figure]),
        ground_mean=_mean_or_zeros(patches[~figure]),
        class_token=None if described.vector is None else described.vector[:depth],
        patch_words=name_patches(described)[kept] if name_patches else None,
    )
    return patches[kept].astype(encoder.precision), summary


def _mean_or_zeros(rows: np.ndarray) -> np.ndarray:
    return rows.sum(axis=0) / max(len(rows), 1)


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
