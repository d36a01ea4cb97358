"""The switchable RBM: its energy, conditionals, marginal, forward pass and learning.

Numbers in brackets are the equations of the supplement to Luo, Tian, Wang and Tang, CVPR 2014.
Shapes: n samples, N visible units, M hidden units, K components, L label units.
"""

import math
from typing import NamedTuple, Self

import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

from seewhy.runtime.errors import SeewhyError

#: The exact marginal sums 2^min(M, N) terms.
MAX_ENUMERATED_UNITS = 20
#: The number of samples in a step of contrastive divergence.
_BATCH = 128
#: The exact marginal works on chunks of about this many numbers, which bounds the memory.
_CHUNK_NUMBERS = 2**22
_LOG_3 = math.log(3)


class State(NamedTuple):
    """A value for every variable. Each component has hidden units and a mask of its own, active or not."""

    x: Tensor  # (n, N) visible units
    y: Tensor  # (n, L) labels
    h: Tensor  # (n, K, M) hidden units
    s: Tensor  # (n,) the index of the active component
    m: Tensor  # (n, K, N) masks


class MeanField(NamedTuple):
    """The factorised posterior of each component, as if it were the active one."""

    hidden: Tensor  # (n, K, M)
    mask: Tensor  # (n, K, N), the saliency
    bound: Tensor  # (n, K), at most `log_marginal`: the negative free energy
    switch: Tensor  # (n, K), the softmax of the bounds

    @property
    def mean_hidden(self) -> Tensor:
        """The hidden units (n, M), averaged over the switch."""
        return torch.einsum("nk,nkm->nm", self.switch, self.hidden)


