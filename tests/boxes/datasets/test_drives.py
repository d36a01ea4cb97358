"""Windows has no relative path from one drive to another, and `os.path` raises where there is none."""

import json
import os

import pytest
from labels import PERSON, boxes_of, coco, photo, write

from seewhy.boxes.datasets.conversion import convert
from seewhy.boxes.datasets.labels import read_dataset


@pytest.fixture(autouse=True)
def drives(tmp_path, monkeypatch):
    """Each folder in `tmp_path` is a drive."""

    def on_one_drive(function, paths_in):
        def call(*arguments):
            paths = [os.fspath(path) for path in paths_in(arguments)]
            if len({path.removeprefix(str(tmp_path))[:2] for path in paths if str(tmp_path) in path}) > 1:
                raise ValueError("Paths don't have the same drive")
            return function(*arguments)

        return call

    monkeypatch.setattr(os.path, "relpath", on_one_drive(os.path.relpath, lambda arguments: arguments))
    monkeypatch.setattr(
        os.path, "commonpath", on_one_drive(os.path.commonpath, lambda arguments: arguments[0])
    )


def test_converting_to_another_drive(tmp_path):
    path = photo(tmp_path / "D/a.jpg")
    labels = write(tmp_path / "D/a.json", coco({"a.jpg": [PERSON]}))
    output = write(tmp_path / "C/out.json", "")
    convert(labels, output, (), None, None)
    assert json.loads(output.read_text())["info"]["image_folder"] == str(path.parent)
    assert read_dataset(output)[0].path == path


def test_labelled_photos_on_two_drives(tmp_path):
    people = {str(photo(tmp_path / drive / "a.jpg")): [PERSON] for drive in "CD"}
    assert boxes_of(read_dataset(write(tmp_path / "C/a.json", coco(people)))) == people
