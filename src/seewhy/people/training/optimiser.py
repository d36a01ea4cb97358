"""Muon (Jordan et al., 2024) for the weight matrices, and Adam for everything else."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

#: Muon's Nesterov momentum.
_MOMENTUM = 0.9
#: The coefficients of the odd polynomial that pushes singular values towards 1.
_POLYNOMIAL = (3.4445, -4.775, 2.0315)
#: It is applied this many times.
_ITERATIONS = 4
#: The gradient of all weights together is clipped to this norm.
_MOST_GRADIENT_NORM = 5


def has_bfloat16(device: torch.device) -> bool:
    """Return whether a device computes bfloat16 in hardware. Emulated, it is slower than float32."""
    if device.type == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return the matrix with its singular values set to about 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    dtype = torch.bfloat16 if has_bfloat16(matrix.device) else matrix.dtype
    x = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    a, b, c = _POLYNOMIAL
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        higher_terms = torch.addmm(gram, gram, gram, beta=b, alpha=c)  # b G + c G²
        x = torch.addmm(x, higher_terms, x, beta=a)
    return x.to(matrix.dtype)


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum, by the share `lr` of each filter's initial norm.

    PyTorch's own Muon takes only matrices, and takes steps of one size, while pretrained filters vary widely.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update every weight that has a gradient."""
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._step(_filters(weight), _filters(weight.grad), self.state[weight], group["lr"])

    def _step(self, filters: Tensor, gradient: Tensor, state: dict[str, Tensor], rate: float) -> None:
        if not state:
            state["momentum"] = torch.zeros_like(filters)
            state["sizes"] = filters.norm(dim=1, keepdim=True)
        state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        direction = orthogonalised(gradient.lerp(state["momentum"], _MOMENTUM))
        row_norm = direction.norm() / len(direction) ** 0.5 + 1e-9
        filters.addcmul_(direction, state["sizes"] / row_norm, value=-rate)


def _filters(weight: Tensor) -> Tensor:
    """Return a view with a row for each filter of a channels-last convolution, or hidden unit of an RBM."""
    if weight.ndim == 4:
        return weight.permute(0, 2, 3, 1).view(len(weight), -1)
    return weight.view(-1, weight.shape[-1])


class Optimisers:
    """Muon and Adam as one optimiser. `muon` and `adam` give each of their weights its peak learning rate."""

    def __init__(self, muon: Mapping[Tensor, float], adam: Mapping[Tensor, float]) -> None:
        self.parameters = [*muon, *adam]
        self._by_name: dict[str, torch.optim.Optimizer] = {
            "adam": torch.optim.Adam(_groups(adam), fused=True),
            "muon": Muon(_groups(muon)),
        }

    def step(self, share: float) -> None:
        """Step at a `share` of the peak rates, and clear the gradients."""
        torch.nn.utils.clip_grad_norm_(self.parameters, _MOST_GRADIENT_NORM)
        for optimiser in self._by_name.values():
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * share
            optimiser.step()
            optimiser.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """Return both optimisers' state as tensors that are named "optimiser/weight's index/field"."""
        tensors: dict[str, Tensor] = {}
        for name, optimiser in self._by_name.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{name}/{index}/{field}": value for field, value in state.items()}
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Load what `state` returned."""
        states: dict[str, dict[int, dict[str, Tensor]]] = {name: {} for name in self._by_name}
        for key, value in tensors.items():
            name, index, field = key.split("/")
            states[name].setdefault(int(index), {})[field] = value
        for name, optimiser in self._by_name.items():
            optimiser.load_state_dict(optimiser.state_dict() | {"state": states[name]})
            for weight, state in optimiser.state.items():
                _match_layout(state, weight)


def _match_layout(state: dict[str, Tensor], weight: Tensor) -> None:
    """Lay out a weight's state in memory as the weight is, which the fused Adam needs."""
    for field, value in state.items():
        if value.shape == weight.shape:
            state[field] = torch.empty_like(weight).copy_(value)


def _groups(rates: Mapping[Tensor, float]) -> list[dict[str, Any]]:
    """Return PyTorch's parameter groups, one for each peak rate."""
    by_rate: dict[float, list[Tensor]] = {}
    for weight, rate in rates.items():
        by_rate.setdefault(rate, []).append(weight)
    return [{"params": weights, "peak": rate} for rate, weights in by_rate.items()]
