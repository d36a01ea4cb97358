"""One step of training, in the three phases of a Switchable Deep Network.

1. The proposer and the window's features learn, the latter through a linear probe.
2. Each switchable layer is pre-trained on those features as a generative model.
3. Everything is fine-tuned by back-propagation.
"""

from collections import deque
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from seewhy.people.training import pruning, second_stage
from seewhy.people.training.candidates import TrainingWindows, candidates
from seewhy.people.training.crops import Batch
from seewhy.people.training.light import after_dark, vary_colours
from seewhy.people.training.losses import proposer_loss
from seewhy.people.training.network import SwitchableDeepNetwork
from seewhy.people.training.optimiser import Optimisers, has_bfloat16
from seewhy.runtime.errors import log

#: The warm-up and the first phase each end at a share of the run or at a step, whichever comes first.
_WARM_UP, _PROBING = (0.04, 100), (0.2, 400)
_PRETRAINING_WINDOWS = 4000
#: A hidden unit sums a thousand positive inputs, and a larger rate of Adam's would saturate it.
_MOST_SWITCHABLE_RATE = 7e-4
#: The model is an average over the last tenth of the steps so far, and at most about this many.
_MOST_AVERAGED = 200


@dataclass(frozen=True)
class Hyperparameters:
    """How a network is taught. The rates of new and pretrained filters are Muon's, and `rate` is Adam's."""

    new_rate: float
    pretrained_rate: float
    rate: float
    steady: float  # the share of the run after which the rates fall, in a line to zero
    colours: float
    night: float  # the share of the pictures that the network sees after dark. A teacher sees them by day
    probe: bool = True  # false if the switchable layers are already trained


class TrainingModule(nn.Module):
    """A network with all that its training adds, so that one state dict is a checkpoint."""

    probing: Tensor

    def __init__(
        self,
        network: SwitchableDeepNetwork,
        hyperparameters: Hyperparameters,
        teacher: SwitchableDeepNetwork | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self.hyperparameters = hyperparameters
        self.average = deepcopy(network).requires_grad_(False)
        self.teacher = None if teacher is None else teacher.requires_grad_(False)
        self.probe = nn.Linear(network.shape.inputs(), 1)
        self.register_buffer("probing", torch.tensor(hyperparameters.probe and bool(network.parts)))
        self.recent: deque[tuple[Tensor, Tensor]] = deque()
        self.frozen = [unit for each, unit in network.layers.convs.items() if each.generic and not teacher]
        for unit in self.frozen:
            unit.requires_grad_(False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        return self.probe.weight.device

    def optimisers(self) -> Optimisers:
        hyperparameters = self.hyperparameters
        network = self.network
        adam: dict[Tensor, float] = dict.fromkeys(
            [*network.parameters(), *self.probe.parameters()], hyperparameters.rate
        )
        slow = [*self.probe.parameters(), *(network.moves.parameters() if network.moves else ())]
        slow += [weight for layer in network.part_layers.values() for weight in (layer.W, layer.b)]
        adam |= dict.fromkeys(slow, min(hyperparameters.rate, _MOST_SWITCHABLE_RATE))
        muon: dict[Tensor, float] = {
            layer.W: hyperparameters.new_rate for layer in network.part_layers.values()
        }
        for conv, unit in network.layers.convs.items():
            muon[next(unit.parameters())] = (
                hyperparameters.pretrained_rate if conv.origin else hyperparameters.new_rate
            )
            if conv.origin:
                adam |= dict.fromkeys(unit.parameters(), hyperparameters.rate / 4)
        return Optimisers(
            {weight: rate for weight, rate in muon.items() if weight.requires_grad},
            {weight: rate for weight, rate in adam.items() if weight.requires_grad and weight not in muon},
        )

    def step(self, batch: Batch, optimisers: Optimisers, step: int, done: float) -> Tensor:
        """Learn from a batch, `done` (0 to 1) of the way through the run, and return its loss."""
        self.network.train()
        for unit in self.frozen:
            unit.eval()
        if self.probing and (done >= _PROBING[0] or step >= _PROBING[1]):
            self._pretrain()
        loss = self._loss(batch)
        loss.backward()
        warmth = 0.02 + max(done / _WARM_UP[0], step / _WARM_UP[1])
        optimisers.step(min(warmth, 1, (1 - done) / (1 - self.hyperparameters.steady)))
        self._average(1 / min(1 + step / 10, _MOST_AVERAGED))
        return loss.detach()

    @torch.no_grad()
    def sample(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Crops and windows like those that the network has learned from."""
        pixels = vary_colours(batch.pixels, 0.5)
        proposals = self.average.eval().propose(pixels)
        return pixels, candidates(proposals, batch, self.network.shape.window, 0.5).windows

    @torch.no_grad()
    def _average(self, weight: float) -> None:
        pairs = zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True)
        for mean, value in pairs:
            if mean.is_floating_point():
                mean.lerp_(value, weight)

    def _pretrain(self) -> None:
        """End the first phase, with the windows of its last steps."""
        if sum(len(labels) for _, labels in self.recent) < self.network.shape.components:
            return
        features, labels = (torch.cat(each) for each in zip(*self.recent, strict=True))
        log.info("pre-training the switchable layers on %d windows", len(features))
        second_stage.pretrain(self.network, features, labels)
        self.average.parts.load_state_dict(self.network.parts.state_dict())
        self.recent.clear()
        self.probing.fill_(False)

    def _loss(self, batch: Batch) -> Tensor:
        pixels = vary_colours(batch.pixels, self.hyperparameters.colours)
        mixed_precision = torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device))
        with mixed_precision:
            proposals = self.network.propose(after_dark(pixels, self.hyperparameters.night))
            loss = proposer_loss(proposals, batch)
            if self.teacher:
                loss = loss + pruning.proposer_loss(self.teacher, pixels, proposals)
        if not self.network.parts:
            return loss
        found = candidates(proposals, batch, self.network.shape.window, self.hyperparameters.colours)
        with mixed_precision:
            features, stages = self.network.features(after_dark(found.windows, self.hyperparameters.night))
        if self.probing:
            return loss + self._probe_loss(features, found)
        verdicts = self.network.judge(features)
        if self.teacher:
            with mixed_precision:
                loss = loss + pruning.window_loss(self.teacher, found.windows, verdicts, stages)
        return loss + second_stage.switchable_loss(self.network, found, verdicts)

    def _probe_loss(self, features: Tensor, found: TrainingWindows) -> Tensor:
        shape = self.network.shape
        moves = self.network.direct_moves(features)
        labels = second_stage.wanted_scores(shape, found, moves)
        self.recent.append((features.detach()[found.known], labels[found.known]))
        if (len(self.recent) - 1) * len(features) > _PRETRAINING_WINDOWS:
            self.recent.popleft()
        return second_stage.answer_loss(shape, found, self.probe(features.flatten(1) - 0.5)[:, 0], moves)
