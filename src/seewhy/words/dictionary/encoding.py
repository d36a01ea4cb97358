"""Passing photos through a dictionary, here or on a cluster."""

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

MAX_PYRAMID_LEVELS = 4
NOTHING_READ = "none of the photos could be read; see the warnings above"


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows for the photos that could be read; `kept` holds their positions among those given."""

    kept: np.ndarray  # (n,)
    codes: np.ndarray  # (n, K) int32
    vectors: np.ndarray | None  # (n, Dv) float32, where the descriptor has a photo vector
    gaussian_counts: csr_array  # (n, V) patches by their most probable Gaussian
    figure_counts: csr_array  # (n, V) those of them that show the photo's subject
    parts: np.ndarray | None  # (n, bytes): with an open vocabulary, its most telling patches


@dataclass(frozen=True, eq=False)
class Learned(Encoded):
    """A dictionary with the photos that it was given, encoded. A photo without words has an empty row."""

    dictionary: Dictionary
    word_matrix: csr_array  # (n, W)

    @classmethod
    def of(cls, dictionary: Dictionary, encoded: Encoded, words: Sequence[Sequence[str]]) -> Self:
        """`words` are those of all the photos given, unreadable ones too."""
        matrix = dictionary.vocabulary.matrix(words[index] for index in encoded.kept)
        return cls(**vars(encoded), dictionary=dictionary, word_matrix=matrix)


class _Row(NamedTuple):
    code: np.ndarray
    vector: np.ndarray | None
    gaussians: np.ndarray
    counts: np.ndarray
    figure_counts: np.ndarray
    parts: np.ndarray | None


def pyramid_code(dictionary: Dictionary, levels: int, photo: ImageSource) -> np.ndarray:
    """The codes of the whole photo, of its 2×2 cells row by row, of its 4×4 and so on, end to end."""
    patches = dictionary.encoder(photo).patches
    if levels > 1 and patches.ndim != 3:
        raise SeewhyError("a pyramid needs descriptors on a grid, of shape (rows, columns, D)")
    codes = [dictionary.code(patches)]
    for side in 2 ** np.arange(1, levels):
        rows, columns = (((np.arange(n) + 0.5) * side // n) for n in patches.shape[:2])
        codes += [
            dictionary.code(patches[rows == row][:, columns == column])
            for row, column in np.ndindex(side, side)
        ]
    return np.concatenate(codes)


def encode(
    dictionary: Dictionary,
    photos: Sequence[ImageSource],
    unreadable: Container[int] = (),
    parts_of: Callable[[Described], np.ndarray | None] | None = None,
) -> Encoded:
    """All that the learner and the evaluation need of each photo. Unreadable ones are named and left out."""
    items = (item for item in enumerate(photos) if item[0] not in unreadable)
    results = map_on_workers(partial(_encode_one, dictionary, parts_of), items)
    rows = {index: row for (index, _), row in progress(results, "encoding photos", len(photos))}
    if not rows:
        raise SeewhyError(NOTHING_READ)
    codes, vectors, gaussians, counts, figure_counts, parts = zip(*rows.values(), strict=True)
    places = (np.concatenate(gaussians), np.cumsum([0, *map(len, counts)]))
    shape = (len(rows), len(dictionary.means))
    return Encoded(
        np.array(list(rows)),
        np.stack(codes),
        None if vectors[0] is None else np.stack(vectors),
        csr_array((np.concatenate(counts), *places), shape, copy=True),
        csr_array((np.concatenate(figure_counts), *places), shape),
        None if parts[0] is None else np.stack(parts),
    )


def _encode_one(
    dictionary: Dictionary,
    parts_of: Callable[[Described], np.ndarray | None] | None,
    item: tuple[int, ImageSource],
) -> _Row:
    described = dictionary.encoder(item[1])
    code, gaussians = dictionary.count(described.patches)
    found, places, counts = np.unique(gaussians, return_inverse=True, return_counts=True)
    figure_counts = np.bincount(places, described.figure, len(found))
    used, counted, figures = (row.astype(np.int32) for row in (found, counts, figure_counts))
    return _Row(code, described.vector, used, counted, figures, parts_of(described) if parts_of else None)
