import numpy as np
import pytest
from matplotlib.axes import Axes

from seewhy.boxes.detections import Detections
from seewhy.people.frames import DetectedFrame
from seewhy.people.outputs.base import feed
from seewhy.people.outputs.counts import CountsPlot, CountsTable


def result(time, people, file="a.mp4"):
    return DetectedFrame(file, 0, time, Detections(np.zeros((people, 4)), np.ones(people)), size=(64, 48))


def test_intervals_hold_the_frames_that_begin_in_them(tmp_path):
    table = CountsTable(tmp_path / "counts.csv", 0.1, is_live=False, has_clock=False)
    feed([table], [result(0.2, 1), result(0.29, 4), result(0.3, 2), result(0.3, 7, "b.mp4")])
    rows = (tmp_path / "counts.csv").read_text().splitlines()
    assert rows[1:] == ["a.mp4,0.2,all,2,2.5,4", "a.mp4,0.3,all,1,2.0,2", "b.mp4,0.3,all,1,7.0,7"]


def test_a_long_plot_has_few_steps_and_keeps_its_peak_and_mean(tmp_path, monkeypatch):
    drawn = []
    stairs = Axes.stairs
    monkeypatch.setattr(Axes, "stairs", lambda axes, *a, **k: drawn.append(a) or stairs(axes, *a, **k))
    frames = (result(second, 9 if second == 3600 else second % 2) for second in range(7200))
    feed([CountsPlot(tmp_path / "plot.svg", 1)], frames)
    (most, minutes), (mean, _) = drawn
    assert len(most) <= 2000
    assert (most.max(), minutes[most.argmax()], minutes[-1]) == pytest.approx((9, 60, 120), abs=0.1)
    assert np.average(mean, weights=np.diff(minutes)) == pytest.approx(3609 / 7200)
