"""Encoding photos with a dictionary, on local threads or on Dask workers."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.encoders import Described

#: The finest level of a spatial pyramid then has 8×8 cells.
MAX_PYRAMID_LEVELS = 4
#: The error for a collection in which every photo was skipped.
NOTHING_READ = "none of the photos could be read; see the warnings above"


@dataclass(frozen=True, eq=False)
class Encoded:
    """All that the learner and the evaluation need of photos, with a row for each that could be read."""

    kept: np.ndarray  # (n,): their positions among the photos given
    codes: np.ndarray  # (n, K) int32
    vectors: np.ndarray | None  # float32 photo vectors, if the encoder has them
    gaussian_counts: csr_array  # (n, V): patches by their most probable Gaussian
    figure_counts: csr_array  # (n, V): those of them that show the photo's subject
    parts: np.ndarray | None  # (n, bytes): with an open vocabulary, the packed parts


@dataclass(frozen=True, eq=False)
class Learned(Encoded):
    """A dictionary, with the encoded photos that it was learned from and their words."""

    dictionary: Dictionary
    word_matrix: csr_array  # (n, W): a photo without words has an empty row

    @classmethod
    def of(cls, dictionary: Dictionary, encoded: Encoded, words: Sequence[Sequence[str]]) -> Self:
        """Join encoded photos to their `words`, which has a list for every photo given, readable or not."""
        matrix = dictionary.vocabulary.matrix(words[index] for index in encoded.kept)
        return cls(**vars(encoded), dictionary=dictionary, word_matrix=matrix)


class _EncodedPhoto(NamedTuple):
    """One row of `Encoded`. Both kinds of counts are given only for the `gaussians` that the photo has."""

    code: np.ndarray
    vector: np.ndarray | None
    gaussians: np.ndarray
    counts: np.ndarray
    figure_counts: np.ndarray
    parts: np.ndarray | None


def pyramid_code(dictionary: Dictionary, levels: int, photo: ImageSource) -> np.ndarray:
    """Return a photo's spatial pyramid, (K × cells,).

    That is the code of the whole photo, then those of its 2×2 cells row by row, of its 4×4 cells, and so on.
    """
    patches = dictionary.encoder.patches(photo)
    if levels > 1 and patches.ndim != 3:
        raise SeewhyError("a pyramid needs descriptors on a grid, of shape (rows, columns, D)")
    codes = [dictionary.code(patches)]
    for level in range(1, levels):
        side = 2**level
        cell_rows, cell_columns = ((np.arange(length) + 0.5) * side // length for length in patches.shape[:2])
        for row, column in np.ndindex(side, side):
            codes.append(dictionary.code(patches[cell_rows == row][:, cell_columns == column]))
    return np.concatenate(codes)


def encode(
    dictionary: Dictionary,
    photos: Sequence[ImageSource],
    unreadable: Container[int] = (),
    parts_of: Callable[[Described], np.ndarray | None] | None = None,
) -> Encoded:
    """Encode photos. One that cannot be read is named in the log and left out.

    `unreadable` holds the positions of photos that are known to fail, and are not tried or named again.
    `parts_of` packs a photo's parts, for an open vocabulary.
    """
    items = ((position, photo) for position, photo in enumerate(photos) if position not in unreadable)
    results = map_on_workers(partial(_encode_photo, dictionary, parts_of), items)
    kept = []
    rows: list[_EncodedPhoto] = []
    for (position, _), row in progress(results, "encoding photos", len(photos)):
        kept.append(position)
        rows.append(row)
    if not rows:
        raise SeewhyError(NOTHING_READ)

    def sparse_counts(counts: list[np.ndarray]) -> csr_array:
        columns = np.concatenate([row.gaussians for row in rows])
        starts = np.cumsum([0, *map(len, counts)])
        return csr_array((np.concatenate(counts), columns, starts), (len(rows), len(dictionary.means)))

    vectors = [row.vector for row in rows if row.vector is not None]
    parts = [row.parts for row in rows if row.parts is not None]
    return Encoded(
        kept=np.array(kept),
        codes=np.stack([row.code for row in rows]),
        vectors=np.stack(vectors) if vectors else None,
        gaussian_counts=sparse_counts([row.counts for row in rows]),
        figure_counts=sparse_counts([row.figure_counts for row in rows]),
        parts=np.stack(parts) if parts else None,
    )


def _encode_photo(
    dictionary: Dictionary,
    parts_of: Callable[[Described], np.ndarray | None] | None,
    item: tuple[int, ImageSource],
) -> _EncodedPhoto:
    _, photo = item
    described = dictionary.encoder(photo)
    code, patch_gaussians = dictionary.code_and_gaussians(described.patches)
    gaussians, positions, counts = np.unique(patch_gaussians, return_inverse=True, return_counts=True)
    figure_counts = np.bincount(positions, described.figure, len(gaussians))
    return _EncodedPhoto(
        code=code,
        vector=described.vector,
        gaussians=gaussians.astype(np.int32),
        counts=counts.astype(np.int32),
        figure_counts=figure_counts.astype(np.int32),
        parts=parts_of(described) if parts_of else None,
    )
