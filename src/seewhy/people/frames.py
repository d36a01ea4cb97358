"""The record that passes along the pipeline, one for each photo or frame."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from seewhy.boxes.detections import Detections, FrameResult
from seewhy.boxes.geometry import covered, iou
from seewhy.media.frames import Frame
from seewhy.people.marks import Marks
from seewhy.runtime.errors import SeewhyError

#: What happened to one person at one zone or line, as it is written in JSON.
Event = dict[str, Any]

_SAME_BOX = 0.5  # IoU of a tracked box with the one that the finder gave for it


class Step(NamedTuple):
    """One person's box in one frame."""

    frame: int
    time: float
    xyxy: Sequence[float]


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameRecord(FrameResult):
    """The people in one photo or frame. The fields from `untracked` on are the tracker's.

    A sighting that `is_gap` stands for no picture. It tells that the footage has broken off or ended after
    its `frame`, and brings the events of those who were still there.
    """

    size: tuple[int, int]  #: width and height
    source: int = field(default=0, repr=False)  #: its source's place among the sources, from 0
    picture: Frame | None = field(default=None, repr=False)  #: absent if it was decoded elsewhere or earlier
    marks: Marks = field(default=Marks(), repr=False)  #: in this picture's pixels
    is_gap: bool = False
    is_detection_frame: bool = (
        True  #: or else the finder did not see this frame, and its boxes are of the last look
    )
    untracked: Detections | None = field(default=None, repr=False)  #: the finder's boxes, weak ones too
    #: For each id that is new in a live run, the steps that were taken before it was given.
    lead_in: Mapping[int, Sequence[Step]] = field(default_factory=dict, repr=False)
    gone: tuple[int, ...] = field(default=(), repr=False)  #: the ids that will not be seen after this frame
    #: The pairs of an id and a frame to which a later event may yet be dated.
    pending: frozenset[tuple[int, int]] = field(default=frozenset(), repr=False)
    events: tuple[Event, ...] = ()
    snapshots: tuple[bytes, ...] = field(default=(), repr=False)  #: a JPEG for each event, if wanted
    occupancy: Mapping[str, int] = field(default_factory=dict)  #: who has entered each zone and not left

    @property
    def seconds(self) -> float:
        """`time`, which is 0 for a photo."""
        return self.time or 0.0

    @property
    def ids(self) -> list[int]:
        return [] if self.detections.tracker_id is None else self.detections.tracker_id.tolist()

    @property
    def pixels(self) -> np.ndarray:
        """The picture, as RGB (height, width, 3)."""
        if self.picture is None:
            raise SeewhyError("this result holds no picture; ask for it with pixels=True")
        return self.picture.pixels

    def showing(self, pixels: np.ndarray) -> "FrameRecord":
        """The same, with another picture."""
        assert self.picture is not None
        return replace(
            self, picture=Frame(self.picture.index, self.picture.time, pixels, self.picture.pixel_aspect)
        )

    def clock_at(self, time: float) -> str | None:
        """What a live source's `clock` was at another `time`."""
        if self.clock is None:
            return None
        moment = datetime.fromisoformat(self.clock) + timedelta(seconds=time - self.seconds)
        return moment.isoformat(timespec="milliseconds")

    def gap_after(self, seconds: float = 0) -> "FrameRecord":
        """The news that no frame has come for so long after this one."""
        nobody = replace(Detections.empty(), tracker_id=np.zeros(0))
        time = self.seconds + seconds
        place = self.file, self.frame, time, nobody, None, None, self.clock_at(time)
        return FrameRecord(*place, size=self.size, picture=self.picture, marks=self.marks, is_gap=True)

    def hidden_shares(self) -> np.ndarray:
        """How much of each tracked box others stand in front of. It is 1 if the finder did not see it."""
        xyxy = self.detections.xyxy
        found = (self.untracked or Detections.empty()).xyxy
        is_nearer = xyxy[:, 3] > xyxy[:, 3:]
        hidden = (covered(xyxy, xyxy) * is_nearer).sum(axis=1).clip(max=1)
        return np.where(iou(xyxy, found).max(axis=1, initial=0) >= _SAME_BOX, hidden, 1)


FrameRecords = Generator[FrameRecord, None, None]

#: An output is sent each sighting, and then None. If it is closed before that, the run has failed.
Output = Generator[None, FrameRecord | None, None]
