"""People whose boxes begin or end behind someone else."""

import pytest
from walkers import BLUE, RED, box, write_walkers

from seewhy import PeopleDetector
from seewhy.people.tracking import identities

LINE = "160,160 160,0"


def track(folder, frames, unseen):
    video, saved = write_walkers(folder, frames, unseen)
    return list(PeopleDetector.load().track(video, detections=saved, lines=LINE))


def crossings(results):
    return sum(len(result.events) for result in results)


def pair(apart):
    """Two who walk abreast, and cross the line in frame 30."""
    return [[(RED, box(40 + 4 * n + apart, feet=112)), (BLUE, box(40 + 4 * n))] for n in range(65)]


@pytest.mark.parametrize("seen", [range(20), range(40, 65)], ids=["after", "before"])
def test_someone_who_walks_behind_another_crosses_with_them(tmp_path, seen):
    results = track(tmp_path, pair(apart=10), lambda frame, colour: colour == RED and frame not in seen)
    assert crossings(results) == 2
    assert len(results[30].detections) == 2


def test_someone_whom_nobody_hides_ends_with_their_last_box(tmp_path):
    results = track(tmp_path, pair(apart=30), lambda frame, colour: colour == RED and frame >= 20)
    assert crossings(results) == 1
    assert len(results[21].detections) == 1


def test_nobody_is_carried_on_for_longer_than_two_seconds(tmp_path):
    results = track(tmp_path, pair(apart=10), lambda frame, colour: colour == RED and frame >= 20)
    assert [len(results[frame].detections) for frame in (38, 41)] == [2, 1]


def test_a_track_is_not_hidden_by_the_one_that_takes_it_over(tmp_path, monkeypatch):
    """One walker whose track breaks, and whose pieces are not linked, is still one crossing."""
    monkeypatch.setattr(identities, "link", lambda tracklets: [[each] for each in tracklets])
    frames = [[(RED, box(40 + 4 * n))] for n in range(65)]
    results = track(tmp_path, frames, lambda frame, _: 20 <= frame < 25)
    assert {number for result in results for number in result.detections.tracker_id.tolist()} == {1, 2}
    assert crossings(results) == 1


def test_the_end_of_a_batch_of_hindsight_does_not_cut_a_hidden_end(tmp_path, monkeypatch):
    frames = pair(apart=10) + [[]] * 100

    def unseen(frame, colour):
        return colour == RED and frame >= 20

    whole = track(tmp_path, frames, unseen)
    monkeypatch.setattr(identities, "_BATCH_SECONDS", 14.5)
    batched = track(tmp_path, frames, unseen)
    assert [len(each.detections) for each in batched] == [len(each.detections) for each in whole]
    assert [each.events for each in batched] == [each.events for each in whole]
