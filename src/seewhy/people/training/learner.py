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

from seewhy.people.training import distillation, first_stage, second_stage
from seewhy.people.training.batch import Batch
from seewhy.people.training.candidates import TrainingWindows, sample_windows
from seewhy.people.training.light import after_dark, vary_colours
from seewhy.people.training.network import NetworkInputs, SwitchableDeepNetwork
from seewhy.people.training.optimiser import Optimisers, has_bfloat16
from seewhy.runtime.errors import log

#: The learning rates warm up over this share of the run.
_WARM_UP_SHARE = 0.04
#: The warm-up lasts at most this many steps.
_WARM_UP_STEPS = 100
#: The first phase lasts this share of the run.
_PROBING_SHARE = 0.2
#: It lasts at most this many steps.
_PROBING_STEPS = 400
#: The switchable layers are pre-trained on about this many windows, from the last steps of the first phase.
_PRETRAINING_WINDOWS = 4000
#: Adam's highest rate for layers that sum a thousand positive inputs. A higher one would saturate them.
_MOST_WIDE_LAYER_RATE = 7e-4
#: The weights are averaged over about the last tenth of the steps so far, and at most this many.
_MOST_AVERAGED_STEPS = 200
#: The strength of the colour jitter on the inputs that quantisation and pruning are fitted to.
_SAMPLE_COLOURS = 0.5


@dataclass(frozen=True)
class Hyperparameters:
    """The learning rates and the augmentation of a run. Model files store these fields."""

    new_rate: float  #: Muon's, for filters that began at random
    pretrained_rate: float  #: Muon's, for filters that began from ImageNet
    rate: float  #: Adam's
    steady: float  #: the share of the run after which the rates fall linearly to zero
    colours: float  #: the strength of the colour jitter, from 0 to 1
    night: float  #: the share of the pictures that are turned into night. A teacher sees them by day
    probe: bool = True  #: false if the switchable layers are already trained, to begin in the third phase


