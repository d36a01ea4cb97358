"""When a run of `people track` writes its report, and which boxes get a portrait."""

from dataclasses import replace

from walkers import SIZE, box, picture

from seewhy import Detections, Tracker
from seewhy.logbook.summary import RunSummary
from seewhy.media.frames import Frame
from seewhy.media.live import Outage
from seewhy.people.frames import DetectedFrame, Gap

EMPTY = picture([])


def frame(second, corners):
    found = Detections([corners], [0.9])
    return DetectedFrame("camera", second, second, found, size=SIZE, picture=Frame(second, second, EMPTY))


def summarise(frames, write_report):
    summary = RunSummary(0.5, write_report)
    for result in Tracker().follow(frames, hindsight=False):
        if isinstance(result, Gap):
            summary.add_gap(result)
        else:
            summary.add_frame(result)
    return summary


def test_a_live_report_is_written_every_minute_though_the_camera_stalls_more_often():
    frames = []
    for second in range(130):
        frames.append(replace(frame(second, box(100)), wall_time=1.8e9 + second))
        if second % 40 == 39:
            frames.append(Outage(second, 0.5, "stalled"))
    written = []
    summarise(frames, lambda summary: written.append((summary.seconds, summary.totals().who_came)))
    assert written == [(60, "1 person"), (120, "1 person")]


def test_a_box_far_larger_than_the_picture_is_counted_without_a_portrait():
    summary = summarise([frame(second, [0, 0, 40_000, 90_000]) for second in range(5)], lambda _: None)
    with summary.store.reading() as tables:
        assert (tables.visits.count(), len(tables.portraits.all())) == (1, 0)
