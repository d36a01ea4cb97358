import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from labels import PERSON, random_scene, result, write, write_results

from seewhy.boxes.datasets.results import FILE_FORMATS, format_for, format_results, read_detections
from seewhy.boxes.datasets.results_builder import Context
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.runtime.errors import BadFile, SeewhyError


def results_in(path):
    return read_detections(path).results


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "jsonl",
            '{"file": "v.mp4", "frame": 2, "time": 0.08, '
            '"boxes": [[10.0, 20.0, 50.0, 120.0]], "scores": [0.9]}\n',
        ),
        ("csv", "file,frame,time,x1,y1,x2,y2,score\nv.mp4,2,0.08,10.0,20.0,50.0,120.0,0.900000\n"),
        ("mot", "3,-1,10.0,20.0,40.0,100.0,0.900000,-1,-1,-1\n"),
        ("caltech", "3,10.0,20.0,40.0,100.0,0.900000\n"),
    ],
)
def test_the_text_of_each_format(name, text):
    assert "".join(format_results([replace(result("v.mp4", PERSON, frame=2), time=0.08)], name)) == text


def test_coco_results_carry_names_and_ids():
    results = [result("none.jpg"), result("a.jpg", PERSON, image_id=0), result("b.jpg", PERSON)]
    box = {"category_id": 1, "bbox": [10, 20, 40, 100], "score": 0.9}
    expected = [
        {"image_id": 0, "file_name": "a.jpg"} | box,
        {"image_id": "b.jpg", "file_name": "b.jpg"} | box,
    ]
    assert json.loads("".join(format_results(results, "coco"))) == expected


@pytest.mark.parametrize("name", FILE_FORMATS)
@pytest.mark.parametrize("seed", range(3))
def test_every_format_returns_the_very_same_numbers(tmp_path, name, seed):
    results = [FrameResult("v.mp4", index, None, each) for index, each in enumerate(random_scene(seed)[1])]

    def numbers(results):
        return {
            each.frame: (each.detections.xyxy.tolist(), each.detections.confidence.tolist())
            for each in results
            if len(each.detections)
        }

    assert numbers(results_in(write_results(tmp_path / "any name", results, name))) == numbers(results)
    assert not results_in(write_results(tmp_path / "none", [], name))


@pytest.mark.parametrize("name", ["jsonl", "csv", "coco"])
@pytest.mark.parametrize(
    "file", ['é "x", y;.jpg', "=1+1.jpg", "a\nb.jpg", "a\rb.jpg", "\r\n.jpg", "\x1b[31m.jpg", "file"]
)
def test_odd_names_survive(tmp_path, name, file):
    assert results_in(write_results(tmp_path / "found", [result(file, PERSON)], name))[0].file == file


def test_a_name_is_never_a_formula():
    assert "\n./=1+1.jpg," in "".join(format_results([result("=1+1.jpg", PERSON)], "csv"))


def test_a_skipped_photo_keeps_its_number():
    assert "".join(format_results([replace(result("c.jpg", PERSON), position=3)], "mot")).startswith("3,")


def test_mot_holds_one_sequence():
    with pytest.raises(SeewhyError, match=r"b\.mp4: MOT output holds one video"):
        list(format_results([result("a.mp4", frame=0), result("b.mp4", frame=0)], "mot"))


def test_the_suffix_chooses_the_format():
    assert [format_for(name and Path(name)) for name in (None, "a.CSV", "a.json", "a.txt")] == [
        "jsonl",
        "csv",
        "coco",
        "mot",
    ]
    with pytest.raises(SeewhyError, match="--format"):
        format_for(Path("a.xlsx"))


def test_a_pipe_is_read_whole():
    text = "".join(format_results([result(f"{index}.jpg", PERSON) for index in range(150)], "jsonl"))
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as stream:
        stream.write(text)
    with os.fdopen(reader):
        assert len(results_in(Path(f"/dev/fd/{reader}"))) == 150


def test_a_table_from_a_spreadsheet(tmp_path):
    text = "Run 7\r\n\r\nScore;File Name;XMin;YMin;XMax;YMax\r\n0,5;sub\\é.jpg;10,5;20;50;120\r\n;;;;;\r\n"
    (one,) = results_in(write(tmp_path / "found.csv", text, "cp1252"))
    assert (one.file, one.detections.xyxy.tolist(), one.detections.confidence[0]) == (
        "sub/é.jpg",
        [[10.5, 20, 50, 120]],
        0.5,
    )


