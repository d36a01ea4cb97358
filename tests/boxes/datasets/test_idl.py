import pytest
from labels import PERSON, boxes_of, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile


def test_corners_in_any_order_scores_and_empty_photos(tmp_path):
    text = '"left/a (1).png": (50, 120, 10, 20):-1, (-3, 1, 4, 9):0.5/2;\n'
    text += '"left/b.png";\n"left/c.png": (50,20,10,120).'
    expected = {"left/a (1).png": [PERSON, [-3, 1, 4, 9]], "left/b.png": [], "left/c.png": [PERSON]}
    assert boxes_of(read_dataset(write(tmp_path / "a.idl", text))) == expected


@pytest.mark.parametrize("line", ['"b.png": (1, 2, 3);', '"b.png": (1, 2, 3, 4', "b.png: (1, 2, 3, 4);"])
def test_a_broken_line_is_refused(tmp_path, line):
    with pytest.raises(BadFile, match="line 2"):
        read_dataset(write(tmp_path / "a.idl", f'"a.png";\n{line}'))
