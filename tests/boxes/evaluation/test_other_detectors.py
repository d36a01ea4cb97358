"""Detections as Ultralytics, supervision, Roboflow and COCO's tools write them."""

import numpy as np
import pytest
from clips import write_video
from labels import PERSON, coco, photo, write

from seewhy.boxes.evaluation.comparison import evaluate_people
from seewhy.runtime.errors import BadFile

CAR = [100, 30, 190, 130]
SHARES = "0.15 0.4375 0.2 0.625"  # PERSON, in a photo of 200 × 160
KITTI = "{} -1 -1 -10 {} {} {} {} -1 -1 -1 -1000 -1000 -1000 -10 {}"


def scored(truth, found, **options):
    """The boxes and scores that were taken as people, picture by picture."""
    found = evaluate_people(truth, found, **options).evaluation.found
    return [np.column_stack([each.xyxy, each.confidence]).astype(float).round(2).tolist() for each in found]


def row(box, **more):
    return dict(zip(("x_min", "y_min", "x_max", "y_max"), box, strict=True)) | more


def entries(*categories, image_id=1):
    """COCO results, in which each box's score tells its category."""
    return [
        {"image_id": image_id, "category_id": each, "bbox": [10, 20, 40, 100], "score": each}
        for each in categories
    ]


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path / "truth.json", coco({"a.jpg": [PERSON]}))


@pytest.fixture
def yolo(tmp_path):
    photo(tmp_path / "set/images/a.jpg")
    write(tmp_path / "set/labels/a.txt", f"1 {SHARES}")
    return write(tmp_path / "set/data.yaml", "names: [car, person]").parent


@pytest.mark.parametrize(
    "content",
    [
        "file,x1,y1,x2,y2,score,class_name\na.jpg,100,30,190,130,0.95,car\na.jpg,10,20,50,120,0.9, Person",
        "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,image_name\n100,30,190,130,2,0.95,,a.jpg\n10,20,50,120,0,0.9,,a.jpg",
        ",xmin,ymin,xmax,ymax,confidence,class,name\n0,100,30,190,130,0.95,0,car\n1,10,20,50,120,0.9,1,person",
        "name,class,confidence,box\nperson,0,0.9,\"{'x1': 10, 'y1': 20, 'x2': 50, 'y2': 120}\"",
        "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\na,/m/01g317,0.9,0.05,0.25,0.125,0.75\na,/m/0k4j,1,0,1,0,1",
        [
            row(CAR, confidence=0.95, class_name="car", file="a.jpg"),
            row(PERSON, confidence=0.9, class_name="person", file="a.jpg"),
        ],
        [{"file": "a.jpg", "boxes": [PERSON], "scores": [0.9]}],
        [{"name": "person", "class": 0, "confidence": 0.9, "box": {"x1": 10, "y1": 20, "x2": 50, "y2": 120}}],
        {
            "predictions": [
                {"x": 30, "y": 70, "width": 40, "height": 100, "confidence": 0.9, "class": "person"}
            ]
        },
    ],
)
def test_only_the_people_of_a_table_are_scored(truth, tmp_path, content):
    assert scored(truth, write(tmp_path / "found", content)) == [[[*PERSON, 0.9]]]


def test_supervisions_own_sinks(tmp_path):
    sv = pytest.importorskip("supervision")
    truth = write(tmp_path / "gt.txt", "2,1,10,20,40,100,1")
    found = sv.Detections(
        np.float32([CAR, PERSON]), confidence=np.float32([0.95, 0.9]), class_id=np.array([2, 0])
    )
    for sink, name in ((sv.CSVSink, "found.csv"), (sv.JSONSink, "found.json")):
        with sink(str(tmp_path / name)) as stream:
            stream.append(found, {"frame_index": 1})
        assert scored(truth, tmp_path / name) == [[], [[*PERSON, 0.9]]]


def test_rows_that_name_no_picture_are_refused(tmp_path):
    truth = write(tmp_path / "truth.json", coco({"a.jpg": [PERSON], "b.jpg": []}))
    with pytest.raises(BadFile, match="does not say which picture"):
        scored(truth, write(tmp_path / "found.json", [row(PERSON, confidence=1)]))


def test_classes_that_are_not_people_need_a_choice(truth, tmp_path):
    found = write(
        tmp_path / "found", [row(CAR, confidence=1, label="van"), row(PERSON, confidence=1, label="walker")]
    )
    with pytest.raises(BadFile, match="add --class with one of: van, walker"):
        scored(truth, found)
    assert scored(truth, found, classes=["person", "Walker"]) == [[[*PERSON, 1]]]


@pytest.mark.parametrize(
    ("categories", "taken"), [((1, 2), [2]), ((1, 2, 7), [2]), ((1, 3), []), ((3,), []), ((1,), [1])]
)
def test_the_truths_categories_name_the_ids(tmp_path, categories, taken):
    document = coco({"a.jpg": [PERSON]})
    document["categories"] = [
        {"id": index, "name": name} for index, name in enumerate(["all", "car", "person", "bus"])
    ]
    document["annotations"][0]["category_id"] = 2
    (found,) = scored(
        write(tmp_path / "truth.json", document), write(tmp_path / "found.json", entries(*categories))
    )
    assert [box[4] for box in found] == taken


