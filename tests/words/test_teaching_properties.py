"""What must hold of teaching, whatever the seed: on planted species, of which some look alike."""

import numpy as np
import pytest

from seewhy.words.learner import FITS, REJECTED, THRESHOLD, fit_learner
from seewhy.words.vectors import unit

LENGTH = 96
EACH = 15
SEEDS = range(5)


def around(rng, centres, count, spread):
    """So many unit vectors round each of some centres."""
    noise = unit(rng.normal(size=(len(centres) * count, LENGTH)))
    return unit(np.repeat(centres, count, axis=0) + spread * noise).astype(np.float32)


class Aviary:
    """Three families of three species. The owner's word is the first species, and three photos have it.

    Its real name matches the whole family, and so do "Robin" and "Sky", less clearly. Other pets' names match
    a few photos by chance.
    """

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        families = around(self.rng, np.eye(1, LENGTH), 3, 1.2)
        self.vectors = around(self.rng, around(self.rng, families, 3, 0.9), EACH, 0.6)
        species = np.arange(len(self.vectors)) // EACH
        self.truth = species == 0
        self.labels = np.zeros(len(species), np.int8)
        self.labels[:3] = FITS
        noise = self.rng.normal(size=len(species))
        self.priors = {
            "zxqv": noise - 12,
            "Mangrove Cuckoo": noise + np.select([species == 0, species < 3], [5, 2], -3),
            "Pip": 0.7 * noise - 1.8,
            "bird": 0.5 * noise + 2,
            "wild animal": 0.5 * noise + 2,
            "Sunny": 0.3 * noise - 2.5,
            "Robin": 0.5 * noise + np.where(species < 3, 1, -3),
            "Sky": 0.4 * noise + np.where(species < 3, 0, -3),
        }

    def add(self, vectors):
        """Add photos that no name matches."""
        self.vectors = np.concatenate([self.vectors, vectors])
        self.labels = np.pad(self.labels, (0, len(vectors)))
        self.truth = np.pad(self.truth, (0, len(vectors)))
        for name, prior in self.priors.items():
            self.priors[name] = np.pad(prior, (0, len(vectors)), constant_values=-12)

    def results(self, name):
        labels = self.labels[:, None]
        prior = self.priors[name][:, None].astype(np.float32)
        learner, _, _ = fit_learner(self.vectors, labels, prior, [name])
        matches = learner(self.vectors, prior)[:, 0] >= THRESHOLD
        return np.where(self.labels, self.labels == FITS, matches)

    def f1(self, name):
        results = self.results(name)
        return 2 * (results & self.truth).sum() / (results.sum() + self.truth.sum())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["Mangrove Cuckoo", "Pip", "Sunny", "Robin", "Sky"])
def test_a_name_that_matches_other_photos_too_does_no_harm(name, seed):
    aviary = Aviary(seed)
    assert aviary.f1(name) >= aviary.f1("zxqv") - 0.05 > 0.8


@pytest.mark.parametrize("name", ["Sunny", "sunny"])
def test_a_name_that_matches_nothing_is_not_trusted_for_ranking_its_photos_first(name):
    aviary = Aviary(0)
    prior = np.where(aviary.truth, -1.5, -3).astype(np.float32)[:, None]
    assert fit_learner(aviary.vectors, aviary.labels[:, None], prior, [name]).learner.trust == 0


@pytest.mark.parametrize("name", ["Mangrove Cuckoo", "Pip", "bird"])
def test_the_case_of_a_name_does_not_matter_where_its_scores_say_what_it_is(name):
    aviary = Aviary(0)
    aviary.priors[name.swapcase()] = aviary.priors[name]
    assert np.array_equal(aviary.results(name), aviary.results(name.swapcase()))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_description_with_a_capital_keeps_its_matches_once_its_photos_are_a_sample_of_them(seed):
    aviary = Aviary(seed)
    aviary.priors["Wild animal"] = aviary.priors["wild animal"]
    aviary.labels[:] = 0
    aviary.labels[:: 3 * EACH] = FITS
    assert aviary.results("Wild animal").mean() > 0.9


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["zxqv", "Mangrove Cuckoo", "bird", "wild animal"])
def test_a_right_verdict_never_makes_a_word_much_worse(name, seed):
    aviary = Aviary(seed)
    if name in ("bird", "wild animal"):
        aviary.truth[:] = True
    before = aviary.f1(name)
    assert before > 0.85
    for photo in aviary.rng.permutation(np.arange(3, 3 * EACH))[:12]:
        aviary.labels[photo] = FITS if aviary.truth[photo] else REJECTED
        after = aviary.f1(name)
        assert after >= before - 0.1
        before = after


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("count", [4, 200])
def test_unrelated_photos_do_not_change_a_word(count, seed):
    aviary = Aviary(seed)
    before = {name: aviary.results(name) for name in ("zxqv", "Mangrove Cuckoo", "Pip")}
    aviary.add(around(aviary.rng, unit(aviary.rng.normal(size=(count // 4, LENGTH))), 4, 1))
    for name, results in before.items():
        assert (aviary.results(name) != np.pad(results, (0, count))).sum() <= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_confirming_a_burst_loses_none_of_the_other_photos(seed):
    aviary = Aviary(seed)
    before = aviary.results("zxqv")
    aviary.add(around(aviary.rng, aviary.vectors[:1], 6, 0.15))
    aviary.labels[-6:] = FITS
    assert (aviary.results("zxqv")[: len(before)] != before).sum() <= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_confirming_the_portraits_of_one_of_the_staff_keeps_the_other(seed):
    rng = np.random.default_rng(seed)
    portraits = around(rng, around(rng, np.eye(1, LENGTH), 6, 0.5), 8, 0.15)
    labels = np.zeros((48, 1), np.int8)
    labels[8] = FITS
    for photo in range(8):
        labels[photo] = FITS
        matches = fit_learner(portraits, labels).learner(portraits)[:, 0] >= THRESHOLD
        assert np.flatnonzero(matches).tolist() == list(range(16))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_few_rejections_take_most_of_a_look_alike_along(seed):
    rng = np.random.default_rng(seed)
    species = around(rng, around(rng, np.eye(1, LENGTH), 3, 1.2), 2, 0.22)
    photos = around(rng, species, 2 * EACH, 0.8)
    look_alikes = slice(2 * EACH, 4 * EACH)
    labels = np.zeros((len(photos), 1), np.int8)
    labels[:3] = FITS

    def probabilities():
        return fit_learner(photos, labels).learner(photos)[:, 0]

    assert (probabilities()[look_alikes] >= THRESHOLD).mean() > 0.9
    labels[2 * EACH : 2 * EACH + 4] = REJECTED
    assert (probabilities()[look_alikes] >= THRESHOLD).mean() < 0.4


@pytest.mark.parametrize("seed", SEEDS)
def test_a_species_name_is_no_longer_trusted_once_its_matches_are_rejected(seed):
    aviary = Aviary(seed)
    aviary.labels[1:3] = 0  # one photo cannot show that the name matches too much
    assert aviary.f1("Mangrove Cuckoo") < 0.6
    aviary.labels[[EACH, 2 * EACH]] = REJECTED
    assert aviary.f1("Mangrove Cuckoo") > 0.8
