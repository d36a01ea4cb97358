"""`evaluate_people` on arrays, and the rules of the official scorers."""

import numpy as np
import pytest
from labels import PERSON, coco, random_scene, result, write, write_results

from seewhy.boxes.datasets.conversion import convert
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.boxes.evaluation.comparison import evaluate_people
from seewhy.runtime.errors import SeewhyError

ON_THE_PERSON = "1,-1,10,20,41,100,0.5,-1,-1,-1\n"
ON_THE_THING = "1,-1,200,20,41,100,0.9,-1,-1,-1\n"


def test_arrays_score_as_their_files_do(tmp_path):
    truth, found = random_scene(1)
    boxes = {each.name: each.xyxy for each in truth}
    labels = write(tmp_path / "truth.json", coco({name: each.tolist() for name, each in boxes.items()}))
    results = [FrameResult(name, None, None, each) for name, each in zip(boxes, found, strict=True)]
    expected = evaluate_people(str(labels), write_results(tmp_path / "found", results))
    assert 0 < expected.miss_rate_interval[0] < expected.miss_rate < 1
    rows = [np.column_stack([each.xyxy, each.confidence]) for each in found]
    for arguments in [
        (list(boxes.values()), found),
        (boxes, dict(zip(boxes, rows, strict=True))),
        (labels, ((each.xyxy, each.confidence) for each in found)),
        (labels, {tmp_path / name: each.tolist() for name, each in zip(boxes, rows, strict=True)}),
    ]:
        score = evaluate_people(*arguments)
        assert (score.miss_rate, score.ap50) == pytest.approx((expected.miss_rate, expected.ap50))
        assert (score.people, score.images) == (expected.people, 30)


def test_the_results_of_a_video(tmp_path):
    truth = write(tmp_path / "gt.txt", "1,1,0,0,40,100,1\n3,1,10,20,40,100,1")
    assert evaluate_people(truth, iter([result("v.mp4", PERSON, frame=2)])).miss_rate == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("found", "options", "cause"),
    [
        ([], {}, "0 items for the truth's 1 pictures"),
        ([[PERSON]], {}, r"detections\[0\]: has the shape \(1, 4\)"),
        ([[[*PERSON, np.nan]]], {}, "not a number"),
        ([([PERSON], [])], {}, "1 boxes but 0 scores"),
        ([Detections.empty()], {"subset": "tall"}, "not one of reasonable"),
    ],
)
def test_wrong_arguments_are_named(found, options, cause):
    with pytest.raises(SeewhyError, match=cause):
        evaluate_people([[PERSON]], found, **options)


def false_alarms(truth, found):
    return evaluate_people(truth, found).evaluation.at(0).false_alarms


@pytest.mark.parametrize(
    ("sequence", "forgiven"), [("MOT17-02", {2, 7, 8, 12}), ("MOT20-01", {2, 6, 7, 8, 12})]
)
def test_mot_forgives_the_classes_that_trackeval_does(tmp_path, sequence, forgiven):
    found = write(tmp_path / "found.txt", ON_THE_PERSON + ON_THE_THING)
    for kind in range(2, 14):
        truth = write(
            tmp_path / sequence / "gt/gt.txt", f"1,1,10,20,41,100,1,1,1\n1,2,200,20,41,100,0,{kind},1"
        )
        convert(truth, tmp_path / "coco.json", (), None, None)
        for entry in (truth, tmp_path / "coco.json"):
            assert false_alarms(entry, found) == (kind not in forgiven), kind
        assert evaluate_people(truth, found).ap50 == (1 if kind in forgiven else 0.5)


def test_a_distractor_forgives_one_detection_of_its_own_size(tmp_path):
    truth = write(tmp_path / "gt.txt", "1,1,10,20,41,100,1,1,1\n1,2,200,20,41,100,0,7,1")
    assert false_alarms(truth, write(tmp_path / "twice", ON_THE_THING * 2)) == 1
    assert false_alarms(truth, write(tmp_path / "part", "1,-1,205,20,20,50,0.9,-1,-1,-1")) == 1


def vbb(path, *objects, frames=60):
    """Objects in frame 29, from (label, pos, posv, occl)."""
    text = "".join(
        f"lbl='{label}' str=30 end=30 hide=0\npos =[{full}; ]\nposv=[{visible}; ]\noccl=[{occluded} ]\n"
        for label, full, visible, occluded in objects
    )
    return write(path, f"% vbb version=1.4\nnFrame={frames} n={len(objects)}\n{text}")


def test_a_vbb_is_scored_as_by_dbeval(tmp_path):
    truth = vbb(
        tmp_path / "V000.vbb",
        ("person", "10 20 41 100", "10 20 41 100", 1),
        ("person-fa", "200 20 41 100", "0 0 0 0", 0),
        ("person", "300 20 41 100", "300 20 41 30", 0),
        ("person", "400 20 33 80", "0 0 0 0", 1),
        ("person", "500 20 20 40", "0 0 0 0", 0),
    )
    found = write(tmp_path / "V000.txt", "30,10,20,41,100,0.5\n30,200,20,41,100,0.9")
    point = evaluate_people(truth, found).evaluation.at(0)
    assert (point.hits, point.misses, point.false_alarms) == (1, 1, 1)
    for subset in ("partial", "heavy", "unoccluded", "medium"):
        assert evaluate_people(truth, found, subset=subset).people == 1


@pytest.mark.parametrize("name", ["jsonl", "csv", "caltech"])
def test_detections_on_none_of_caltechs_frames_are_an_error(tmp_path, name):
    truth = vbb(tmp_path / "V000.vbb", ("person", "10 20 40 100", "0 0 0 0", 0))

    def run(frames):
        results = [result("V000.seq", PERSON, frame=frame) for frame in frames]
        return evaluate_people(truth, write_results(tmp_path / "found", results, name))

    with pytest.raises(SeewhyError, match=r"none of the frames that are scored.*--start 29 --every 30"):
        run([0, 30])
    assert run([29, 59]).ap50 == 1


def test_a_run_that_stopped_early_is_warned_of(tmp_path, caplog):
    truth = write(tmp_path / "gt.txt", "1,1,10,20,40,100,1\n3,1,10,20,40,100,1")
    evaluate_people(truth, write_results(tmp_path / "found", [result("v.mp4", PERSON, frame=0)]))
    assert "lacks 2 of the 3 frames" in caplog.text


@pytest.mark.parametrize(
    ("box", "change", "cause"),
    [
        (PERSON, {"iscrowd": 1}, r"ignore regions \(1 by iscrowd\); CVAT marks every mask"),
        ([0, 0, 5, 15], {}, "under 50 px tall: 1"),
        (PERSON, {"vis_ratio": 0.1}, "less than 65% visible: 1"),
    ],
)
def test_with_nobody_to_find_the_rule_is_named(tmp_path, box, change, cause):
    document = coco({"a.jpg": [box]})
    document["annotations"][0] |= change
    with pytest.raises(SeewhyError, match=cause):
        evaluate_people(write(tmp_path / "truth.json", document), [[]])
