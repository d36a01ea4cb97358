"""A file of saved boxes, in the place of a detector."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seewhy.boxes.classes import listed, people_among
from seewhy.boxes.datasets.results import read_detections
from seewhy.boxes.datasets.results_builder import Context
from seewhy.boxes.detections import PERSON, Detections
from seewhy.media.frames import Frame
from seewhy.media.video import video_header
from seewhy.people.detectors.base import FOREIGN_THRESHOLD, Cost, Detector
from seewhy.people.footage.sources import Source
from seewhy.runtime.errors import BadFile, SeewhyError, log


class SavedBoxes(Detector):
    """Answers with the boxes that any detector saved at `path` for one video, of `classes` or else people."""

    threshold = FOREIGN_THRESHOLD
    cost = Cost.NOTHING

    def __init__(self, path: Path, video: Source, classes: Sequence[str] = ()) -> None:
        if video.live:
            raise SeewhyError(f"{video.name}: is live, and saved detections belong to a video file")
        length = video_header(video.path, video.rate).frames
        self.classes = tuple(classes)
        self._name = video.name
        self._saved = read_detections(path, Context(classes, videos=[video.name]))
        frames = self._saved.frames(video.name)
        self._check_classes(path)
        self._is_unscored = self._check_scores(path)
        if not frames:
            self._saved.check_used()
        elif length is not None and frames[0] >= length:
            raise BadFile(path, f"begins at frame {frames[0]}, and {video.name} has only {length} frames")
        #: The video, with only the frames that the detector was run on.
        self.video = replace(video, only=_detected_frames(frames))

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """All of the frame's saved boxes, whatever their scores and heights."""
        found = self._saved.of(self._name, frame.index, None, frame.size)
        if self._is_unscored:
            found = replace(found, confidence=np.ones(len(found)))
        names = found.classes if self.classes else None
        return replace(
            found, xyxy=found.xyxy * np.tile(frame.stretch, 2).astype(np.float32), class_name=names
        )

    def _check_scores(self, path: Path) -> bool:
        """Say so if no box reaches the default threshold. Returns whether the scores are a mere filler."""
        scores = np.concatenate([each.detections.confidence for each in self._saved.results])
        if len(scores) == 0 or scores.max() >= self.threshold:
            return False
        if scores.min() == scores.max():
            log.warning(
                "%s: every box has the score %g, which says nothing; all are given 1", path, scores[0]
            )
            return True
        log.warning(
            "%s: its best score is %.3g, so boxes are tracked only with a --threshold below that",
            path,
            scores.max(),
        )
        return False

    def _check_classes(self, path: Path) -> None:
        """Refuse a file in which the wanted classes were never looked for, since it would count nobody."""
        saved = self._saved
        if not saved.results:
            raise BadFile(path, "holds no boxes and lists no frames; was its detector run to the end?")
        held = {name for each in saved.results for name in each.detections.classes.tolist()}
        is_wanted = people_among(held, self.classes) or (people_among(held) and people_among(self.classes))
        if (held or saved.labels) and not is_wanted:
            wanted = " or ".join(self.classes) or PERSON
            raise BadFile(path, f"has no class {wanted}; give --class one of: {listed(saved.labels or held)}")


def _detected_frames(listed_frames: Sequence[int]) -> range:
    """The frames that a detector was run on. If a file lists only every Nth, the others were not."""
    if len(listed_frames) <= 2:
        return range(sys.maxsize)
    first = listed_frames[0]
    step = math.gcd(*(frame - first for frame in listed_frames))
    return range(first % step, sys.maxsize, step)
