import io
import json
import pickle
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from seewhy.runtime.errors import BadFile
from seewhy.runtime.modelfile import ModelFile, ModelFormat

PEOPLE = ModelFormat("people")
MODEL = PEOPLE.file({"seed": 3}, {"layer/w": np.arange(6, dtype=np.float16).reshape(2, 3)})


def saved(model):
    model.write(buffer := io.BytesIO())
    return buffer.getvalue()


def archive(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as written:
        for name, content in members.items():
            written.writestr(name, content)
    return buffer.getvalue()


def manifest(version=1):
    return json.dumps({"format": "seewhy", "version": version, "job": "people", "model": {}})


def object_array():
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    return buffer.getvalue()


def test_a_model_comes_back_whole_and_always_as_the_same_bytes(tmp_path):
    MODEL.save(tmp_path / "a.seewhy")
    loaded = PEOPLE.load(tmp_path / "a.seewhy")
    assert loaded.manifest == {"seed": 3}
    np.testing.assert_array_equal(loaded.arrays["layer/w"], MODEL.arrays["layer/w"], strict=True)
    assert saved(loaded) == (tmp_path / "a.seewhy").read_bytes()


REFUSED = {
    "truncated or damaged": saved(MODEL)[:-30],
    "is a words model; this needs a people model": saved(ModelFile("words", {}, {}, version=7)),
    "is a pickle": pickle.dumps({"weights": [1]}),
    "is a pickle, which": archive({"model/data.pkl": b""}),
    "damaged model": archive({"manifest.json": manifest(), "w.npy": object_array()}),
    "newer seewhy": archive({"manifest.json": manifest(2)}),
    "an archive, but not": archive({"a.txt": ""}),
    "is not a seewhy model": b"",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_other_files_are_refused_by_name(tmp_path, cause):
    (tmp_path / "a.seewhy").write_bytes(REFUSED[cause])
    with pytest.raises(BadFile, match=f"a.seewhy: .*{cause}"):
        PEOPLE.load(tmp_path / "a.seewhy")


def test_no_changed_byte_gives_other_weights_or_another_error(tmp_path):
    whole = saved(MODEL)
    for position in range(len(whole)):
        changed = bytearray(whole)
        changed[position] ^= 0xFF
        (tmp_path / "a.seewhy").write_bytes(changed)
        with suppress(BadFile):
            loaded = PEOPLE.load(tmp_path / "a.seewhy")
            assert loaded.manifest == MODEL.manifest
            assert all((array == MODEL.arrays[name]).all() for name, array in loaded.arrays.items())


def test_a_file_passes_through_the_migrations_that_came_after_it(tmp_path):
    def rename(file):
        return replace(file, manifest={"seeds": [file.manifest["seed"]]})

    def extend(file):
        return replace(file, manifest={"seeds": [*file.manifest["seeds"], file.version]})

    third = ModelFormat("people", (rename, extend))
    path = tmp_path / "a.seewhy"
    second = ModelFormat("people", (rename,)).file({"seeds": [5]}, {})
    for stored, seeds in [(MODEL, [3, 2]), (second, [5, 2]), (third.file({"seeds": []}, {}), [])]:
        stored.save(path)
        assert (third.load(path).version, third.load(path).manifest) == (3, {"seeds": seeds})
    PEOPLE.file({}, {}).save(path)
    with pytest.raises(BadFile, match="damaged"):
        third.load(path)
