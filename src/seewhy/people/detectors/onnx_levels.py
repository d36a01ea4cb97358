"""The levels that an ONNX detector takes its pictures in, and how to tell them where a file does not say."""

from collections.abc import Callable, Sequence

import numpy as np

from seewhy.people.detectors.general import IMAGENET_MEAN, IMAGENET_STD, Candidates

#: Turns RGB (h, w, 3) from 0 to 255 into the values that a network takes.
Levels = Callable[[np.ndarray], np.ndarray]

#: A median score in a white picture that is below this is as good as 0.
_SILENT = 1e-6
#: Levels are too large for a network if they make that median this many times what other levels do.
#: YOLOX-nano has 2e-8 in its own levels, and 1e-3 if they are 58 times too large.
_OVERDRIVEN = 100


def unit_range(rgb: np.ndarray) -> np.ndarray:
    """Return RGB from 0 to 1."""
    return rgb / 255


def imagenet(rgb: np.ndarray) -> np.ndarray:
    """Return RGB standardised by ImageNet's mean and standard deviation."""
    return (rgb - IMAGENET_MEAN) / IMAGENET_STD


def bgr(rgb: np.ndarray) -> np.ndarray:
    """Return BGR from 0 to 255."""
    return rgb[..., ::-1]


def unchanged(rgb: np.ndarray) -> np.ndarray:
    """Return RGB from 0 to 255, for a network that scales the levels itself."""
    return rgb


class LevelsTrial:
    """Runs a network whose levels are one of `choices`, and finds out which.

    In levels that are too large, a network sees things in a `white` picture, so those are ruled out at once.
    In other wrong levels it finds nothing. So the rest are tried in turn on each picture, until one has given
    a box that scores `threshold`. `run` takes a picture in some levels, and returns the network's boxes.
    """

    def __init__(
        self,
        run: Callable[[np.ndarray], Candidates],
        choices: Sequence[Levels],
        threshold: float,
        white: np.ndarray,
    ) -> None:
        self._run = run
        self._threshold = threshold
        self._choices = list(choices)
        if len(choices) > 1:
            noise = {levels: float(np.median(run(levels(white)).scores)) for levels in choices}
            most_noise = _OVERDRIVEN * max(min(noise.values()), _SILENT)
            self._choices = [levels for levels in choices if noise[levels] <= most_noise]

    def candidates(self, rgb: np.ndarray) -> Candidates:
        """Return the network's boxes for RGB (h, w, 3) from 0 to 255."""
        results = []
        for levels in self._choices:
            found = self._run(levels(rgb))
            if (found.scores >= self._threshold).any():
                self._choices = [levels]
                return found
            results.append(found)
        return results[0]
