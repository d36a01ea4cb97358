"""What passes along the pipeline: a frame with the detector's boxes, a frame with tracks, or a gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from typing import Any, Self

import numpy as np

from seewhy.boxes.detections import Detections, FrameResult
from seewhy.boxes.geometry import covered, iou
from seewhy.media.frames import Frame
from seewhy.people.events.counter import TrackSteps
from seewhy.people.events.event import Event
from seewhy.people.marks import Marks, Size
from seewhy.runtime.errors import SeewhyError

#: The IoU from which a tracked box and one of the detector's are the same person's.
SAME_BOX = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceFrame(FrameResult):
    """A photo or a frame of one of a run's sources, with some boxes. Every writer of a run takes these."""

    size: Size
    source: int = field(default=0, repr=False)  #: its source's place among the sources, from 0
    picture: Frame | None = field(default=None, repr=False)  #: absent if it was decoded elsewhere or earlier
    wall_time: float | None = field(
        default=None, repr=False
    )  #: a live frame's `clock`, in seconds since 1970
    marks: Marks = field(default=Marks(), repr=False)  #: in this picture's pixels
    #: Whether the camera has moved from where its marks were drawn, so that they count nobody.
    camera_moved: bool = field(default=False, repr=False)

    @property
    def seconds(self) -> float:
        """The seconds into the video, or 0 for a photo."""
        return self.time or 0.0

    @property
    def pixels(self) -> np.ndarray:
        """The picture, as RGB (height, width, 3)."""
        if self.picture is None:
            raise SeewhyError("this result holds no picture; ask for it with pixels=True")
        return self.picture.pixels

    def with_pixels(self, pixels: np.ndarray) -> Self:
        """A copy of this frame that shows other pixels, of the same size."""
        assert self.picture is not None
        picture = Frame(self.picture.index, self.picture.time, pixels, self.picture.pixel_aspect)
        return replace(self, picture=picture)

    def wall_time_at(self, time: float) -> float | None:
        """The seconds since 1970 at another `time` of the same source, if that source is live."""
        return None if self.wall_time is None else self.wall_time + time - self.seconds

    def shared_fields(self, **changes: Any) -> dict[str, Any]:
        """The fields of a `SourceFrame` by name, with some `changes`, for the next stage's kind of frame."""
        return {name: getattr(self, name) for name in _SHARED_FIELDS} | changes


_SHARED_FIELDS = [each.name for each in fields(SourceFrame)]


class BoxStatus(Enum):
    """Where the boxes of a `DetectedFrame` come from."""

    FRESH = "fresh"  #: the detector ran on this frame, or on the parts of it that changed
    UNCHANGED = "unchanged"  #: nothing in the picture changed, so the earlier boxes still hold
    STALE = "stale"  #: the frame was passed over, and has the earlier boxes. A tracker predicts its own


@dataclass(frozen=True, slots=True, kw_only=True)
class DetectedFrame(SourceFrame):
    """A photo or a frame with the detector's boxes."""

    status: BoxStatus = field(default=BoxStatus.FRESH, repr=False)
    #: The (n, 4) boxes of all that has moved, whether it was detected or not. None if it was not examined.
    movers: np.ndarray | None = field(default=None, repr=False)
    #: If they were asked for, (n, 4) boxes round all that is not background. None while that is not known.
    foreground: np.ndarray | None = field(default=None, repr=False)
    #: What `HomeView` needs to go on in another run, if that has changed with this frame.
    home_view: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackedFrame(SourceFrame):
    """A frame whose `detections` are tracks, each with its `tracker_id`."""

    detected: DetectedFrame  #: the frame as the tracker got it, with weak boxes too and without its picture
    moves: Sequence[TrackSteps]  #: what this frame adds to each track, in the order of `detections`
    gone: tuple[int, ...]  #: the ids that will not be seen after this frame
    events: tuple[Event, ...]  #: those that this frame made certain
    occupancy: Mapping[str, int]  #: how many have entered each zone and not left it
    pending: frozenset[tuple[int, int]]  #: the pairs of an id and a frame to which an event may yet be dated
    #: What this frame settles of the things that moved and that no track explains, as frames of their own.
    #: There are none while nothing moves. In a live run, they may be of some seconds ago.
    unknown: tuple["TrackedFrame", ...] = field(default=(), repr=False)

    @property
    def ids(self) -> list[int]:
        """The id of each box."""
        return [move.track for move in self.moves]

    def hidden_shares(self) -> np.ndarray:
        """For each box, the share of it that others stand in front of, or 1 if the detector missed it."""
        xyxy = self.detections.xyxy
        is_nearer = xyxy[:, 3] > xyxy[:, 3:]
        hidden = (covered(xyxy, xyxy) * is_nearer).sum(axis=1).clip(max=1)
        is_detected = iou(xyxy, self.detected.detections.xyxy).max(axis=1, initial=0) >= SAME_BOX
        return np.where(is_detected, hidden, 1)


@dataclass(frozen=True, slots=True)
class Gap:
    """No frame follows the last: a live source has stalled, the time has jumped, or the footage has ended."""

    #: Whether every track ends here. Tracks outlast a short stall.
    ends_tracks: bool
    #: The events of those who were still there.
    events: tuple[Event, ...]
    #: How many have entered each zone and not left it.
    occupancy: Mapping[str, int]
    #: If the tracks end here: the last frames of the unknown things, and their own gap.
    unknown: tuple["TrackedFrame | Gap", ...] = field(default=(), repr=False)


#: What a tracker gives.
Tracked = TrackedFrame | Gap


def unknown_events(result: Tracked) -> tuple[Event, ...]:
    """The events of unknown things that a frame or a gap has made certain."""
    return tuple(event for each in result.unknown for event in each.events)


def with_unknown(result: Tracked) -> Tracked:
    """A frame or a gap with the unknown things among its own tracks and events, but not in its occupancy."""
    events = result.events + unknown_events(result)
    if isinstance(result, Gap):
        return replace(result, events=events)
    present = [result, *(each for each in result.unknown if each.seconds == result.seconds)]
    tracks = Detections.joined([each.detections for each in present])
    moves = [move for each in present for move in each.moves]
    return replace(
        result,
        detections=replace(
            tracks, tracker_id=np.array([move.track for move in moves]), class_name=tracks.classes
        ),
        moves=moves,
        gone=tuple(track for each in (result, *result.unknown) for track in each.gone),
        events=events,
        pending=result.pending.union(*(each.pending for each in result.unknown)),
    )
