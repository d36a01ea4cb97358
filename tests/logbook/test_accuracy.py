"""The figure that a check gives, on made-up counts."""

import numpy as np
import pytest

from seewhy.logbook.checking.accuracy import Accuracy, Tally, estimate_accuracy
from seewhy.logbook.checking.sampling import ROUND, choose_stretches, cut_into_stretches


def active(counted, false=0, missed=0):
    return Tally(counted, false, missed, False)


STILL = Tally(0, 0, 0, True)


def test_a_miss_and_a_false_count_do_not_cancel():
    assert estimate_accuracy([active(9, false=1, missed=1)] * 12, 0).right == pytest.approx(0.8)


def test_few_crossings_give_a_wide_interval_and_more_stretches_narrow_it():
    few = estimate_accuracy([active(1)] * 3 + [active(0)] * 9, 0)
    many = estimate_accuracy([active(5)] * 60, 0)
    assert (few.right, few.high, many.right, many.high) == (1, 1, 1, 1)
    assert few.low < 0.6
    assert 0.95 < many.low < 1


def test_errors_in_one_burst_are_less_certain_than_the_same_errors_spread_out():
    spread = estimate_accuracy([active(9, missed=1)] * 10, 0)
    burst = estimate_accuracy([active(10)] * 9 + [active(0, missed=10)], 0)
    assert spread.right == pytest.approx(burst.right)
    assert burst.low < spread.low - 0.05


def test_a_miss_in_still_time_weighs_as_much_as_that_time():
    found = [active(2)] * 12 + [STILL, STILL, Tally(0, 0, 1, True)]
    assert estimate_accuracy(found, 0.9).right == pytest.approx(0.2 / (0.2 + 0.9 / 3))


@pytest.mark.parametrize("tallies", [[], [active(0), STILL], [Tally(0, 0, 1, True)]])
def test_there_is_no_figure_without_a_crossing_or_of_still_time_alone(tallies):
    assert estimate_accuracy(tallies, 0.5) is None


def test_a_camera_that_saw_nothing_and_missed_someone_is_wholly_wrong():
    assert estimate_accuracy([STILL, Tally(0, 0, 2, True)], 1)[:2] == (0, 0)


def test_the_text_never_rounds_an_error_away():
    assert str(Accuracy(0.971, 0.936, 0.983)) == "97% right, between 93 and 99"
    assert str(Accuracy(0.998, 0.99, 0.999)) == "99% right, between 99 and 100"


@pytest.mark.parametrize(
    ("stills", "others", "chosen"), [(900, 100, (3, 12)), (0, 99, (0, 15)), (99, 2, (13, 2))]
)
def test_a_round_has_both_kinds_of_time(stills, others, chosen):
    is_still = np.arange(stills + others) < stills
    indices = choose_stretches(is_still, ROUND, np.random.default_rng(0))
    assert len(set(indices)) == ROUND
    assert (is_still[indices].sum(), (~is_still[indices]).sum()) == chosen


def test_spans_are_cut_without_slivers():
    assert cut_into_stretches([(0, 42), (50, 50.1), (60, 80.2)]) == [(0, 14), (14, 28), (28, 42), (60, 80.2)]


@pytest.mark.parametrize(
    ("rate", "error", "blind", "quiet"),
    [(8, 0.03, 0, 0), (8, 0.3, 0, 0), (0.5, 0.1, 0, 0.98), (3, 0.02, 0.15, 0.5)],
    ids=["busy", "poor", "quiet", "blind at times"],
)
def test_the_interval_holds_the_truth_nine_times_in_ten(rate, error, blind, quiet):
    random = np.random.default_rng(0)
    is_still = random.random(20_000) < quiet
    true = random.poisson(random.gamma(2, rate / 2, len(is_still))) * ~is_still
    missed = random.binomial(true, np.where(random.random(len(true)) < blind, 0.8, error))
    false = random.poisson(error / 2 * true)
    stretches = np.column_stack([true - missed + false, false, missed, is_still])
    truth = (true - missed).sum() / (true + false).sum()

    samples = (stretches[choose_stretches(is_still, ROUND, random)] for _ in range(150))
    found = [estimate_accuracy(sample, is_still.mean()) for sample in samples]
    _, low, high = np.transpose([each for each in found if each is not None])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.88
    assert np.median(high - low) < 0.45
