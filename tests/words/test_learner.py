"""The learner on planted data, whose true probabilities are known."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.metrics import average_precision_score

from seewhy.words import learner
from seewhy.words.evaluation import score_tags
from seewhy.words.learner import FITS, REJECTED, THRESHOLD, fit_learner, label_matrix
from seewhy.words.tagging.reliability import Grades, average_precision, best_threshold
from seewhy.words.vectors import unit

KINDS = 10
CENTRES = np.random.default_rng(0).normal(size=(KINDS, 64))


def planted(count, seed, noise=0.8):
    """Photos of ten kinds, and a word for each kind."""
    kinds = np.arange(count) % KINDS
    points = unit(CENTRES[kinds] + noise * np.random.default_rng(seed).normal(size=(count, 64)))
    return points.astype(np.float32), np.eye(KINDS, dtype=np.float32)[kinds]


class Fitted:
    """A learner with its threshold and its withheld words, as a words model has them."""

    def __init__(self, points, tags, rejected=None):
        tags = csr_array(tags, dtype=np.float32)
        labels = label_matrix(tags, csr_array(tags.shape if rejected is None else rejected, dtype=np.float32))
        self.learner, _, strict = fit_learner(points, labels)
        self.threshold = best_threshold(strict(points), labels)
        self.withheld = Grades.of(tags.sum(axis=0), strict(points), labels).withheld

    def __call__(self, points):
        return self.learner(points)

    def shown(self, points):
        return (self(points) >= self.threshold) & ~self.withheld


NEW, TRUTH = planted(200, 1)


@pytest.mark.parametrize("share", [0.9, 0.5])
def test_probabilities_are_calibrated_to_the_share_of_tags_that_are_given(share):
    points, tags = planted(600, 2)
    given = tags * (np.random.default_rng(3).random(tags.shape) < share)
    tagger = Fitted(points, np.column_stack([given, np.ones(600)]))
    probabilities = tagger(NEW)[:, :KINDS]
    assert probabilities[TRUTH > 0].mean() == pytest.approx(share, abs=0.08)
    assert (probabilities.argmax(axis=1) == TRUTH.argmax(axis=1)).mean() > 0.98
    assert (probabilities[TRUTH > 0] >= tagger.threshold).mean() > 0.8
    assert probabilities[TRUTH == 0].max() < tagger.threshold


def test_a_photo_that_was_learned_from_gets_the_tag_that_it_lacks():
    points, tags = planted(200, 2)
    tags[0, 0] = 0
    tagger = Fitted(points, np.column_stack([tags, np.ones((200, 2))]))
    assert tagger(points[:1])[0, 0] > 0.8


def test_thousands_of_duplicates_do_no_harm():
    points, tags = (np.tile(rows, (150, 1)) for rows in planted(KINDS, 2))
    assert np.array_equal(Fitted(points, tags)(NEW).argmax(axis=1), TRUTH.argmax(axis=1))


def test_words_that_cannot_be_predicted_are_withheld():
    points, tags = planted(300, 2)
    chance = np.random.default_rng(3).random((300, 3)) < (0.03, 0.3, 0.7)
    tagger = Fitted(points, np.column_stack([tags, chance, np.arange(300) == 0, np.ones(300)]))
    assert tagger.withheld.tolist() == [False] * KINDS + [True] * 3 + [False, True]
    assert tagger.shown(NEW)[:, -2].mean() < 0.02  # the word of one photo, whose look-alikes lack it


def test_untagged_photos_help_and_are_no_evidence_against_a_word():
    points, tags = planted(200, 2, noise=1.3)
    new, truth = planted(200, 1, noise=1.3)
    tags[KINDS:] = 0
    alone = Fitted(points[:KINDS], tags[:KINDS])
    helped = Fitted(points, tags)
    errors = [(tagger(new).argmax(axis=1) != truth.argmax(axis=1)).sum() for tagger in (alone, helped)]
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("count", [1, 3, 20])
def test_strangers_get_no_word_and_no_photo_gets_two_alternatives(count):
    points, tags = planted(300, 2)
    is_known = tags[:, -2:].sum(axis=1) == 0
    tags[count * KINDS :] = 0
    shown = Fitted(points[is_known], tags[is_known, :-2]).shown(NEW)
    assert shown[TRUTH[:, :-2] > 0].mean() > 0.7
    assert shown[TRUTH[:, :-2] == 0].mean() < 0.002
    between = unit(NEW[::KINDS] + NEW[1::KINDS])
    assert Fitted(points, tags).shown(between).sum(axis=1).max() <= 1


@pytest.mark.parametrize("count", [1, 5])
def test_one_word_on_a_few_photos_finds_more(count):
    points, tags = planted(200, 2)
    tags[count * KINDS :] = 0
    tags[:, 1] = np.arange(200) == 0  # another word on one of them changes nothing
    shown = Fitted(points, tags[:, :2]).shown(NEW)[:, 0]
    assert shown.sum() == shown[::KINDS].sum() >= 14


@pytest.mark.parametrize(("others", "each", "favourites"), [(0, 5, 1), (0, 5, 3), (1, 10, 5)])
def test_a_new_tag_is_no_evidence_against_what_a_photo_shows(others, each, favourites):
    points, tags = planted(400, 2)
    tags = np.column_stack([tags, others * (np.arange(400) % 3 > 0), np.zeros(400)])
    tags[each * KINDS :] = 0
    liked = np.arange(each, each + favourites) * KINDS
    tags[liked, -1] = 1
    tagger = Fitted(points, tags)
    assert tagger.shown(np.concatenate([points[liked], NEW[::KINDS]]))[:, 0].mean() > 0.85


def test_rejections_silence_a_look_alike_that_was_never_tagged():
    points, tags = planted(200, 2)
    twist = np.random.default_rng(4).normal(size=64).astype(np.float32) / 12
    alike = unit(planted(50, 5)[0][::KINDS] + twist)
    new_alike = unit(NEW[::KINDS] + twist)
    rejected = np.zeros((205, KINDS))
    rejected[200:, 0] = 1
    before = Fitted(points, tags)
    after = Fitted(np.concatenate([points, alike]), np.pad(tags, ((0, 5), (0, 0))), rejected)
    assert before.shown(new_alike)[:, 0].mean() >= 0.7
    assert (after(new_alike)[:, 0] >= after.threshold).mean() <= 0.1
    assert after.shown(NEW).sum() == after.shown(NEW)[TRUTH > 0].sum() >= 190


def test_a_rare_word_among_many_photos_is_learned():
    points, tags = planted(1000, 2)
    keep = (tags[:, 0] == 0) | (np.arange(1000) < 60)
    tagger = Fitted(points[keep], tags[keep])
    assert tagger.shown(NEW)[:, 0].sum() == tagger.shown(NEW)[::KINDS, 0].sum() >= 15
    shown = tagger.shown(NEW)[:, 1:]
    fits = TRUTH[:, 1:] > 0
    assert shown[fits].mean() > 0.98
    assert not shown[~fits].any()


@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_photos_in_all_give_answers(count):
    points, tags = planted(count, 2)
    tagger = Fitted(points, tags[:, :count])
    assert not tagger.withheld.any()
    assert tagger(NEW)[:, 0].argmax() % KINDS == 0


def test_leaving_a_photo_out_equals_fitting_without_it():
    points, tags = planted(40, 2)
    labels = label_matrix(csr_array(tags), csr_array(tags.shape))[:, 0]
    word = learner._learn_word(points, labels, np.full(40, learner.NO_PRIOR, np.float32), "")
    kernel = learner._kernel(points[word.rows] @ points[word.rows].T)
    noise = learner._NOISE[labels[word.rows]]
    for row in range(5):
        others = np.arange(40) != row
        rest = np.linalg.solve((kernel + np.diag(noise))[np.ix_(others, others)], tags[word.rows, 0][others])
        assert kernel[row] @ word.coefficients + word.leave_one_out[row] == pytest.approx(
            kernel[row, others] @ rest, abs=1e-3
        )


def taught(confirmed, rejected=(), known=None, name=None):
    """How many photos of each kind match, where a prior gives the word to the `known` kinds."""
    points, tags = planted(300, 2)
    labels = np.zeros((300, 1), np.int8)
    kinds = tags.argmax(axis=1)
    labels[list(confirmed)] = FITS
    labels[list(rejected)] = REJECTED
    prior = None if known is None else logit(np.where(np.isin(kinds, known), 0.9, 0.005))[:, None]
    matches = fit_learner(points, labels, prior, name and [name]).learner(points, prior)[:, 0] >= THRESHOLD
    return np.bincount(kinds[matches], minlength=KINDS)


def test_what_a_prior_knows_stays_but_for_the_photos_like_the_rejected_ones():
    counts = taught([], range(4, 60, 10), known=[3, 4])
    assert (counts[3], counts.sum() - counts[3] <= 3) == (30, True)


def test_confirming_one_kind_does_not_lose_the_others_that_a_prior_knows():
    counts = taught([3], known=[3, 4, 5])
    assert counts[3:6].sum() == counts.sum() == 90


def test_confirming_a_kind_that_a_prior_missed_adds_it():
    counts = taught([7, 17, 27], known=[3])
    assert (counts[3], counts[7] >= 25, counts.sum() - counts[7]) == (30, True, 30)


@pytest.mark.parametrize("name", ["zxqv", "Pip", "daisy"])
def test_a_name_that_the_examples_do_not_bear_out_changes_nothing(name):
    assert taught([7, 17, 27], known=[3, 4], name=name).tolist() == taught([7, 17, 27]).tolist()


def test_a_prior_that_is_wider_than_the_owners_word_counts_for_less():
    points, tags = planted(300, 2)
    labels = label_matrix(csr_array(tags), csr_array(tags.shape))[:, :1]
    exact, wide = (np.where(tags[:, :kinds].any(axis=1, keepdims=True), 4.0, -4.0) for kinds in (1, 2))
    assert fit_learner(points, labels, exact, ["kite"]).learner.trust == pytest.approx(1)
    assert fit_learner(points, labels, wide, ["kite"]).learner.trust == pytest.approx(0.52, abs=0.03)


def test_average_precision_agrees_with_scikit_learn_on_ties():
    rng = np.random.default_rng(0)
    scores = rng.integers(6, size=50)
    truth = rng.random(50) < 0.3
    assert average_precision(scores, truth) == pytest.approx(average_precision_score(truth, scores))


def test_tag_f1_averages_over_the_words_of_the_test_photos():
    scores = np.array([[7, 6, 5, 4, 3, 2, 1], [1, 7, 6, 5, 4, 3, 2]])
    truth = np.array([[1, 1, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 0, 0]], bool)
    precision = (1 + 0.5 + 0) / 3
    recall = (1 + 1 + 0) / 3
    expected = {
        "tag_f1": 2 * precision * recall / (precision + recall),
        "search_by_word_map": (1 + 0.5 + 0.5) / 3,
    }
    assert score_tags(scores, truth) == pytest.approx(expected)
