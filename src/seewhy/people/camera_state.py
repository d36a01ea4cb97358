"""Whether a camera is counting now and, if it is not, why."""

from enum import StrEnum

from seewhy.media.live import LiveVideo
from seewhy.people.frames import Tracked, TrackedFrame


class CameraState(StrEnum):
    """How a camera stands. In any state but `LIVE`, what happens at its zones and lines is unknown."""

    CONNECTING = "connecting"  #: it has given no picture yet
    LIVE = "live"
    STALLED = "stalled"  #: its connection is open, and brings no pictures
    LOST = "lost"  #: it has no connection
    MOVED = "moved"  #: it gives pictures, of another view than the one that its marks were drawn on
    STOPPED = "stopped"  #: it is no longer watched


def state_at(result: Tracked, video: LiveVideo | None) -> CameraState:
    """Return a camera's state at the tracker's latest `result`. For a file, there is no live `video`."""
    if isinstance(result, TrackedFrame):
        return CameraState.MOVED if result.camera_moved else CameraState.LIVE
    if video is None:
        return CameraState.LIVE
    if video.is_stopped:
        return CameraState.STOPPED
    return CameraState.STALLED if video.loss is None else CameraState.LOST
