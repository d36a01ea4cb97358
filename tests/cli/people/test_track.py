import io
import json
import re
import signal
import subprocess
from datetime import UTC, datetime

import numpy as np
import pytest
from clips import write_video
from receivers import Mosquitto, web_server
from spotter import parse, start, wait_until
from street import street
from walkers import BLUE, RED, box, write_walkers

from seewhy.media.images import load_image
from seewhy.media.video import read_frames

MARKS = ["--zone", "door <b>=100,100 200,100 200,140 100,140", "--line", "gate=0.5,1 0.5,0"]


@pytest.fixture
def track(cli, monkeypatch, tmp_path):
    """Red walks to the right from 2 s to 6 s, and Blue to the left from 10 s to 14 s."""
    there, back = (
        [[(c, box(x))] for x in xs] for c, xs in ((RED, range(42, 282, 6)), (BLUE, range(278, 38, -6)))
    )
    write_walkers(tmp_path, [*[[]] * 20, *there, *[[]] * 40, *back])
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("people", "track", "walk.mp4", "--detections", "found.jsonl", *arguments)


def test_every_frame_has_a_line_with_ids_and_the_totals_come_last(track, tmp_path):
    outcome = track(*MARKS, "--events", "events.jsonl")
    lines = parse(outcome.out)
    assert [line["ids"] for line in lines] == [[]] * 20 + [[1]] * 40 + [[]] * 40 + [[2]] * 40
    assert lines[30]["boxes"] == [pytest.approx(box(102), abs=0.5)]
    assert (
        outcome.err
        == "2 people, 0 unknown; door <b>: 2 entered, staying 1.6 s on average; gate: 1 in, 1 out\n"
    )
    events = parse((tmp_path / "events.jsonl").read_text())
    assert [(each["id"], each["event"], each["frame"]) for each in events] == [
        *[(1, "enter", 30), (1, "cross", 40), (1, "leave", 46)],
        *[(2, "enter", 113), (2, "cross", 120), (2, "leave", 129)],
    ]


def test_events_reach_a_webhook_and_a_broker(track, tmp_path):
    with web_server() as server, Mosquitto(tmp_path) as broker, broker.listening() as client:
        receivers = ["--webhook", f"http://{server.address}/", "--mqtt", f"{broker.url}/shop"]
        assert track("--zone", "door=100,100 200,100 200,140 100,140", *receivers, "--snapshot").code == 0
        wait_until(lambda: ("shop/status", b"offline") in client.heard)
    assert [post.event["event"] for post in server.posts] == ["enter", "leave"] * 2
    assert all(post.event["snapshot"].startswith("/9j/") for post in server.posts)  # a JPEG in Base64
    heard = [json.loads(payload)["id"] for topic, payload in client.heard if topic == "shop/events"]
    assert heard == [1, 1, 2, 2]
    assert ("shop/zones/door/occupancy", b"ON") in client.heard


def test_mot_output_carries_the_ids_and_can_be_tracked_again(track, cli, tmp_path):
    track("-o", "tracks.txt")
    rows = np.loadtxt(tmp_path / "tracks.txt", delimiter=",")
    assert rows[[0, -1], :2].tolist() == [[21, 1], [140, 2]]
    assert cli("people", "track", "walk.mp4", "--detections", "tracks.txt").err == "2 people, 0 unknown\n"


def test_boxes_that_were_saved_with_every_are_followed_in_their_frames(track, tmp_path):
    saved = tmp_path / "found.jsonl"
    saved.write_text("".join(saved.read_text().splitlines(keepends=True)[::3]))
    outcome = track()
    assert [line["frame"] for line in parse(outcome.out)] == list(range(0, 140, 3))
    assert outcome.err == "2 people, 0 unknown\n"


def test_the_report_is_one_page_in_which_names_stay_text(track, tmp_path):
    assert track(*MARKS, "--report", "report.html").code == 0
    page = (tmp_path / "report.html").read_text()
    assert "<b>2</b>entered door &lt;b&gt;" in page
    assert "door <b>" not in page
    assert "<b>1 in, 1 out</b>at gate" in page
    assert (page.count("<polyline"), page.count('alt="Person')) == (2, 2)
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}


def test_clips_hold_the_stretches_with_someone_in_them(track, tmp_path):
    track("--clips", "clips")
    lengths = {path.name: len(list(read_frames(path))) for path in (tmp_path / "clips").iterdir()}
    assert lengths == {
        "walk-00h00m00s.mp4": pytest.approx(71, abs=1),
        "walk-00h00m08s.mp4": pytest.approx(51, abs=1),
    }


