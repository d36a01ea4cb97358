"""The detector of whatever moves."""

from collections.abc import Sequence

import numpy as np

from seewhy.boxes.classes import class_key
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import heights
from seewhy.media.frames import Frame
from seewhy.people.detectors.base import HEIGHT_SLACK, LEAST_MIN_HEIGHT, Cost, Detector
from seewhy.people.wording import MOVING
from seewhy.runtime.errors import SeewhyError

#: Every mover has this score. It is not so sure that a tracker would count one that never moves.
_SCORE = 0.85


class Motion(Detector):
    """Gives the boxes of a frame's `movers`, in the one class "moving"."""

    threshold = 0.5
    min_height = LEAST_MIN_HEIGHT
    cost = Cost.NOTHING
    classes: tuple[str, ...] = (MOVING,)
    wants_movers = True

    def __init__(self, classes: Sequence[str] = ()) -> None:
        if any(class_key(name) != MOVING for name in classes):
            raise SeewhyError(f"-m motion: has only the class {MOVING}; leave out --class, or use -m open")

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """The movers from `min_height` pixels up. A frame that comes without them is refused."""
        if frame.movers is None:
            raise SeewhyError("-m motion: needs a video's frames in turn; use it with track, index or serve")
        xyxy = frame.movers * np.tile(frame.stretch, 2)
        found = Detections(xyxy, np.full(len(xyxy), _SCORE), class_name=np.repeat(self.classes, len(xyxy)))
        return found[(heights(xyxy) >= HEIGHT_SLACK * min_height) & (found.confidence >= threshold)]
