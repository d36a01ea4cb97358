"""`CDBCC` on data with planted Gaussians, visual words and topics."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from seewhy.cdbcc import CDBCC

pytestmark = pytest.mark.slow


class Planted(NamedTuple):
    x: np.ndarray
    words: np.ndarray
    gaussians: np.ndarray
    visual_words: np.ndarray
    topics: np.ndarray


def plant(n=1800, depth=8, uneven=False, seed=0):
    """12 Gaussians in 3 visual words, whose places say nothing of their visual word; 20 words in 4 topics."""
    rng = np.random.default_rng(seed)
    shares = np.geomspace(1, 12 if uneven else 1, 12)
    gaussians = rng.choice(12, n, p=shares / shares.sum())
    topics = np.arange(20) % 4
    rates = np.array([[0.6, 0.02, 0.02, 0.3], [0.02, 0.6, 0.02, 0.3], [0.02, 0.02, 0.6, 0.02]])
    frequencies = np.geomspace(0.15, 1.5, 20) if uneven else 1
    words = rng.poisson(rates[gaussians % 3][:, topics] * frequencies)
    x = 50 + rng.normal(0, 6, (12, depth))[gaussians] + rng.normal(size=(n, depth))
    return Planted(x, words, gaussians, gaussians % 3, topics)


def assert_recovers(model, planted):
    assert (model.n_gaussians_, model.n_topics_) == (12, 4)
    assert adjusted_rand_score(model.gaussians_, planted.gaussians) > 0.99
    assert adjusted_rand_score(model.labels_, planted.visual_words) > 0.99
    assert adjusted_rand_score(model.topics_, planted.topics) == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"topics_last": False},
        {"start_gaussians": 1, "start_topics": 1},
        {"start_gaussians": 200, "start_topics": 20},
        {"n_gaussians": 12, "n_topics": 4},
    ],
    ids=["defaults", "topics throughout", "from too few", "from too many", "fixed"],
)
def test_recovers_what_was_planted(settings, seed):
    planted = plant(uneven=True, seed=seed)
    model = CDBCC(3, random_state=seed, **settings).fit(planted.x, planted.words)
    assert_recovers(model, planted)
    assert model.noise_covariance_ == pytest.approx(np.eye(8), abs=0.05)


@pytest.mark.parametrize("settings", [{}, {"n_gaussians": 12, "n_topics": 4}], ids=["inferred", "fixed"])
def test_the_published_model_recovers_even_blocks(settings):
    planted = plant()
    assert_recovers(
        CDBCC(3, method="paper", random_state=0, **settings).fit(planted.x, planted.words), planted
    )


def test_the_published_model_spends_its_clusters_on_frequency():
    planted = plant(uneven=True)
    assert CDBCC(3, method="paper", random_state=0).fit(planted.x, planted.words).n_topics_ > 6


def test_predicts_new_descriptors_without_words():
    planted = plant()
    model = CDBCC(3, random_state=0).fit(planted.x[:1200], planted.words[:1200])
    assert adjusted_rand_score(model.predict(planted.x[1200:]), planted.visual_words[1200:]) > 0.99


def test_extra_descriptors_bring_their_words():
    planted = plant()
    few = planted.words[:600] * (np.arange(600) == 0)[:, None]
    model = CDBCC(3, random_state=0).fit(planted.x[:600], few, extra=(planted.x[600:], planted.words[600:]))
    assert model.counts_.sum() == few.sum() + planted.words[600:].sum()
    assert adjusted_rand_score(model.labels_, planted.visual_words[:600]) > 0.99


def test_any_covariances_are_one_linear_map_away():
    planted = plant()
    mix = np.random.default_rng(1).normal(size=(8, 8)) * np.geomspace(0.1, 10, 8)
    plain = CDBCC(3, noise_covariance=1, prior_covariance=[36] * 8, random_state=0).fit(
        planted.x, planted.words
    )
    mixed = CDBCC(3, noise_covariance=mix.T @ mix, prior_covariance=36 * mix.T @ mix, random_state=0)
    assert_recovers(mixed.fit(planted.x @ mix, planted.words), planted)
    assert mixed.noise_covariance_ == pytest.approx(mix.T @ mix)
    assert mixed.means_[mixed.gaussians_[0]] == pytest.approx(
        plain.means_[plain.gaussians_[0]] @ mix, abs=0.1
    )
    jacobian = len(planted.x) * np.linalg.slogdet(mix)[1]
    assert mixed.trace_.log_joint[-1] + jacobian == pytest.approx(plain.trace_.log_joint[-1], abs=15)


def test_less_evidence_gives_broader_topics():
    planted = plant()
    repeated = 50 * planted.words
    assert CDBCC(3, random_state=0).fit(planted.x, repeated).n_topics_ > 8
    assert_recovers(CDBCC(3, topic_evidence=100, random_state=0).fit(planted.x, repeated), planted)


def test_stops_when_the_log_joint_settles():
    planted = plant(depth=2)
    model = CDBCC(3, random_state=0).fit(planted.x, planted.words)
    assert model.converged_
    assert 2 < len(model.trace_) < model.max_sweeps
    assert model.trace_.log_joint[-1] > model.trace_.log_joint[0]
    cut = clone(model).set_params(max_sweeps=1).fit(planted.x, planted.words)
    assert (cut.converged_, cut.trace_.tolist()) == (False, model.trace_[:1].tolist())


def test_a_seed_decides_the_result_on_any_number_of_threads(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 48))
    words = rng.random((6000, 30)) < 0.1

    def fit(threads, seed):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            model = CDBCC(5, n_gaussians=150, max_sweeps=3, random_state=seed).fit(x, words)
        return model.means_.tobytes(), model.labels_.tobytes(), model.trace_.tobytes()

    assert fit(1, 0) == fit(3, 0) != fit(1, 1)


def test_follows_scikit_learn_conventions():
    planted = plant(600)
    model = CDBCC(3, random_state=0)
    with pytest.raises(NotFittedError):
        model.predict(planted.x)
    dense = clone(model).fit_predict(planted.x, planted.words)
    assert np.array_equal(
        clone(model).fit_predict(sparse.csc_matrix(planted.x), sparse.coo_array(planted.words)), dense
    )
    pipeline = pickle.loads(
        pickle.dumps(make_pipeline(StandardScaler(), model).fit(planted.x, planted.words))
    )
    assert adjusted_rand_score(pipeline.predict(planted.x), planted.visual_words) > 0.99


@pytest.mark.parametrize("settings", [{}, {"method": "paper"}, {"n_gaussians": 9, "n_topics": 5}])
@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.ones((1, 3)), np.ones((1, 1))),
        (np.zeros((50, 3)), np.ones((50, 2))),
        (np.repeat(np.eye(2), 30, axis=0), np.repeat([[1, 0, 0], [0, 0, 0]], 30, axis=0)),
        (np.arange(5.0)[:, None] * 1e6, np.eye(5)),
    ],
    ids=["one descriptor", "all alike", "unused words", "one dimension"],
)
def test_degenerate_data_gives_a_finite_model(x, words, settings):
    model = CDBCC(4, random_state=0, **settings).fit(x, words)
    assert np.isfinite(model.trace_.log_joint).all()
    assert model.counts_.sum() == words.sum()
    assert set(model.predict(x)) <= set(range(4))


@pytest.mark.parametrize(
    ("settings", "words", "message"),
    [
        ({"method": "other"}, np.ones((4, 2)), "choose"),
        ({"n_gaussians": 0}, np.ones((4, 2)), "n_gaussians"),
        ({"topic_evidence": 0}, np.ones((4, 2)), "positive"),
        ({"noise_covariance": [[1, 2], [2, 1]]}, np.ones((4, 2)), "positive definite"),
        ({}, np.ones((3, 2)), "inconsistent"),
        ({}, -np.ones((4, 2)), "Negative"),
        ({}, np.zeros((4, 2)), "no descriptor has any word"),
    ],
)
def test_refuses_bad_input(settings, words, message):
    with pytest.raises(ValueError, match=message):
        CDBCC(2, **settings).fit(np.arange(8.0).reshape(4, 2), words)


def test_labels_are_words_and_the_posterior_is_that_of_the_mixture():
    planted = plant(600)
    labels = np.array(["ant", "bee", "cat"], object)[planted.visual_words]
    matrix = np.eye(3)[planted.visual_words]
    labels[::7] = None
    matrix[::7] = 0
    model = CDBCC(3, random_state=0).fit(planted.x, list(labels))
    assert model.words_.tolist() == ["ant", "bee", "cat"]
    assert np.array_equal(model.counts_, clone(model).fit(planted.x, matrix).counts_)

    between = (planted.x[:50] + planted.x[50:100]) / 2
    densities = [multivariate_normal(mean, model.noise_covariance_).logpdf(between) for mean in model.means_]
    expected = (
        softmax(np.transpose(densities) + np.log(model.weights_), axis=1) @ np.eye(3)[model.visual_words_]
    )
    assert model.predict_proba(between) == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(
        clone(model).fit_transform(planted.x, labels).argmax(axis=1), model.predict(planted.x)
    )
