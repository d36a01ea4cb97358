"""A live camera's visits while the computer's clock is set."""

import pytest
from walkers import box

from seewhy.boxes.detections import Detections
from seewhy.logbook.stream_clock import StreamClock
from seewhy.logbook.visits import VisitBuilder
from seewhy.people.frames import DetectedFrame
from seewhy.people.tracking.tracker import Tracker

NOON = 1_772_452_800


def watch(seconds, is_seen, jump):
    """The batches of a stream of five frames a second. The clock jumps after 5 s."""

    def frames():
        for index in range(5 * seconds):
            time = index / 5
            found = Detections([box(40 + 4 * min(index, 50))], [0.9]) if is_seen(time) else Detections.empty()
            wall_time = NOON + time + (jump if time >= 5 else 0)
            yield DetectedFrame("door", index, time, found, size=(320, 240), wall_time=wall_time)

    clock = StreamClock()
    results = clock.following(Tracker().follow(frames(), hindsight=False))
    return list(VisitBuilder(0.5).batches(results, clock.origin))


def stays(batches):
    """The first and the last time of each visit, in seconds after noon."""
    visits = [[]]
    for batch in batches:
        for update in batch.visits.values():
            visits[-1] += [step.time - NOON for step in update.steps]
            if update.ending.name != "OPEN":
                visits.append([])
    return [(times[0], times[-1]) for times in visits if times]


@pytest.mark.parametrize("jump", [3600, -3600, 20])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_stay_keeps_its_length_and_the_clock_is_followed_after_it(jump, is_hidden):
    batches = watch(30, lambda time: time <= 8 and not (is_hidden and 4.7 < time < 5.3), jump)
    assert stays(batches) == [pytest.approx((0, 8), abs=1)]
    assert batches[-1].end - NOON == pytest.approx(30 + jump, abs=0.5)
    assert sum(batch.end - batch.start for batch in batches) == pytest.approx(30, abs=1)


def test_someone_who_never_leaves_holds_the_clock_for_a_minute_only():
    batches = watch(80, lambda _: True, 3600)
    assert stays(batches) == [pytest.approx((0, 65), abs=1), pytest.approx((3665, 3680), abs=1)]
