"""What the second stage adds, and what its switch, mask, parts and pre-training each add.

A model's two convolutional networks are frozen. Each variant's switchable layers are trained anew on the
same windows, calibrated on the held-out pictures, and scored on the test sets, with several seeds.
"""

import argparse
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.detections import PERSON, Detections
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.boxes.geometry import heights
from seewhy.media.finding import find_photos
from seewhy.media.images import open_image
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network, ScoredBoxes
from seewhy.people.network.windows import cut_windows
from seewhy.people.training import second_stage
from seewhy.people.training.calibration import calibrated_detections, fit_calibration
from seewhy.people.training.candidates import TrainingWindows, sample_windows
from seewhy.people.training.crops import Crops, CropSettings
from seewhy.people.training.examples import TrainingData, read_data
from seewhy.people.training.light import vary_colours
from seewhy.people.training.network import SwitchableDeepNetwork, moved
from seewhy.people.training.optimiser import has_bfloat16
from seewhy.people.training.weights import restore
from seewhy.runtime.threads import limit_threads

#: The training windows are cut from this many batches of crops.
BATCHES = 150
#: Each variant is pre-trained on this many of them.
PRETRAINING_WINDOWS = 3000
#: It is then trained for this many steps of Adam, from this rate.
STEPS = 600
RATE = 7e-4
#: The strength of the colour jitter, as in training from scratch.
COLOURS = 0.7
#: A box at least this wide for its height is taken for someone who sits, crouches, lies or is seen close up.
NOT_UPRIGHT_ASPECT = 0.6
COLUMNS = ("coco-test", "not upright", "city-test", "unoccluded", "partial", "heavy", "inria-test")


@dataclass(frozen=True)
class Proposed:
    """One picture's proposals, and the features of their windows, by the frozen networks."""

    truth: Annotated
    size: tuple[int, int]
    boxes: np.ndarray
    logits: np.ndarray
    features: torch.Tensor


@dataclass(frozen=True)
class Variant:
    """A row of the table."""

    title: str
    shape: Architecture
    is_pretrained: bool = True
    warmth: float = 1  #: the temperature of the switches, over the usual one


