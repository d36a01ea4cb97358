"""Scene-change detection: a few frames that stand for a video, one or more of each scene."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from seewhy.media.frames import Frame
from seewhy.media.sampling import Pacer
from seewhy.media.skimming import count_key_frames, duration, skim_frames
from seewhy.runtime.errors import BadFile

#: Roughly the most frames of one video that are compared.
_MAX_COMPARED = 60
#: The least interval between the frames that are compared, in seconds.
_SHORTEST_INTERVAL = 1
#: A frame is due after this share of the interval, so that a key frame that is slightly early is not missed.
_INTERVAL_SLACK = 0.9
#: If there is a key frame every so many seconds on average, no other frames are decoded.
_KEY_FRAME_SECONDS = 4
#: A scene that goes on gives another frame after so many seconds.
_REPEAT_SECONDS = 20
#: A thumbnail that differs from the last one taken by this many grey levels, on average, is a new scene.
_NEW_SCENE_DIFFERENCE = 14
#: The width and height of the thumbnails that are compared, in pixels.
_THUMBNAIL_SIZE = (32, 32)


def scene_frames(path: Path) -> Iterator[Frame]:
    """Yield the first frame of a video, and each later one that shows a new scene."""
    seconds = duration(path)
    only_keys = 0 < seconds <= _KEY_FRAME_SECONDS * count_key_frames(path)
    interval = max(_SHORTEST_INTERVAL, seconds / _MAX_COMPARED)
    pacer = Pacer.spaced(_INTERVAL_SLACK * interval)
    last_thumbnail = None
    last_time = 0.0
    for frame in pacer.select(skim_frames(path, only_keys=only_keys)):
        thumbnail = frame.resized(*_THUMBNAIL_SIZE).astype(np.float32)
        is_new = last_thumbnail is None or np.abs(thumbnail - last_thumbnail).mean() > _NEW_SCENE_DIFFERENCE
        if is_new or frame.time > last_time + _REPEAT_SECONDS:
            last_thumbnail = thumbnail
            last_time = frame.time
            yield frame
    if last_thumbnail is None:
        raise BadFile(path, "is a video with no frames")
