"""Kernel ridge regression on landmarks (Nyström), with each photo's leave-one-out prediction.

With every photo as a landmark it is exact. Memory grows with the square of the landmarks, not of the photos.
"""

from typing import TYPE_CHECKING

import numpy as np

from seewhy.words.tagging.features import chunks
from seewhy.words.tagging.stored import rounded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SHARPNESS = 2.0
PENALTY = 0.1
_JITTER = 2e-3
_REJECTED_TARGET = -0.25  # an absent word counts as 0, once
_REJECTED_WEIGHT = 10.0


def kernel(similarities: np.ndarray) -> np.ndarray:
    """The Gaussian kernel, for the dot products of vectors of about unit length."""
    return np.exp(SHARPNESS * (similarities - 1))


def fit_ridge(
    features: np.ndarray, tags: "csr_array", landmarks: np.ndarray, rejected: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Regress `tags` (n, W) on `features` (n, D). `rejected` holds, by word, features that do not fit it.

    Returns coefficients (M, W) for `kernel(x @ landmarks.T)`, and leave-one-out predictions (n, W).
    """
    from scipy.linalg import cho_solve, cholesky, solve_triangular

    size = len(landmarks)
    gram = kernel(landmarks @ landmarks.T)
    gram[np.diag_indices(size)] += _JITTER
    root = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def mapped(rows: np.ndarray) -> np.ndarray:
        """(M, rows): a map whose dot products are the kernel's."""
        return solve_triangular(root, kernel(rows @ landmarks.T).T, lower=True, check_finite=False)

    normal = PENALTY * np.eye(size, dtype=np.float32)
    moments = np.zeros((size, tags.shape[1]), np.float32)
    for rows in chunks(len(features), 2048):
        phi = mapped(features[rows])
        normal += phi @ phi.T
        moments += phi @ tags[rows]
    factor = cholesky(normal, lower=True, overwrite_a=True, check_finite=False)
    weights = cho_solve((factor, True), moments, check_finite=False)

    held_out = np.empty(tags.shape, np.float16)
    for rows in chunks(len(features), 2048):
        phi = mapped(features[rows])
        leverage = np.square(solve_triangular(factor, phi, lower=True, check_finite=False)).sum(axis=0)[
            :, None
        ]
        held_out[rows] = (phi.T @ weights - leverage * tags[rows].toarray()) / (1 - leverage)

    # A rejection is one more observation of its own word alone: Woodbury's identity adds it exactly.
    for word, examples in rejected.items():
        phi = mapped(examples)
        gain = cho_solve((factor, True), phi, check_finite=False)
        surprise = _REJECTED_TARGET - phi.T @ weights[:, word]
        weights[:, word] += gain @ np.linalg.solve(
            phi.T @ gain + np.eye(len(examples)) / _REJECTED_WEIGHT, surprise
        )
    return rounded(solve_triangular(root, weights, lower=True, trans="T", check_finite=False)), held_out
