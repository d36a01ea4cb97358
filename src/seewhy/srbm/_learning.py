"""Generative training: k-means, then EM over the switch with contrastive divergence as the M step.

Given h, a pair (xᵢ, mᵢ) has three states of weight 1 and the state (1, 1) of weight exp(aᵢ), a = Wᵀh + c.
So P(xᵢmᵢ = 1 | h) = σ(aᵢ - log 3), and the product is all that the energy needs of the two.
"""

import math
from typing import TYPE_CHECKING

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import one_hot, softplus

from seewhy.runtime.errors import SeewhyError

if TYPE_CHECKING:
    from seewhy.srbm._model import SwitchableRBM

_BATCH = 128
_LOG_3 = math.log(3)


def fit(rbm: "SwitchableRBM", x: Tensor, y: Tensor | None, epochs: int, rate: float, seed: int) -> None:
    x, y = _checked(rbm, x, y)
    generator = torch.Generator(x.device).manual_seed(seed)
    groups = KMeans(len(rbm.W), n_init=3, random_state=seed).fit_predict(x.cpu().numpy())
    switch = one_hot(torch.as_tensor(groups).long(), len(rbm.W)).to(x)
    _start_at_means(rbm, x, switch)
    # A hidden unit sums N weights, so their step shrinks with N.
    optimiser = torch.optim.Adam([rbm.W], lr=rate * min(1, 4 / math.sqrt(x.shape[1])))
    optimiser.add_param_group({"params": [rbm.b, rbm.c, rbm.U, rbm.d], "lr": rate})
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for epoch in range(epochs):
        for batch in torch.randperm(len(x), generator=generator, device=x.device).split(_BATCH):
            with torch.enable_grad():
                _contrastive_divergence(rbm, x[batch], y[batch], switch[batch], generator).backward()
            optimiser.step()
            optimiser.zero_grad()
        schedule.step()
        if epoch >= epochs // 3:  # until the components have learned something, k-means knows better
            switch = _expectation(rbm, x, y, switch, generator)


def _checked(rbm: "SwitchableRBM", x: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor]:
    components, _, visible = rbm.W.shape
    x = torch.as_tensor(x).detach().to(rbm.W)
    if x.ndim != 2 or x.shape[1] != visible or len(x) < components:
        raise SeewhyError(f"x has shape {tuple(x.shape)}; it needs {components} or more rows of {visible}")
    y = x.new_zeros(len(x), len(rbm.d)) if y is None else torch.as_tensor(y).detach().to(x)
    y = y[:, None] if y.ndim == 1 else y
    if y.shape != (len(x), len(rbm.d)):
        raise SeewhyError(f"y has shape {tuple(y.shape)}; it needs {(len(x), len(rbm.d))}")
    for name, values in (("x", x), ("y", y)):
        if not ((values >= 0) & (values <= 1)).all():
            raise SeewhyError(f"{name} has values outside [0, 1]; scale them")
    return x, y


@torch.no_grad()
def _start_at_means(rbm: "SwitchableRBM", x: Tensor, switch: Tensor) -> None:
    """Set c so that P(x = 1) = (1 + eᶜ)/(3 + eᶜ) is each group's mean. It cannot go below 1/3."""
    means = (switch.T @ x / switch.sum(0).clamp(min=1)[:, None]).clamp(0.36, 0.97)
    rbm.c.copy_(torch.log((3 * means - 1) / (1 - means)))


def _contrastive_divergence(
    rbm: "SwitchableRBM", x: Tensor, y: Tensor, switch: Tensor, generator: torch.Generator
) -> Tensor:
    """A loss whose gradient is CD-1's, with each sample weighted into each component by `switch` (n, K)."""
    with torch.no_grad():
        field = rbm.mean_field(x, y, steps=3)
        h = torch.bernoulli(field.hidden, generator=generator)
        dreamed = torch.bernoulli(torch.sigmoid(rbm._visible_input(h) - _LOG_3), generator=generator)
        dreamed_y = torch.bernoulli(torch.sigmoid(h @ rbm.U.T + rbm.d), generator=generator)

    def free_energy(masked: Tensor, labels: Tensor) -> Tensor:
        hidden_input = torch.einsum("nki,kmi->nkm", masked, rbm.W) + rbm.b + labels @ rbm.U
        return -softplus(hidden_input).sum(2) - (rbm.c * masked).sum(2) - labels @ rbm.d

    gap = free_energy(x[:, None] * field.mask, y[:, None]) - free_energy(dreamed, dreamed_y)
    return (switch * gap).sum(1).mean()


@torch.no_grad()
def _expectation(
    rbm: "SwitchableRBM", x: Tensor, y: Tensor, switch: Tensor, generator: torch.Generator
) -> Tensor:
    """Set `switch_bias` to log(proportion / partition function), and return the switch's posterior (n, K)."""
    fields = [rbm.mean_field(*batch, steps=3) for batch in zip(x.split(1024), y.split(1024), strict=True)]
    bounds = torch.cat([field.bound for field in fields]) - rbm.switch_bias
    hidden = torch.cat([field.hidden for field in fields])
    for k, weights in enumerate(switch.T + 1e-6):
        members = hidden[torch.multinomial(weights, 512, replacement=True, generator=generator), k]
        rbm.switch_bias[k] = weights.mean().log() - log_partition(rbm, k, members, generator)
    rbm.switch_bias.sub_(rbm.switch_bias.mean())
    return (bounds + rbm.switch_bias).softmax(1)


def log_partition(rbm: "SwitchableRBM", k: int, hidden: Tensor, generator: torch.Generator) -> Tensor:
    """Estimate component k's log Σ exp(-E) by importance sampling of h; x, m and y are summed exactly.

    The proposal is the mixture of the posteriors `hidden` (t, M), which lies where the component's data does.
    """
    hidden = hidden.clamp(0.02, 0.98)
    h = torch.bernoulli(hidden, generator=generator)
    log_proposal = (h @ hidden.log().T + (1 - h) @ (1 - hidden).log().T).logsumexp(1)
    pairs = _LOG_3 + softplus(h @ rbm.W[k] + rbm.c[k] - _LOG_3)
    log_weight = h @ rbm.b[k] + pairs.sum(1) + softplus(h @ rbm.U.T + rbm.d).sum(1)
    return (log_weight - log_proposal).logsumexp(0)
