"""From a tracker's frames and gaps to batches of visits."""

import numpy as np
import pytest
from walkers import SIZE, box

from seewhy import Detections, Tracker
from seewhy.logbook.counts import seconds_in_periods
from seewhy.logbook.visits import VisitBuilder
from seewhy.media.live import Outage
from seewhy.people.events.rule import Ending
from seewhy.people.frames import DetectedFrame


def standing(first, last):
    """The frames from one second to another, ten a second, with one person who keeps still."""
    found = Detections([box(100)], [0.9])
    return [DetectedFrame("camera", n, n / 10, found, size=SIZE) for n in range(10 * first, 10 * last)]


def batches(frames):
    return list(VisitBuilder(60).batches(Tracker().follow(frames, hindsight=False), lambda _: 1000))


@pytest.mark.parametrize(
    ("stall", "endings"),
    [
        (3, [{1: Ending.OPEN}, {1: Ending.CUT_SHORT}]),
        (8, [{1: Ending.OPEN}, {1: Ending.CUT_SHORT}, {2: Ending.CUT_SHORT}]),
    ],
)
def test_a_visit_outlasts_a_stall_as_long_as_its_track_does_and_the_stall_is_not_watched(stall, endings):
    outages = [Outage(1.9, seconds, "stalled") for seconds in range(2, stall)]
    made = batches([*standing(0, 2), *outages, *standing(2 + stall, 4 + stall)])
    assert [{track: update.ending for track, update in batch.visits.items()} for batch in made] == endings
    assert sum(batch.end - batch.start for batch in made) == pytest.approx(3.8)


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_the_time_over_which_the_clock_jumps_is_not_watched(jump):
    tracked = Tracker().follow(standing(0, 4), hindsight=False)
    made = VisitBuilder(60).batches(tracked, lambda frame: 9000 + (jump if frame.seconds >= 2 else 0))
    spans = [(batch.start, batch.end) for batch in made]
    assert spans == [pytest.approx((9000, 9001.9)), pytest.approx((9002 + jump, 9003.9 + jump))]


def test_someone_who_keeps_still_is_stored_twice_a_second_and_to_their_last_frame():
    (batch,) = batches(standing(0, 3))
    times = [step.time - 1000 for step in batch.visits[1].steps]
    assert times == pytest.approx([0, 0.5, 1, 1.5, 2, 2.5, 2.9])


def test_seconds_in_periods_agrees_with_clipping_each_span():
    random = np.random.default_rng(0)
    spans = 1.8e9 + np.sort(random.uniform(-50, 150, (40, 2)))
    edges = 1.8e9 + np.array([0, 7, 7.5, 60, 100])
    expected = sum(np.diff(edges.clip(start, end)) for start, end in spans)
    assert seconds_in_periods(spans, edges) == pytest.approx(expected)
