"""Where footage breaks off and begins again, going by the times of its frames alone."""

#: Footage breaks off where no frame comes for this many seconds, which no track would outlast.
_LONGEST_PAUSE = 6
#: It stalls where no frame comes for this many.
_STALL = 2
#: In a time lapse, either takes this many times the last pause as well.
_BREAK_PAUSES = 3
#: The opening lasts this many seconds. Whoever is in view then counts without having moved.
_OPENING_SECONDS = 1


class Timeline:
    """Follows the times of one video's frames, in seconds."""

    def __init__(self) -> None:
        self._start = 0.0  # of the unbroken footage
        self._latest: float | None = None
        self._pause = 0.0  # between the last two frames

    def breaks_before(self, time: float) -> bool:
        """Whether the footage has broken off if no frame has come between the latest and `time`."""
        return self._pauses_before(time, _LONGEST_PAUSE)

    def stalls_before(self, time: float) -> bool:
        """Whether so much is missing between the latest frame and `time` that someone may have passed."""
        return self._pauses_before(time, _STALL)

    def begin_at(self, time: float) -> None:
        """Take the frame at `time` for a first one, however soon it comes."""
        self._start = time

    def add(self, time: float) -> None:
        """Take note of the next frame."""
        if self._latest is None or self.stalls_before(time):
            self.begin_at(time)
        if self._latest is not None:
            self._pause = time - self._latest
        self._latest = time

    @property
    def is_opening(self) -> bool:
        """Whether the latest frame is among the first since the footage began, or began again."""
        return self._latest is None or self._latest <= self._start + _OPENING_SECONDS

    def _pauses_before(self, time: float, seconds: float) -> bool:
        if self._latest is None:
            return False
        return time - self._latest > max(seconds, _BREAK_PAUSES * self._pause)
