"""`PhotoTagger`, and the model file that it shares with the commands."""

import json
import pickle
import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from dask_cluster import Cluster
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from textures import HEIGHT, PAIRS, WIDTH, picture

from seewhy import PhotoTagger, SeewhyError
from seewhy.words.stored import FORMAT

pytest_plugins = ["textures", "tiny_encoders"]

SMALL = {"size": 16, "descriptor": "sift", "n_gaussians": 32}


@pytest.fixture(scope="module")
def tagger(model):
    return PhotoTagger.load(model)


def test_fitting_a_folder_writes_the_file_of_the_command(tagged_photos, model, tagger, tmp_path):
    fitted = PhotoTagger(**SMALL).fit(tagged_photos)
    fitted.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == model.read_bytes()
    assert tagger.get_params() == fitted.get_params()
    assert tagger.classes_.tolist() == ["bars", "luck", "New York", "rain", "stripes"]
    assert tagger.tag(picture(*PAIRS[0])) == pytest.approx(fitted.tag(picture(*PAIRS[0])))


def test_one_picture_or_a_list_is_answered_as_the_command_answers(cli, model, tagger, photos):
    paths = sorted(photos.iterdir())
    printed = [json.loads(line)["tags"] for line in cli("words", "tag", model, photos).out.splitlines()]
    assert tagger.tag(paths) == [pytest.approx(tags, abs=1e-3) for tags in printed]
    assert tagger.predict_proba(paths).shape == (12, 5)
    assert np.array_equal(
        pickle.loads(pickle.dumps(tagger)).predict_proba(paths[3]), tagger.predict_proba(paths)[3]
    )
    assert np.linalg.norm(tagger.transform(paths), axis=1) == pytest.approx(np.ones(12))
    assert tagger.dictionary_.transform(paths).shape == (12, 16)
    assert (tagger.predict_proba([]).shape, len(tagger.transform([]))) == ((0, 5), 0)


def test_where_answers_in_pixels(tagger):
    left, right = tagger.where([picture("bars", "rain"), np.asarray(picture("rain", "bars"))], "bars")
    assert left.xyxy == pytest.approx((0, 0, WIDTH / 2, HEIGHT), abs=20)
    assert right.xyxy == pytest.approx((WIDTH / 2, 0, WIDTH, HEIGHT), abs=20)
    row, column = np.multiply(right.peak[::-1], right.heat.shape) // (HEIGHT, WIDTH)
    assert right.heat[int(row), int(column)] > 0.9


def test_labels_work_in_cross_validation_and_a_matrix_gives_a_matrix():
    kinds = np.array([2, 10, 33] * 4)
    descriptors = [np.random.default_rng(n).normal(kind, 1, (30, 4)) for n, kind in enumerate(kinds)]
    tagger = PhotoTagger(3, descriptor="precomputed")
    with pytest.raises(NotFittedError):
        tagger.predict(descriptors)
    assert cross_val_score(tagger, descriptors, kinds, cv=2).tolist() == [1, 1]
    assert clone(tagger).fit(descriptors, kinds).classes_.tolist() == [2, 10, 33]
    matrix = kinds[:, None] == [2, 5, 10, 33]
    assert np.array_equal(tagger.fit(descriptors, matrix).predict(descriptors), matrix)


def test_an_unreadable_photo_raises_so_that_rows_stay_aligned(tagger, photos):
    (photos / "01.png").write_bytes(b"")
    with pytest.raises(SeewhyError, match=r"01\.png"):
        tagger.predict_proba(sorted(photos.iterdir()))


def test_the_dictionary_shows_its_topics_and_typical_patches(tagger):
    assert sorted(word for topic in tagger.dictionary_.topic_words_ for word in topic) == sorted(
        tagger.classes_
    )
    portraits = tagger.dictionary_.portraits([picture(*pair) for pair in PAIRS], PAIRS)
    bars = np.array(
        next(one for one in portraits if one.words and one.words[0][0] == "bars").patches[0], float
    )
    assert np.abs(np.diff(bars, axis=1)).mean() > 2 * np.abs(np.diff(bars, axis=0)).mean()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "dictionary/means",
            lambda array: array * np.nan,
            "dictionary/means holds something other than finite",
        ),
        ("dictionary/visual_words", lambda array: array + 16, "dictionary/visual_words is out of range"),
        ("learner/coefficients", lambda array: array[1:], "coefficients has the shape"),
        ("learner/curves", lambda array: array[1:], "curves has the shape"),
        ("features/mean", lambda array: array[1:], "features/axes has the shape"),
        ("learner/rows", lambda array: array + 1000, "learner/rows is out of range"),
        ("places/rates", None, "it lacks places/rates"),
    ],
)
def test_a_model_without_sense_is_refused_by_name(model, tmp_path, name, change, message):
    file = FORMAT.load(model)
    arrays = {
        key: change(array) if key == name else array
        for key, array in file.arrays.items()
        if change or key != name
    }
    replace(file, arrays=arrays).save(tmp_path / "odd.model")
    with pytest.raises(SeewhyError, match=rf"odd\.model: is a damaged model \(.*{message}"):
        PhotoTagger.load(tmp_path / "odd.model")


def test_other_weights_are_refused_by_name_here_and_on_dask_workers(
    cli, tiny_encoders, photos, tmp_path, monkeypatch
):
    from safetensors.numpy import load_file, save_file

    monkeypatch.chdir(tmp_path)
    weights = load_file(tiny_encoders[0] / "dinov2/model.safetensors")
    for folder, change in {"ours": 0, "other": 1}.items():
        (tmp_path / folder).mkdir()
        save_file(
            {**weights, "layernorm.bias": weights["layernorm.bias"] + change}, f"{folder}/model.safetensors"
        )
    PhotoTagger(4, n_gaussians=8, weights="ours").fit(sorted(photos.iterdir()), PAIRS).save("model")
    refusal = r"other/model\.safetensors: these are not the DINOv2 weights that the model was learned with"
    with pytest.raises(SeewhyError, match=refusal):
        PhotoTagger.load("model", weights="other").tag(photos / "00.png")

    (tmp_path / "cluster").mkdir()
    with closing(Cluster(tmp_path / "cluster")) as cluster:
        cluster.keep_workers(1)
        encode = ("words", "encode", "model", photos, "-o", "codes.npz", "--scheduler", cluster.address)
        assert re.search(refusal, cli(*encode, "--weights", "other").err)
        assert cli(*encode, "--weights", "ours").code == 0
    codes = PhotoTagger.load("model", weights="ours").dictionary_.transform(sorted(photos.iterdir()))
    assert np.array_equal(np.load("codes.npz")["codes"], codes)
