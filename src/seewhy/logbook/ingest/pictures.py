"""Whether two recordings of the same time show the same footage, as a main stream and its sub-stream do."""

from contextlib import suppress

import numpy as np

from seewhy.logbook.ingest.views import Comparison, compare_views, overall
from seewhy.logbook.spans import Span, intersection, total
from seewhy.logbook.store.recordings import Recording
from seewhy.media.sampling import Pacer, frames_between
from seewhy.runtime.errors import BadFile

#: Pictures are compared at this width and height, at which a main stream and its sub-stream agree.
_SIZE = (48, 27)
#: Two files are compared over at most this many of the seconds that they share.
_COMPARED_SECONDS = 120
#: The names of two files may put one picture this many seconds apart.
_SLACK_SECONDS = 5
#: A pixel differs by more than this many levels in a colour,
_LEVELS = 32
#: a picture in more than this share of its pixels,
_PIXEL_SHARE = 0.01
#: and footage in this many of its pictures, of which one is taken each second, or in half of them.
_PICTURES = 2


def are_simultaneous(first: Recording, second: Recording) -> bool:
    """Whether two files share at least half of the shorter one's time."""
    shared = total(intersection(first.held_times, second.held_times))
    return shared > 0 and shared >= min(total(first.held), total(second.held)) / 2


def compare_footage(first: Recording, second: Recording, rate: float | None) -> Comparison:
    """Whether two files show the same pictures in the time that they share.

    That is unknown if one of them is gone, unless its content or its view tells.
    """
    if first.fingerprint == second.fingerprint and abs(first.start - second.start) <= _SLACK_SECONDS:
        return Comparison.SAME
    shared = intersection(first.held_times, second.held_times)
    if not (shared and first.exists and second.exists):
        return (
            Comparison.OTHER if compare_views([first], [second]) is Comparison.OTHER else Comparison.UNKNOWN
        )
    start, end = max(shared, key=lambda span: span[1] - span[0])
    # At the edges, the other file may lack the very picture. One stream's names only round to seconds.
    is_one_stream = first.series == second.series and first.pixels == second.pixels
    margin = min(1 if is_one_stream else _SLACK_SECONDS, (end - start) / 4)
    start += margin
    end = min(end - margin, start + _COMPARED_SECONDS)
    one, other = (
        _pictures(each, (start - _SLACK_SECONDS, end + _SLACK_SECONDS), rate) for each in (first, second)
    )

    # A file with far fewer frames lacks most of the other's pictures, and can only be looked for in that.
    verdicts = set()
    if first.step * 2 >= second.step:
        verdicts.add(_look_for(one, other, (start, end)))
    if second.step * 2 >= first.step:
        verdicts.add(_look_for(other, one, (start, end)))
    return overall(verdicts)


def _look_for(pictures: dict[float, np.ndarray], among: dict[float, np.ndarray], span: Span) -> Comparison:
    """Whether one picture of each second of a span is `among` those of about its time."""
    pacer = Pacer.spaced(1)
    is_missing = []
    for time, picture in pictures.items():
        if span[0] <= time < span[1] and pacer.takes(time):
            near = [other for other_time, other in among.items() if abs(other_time - time) <= _SLACK_SECONDS]
            if near:
                shares = (np.abs(np.array(near) - picture) > _LEVELS).any(axis=3).mean(axis=(1, 2))
                is_missing.append(shares.min() > _PIXEL_SHARE)
    if not is_missing:
        return Comparison.UNKNOWN
    return Comparison.OTHER if sum(is_missing) >= min(_PICTURES, len(is_missing) / 2) else Comparison.SAME


def _pictures(recording: Recording, span: Span, rate: float | None) -> dict[float, np.ndarray]:
    """A file's pictures in a span by their times, small and less their mean brightness."""
    pictures = {}
    frames = frames_between(recording.path, span[0] - recording.start, span[1] - recording.start, rate)
    with suppress(BadFile):  # damage is named when the file is read
        for frame in frames:
            pixels = frame.resized(*_SIZE).astype(np.int16)
            pictures[recording.start + frame.time] = pixels - np.int16(pixels.mean())
    return pictures
