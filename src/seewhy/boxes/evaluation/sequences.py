"""Labelled pictures as frames of sequences, and which of those frames a detector was run on."""

import re
from math import gcd
from typing import NamedTuple

from seewhy.boxes.datasets.dataset import CALTECH_FRAME, Annotated
from seewhy.boxes.datasets.results import SavedDetections

_MOT_FRAME = re.compile(r"(?:(?P<sequence>.*)/)?img1/(?P<number>\d+)\.\w+")
# A step is accepted if the odds that chance alone made all frames its multiples are below 1 in this many.
_ODDS_AGAINST_CHANCE = 20


class SequenceFrame(NamedTuple):
    """A picture's place in a video, or in a sequence of photos."""

    sequence: str
    frame: int  #: from 0


class Stride(NamedTuple):
    """The frames whose index leaves the remainder `offset` when divided by `step`."""

    step: int
    offset: int

    def includes(self, frame: int) -> bool:
        """Tell whether the frame with this index, from 0, is one of them."""
        return frame % self.step == self.offset


EVERY_FRAME = Stride(1, 0)


def sequence_frame(picture: Annotated) -> SequenceFrame | None:
    """Place a video's frame, or a photo named as MOT or Caltech name frames. Other photos give None."""
    if picture.frame is not None:
        return SequenceFrame(picture.name, picture.frame)
    caltech = CALTECH_FRAME.search(picture.name)
    if caltech:
        return SequenceFrame(f"{caltech['set']}/{caltech['video']}", int(caltech["frame"]))
    mot = _MOT_FRAME.fullmatch(full_name(picture))
    if mot:
        return SequenceFrame(mot["sequence"] or "", int(mot["number"]) - 1)
    return None


def full_name(picture: Annotated) -> str:
    """Return a picture's path with forward slashes, or its name if it was not found."""
    return picture.path.as_posix() if picture.path else picture.name


def stride(saved: SavedDetections, every: int | None = None) -> Stride:
    """Infer from a file's frame numbers the N of `detect --every N`, and the offset that `--start` gave.

    If `every` is given, it is the step, and only the offset is inferred.
    """
    frames = {result.frame for result in saved.results if result.frame is not None}
    first = min(frames, default=0)
    spacing = gcd(*(frame - first for frame in frames))
    if every:
        return Stride(every, first % every if spacing % every == 0 else 0)
    # An offset needs more evidence if the file leaves out the frames in which nobody was found.
    frames_needed = 3 if saved.lists_empty else 6
    if len(frames) >= frames_needed and spacing > 1 and first % spacing:
        return Stride(spacing, first % spacing)
    step = gcd(*frames)
    # Each frame is a multiple of `step` by chance once in `step` times. Five are enough for any step above 1.
    odds = step ** min(len(frames), 5)
    return Stride(step, 0) if len(frames) >= 3 and odds > _ODDS_AGAINST_CHANCE else EVERY_FRAME