class TrainingModule(nn.Module):
    """A network with all that its training adds, so that one state dict is a checkpoint.

    `average` is the moving average of `network`'s weights, and is the result of training.
    """

    probing: Tensor  #: whether the first phase still lasts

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
        self.probe = nn.Linear(network.shape.inputs(), len(network.shape.classes))
        self.register_buffer("probing", torch.tensor(hyperparameters.probe and bool(network.parts)))
        self._pretraining_data: deque[tuple[Tensor, Tensor]] = deque()  # each step's features and targets
        # The early layers are frozen, since a small data set would make them less general. But a pruned
        # student has lost channels there, and must train them.
        self._frozen = []
        if teacher is None:
            self._frozen = [unit for conv, unit in network.layers.convs.items() if conv.generic]
        for unit in self._frozen:
            unit.requires_grad_(False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        """The device that the weights are on."""
        return self.probe.weight.device

    def optimisers(self) -> Optimisers:
        """Return new optimisers: Muon for the filters and the switchable layers' `W`, Adam for the rest."""
        muon_rates = self._muon_rates()
        adam_rates = {weight: rate for weight, rate in self._adam_rates().items() if weight not in muon_rates}
        return Optimisers(_trainable(muon_rates), _trainable(adam_rates))

    def step(self, batch: Batch, optimisers: Optimisers, step: int, done: float) -> Tensor:
        """Learn from a batch, `done` (0 to 1) of the way through the run, and return its loss."""
        self.network.train()
        for unit in self._frozen:
            unit.eval()
        if self.probing and (done >= _PROBING_SHARE or step >= _PROBING_STEPS):
            self._pretrain()
        loss = self._loss(batch)
        loss.backward()
        warm_up = 0.02 + max(done / _WARM_UP_SHARE, step / _WARM_UP_STEPS)
        decay = (1 - done) / (1 - self.hyperparameters.steady)
        optimisers.step(min(warm_up, 1, decay))
        self._update_average(1 / min(1 + step / 10, _MOST_AVERAGED_STEPS))
        return loss.detach()

    @torch.no_grad()
    def sample_inputs(self, batch: Batch) -> NetworkInputs:
        """Return a batch's crops, and windows from them like those that the network has learned from."""
        pixels = vary_colours(batch.pixels, _SAMPLE_COLOURS)
        proposals = self.average.eval().propose(pixels)
        windows = sample_windows(proposals, batch, self.network.shape.window, _SAMPLE_COLOURS)
        return NetworkInputs(pixels, windows.windows)

    def _muon_rates(self) -> dict[Tensor, float]:
        """Return a rate for each convolution's filters and each switchable layer's `W`."""
        new_rate = self.hyperparameters.new_rate
        rates: dict[Tensor, float] = {layer.W: new_rate for layer in self.network.part_layers.values()}
        for conv, unit in self.network.layers.convs.items():
            filters = next(unit.parameters())
            rates[filters] = self.hyperparameters.pretrained_rate if conv.origin else new_rate
        return rates

    def _adam_rates(self) -> dict[Tensor, float]:
        """Return a rate for every weight, including those that Muon will take instead."""
        network = self.network
        rate = self.hyperparameters.rate
        rates: dict[Tensor, float] = dict.fromkeys(network.parameters(), rate)
        of_wide_layers: list[Tensor] = list(self.probe.parameters())
        if network.moves:
            of_wide_layers += network.moves.parameters()
        for layer in network.part_layers.values():
            of_wide_layers += [layer.W, layer.b]
        rates |= dict.fromkeys(of_wide_layers, min(rate, _MOST_WIDE_LAYER_RATE))
        for conv, unit in network.layers.convs.items():
            if conv.origin:  # it is pretrained
                rates |= dict.fromkeys(unit.parameters(), rate / 4)
        return rates

    @torch.no_grad()
    def _update_average(self, weight: float) -> None:
        """Move `average` towards `network` by the share `weight`."""
        pairs = zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True)
        for mean, value in pairs:
            if mean.is_floating_point():
                mean.lerp_(value, weight)

    def _pretrain(self) -> None:
        """End the first phase and carry out the second, unless there are too few windows as yet."""
        if sum(len(targets) for _, targets in self._pretraining_data) < self.network.shape.components:
            return
        features = torch.cat([features for features, _ in self._pretraining_data])
        targets = torch.cat([targets for _, targets in self._pretraining_data])
        log.info("pre-training the switchable layers on %d windows", len(features))
        second_stage.pretrain(self.network, features, targets)
        self.average.parts.load_state_dict(self.network.parts.state_dict())
        self._pretraining_data.clear()
        self.probing.fill_(False)

    def _loss(self, batch: Batch) -> Tensor:
        """Run both stages on a batch, and sum their losses against the labels and any teacher."""
        network = self.network
        colours = self.hyperparameters.colours
        night = self.hyperparameters.night
        mixed_precision = torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device))

        pixels = vary_colours(batch.pixels, colours)
        with mixed_precision:
            proposals = network.propose(after_dark(pixels, night))
            loss = first_stage.proposer_loss(proposals, batch)
            if self.teacher:
                loss = loss + distillation.proposer_loss(self.teacher, pixels, proposals)
        if not network.parts:
            return loss

        windows = sample_windows(proposals, batch, network.shape.window, colours)
        with mixed_precision:
            features, stages = network.features(after_dark(windows.windows, night))
        if self.probing:
            return loss + self._probe_loss(features, windows)
        outputs = network.score_windows(features)
        if self.teacher:
            with mixed_precision:
                loss = loss + distillation.window_loss(self.teacher, windows.windows, outputs, stages)
        return loss + second_stage.switchable_loss(network, windows, outputs)

    def _probe_loss(self, features: Tensor, windows: TrainingWindows) -> Tensor:
        """Return the second stage's loss in the first phase, and keep the features for pre-training."""
        shape = self.network.shape
        moves = self.network.direct_moves(features)
        targets = second_stage.target_scores(shape, windows, moves)
        self._pretraining_data.append((features.detach()[windows.known], targets[windows.known]))
        windows_without_oldest = (len(self._pretraining_data) - 1) * len(features)
        if windows_without_oldest > _PRETRAINING_WINDOWS:
            self._pretraining_data.popleft()
        logits = self.probe(features.flatten(1) - 0.5)
        return second_stage.detection_loss(shape, windows, logits, moves)


def _trainable(rates: dict[Tensor, float]) -> dict[Tensor, float]:
    return {weight: rate for weight, rate in rates.items() if weight.requires_grad}
