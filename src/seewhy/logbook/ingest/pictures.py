"""What the pictures of two recordings say of whether one camera made both."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from seewhy.logbook.spans import Span, intersection, total
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.media.sampling import Pacer, frames_between
from seewhy.runtime.errors import BadFile

#: Pictures are compared at this width and height, at which a main stream and its sub-stream agree.
_SIZE = (48, 27)
#: Two files are compared over at most this many of the seconds that they share.
_COMPARED_SECONDS = 12
#: A pixel differs by more than this many levels,
_LEVELS = 24
#: a picture in more than this share of its pixels,
_PIXEL_SHARE = 0.01
#: and footage in more than this share of its pictures.
_PICTURE_SHARE = 0.25
#: A picture whose levels deviate by less than this shows nothing.
_BLANK_LEVELS = 3
#: Two pictures of one view have at least this correlation.
_SAME_VIEW = 0.7


def are_simultaneous(first: Recording, second: Recording) -> bool:
    """Whether two files share at least half of the shorter one's time."""
    shared = total(intersection(first.held_times, second.held_times))
    return shared > 0 and shared >= min(total(first.held), total(second.held)) / 2


def is_same_footage(first: Recording, second: Recording, rate: float | None) -> bool | None:
    """Whether two files show the same pictures at the same times, as far as their names time them.

    It is None where that cannot be told: they share no time, one is gone, or both are blank.
    """
    shared = intersection(first.held_times, second.held_times)
    if not shared:
        return None
    start, end = max(shared, key=lambda span: span[1] - span[0])
    # At the edges, the other file may lack the very picture, since a name is right to a second or two.
    margin = min(JOINT_SECONDS, (end - start) / 3)
    start += margin
    end = min(end - margin, start + _COMPARED_SECONDS)
    sparser, denser = sorted((first, second), key=lambda recording: recording.step, reverse=True)
    probes = _pictures(sparser, (start, end), 1, rate)
    others = _pictures(denser, (start - JOINT_SECONDS, end + JOINT_SECONDS), 0, rate)

    verdicts = []
    for time, probe in probes:
        near = [picture for other_time, picture in others if abs(other_time - time) <= JOINT_SECONDS]
        if near and max(probe.std(), near[0].std()) > _BLANK_LEVELS:
            shares = (np.abs(np.array(near) - probe) > _LEVELS).mean(axis=(1, 2))
            verdicts.append(shares.min() > _PIXEL_SHARE)
    return bool(np.mean(verdicts) <= _PICTURE_SHARE) if verdicts else None


def is_other_view(first: Sequence[Recording], second: Sequence[Recording], rate: float | None) -> bool:
    """Whether the first frames of some files show another view than those of some others, in every pair."""
    sides = [
        [
            picture.ravel()
            for recording in recordings
            for _, picture in _pictures(recording, (recording.start, recording.start + 0.5), 1, rate)
            if picture.std() > _BLANK_LEVELS
        ]
        for recordings in (first, second)
    ]
    correlations = [np.corrcoef(one, other)[0, 1] for one, other in product(*sides)]
    return max(correlations, default=1) < _SAME_VIEW


def _pictures(
    recording: Recording, span: Span, apart: float, rate: float | None
) -> list[tuple[float, np.ndarray]]:
    """Small grey pictures less their means, at least `apart` seconds from each other, each after its time."""
    pictures = []
    if recording.exists:
        frames = frames_between(recording.path, span[0] - recording.start, span[1] - recording.start, rate)
        with suppress(BadFile):  # damage is named when the file is read
            for frame in Pacer.spaced(apart).select(frames):
                grey = frame.resized(*_SIZE).mean(axis=2, dtype=np.float32)
                pictures.append((recording.start + frame.time, grey - grey.mean()))
    return pictures
