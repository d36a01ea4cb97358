"""Training a network from start to finish: learn, quantise, calibrate, and compare with the old model."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path

import torch

from seewhy.boxes.detections import PERSON
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.calibration import calibrate
from seewhy.people.training.crops import Crops, CropSettings, HardNegative
from seewhy.people.training.distillation import mine_hard_negatives
from seewhy.people.training.examples import TrainingData
from seewhy.people.training.gallery import GALLERY_PICTURES, with_gallery
from seewhy.people.training.learner import Hyperparameters, TrainingModule
from seewhy.people.training.loop import Budget, Checkpoint, fit
from seewhy.people.training.network import NetworkInputs, SwitchableDeepNetwork
from seewhy.people.training.pruning import pruned, pruned_shape
from seewhy.people.training.results import HeldOutScore, TrainingResult, score
from seewhy.people.training.weights import export, load_imagenet, restore, with_classes
from seewhy.runtime.errors import SeewhyError, log

# The hyperparameters of the kinds of run that `TrainingPlan` describes.
_FROM_IMAGENET = Hyperparameters(
    new_rate=1e-2, pretrained_rate=3e-3, rate=1.5e-3, steady=0.6, colours=0.7, night=0.3
)
_THIN_FROM_IMAGENET = replace(_FROM_IMAGENET, steady=0.4, colours=0.5, night=0.1)
_ADAPTING = Hyperparameters(
    new_rate=2e-3, pretrained_rate=1e-3, rate=2e-4, steady=0.2, colours=0.5, night=0, probe=False
)
_OTHER_CLASSES = replace(_ADAPTING, new_rate=4e-3, rate=1e-3, steady=0.4, probe=True)
_DISTILLING = Hyperparameters(
    new_rate=2e-3, pretrained_rate=2e-3, rate=3e-4, steady=0.4, colours=0.7, night=0.3, probe=False
)
_DISTILLING_FURTHER = replace(_DISTILLING, new_rate=1e-3, pretrained_rate=1e-3, rate=1.5e-4, steady=0.2)

#: The crops in a batch on a CPU.
_CPU_BATCH = 8
#: A model that is new to its classes has seen nothing else, so this share of its tiles are negative photos.
_NEW_NEGATIVE_SHARE = 0.35
#: The ranges of the int8 activations are measured on this many batches.
_QUANTISATION_BATCHES = 4
#: The channels to prune are chosen on this many batches.
_PRUNING_BATCHES = 12
#: A run whose minutes allowed fewer steps than this gets a warning.
_FEWEST_STEPS = 40
#: The warning suggests this many steps for adapting a model, or for a thin one.
_AMPLE_STEPS = 300
#: It suggests this many for a new, wide network.
_AMPLE_STEPS_FROM_SCRATCH = 3000


@dataclass(frozen=True)
class TrainingPlan:
    """What kind of run to make, and for how long.

    With neither `start` nor `teacher`, a new network begins from ImageNet, and is pruned first if it is to
    be `thin`. `start` alone is adapted or, if its classes are not `classes`, lends its convolutions.
    `teacher` alone is pruned, and distilled into its copy. With both, `start` is distilled further, and must
    have the architecture of `teacher` or of its pruned copy.
    """

    minutes: float
    start: PeopleModel | None = None
    teacher: PeopleModel | None = None
    classes: tuple[str, ...] = (PERSON,)
    thin: bool = False
    weights: Path | None = None  #: a folder with ImageNet's weights, in place of the download
    min_height: float = MIN_HEIGHT
    device: str = "cpu"
    seed: int = 0
    steps: int | None = None  #: in place of the minutes
    started: float = field(default_factory=time.monotonic)  #: from when the minutes count

    def __post_init__(self) -> None:
        if self.teacher and self.teacher.architecture.classes != self.classes:
            taught = ", ".join(self.teacher.architecture.classes)
            raise SeewhyError(f"a --teacher that is distilled keeps its classes; give --class {taught}")
        if self.start and self.teacher:
            wide = self.teacher.architecture
            if self.start.architecture not in (wide, pruned_shape(wide)):
                raise SeewhyError(
                    "with --teacher, --from must be it or a thin copy of it, as fast is of accurate"
                )

    @property
    def baseline(self) -> PeopleModel | None:
        """The model that the new one is to beat: `start`, if it has the same classes."""
        if self.start and self.start.architecture.classes == self.classes:
            return self.start
        return None


def train(
    data: TrainingData,
    plan: TrainingPlan,
    checkpoint: Path | None = None,
    learner: TrainingModule | None = None,
) -> TrainingResult:
    """Train a model, and score it and the plan's `baseline` on the held-out pictures.

    A `learner` that is given takes the place of the one that the plan describes.
    """
    if not data.held_out:
        log.warning("too few pictures to hold any out: the figures are of the pictures that were learned")
    held_out = data.held_out or [*chain(*data.datasets), *data.background]
    before = score(plan.baseline, held_out, plan.min_height) if plan.baseline else None
    model = _learn(learner or learner_for(data, plan), data, plan, checkpoint)
    examples = [*chain(*data.datasets), *data.negatives]
    model = with_gallery(model, examples, plan.min_height, _gallery_pictures(plan))
    model, evaluation = calibrate(model, held_out, plan.min_height)
    after = HeldOutScore.of(evaluation, model.threshold)
    if plan.baseline and plan.baseline.camera:
        model = model.with_memory(plan.baseline.camera)
        after = score(model, held_out, plan.min_height)
    model = replace(model, training={**model.training, "held_out": asdict(after)})
    return TrainingResult(model, after, before)


def learner_for(data: TrainingData, plan: TrainingPlan, shape: Architecture | None = None) -> TrainingModule:
    """Build the network that a plan starts from, with its hyperparameters. `shape` is that of a new one."""
    torch.manual_seed(plan.seed)
    if plan.teacher:
        # The teacher is never trained. It is wrapped for `sample_inputs`, and `average` is its network.
        teacher = TrainingModule(restore(plan.teacher), _DISTILLING)
        if plan.start:
            return TrainingModule(restore(plan.start), _DISTILLING_FURTHER, teacher.average)
        student = pruned(teacher.average, _sample_inputs(teacher, _crops_for(data, plan), _PRUNING_BATCHES))
        return TrainingModule(student, _DISTILLING, teacher.average)
    if plan.baseline:
        return TrainingModule(restore(plan.baseline), _ADAPTING)
    if plan.start:
        return TrainingModule(with_classes(restore(plan.start), plan.classes), _OTHER_CLASSES)
    network = SwitchableDeepNetwork(shape or Architecture().for_classes(plan.classes))
    load_imagenet(network, plan.weights)
    wide = TrainingModule(network, _FROM_IMAGENET)
    if not plan.thin:
        return wide
    thin = pruned(wide.average, _sample_inputs(wide, _crops_for(data, plan), _PRUNING_BATCHES))
    return TrainingModule(thin, _THIN_FROM_IMAGENET)


def check_device(name: str) -> torch.device:
    """Return the PyTorch device of this name, or refuse it if it cannot be used."""
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SeewhyError(f"--device {name}: this PyTorch has no such device; use --device cpu") from error


def _learn(
    learner: TrainingModule, data: TrainingData, plan: TrainingPlan, checkpoint_path: Path | None
) -> PeopleModel:
    """Run the training loop, and return the quantised model with a record of the run's settings."""
    learner.to(plan.device)
    hard_negatives = []
    if plan.teacher:
        hard_negatives = mine_hard_negatives(plan.start or plan.teacher, data.negatives)
    crops = _crops_for(data, plan, hard_negatives)
    reserve = 0 if plan.steps else _seconds_to_finish(learner, crops, data, plan)
    seconds_left = plan.started + 60 * plan.minutes - reserve - time.monotonic()
    budget = Budget(max(seconds_left, 1e-3), plan.steps)
    checkpoint = Checkpoint(checkpoint_path, _fingerprint(data, plan)) if checkpoint_path else None

    pictures = [len(dataset) for dataset in data.datasets]
    log.info("learning from %d pictures, with %d held out", sum(pictures), len(data.held_out))
    steps = fit(learner, crops, budget, checkpoint)
    if not plan.steps and steps < _FEWEST_STEPS:
        log.warning(
            "only %d steps fitted into --minutes %g, too few to learn anything; the machine may be busy. "
            "Give it more minutes, or --steps %d, which takes as long as it needs",
            steps,
            plan.minutes,
            _AMPLE_STEPS if plan.start or plan.thin else _AMPLE_STEPS_FROM_SCRATCH,
        )

    model = export(learner.average, _sample_inputs(learner, crops, _QUANTISATION_BATCHES))
    record = {
        "minutes": plan.minutes,
        "min_height": plan.min_height,
        "device": plan.device,
        "seed": plan.seed,
        **asdict(learner.hyperparameters),
        **asdict(crops.settings),
        "steps": steps,
        "pictures": pictures,
    }
    if plan.start:
        record["start"] = plan.start.training
    return replace(model, training=record)


