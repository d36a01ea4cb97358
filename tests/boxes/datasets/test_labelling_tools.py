"""Labels as CVAT, labelme, Label Studio, Roboflow, KITTI and Open Images write them."""

import pytest
from clips import write_video
from labels import PERSON, boxes_of, coco, photo, voc, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile

LYING = [-20, 50, 80, 90]  # PERSON, before a turn of 90° about its centre
BOX = 'xtl="10.00" ytl="20.00" xbr="50.00" ybr="120.00"'
KITTI = "0.00 {} -0.20 10.00 20.00 50.00 120.00 1.89 0.48 1.20 1.84 1.47 8.41 0.01"


@pytest.fixture
def people(tmp_path):
    """The boxes that a file gives the one photo, read from its folder and from the file alike."""
    photo(tmp_path / "a.jpg")

    def read(name, content, kind="xyxy"):
        path = write(tmp_path / name, content)
        assert boxes_of(read_dataset(path), kind) == boxes_of(read_dataset(tmp_path), kind)
        return boxes_of(read_dataset(tmp_path), kind)["a.jpg"]

    return read


def labelme(*shapes):
    shapes = [{"label": "person", "group_id": None, "flags": {}} | shape for shape in shapes]
    return {
        "version": "5.4.1",
        "shapes": shapes,
        "imagePath": "..\\a.jpg",
        "imageWidth": 200,
        "imageHeight": 160,
    }


@pytest.mark.parametrize(
    ("shapes", "boxes"),
    [
        ([{"shape_type": "rectangle", "points": [[50, 120], [10, 20]]}], [PERSON]),
        ([{"shape_type": "rectangle", "points": [[10, 20], [50, 20], [50, 120], [10, 120]]}], [PERSON]),
        ([{"points": [[10, 20], [50, 30], [20, 120]]}], [PERSON]),
        ([{"shape_type": "circle", "points": [[50, 50], [53, 54]]}], [[45, 45, 55, 55]]),
        ([{"shape_type": "line", "points": [[10, 20], [50, 120]]}], []),
        (
            [
                {"points": [[10, 20], [20, 30], [20, 60]], "group_id": 0},
                {"points": [[30, 70], [50, 80], [40, 120]], "group_id": 0},
                {"shape_type": "point", "points": [[1, 1]], "group_id": 0},
            ],
            [PERSON],
        ),
        ([], []),
    ],
)
def test_labelme(people, shapes, boxes):
    assert people("a.json", labelme(*shapes)) == boxes


def cvat(body, meta=""):
    head = f"<version>1.1</version><meta><task>{meta}</task></meta>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{head}{body}</annotations>'


@pytest.mark.parametrize(
    "shape",
    [
        f'<box label="person" occluded="0" {BOX}/><box label="car" {BOX}/><tag label="person"/>',
        '<box label="person" xtl="-20" ytl="50" xbr="80" ybr="90" rotation="270.00"/>',
        '<polygon label="Person" points="10.00,20.00;50.00,30.00;20.00,120.00"/>',
        '<mask label="person" rle="0, 4000" left="10" top="20" width="40" height="100"/>',
        '<ellipse label="person" cx="30" cy="70" rx="50" ry="20" rotation="90"/>',
        f'<!-- one --><box label="person" {BOX}/><skeleton label="person"><points points="1,1"/></skeleton>',
    ],
)
def test_cvat_for_images(people, shape):
    assert people(
        "annotations.xml", cvat(f'<image id="0" name="a.jpg" width="200" height="160">{shape}</image>')
    ) == [PERSON]


@pytest.mark.parametrize("media", ["clip.mp4", "images"])
def test_cvat_for_video(tmp_path, media):
    if media == "images":
        for frame in (2, 4, 6):
            photo(tmp_path / f"images/frame_{frame:06}.PNG")
    else:
        write_video(tmp_path / media, 7)
    meta = "<start_frame>2</start_frame><stop_frame>6</stop_frame><frame_filter>step=2</frame_filter>"
    boxes = f'<box frame="4" outside="0" {BOX}/><box frame="6" outside="1" {BOX}/>'
    track = f'<track id="0" label="person">{boxes}</track>'
    dataset = read_dataset(
        write(tmp_path / "annotations.xml", cvat(track, meta + "<source>clip.mp4</source>"))
    )
    assert [each.xyxy.tolist() for each in dataset] == [[], [PERSON], []]
    expected = ("images/frame_000004.PNG", None) if media == "images" else (media, 4)
    assert (dataset[1].path.relative_to(tmp_path).as_posix(), dataset[1].frame) == expected


def test_cvats_rotation_in_coco(people):
    document = coco({"a.jpg": [LYING]})
    document["annotations"][0]["attributes"] = {"occluded": False, "rotation": 90.0}
    assert people("a.json", document) == [PERSON]


@pytest.mark.parametrize(
    "text",
    [
        voc(
            (
                "person",
                LYING,
                "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>",
            )
        ),
        "<annotation><object><name>person</name><robndbox><cx>30</cx><cy>70</cy><w>100</w><h>40</h>"
        "<angle>1.570796</angle></robndbox></object></annotation>",
        "<annotation><object><name>person</name><deleted>0</deleted><polygon><pt><x>10</x><y>20</y></pt>"
        "<pt><x>50</x><y>120</y></pt></polygon></object><object><deleted>1</deleted></object></annotation>",
    ],
)
def test_rotation_and_outlines_in_voc(people, text):
    assert people("a.xml", text) == [PERSON]


UPRIGHT = {"x": 5, "y": 12.5, "width": 20, "height": 62.5, "rotation": 0}
SIZE = {"original_width": 200, "original_height": 160}


