"""The model that links tracklets, and the Kalman filters against the textbook's matrices."""

import numpy as np

from seewhy.people.tracking import kalman
from seewhy.people.tracking.linking import LONGEST_GAP, WEIGHTS, link, link_features, link_odds
from seewhy.people.tracking.tracklets import Row, Tracklet


def walking(track, start, speed=50, origin=0):
    """A second of a person who is 100 px tall, and was at `origin` at time 0."""
    times = start + np.arange(6) / 5
    rows = [Row(time, origin + speed * time, 200, 100, 40, 0.9, 0.1, 0, 0, 0) for time in times]
    return Tracklet(track, "person", rows)


def test_every_feature_has_a_weight_and_a_value_for_each_pair():
    ends = [walking(track, 0).end() for track in range(2)]
    starts = [walking(track, 2).start() for track in range(3)]
    features = link_features(ends, starts)
    assert {name: values.shape for name, values in features.items()} == dict.fromkeys(WEIGHTS, (2, 3))


def test_a_walk_is_continued_along_its_line_and_only_soon_after():
    starts = [walking(1, 1.5), walking(2, 1.5, origin=300), walking(3, 1.5 + LONGEST_GAP), walking(4, -1)]
    ((on_line, far_off, too_late, too_early),) = link_odds([walking(0, 0).end()], [x.start() for x in starts])
    assert on_line > 0 > far_off
    assert too_late == too_early == -np.inf


def test_two_tracks_that_changed_people_at_a_meeting_are_changed_back():
    rightwards = [walking(0, 0), walking(1, 1.2)]
    leftwards = [walking(1, 0, speed=-50, origin=110), walking(0, 1.2, speed=-50, origin=110)]
    assert link([rightwards[0], leftwards[0], leftwards[1], rightwards[1]]) == [rightwards, leftwards]


def test_the_filters_agree_with_the_matrix_form():
    dt = 0.2
    height = 100.0
    filters = kalman.BoxFilters()
    filters.append(np.array([0, 0, height, 40]), "person")
    measurement, process, first_velocity = np.square(kalman._PERSON)[:, 0] * height**2
    state = np.zeros(2)
    covariance = np.diag([measurement, first_velocity])
    motion = np.array([[1, dt], [0, 1]])
    drift = process * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
    for x in (9, 22, 28, 41):
        filters.predict(dt)
        filters.correct(np.array([0]), np.array([[x, 0, height, 40]]), np.ones(1))
        state = motion @ state
        covariance = motion @ covariance @ motion.T + drift
        gain = covariance[:, 0] / (covariance[0, 0] + measurement)
        state = state + gain * (x - state[0])
        covariance = covariance - np.outer(gain, covariance[0])
        np.testing.assert_allclose([filters.boxes[0, 0], filters.velocities[0, 0]], state)
