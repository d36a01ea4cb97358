"""Constant-velocity Kalman filters for centred boxes, all of a frame's tracks at once.

A box's x, y, height and width are filtered independently, so each has a 2×2 covariance of its value and its
velocity, and no matrix is inverted. All noise scales with the box's height, and that of its motion also with
its pace, if it outruns a walker.
"""

import numpy as np

from seewhy.people.footage.pacing import WALKING_SPEED

#: The variance of a detected box's (x, y, height, width), in heights².
_MEASUREMENT_VARIANCE = np.array([0.03, 0.05, 0.08, 0.08]) ** 2
#: The variance that a second adds to their velocities, in (heights a second)².
_PROCESS_VARIANCE = np.array([0.4, 0.2, 0.1, 0.1]) ** 2
#: The variance of a new person's velocities, in (heights a second)². Seen from above, people go up and down
#: the picture as quickly as across it.
_FIRST_VELOCITY_VARIANCE = np.array([0.9, 0.9, 0.15, 0.15]) ** 2
#: The same for anything but a person. It may be a car, and go any way.
_FIRST_VELOCITY_VARIANCE_OF_THING = np.array([3, 3, 1, 1]) ** 2
#: A box with a normalised score of 0 has this many times the measurement variance of one with a score of 1.
_WEAK_BOX_FACTOR = 3
#: Noise is scaled by a height of at least this, in pixels.
_LEAST_HEIGHT = 4
#: The degrees of freedom of the Student's t by which boxes are matched. Its tails forgive a jumping box.
_DEGREES_OF_FREEDOM = 4


class BoxFilters:
    """One filter for each track. Every array is (tracks, 4), in pixels and seconds."""

    def __init__(self) -> None:
        self.boxes = np.zeros((0, 4))
        self.velocities = np.zeros((0, 4))
        self._box_variances = np.zeros((0, 4))
        self._covariances = np.zeros((0, 4))  # of each value with its own velocity
        self._velocity_variances = np.zeros((0, 4))

    def append(self, box: np.ndarray, is_person: bool) -> None:
        """Start a filter at a detected box (4,), at rest."""
        height = box[2]
        self.boxes = np.vstack([self.boxes, box])
        self.velocities = np.vstack([self.velocities, np.zeros(4)])
        self._box_variances = np.vstack([self._box_variances, _MEASUREMENT_VARIANCE * height**2])
        self._covariances = np.vstack([self._covariances, np.zeros(4)])
        variances = _FIRST_VELOCITY_VARIANCE if is_person else _FIRST_VELOCITY_VARIANCE_OF_THING
        self._velocity_variances = np.vstack([self._velocity_variances, variances * height**2])

    def keep(self, indices: list[int]) -> None:
        """Drop all filters but those at `indices`."""
        self.boxes = self.boxes[indices]
        self.velocities = self.velocities[indices]
        self._box_variances = self._box_variances[indices]
        self._covariances = self._covariances[indices]
        self._velocity_variances = self._velocity_variances[indices]

    def predict(self, dt: float) -> None:
        """Move every filter `dt` seconds on, with white noise as its acceleration."""
        noise = _PROCESS_VARIANCE * self._heights() ** 2 * self.paces() ** 2
        self.boxes += self.velocities * dt
        self._box_variances += (
            2 * self._covariances * dt + self._velocity_variances * dt**2 + noise * dt**3 / 3
        )
        self._covariances += self._velocity_variances * dt + noise * dt**2 / 2
        self._velocity_variances += noise * dt

    def costs(self, detected: np.ndarray) -> np.ndarray:
        """Return the negative log likelihood (tracks, n) of each of n detected boxes under each filter.

        It is in nats, and is 0 for a box that lies just where a filter without any uncertainty expects it.
        """
        noise = _MEASUREMENT_VARIANCE * self._heights() ** 2
        variances = self._box_variances + noise
        squared_errors = (detected - self.boxes[:, None]) ** 2 / variances[:, None]
        misfit = (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squared_errors / _DEGREES_OF_FREEDOM).sum(axis=2)
        vagueness = 0.5 * np.log(variances / noise)[:, :2].sum(axis=1)  # of the centre alone
        return misfit + vagueness[:, None]

    def correct(self, indices: np.ndarray, detected: np.ndarray, normalised_scores: np.ndarray) -> None:
        """Update the filters at `indices` (n,) with a detected box each. A weak box counts as noisier."""
        box_variances = self._box_variances[indices]
        covariances = self._covariances[indices]
        weakness = _WEAK_BOX_FACTOR - (_WEAK_BOX_FACTOR - 1) * normalised_scores[:, None]
        variances = box_variances + _MEASUREMENT_VARIANCE * self._heights()[indices] ** 2 * weakness
        box_gains = box_variances / variances
        velocity_gains = covariances / variances
        errors = detected - self.boxes[indices]

        self.boxes[indices] += box_gains * errors
        self.velocities[indices] += velocity_gains * errors
        self._box_variances[indices] = box_variances * (1 - box_gains)
        self._covariances[indices] = covariances * (1 - box_gains)
        self._velocity_variances[indices] -= velocity_gains * covariances

    def paces(self) -> np.ndarray:
        """Return how many times as quick as a walker each track is, (tracks, 1), and 1 for a slower one."""
        speeds = np.linalg.norm(self.velocities[:, :2], axis=1, keepdims=True) / self._heights()
        return np.maximum(speeds / WALKING_SPEED, 1)

    def _heights(self) -> np.ndarray:
        """Return the height (tracks, 1) by which each filter's noise is scaled."""
        return np.maximum(self.boxes[:, 2:3], _LEAST_HEIGHT)
