import pytest
from clips import write_video
from labels import PERSON, boxes_of, photo, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile

BOX = "10,20,40,100"


def test_a_video_counts_frames_from_0_and_only_scoring_takes_those_after_the_last_box(tmp_path):
    video = write_video(tmp_path / "video.mp4", 5)
    write(tmp_path / "gt.txt", f"3,1,{BOX},1,-4.1,7.3,0\n1,1,{BOX},0,-1,-1,-1\n")
    write(tmp_path / "a tracker.txt", f"2,1,{BOX},0.7,-1,-1,-1\n")
    dataset = read_dataset(tmp_path)
    assert [(each.frame, len(each.xyxy), len(each.ignore)) for each in dataset] == [
        (0, 0, 1),
        (1, 0, 0),
        (2, 1, 0),
    ]
    assert (dataset[2].path, dataset[2].size, dataset[2].xyxy.tolist()) == (video, (160, 48), [PERSON])
    assert len(read_dataset(tmp_path / "gt.txt", trailing=True)) == 5


def test_the_layout_classes_and_visibility_of_mot17(tmp_path):
    for sequence in ("MOT17-02", "MOT17-04"):
        photo(tmp_path / sequence / "img1/000001.jpg")
        photo(tmp_path / sequence / "img1/000002.jpg")
        write(
            tmp_path / sequence / "gt/gt.txt", f"2,1,{BOX},1,1,0.25\n2,2,0,0,5,9,1,7,1\n2,3,0,0,6,9,1,3,1\n"
        )
        write(tmp_path / sequence / "det/det.txt", f"1,-1,{BOX},1\n")
    dataset = read_dataset(tmp_path)
    assert [len(each.xyxy) for each in dataset] == [0, 1, 0, 1]
    last = dataset[-1]
    assert (last.name, last.visibility.tolist()) == ("MOT17-04/img1/000002.jpg", [0.25])
    assert last.ignore.tolist() == [[0, 0, 5, 9]]


def test_the_export_of_cvat(tmp_path):
    photo(tmp_path / "img1/frame_9.png")
    photo(tmp_path / "img1/frame_10.png")
    write(tmp_path / "gt/labels.txt", "cat\nperson\n")
    write(tmp_path / "gt/gt.txt", f"1,-1,0,0,5,9,1,1,1.0\n2,-1,{BOX},1,2,1.0\n")
    assert boxes_of(read_dataset(tmp_path)) == {"frame_9.png": [], "frame_10.png": [PERSON]}


def test_without_pictures_seqinfo_gives_the_length(tmp_path):
    write(tmp_path / "s/seqinfo.ini", "[Sequence]\nseqLength=4\nimWidth=640\nimHeight=480\n")
    dataset = read_dataset(write(tmp_path / "s/gt/gt.txt", f"1,1,{BOX},1,1,1"), trailing=True)
    assert (len(dataset), dataset[0].name, dataset[0].size) == (4, "s/img1/000001.jpg", (640, 480))


@pytest.mark.parametrize(
    "text",
    [
        "frame,id,left,top,width,height\n1,1,10.5,20,39.5,100",
        "Camera 2\n\n1;1;10,5;20;39,5;100;1;;\n;;;;\n",
        '1,1,"10,5",20,"39,5",100,1',
        "1 1 10.5 20 39.5 100 1 -1 -1 -1",
    ],
)
def test_as_a_spreadsheet_saves_it(tmp_path, text):
    assert read_dataset(write(tmp_path / "gt.txt", text, "utf-16"))[0].xyxy.tolist() == [[10.5, 20, 50, 120]]


@pytest.mark.parametrize(
    ("frame", "cause"), [(0, "whole numbers from 1"), (1.5, "whole"), (999_999_999, "limit")]
)
def test_a_wrong_frame_is_refused(tmp_path, frame, cause):
    with pytest.raises(BadFile, match=f"line 2: .*{cause}"):
        read_dataset(write(tmp_path / "gt.txt", f"1,1,{BOX}\n{frame},1,{BOX}"))


def test_of_several_videos_the_name_chooses(tmp_path):
    write_video(tmp_path / "door.mp4", 1)
    write_video(tmp_path / "yard.mp4", 1)
    assert read_dataset(write(tmp_path / "yard_gt.txt", f"1,1,{BOX}"))[0].name == "yard.mp4"
    with pytest.raises(BadFile, match="beside 2 videos"):
        read_dataset(write(tmp_path / "gt.txt", f"1,1,{BOX}"))


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#WERT!", "#####", "n/a"])
@pytest.mark.parametrize("name", ["gt.txt", "boxes.txt"])
def test_a_bad_first_row_is_named_with_its_cell(tmp_path, cell, name):
    path = write(tmp_path / name, f"1,1,{cell},20,40,100,1,1,1\n2,1,{BOX},1,1,1 # seen\n")
    with pytest.raises(BadFile, match=f"line 1: has '{cell}' where a number belongs"):
        read_dataset(path)
