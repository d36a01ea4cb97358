import json
import struct
import zlib

import numpy as np
import pytest
import scipy.io
from clips import write_seq
from labels import PERSON, write

from seewhy.boxes.datasets.formats import matlab
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.evaluation.comparison import evaluate_people
from seewhy.runtime.errors import BadFile

TEXT = """% vbb version=1.400000
nFrame=60 n=2
log=[0.000000 ]

-----------------------------------
lbl='person' str=29 end=30 hide=0
pos =[10 20 40 100; 10 20 40 100; ]
posv=[10 20 40 25; 0 0 0 0; ]
occl=[1 0 ]
lock=[1 1 ]

-----------------------------------
lbl='people' str=30 end=30 hide=0
pos =[300 20 90 60; ]
posv=[0 0 0 0; ]
occl=[0 ]
lock=[1 ]
"""


def write_vbb(path, compressed=False):
    """The same annotation as TEXT, as MATLAB saves it."""
    kind = [(name, object) for name in ("id", "pos", "posv", "occl", "lock")]
    lists = np.empty((1, 60), object)
    labels = np.empty((1, 3), object)
    lists.fill(np.zeros((0, 0)))
    box = np.array([10.0, 20, 40, 100])
    none = np.zeros(4, np.uint8)
    lists[0, 28] = np.array([(1, box, np.array([10, 20, 40, 25]), 1, 1)], kind)
    lists[0, 29] = np.array([(1, box, none, 0, 1), (3, np.array([300, 20, 90, 60]), none, 0, 1)], kind)
    labels[0, 0] = "person"
    labels[0, 1] = np.zeros((0, 0))
    labels[0, 2] = "people"
    path.parent.mkdir(parents=True, exist_ok=True)
    variables = {"vers": 1.4, "A": {"nFrame": 60, "objLists": lists, "maxObj": 3, "objLbl": labels}}
    scipy.io.savemat(path, variables, appendmat=False, do_compression=compressed)
    return path


@pytest.mark.parametrize("form", ["plain", "compressed", "text"])
def test_caltech_as_it_unpacks(tmp_path, form):
    path = tmp_path / "annotations/set06/V000.vbb"
    write(path, TEXT) if form == "text" else write_vbb(path, form == "compressed")
    for name in ("set06", "set07"):
        (tmp_path / "videos" / name).mkdir(parents=True)
        write_seq(tmp_path / "videos" / name / "V000.seq", 2)
    for entry in (tmp_path, path):
        dataset = read_dataset(entry)
        assert [each.frame for each in dataset if len(each.xyxy)] == [28, 29]
        assert (len(dataset), dataset[0].path) == (60, tmp_path / "videos/set06/V000.seq")
        assert (dataset[28].xyxy.tolist(), dataset[28].visibility.tolist()) == ([PERSON], [0.25])
        assert dataset[29].ignore.tolist() == [[300, 20, 390, 80]]


def test_frames_29_and_59_are_scored_also_after_converting(cli, tmp_path):
    write_vbb(tmp_path / "truth/set06/V000.vbb")
    write_vbb(tmp_path / "truth/set07/V000.vbb")
    write(tmp_path / "res/set06/V000.txt", "30,10,20,40,100,5\n29,400,20,40,100,9\n")
    write(tmp_path / "res/set07/V000.txt", "")
    cli("people", "convert", tmp_path / "truth", "-o", tmp_path / "coco.json")
    for truth in ("truth", "coco.json"):
        (score,) = json.loads(cli("people", "evaluate", tmp_path / truth, tmp_path / "res", "--json").out)
        assert (score["images"], score["people"], score["miss_rate"]) == (4, 2, pytest.approx(0.5))


def test_a_damaged_file_gives_a_result_or_a_clear_error(tmp_path):
    """About one in a thousand of these changes crashes SciPy's reader."""
    path = write_vbb(tmp_path / "V000.vbb")
    random = np.random.default_rng(0)
    refused = 0
    data = path.read_bytes()
    for _ in range(150):
        changed = bytearray(data)
        changed[random.integers(124, len(data))] = random.integers(256)
        path.write_bytes(changed[: len(data) if random.random() < 0.9 else random.integers(len(data))])
        try:
            assert len(read_dataset(path, ["person"])) == 60
        except BadFile:
            refused += 1
    assert refused > 10


def test_a_compression_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(matlab, "MAX_UNPACKED_BYTES", 1 << 20)
    path = write_vbb(tmp_path / "V000.vbb")
    body = zlib.compress(bytes(2 << 20))
    path.write_bytes(path.read_bytes()[:128] + struct.pack("<II", 15, len(body)) + body)
    with pytest.raises(BadFile, match="unpacks to more than the limit"):
        read_dataset(path)


def test_results_in_a_file_for_each_frame(tmp_path):
    write_vbb(tmp_path / "truth/set06/V000.vbb")
    write_vbb(tmp_path / "truth/set07/V000.vbb")
    write(tmp_path / "res/set07/V000/I00029.txt", "10,20,40,100,5")
    write(tmp_path / "res/set07/V000/I00059.txt", "")
    found = evaluate_people(tmp_path / "truth", tmp_path / "res").evaluation.found
    assert [each.xyxy.tolist() for each in found] == [[], [], [PERSON], []]