def _crop_settings(plan: TrainingPlan) -> CropSettings:
    """Return the size of the crops and of their batches, for the plan's kind of run and its device."""
    on_cpu = plan.device == "cpu"
    if plan.teacher:
        # Small crops give as many windows for less work, and a student's second stage has most to learn.
        return CropSettings(side=256, batch=_CPU_BATCH if on_cpu else 64)
    if plan.baseline:
        camera_scale = plan.baseline.architecture.shortest / plan.min_height
        return CropSettings(side=256, batch=_CPU_BATCH if on_cpu else 32, camera_scale=camera_scale)
    if plan.start or plan.thin:
        return CropSettings(side=256, batch=_CPU_BATCH if on_cpu else 32, negative_share=_NEW_NEGATIVE_SHARE)
    return CropSettings(side=320, batch=_CPU_BATCH if on_cpu else 64)


def _crops_for(data: TrainingData, plan: TrainingPlan, hard_negatives: Sequence[HardNegative] = ()) -> Crops:
    """Return the stream of training batches for a run."""
    first, *others = data.datasets
    # The empty footage joins the first data set, at no more than a quarter of its size.
    empty = data.background[:: 1 + 4 * len(data.background) // len(first)]
    datasets = [first + empty, *others]
    return Crops(datasets, _crop_settings(plan), plan.seed, data.negatives, hard_negatives, plan.classes)


def _sample_inputs(learner: TrainingModule, crops: Crops, batches: int) -> list[NetworkInputs]:
    """Return some small batches of typical inputs, to fit quantisation or pruning to."""
    settings = replace(crops.settings, batch=min(_CPU_BATCH, crops.settings.batch))
    small = Crops(crops.datasets, settings, seed=0, negatives=crops.negatives, classes=crops.classes)
    torch.manual_seed(crops.seed)
    return [learner.sample_inputs(small[index].to(learner.device)) for index in range(batches)]


def _gallery_pictures(plan: TrainingPlan) -> int:
    """Return how many pictures the gallery averages: fewer for a short run, which needs its time to learn."""
    affordable = plan.steps / 4 if plan.steps else 10 * plan.minutes
    return min(GALLERY_PICTURES, 10 + round(affordable))


def _seconds_to_finish(
    learner: TrainingModule, crops: Crops, data: TrainingData, plan: TrainingPlan
) -> float:
    """Estimate the seconds of work after the last step, by timing a small export and a few detections."""
    started = time.monotonic()
    network = Network(export(learner.average, _sample_inputs(learner, crops, 1)))
    exported = time.monotonic()
    timed_examples = data.held_out[:: 1 + len(data.held_out) // 3]
    for example in timed_examples:
        network.scored_boxes(example.picture, plan.min_height)
    seconds_a_picture = (time.monotonic() - exported) / max(1, len(timed_examples))
    export_seconds = min(_QUANTISATION_BATCHES * (exported - started), 10)

    pictures = len(data.held_out) + min(_gallery_pictures(plan), len(crops.examples))
    if data.background:  # the camera's memory is still to be learned and scored
        pictures += len(data.background) + len(data.held_out)
    return 3 + export_seconds + 3 * seconds_a_picture * pictures  # both 3s are margins of safety


def _fingerprint(data: TrainingData, plan: TrainingPlan) -> str:
    """Return a hash of what a run must share with a checkpoint to resume from it. Its length may differ."""
    digest = hashlib.sha256(repr((plan.seed, plan.min_height, plan.classes, plan.thin)).encode())
    for model in (plan.start, plan.teacher):
        digest.update(model.arrays["calibration"].tobytes() if model else b"none")
    for example in chain(*data.datasets, data.negatives, data.background):
        digest.update(example.truth.title.encode(errors="replace") + example.truth.xyxy.tobytes())
    return digest.hexdigest()
