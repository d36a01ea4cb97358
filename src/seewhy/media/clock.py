"""A recording's clock: from time stamps that may be missing, jump or be absurd, to times that rise from 0."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from seewhy.runtime.errors import BadFile, SeewhyError

T = TypeVar("T")

#: Frames a second. A video that claims more has stamps that count frames or ticks, and not time.
HIGHEST_RATE = 300
#: Frames a second that are assumed for a video that states no rate, to time a frame whose stamp is unusable.
COMMON_RATE = 25
#: A dummy `rate` for a caller that needs no times. It replaces the video's stamps, so none can be refused.
ANY_RATE = 1.0
#: A step forward is a jump if it is longer than this many seconds, and longer than `_JUMP_STEPS` usual steps.
JUMP_SECONDS = 1.0
_JUMP_STEPS = 4

#: A step back of up to this many seconds is jitter. A longer one is the start of another recording.
_JITTER_SECONDS = 0.25
#: Stamps that leave the timeline and return to it within this many frames are outliers.
_OUTLIER_FRAMES = 8


def check_rate(rate: float | None) -> None:
    """Refuse a frame rate from the user that is not a positive, finite number."""
    if rate is not None and not 0 < rate < math.inf:
        raise SeewhyError(f"the rate is {rate}; it must be a number of frames a second, above 0")


def no_rate_error(name: str | Path) -> BadFile:
    """Return the error for a video that has neither time stamps nor a frame rate."""
    return BadFile(name, "has no usable time stamps or rate; give its frames a second with --rate FPS")


def check_stamps(name: str | Path, steps: int, seconds: float) -> None:
    """Refuse time stamps that put `steps` frame intervals into `seconds`, if that exceeds `HIGHEST_RATE`."""
    if steps > max(HIGHEST_RATE * seconds, 1):
        cause = f"has time stamps that put {steps + 1} frames in {seconds:.3f} s"
        raise BadFile(name, f"{cause}; give its true frames a second with --rate FPS")


class RateGuard:
    """Applies `check_stamps` to a sliding window of a video's frames, as they are read."""

    def __init__(self, name: str | Path) -> None:
        self._name = name
        self._times = deque[float](maxlen=HIGHEST_RATE + 1)

    def add(self, time: float) -> None:
        """Note the next frame's time in seconds, and check the window if it is full."""
        self._times.append(time)
        if len(self._times) == self._times.maxlen:
            self.check()

    def check(self) -> None:
        """Check the window however full it is, as is needed at the end of a short video."""
        if self._times:
            check_stamps(self._name, len(self._times) - 1, self._times[-1] - self._times[0])


def recorded_times(
    stamped: Iterable[tuple[float | None, T]], rate: float, name: str | Path, origin: float | None = None
) -> Iterator[tuple[float, T]]:
    """Turn pairs (stamp, frame) into pairs (time, frame), in seconds since `origin` or the first frame.

    Where stamps are missing or jump back, time goes on by `1 / rate`. A jump forward that lasts is kept, as a
    gap in the recording. `origin` is the stamp of time 0, and `name` is the video's name for errors.
    """
    frames = iter(stamped)
    lookahead = deque[tuple[float | None, T]]()
    guard = RateGuard(name)
    usual_step = 1 / rate
    time = -usual_step
    while True:
        entry = lookahead.popleft() if lookahead else next(frames, None)
        if entry is None:
            break
        stamp, frame = entry
        if stamp is not None and origin is not None and is_jump(stamp - origin - time, usual_step):
            lookahead.extend(islice(frames, _OUTLIER_FRAMES - len(lookahead)))
            later_stamps = [later for later, _ in lookahead]
            if _is_outlier(stamp, later_stamps, origin + time + usual_step, usual_step):
                stamp = None
        if stamp is None:
            time += usual_step
        elif origin is not None and stamp - origin > time - _JITTER_SECONDS:
            time = max(time, stamp - origin)
        else:  # the first stamp, or the first of another recording
            time += usual_step
            origin = stamp - time
        guard.add(time)
        yield time, frame
    guard.check()


def is_jump(step: float, usual_step: float) -> bool:
    """Return whether a step from one stamp to the next, in seconds, goes too far back or too far forward."""
    return not -_JITTER_SECONDS < step <= max(JUMP_SECONDS, _JUMP_STEPS * usual_step)


def _is_outlier(stamp: float, later_stamps: list[float | None], expected: float, usual_step: float) -> bool:
    """Return whether one of the later stamps undoes the jump from `expected` to `stamp`."""
    tolerance = min(_JITTER_SECONDS + usual_step, abs(stamp - expected) / 2)
    jumped_forward = stamp > expected
    for steps, later in enumerate(later_stamps, 1):
        if later is None:
            continue
        reverses_jump = later < stamp if jumped_forward else later >= stamp
        if reverses_jump and abs(later - expected - steps * usual_step) < tolerance:
            return True
    return False