class SwitchableRBM(nn.Module):
    """A mixture of K restricted Boltzmann machines, each of which masks the inputs that it looks at.

    Visible units are in [0, 1]. The parameters are `W` (K, M, N), `b` (K, M), `c` (K, N), `U` (L, M),
    `d` (L,) and `switch_bias` (K,). The last is a departure from the supplement, where it is zero: it lets
    `fit` set the components' proportions.

    `mask_steps` is the number of mean-field updates of the mask; with 0 the mask stays even. `temperature`
    divides the free energies before the switch's softmax: with many inputs they differ by so much that no
    gradient would pass.
    """

    temperature: Tensor

    def __init__(
        self,
        n_visible: int,
        n_hidden: int,
        n_components: int,
        n_labels: int = 1,
        *,
        mask_steps: int = 2,
        temperature: float = 1.0,
    ) -> None:
        super().__init__()
        if min(n_visible, n_hidden, n_components, temperature) <= 0 or min(n_labels, mask_steps) < 0:
            raise SeewhyError("a SwitchableRBM needs positive sizes and a positive temperature")
        self.mask_steps = mask_steps
        self.W = nn.Parameter(torch.randn(n_components, n_hidden, n_visible) * 0.5 / math.sqrt(n_visible))
        self.b = nn.Parameter(torch.zeros(n_components, n_hidden))
        self.c = nn.Parameter(torch.zeros(n_components, n_visible))
        self.U = nn.Parameter(torch.randn(n_labels, n_hidden) * 0.1)
        self.d = nn.Parameter(torch.zeros(n_labels))
        self.switch_bias = nn.Parameter(torch.zeros(n_components))
        self.register_buffer("temperature", torch.tensor(float(temperature)))

    def forward(self, x: Tensor) -> Tensor:
        """Return the labels' logits (n, L), differentiably: (41) at the mean field of `x` (n, N) alone."""
        return self.label_logits(self.mean_field(x))

    def label_logits(self, field: MeanField) -> Tensor:
        """Return the labels' logits U h + d (n, L) at a mean field, with h averaged over the switch."""
        return field.mean_hidden @ self.U.T + self.d

    def fit(
        self,
        x: Tensor,
        y: Tensor | None = None,
        *,
        epochs: int = 30,
        learning_rate: float = 0.02,
        seed: int = 0,
    ) -> Self:
        """Learn p(x, y): k-means starts the switch, EM refines it, and contrastive divergence is the M step.

        `x` is (n, N) and `y` (n, L), both in [0, 1]. Without `y`, every label is 0.
        """
        _fit(self, x, y, epochs, learning_rate, seed)
        return self

    # The joint distribution

    def energy(self, x: Tensor, y: Tensor, h: Tensor, s: Tensor, m: Tensor) -> Tensor:
        """Return the energy E (n,) of each state, by (1). `State` gives the arguments' shapes."""
        return -(self._active(s) * self._harmony(x, y, h, m)).sum(1) - y @ self.d

    def hidden_probability(self, x: Tensor, y: Tensor, s: Tensor, m: Tensor) -> Tensor:
        """Return P(h = 1 | x, y, s, m) (n, K, M), by (19). It is 1/2 in inactive components."""
        return torch.sigmoid(self._active(s)[..., None] * self._hidden_input(x[:, None] * m, y))

    def visible_probability(self, h: Tensor, s: Tensor, m: Tensor) -> Tensor:
        """Return P(x = 1 | h, s, m) (n, N), by (30)."""
        return torch.sigmoid((self._active(s)[..., None] * m * self._visible_input(h)).sum(1))

    def label_probability(self, h: Tensor, s: Tensor) -> Tensor:
        """Return P(y = 1 | h, s) (n, L), by (41)."""
        return torch.sigmoid((self._active(s)[..., None] * h).sum(1) @ self.U.T + self.d)

    def mask_probability(self, x: Tensor, h: Tensor, s: Tensor) -> Tensor:
        """Return P(m = 1 | x, h, s) (n, K, N), by (56). It is 1/2 in inactive components."""
        return torch.sigmoid(self._active(s)[..., None] * x[:, None] * self._visible_input(h))

    def switch_probability(self, x: Tensor, y: Tensor, h: Tensor, m: Tensor) -> Tensor:
        """Return P(s = k | x, y, h, m) (n, K), by (59)."""
        return self._harmony(x, y, h, m).softmax(1)

    @torch.no_grad()
    def gibbs_step(
        self, state: State, *, hold_switch: bool = False, generator: torch.Generator | None = None
    ) -> State:
        """Draw h, m, x, y and s in turn from their conditionals.

        An inactive component's h and m are coin flips, so in a large model the switch hardly ever moves.
        `hold_switch` keeps it, which samples each chain's own component.
        """
        x, y, h, s, m = state
        h = torch.bernoulli(self.hidden_probability(x, y, s, m), generator=generator)
        m = torch.bernoulli(self.mask_probability(x, h, s), generator=generator)
        x = torch.bernoulli(self.visible_probability(h, s, m), generator=generator)
        y = torch.bernoulli(self.label_probability(h, s), generator=generator)
        if not hold_switch:
            s = torch.multinomial(self.switch_probability(x, y, h, m), 1, generator=generator)[:, 0]
        return State(x, y, h, s, m)

    def sample(self, s: Tensor, sweeps: int = 100, generator: torch.Generator | None = None) -> State:
        """Run a chain from coin flips for each component index in `s` (n,), and return their last states."""
        components, hidden, visible = self.W.shape

        def coin_flips(*shape: int) -> Tensor:
            return torch.bernoulli(self.W.new_full((len(s), *shape), 0.5), generator=generator)

        state = State(
            x=coin_flips(visible),
            y=coin_flips(len(self.d)),
            h=coin_flips(components, hidden),
            s=s,
            m=coin_flips(components, visible),
        )
        for _ in range(sweeps):
            state = self.gibbs_step(state, hold_switch=True, generator=generator)
        return state

    # The marginal of x and y

    def log_marginal(self, x: Tensor, y: Tensor) -> Tensor:
        """Return log P(x, y, s) up to a constant (n, K): log Σ exp(-E) over each component's h and m.

        It sums over h by (67) or over m by (90), whichever is shorter.
        """
        components, hidden, visible = self.W.shape
        enumerated = min(hidden, visible)
        if enumerated > MAX_ENUMERATED_UNITS:
            raise SeewhyError(
                f"the exact marginal would sum 2^{enumerated} terms, and the limit is "
                f"2^{MAX_ENUMERATED_UNITS}; use mean_field(x, y).bound"
            )
        terms = self._terms_over_hidden if hidden <= visible else self._terms_over_masks
        numbers_per_term = max(1, len(x) * components * max(hidden, visible))
        terms_at_once = max(1, _CHUNK_NUMBERS // numbers_per_term)
        bit_positions = torch.arange(enumerated, device=x.device)
        sums = []
        for codes in torch.arange(2**enumerated, device=x.device).split(terms_at_once):
            bits = (codes[:, None] >> bit_positions) & 1
            sums.append(terms(x, y, bits.to(x.dtype)).logsumexp(0))
        return torch.stack(sums).logsumexp(0) + self.switch_bias + (y @ self.d)[:, None]

    def mean_field(self, x: Tensor, y: Tensor | None = None, steps: int | None = None) -> MeanField:
        """Alternate (19) and (56) on probabilities, from an even mask. Each step raises the bound.

        Without `y` the label's terms are left out. `steps` defaults to `mask_steps`.
        """
        if y is None:
            y = x.new_zeros(len(x), len(self.d))
        x = x[:, None]
        mask_input = x.new_zeros(len(x), *self.c.shape)
        for _ in range(self.mask_steps if steps is None else steps):
            hidden = torch.sigmoid(self._hidden_input(x * torch.sigmoid(mask_input), y))
            mask_input = x * self._visible_input(hidden)
        mask = torch.sigmoid(mask_input)
        masked = x * mask
        hidden_input = self._hidden_input(masked, y)
        entropy = softplus(mask_input) - mask * mask_input
        bound = softplus(hidden_input).sum(2) + (self.c * masked + entropy).sum(2)
        bound = bound + self.switch_bias + (y @ self.d)[:, None]
        return MeanField(torch.sigmoid(hidden_input), mask, bound, (bound / self.temperature).softmax(1))

    def _terms_over_hidden(self, x: Tensor, y: Tensor, h: Tensor) -> Tensor:
        """The log of each term of (67), (t, n, K), for t values of h (t, M)."""
        visible_input = self._visible_input(h[:, None].expand(-1, len(self.W), -1))
        biases = torch.einsum("tm,nkm->tnk", h, self.b + (y @ self.U)[:, None])
        return biases + softplus(x[None, :, None] * visible_input[:, None]).sum(3)

    def _terms_over_masks(self, x: Tensor, y: Tensor, m: Tensor) -> Tensor:
        """The log of each term of (90), (t, n, K), for t values of m (t, N)."""
        masked = m[:, None] * x
        hidden_input = torch.einsum("tni,kmi->tnkm", masked, self.W) + self.b + (y @ self.U)[:, None]
        return masked @ self.c.T + softplus(hidden_input).sum(3)

    def _hidden_input(self, masked: Tensor, y: Tensor) -> Tensor:
        """W(x∘m) + b + Uᵀy (n, K, M)."""
        return torch.einsum("nki,kmi->nkm", masked, self.W) + self.b + (y @ self.U)[:, None]

    def _visible_input(self, h: Tensor) -> Tensor:
        """Wᵀh + c (n, K, N)."""
        return torch.einsum("nkm,kmi->nki", h, self.W) + self.c

    def _harmony(self, x: Tensor, y: Tensor, h: Tensor, m: Tensor) -> Tensor:
        """Each component's part of -E (n, K)."""
        masked = x[:, None] * m
        return (h * self._hidden_input(masked, y)).sum(2) + (self.c * masked).sum(2) + self.switch_bias

    def _active(self, s: Tensor) -> Tensor:
        """The switch as a one-hot matrix (n, K)."""
        return one_hot(s, len(self.W)).to(self.W.dtype)


# Generative training: k-means, then EM over the switch with contrastive divergence as the M step.
#
# Given h, a pair (xᵢ, mᵢ) has three states of weight 1 and the state (1, 1) of weight exp(aᵢ), a = Wᵀh + c.
# So P(xᵢmᵢ = 1 | h) = σ(aᵢ - log 3), and the product is all that the energy needs of the two.


def _fit(rbm: SwitchableRBM, x: Tensor, y: Tensor | None, epochs: int, rate: float, seed: int) -> None:
    """Train `rbm` in place, as `SwitchableRBM.fit` describes. `switch` (n, K) is EM's responsibilities."""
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


def _checked(rbm: SwitchableRBM, x: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return `x` (n, N) and `y` (n, L) as tensors of the model's type, or raise if they do not fit it."""
    components, _, visible = rbm.W.shape
    x = torch.as_tensor(x).detach().to(rbm.W)
    if x.ndim != 2 or x.shape[1] != visible or len(x) < components:
        raise SeewhyError(f"x has shape {tuple(x.shape)}; it needs {components} or more rows of {visible}")
    y = x.new_zeros(len(x), len(rbm.d)) if y is None else torch.as_tensor(y).detach().to(x)
    if y.ndim == 1:
        y = y[:, None]
    if y.shape != (len(x), len(rbm.d)):
        raise SeewhyError(f"y has shape {tuple(y.shape)}; it needs {(len(x), len(rbm.d))}")
    for name, values in (("x", x), ("y", y)):
        if not ((values >= 0) & (values <= 1)).all():
            advice = "scale them" if name == "x" else "for class labels, use SwitchableRBMClassifier"
            raise SeewhyError(f"{name} has values outside [0, 1]; {advice}")
    return x, y


@torch.no_grad()
def _start_at_means(rbm: SwitchableRBM, x: Tensor, switch: Tensor) -> None:
    """Set c so that P(x = 1) = (1 + eᶜ)/(3 + eᶜ) is each group's mean. It cannot go below 1/3."""
    means = (switch.T @ x / switch.sum(0).clamp(min=1)[:, None]).clamp(0.36, 0.97)
    rbm.c.copy_(torch.log((3 * means - 1) / (1 - means)))


def _contrastive_divergence(
    rbm: SwitchableRBM, x: Tensor, y: Tensor, switch: Tensor, generator: torch.Generator
) -> Tensor:
    """A loss whose gradient is CD-1's, with each sample weighted into each component by `switch` (n, K)."""
    with torch.no_grad():
        field = rbm.mean_field(x, y, steps=3)
        h = torch.bernoulli(field.hidden, generator=generator)
        model_masked = torch.bernoulli(torch.sigmoid(rbm._visible_input(h) - _LOG_3), generator=generator)
        model_y = torch.bernoulli(torch.sigmoid(h @ rbm.U.T + rbm.d), generator=generator)

    def free_energy(masked: Tensor, labels: Tensor) -> Tensor:
        hidden_input = torch.einsum("nki,kmi->nkm", masked, rbm.W) + rbm.b + labels @ rbm.U
        return -softplus(hidden_input).sum(2) - (rbm.c * masked).sum(2) - labels @ rbm.d

    gap = free_energy(x[:, None] * field.mask, y[:, None]) - free_energy(model_masked, model_y)
    return (switch * gap).sum(1).mean()


@torch.no_grad()
def _expectation(
    rbm: SwitchableRBM, x: Tensor, y: Tensor, switch: Tensor, generator: torch.Generator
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


def log_partition(rbm: SwitchableRBM, k: int, hidden: Tensor, generator: torch.Generator) -> Tensor:
    """Estimate component k's log Σ exp(-E) by importance sampling of h; x, m and y are summed exactly.

    The proposal is the mixture of the posteriors `hidden` (t, M), which lies where the component's data does.
    """
    hidden = hidden.clamp(0.02, 0.98)
    h = torch.bernoulli(hidden, generator=generator)
    log_proposal = (h @ hidden.log().T + (1 - h) @ (1 - hidden).log().T).logsumexp(1)
    pairs = _LOG_3 + softplus(h @ rbm.W[k] + rbm.c[k] - _LOG_3)
    log_weight = h @ rbm.b[k] + pairs.sum(1) + softplus(h @ rbm.U.T + rbm.d).sum(1)
    return (log_weight - log_proposal).logsumexp(0)
