"""`--teacher motion`: whatever has come into a fixed camera's view is taken for the one class."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame, StillFrame
from seewhy.media.sampling import subsample
from seewhy.people.background.movers import Movers
from seewhy.people.camera.samples import Sample, no_candidates, same_scene
from seewhy.people.detectors.motion import Motion

#: The empty view is the median of at most this many samples,
_MOST_SAMPLES = 25
#: and of at least this many.
_FEWEST_SAMPLES = 3
#: It is made at a size whose longer side has this many pixels.
_SIDE = 384


class MotionTeacher(Motion):
    """Labels single pictures of a camera with their movers, as the class `class_name`.

    No picture comes before them, so the background is the median of the `samples` in the same light.
    """

    def __init__(self, samples: Sequence[Sample], class_name: str) -> None:
        self.classes = (class_name,)
        self._samples = samples
        self._size = _reduced_size(samples[0].grey.size)
        self._reduced = {sample: StillFrame(sample.picture).resized(*self._size) for sample in samples}

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """The movers from `min_height` pixels up. There are none in a light that too few samples share."""
        alike = same_scene(Sample.of(no_candidates, frame, ""), self._samples)
        if len(alike) < _FEWEST_SAMPLES:
            return Detections.empty()
        empty = np.median([self._reduced[sample] for sample in subsample(alike, _MOST_SAMPLES)], axis=0)
        movers = Movers()
        movers.find(StillFrame(Image.fromarray(empty.astype(np.uint8)).resize(frame.size)))
        movers.learn(Detections.empty())
        frame.movers = movers.find(frame)
        return super().find(frame, threshold, min_height)


def _reduced_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(1, round(side * _SIDE / max(size))) for side in size)
    return width, height
