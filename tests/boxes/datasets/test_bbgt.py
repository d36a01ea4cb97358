import pytest
from labels import write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile

HEADER = "% bbGt version=3\n"


def test_visibility_and_ignore_regions_follow_the_toolbox(tmp_path):
    rows = [
        "person 10 20 40 100 0 10 20 40 10 0 0",
        "person 11 20 40 100 1 11 20 40 25 0 0",
        "person 12 20 40 100 1 12 20 40 100 0 0",
        "person 13 20 40 100 1 0 0 0 0 0 0",
        "person 14 20 40 100 0 0 0 0 0 1 0",
        "people 15 20 40 100 0 0 0 0 0 0 0",
        "person? 16 20 40 100 0 0 0 0 0 0 0",
    ]
    (one,) = read_dataset(write(tmp_path / "a.txt", HEADER + "\n".join(rows)))
    assert (one.visibility.tolist(), one.ignore[:, 0].tolist()) == ([1, 0.25, 0, 1], [14, 15, 16])


def test_only_files_named_as_caltech_names_them_get_its_rules(tmp_path):
    write(tmp_path / "set06_V000_I00029.txt", HEADER)
    write(tmp_path / "yard.txt", HEADER)
    assert [each.caltech for each in read_dataset(tmp_path)] == [True, False]


def test_a_short_row_is_refused(tmp_path):
    with pytest.raises(BadFile, match="line 2: has 4 numbers"):
        read_dataset(write(tmp_path / "a.txt", HEADER + "person 1 2 3 4"))
