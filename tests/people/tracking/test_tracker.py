import gc
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from walkers import BLUE, GREEN, RED, SIZE, box, picture, write_walkers

from seewhy import Detections, PeopleDetector, SeewhyError, Tracker
from seewhy.logbook import summary
from seewhy.media.frames import Frame
from seewhy.media.live import Outage
from seewhy.people.frames import DetectedFrame
from seewhy.people.tracking import identities

both_ways = pytest.mark.parametrize("hindsight", [True, False])


@pytest.fixture
def track(tmp_path):
    def run(frames, unseen=lambda frame, colour: False, shifts=None, **options):
        video, saved = write_walkers(tmp_path, frames, unseen, shifts)
        return list(PeopleDetector.load().track(video, detections=saved, **options))

    return run


def ids(result):
    """From left to right."""
    return result.detections.tracker_id[result.detections.xyxy[:, 0].argsort()].tolist()


def everyone(results):
    return {person for result in results for person in ids(result)}


@both_ways
def test_someone_who_is_hidden_for_two_seconds_keeps_their_id(track, hindsight):
    frames = [[(RED, box(40 + 4 * n))] for n in range(60)]
    results = track(frames, lambda frame, _: 20 <= frame < 40, hindsight=hindsight)
    assert everyone(results) == {1}
    assert results[30].detections.xyxy.tolist() == ([pytest.approx(box(160), abs=1)] if hindsight else [])


def test_colours_tell_who_leaves_a_meeting(track):
    """Both turn back while one hides the other, so motion alone would swap them."""
    away = [*range(80, 0, -4), *[0] * 15, *range(4, 84, 4)]
    frames = [[(RED, box(160 - step)), (BLUE, box(160 + step))] for step in away]
    results = track(frames, lambda frame, colour: colour == RED and away[frame] < 10)
    assert ids(results[0]) == ids(results[-1])
    assert len(everyone(results)) == 2


@both_ways
def test_someone_else_who_comes_to_the_same_place_is_counted(track, hindsight):
    frames = [[(RED, box(100))]] * 20 + [[]] * 20 + [[(GREEN, box(100))]] * 20
    assert everyone(track(frames, hindsight=hindsight)) == {1, 2}


@both_ways
@pytest.mark.parametrize(
    "way_out",
    [[box(x) for x in range(250, 310, 4)], [box(160, feet) for feet in range(120, 60, -4)]],
    ids=["side", "top"],
)
def test_someone_who_leaves_by_an_edge_is_not_the_look_alike_who_comes_in_there(track, hindsight, way_out):
    frames = [[(RED, corners)] for corners in way_out]
    assert everyone(track([*frames, *[[]] * 20, *frames[::-1]], hindsight=hindsight)) == {1, 2}


@both_ways
def test_a_flicker_is_nobody(track, hindsight):
    frames = [[]] * 5 + [[(RED, box(100))]] * 2 + [[]] * 5
    assert everyone(track(frames, hindsight=hindsight)) == set()


@both_ways
@pytest.mark.parametrize(("first", "pace", "people"), [(20, 0, set()), (20, 2, {1}), (0, 0, {1})])
def test_a_doubtful_box_that_turns_up_without_moving_is_furniture(tmp_path, hindsight, first, pace, people):
    frames = [[(RED, box(100 + pace * n))] * (n >= first) for n in range(60)]
    video, saved = write_walkers(tmp_path, frames)
    lines = [json.loads(line) for line in saved.read_text().splitlines()]
    saved.write_text("".join(json.dumps(x | {"scores": [0.7] * len(x["boxes"])}) + "\n" for x in lines))
    assert everyone(PeopleDetector.load().track(video, detections=saved, hindsight=hindsight)) == people


@both_ways
def test_a_knock_to_the_camera_keeps_everyones_id(track, hindsight):
    """After the knock, the first of two look-alikes stands where the second did."""
    shifts = [0] * 15 + [48] * 15
    frames = [[(RED, box(100 + shift)), (RED, box(148 + shift))] for shift in shifts]
    results = track(frames, shifts=shifts, hindsight=hindsight)
    assert ids(results[14]) == ids(results[-1])
    assert sorted(results[15].detections.xyxy[:, 0]) == pytest.approx([136, 184], abs=1)


def test_ids_last_from_one_batch_of_hindsight_to_the_next(track, monkeypatch):
    frames = [[(RED, box(60)), *[(BLUE, box(120 + n % 100))] * (n % 200 < 100)] for n in range(320)]
    whole = track(frames, zones="0,0 1,0 1,1 0,1")
    monkeypatch.setattr(identities, "_BATCH_SECONDS", 15)
    batched = track(frames, zones="0,0 1,0 1,1 0,1")
    assert [(ids(each), each.events) for each in batched] == [(ids(each), each.events) for each in whole]
    assert len(everyone(batched)) == 3


