"""The scene without its people, for a report to draw paths on."""

import numpy as np
from PIL import Image

from seewhy.people.background.model import Background, as_planes, box_mask
from seewhy.people.frames import SourceFrame

#: The picture's longer side is at most this many pixels.
_SIDE = 960
#: A frame is learned from after this share of the time so far,
_INTERVAL_SHARE = 1 / 8
#: but within these seconds.
_INTERVAL_SECONDS = (0.5, 60)


class EmptyScene:
    """A large background in colour, learned from a few of a video's frames. They have their pictures."""

    def __init__(self, first: SourceFrame) -> None:
        scale = min(1, _SIDE / max(first.size))
        self._size = max(1, round(first.size[0] * scale)), max(1, round(first.size[1] * scale))
        self._start = first.seconds
        self._due = first.seconds
        self._background = Background(self._planes(first), first.seconds, self._is_covered(first))

    def add(self, frame: SourceFrame) -> None:
        """Learn from the next frame, if one is due and it shows the view on which the marks lie."""
        if frame.seconds < self._due or frame.camera_moved:
            return
        self._due = frame.seconds + np.clip(
            _INTERVAL_SHARE * (frame.seconds - self._start), *_INTERVAL_SECONDS
        )
        self._background.learn(self._planes(frame), frame.seconds, self._is_covered(frame))

    def picture(self) -> Image.Image:
        """The scene as it is known so far."""
        return Image.fromarray(self._background.levels.transpose(1, 2, 0).round().astype(np.uint8))

    def _planes(self, frame: SourceFrame) -> np.ndarray:
        assert frame.picture is not None
        return as_planes(frame.picture.resized(*self._size))

    def _is_covered(self, frame: SourceFrame) -> np.ndarray:
        return box_mask(frame.detections.xyxy, frame.size, self._size[::-1])
