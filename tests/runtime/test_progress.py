import pytest

from seewhy.runtime.progress import Pace, phase, progress, watching


def test_a_slow_start_does_not_count_towards_the_time_left():
    pace = Pace()
    pace.note(0, 0)
    told = []
    for done in range(1, 100):  # loading takes 40 s, and then each of 400 items takes half a second
        pace.note(done, 40 + done / 2)
        told.append((pace.seconds_left(400), (400 - done) / 2))
    assert told[0][0] is None
    assert told[-1][0] is not None
    assert all(seconds is None or seconds == pytest.approx(truth) for seconds, truth in told)


def test_the_time_left_follows_a_change_of_pace():
    pace = Pace()
    for done in range(100):  # from the cache
        pace.note(done, done / 100)
    for done in range(100, 120):
        pace.note(done, done - 99)
    assert pace.seconds_left(200) == pytest.approx(81)


def test_a_phase_names_its_loops_and_shows_no_bar_between_them():
    told = []
    with watching(lambda *step: told.append(step)):
        with phase("step 1"):
            list(progress("ab", "reading"))
        list(progress("a", "writing"))
    within = [("step 1, reading", 0, 2), ("step 1, reading", 1, 2)]
    assert told == [("step 1", 0, None), *within, ("step 1", 0, None), ("writing", 0, 1)]
