"""Choosing frames by time."""

import numpy as np
import pytest
from clips import number_of, write_seq, write_video

from seewhy.media.frames import Frame
from seewhy.media.sampling import Pacer, frame_at, frames_between, subsample
from seewhy.media.scenes import scene_frames
from seewhy.media.video import read_frames

TIMES = [0, 0.4, 0.9, 1.3, 2.1, 2.4, 5.5, 6.0]


@pytest.mark.parametrize(
    ("make_pacer", "taken"), [(Pacer.one_per, [0, 1.3, 2.1, 5.5, 6.0]), (Pacer.spaced, [0, 1.3, 2.4, 5.5])]
)
def test_a_pacer_takes_frames_on_a_grid_or_at_a_distance(make_pacer, taken):
    frames = [Frame(index, time, None) for index, time in enumerate(TIMES)]
    assert [frame.time for frame in make_pacer(1).select(frames)] == taken


def test_a_subsample_takes_the_smallest_stride_that_fits():
    assert list(subsample(range(10), 4)) == [0, 3, 6, 9]
    assert subsample([1, 2], 2) == [1, 2]
    assert subsample([], 3) == []


RECORDINGS = {
    "steady.mp4": lambda path: write_video(path, 120, rate=10),
    "steady.seq": lambda path: write_seq(path, 120, rate=10),
    "gap.mkv": lambda path: write_video(path, 120, times=[n / 10 + 20 * (n >= 50) for n in range(120)]),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_frames_between_two_times_are_those_of_a_whole_read(tmp_path, name):
    path = RECORDINGS[name](tmp_path / name)
    whole = [(frame.index, frame.time) for frame in read_frames(path)]
    for start, end in [(0, 0.5), (7, 8), (11.5, np.inf), (15, 26), (30, 31), (99, 100)]:
        found = [(frame.index, frame.time) for frame in frames_between(path, start, end)]
        assert found == [(index, time) for index, time in whole if start <= time < end]


def test_the_frame_at_a_time_is_the_first_from_then_on_or_else_the_last(tmp_path):
    path = write_video(tmp_path / "clip.mp4", 40, rate=10)
    assert [number_of(frame_at(path, seconds).pixels) for seconds in (0, 1.25, 3, 60)] == [0, 13, 30, 39]
    for frame in scene_frames(path):
        assert number_of(frame_at(path, frame.time).pixels) == number_of(frame.pixels)