@pytest.mark.parametrize(
    "value",
    [
        UPRIGHT | {"rectanglelabels": ["person"]},
        {"x": 25, "y": 12.5, "width": 50, "height": 25, "rotation": 90, "rectanglelabels": ["person"]},
        {"points": [[5, 12.5], [25, 20], [10, 75]], "polygonlabels": ["person"]},
    ],
)
@pytest.mark.parametrize("name", ["/data/upload/1/0a1b2c3d-a.jpg", "/data/local-files/?d=set/a.jpg"])
def test_label_studio(people, value, name):
    done = {"was_cancelled": False, "result": [SIZE | {"value": value}, {"value": {"choices": ["day"]}}]}
    tasks = [
        {"annotations": [done, {"was_cancelled": True, "result": []}], "data": {"image": name}},
        {"annotations": [], "data": {"image": "b.jpg"}},
    ]
    assert people("export.json", tasks) == [PERSON]
    assert people("export.json", [{"image": name, "id": 1, "label": [value | SIZE]}]) == [PERSON]


def test_create_ml(people):
    box = {"label": "person", "coordinates": {"x": 30, "y": 70, "width": 40, "height": 100}}
    assert people("_annotations.createml.json", [{"image": "a.jpg", "annotations": [box]}]) == [PERSON]


def test_roboflows_table(people):
    rows = "a.jpg,200,160,PERSON ,10,20,50,120\na.jpg,200,160,car,1,2,30,40"
    assert people("gt.csv", f"filename,width,height,class,xmin,ymin,xmax,ymax\n\n{rows}") == [PERSON]


@pytest.mark.parametrize(
    "text",
    ["b.jpg\na.jpg 1,2,30,40,0 10,20,50,120,1", "b.jpg,,,,,\na.jpg,1,2,30,40,car\na.jpg,10,20,50,120,person"],
)
def test_roboflows_lists_for_keras_and_retinanet(people, tmp_path, text):
    write(tmp_path / "_classes.txt", "car\nperson")
    assert people("_annotations.txt", text) == [PERSON]
    assert boxes_of(read_dataset(tmp_path))["b.jpg"] == []


def test_open_images(people):
    text = (
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf\n"
        "a,xclick,/m/04yx4,1,0.05,0.25,0.125,0.75,0,0\n"
        "a,xclick,/m/01g317,1,0.5,1,0,1,0,1\n"
        "a,xclick,/m/0k4j,1,0,1,0,1,0,0\n"
        "elsewhere,xclick,/m/01g317,1,0,1,0,1,0,0\n"
    )
    assert people("bbox.csv", text) == [PERSON]
    assert people("bbox.csv", text, "ignore") == [[100, 0, 200, 160]]


def test_kitti_as_it_unpacks(tmp_path):
    for name in (
        "training/image_2/000000",
        "training/image_3/000000",
        "testing/image_2/000000",
        "training/image_2/000001",
    ):
        photo(tmp_path / f"{name}.png")
    rows = [
        f"Pedestrian {KITTI.format(2)}",
        f"Car {KITTI.format(0)}",
        "DontCare -1 -1 -10 1 2 3 4 -1 -1 -1 -1000 -1000 -1000 -10",
    ]
    write(tmp_path / "training/label_2/000000.txt", "\n".join(rows))
    write(tmp_path / "training/label_2/000001.txt", "")
    write(tmp_path / "training/calib/000000.txt", "P0: " + "7.07e+02 " * 12)
    first, second = read_dataset(tmp_path)
    assert (first.path, second.xyxy.size) == (tmp_path / "training/image_2/000000.png", 0)
    assert (first.xyxy.tolist(), first.visibility.tolist(), first.ignore.tolist()) == (
        [PERSON],
        [0.5],
        [[1, 2, 3, 4]],
    )


def test_kittis_tracks(tmp_path):
    path = photo(tmp_path / "image_02/0003/000001.png")
    write(tmp_path / "label_02/0003.txt", f"1 7 Pedestrian {KITTI.format(0)}")
    assert [(each.path, each.xyxy.tolist()) for each in read_dataset(tmp_path)] == [
        (None, []),
        (path, [PERSON]),
    ]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.json", labelme({"points": [[10, 20], [50, 120]]}, {"points": []}), "shapes[1]"),
        ("a.xml", voc(("person", PERSON), ("person", [1, 2, "NaN", 4])), "<object> 2"),
        ("a.csv", "file,x1,y1,x2,y2\na.jpg,10,20,50,120\na.jpg,1,2,#N/A,4", "line 3"),
        ("b.json", coco({"a.jpg": [PERSON, [1, 2, 3, float("nan")]]}), "annotations[1]"),
    ],
)
def test_one_odd_record_is_dropped_with_a_count(people, caplog, name, content, place):
    assert people(name, content) == [PERSON]
    assert place in caplog.text
    assert "odd records, dropped: 1" in caplog.text


def test_a_class_is_folded_in_case_and_spaces(tmp_path):
    path = write(tmp_path / "a.xml", voc(("Traffic\xa0 Warden", PERSON), ("van", [1, 2, 3, 4])))
    assert boxes_of(read_dataset(path, [" traffic warden"])) == {"a.jpg": [PERSON]}


def test_a_projects_tracks_are_refused_by_name(tmp_path):
    text = "<annotations><meta><project><tasks><task/><task/></tasks></project></meta></annotations>"
    with pytest.raises(BadFile, match="tracks of several videos"):
        read_dataset(write(tmp_path / "annotations.xml", text))
