"""Small sums on rows of vectors."""

from collections.abc import Iterator

import numpy as np


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)


def chunks(length: int, size: int = 256) -> Iterator[slice]:
    """Slices that keep a chunk's arrays small, however many photos there are."""
    return (slice(start, start + size) for start in range(0, length, size))
