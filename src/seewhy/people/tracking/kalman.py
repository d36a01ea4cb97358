"""Constant-velocity Kalman filters for centred boxes, all of a frame's tracks at once.

A box's x, y, height and width are filtered independently, so each has a 2×2 covariance of its value and its
velocity, and no matrix is inverted. All noise scales with the box's height, and that of its motion also with
its pace, if it outruns a walker.
"""

from typing import NamedTuple

import numpy as np

from seewhy.boxes.classes import people_among
from seewhy.people.footage.pacing import WALKING_SPEED


class _Noise(NamedTuple):
    """Standard deviations for the (x, y, height, width) of a kind of thing, in its heights and seconds."""

    measurement: tuple[float, ...]  #: of a detected box
    process: tuple[float, ...]  #: of the change of the velocities in a second
    first_velocity: tuple[float, ...]  #: of a newcomer's velocities


#: Seen from above, people go up and down the picture as quickly as across it.
_PERSON = _Noise((0.03, 0.05, 0.08, 0.08), (0.4, 0.2, 0.1, 0.1), (0.9, 0.9, 0.15, 0.15))
#: Anything else may be a car that swells as it comes near, or a mover whose outline changes with its shadow.
_THING = _Noise((0.08, 0.08, 0.12, 0.16), (1, 1, 0.6, 1), (3, 3, 1, 1))
#: A box with a normalised score of 0 has this many times the measurement variance of one with a score of 1.
_WEAK_BOX_FACTOR = 3
#: Noise is scaled by a height of at least this, in pixels.
_LEAST_HEIGHT = 4
#: The degrees of freedom of the Student's t by which boxes are matched. Its tails forgive a jumping box.
_DEGREES_OF_FREEDOM = 4


def _noise_of(class_name: str) -> _Noise:
    return _PERSON if people_among([class_name]) else _THING


class BoxFilters:
    """One filter for each track. Every array is (tracks, 4), in pixels and seconds."""

    def __init__(self) -> None:
        self.boxes = np.zeros((0, 4))
        self.velocities = np.zeros((0, 4))
        self._box_variances = np.zeros((0, 4))
        self._covariances = np.zeros((0, 4))  # of each value with its own velocity
        self._velocity_variances = np.zeros((0, 4))
        self._measurement_noise = np.zeros((0, 4))  # as variances, in heights
        self._process_noise = np.zeros((0, 4))  # likewise

    def append(self, box: np.ndarray, class_name: str) -> None:
        """Start a filter at a detected box (4,) of some class, at rest."""
        height = box[2]
        measurement, process, first_velocity = np.square(_noise_of(class_name))
        self.boxes = np.vstack([self.boxes, box])
        self.velocities = np.vstack([self.velocities, np.zeros(4)])
        self._box_variances = np.vstack([self._box_variances, measurement * height**2])
        self._covariances = np.vstack([self._covariances, np.zeros(4)])
        self._velocity_variances = np.vstack([self._velocity_variances, first_velocity * height**2])
        self._measurement_noise = np.vstack([self._measurement_noise, measurement])
        self._process_noise = np.vstack([self._process_noise, process])

    def keep(self, indices: list[int]) -> None:
        """Drop all filters but those at `indices`."""
        self.boxes = self.boxes[indices]
        self.velocities = self.velocities[indices]
        self._box_variances = self._box_variances[indices]
        self._covariances = self._covariances[indices]
        self._velocity_variances = self._velocity_variances[indices]
        self._measurement_noise = self._measurement_noise[indices]
        self._process_noise = self._process_noise[indices]

    def predict(self, dt: float) -> None:
        """Move every filter `dt` seconds on, with white noise as its acceleration."""
        noise = self._process_noise * self._heights() ** 2 * self.paces() ** 2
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
        noise = self._measurement_noise * self._heights() ** 2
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
        noise = self._measurement_noise[indices] * self._heights()[indices] ** 2
        variances = box_variances + noise * weakness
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
