"""From time stamps, which may be missing, jump or be absurd, to one timeline that runs forward from 0."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import TypeVar

from seewhy.runtime.errors import BadFile, SeewhyError

T = TypeVar("T")

#: Frames a second. A video that claims more has stamps that count frames or ticks, and not time.
HIGHEST_RATE = 300
#: Frames a second. It only bridges single steps, in video that has a clock but states no rate.
COMMON_RATE = 25
#: The `rate` for a reader that wants pictures and not times, so that no clock is refused.
ANY_RATE = 1.0
#: A live source that is silent for so long has stalled, unless it has sent frames ahead.
STALL_SECONDS = 1.5
#: A step forward of over this many seconds may be a jump.
JUMP_SECONDS = 1.0

_JITTER_SECONDS = 0.25  # a longer step back is the start of another recording
_JUMP_STEPS = 4  # a jump is also over this many usual steps
_STRAY_FRAMES = 8  # stamps that leave the timeline for no more frames than this are mistakes
_RECENT_STEPS = 9  # their median is the usual step
_PROBE_SECONDS = 1.0  # the first frames of a connection may have waited so long, while FFmpeg studied them
_DOUBT_SECONDS = 0.5  # for which a source that is behind is watched, to see whether it catches up
_CATCHING_UP = 0.2  # the seconds that it must then gain in each second


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < math.inf:
        raise SeewhyError(f"the rate is {rate}; it must be a number of frames a second, above 0")


def no_rate(name: str | Path) -> BadFile:
    return BadFile(name, "has no usable time stamps or rate; give its frames a second with --rate FPS")


def check_pace(name: str | Path, steps: int, seconds: float) -> None:
    """Refuse stamps that put so many steps from frame to frame in so few seconds."""
    if steps > max(HIGHEST_RATE * seconds, 1):
        cause = f"has time stamps that put {steps + 1} frames in {seconds:.3f} s"
        raise BadFile(name, f"{cause}; give its true frames a second with --rate FPS")


class Pace:
    """Applies `check_pace` to each stretch of a video as it is read."""

    def __init__(self, name: str | Path) -> None:
        self._name = name
        self._times = deque[float](maxlen=HIGHEST_RATE + 1)

    def add(self, time: float) -> None:
        self._times.append(time)
        if len(self._times) == self._times.maxlen:
            self.check()

    def check(self) -> None:
        if self._times:
            check_pace(self._name, len(self._times) - 1, self._times[-1] - self._times[0])


def recorded_times(
    stamped: Iterable[tuple[float | None, T]], rate: float, name: str | Path, origin: float | None = None
) -> Iterator[tuple[float, T]]:
    """Each frame's seconds since the stamp `origin`, or since the first frame.

    Where stamps lack or jump back, `rate` fills in. A jump forward that lasts is a gap in the recording.
    """
    frames = iter(stamped)
    ahead = deque[tuple[float | None, T]]()
    pace = Pace(name)
    usual = 1 / rate
    time = -usual
    while entry := ahead.popleft() if ahead else next(frames, None):
        stamp, frame = entry
        if stamp is not None and origin is not None and _is_jump(stamp - origin - time, usual):
            ahead += islice(frames, _STRAY_FRAMES - len(ahead))
            if _comes_back(stamp, [later for later, _ in ahead], origin + time + usual, usual):
                stamp = None
        if stamp is not None and origin is not None and stamp - origin > time - _JITTER_SECONDS:
            time = max(time, stamp - origin)
        else:
            time += usual
            origin = origin if stamp is None else stamp - time
        pace.add(time)
        yield time, frame
    pace.check()


def _is_jump(step: float, usual: float) -> bool:
    return not -_JITTER_SECONDS < step <= max(JUMP_SECONDS, _JUMP_STEPS * usual)


def _comes_back(stamp: float, following: list[float | None], expected: float, usual: float) -> bool:
    """Whether a later stamp undoes the jump from `expected` to `stamp`."""
    tolerance = min(_JITTER_SECONDS + usual, abs(stamp - expected) / 2)
    for steps, later in enumerate(following, 1):
        is_towards = later is not None and (later < stamp) == (stamp > expected)
        if is_towards and abs((later or 0) - expected - steps * usual) < tolerance:
            return True
    return False


class LiveClock:
    """A live source's time: its stamps while they keep step with our own clock, and else that clock.

    A pipe may hold a recording, which comes at any speed. So its stamps are held to our clock only after a
    stall or a jump, and only if it has been coming at about the speed at which it plays.
    """

    def __init__(self, is_pipe: bool) -> None:
        self.time = 0.0
        self._is_pipe = is_pipe
        self._first_arrival: float | None = None
        self._arrival = 0.0
        self._lag = 0.0  # how far `time` has fallen behind our clock
        self._gained = 0.0  # how far it has run ahead since the connection began
        self._doubt: tuple[float, float] | None = None  # the arrival since which it is watched, and its lag
        self.restart(COMMON_RATE, 0)

    def restart(self, rate: float, most_lead: float) -> None:
        """Begin a connection, whose frames may come up to `most_lead` seconds before their time."""
        self._stamp: float | None = None
        # The next first frame will have waited as the last one did, or each connection would add to the time.
        self._lag = self._lag - min(self._gained, _PROBE_SECONDS)
        self._gained = 0
        self._steps = deque([1 / rate], _RECENT_STEPS)
        self._most_lead = most_lead
        self._in_hand = 0.0  # the seconds of video that came in the latest burst

    @property
    def is_behind(self) -> bool:
        """Whether `time` is in doubt: the source has yet to show whether it catches up with a stall."""
        return self._doubt is not None

    @property
    def allowed_silence(self) -> float:
        return STALL_SECONDS + 2 * max(self._in_hand, median(self._steps))

    def advance(self, stamp: float | None, arrival: float) -> None:
        """Go on to a frame that came at `arrival`, by our clock."""
        if self._first_arrival is None:
            self._first_arrival = arrival
            self._arrival = arrival
            self._stamp = stamp
            return
        is_live = not self._is_pipe or self._arrival - self._first_arrival >= self.time / 2 > 0
        gap = arrival - self._arrival
        self._arrival = arrival
        behind = self._lag + gap if is_live else 0
        step = self._step(stamp, gap, behind, is_live)
        self.time += step
        self._in_hand = max(self._in_hand - 2 * gap, 0) + min(step, median(self._steps))
        may_lag = not self._is_pipe or gap > STALL_SECONDS or self.is_behind
        self._lag = max(behind - step, -self._most_lead) if may_lag else 0
        self._gained += self._lag - (behind - step)
        self._settle_lag()

    def _step(self, stamp: float | None, gap: float, behind: float, is_live: bool) -> float:
        before, self._stamp, usual = self._stamp, stamp, median(self._steps)
        if stamp is None:
            self._steps.append(gap if is_live else usual)
            return max(behind, 0) if is_live else usual
        if before is None:
            return max(behind, usual)
        self._steps.append(step := stamp - before)
        if usual < 1 / HIGHEST_RATE and not self._is_pipe:
            return max(behind, 0)
        if _is_jump(step, usual) and (step < 0 or (is_live and step > behind + JUMP_SECONDS)):
            return max(behind, usual)
        self._stamp = max(stamp, before)
        return max(step, 0)

    def _settle_lag(self) -> None:
        """Frames that were held up catch up. Stamps that stood still, or that run slow, do not."""
        since, lag_then = self._doubt or (self._arrival, self._lag)
        if self._lag <= JUMP_SECONDS:
            self._doubt = None
        elif self._arrival - since < _DOUBT_SECONDS:
            self._doubt = since, lag_then
        elif lag_then - self._lag > _CATCHING_UP * (self._arrival - since):
            self._doubt = self._arrival, self._lag
        else:
            self.time = self.time + self._lag
            self._lag = 0
            self._doubt = None