@pytest.mark.parametrize(("categories", "taken"), [((1, 2), 2), ((0, 1), 1), ((1, 2, 18), 1)])
def test_ultralytics_counts_categories_from_1_and_once_did_from_0(yolo, tmp_path, categories, taken):
    assert scored(yolo, write(tmp_path / "found.json", entries(*categories, image_id="a"))) == [
        [[*PERSON, taken]]
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"1 {SHARES} 0.9\n0 0.5 0.5 0.1 0.1 0.95",
        f"0 {SHARES} 0.9\n2 0.5 0.5 0.1 0.1 0.95",
        f"1 {SHARES} 0.9 1",
        f"1 {SHARES} 0.9 17",
        "1 0.05 0.125 0.25 0.125 0.25 0.75 0.05 0.75 0.9",
        "1 0.05 0.125 0.25 0.2 0.1 0.75 0.9 3",
        f"1 {SHARES} {'0.1 0.3 0.77 ' * 17}0.9",
        f"1 {SHARES} {'0.1 0.3 ' * 17}0.9 4",
    ],
    ids=["own classes", "COCO's classes", "track 1", "track 17", "turned", "outline", "pose", "pose in xy"],
)
def test_what_save_txt_writes(yolo, tmp_path, text):
    path = write(tmp_path / "predict/labels/a.txt", text)
    for entry in (path, path.parent, path.parent.parent):
        assert scored(yolo, entry) == [[[*PERSON, 0.9]]]


def test_save_txt_without_scores_is_warned_of(yolo, tmp_path, caplog):
    assert scored(yolo, write(tmp_path / "labels/a.txt", f"1 {SHARES}").parent) == [[[*PERSON, 1]]]
    assert "save_conf=True" in caplog.text


def test_save_txt_of_a_video(tmp_path):
    write(tmp_path / "set/gt.txt", "2,1,10,0,40,100,1")
    write_video(tmp_path / "set/my_clip.mp4", 2)
    found = write(tmp_path / "labels/my_clip_2.txt", "0 0.5 0.5 0.5 1 0.9").parent
    assert scored(tmp_path / "set", found) == [[], [[40, 0, 120, 48, 0.9]]]


def test_yolo_does_not_count_roboflows_parent_category(tmp_path):
    document = coco({"a.jpg": [PERSON]})
    document["categories"] = [
        {"id": index, "name": name, "supercategory": "things" if index else "none"}
        for index, name in enumerate(["things", "car", "person"])
    ]
    document["annotations"][0]["category_id"] = 2
    found = write(tmp_path / "labels/a.txt", f"0 0.5 0.5 0.1 0.1 0.95\n1 {SHARES} 0.9")
    assert scored(write(tmp_path / "truth.json", document), found) == [[[*PERSON, 0.9]]]


def test_kittis_results(truth, tmp_path):
    write(
        tmp_path / "data/a.txt",
        KITTI.format("Car", *CAR, 1) + "\n" + KITTI.format("Pedestrian", *PERSON, 0.9),
    )
    assert scored(truth, tmp_path / "data") == [[[*PERSON, 0.9]]]


def test_a_tracker_of_several_classes(truth, tmp_path):
    found = write(tmp_path / "found.txt", "1,1,100,30,90,100,0.95,2,-1\n1,2,10,20,40,100,0.9,0,-1")
    assert scored(truth, found) == [[[*PERSON, 0.9]]]


def test_ids_and_stems_that_disagree_are_warned_of(tmp_path, caplog):
    truth = write(tmp_path / "truth.json", coco({"2.jpg": [PERSON], "1.jpg": [], "0007.jpg": []}))
    assert list(map(len, scored(truth, write(tmp_path / "found.json", entries(1))))) == [0, 0, 1]
    assert "ids and stems disagree: image_id 1 is '2.jpg'" in caplog.text
    both = entries(1, image_id=2) + entries(1, image_id=7)
    assert list(map(len, scored(truth, write(tmp_path / "found.json", both)))) == [1, 0, 1]


def test_supervisions_detections_of_several_classes():
    sv = pytest.importorskip("supervision")
    found = [
        sv.Detections(np.float32([box]), confidence=np.float32([0.9]), class_id=np.array([kind]))
        for box, kind in ((CAR, 2), (PERSON, 0))
    ]
    assert scored([[], [PERSON]], found) == [[], [[*PERSON, 0.9]]]


def test_categories_from_0_are_not_the_truths_from_1(truth, tmp_path):
    assert scored(truth, write(tmp_path / "found.json", entries(0, 1, 2))) == [[[*PERSON, 0]]]


@pytest.mark.parametrize(("label", "count"), [("human", 1), ("car", 0), (0, 1), (2, 0)])
def test_a_lone_class(truth, tmp_path, label, count):
    assert len(scored(truth, write(tmp_path / "found", [row(PERSON, confidence=1, label=label)]))[0]) == count


def test_a_lone_class_that_is_unknown_must_be_named(truth, tmp_path):
    found = write(tmp_path / "found", [row(PERSON, confidence=1, label="helmet")])
    with pytest.raises(BadFile, match="add --class with one of: helmet"):
        scored(truth, found)
