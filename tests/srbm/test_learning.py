"""Training, on data that a model of the same kind generated."""

import itertools

import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from seewhy import SeewhyError
from seewhy.srbm import SwitchableRBM
from seewhy.srbm._model import log_partition

pytestmark = pytest.mark.slow


def planted(visible, hidden, sizes, spread):
    torch.manual_seed(1)
    rbm = SwitchableRBM(visible, hidden, len(sizes)).requires_grad_(False)
    rbm.W.normal_(0, 0.7)
    rbm.c.normal_(0.5, spread)
    rbm.b.copy_(-0.4 * rbm.W.sum(2))
    rbm.U.normal_(0, 2)
    return rbm, rbm.sample(torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes)), sweeps=40)


def every_x_and_y(visible):
    return torch.tensor(list(itertools.product([0.0, 1.0], repeat=visible + 1))).split([visible, 1], 1)


def log_likelihood(rbm, x, y):
    with torch.no_grad():
        normaliser = rbm.log_marginal(*every_x_and_y(x.shape[1])).logsumexp((0, 1))
        return float(rbm.log_marginal(x, y).logsumexp(1).mean() - normaliser)


def test_fit_recovers_planted_components_and_their_proportions():
    _, data = planted(80, 4, [900, 450, 150], spread=3)
    rbm = SwitchableRBM(80, 4, 3).fit(data.x, data.y)
    switch = rbm.mean_field(data.x, data.y).switch.detach()
    assert adjusted_rand_score(data.s, switch.argmax(1)) > 0.95
    assert sorted(switch.mean(0).tolist()) == pytest.approx([0.1, 0.3, 0.6], abs=0.02)


def test_fit_comes_near_the_likelihood_of_the_true_model():
    truth, data = planted(9, 2, [1500, 1500], spread=3)
    truth.switch_bias -= truth.log_marginal(*every_x_and_y(9)).logsumexp(0)  # even proportions
    rbm = SwitchableRBM(9, 2, 2)
    before = log_likelihood(rbm, data.x, data.y)
    after = log_likelihood(rbm.fit(data.x, data.y), data.x, data.y)
    assert after - before > 0.9 * (log_likelihood(truth, data.x, data.y) - before)


def test_a_generative_fit_predicts_labels():
    _, data = planted(60, 4, [500, 500], spread=3)
    rbm = SwitchableRBM(60, 8, 2).fit(data.x, data.s)
    assert ((rbm(data.x)[:, 0] > 0) == data.s).float().mean() > 0.9


def test_partition_function_estimate_matches_enumeration():
    rbm, data = planted(9, 4, [1000, 1000], spread=1)
    exact = rbm.log_marginal(*every_x_and_y(9)).logsumexp(0)
    hidden = rbm.mean_field(data.x, data.y).hidden
    generator = torch.Generator().manual_seed(0)
    estimates = [log_partition(rbm, k, hidden[data.s == k, k], generator) for k in range(2)]
    assert estimates == pytest.approx(exact.tolist(), abs=0.05)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (torch.rand(9, 5), None, "rows of 4"),
        (torch.rand(9, 4) + 1, None, r"x has values outside \[0, 1\]"),
        (torch.full((9, 4), torch.nan), None, "x has values outside"),
        (torch.rand(9, 4), torch.zeros(8), "y has shape"),
    ],
)
def test_bad_data_is_refused(x, y, cause):
    with pytest.raises(SeewhyError, match=cause):
        SwitchableRBM(4, 2, 2).fit(x, y)
