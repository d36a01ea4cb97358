"""Training from start to finish: learn, quantise, calibrate, compare."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor

from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.calibration import (
    GALLERY_PICTURES,
    Result,
    Trained,
    calibrate,
    score,
    with_gallery,
)
from seewhy.people.training.crops import Cropping, Crops, HardNegative
from seewhy.people.training.examples import TrainingData
from seewhy.people.training.learner import Hyperparameters, TrainingModule
from seewhy.people.training.loop import Budget, Checkpoint, fit
from seewhy.people.training.network import SwitchableDeepNetwork
from seewhy.people.training.pruning import hard_negatives, pruned, pruned_shape
from seewhy.people.training.weights import export, load_imagenet, restore
from seewhy.runtime.errors import SeewhyError, log

_FROM_IMAGENET = Hyperparameters(
    new_rate=1e-2, pretrained_rate=3e-3, rate=1.5e-3, steady=0.6, colours=0.7, night=0.3
)
_DISTILLING = Hyperparameters(
    new_rate=2e-3, pretrained_rate=2e-3, rate=3e-4, steady=0.4, colours=0.7, night=0.3, probe=False
)
_DISTILLING_FURTHER = replace(_DISTILLING, new_rate=1e-3, pretrained_rate=1e-3, rate=1.5e-4, steady=0.2)
_ADAPTING = Hyperparameters(
    new_rate=2e-3, pretrained_rate=1e-3, rate=2e-4, steady=0.2, colours=0.5, night=0, probe=False
)
_FEWEST_STEPS = 40
_AMPLE_STEPS = 300


@dataclass(frozen=True)
class TrainingPlan:
    """`start` adapts a model, `teacher` distils one into a thin one, and neither starts from ImageNet.

    With both, `start` has the shape of `teacher` or of its thin copy, and is distilled further.
    """

    minutes: float
    start: PeopleModel | None = None
    teacher: PeopleModel | None = None
    weights: Path | None = None
    min_height: float = MIN_HEIGHT
    device: str = "cpu"
    seed: int = 0
    steps: int | None = None  # in place of the minutes
    started: float = field(default_factory=time.monotonic)  # from when the minutes count

    def __post_init__(self) -> None:
        if self.start and self.teacher:
            wide = self.teacher.architecture
            if self.start.architecture not in (wide, pruned_shape(wide)):
                raise SeewhyError(
                    "with --teacher, --from must be it or a thin copy of it, as fast is of accurate"
                )


def train(
    data: TrainingData,
    plan: TrainingPlan,
    checkpoint: Path | None = None,
    learner: TrainingModule | None = None,
) -> Trained:
    """`learner` takes the place of the one that the plan describes."""
    deadline = plan.started + 60 * plan.minutes
    if not data.held_out:
        log.warning("too few pictures to hold any out: the figures are of the pictures that were learned")
    held_out = data.held_out or [*chain(*data.datasets), *data.background]
    before = score(plan.start, held_out, plan.min_height) if plan.start else None
    model = _learn(learner or learner_for(data, plan), data, plan, checkpoint, deadline)
    examples = [*chain(*data.datasets), *data.negatives]
    model = with_gallery(model, examples, plan.min_height, _gallery_pictures(plan))
    model, evaluation = calibrate(model, held_out, plan.min_height)
    after = Result.of(evaluation, model.threshold)
    if plan.start and plan.start.camera:
        model = replace(model, arrays={**model.arrays, **plan.start.camera.arrays})
        after = score(model, held_out, plan.min_height)
    return Trained(replace(model, training={**model.training, "held_out": asdict(after)}), after, before)


def check_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SeewhyError(f"--device {name}: this PyTorch has no such device; use --device cpu") from error


def _crops_for(data: TrainingData, plan: TrainingPlan, hard: Sequence[HardNegative] = ()) -> Crops:
    on_cpu = plan.device == "cpu"
    # A step has as many windows at any side, and a thin network's second stage is what needs most teaching.
    cropping = Cropping(side=256 if plan.teacher else 320, batch=8 if on_cpu else 64)
    if plan.start and not plan.teacher:
        scale = plan.start.architecture.shortest / plan.min_height
        cropping = Cropping(side=256, batch=8 if on_cpu else 32, camera_scale=scale)
    # The empty footage joins the first data set's draw at no more than a quarter of its size.
    first, *others = data.datasets
    empty = data.background[:: 1 + 4 * len(data.background) // len(first)]
    return Crops([first + empty, *others], cropping, plan.seed, data.negatives, hard)


def _samples(learner: TrainingModule, crops: Crops, batches: int) -> list[tuple[Tensor, Tensor]]:
    small = Crops(
        crops.datasets, replace(crops.cropping, batch=min(8, crops.cropping.batch)), 0, crops.negatives
    )
    torch.manual_seed(crops.seed)
    return [learner.sample(small[index].to(learner.device)) for index in range(batches)]


def _gallery_pictures(plan: TrainingPlan) -> int:
    """Fewer for a short run, which needs its time to learn."""
    return min(GALLERY_PICTURES, 10 + round(plan.steps / 4 if plan.steps else 10 * plan.minutes))


def _learn(
    learner: TrainingModule, data: TrainingData, plan: TrainingPlan, checkpoint: Path | None, deadline: float
) -> PeopleModel:
    learner.to(plan.device)
    crops = _crops_for(
        data, plan, hard_negatives(plan.start or plan.teacher, data.negatives) if plan.teacher else ()
    )
    reserve = 0 if plan.steps else _seconds_to_finish(learner, crops, data, plan)
    budget = Budget(max(deadline - reserve - time.monotonic(), 1e-3), plan.steps)
    pictures = [len(each) for each in data.datasets]
    log.info("learning from %d pictures, with %d held out", sum(pictures), len(data.held_out))
    steps = fit(
        learner, crops, budget, Checkpoint(checkpoint, _fingerprint(data, plan)) if checkpoint else None
    )
    if not plan.steps and steps < _FEWEST_STEPS:
        log.warning(
            "only %d steps fitted into --minutes %g, too few to learn anything; the machine may be busy. "
            "Give it more minutes, or --steps %d, which takes as long as it needs",
            steps,
            plan.minutes,
            _AMPLE_STEPS if plan.start else 10 * _AMPLE_STEPS,
        )
    model = export(learner.average, _samples(learner, crops, 4))
    summary = {name: getattr(plan, name) for name in ("minutes", "min_height", "device", "seed")}
    summary |= (
        asdict(learner.hyperparameters) | asdict(crops.cropping) | {"steps": steps, "pictures": pictures}
    )
    if plan.start:
        summary["start"] = plan.start.training
    return replace(model, training=summary)


def learner_for(data: TrainingData, plan: TrainingPlan, shape: Architecture | None = None) -> TrainingModule:
    """The network to start from, and how to teach it. `shape` is that of a new one."""
    torch.manual_seed(plan.seed)
    if plan.teacher:
        teacher = TrainingModule(restore(plan.teacher), _DISTILLING)
        if plan.start:
            return TrainingModule(restore(plan.start), _DISTILLING_FURTHER, teacher.average)
        student = pruned(teacher.average, _samples(teacher, _crops_for(data, plan), 12))
        return TrainingModule(student, _DISTILLING, teacher.average)
    if plan.start:
        return TrainingModule(restore(plan.start), _ADAPTING)
    network = SwitchableDeepNetwork(shape or Architecture())
    load_imagenet(network, plan.weights)
    return TrainingModule(network, _FROM_IMAGENET)


def _seconds_to_finish(
    learner: TrainingModule, crops: Crops, data: TrainingData, plan: TrainingPlan
) -> float:
    """How long the work after the last step will take, from a small rehearsal of it."""
    started = time.monotonic()
    network = Network(export(learner.average, _samples(learner, crops, 1)))
    sample = data.held_out[:: 1 + len(data.held_out) // 3]
    exported = time.monotonic()
    for example in sample:
        network.judge(example.picture, plan.min_height)
    each = (time.monotonic() - exported) / max(1, len(sample))
    pictures = len(data.held_out) * (2 if data.background else 1) + len(data.background)
    pictures += min(_gallery_pictures(plan), len(crops.examples))
    return 3 + min(4 * (exported - started), 10) + 3 * each * pictures


def _fingerprint(data: TrainingData, plan: TrainingPlan) -> str:
    """What a checkpoint must have in common with a run to be continued by it. Its length may differ."""
    digest = hashlib.sha256(repr((plan.seed, plan.min_height)).encode())
    for model in (plan.start, plan.teacher):
        digest.update(model.arrays["calibration"].tobytes() if model else b"none")
    for example in chain(*data.datasets, data.negatives, data.background):
        digest.update(example.truth.title.encode(errors="replace") + example.truth.xyxy.tobytes())
    return digest.hexdigest()
