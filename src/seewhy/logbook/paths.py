"""A visit's path as it is stored."""

import numpy as np

STEP = np.dtype([("time", "<u4"), ("box", "<u2", 4)])
WHOLE = 65535  # the picture's width or height
#: How a visit ends: they went, the footage ended first, or they are still there.
WENT, CUT_SHORT, OPEN = range(3)
#: What a path did at a mark. A stay is whole, was cut short by the footage, or still lasts.
IN, OUT, STAY, CUT_STAY, OPEN_STAY = range(5)


def packed(steps: np.ndarray) -> bytes:
    """From (n, 5): a time of the clock, and a box in shares of the picture."""
    path = np.empty(len(steps), STEP)
    path["time"] = np.rint(1000 * (steps[:, 0] - steps[0, 0]))
    path["box"] = np.rint(WHOLE * steps[:, 1:].clip(0, 1))
    return path.tobytes()


def unpacked(data: bytes, start: float) -> np.ndarray:
    path = np.frombuffer(data, STEP)
    return np.column_stack([start + path["time"] / 1000, path["box"] / WHOLE])
