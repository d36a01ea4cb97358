"""Kernel ridge regression on landmarks (Nyström), with each photo's leave-one-out prediction.

With every photo as a landmark it is exact. Memory grows with the square of the landmarks, not of the photos.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seewhy.words.tagging.features import chunks
from seewhy.words.tagging.stored import rounded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SHARPNESS = 2.0
PENALTIES = (0.15, 0.6, 2.4)  # the fewer of its true tags a photo has, the larger the best one
_ROWS = 1024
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

    scatter = np.zeros((size, size), np.float32)
    moments = np.zeros((size, tags.shape[1]), np.float32)
    for rows in chunks(len(features), _ROWS):
        phi = mapped(features[rows])
        scatter += phi @ phi.T
        moments += phi @ tags[rows]

    sample = slice(None, None, len(features) // _ROWS + 1)
    phi, targets = mapped(features[sample]), tags[sample].toarray()
    solutions = (_Solution.of(scatter, moments, penalty) for penalty in PENALTIES)
    best = min(solutions, key=lambda solution: np.square(solution.held_out(phi, targets) - targets).sum())
    factor, weights = best
    held_out = np.empty(tags.shape, np.float16)
    for rows in chunks(len(features), _ROWS):
        held_out[rows] = best.held_out(mapped(features[rows]), tags[rows].toarray())

    # A rejection is one more observation of its own word alone: Woodbury's identity adds it exactly.
    for word, examples in rejected.items():
        phi = mapped(examples)
        gain = cho_solve((factor, True), phi, check_finite=False)
        surprise = _REJECTED_TARGET - phi.T @ weights[:, word]
        weights[:, word] += gain @ np.linalg.solve(
            phi.T @ gain + np.eye(len(examples)) / _REJECTED_WEIGHT, surprise
        )
    return rounded(solve_triangular(root, weights, lower=True, trans="T", check_finite=False)), held_out


class _Solution(NamedTuple):
    factor: np.ndarray  # (M, M) Cholesky's, of the normal equations
    weights: np.ndarray  # (M, W)

    @classmethod
    def of(cls, scatter: np.ndarray, moments: np.ndarray, penalty: float) -> "_Solution":
        from scipy.linalg import cho_solve, cholesky

        factor = cholesky(
            scatter + penalty * np.eye(len(scatter), dtype=np.float32), lower=True, check_finite=False
        )
        return cls(factor, cho_solve((factor, True), moments, check_finite=False))

    def held_out(self, phi: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """What each of these training rows would get from a fit without it."""
        from scipy.linalg import solve_triangular

        leverage = np.square(solve_triangular(self.factor, phi, lower=True, check_finite=False)).sum(axis=0)[
            :, None
        ]
        return (phi.T @ self.weights - leverage * targets) / (1 - leverage)
