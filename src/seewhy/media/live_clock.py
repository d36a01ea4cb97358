"""A live source's clock: its time stamps, kept in step with the wall clock across stalls and outages."""

from collections import deque
from statistics import median
from typing import NamedTuple

from seewhy.media.clock import COMMON_RATE, HIGHEST_RATE, JUMP_SECONDS, is_jump

#: A source that is silent for this many seconds has stalled, unless it has sent frames ahead.
_STALL_SECONDS = 1.5
#: The usual step from frame to frame is the median of this many recent ones.
_RECENT_STEPS = 9
#: The first frames of a connection may have waited this many seconds, while FFmpeg probed the stream.
_PROBE_SECONDS = 1.0
#: A source that lags is given this many seconds to show that it is catching up.
_GRACE_SECONDS = 0.5
#: It is catching up if its lag shrinks by this many seconds in each second.
_CATCH_UP_RATE = 0.2


class _GracePeriod(NamedTuple):
    """The start of a period in which a lagging source may catch up."""

    start: float  #: by the wall clock, in seconds
    lag: float  #: in seconds, at that moment


class LiveClock:
    """Keeps `time`, the seconds from a live source's first frame to its latest.

    Time follows the stamps while they keep step with the wall clock, and otherwise follows the wall clock.
    A pipe may hold a recording, which comes at any speed. So its stamps are held to the wall clock only after
    a stall or a jump, and only if it has been coming at about the speed at which it plays.
    """

    def __init__(self, is_pipe: bool) -> None:
        self.time = 0.0
        self._is_pipe = is_pipe
        self._first_arrival: float | None = None
        self._arrival = 0.0  # of the latest frame
        self._lag = 0.0  # the seconds by which `time` is behind the wall clock
        # The seconds of lag that were written off in this connection, mostly for frames that came early.
        self._gained = 0.0
        self._grace_period: _GracePeriod | None = None
        self.restart(COMMON_RATE, 0)

    def restart(self, rate: float, max_lead: float) -> None:
        """Begin a connection, whose frames may come up to `max_lead` seconds before their time."""
        self._stamp: float | None = None
        self._is_first_frame = True  # of this connection
        # A connection's first frames arrive late, as FFmpeg probes them. Allow for the delay that the last
        # connection showed, or each reconnection would push `time` further ahead.
        self._lag -= min(self._gained, _PROBE_SECONDS)
        self._gained = 0
        self._steps = deque([1 / rate], _RECENT_STEPS)
        self._max_lead = max_lead
        self._buffered = 0.0  # the seconds of video that came in the latest burst

    @property
    def is_behind(self) -> bool:
        """Whether `time` is uncertain, since the source lags and has yet to show whether it catches up."""
        return self._grace_period is not None

    @property
    def allowed_silence(self) -> float:
        """The seconds without a frame after which the source counts as stalled."""
        return _STALL_SECONDS + 2 * max(self._buffered, median(self._steps))

    def advance(self, stamp: float | None, arrival: float) -> None:
        """Move `time` on to a frame with this `stamp`, which came at `arrival` by the wall clock."""
        if self._first_arrival is None:
            self._first_arrival = arrival
            self._arrival = arrival
            self._stamp = stamp
            self._is_first_frame = False
            return
        # A pipe counts as live if it has come at no more than twice the speed at which it plays.
        wall_elapsed = self._arrival - self._first_arrival
        is_real_time = not self._is_pipe or 0 < self.time / 2 <= wall_elapsed
        silence = arrival - self._arrival
        self._arrival = arrival
        wall_step = self._lag + silence if is_real_time else 0
        step = self._step(stamp, silence, wall_step, is_real_time)
        self._is_first_frame = False
        self.time += step
        # Each frame adds its duration, and a pause drains twice its length, so only a burst builds this up.
        self._buffered = max(self._buffered - 2 * silence, 0) + min(step, median(self._steps))

        lag = wall_step - step
        may_lag = not self._is_pipe or silence > _STALL_SECONDS or self.is_behind
        self._lag = max(lag, -self._max_lead) if may_lag else 0
        self._gained += self._lag - lag
        self._settle_lag()

    def _step(self, stamp: float | None, silence: float, wall_step: float, is_real_time: bool) -> float:
        """Return the seconds to add to `time`. `wall_step` is what would bring it up to the wall clock."""
        previous = self._stamp
        usual_step = median(self._steps)
        self._stamp = stamp
        if stamp is None:
            if not self._is_first_frame:  # or the silence is an outage, and tells nothing of the rate
                self._steps.append(silence if is_real_time else usual_step)
            return max(wall_step, 0) if is_real_time else usual_step
        if previous is None:
            return max(wall_step, usual_step)
        step = stamp - previous
        self._steps.append(step)
        if usual_step < 1 / HIGHEST_RATE and not self._is_pipe:  # the stamps do not measure time
            return max(wall_step, 0)
        outruns_wall_clock = is_real_time and step > wall_step + JUMP_SECONDS
        if is_jump(step, usual_step) and (step < 0 or outruns_wall_clock):
            return max(wall_step, usual_step)
        self._stamp = max(stamp, previous)
        return max(step, 0)

    def _settle_lag(self) -> None:
        """Add a lag to `time` if the source fails to catch up within the grace period.

        Frames that the network held up do catch up. Stamps that stood still, or that run slow, do not.
        """
        new_period = _GracePeriod(self._arrival, self._lag)
        period = self._grace_period or new_period
        elapsed = self._arrival - period.start
        is_catching_up = period.lag - self._lag > _CATCH_UP_RATE * elapsed
        if self._lag <= JUMP_SECONDS:
            self._grace_period = None
        elif elapsed < _GRACE_SECONDS:
            self._grace_period = period
        elif is_catching_up:
            self._grace_period = new_period
        else:
            self.time += self._lag
            self._lag = 0
            self._grace_period = None
