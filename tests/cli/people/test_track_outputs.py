"""What `track` writes agrees with what happened: snapshots, portraits, blur, clips and the report."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from clips import write_video
from spotter import parse
from walkers import BLUE, RED, box, picture, write_walkers

from seewhy.media.images import load_image
from seewhy.media.video import read_frames

ZONE = ["--zone", "door=100,100 200,100 200,150 100,150"]


@pytest.fixture
def track(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(frames, *arguments, **more):
        if frames:
            write_walkers(tmp_path, frames, **more)
        return cli("people", "track", "walk.mp4", "--detections", "found.jsonl", *arguments)

    return run


def pixels_of(colour, pixels):
    return np.abs(np.asarray(pixels).astype(int) - colour).max(axis=-1) < 40


@pytest.mark.parametrize("options", [[], ["--no-hindsight"], ["--dwell", "4"]])
def test_a_snapshot_shows_its_own_person_at_its_own_moment(track, options):
    """Red vanishes inside the zone, and Blue is there by the time that this is certain."""
    red = [[(RED, box(min(40 + 5 * n, 170)))] for n in range(70)]
    blue = [[(BLUE, box(max(280 - 5 * n, 130)))] for n in range(90)]
    track(red + blue, *ZONE, "--events", "e.jsonl", "--snapshot", *options)
    events = parse(Path("e.jsonl").read_text())
    assert len(events) == 4
    for event in events:
        colour, frame = [(RED, min(event["frame"], 69)), (BLUE, event["frame"])][event["id"] - 1]
        ((_, corners),) = (red + blue)[frame]
        columns = np.nonzero(pixels_of(colour, load_image(event["snapshot"])))[1]
        assert np.median(columns) == pytest.approx(corners[0] + 12, abs=4)


def test_snapshots_and_portraits_have_nobody_in_front(track, monkeypatch):
    """Red crosses the line behind Blue, and is tallest just then."""
    portraits = []
    monkeypatch.setattr("seewhy.web.tracking.picture_uri", lambda picture: portraits.append(picture) or "")
    frames = [
        [
            (RED, np.add(box(40 + 6 * n), (0, -20 * (19 <= n <= 21), 0, 0)).tolist()),
            (BLUE, [145, 30, 175, 140]),
        ]
        for n in range(40)
    ]
    track(frames, "--line", "160,130 160,90", "--events", "e.jsonl", "--snapshot", "--report", "r.html")
    (event,) = parse(Path("e.jsonl").read_text())
    assert pixels_of(RED, load_image(event["snapshot"])).sum() > 700
    assert max(pixels_of(RED, each)[30:110, 30:42].mean() for each in portraits[-2:]) > 0.95


@pytest.mark.parametrize("options", [[], ["--no-hindsight"]])
def test_blur_hides_someone_whom_the_detector_finds_late_or_never(track, options):
    frames = [[]] * 5 + [[(RED, box(100, 218 - 3 * n)), (BLUE, box(330 - 4 * n))] for n in range(40)]
    track(frames, "--blur", "--clips", "c", "--draw", "d", *options, unseen=lambda n, c: c == BLUE or n < 30)
    for frame in read_frames("d/walk.mp4"):
        steps = np.abs(np.diff(frame.pixels[..., 0].astype(int) - frame.pixels[..., 2], axis=1))
        assert frame.index >= 30 or steps.max() < 120, frame.index  # a walker's own outline is a step of 170
        assert np.abs(frame.pixels[:20].astype(int) - picture([])[:20]).mean() < 8  # the rest stays sharp


def test_a_gap_in_the_recording_ends_a_clip_and_a_stay(track):
    frames = [[(RED, box(150))]] * 40
    write_walkers(Path(), frames)
    write_video(
        "walk.mp4", [picture(each) for each in frames], times=[n / 10 + 3600 * (n >= 20) for n in range(40)]
    )
    outcome = track(None, *ZONE, "--clips", "c")
    assert [list(read_frames(path))[-1].time for path in Path("c").iterdir()] == pytest.approx([1.9, 1.9])
    assert outcome.err.strip().split("; ") == [
        "2 people, 0 unknown",
        "door: 2 entered, staying 1.9 s or more",
        "not watched for 3600.1 s, in which no frames came",
    ]


def test_the_reports_chart_and_table_count_the_same_stays(track):
    def stay(colour, seconds):
        return [[]] * 70 + [[(colour, box(150))]] * (10 * seconds + 1)

    outcome = track(stay(RED, 2) + stay(BLUE, 6) + stay(RED, 4), *ZONE, "--dwell", 3, "--report", "r.html")
    assert outcome.err == "3 people, 0 unknown; door: 2 entered, staying 6.0 s on average\n"
    page = Path("r.html").read_text()
    assert re.findall(r"<td>((?:over )?\d+\.\d)</td>", page) == ["6.0", "over 4.0"]
    chart = page.split('aria-label="In door"')[1].split("</svg>")[0]
    assert sum(map(float, re.findall(r'height="([\d.]+)"', chart))) == pytest.approx(10, abs=1)


def test_the_reports_background_has_no_ghost_of_someone_who_stood_long(track, monkeypatch):
    pictures = []
    monkeypatch.setattr("seewhy.web.tracking.picture_uri", lambda picture: pictures.append(picture) or "")
    track([[(RED, box(150))]] * 80 + [[]] * 20, "--report", "r.html")
    assert not pixels_of(RED, pictures[0]).any()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_other_outputs_go_on_when_one_fills_its_disk(track):
    frames = [[(RED, box(40 + 5 * n))] for n in range(50)]
    outcome = track(frames, *ZONE, "-o", "/dev/full", "--events", "e.jsonl", "--counts", "c.csv")
    assert outcome.code == 2
    assert outcome.err.splitlines()[-1].startswith("error: /dev/full: cannot be written")
    assert [each["event"] for each in parse(Path("e.jsonl").read_text())] == ["enter", "leave"]
    assert len(Path("c.csv").read_text().splitlines()) == 6


def test_an_interrupted_run_goes_on_with_the_boxes_that_it_had_found(track, monkeypatch):
    from seewhy.people.detectors.saved import SavedBoxes

    frames = [[(RED, box(40 + 5 * n))] for n in range(50)]
    asked = []
    find = SavedBoxes.find
    whole = track(frames, *ZONE)

    def interrupted(detector, frame, *rest):
        asked.append(frame.index)
        if len(asked) == 31:
            raise KeyboardInterrupt
        return find(detector, frame, *rest)

    monkeypatch.setattr(SavedBoxes, "find", interrupted)
    assert track(None, *ZONE, "-o", "t.jsonl").code == 130
    outcome = track(None, *ZONE, "-o", "t.jsonl", "--resume")
    assert asked == [*range(31), *range(30, 50)]
    assert (Path("t.jsonl").read_text(), outcome.err.splitlines()[-1]) == (whole.out, whole.err.strip())


def test_after_an_interruption_blur_still_hides_someone_who_stands_undetected(track, monkeypatch):
    from seewhy.people.detectors.saved import SavedBoxes

    frames = [[]] * 5 + [[(BLUE, box(max(330 - 10 * n, 200)))] for n in range(35)]
    find = SavedBoxes.find

    def interrupted(detector, frame, *rest):
        if frame.index == 25:
            raise KeyboardInterrupt
        return find(detector, frame, *rest)

    arguments = ["--blur", "--draw", "d", "-o", "t.jsonl"]
    monkeypatch.setattr(SavedBoxes, "find", interrupted)
    assert (
        track([[(RED, box(40)), *each] for each in frames], *arguments, unseen=lambda _, c: c == BLUE).code
        == 130
    )
    monkeypatch.setattr(SavedBoxes, "find", find)
    assert track(None, *arguments, "--resume").code == 0
    drawn = [frame.pixels[:, 150:].astype(int) for frame in read_frames("d/walk.mp4")]
    steps = [np.abs(np.diff(pixels[..., 0] - pixels[..., 2], axis=1)).max() for pixels in drawn]
    assert len(steps) == 40
    assert max(steps) < 120  # a walker's own outline is a step of 170


def test_a_name_that_is_not_utf8_is_plotted_and_written(track):
    frames = [[(RED, box(150))]] * 20
    outcome = track(
        frames, "--zone", "T\udcfcr=100,100 200,100 200,150", "--plot", "p.png", "--events", "e.jsonl"
    )
    assert (outcome.code, json.loads(Path("e.jsonl").read_text().splitlines()[0])["name"]) == (0, "T?r")
