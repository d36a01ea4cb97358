"""What the rest of the people job asks of a detector."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame
from seewhy.runtime.errors import SeewhyError

#: The shortest people that are looked for by default, in pixels.
MIN_HEIGHT = 50
#: The least that may be chosen. The picture is enlarged to make short people visible, and the time grows with
#: the square of that.
LEAST_MIN_HEIGHT = 10
#: People down to this share of `min_height` are still reported, as the Caltech protocol expects.
HEIGHT_SLACK = 0.8
#: The threshold for a detector that we know nothing of.
FOREIGN_THRESHOLD = 0.35


def check_min_height(min_height: float) -> None:
    """Refuse a `min_height` at which nobody could be found."""
    if not LEAST_MIN_HEIGHT <= min_height < math.inf:
        raise SeewhyError(f"min_height is {min_height}; it must be {LEAST_MIN_HEIGHT} pixels or more")


def check_threshold(threshold: float) -> None:
    """Refuse a threshold that is no probability."""
    if not 0 <= threshold <= 1:
        raise SeewhyError(f"the threshold is {threshold}; it must be a probability, from 0 to 1")


class Cost(Enum):
    """What a detector's time grows with. That decides how much of a video it is shown."""

    NOTHING = auto()  #: it gets every frame
    FRAMES = auto()  #: it gets the frames in which something has changed
    AREA = auto()  #: it gets the parts of a frame that have changed


class Region(NamedTuple):
    """A part of a frame, in whole pixels, and the shortest people to look for in it."""

    box: tuple[int, int, int, int]
    min_height: float


class Detector(ABC):
    """Turns a picture into `Detections`, best first, in the pixels of `frame.image`.

    Threads share a detector, and a cluster's workers get it pickled.
    """

    #: The least score that is reported unless the user chooses another.
    threshold: float
    #: The shortest things that are looked for unless the user chooses another height, in pixels.
    min_height: float = MIN_HEIGHT
    cost = Cost.FRAMES
    #: Whether every frame that it gets must come with its `movers`, although its cost is `NOTHING`.
    wants_movers = False
    #: The classes that were asked for, as its boxes name them. With none, it finds people and names no class.
    classes: tuple[str, ...] = ()

    @property
    def label_threshold(self) -> float:
        """The least score from which a student learns one of its boxes."""
        return self.threshold

    @abstractmethod
    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """The boxes that score `threshold` or more in a photo or a frame, from `min_height` pixels up."""

    def for_video(self, threshold: float) -> "Detector":
        """The detector for one video, in which a box starts a track from a score of `threshold`.

        One thread gives it the frames in order, so it may remember the earlier ones.
        """
        return self

    def for_labelling(self) -> "Detector":
        """The detector whose boxes fit best, for a few pictures that may take several times as long."""
        return self

    def find_in(self, frame: Frame, threshold: float, regions: Sequence[Region]) -> list[Detections]:
        """The boxes in each region of a frame, in the whole frame's pixels. Only if the cost is `AREA`."""
        raise NotImplementedError