def variants(shape: Architecture) -> list[Variant]:
    """List the model's own switchable layers, and versions that each lack something."""
    weights = shape.components * shape.hidden * sum(map(shape.inputs, shape.parts))
    body_alone = replace(shape, parts=shape.parts[:1])
    plain = replace(body_alone, components=1, mask_steps=0, hidden=weights // shape.inputs())
    return [
        Variant("whole", shape),
        Variant("one plain layer of the same size", plain, is_pretrained=False),
        Variant("no switch (one component)", replace(shape, components=1)),
        Variant("no mask", replace(shape, mask_steps=0)),
        Variant("no parts (the body alone)", body_alone),
        Variant("no pre-training", shape, is_pretrained=False),
        Variant("a switch 16 times as warm", shape, warmth=16),
    ]


@torch.no_grad()
def training_windows(frozen: SwitchableDeepNetwork, data: TrainingData) -> TrainingWindows:
    """Return the windows that every variant trains on, with features in place of their pixels."""
    crops = Crops(data.datasets, CropSettings(side=256, batch=8), seed=1, negatives=data.negatives)
    batches = []
    for index in range(BATCHES):
        batch = crops[index]
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            proposals = frozen.propose(vary_colours(batch.pixels, COLOURS))
            windows = sample_windows(proposals, batch, frozen.shape.window, COLOURS)
            features, _ = frozen.features(windows.windows)
        batches.append(replace(windows, windows=features))
    names = [field.name for field in fields(TrainingWindows)]
    return TrainingWindows(**{name: torch.cat([getattr(each, name) for each in batches]) for name in names})


@torch.no_grad()
def propose(network: Network, frozen: SwitchableDeepNetwork, truth: Annotated) -> Proposed:
    """Run the frozen networks on one picture."""
    picture = open_image(truth.path)
    boxes, logits = network.propose(picture, MIN_HEIGHT)
    windows = torch.tensor(cut_windows(picture, boxes, frozen.shape.window)).permute(0, 3, 1, 2).float()
    features, _ = frozen.features(windows)
    return Proposed(truth, picture.size, boxes, logits, features)


def train(variant: Variant, data: TrainingWindows, seed: int) -> SwitchableDeepNetwork:
    """Train new switchable layers. The convolutions of the network that is returned are not to be run."""
    torch.manual_seed(seed)
    network = SwitchableDeepNetwork(replace(variant.shape, widths=(1,) * 4, inner_widths=(1,) * 4))
    for layer in network.part_layers.values():
        layer.temperature.mul_(variant.warmth)
    if variant.is_pretrained:
        targets = second_stage.target_scores(variant.shape, data, torch.zeros_like(data.boxes))
        rows = data.known.nonzero()[:PRETRAINING_WINDOWS, 0]
        second_stage.pretrain(network, data.windows[rows], targets[rows])
    trained = [weight for name, weight in network.named_parameters() if not name.startswith("layers.")]
    optimiser = torch.optim.Adam(trained, RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for rows in torch.randint(len(data.boxes), (STEPS, 64)):
        batch = TrainingWindows(*(getattr(data, field.name)[rows] for field in fields(TrainingWindows)))
        optimiser.zero_grad()
        second_stage.switchable_loss(network, batch, network.score_windows(batch.windows)).backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def judge(layers: SwitchableDeepNetwork | None, proposed: Proposed) -> ScoredBoxes:
    """Score one picture's proposals with these switchable layers, or with the proposer alone."""
    boxes = proposed.boxes
    shares = proposed.logits
    names = np.full(len(boxes), PERSON)
    if layers is None:
        return ScoredBoxes(boxes, shares, names).without_duplicates(Architecture(), MIN_HEIGHT)
    if len(boxes):
        outputs = layers.score_windows(proposed.features)
        boxes = moved(torch.tensor(boxes), outputs.moves).numpy().clip(0, proposed.size * 2)
        shares = np.column_stack([shares, outputs.shares[..., 0]])
    else:
        shares = np.zeros((0, 1 + len(layers.parts)), np.float32)
    scored = ScoredBoxes(boxes, shares, names)
    return scored.without_duplicates(layers.shape, MIN_HEIGHT) if layers.shape.refines else scored


def detections(
    layers: SwitchableDeepNetwork | None, sets: dict[str, list[Proposed]]
) -> dict[str, list[Detections]]:
    """Judge every set, with the scores calibrated on the set "held out"."""
    raw = {name: [judge(layers, each) for each in pictures] for name, pictures in sets.items()}
    calibration = fit_calibration([each.truth for each in sets["held out"]], raw["held out"])
    return {name: [calibrated_detections(each, calibration) for each in raw[name]] for name in raw}


def only_not_upright(truth: Annotated) -> Annotated:
    """Leave the upright people out of the count, by marking them as invisible."""
    widths = truth.xyxy[:, 2] - truth.xyxy[:, 0]
    is_wide = widths >= NOT_UPRIGHT_ASPECT * heights(truth.xyxy)
    return replace(truth, visibility=is_wide.astype(float))


def miss_rates(found: dict[str, list[Detections]], truth: dict[str, list[Annotated]]) -> list[float]:
    """Return the log-average miss rates in percent, in the order of COLUMNS."""
    evaluations = [
        evaluate(truth["coco-test"], found["coco-test"]),
        evaluate([only_not_upright(each) for each in truth["coco-test"]], found["coco-test"]),
    ]
    for subset in ("reasonable", "unoccluded", "partial", "heavy"):
        evaluations.append(evaluate(truth["city-test"], found["city-test"], subset))
    evaluations.append(evaluate(truth["inria-test"], found["inria-test"]))
    return [100 * evaluation.miss_rate for evaluation in evaluations]


def false_alarms_at_equal_recall(
    network: Network, sets: dict[str, list[Proposed]], truth: dict[str, list[Annotated]]
) -> None:
    """Compare the model at its own threshold with its proposer alone, at one that finds as many people."""
    names = ("inria-test", "birds")
    whole = {
        name: [network.scored_boxes(open_image(x.path), MIN_HEIGHT).detections(0) for x in truth[name]]
        for name in names
    }
    alone = detections(None, {name: sets[name] for name in ("held out", *names)})
    point = evaluate(truth["inria-test"], whole["inria-test"]).at(network.model.threshold)
    ranking = evaluate(truth["inria-test"], alone["inria-test"]).ranking
    equal_threshold = ranking.scores[ranking.is_hit][: point.hits].min()
    by_proposer = sum((found.confidence >= equal_threshold).sum() for found in alone["birds"])
    by_both = sum((found.confidence >= point.threshold).sum() for found in whole["birds"])
    print(
        f"\nAt a recall of {1 - point.miss_rate:.1%} on inria-test, the proposer alone draws {by_proposer}"
        f" boxes on the {len(truth['birds'])} photos of birds, and both stages draw {by_both}."
    )


def main(model: PeopleModel, data: TrainingData, folder: Path, seeds: int, titles: list[str]) -> None:
    """Print the table of miss rates, and then the false alarms on photos of birds."""
    network = Network(model)
    frozen = restore(model).to(memory_format=torch.channels_last)
    truth = {name: read_dataset(folder / "people" / name) for name in ("coco-test", "city-test")}
    truth["inria-test"] = read_dataset(folder / "people/inria-test/with-ignore.json")
    truth["held out"] = [each.truth for each in data.held_out]
    truth["birds"] = [Annotated(photo.name, photo) for photo in find_photos(folder / "words/birds/test")]
    sets = {name: [propose(network, frozen, each) for each in truth[name]] for name in truth}
    scored = {name: each for name, each in sets.items() if name != "birds"}
    torch.manual_seed(0)
    windows = training_windows(frozen, data)
    print("| switchable layers |", " | ".join(COLUMNS), "|\n" + "|---" * (1 + len(COLUMNS)) + "|")
    alone = (f"{rate:.1f}" for rate in miss_rates(detections(None, scored), truth))
    print("| none: the proposer's own score |", " | ".join(alone), "|")
    for variant in variants(model.architecture):
        if titles and variant.title not in titles:
            continue
        trained = (train(variant, windows, seed) for seed in range(seeds))
        rates = np.array([miss_rates(detections(layers, scored), truth) for layers in trained])
        cells = (f"{column.mean():.1f} ± {np.ptp(column) / 2:.1f}" for column in rates.T)
        print(f"| {variant.title} | {' | '.join(cells)} |", flush=True)
    false_alarms_at_equal_recall(network, sets, truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", type=Path, help="the model's; by default INRIA's and COCO's")
    parser.add_argument("--negatives", type=Path, action="append", default=[], help="the model's")
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--variants", nargs="+", default=[], help="the titles of the rows to measure")
    arguments = parser.parse_args()
    limit_threads(1)
    torch.set_num_threads(1)
    datasets = arguments.datasets or [
        arguments.data / "people" / name for name in ("inria-train", "coco-train")
    ]
    read = read_data(datasets, negatives=arguments.negatives)
    main(PeopleModel.load(arguments.model), read, arguments.data, arguments.seeds, arguments.variants)
