"""Eq. 7 against direct integration, and each sampler's long-run frequencies against enumeration of eq. 7."""

from collections import Counter
from copy import deepcopy
from dataclasses import replace
from itertools import product
from operator import itemgetter

import numpy as np
import pytest
from scipy import integrate, sparse, stats
from scipy.special import softmax

from seewhy.cdbcc.cluster_sampler import sample_topics, sample_visual_words
from seewhy.cdbcc.gaussian_sampler import sample_gaussians
from seewhy.cdbcc.joint import log_joint, log_partition
from seewhy.cdbcc.state import INFINITE, ChainState, GammaPrior, Observations, Partition, Priors

SWEEPS = 1200
DATA = Observations(
    np.array([[-1.0, 0.3], [-0.2, -0.6], [0.9, 0.4], [0.5, -0.9]], np.float32),
    sparse.csr_array(np.array([[1.0, 0, 0, 1], [1, 1, 0, 0], [0, 2, 1, 0], [0, 0, 0, 0]])),
)
PRIORS = Priors(
    0.6, np.array([1.5, 0.7]), Partition(3, 2.5), Partition(2, 1.5), Partition(2, 0.8), GammaPrior(0.9, 0.6)
)
MODELS = pytest.mark.parametrize("corrected", [False, True], ids=["paper", "corrected"])


def model(corrected):
    """As published; or with exposures and R₀."""
    assignments = np.array([0, 0, 1, 2]), np.array([0, 1, 1]), np.array([0, 0, 1, 1])
    if not corrected:
        return ChainState(*assignments, np.zeros((3, 4)), np.ones(3), np.ones(4), np.zeros(3, bool)), PRIORS
    extra = np.array([[4.0, 0, 0, 2], [0, 3, 1, 0], [1, 0, 2, 0]])
    exposures = np.array([6.0, 4, 2]), np.array([0.4, 0.3, 0.2, 0.1])
    state = ChainState(*assignments, extra, *exposures, np.ones(3, bool), new_exposure=1.5)
    return state, PRIORS._replace(rates=GammaPrior(0.9, 1.2))


def in_order_seen(labels):
    names = {}
    return tuple(names.setdefault(label, len(names)) for label in labels)


def partitions(n):
    return sorted({in_order_seen(labels) for labels in product(range(n), repeat=n)})


def assert_long_run_is_exact(sweep, states, priors):
    """`sweep(rng)` returns a key of `states`. The shares of the keys and of their parts must fit."""
    exact = softmax([log_joint(DATA, state, priors) for state in states.values()])
    assert exact.max() < 0.7, "a case this lopsided would test little"
    rng = np.random.default_rng(0)
    keys = [sweep(rng) for _ in range(SWEEPS)]
    assert set(keys) <= states.keys()
    for view in (tuple, *map(itemgetter, range(len(keys[0])))):
        seen = Counter(map(view, keys))
        expected = Counter()
        for key, share in zip(states, exact, strict=True):
            expected[view(key)] += share * SWEEPS
        for value, count in expected.items():
            assert seen[value] == pytest.approx(count, abs=5 * np.sqrt(count + 1)), value


@MODELS
def test_log_joint_equals_the_integral_of_the_full_joint(corrected):
    state, priors = model(corrected)
    expected = 0.0
    for labels, prior in zip(
        (state.gaussians, state.visual_words, state.topics),
        (priors.gaussians, priors.visual_words, priors.topics),
        strict=True,
    ):
        for i, label in enumerate(labels):  # eq. 12
            seated = np.sum(labels[:i] == label) + prior.concentration / prior.size
            expected += np.log(seated / (i + prior.concentration))
    for gaussian, d in product(range(3), range(2)):
        x = DATA.descriptors[state.gaussians == gaussian, d]
        expected += stats.multivariate_normal(cov=priors.noise * np.eye(len(x)) + priors.spread[d]).logpdf(x)
    counts = state.counts(DATA)
    exposures = np.outer(state.row_exposures, state.word_exposures)
    rates = np.geomspace(1e-9, 60, 4000)
    for k, topic in product(range(2), range(2)):
        block = np.ix_(state.visual_words == k, state.topics == topic)
        cells = stats.poisson.pmf(counts[block].ravel(), np.outer(rates, exposures[block])).prod(axis=1)
        density = cells * stats.gamma.pdf(rates, 0.9, scale=priors.rates.scale)
        expected += np.log(integrate.simpson(density, x=rates))
    assert log_joint(DATA, state, priors) == pytest.approx(expected, abs=1e-4)