def seen(*boxes, **more):
    return Detections(boxes, [0.9] * len(boxes), **more)


def run(tracker, frames):
    events = []
    for found in frames:
        tracks = tracker.update(found)
        events += tracker.events
    return tracks, events


def test_a_program_with_its_own_boxes_and_no_pictures_gets_ids_and_events():
    tracker = Tracker(
        10, zones={"door": [(100, 100), (200, 100), (200, 140), (100, 140)]}, lines="162,150 162,90"
    )
    tracks, events = run(tracker, [seen(box(42 + 5 * n), box(290 - 5 * n, 60)) for n in range(28)])
    assert dict(zip(tracks.tracker_id, tracks.xyxy[:, 3].round(), strict=True)) == {1: 120, 2: 60}
    assert [(each["id"], each["event"]) for each in events] == [(1, "enter"), (1, "cross")]
    assert tracker.occupancy == {"door": 1}
    assert [each["event"] for each in tracker.finish()] == ["leave"]
    assert tracker.counts == {("door", "enter"): 1, ("door", "leave"): 1, ("line 1", "in"): 1}


def test_update_gives_what_the_command_gives(track):
    frames = [[(RED, box(40 + 5 * n)), (BLUE, box(280 - 4 * n, 140))] for n in range(50)]
    results = track(frames, hindsight=False, lines="0.5,1 0.5,0", pixels=True)
    tracker = Tracker(10, lines="0.5,1 0.5,0")
    for people, result in zip(frames, results, strict=True):
        tracks = tracker.update(seen(*(corners for _, corners in people)), result.pixels)
        np.testing.assert_array_equal(tracks.xyxy, result.detections.xyxy)
        assert tracker.events == list(result.events)
    assert tracker.counts.total() == 2


@pytest.mark.slow
def test_supervisions_boxes_are_tracked_with_their_classes():
    frames = [seen(box(100 + 5 * n), class_name=["car"]).to_supervision() for n in range(20)]
    tracks, (event,) = run(Tracker(10, lines="150,150 150,50"), frames)
    assert (tracks.tracker_id.tolist(), tracks.class_name.tolist(), event["class"]) == ([1], ["car"], "car")


def test_a_track_keeps_one_class():
    tracker = Tracker(10)
    assert run(tracker, [seen(box(100 + n), class_name=["dog"]) for n in range(10)])[0].tracker_id == [1]
    tracks, _ = run(tracker, [seen(box(110 + n), class_name=["cat"]) for n in range(10)])
    assert (tracks.tracker_id.tolist(), tracks.class_name.tolist()) == ([2], ["cat"])


def test_what_update_cannot_know_is_asked_for():
    with pytest.raises(SeewhyError, match="need the picture's size"):
        Tracker(lines="0.5,1 0.5,0").update(seen())
    (tracker := Tracker()).update(seen(), time=5)
    with pytest.raises(SeewhyError, match="must rise"):
        tracker.update(seen(), time=4)


@pytest.mark.parametrize(
    ("line", "places"),
    [
        ("316,160 316,0", [box(x) for x in range(200, 309, 4)]),
        ("316,160 316,0", [box(x) for x in range(308, 200, -4)]),
        ("0,159 320,159", [box(100, feet) for feet in range(100, 157, 2)]),
    ],
    ids=["leaves", "comes", "leaves at the bottom"],
)
def test_a_line_at_the_edge_needs_the_size(line, places):
    frames = [seen()] * 10 + [seen(corners) for corners in [*places, *places[-1:] * 10]] + [seen()] * 20
    tracker = Tracker(10, lines=line, size=SIZE)
    run(tracker, frames)
    assert tracker.counts.total() == 1
    tracker = Tracker(10, lines=line)
    run(tracker, frames)
    with pytest.raises(SeewhyError, match=r"line 1: .* size=\(width, height\)"):
        tracker.finish()


def test_a_crossing_before_a_newcomer_has_an_id_is_counted():
    frames = [seen()] * 20 + [seen(box(140 + 12 * n)) for n in range(10)]
    _, events = run(Tracker(10, lines="150,150 150,50"), frames)
    assert [(each["direction"], each["frame"]) for each in events] == [("in", 21)]


@pytest.mark.parametrize(("last", "seconds"), [(308, 1.2), (200, 6.1)], ids=["at the edge", "hidden"])
def test_a_stay_ends_soon_after_its_person_has_left_the_picture(last, seconds):
    tracker = Tracker(10, zones="0,0.5 1,0.5 1,1 0,1", size=SIZE)
    run(tracker, [seen(box(x)) for x in np.linspace(100, last, 30)])
    waits = [run(tracker, [seen()]) and tracker.occupancy["zone 1"] for _ in range(80)]
    assert (sum(waits) + 1) / 10 == pytest.approx(seconds, abs=0.15)
    assert tracker.counts["zone 1", "leave"] == 1


