"""How far the camera has moved from one frame to the next, which a tracker allows for."""

import numpy as np

from seewhy.people.background.model import differ

#: The camera's movement is measured on a picture about this many pixels wide.
_WIDTH = 192
#: A shift can be measured in a picture of this many pixels each way.
_LEAST_SIDE = 32
#: At least this share of the pixels changes when the camera moves.
_LEAST_CHANGED = 0.1
#: This many peaks of the correlation are tried as the camera's shift.
_PEAKS = 6
#: The true shift leaves at most this share of the change unexplained.
_LEFT_UNEXPLAINED = 0.7


def grey_step(width: int) -> int:
    """How many pixels each way of a frame of some width make one of the picture that shows its movement."""
    return max(1, width // _WIDTH)


def camera_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far the whole scene moved between two grey pictures, (x, y) in pixels, by phase correlation."""
    if before.shape != after.shape or min(before.shape) < _LEAST_SIDE:
        return np.zeros(2)
    if differ(before[::2, ::2], after[::2, ::2]).mean() < _LEAST_CHANGED:
        return np.zeros(2)
    shape = before.shape
    window = np.outer(np.hanning(shape[0]), np.hanning(shape[1])).astype(np.float32)
    first, second = (np.fft.rfft2((each - np.float32(each.mean())) * window) for each in (before, after))
    cross_power = second * first.conj()
    correlation = np.fft.irfft2(cross_power / (np.abs(cross_power) + 1e-6), shape)
    peaks = np.argpartition(correlation, -_PEAKS, axis=None)[-_PEAKS:]
    half = np.array(shape) // 2
    shifts = (np.transpose(np.unravel_index(peaks, shape)) + half) % shape - half

    # Someone large who walks past makes a peak too, but one that does not explain the rest of the picture.
    unexplained = [differ(np.roll(before, shift, (0, 1)), after).mean() for shift in shifts]
    if min(unexplained) > _LEFT_UNEXPLAINED * differ(before, after).mean():
        return np.zeros(2)
    return shifts[np.argmin(unexplained), ::-1]
