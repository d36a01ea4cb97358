"""`VisualDictionary`, mostly on precomputed descriptors whose words are planted."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from textures import PAIRS, picture, write_photos
from threadpoolctl import threadpool_limits

from seewhy import SeewhyError, VisualDictionary
from seewhy.cdbcc import CDBCC
from seewhy.words.dictionary import learning
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.metric import word_axes
from seewhy.words.encoders import encoder_named
from seewhy.words.evaluation import score_codes, search_by_example

NAMES = np.array(["ant", "bee", "cat"])


def grids(count, seed):
    """Return photos of 4×6 descriptors, and the word of each.

    A word has four appearances, and each is nearer to an appearance of every other word than to its own.
    """
    appearances = np.random.default_rng(0).normal(size=(3, 4, 10)) * 3 + np.eye(4, 10) * 40
    rng = np.random.default_rng(seed)
    kinds = np.arange(count) % 3
    centres = appearances[kinds, rng.integers(4, size=count)]
    photos = centres[:, None, None] + rng.normal(size=(count, 4, 6, 10))
    return list(photos), NAMES[kinds].tolist()


def dictionary(size=3, **settings):
    return VisualDictionary(size, descriptor="precomputed", **settings)


@pytest.fixture(scope="module")
def fitted():
    return dictionary().fit(*grids(90, 1))


def test_visual_words_follow_the_text_where_kmeans_follows_appearance(fitted):
    train, known = grids(90, 1)
    test, asked = grids(60, 2)
    ours, kmeans = (
        score_codes(model.transform(train), known, model.transform(test), asked)
        for model in (fitted, dictionary(method="kmeans").fit(train))
    )
    assert ours == pytest.approx({"accuracy": 1, "map": 1})
    assert kmeans["map"] < 0.5


def test_codes_are_whole_counts_of_all_the_patches(fitted):
    between = np.mean(grids(2, 3)[0], axis=0)
    codes = fitted.transform([between, between[0, :1], np.empty((0, 10)), np.tile(between, (60, 1, 1))])
    assert codes.dtype == np.int32
    assert codes.sum(axis=1).tolist() == [24, 1, 0, 1440]
    assert np.abs(codes[3] / 60 - codes[0]).max() < 1


def test_a_patch_is_shared_by_its_posterior():
    one = np.ones(1, np.float32)
    means = np.array([[-1], [1], [90]], np.float32)
    dictionary = Dictionary(
        encoder=encoder_named("precomputed"),
        size=2,
        words=(),
        centre=one,
        projection=one[None],
        radius=0,
        means=means,
        bonuses=np.zeros(3),
        visual_words=np.array([1, 0, 1]),
        topics=one[:0],
        soft=True,
    )
    patches = np.full((10, 1), 1 + np.log(7 / 3) / 2)
    assert dictionary.posterior(patches)[0] == pytest.approx([0.3, 0.7, 0], abs=1e-6)
    assert dictionary.code(patches).tolist() == [7, 3]
    assert replace(dictionary, soft=False).code(patches).tolist() == [10, 0]


def test_the_pyramid_counts_each_cell(fitted):
    (ant, bee, _), _ = grids(3, 4)
    photo = np.hstack([ant[:, :3], bee[:, 3:]])
    whole, *cells = pickle.loads(pickle.dumps(fitted)).set_params(pyramid=3).transform([photo]).reshape(21, 3)
    left, right = fitted.transform([ant, bee]) // 4
    assert np.array_equal(cells[:4], [left, right, left, right])
    assert np.array_equal(np.sum(cells[4:], axis=0), whole)


def test_the_metric_stretches_what_the_words_depend_on():
    rng = np.random.default_rng(0)
    words = rng.random((400, 2)) < 0.5
    means = rng.normal(size=(400, 12))
    means[:, 3] += 4 * words[:, 0]
    means /= means.std(axis=0)
    stretch = np.linalg.norm(word_axes(np.cov(means.T), means, sparse.csr_array(words)), axis=1)
    assert stretch[3] > 1.5 * np.delete(stretch, 3).max()


def test_photos_without_words_shape_the_gaussians_and_leave_the_codes_accurate():
    photos, words = grids(90, 1)
    test, asked = grids(60, 2)
    unlike = list(np.random.default_rng(0).normal(-40, 1, size=(10, 4, 6, 10)))
    more = dictionary().fit([*unlike, *photos], [[], None, "", float("nan"), ()] * 2 + words)
    theirs, others = (more._dictionary.gaussians(np.array(some)) for some in (unlike, photos))
    assert not np.intersect1d(theirs, others).size
    assert score_codes(more.transform(photos), words, more.transform(test), asked)["accuracy"] == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array])
def test_words_may_be_a_matrix(fitted, form):
    photos, words = grids(90, 1)
    model = dictionary().fit(photos, form(np.array(words)[:, None] == NAMES))
    assert model.words_ == ("0", "1", "2")
    assert np.array_equal(model.transform(photos), fitted.transform(photos))


def test_works_in_a_pipeline_whose_labels_are_not_the_words():
    train, known = grids(90, 1)
    test, asked = grids(30, 2)
    pipeline = clone(make_pipeline(dictionary(), LogisticRegression()))
    pipeline.fit(train, np.array(known) == "cat", visualdictionary__words=[[word] for word in known])
    assert pipeline[0].words_ == ("ant", "bee", "cat")
    assert pipeline.score(test, np.array(asked) == "cat") == 1


def test_save_and_load_keep_the_settings_and_the_codes(tmp_path):
    photos, words = grids(30, 1)
    model = dictionary(n_gaussians=np.int64(20), n_topics=2, sample_size=500, random_state=7).fit(
        photos, words
    )
    model.save(tmp_path / "a.model")
    loaded = VisualDictionary.load(str(tmp_path / "a.model"))
    assert (loaded.get_params(), loaded.words_) == (model.get_params(), model.words_)
    assert np.array_equal(loaded.transform(photos), model.transform(photos))


@pytest.mark.parametrize("method", learning.METHODS)
def test_a_seed_gives_the_same_file_on_any_number_of_threads(method, tmp_path, monkeypatch):
    photos = list(np.random.default_rng(0).normal(size=(40, 60, 130)))
    for threads in (1, 3):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            model = dictionary(8, method=method, sample_size=1500).fit(photos, np.arange(40) % 7)
        model.save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_many_photos_share_a_bounded_pool(monkeypatch):
    monkeypatch.setattr(learning, "_POOL_DESCRIPTORS", 900)
    sizes = []
    fit = CDBCC.fit

    def fit_and_record(self, x, y, extra):
        other_points, _ = extra
        sizes.extend([len(x), len(other_points)])
        return fit(self, x, y, extra)

    monkeypatch.setattr(CDBCC, "fit", fit_and_record)
    dictionary(sample_size=600).fit(*grids(90, 1))
    assert sizes == [600, 300]


def test_too_little_data_gives_a_smaller_size_and_a_note(caplog):
    photos, words = grids(4, 1)
    assert dictionary(256).fit(photos, words).transform(photos).shape == (4, 6)
    assert "too few for a size of 256; the size is 6" in caplog.text


def test_takes_paths_pictures_and_arrays_and_keeps_rows_aligned(tmp_path, caplog):
    paths = sorted(write_photos(tmp_path / "photos", 6, 0).iterdir())
    broken = tmp_path / "broken.png"
    broken.write_bytes(b"")
    model = VisualDictionary(4, descriptor="sift").fit([broken, *paths], [["lost"], *PAIRS[:6]])
    assert "broken.png" in caplog.text
    assert "lost" not in model.words_
    first = picture(*PAIRS[0])
    assert len(np.unique(model.transform([paths[0], str(paths[0]), first, np.asarray(first)]), axis=0)) == 1
    with pytest.raises(SeewhyError, match=r"broken\.png"):
        model.transform([paths[0], broken])


@pytest.mark.parametrize(
    ("settings", "photos", "words", "message"),
    [
        ({}, [np.ones((40, 2))], None, "no photo has any words"),
        ({}, [np.ones((40, 2))], ["a", "b"], "1 photos, but words for 2"),
        ({}, [], [], "no photos"),
        ({}, "photos/", None, "a list"),
        ({}, [np.ones((40, 2)), np.ones((40, 3))], ["a", "b"], "2 and of 3 numbers"),
        ({}, [np.full((40, 2), np.nan)], ["a"], "finite"),
        ({"method": "magic"}, [], [], "no method 'magic'"),
        ({"size": 0}, [], [], "size is 0"),
        ({"n_topics": 1.5}, [], [], "n_topics is 1.5"),
    ],
)
def test_refuses_bad_input(settings, photos, words, message):
    with pytest.raises(SeewhyError, match=message):
        dictionary(**settings).fit(photos, words)


def test_transform_needs_a_fit_and_the_same_descriptors(fitted):
    with pytest.raises(NotFittedError):
        dictionary().transform([])
    with pytest.raises(SeewhyError, match="have 3 numbers; the model has 10"):
        fitted.transform([np.ones((5, 3))])


def test_search_by_example_is_mean_average_precision_with_ties_shared():
    photos = np.array([[3.0], [2], [1], [1]])
    labels = np.array([0, 1, 0, 1])
    assert search_by_example(photos, labels, np.ones((1, 1)), np.array([0])) == pytest.approx((1 + 2 / 4) / 2)
    assert search_by_example(photos, labels, -np.ones((2, 1)), np.array([1, 7])) == pytest.approx(
        (1 / 2 + 2 / 3) / 4
    )