def test_a_jump_in_time_ends_every_stay():
    tracker = Tracker(zones="0,0.5 1,0.5 1,1 0,1", size=SIZE)
    events = []
    for time in [*np.arange(20) / 10, *3600 + np.arange(20) / 10]:
        tracker.update(seen(box(100)), time=time)
        events += tracker.events
    stays = [(each["id"], each["seconds"]) for each in events + tracker.finish() if each["event"] == "leave"]
    assert stays == [(1, 1.9), (2, 1.9)]


def live_frames(frames):
    """Frames of a live source, each as its pixels and boxes."""
    for index, (pixels, boxes) in enumerate(frames):
        frame = Frame(index, index / 4, pixels)
        yield DetectedFrame("camera", index, frame.time, seen(*boxes), size=frame.size, picture=frame)


@pytest.mark.parametrize(("outage", "entries"), [(3, 1), (8, 2)])
def test_only_a_long_outage_closes_the_stays(outage, entries):
    before = list(live_frames([(picture([(RED, box(100))]), [box(100)])] * 8))
    gaps = [Outage(before[-1].time, seconds, "stalled") for seconds in range(2, outage)]
    after = [replace(each, time=each.time + 2 + outage) for each in before]
    tracker = Tracker(zones="0,0.5 1,0.5 1,1 0,1")
    results = list(tracker.follow([*before, *gaps, *after], hindsight=False))
    assert results[7 + len(gaps)].occupancy == {"zone 1": 2 - entries}
    assert tracker.counts == {("zone 1", "enter"): entries, ("zone 1", "leave"): entries}


def test_a_stream_that_changes_its_size_keeps_its_people_and_zones():
    small = picture([(RED, box(100))])
    large = small.repeat(2, 0).repeat(2, 1)
    tracker = Tracker(4, zones="door=80,100 120,100 120,140 80,140")
    for pixels, corners in [(small, box(100))] * 8 + [(large, np.multiply(box(100), 2))] * 8:
        tracks = tracker.update(seen(corners), pixels)
    assert (tracker.counts, tracker.occupancy) == ({("door", "enter"): 1}, {"door": 1})
    assert tracks.tracker_id == [1]
    assert tracks.xyxy[0] == pytest.approx(np.multiply(box(100), 2), abs=1)


@pytest.mark.slow
def test_memory_stays_flat_however_many_people_pass(monkeypatch):
    monkeypatch.setattr(summary, "LISTED", 5)
    monkeypatch.setattr(summary, "HEAT_MAP_VISITS", 10)
    monkeypatch.setattr(summary, "_BATCH_SECONDS", 5)
    monkeypatch.setattr("seewhy.people.outputs.stretches.STRETCH_SECONDS", 2)
    monkeypatch.setattr("seewhy.people.outputs.stretches._MOST_STRETCHES", 2)
    walks = [[box(40 + 30 * step)] for step in range(8)]
    views = [[(picture([(colour, boxes[0])]), boxes) for boxes in walks] for colour in (RED, BLUE, GREEN)]
    frames = (frame for person in range(50) for frame in [*views[person % 3], *[(picture([]), [])] * 2])
    tracker = Tracker(zones="0.3,0 0.7,0 0.7,1 0.3,1", lines="0.5,0 0.5,1")
    totals = summary.RunSummary(tracker.threshold, write_report=lambda _: None)
    sizes = {}
    tracemalloc.start()
    try:
        for result in tracker.follow(live_frames(frames), hindsight=False):
            totals.add(result)
            if getattr(result, "frame", None) in (199, 499):
                gc.collect()  # which also empties the lists in which Python keeps freed tuples
                sizes[result.frame] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert totals.totals().visits == {"person": 50}
    with totals.store.reading() as tables:  # which tracemalloc does not see
        assert len(tables.portraits.all()) == 5
        assert sum(len(tables.visits.path(visit)) > 0 for visit in range(1, 51)) == 10
    assert sizes[499] - sizes[199] < 50 * 1000  # one person's colours alone take 4 kB


@pytest.mark.slow
def test_a_real_street_is_counted_about_right(shared, cli, tmp_path):
    """A floor for the detector and the tracker together, against the labelled tracks of pets-train."""
    folder = shared / "people" / "pets-train"
    cli("people", "track", folder / "video.mp4", "--line", "0.55,1 0.55,0.2", "--events", tmp_path / "events")
    rows = np.loadtxt(folder / "gt.txt", delimiter=",")
    sides = (rows[rows[:, 1] == each][:, [2, 4]] @ [1, 0.5] > 0.55 * 768 for each in set(rows[:, 1]))
    crossings = sum(np.diff(each).sum() for each in sides)
    assert len((tmp_path / "events").read_text().splitlines()) == pytest.approx(crossings, rel=0.15)
