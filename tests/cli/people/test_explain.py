import json
import re
from pathlib import Path

import numpy as np
import pytest
from clips import write_video
from PIL import Image
from scipy.special import logit
from street import street

from seewhy import PeopleDetector
from seewhy.people.network.architecture import PARTS
from seewhy.people.network.model import PeopleModel


def test_the_shares_sum_to_the_logit_of_what_detect_reports(cli, tmp_path):
    photo = tmp_path / "<b>a.png"
    street((20, 40, 150), (200, 90, 100))[0].save(photo)
    done = cli("people", "explain", photo, "-o", tmp_path / "why.html", "--json")
    boxes = json.loads(done.out)
    found = PeopleDetector.load().detect(photo)
    assert (done.code, len(boxes)) == (0, 2)
    np.testing.assert_array_equal([box["box"] for box in boxes], found.xyxy)
    for box, score in zip(boxes, found.confidence, strict=True):
        assert list(box["shares"]) == ["proposer", *(part.name for part in PARTS)]
        assert sum(box["shares"].values()) == pytest.approx(logit(score), abs=1e-3)

    page = (tmp_path / "why.html").read_text()
    assert "&lt;b&gt;a.png" in page
    assert f"{boxes[1]['shares']['lower body']:+.3f}" in page
    gallery = len(PARTS) * PeopleModel.load("fast").architecture.components
    assert re.findall(r'src="(.{11})', page) == ["data:image/"] * (1 + 2 * (2 + 3 * len(PARTS)) + 2 * gallery)


def test_a_picture_of_nobody_gets_a_page_that_says_so(cli, tmp_path):
    street()[0].save(tmp_path / "a.png")
    assert cli("people", "explain", tmp_path / "a.png", "-o", tmp_path / "why.html").code == 0
    assert "0 boxes" in (tmp_path / "why.html").read_text()


def test_the_page_opens_in_words_and_says_what_each_component_stands_for(cli, tmp_path):
    stored = Path(__file__).parents[2] / "stored"
    page = tmp_path / "why.html"
    model = PeopleModel.load(path := stored / "v2-people" / "people.seewhy")
    cli("people", "explain", stored / "v1" / "street.jpg", "-m", path, "-o", page)
    assert "This is taken for a person, with a score of" in page.read_text()
    assert page.read_text().count("% people") == len(PARTS) * model.architecture.components


def test_a_frame_of_a_video_is_explained_as_a_picture(cli, tmp_path):
    frames = [np.asarray(street((20 + 60 * index, 40, 150))[0]) for index in range(4)]
    video = write_video(tmp_path / "a.mp4", frames)
    done = cli("people", "explain", video, "--frame", 2, "-o", tmp_path / "why.png", "--json")
    (box,) = json.loads(done.out)
    assert (box["box"][0] + box["box"][2]) / 2 == pytest.approx(170, abs=10)
    with Image.open(tmp_path / "why.png") as written:
        assert written.format == "PNG"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.mp4 -o why.html", "choose a frame with --frame"),
        ("a.mp4 --frame 2 -o why.html", "ends before frame 2"),
        ("a.png --frame 0 -o why.html", "is not a video"),
        ("a.png -o why.gif", "ends in one of .png"),
    ],
)
def test_what_cannot_be_explained_or_written_is_refused(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    street()[0].save("a.png")
    write_video(tmp_path / "a.mp4", [np.asarray(street()[0])] * 2)
    done = cli("people", "explain", *arguments.split())
    assert (done.code, list(tmp_path.glob("why.*"))) == (2, [])
    assert cause in done.err


def test_the_photo_is_never_overwritten(cli, tmp_path):
    street()[0].save(tmp_path / "a.png")
    done = cli("people", "explain", tmp_path / "a.png", "-o", tmp_path / "a.png")
    assert done.code == 2
    assert "is also an input" in done.err
