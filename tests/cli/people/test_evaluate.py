import base64
import io
import json
import re

import numpy as np
import pytest
from clips import write_video
from labels import PERSON, coco, photo, random_scene, result, voc, write, write_results
from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.results import FILE_FORMATS
from seewhy.boxes.detections import FrameResult
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.boxes.geometry import xyxy_to_xywh


@pytest.fixture
def scores(cli):
    def call(*arguments):
        outcome = cli("people", "evaluate", *arguments, "--json")
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out)

    return call


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path / "truth.json", coco({"a.jpg": [PERSON], "b.jpg": [PERSON]}))


def test_the_scores_of_the_official_toolbox(scores, shared):
    first, second = scores(
        *(shared / f"people/caltech-scores/{name}.json" for name in ("truth", "acf", "acf-sdt"))
    )
    assert (first["miss_rate"], second["miss_rate"]) == pytest.approx((0.442191, 0.373410), abs=1e-6)
    assert first["miss_rate_interval"][0] < first["miss_rate"] < first["miss_rate_interval"][1]
    assert second["difference_interval"][1] < 0


def test_acf_on_pets(scores, shared):
    (score,) = scores(shared / "people/pets-test", shared / "people/pets-test/acf.txt")
    assert (score["images"], score["miss_rate"]) == (288, pytest.approx(0.325, abs=5e-4))


@pytest.mark.parametrize("source", ["photos", "video", "every third frame"])
def test_every_output_format_gets_the_same_score(scores, tmp_path, source):
    truth, found = random_scene(0)
    step = 3 if source == "every third frame" else 1
    if source == "photos":
        write(tmp_path / "set/truth.json", coco({each.name: each.xyxy.tolist() for each in truth[::-1]}))
        results = [FrameResult(f"images/{a.name}", None, None, b) for a, b in zip(truth, found, strict=True)]
    else:
        rows = [
            [frame, 1, *box]
            for frame, each in enumerate(truth, 1)
            for box in xyxy_to_xywh(each.xyxy).tolist()
        ]
        write(tmp_path / "set/gt.txt", "\n".join(",".join(map(str, row)) for row in rows))
        write_video(tmp_path / "set/video.mp4", len(truth))
        results = [FrameResult("video.mp4", frame, None, each) for frame, each in enumerate(found)][::step]
    files = [write_results(tmp_path / name, results, name) for name in FILE_FORMATS]
    expected = evaluate([Annotated(each.name, xyxy=each.xyxy) for each in truth[::step]], found[::step])
    for score in scores(tmp_path / "set", *files):
        assert (score["miss_rate"], score["ap50"]) == pytest.approx((expected.miss_rate, expected.ap50))
        assert score["difference_interval"] in (None, [0, 0])


@pytest.mark.parametrize("text", ["", "[]", '{"file": "a.jpg", "frame": null, "boxes": [], "scores": []}'])
def test_no_detections_at_all_miss_everyone(scores, truth, tmp_path, text):
    (score,) = scores(truth, write(tmp_path / "found", text))
    assert (score["miss_rate"], score["ap50"], score["at_budget"]["threshold"]) == (1, 0, None)


def test_detections_for_other_pictures_are_an_error_with_both_names(cli, scores, truth, tmp_path):
    found = write_results(
        tmp_path / "found", [result("a.jpg", PERSON), result("street/7.png", PERSON)], "coco"
    )
    outcome = cli("people", "evaluate", truth, found)
    assert (outcome.code, outcome.out) == (2, "")
    assert re.fullmatch(r"error: .*found: .*'street/7.png'; the truth has 'a.jpg'.*\n", outcome.err)
    assert scores(truth, found, "--skip-unlabelled")[0]["miss_rate"] == pytest.approx(0.5)


def test_a_bad_label_file_is_skipped_with_its_detections(cli, tmp_path):
    write(tmp_path / "set/a.xml", voc(("person", PERSON))), write(tmp_path / "set/b.xml", "<annotation>")
    found = write_results(tmp_path / "found", [result("a.jpg", PERSON), result("b.jpg", PERSON)])
    outcome = cli("people", "evaluate", tmp_path / "set", found, "--json")
    assert (outcome.code, json.loads(outcome.out)[0]["ap50"]) == (1, 1)
    assert "b.xml" in outcome.err


def test_subsets(cli, scores, tmp_path):
    truth = write(tmp_path / "truth.json", coco({"a.jpg": [PERSON, [90, 0, 100, 25]]}))
    found = write_results(tmp_path / "found", [result("a.jpg", PERSON)])
    (score,) = scores(truth, found, "--subset", "All", "--all-subsets")
    assert (score["miss_rate"], score["subsets"]["far"], score["subsets"]["near"]) == pytest.approx(
        (0.5, 1, 0), abs=1e-9
    )
    outcome = cli("people", "evaluate", truth, found, "--subset", "heavy")
    assert (outcome.code, "one of: reasonable, all" in outcome.err) == (2, True)


def test_the_table_gives_the_threshold_for_a_budget(cli, truth, tmp_path):
    results = [
        result("a.jpg", PERSON, [99, 0, 140, 99], scores=[0.9, 0.6]),
        result("b.jpg", PERSON, scores=[0.3]),
    ]
    out = cli("people", "evaluate", truth, write_results(tmp_path / "found", results), "--budget", 0.25).out
    assert re.search(r"found +0.25 FPPI +0.9 +50.0 +0.000 +66.7", out)
    assert re.search(r"found +best F1 +0.3 +0.0 +0.500 +80.0", out)


def test_the_report_is_self_contained_and_shows_the_mistakes(cli, tmp_path):
    name = "<b>x.jpg"
    photo(tmp_path / name)
    truth = write(tmp_path / "truth.json", coco({name: [PERSON], "lost.jpg": [PERSON]}))
    found = write_results(tmp_path / "$\\x$.jsonl", [result(name, [150, 0, 400, 99])])
    assert cli("people", "evaluate", truth, found, found, "--report", tmp_path / "r.html").code == 0
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;x.jpg" in page
    assert page.count("never found, 100 px tall") == 4
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    crop = np.asarray(
        Image.open(io.BytesIO(base64.b64decode(re.findall(r'jpeg;base64,([^"]+)', page)[0]))), int
    )
    assert Image.fromarray(crop[..., 0] - crop[..., 1] > 70).getbbox() == pytest.approx(
        (54, 37, 114, 187), abs=2
    )


def test_the_report_never_replaces_an_input(cli, truth, tmp_path):
    before = truth.read_text()
    assert cli("people", "evaluate", truth, write(tmp_path / "found", ""), "--report", truth).code == 2
    assert truth.read_text() == before
