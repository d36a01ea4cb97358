"""The model against brute-force enumeration of every state."""

import itertools

import pytest
import torch

from seewhy import SeewhyError
from seewhy.srbm import State, SwitchableRBM

N = 2
M = 2
K = 2
L = 2


def random_rbm(visible=N, hidden=M, components=K, labels=L, scale=1.0):
    torch.manual_seed(0)
    rbm = SwitchableRBM(visible, hidden, components, labels).double().requires_grad_(False)
    for parameter in rbm.parameters():
        parameter.normal_(0, scale)
    return rbm


def bits(count):
    return torch.tensor(list(itertools.product([0.0, 1.0], repeat=count)), dtype=torch.float64)


def plain_energy(rbm, x, y, h, k, m):
    """Equation 1 for one state, with the active component's h and m."""
    masked = x * m
    harmony = h @ (rbm.W[k] @ masked + rbm.b[k]) + rbm.c[k] @ masked + y @ rbm.U @ h + rbm.d @ y
    return -harmony - rbm.switch_bias[k]


@pytest.fixture(scope="module")
def joint():
    """A model, all of its states, and their probabilities."""
    rbm = random_rbm()
    x, y, h, m = bits(N + L + K * M + K * N).repeat(K, 1).split([N, L, K * M, K * N], 1)
    s = torch.arange(K).repeat_interleave(len(x) // K)
    states = State(x, y, h.view(-1, K, M), s, m.view(-1, K, N))
    energies = [plain_energy(rbm, x, y, h[k], k, m[k]) for x, y, h, k, m in zip(*states, strict=True)]
    return rbm, states, torch.stack(energies)


def conditional(states, energies, name, values):
    """For each state, the expectation of `values` given every variable but `name`."""
    others = [v.reshape(len(energies), -1).double() for key, v in states._asdict().items() if key != name]
    group = torch.cat(others, 1).unique(dim=0, return_inverse=True)[1]
    weights = (-energies).exp()[:, None]
    flat = values.flatten(1)
    sums = torch.zeros_like(flat).index_add(0, group, weights * flat)
    return (sums / torch.zeros_like(weights).index_add(0, group, weights))[group].view_as(values)


def test_energy_is_equation_1(joint):
    rbm, states, energies = joint
    torch.testing.assert_close(rbm.energy(*states), energies)


@pytest.mark.parametrize(
    ("name", "method", "given"),
    [
        ("h", "hidden_probability", "xysm"),
        ("x", "visible_probability", "hsm"),
        ("y", "label_probability", "hs"),
        ("m", "mask_probability", "xhs"),
        ("s", "switch_probability", "xyhm"),
    ],
)
def test_conditionals_match_enumeration(joint, name, method, given):
    rbm, states, energies = joint
    values = torch.eye(K).double()[states.s] if name == "s" else getattr(states, name)
    found = getattr(rbm, method)(*(getattr(states, each) for each in given))
    torch.testing.assert_close(found, conditional(states, energies, name, values))


def test_gibbs_sampling_reaches_the_joint(joint):
    rbm, states, energies = joint

    def cell(state):
        chains = torch.arange(len(state.s))
        active = [state.x, state.y, state.h[chains, state.s], state.m[chains, state.s], state.s[:, None]]
        digits = torch.cat(active, 1)
        return (digits @ 2.0 ** torch.arange(digits.shape[1]).double()).long()

    generator = torch.Generator().manual_seed(0)
    state = rbm.sample(torch.zeros(20_000, dtype=torch.long), sweeps=0, generator=generator)
    counts = torch.zeros(512)
    for sweep in range(50):
        state = rbm.gibbs_step(state, generator=generator)
        counts += torch.bincount(cell(state), minlength=512) * (sweep >= 30)
    exact = torch.bincount(cell(states), (-energies).softmax(0), minlength=512)
    assert (counts / counts.sum() - exact).abs().sum() / 2 < 0.015


@pytest.mark.parametrize(("visible", "hidden"), [(4, 2), (2, 4)], ids=["over h", "over m"])
def test_marginal_matches_enumeration(visible, hidden):
    rbm = random_rbm(visible, hidden)
    x = torch.rand(3, visible).double()
    y = bits(L)[1:]
    pairs = list(itertools.product(bits(hidden), bits(visible)))
    for i, k in itertools.product(range(3), range(K)):
        exact = torch.stack([-plain_energy(rbm, x[i], y[i], h, k, m) for h, m in pairs]).logsumexp(0)
        torch.testing.assert_close(rbm.log_marginal(x, y)[i, k], exact)


def test_marginal_of_a_large_model_is_refused():
    with pytest.raises(SeewhyError, match=r"2\^30 terms.*mean_field"):
        SwitchableRBM(40, 30, 2).log_marginal(torch.rand(1, 40), torch.zeros(1, 1))


def test_mean_field_bound_rises_to_just_below_the_marginal():
    rbm = random_rbm(8, 5, scale=0.5)
    x = torch.rand(20, 8).double()
    y = torch.rand(20, L).double().round()
    bounds = torch.stack([rbm.mean_field(x, y, steps).bound for steps in range(8)])
    gap = rbm.log_marginal(x, y) - bounds[-1]
    assert (bounds.diff(dim=0) >= -1e-12).all()
    assert gap.min() >= 0
    assert gap.max() < 0.2


def test_mean_field_is_exact_without_couplings():
    rbm = random_rbm(6, 3)
    rbm.W.zero_()
    x = torch.rand(5, 6).double()
    y = torch.ones(5, L).double()
    torch.testing.assert_close(rbm.mean_field(x, y).bound, rbm.log_marginal(x, y))


def test_forward_is_differentiable_in_the_input_and_every_parameter():
    rbm = random_rbm(5, 3).requires_grad_()
    x = torch.rand(4, 5).double().requires_grad_()
    assert torch.autograd.gradcheck(rbm, x)
    rbm(x).square().sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in rbm.parameters())
