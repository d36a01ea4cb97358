"""Turning a live stream's own time into the time of day, also when the computer's clock is set."""

from collections.abc import Iterable, Iterator

from seewhy.people.frames import Gap, Tracked, TrackedFrame

#: A stream's own time may stray from the clock by this many seconds before it is set again.
_SLACK_SECONDS = 2
#: For the sake of visits that go on, it may stray by this many. It may stray further for as many seconds.
_PATIENCE_SECONDS = 60


class StreamClock:
    """Gives the time of day without the jitter with which frames arrive.

    It follows the computer's clock only between visits, so that no stay grows or shrinks with it.
    """

    def __init__(self) -> None:
        self._origin: float | None = None
        self._tracks: set[int] = set()  # those that are not over, also while they are hidden
        self._right_at = 0.0  # the stream's time when the clock was last about right

    def origin(self, _frame: TrackedFrame) -> float:
        """The time of day at the stream's 0, for the frame that `following` has just given."""
        assert self._origin is not None
        return self._origin

    def following(self, results: Iterable[Tracked]) -> Iterator[Tracked]:
        """Yield the results, and a gap that ends all visits where the clock can wait no longer for them."""
        for result in results:
            if isinstance(result, TrackedFrame):
                yield from self._follow(result)
                self._tracks = (self._tracks | set(result.ids)) - set(result.gone)
            elif result.ends_tracks:
                self._tracks.clear()
            yield result

    def _follow(self, frame: TrackedFrame) -> Iterator[Gap]:
        assert frame.wall_time is not None
        origin = frame.wall_time - frame.seconds
        if self._origin is None:
            self._origin = origin
        error = abs(origin - self._origin)
        if error <= _PATIENCE_SECONDS:
            self._right_at = frame.seconds
        elif self._tracks and frame.seconds > self._right_at + _PATIENCE_SECONDS:
            self._tracks.clear()
            yield Gap(ends_tracks=True, events=(), occupancy={})
        if error > _SLACK_SECONDS and not self._tracks:
            self._origin = origin
