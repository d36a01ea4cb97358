"""Which frames of footage a teacher is asked about."""

import numpy as np
from clips import write_video
from walkers import RED, box, picture

from seewhy.people.camera import reading
from seewhy.people.camera.samples import no_candidates


def shows_walker(sample):
    return bool((np.abs(np.asarray(sample.picture, int) - RED) < 30).all(axis=2).any())


def test_a_rare_visitor_is_among_the_frames_that_are_chosen_by_movement(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_SAMPLES", 2)
    walk = [picture([(RED, box(x))]) for x in range(20, 300, 14)]
    video = write_video(tmp_path / "a.mp4", [picture([])] * 20 + walk + [picture([])] * 60)

    even = reading.sample_footage(no_candidates, video, 0)
    lively = reading.sample_footage(no_candidates, video, 0, prefers_movement=True)
    assert [shows_walker(sample) for sample in even] == [False, False]
    assert [shows_walker(sample) for sample in lively] == [True, False]
    assert lively[1].time >= 5
