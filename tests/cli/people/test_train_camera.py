"""`people train` with --footage, --background and --wrong, on drawn footage."""

import json
import subprocess
import sys

import numpy as np
import pytest
from clips import write_video
from PIL import Image
from street import street

from seewhy import PeopleDetector
from seewhy.boxes.geometry import iou

pytestmark = pytest.mark.slow

POSTER = (30, 40, 130)
WAITING = (190, 60, 130)
LATER, (POSTER_BOX, PERSON_BOX) = street(POSTER, WAITING, seed=99)
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from seewhy.cli import main; main()"


def film(path, stay=(), **settings):
    """80 seconds of the poster. Someone stands beside it in the frames of `stay`."""
    pictures = []
    for index in range(16):
        figures = [POSTER, WAITING] if index in stay else [POSTER]
        pictures.append(np.asarray(street(*figures, seed=index)[0]))
    return write_video(path, pictures, times=[5 * index for index in range(16)], **settings)


def finds_only_the_person(detector):
    found = detector.detect(LATER)
    return len(found) == 1 and iou(found.xyxy, np.array([PERSON_BOX])) > 0.5


def test_footage_silences_the_poster_and_shows_it(cli, tmp_path):
    model = tmp_path / "m.seewhy"
    done = cli("people", "train", "--footage", film(tmp_path / "a.mkv", range(2, 16)), "-o", model, "--json")
    (place,) = json.loads(done.out)["silenced"]
    assert (done.code, "warning" in done.err) == (0, False)
    assert iou(np.array([place["box"]]), np.array([POSTER_BOX])) > 0.5
    assert finds_only_the_person(PeopleDetector.load(model))
    assert Image.open(tmp_path / "m.seewhy.silenced.png").height > 700  # the scene, and a row of tiles

    LATER.save(tmp_path / "later.png")
    explain = ["explain", tmp_path / "later.png", "-m", model, "-o", tmp_path / "why.html"]
    boxes = json.loads(cli("people", *explain, "--threshold", 0, "--json").out)
    poster = max(boxes, key=lambda each: iou(np.array([each["box"]]), np.array([POSTER_BOX])).item())
    assert (boxes[0]["shares"]["empty scene"], poster["shares"]["empty scene"]) == (0, -16)


@pytest.mark.parametrize("option", ["--footage", "--background"])
def test_a_stream_is_learned_without_pytorch(tmp_path, option):
    command = [sys.executable, "-c", WITHOUT_TORCH, "people", "train", option, "-", "-o", tmp_path / "m"]
    subprocess.run(command, input=film(tmp_path / "a.mkv").read_bytes(), check=True)
    assert finds_only_the_person(PeopleDetector.load(tmp_path / "m"))


def test_someone_in_the_empty_footage_is_named_and_not_learned(tmp_path, caplog):
    taught = PeopleDetector.load().train(background=film(tmp_path / "a.mkv", [7]))
    assert "something moves in the empty footage (a.mkv at 35.0 s)" in caplog.text
    assert finds_only_the_person(taught)


def test_wrong_boxes_add_up(cli, tmp_path):
    video = film(tmp_path / "a.mkv", [3])
    model = tmp_path / "m"
    done = cli(
        "people",
        "train",
        "--wrong",
        f"{video}@3",
        "[30, 40, 82, 170]",
        "-o",
        model,
        "--sheet",
        tmp_path / "s.jpg",
    )
    assert (done.code, Image.open(tmp_path / "s.jpg").format) == (0, "JPEG")
    taught = PeopleDetector.load(model)
    assert finds_only_the_person(taught)
    assert len(taught.train(wrong=[(LATER, (215, 120))]).detect(LATER)) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--footage a.png", "too little to tell what moves"),
        ("--footage nowhere", "nowhere: no such file"),
        ("--footage a.mkv --sheet a.txt", "a.txt: a sheet is"),
        ("--footage . --sheet a.png", "is also an input"),
        ("--wrong a.png 50,100 --sheet a.png", "is also an input"),
        ("--wrong a.png 300,5", "finds nothing at 300,5; its boxes are: "),
        ("--wrong a.png left", "x1,y1,x2,y2"),
        ("--wrong a.mkv 50,100", "as in a.mkv@120"),
        ("--wrong a.mkv@99 50,100", "has no frame 99"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    LATER.save("a.png")
    write_video("a.mkv", 3)
    done = cli("people", "train", *arguments.split(), "-o", "m")
    lines = [line for line in done.err.splitlines() if "non-commercial" not in line]
    assert (done.code, len(lines), (tmp_path / "m").exists()) == (2, 1, False)
    assert cause in done.err