def test_the_restaurant_is_a_distribution_over_partitions_and_the_limit_of_the_dirichlet():
    restaurant = [log_partition(np.bincount(p), Partition(INFINITE, 1.7)) for p in partitions(4)]
    assert np.exp(restaurant).sum() == pytest.approx(1)
    finite = [
        log_partition(np.bincount(p), Partition(10**7, 1.7)) + (max(p) + 1) * np.log(1e7)
        for p in partitions(4)
    ]
    assert finite == pytest.approx(restaurant, abs=1e-5)


@MODELS
def test_finite_omega(corrected):
    state, priors = model(corrected)
    states = {key: replace(state, gaussians=np.array(key)) for key in product(range(3), repeat=4)}

    def sweep(rng):
        sample_gaussians(DATA, state, priors, rng)
        return tuple(state.gaussians)

    assert_long_run_is_exact(sweep, states, priors)


@MODELS
def test_infinite_omega(corrected):
    """The states are the partitions, with a zˣ for each part. Corrected, one part holds an anchored row."""
    start, priors = model(corrected)
    priors = priors._replace(gaussians=Partition(INFINITE, 4.0))

    def build(partition, visual_words, anchor):
        anchored = np.arange(len(visual_words)) == anchor
        extra = anchored[:, None] * start.extra_counts[0]
        exposures = np.where(anchored, start.row_exposures[0], start.new_exposure)
        rows = {"extra_counts": extra, "row_exposures": exposures, "anchored": anchored}
        return replace(start, gaussians=np.array(partition), visual_words=np.array(visual_words), **rows)

    def key(state):
        rows = state.gaussians
        return in_order_seen(rows), tuple(state.visual_words[rows]), tuple(state.anchored[rows])

    states = {
        key(state := build(partition, visual_words, anchor)): state
        for partition in partitions(4)
        for visual_words in product(range(2), repeat=max(partition) + 1)
        for anchor in (np.flatnonzero(np.array(visual_words) == 0) if corrected else [-1])
    }
    state = deepcopy(next(iter(states.values())))

    def sweep(rng):
        sample_gaussians(DATA, state, priors, rng)
        state.keep_gaussians(state.sizes() > 0)
        return key(state)

    assert_long_run_is_exact(sweep, states, priors)


@MODELS
def test_visual_words(corrected):
    state, priors = model(corrected)
    states = {key: replace(state, visual_words=np.array(key)) for key in product(range(2), repeat=3)}
    counts = state.counts(DATA)

    def sweep(rng):
        sample_visual_words(counts, state, priors, rng)
        return tuple(state.visual_words)

    assert_long_run_is_exact(sweep, states, priors)


@MODELS
@pytest.mark.parametrize("size", [2, INFINITE], ids=["finite", "infinite"])
def test_topics(corrected, size):
    state, priors = model(corrected)
    priors = priors._replace(topics=Partition(size, 0.8))
    keys = product(range(size), repeat=4) if size else partitions(4)
    states = {key: replace(state, topics=np.array(key)) for key in keys}
    counts = state.counts(DATA)

    def sweep(rng):
        sample_topics(counts, state, priors, rng)
        return tuple(state.topics) if size else in_order_seen(state.topics)

    assert_long_run_is_exact(sweep, states, priors)