@pytest.mark.parametrize("blur", [False, True])
def test_blur_hides_people_in_every_picture(track, tmp_path, monkeypatch, blur):
    """A person's left side is a sharp edge of red, unless they are blurred."""

    def is_sharp(pixels):
        redness = pixels[..., 0].astype(int) - pixels[..., 2]
        edges = (redness[:, 4:] > 140) & (np.abs(redness[:, :-4]) < 25) & (pixels[:, 4:, 1] < 70)
        return edges.sum(axis=0).max() > 20

    portraits = []
    monkeypatch.setattr("seewhy.web.tracking.picture_uri", lambda picture: portraits.append(picture) or "")
    monkeypatch.setattr("seewhy.people.outputs.drawing._Pen.people", lambda *_: None)
    outputs = [
        "--draw",
        "drawn",
        "--clips",
        "clips",
        "--report",
        "r.html",
        "--events",
        "e.jsonl",
        "--snapshot",
    ]
    assert track(*MARKS, *outputs, *["--blur"] * blur).code == 0
    pictures = [
        next(read_frames(tmp_path / "drawn/walk.mp4", start=25)).pixels,
        next(read_frames(min((tmp_path / "clips").iterdir()), start=25)).pixels,
        load_image(tmp_path / parse((tmp_path / "e.jsonl").read_text())[0]["snapshot"]),
        np.asarray(portraits[-2].reduce(2)),
    ]
    assert [is_sharp(pixels) for pixels in pictures] == [not blur] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--zone", "far=400,0 500,0 500,100"], "far: lies outside the picture, which is 320×160 pixels"),
        (["--line", "0,200 300,200"], "line 1: lies outside"),
        (["--line", "0,0 5,5 9,0"], "needs two different points"),
        (["--line", "a=0,0 9,9", "--zone", "a=0,0 9,9 0,9"], "have the same name"),
        (["--blur"], "no picture is written"),
        (["--snapshot"], "add --events"),
        (["--events", "found.jsonl"], "is also an input"),
        (["--events", "out.jsonl"], "two outputs"),
        (["--report", "report.png"], "end its name with .html"),
        (["--webhook", "example"], "the URL of a webhook"),
    ],
)
def test_what_is_refused_in_one_line_with_nothing_changed(track, tmp_path, arguments, message):
    (tmp_path / "out.jsonl").write_text("old")
    outcome = track("-o", "out.jsonl", *arguments)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert (tmp_path / "out.jsonl").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "message"), [(".", "is a folder"), ("a.png", "is a photo"), ("b.mp4", "no such file")]
)
def test_only_a_video_is_tracked(cli, tmp_path, name, message):
    street()[0].save(tmp_path / "a.png")
    assert message in cli("people", "track", tmp_path / name).err


def test_a_live_run_tells_events_at_once_and_a_second_run_adds_to_its_logs(tmp_path):
    pictures = [np.asarray(street((20 + 5 * n, 40, 150))[0]) for n in range(45)]
    stream = write_video(io.BytesIO(), pictures, format="mpegts").getvalue()
    events = tmp_path / "events.jsonl"
    boxes = tmp_path / "boxes.csv"
    arguments = ["--line", "0.4,1 0.4,0", "--events", events, "-o", boxes, "--draw", tmp_path / "drawn"]
    for run, number in enumerate([signal.SIGKILL, signal.SIGHUP], 1):
        with start("people", "track", "-", *arguments, stdin=subprocess.PIPE) as process:
            try:
                process.stdin.write(stream)
                process.stdin.flush()  # and the pipe stays open
                wait_until(lambda run=run: events.exists() and events.read_text().count("\n") == run)
                wait_until(lambda run=run: boxes.read_text().count("stdin,35,") == run)
            finally:
                process.send_signal(number)
            assert process.wait() == (0 if number == signal.SIGHUP else -9)
    assert boxes.read_text().count("file,") == 1
    for event in map(json.loads, events.read_text().splitlines()):
        assert (event["event"], event["direction"]) == ("cross", "in")
        assert abs((datetime.now(UTC) - datetime.fromisoformat(event["clock"])).total_seconds()) < 600
    videos = list((tmp_path / "drawn").glob("*.mp4"))
    assert [len(list(read_frames(path, stop=10))) for path in videos] == [10, 10]
