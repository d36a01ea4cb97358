"""Scene-change detection: a few frames that stand for a video, one or more of each scene."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from seewhy.media.frames import Frame
from seewhy.media.sampling import Pacer, frames_from
from seewhy.media.skimming import longest_key_gap, skim_frames
from seewhy.runtime.errors import BadFile
from seewhy.runtime.progress import cancellable

#: Seconds between the frames that are compared. It is below 1, so that a key frame a second is not missed.
_INTERVAL = 0.9
#: If key frames are never more seconds apart than this, no other frames are decoded.
_KEY_FRAME_SECONDS = 2.01
#: A scene that goes on gives another frame after so many seconds.
_REPEAT_SECONDS = 20
#: A thumbnail that differs from the last one taken by this many levels of 255, on average, is a new scene.
_NEW_SCENE_DIFFERENCE = 14
#: The width and height of the thumbnails that are compared, in pixels.
_THUMBNAIL_SIZE = (32, 32)


def scene_frames(path: Path) -> Iterator[Frame]:
    """Yield the first frame of a video, and each later one that shows a new scene.

    A frame is compared every second or two, however long the video is.
    """
    if longest_key_gap(path) <= _KEY_FRAME_SECONDS:
        frames = skim_frames(path, only_keys=True)
    else:
        frames = frames_from(path, 0)
    last_thumbnail = None
    last_time = 0.0
    for frame in cancellable(Pacer.spaced(_INTERVAL).select(frames)):
        thumbnail = frame.resized(*_THUMBNAIL_SIZE).astype(np.float32)
        is_new = last_thumbnail is None or np.abs(thumbnail - last_thumbnail).mean() > _NEW_SCENE_DIFFERENCE
        if is_new or frame.time > last_time + _REPEAT_SECONDS:
            last_thumbnail = thumbnail
            last_time = frame.time
            yield frame
    if last_thumbnail is None:
        raise BadFile(path, "is a video with no frames")
