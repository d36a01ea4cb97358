"""What has moved between two small pictures: which pixels, and the camera itself."""

import numpy as np

_CHANGE = 12  # grey levels by which a pixel must differ, to have changed
_LEAST_SIDE = 32  # pixels of a picture in which a shift can be measured
_LEAST_CHANGED = 0.1  # the share of the pixels that changes when the camera moves
_PEAKS = 6  # of the correlation, which are tried as the camera's shift
_LEFT_UNEXPLAINED = 0.7  # the most that a true shift leaves of the change


def differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(a, b) - np.minimum(a, b) > _CHANGE


def camera_shift(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How far the whole scene moved from one picture to the next, (x, y), by phase correlation."""
    if (
        a.shape != b.shape
        or min(a.shape) < _LEAST_SIDE
        or differ(a[::2, ::2], b[::2, ::2]).mean() < _LEAST_CHANGED
    ):
        return np.zeros(2)
    window = np.outer(np.hanning(a.shape[0]), np.hanning(a.shape[1])).astype(np.float32)
    first, second = (np.fft.rfft2((each - np.float32(each.mean())) * window) for each in (a, b))
    product = second * first.conj()
    surface = np.fft.irfft2(product / (np.abs(product) + 1e-6), a.shape)
    half = np.array(a.shape) // 2
    peaks = np.argpartition(surface, -_PEAKS, axis=None)[-_PEAKS:]
    shifts = (np.transpose(np.unravel_index(peaks, a.shape)) + half) % a.shape - half
    # Someone large who walks past makes a peak too, but one that does not explain the rest of the picture.
    unexplained = [differ(np.roll(a, shift, (0, 1)), b).mean() for shift in shifts]
    if min(unexplained) > _LEFT_UNEXPLAINED * differ(a, b).mean():
        return np.zeros(2)
    return shifts[np.argmin(unexplained), ::-1]
