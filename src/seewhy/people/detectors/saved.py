"""A file of saved boxes, in the place of a detector."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seewhy.boxes.classes import listed, people_among
from seewhy.boxes.datasets.found import Context
from seewhy.boxes.datasets.results import read_detections
from seewhy.boxes.detections import PERSON, Detections
from seewhy.media.frames import Frame
from seewhy.media.video import video_header
from seewhy.people.detectors.base import FOREIGN_THRESHOLD, Cost, Detector
from seewhy.people.footage.sources import Source
from seewhy.runtime.errors import BadFile, SeewhyError


class SavedBoxes(Detector):
    """What any detector found in one video."""

    threshold = FOREIGN_THRESHOLD
    cost = Cost.NOTHING

    def __init__(self, path: Path, video: Source, classes: Sequence[str] = ()) -> None:
        if video.live:
            raise SeewhyError(f"{video.name}: is live, and saved detections belong to a video file")
        name = video.name
        length = video_header(video.path, video.rate).frames
        self._saved = read_detections(path, Context(classes, videos=[name]))
        self._name = name
        self.classes, frames = tuple(classes), self._saved.frames(name)
        self._check_classes(path)
        if not frames:
            self._saved.check_used()
        elif length is not None and frames[0] >= length:
            raise BadFile(path, f"begins at frame {frames[0]}, and {name} has only {length} frames")
        step = math.gcd(*(frame - frames[0] for frame in frames)) if len(frames) > 2 else 1
        #: The video's frames that were looked at. If only every Nth has any boxes, the others were not.
        self.video = replace(video, only=range(frames[0] % step if frames else 0, sys.maxsize, step))

    def _check_classes(self, path: Path) -> None:
        """Nobody is a true count only if the file says that it looked."""
        saved = self._saved
        wanted = " or ".join(self.classes) or PERSON
        if not saved.results:
            raise BadFile(path, "holds no boxes and lists no frames; was its detector run to the end?")
        held = {name for each in saved.results for name in each.detections.classes.tolist()}
        is_wanted = people_among(held, self.classes) or (people_among(held) and people_among(self.classes))
        if (held or saved.labels) and not is_wanted:
            raise BadFile(path, f"has no class {wanted}; give --class one of: {listed(saved.labels or held)}")

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """All of the frame's boxes, since they cost nothing."""
        found = self._saved.of(self._name, frame.index, None, frame.size)
        names = found.classes if self.classes else None
        return replace(found, xyxy=found.xyxy * np.array(frame.stretch * 2, np.float32), class_name=names)
