"""Whether two recordings show one view, by the way in which brightness falls across their first frames.

That outlasts a change of light, and is no picture of anyone, so the ledger keeps it after a file has gone.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import Enum, auto

import numpy as np

from seewhy.logbook.store.recordings import Recording
from seewhy.media.frames import Frame
from seewhy.media.sampling import frame_at, subsample
from seewhy.runtime.errors import BadFile

#: A view is taken at this width and height.
_SIZE = (32, 18)
#: Two neighbouring pixels make an edge if they differ by more than this many levels.
_EDGE_LEVELS = 2
#: A view with edges between less than this share of its pixels is too dark or too blank to tell.
_LEAST_EDGES = 0.2
#: The cosine of two views' edges is above this if they are the same,
_SAME = 0.5
#: and below this if they are not.
_OTHER = 0.2
#: At most this many files of each side are compared.
_FILES_COMPARED = 20


class Comparison(Enum):
    """What pictures say of two sets of files."""

    SAME = auto()
    OTHER = auto()
    UNKNOWN = auto()


def overall(comparisons: Collection[Comparison]) -> Comparison:
    """What several comparisons say together. One difference decides, and else one agreement."""
    if Comparison.OTHER in comparisons:
        return Comparison.OTHER
    return Comparison.SAME if Comparison.SAME in comparisons else Comparison.UNKNOWN


def view_of(frame: Frame) -> bytes:
    """A frame's view: for each pair of neighbouring pixels, a bit if it is an edge up, and one if down."""
    grey = frame.resized(*_SIZE).mean(axis=2)
    steps = np.concatenate([np.diff(grey, axis=axis).ravel() for axis in (0, 1)])
    is_edge = np.abs(steps) > _EDGE_LEVELS
    if is_edge.mean() < _LEAST_EDGES:
        return b""
    return np.packbits([is_edge & (steps > 0), is_edge & (steps < 0)], axis=1).tobytes()


def compare_views(first: Iterable[Recording], second: Iterable[Recording]) -> Comparison:
    """Whether any of some files has the same view as one of some others, or all have another."""
    one, other = (_unit_vectors(recordings) for recordings in (first, second))
    if not one or not other:
        return Comparison.UNKNOWN
    best = np.max(np.array(one) @ np.array(other).T)
    if best > _SAME:
        return Comparison.SAME
    return Comparison.OTHER if best < _OTHER else Comparison.UNKNOWN


def _view(recording: Recording) -> bytes:
    """A recording's view. One that version 1 entered has none in the ledger, and is asked for it."""
    if not recording.step and recording.held and recording.exists:
        with suppress(BadFile):
            return view_of(frame_at(recording.path, 0))
    return recording.view


def _unit_vectors(recordings: Iterable[Recording]) -> list[np.ndarray]:
    vectors = []
    for view in filter(None, map(_view, subsample(list(recordings), _FILES_COMPARED))):
        up, down = np.unpackbits(np.frombuffer(view, np.uint8)).reshape(2, -1).astype(np.float32)
        vectors.append((up - down) / np.linalg.norm(up - down))
    return vectors
