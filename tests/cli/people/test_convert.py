import json

import pytest
from clips import number_of, write_video
from labels import PERSON, boxes_of, coco, photo, random_scene, result, voc, write, write_results

from seewhy.boxes.datasets.formats.coco import dataset_document
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.media.images import load_image


def test_the_output_is_plain_coco_that_finds_its_photos_from_anywhere(cli, tmp_path):
    path = photo(tmp_path / "set/JPEGImages/a.jpg")
    objects = ("Pedestrian", PERSON), ("people", [60, 0, 90, 70]), ("dog", [1, 1, 9, 9])
    write(tmp_path / "set/Annotations/a.xml", voc(*objects, size=(0, 0)))
    assert cli("people", "convert", tmp_path / "set", "-o", tmp_path / "out.json").code == 0
    document = json.loads((tmp_path / "out.json").read_text())
    assert document["images"] == [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 160}]
    assert [(each["id"], each["name"]) for each in document["categories"]] == [(1, "person")]
    boxes = [(each["id"], each["bbox"], each["area"], each["iscrowd"]) for each in document["annotations"]]
    assert boxes == [(1, [10, 20, 40, 100], 4000, 0), (2, [60, 0, 30, 70], 2100, 1)]
    assert read_dataset(tmp_path / "out.json")[0].path == path


@pytest.mark.parametrize("seed", range(3))
def test_a_round_trip_loses_nothing(tmp_path, seed):
    truth, _ = random_scene(seed)
    back = read_dataset(write(tmp_path / "out.json", dataset_document(truth, tmp_path)))
    for kind in ("xyxy", "ignore", "visibility"):
        assert boxes_of(back, kind) == boxes_of(truth, kind)


def test_from_detections_on_a_video_to_corrected_labels(cli, tmp_path):
    write_video(tmp_path / "yard.mp4", 30)
    found = write_results(
        tmp_path / "found.jsonl",
        [result("yard.mp4", *[PERSON][: frame % 4], frame=frame) for frame in (0, 13, 26)],
    )
    labels = tmp_path / "labels"
    assert cli("people", "convert", found, "--frames", labels / "images", "-o", labels / "a.json").code == 0
    dataset = read_dataset(labels)
    assert boxes_of(dataset) == {
        "yard_000000.jpg": [],
        "yard_000013.jpg": [PERSON],
        "yard_000026.jpg": [PERSON],
    }
    assert [number_of(load_image(each.path)) for each in dataset] == [0, 13, 26]
    assert json.loads((labels / "a.json").read_text())["annotations"][0]["source"] == "model-labelled"
    write(labels / "annotations/instances_default.json", coco({"yard_000000.jpg": [PERSON]}, (160, 48)))
    assert boxes_of(read_dataset(labels)) == {"yard_000000.jpg": [PERSON]}


def test_detections_on_photos_elsewhere_need_their_folder(cli, tmp_path):
    path = photo(tmp_path / "holiday/a.jpg")
    arguments = (
        "people",
        "convert",
        write_results(tmp_path / "out/found.csv", [result("a.jpg", PERSON)], "csv"),
        "-o",
        tmp_path / "a.json",
    )
    assert "--images" in cli(*arguments).err
    assert cli(*arguments, "--images", path.parent).code == 0
    (one,) = read_dataset(tmp_path / "a.json")
    assert (one.path, one.xyxy.tolist()) == (path, [PERSON])


def test_a_name_in_the_labels_cannot_lead_frames_out_of_their_folder(cli, tmp_path):
    write_video(tmp_path / "v.mp4", 1)
    document = coco({"../v.mp4": [PERSON]})
    document["images"][0]["frame"] = 0
    write(tmp_path / "set/a.json", document)
    cli(
        "people",
        "convert",
        tmp_path / "set",
        "--frames",
        tmp_path / "set/frames",
        "-o",
        tmp_path / "out.json",
    )
    assert list(tmp_path.rglob("*.jpg")) == [tmp_path / "set/frames/v_000000.jpg"]


@pytest.mark.parametrize("source", ["", "a.json"])
def test_the_labels_are_never_overwritten_but_an_earlier_result_is(cli, tmp_path, source):
    labels = write(tmp_path / "a.json", coco({"a.jpg": [PERSON]}))
    before = labels.read_text()
    assert (cli("people", "convert", tmp_path / source, "-o", labels).code, labels.read_text()) == (2, before)
    assert [
        cli("people", "convert", tmp_path / source, "-o", tmp_path / "b.json").code for _ in range(2)
    ] == [0, 0]