def test_of_several_categories_only_person_is_read(tmp_path, caplog):
    entries = [
        {"image_id": 1, "category_id": category, "bbox": [category, 0, 9, 9], "score": 1}
        for category in (3, 1)
    ]
    assert results_in(write(tmp_path / "found.json", entries))[0].detections.xyxy.tolist() == [[1, 0, 10, 9]]
    assert "category_id 1 is taken as person" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"file": "a", "boxes": [[1, 2, 3, 4]], "scores": []}', "line 1: has 1 boxes but 0 scores"),
        ('{"file": "a", "boxes": [[1, 2, 3, 4]], "scores": [NaN]}', "line 1: has nan"),
        ('{"file": "a", "boxes": [[1, 2, 3, 4]], "scores": [1]}\n' * 2, "line 2: lists a a second time"),
        ('[{"image_id": 1, "bbox": [1, 2, 3, 4]}]', r"detection \[0\] has no 'score'"),
        ("file,x1,y1,x2,y2\na,1,2,3,4", "no column score"),
        ("file,x1,y1,x2,y2,score\na,1,5,2,3,4,1", "line 2: has 7 cells"),
        ("1,-1,1,2,3,4,0.5\n2,-1,1,2", "line 2: has 4 numbers"),
        ("1,-1,1,n/a,3,4,0.5", "line 1: has 'n/a' where a number belongs"),
        ("1,-1,1,2,3,4,nan", "line 1: has 'nan'"),
        ("Dear Sir", "no detections in a known format"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(BadFile, match=cause):
        results_in(write(tmp_path / "found", text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jsonl", '"scores": [0.9], "ids": [7]}'),
        ("csv", "score,id\nv.mp4,2,,10.0,20.0,50.0,120.0,0.900000,7\n"),
        ("mot", "3,7,10.0,"),
        ("coco", '"track_id": 7'),
    ],
)
def test_tracked_people_carry_their_ids(tmp_path, name, text):
    found = [Detections([], [], []), Detections([PERSON], [0.9], [7])]
    path = write_results(
        tmp_path / "found", [FrameResult("v.mp4", 1 + at, None, found[at]) for at in (0, 1)], name
    )
    assert text in path.read_text()
    assert results_in(path)[-1].detections.xyxy.tolist() == [PERSON]


@pytest.mark.parametrize("name", FILE_FORMATS)
def test_saved_detections_are_given_by_frame(tmp_path, name):
    saved = read_detections(write_results(tmp_path / "found", [result("v.mp4", PERSON, frame=2)], name))
    assert not len(saved.of("videos/v.mp4", 1, None, (200, 160)))
    with pytest.raises(BadFile, match="is about none of these pictures"):
        saved.check_used()
    assert saved.of("videos/v.mp4", 2, None, (200, 160)).xyxy.tolist() == [PERSON]
    saved.check_used()
    assert saved.frames("v.mp4") == [2]


def test_saved_detections_of_photos_and_in_shares(tmp_path):
    saved = read_detections(write(tmp_path / "det.txt", "2,-1,10,20,40,100,0.9"))
    assert [len(saved.of("x.jpg", None, position, (200, 160))) for position in (1, 2)] == [0, 1]
    folder = write(tmp_path / "labels/v_3.txt", "0 0.5 0.5 0.5 1 0.9").parent
    saved = read_detections(folder, Context(videos=["v.mp4"]))
    assert saved.of("v.mp4", 2, None, (200, 160)).xyxy.tolist() == [[50, 0, 150, 160]]


def test_control_characters_are_quoted():
    assert '\n"a\x1b.jpg",' in "".join(format_results([result("a\x1b.jpg", PERSON)], "csv"))


def test_videos_of_one_name_keep_their_own_detections(tmp_path):
    results = [result("a/v.mp4", PERSON, frame=0), result("b/v.mp4", PERSON, frame=1)]
    saved = read_detections(write_results(tmp_path / "found", results))
    assert saved.frames("clips/b/v.mp4") == [1]
    assert [len(saved.of("clips/b/v.mp4", frame, None, (200, 160))) for frame in (0, 1)] == [0, 1]
    with pytest.raises(BadFile, match=r"has both a/v\.mp4 and b/v\.mp4"):
        saved.frames("v.mp4")
