import json
import subprocess
import sys

import numpy as np
import pytest
from clips import write_video
from spotter import wait_until
from street import street, write_streets

from seewhy import PeopleDetector
from seewhy.boxes.geometry import iou
from seewhy.people.network.model import PeopleModel

pytestmark = pytest.mark.slow

POSTER = (30, 40, 130)


@pytest.fixture
def streets(tmp_path):
    return write_streets(tmp_path / "streets")


def test_background_alone_silences_a_poster_and_keeps_people(cli, tmp_path):
    empty = write_video(tmp_path / "empty.mp4", [np.asarray(street(POSTER, seed=i)[0]) for i in range(20)])
    done = cli("people", "train", "--background", empty, "-o", tmp_path / "m", "--json")
    report = json.loads(done.out)
    assert (done.code, report["better"]) == (0, True)
    assert (report["before"]["false_alarms"], report["after"]["false_alarms"]) == (3, 0)

    later, (_, person) = street(POSTER, (190, 60, 130), seed=99)
    before, after = (PeopleDetector.load(model).detect(later) for model in ("fast", tmp_path / "m"))
    assert (len(before), len(after)) == (2, 1)
    assert iou(after.xyxy, np.array([person])) > 0.5
    assert after.confidence[0] in before.confidence


def test_it_says_when_the_result_is_no_better(cli, tmp_path):
    empty = write_video(tmp_path / "empty.mp4", [np.asarray(street()[0])] * 5)
    done = cli("people", "train", "--from", "fast", "--background", empty, "-o", tmp_path / "m")
    assert done.code == 0
    assert "no better" in done.err
    assert [line.split()[0] for line in done.out.splitlines()[2:]] == ["before", "after"]


def test_a_killed_run_leaves_the_old_model_and_goes_on_from_its_checkpoint(cli, streets, tmp_path):
    model = tmp_path / "m"
    checkpoint = tmp_path / "m.checkpoint"
    model.write_text("the old model")
    arguments = ["people", "train", str(streets), "--from", "fast", "-o", str(model)]
    with subprocess.Popen([sys.executable, "-m", "seewhy", *arguments, "--steps", "40"]) as process:
        try:
            wait_until(checkpoint.exists)
        finally:
            process.kill()
    assert model.read_text() == "the old model"

    done = cli(*arguments, "--minutes", 0.01)
    assert (done.code, checkpoint.exists()) == (0, False)
    assert "going on from" in done.err
    assert PeopleModel.load(model).training["steps"] > 1


def test_detect_correct_and_train_with_a_broken_photo_among_them(cli, streets, tmp_path):
    (streets / "annotations.json").unlink()
    found = tmp_path / "found.jsonl"
    labels = streets / "labels.json"
    assert cli("people", "detect", streets, "-m", "accurate", "-o", found).code == 0
    assert cli("people", "convert", found, "--images", streets, "-o", labels).code == 0
    corrected = json.loads(labels.read_text())
    corrected["annotations"].pop()
    labels.write_text(json.dumps(corrected))
    (streets / "001.jpg").write_bytes(b"")

    done = cli("people", "train", labels, "--from", "fast", "--minutes", 0.02, "-o", tmp_path / "m")
    assert done.code == 1
    assert "001.jpg: is empty" in done.err
    assert "too few to learn anything" in done.err
    assert len(PeopleDetector.load(tmp_path / "m").detect(streets / "004.jpg")) == 1


def test_steps_repeat_a_run_and_photos_without_people_are_learned_and_held_out(cli, streets, tmp_path):
    (tmp_path / "nobody").mkdir()
    for index in range(4):
        street(seed=index)[0].save(tmp_path / "nobody" / f"{index}.png")
    arguments = [
        "people",
        "train",
        streets,
        "--negatives",
        tmp_path / "nobody",
        "--from",
        "fast",
        "--steps",
        2,
    ]
    runs = [cli(*arguments, "-o", tmp_path / name, "--json") for name in "ab"]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert [json.loads(runs[0].out)["after"][key] for key in ("pictures", "people")] == [4, 3]
    assert "too few to learn" not in runs[0].err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o m", "nothing to learn from"),
        ("--negatives streets -o m", "name a DATASET too"),
        ("streets --negatives nowhere -o m", "nowhere: no such file"),
        ("nowhere -o m", "nowhere"),
        ("--background nowhere -o m", "nowhere: no such file"),
        ("streets -o no/m", "there is no folder"),
        ("streets -o streets/003.jpg", "is also an input"),
        ("streets -o streets/annotations.json", "is also an input"),
        ("streets -o m --device abacus", "--device abacus"),
        ("streets -o m --from streets/003.jpg", "is not a seewhy model"),
        ("streets -o m --from accurate --teacher fast", "must be it or a thin copy"),
        ("--background streets -o m --teacher accurate", "name a DATASET"),
        ("--footage streets -o m --teacher motion --class cat --class dog", "for one class"),
        ("--background streets -o m --class cat", "or give --footage"),
        ("streets -o m --review", "a teacher's labels"),
        ("streets -o m --class cat=", "lacks a name"),
        ("streets -o m --weights streets", "holds no model.safetensors"),
    ],
)
@pytest.mark.usefixtures("streets")
def test_bad_input_is_refused_before_the_work(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    done = cli("people", "train", *arguments.split())
    assert (done.code, len(done.err.splitlines())) == (2, 1)
    assert cause in done.err
    assert not (tmp_path / "m").exists()
