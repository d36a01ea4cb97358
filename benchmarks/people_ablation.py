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
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.boxes.geometry import heights
from seewhy.media.finding import find_photos
from seewhy.media.images import open_image
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Judged, Network
from seewhy.people.network.windows import cut_windows
from seewhy.people.training import second_stage
from seewhy.people.training.calibration import fit_calibration
from seewhy.people.training.candidates import TrainingWindows, candidates
from seewhy.people.training.crops import Cropping, Crops
from seewhy.people.training.examples import TrainingData, read_data
from seewhy.people.training.light import vary_colours
from seewhy.people.training.network import SwitchableDeepNetwork, moved
from seewhy.people.training.optimiser import has_bfloat16
from seewhy.people.training.weights import restore
from seewhy.runtime.threads import limit_threads

BATCHES = 150
STEPS = 600
RATE = 7e-4
#: A box at least this wide for its height is taken for someone who sits, crouches, lies or is seen close up.
SQUAT = 0.6
COLUMNS = ("coco-test", "not upright", "city-test", "unoccluded", "partial", "heavy", "inria-test")


@dataclass(frozen=True)
class Seen:
    """What the frozen networks make of one picture."""

    truth: Annotated
    size: tuple[int, int]
    boxes: np.ndarray
    logits: np.ndarray
    features: torch.Tensor


def variants(shape: Architecture) -> dict[str, Architecture]:
    weights = shape.components * shape.hidden * sum(map(shape.inputs, shape.parts))
    plain = replace(
        shape, components=1, mask_steps=0, parts=shape.parts[:1], hidden=weights // shape.inputs()
    )
    return {
        "whole": shape,
        "one plain layer of the same size": plain,
        "no switch (one component)": replace(shape, components=1),
        "no mask": replace(shape, mask_steps=0),
        "no parts (the body alone)": replace(shape, parts=shape.parts[:1]),
        "no pre-training": shape,
    }


@torch.no_grad()
def training_windows(frozen: SwitchableDeepNetwork, data: TrainingData) -> TrainingWindows:
    """Candidates whose `windows` are features, not pixels."""
    crops = Crops(data.datasets, Cropping(256, 8), 1, data.negatives)
    batches = []
    for batch in map(crops.__getitem__, range(BATCHES)):
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            found = candidates(
                frozen.propose(vary_colours(batch.pixels, 0.7)), batch, frozen.shape.window, 0.7
            )
            batches.append(replace(found, windows=frozen.features(found.windows)[0]))
    return TrainingWindows(
        *(torch.cat([getattr(each, x.name) for each in batches]) for x in fields(TrainingWindows))
    )


@torch.no_grad()
def see(network: Network, frozen: SwitchableDeepNetwork, truth: list[Annotated]) -> list[Seen]:
    seen = []
    for each in truth:
        picture = open_image(each.path)
        boxes, logits = network.propose(picture)
        windows = torch.tensor(cut_windows(picture, boxes, frozen.shape.window)).permute(0, 3, 1, 2).float()
        seen.append(Seen(each, picture.size, boxes, logits, frozen.features(windows)[0]))
    return seen


def train(shape: Architecture, pretrained: bool, found: TrainingWindows, seed: int) -> SwitchableDeepNetwork:
    torch.manual_seed(seed)
    network = SwitchableDeepNetwork(
        replace(shape, widths=(1,) * 4, inner_widths=(1,) * 4)
    )  # they are not run
    if pretrained:
        labels = second_stage.wanted_scores(shape, found, torch.zeros_like(found.boxes))
        second_stage.pretrain(network, found.windows[found.known][:3000], labels[found.known][:3000])
    trained = [weight for name, weight in network.named_parameters() if not name.startswith("layers.")]
    optimiser = torch.optim.Adam(trained, RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for rows in torch.randint(len(found.boxes), (STEPS, 64)):
        batch = TrainingWindows(*(getattr(found, each.name)[rows] for each in fields(TrainingWindows)))
        optimiser.zero_grad()
        second_stage.switchable_loss(network, batch, network.judge(batch.windows)).backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def detections(
    layers: SwitchableDeepNetwork | None, sets: dict[str, list[Seen]]
) -> dict[str, list[Detections]]:
    """By the proposer alone, or with these switchable layers, calibrated on the held-out pictures."""

    def judged(seen: Seen) -> Judged:
        boxes = seen.boxes
        shares = seen.logits[:, None]
        if layers and len(boxes):
            verdicts = layers.judge(seen.features)
            boxes = moved(torch.tensor(boxes), verdicts.moves).numpy().clip(0, seen.size * 2)
            shares = np.column_stack([shares, verdicts.shares])
        elif layers:
            shares = np.zeros((0, 1 + len(layers.parts)), np.float32)
        if layers and not layers.shape.refines:
            return Judged(boxes, shares)
        return Judged(boxes, shares).without_duplicates(MIN_HEIGHT)

    raw = {name: [judged(each) for each in seen] for name, seen in sets.items()}
    slopes, offsets = fit_calibration([each.truth for each in sets["held out"]], raw["held out"]).T
    return {
        name: [Judged(each.xyxy, each.shares * slopes + offsets).detections(0) for each in found]
        for name, found in raw.items()
    }


def only_squat(truth: Annotated) -> Annotated:
    """With the upright people left out of the count, as if they could not be seen."""
    return replace(
        truth, visibility=1.0 * (truth.xyxy[:, 2] - truth.xyxy[:, 0] >= SQUAT * heights(truth.xyxy))
    )


def miss_rates(found: dict[str, list[Detections]], truth: dict[str, list[Annotated]]) -> list[float]:
    """In the order of COLUMNS."""
    coco, city, inria = ((truth[name], found[name]) for name in ("coco-test", "city-test", "inria-test"))
    scored = [evaluate(*coco), evaluate([only_squat(each) for each in coco[0]], coco[1])]
    scored += [evaluate(*city, subset) for subset in ("reasonable", "unoccluded", "partial", "heavy")]
    return [100 * each.miss_rate for each in [*scored, evaluate(*inria)]]


def alarms_at_equal_recall(
    network: Network, sets: dict[str, list[Seen]], truth: dict[str, list[Annotated]]
) -> None:
    """The model as it is, at its own threshold, against its proposer at the one that finds as many people."""
    names = ("inria-test", "birds")
    whole = {name: [network.judge(open_image(x.path)).detections(0) for x in truth[name]] for name in names}
    alone = detections(None, {name: sets[name] for name in ("held out", *names)})
    point = evaluate(truth["inria-test"], whole["inria-test"]).at(network.model.threshold)
    ranking = evaluate(truth["inria-test"], alone["inria-test"]).ranking
    equal = ranking.scores[ranking.is_hit][: point.hits].min()
    pairs = (alone, equal), (whole, point.threshold)
    before, after = (sum((x.confidence >= least).sum() for x in found["birds"]) for found, least in pairs)
    print(
        f"\nAt a recall of {1 - point.miss_rate:.1%} on inria-test, the proposer alone draws {before} boxes",
        end=" ",
    )
    print(f"on the {len(truth['birds'])} photos of birds, and both stages draw {after}.")


def main(model: PeopleModel, data: TrainingData, folder: Path, seeds: int) -> None:
    network = Network(model)
    frozen = restore(model).to(memory_format=torch.channels_last)
    truth = {name: read_dataset(folder / "people" / name) for name in ("coco-test", "city-test")}
    truth["inria-test"] = read_dataset(folder / "people/inria-test/with-ignore.json")
    truth["held out"] = [each.truth for each in data.held_out]
    truth["birds"] = [Annotated(photo.name, photo) for photo in find_photos(folder / "words/birds/test")]
    sets = {name: see(network, frozen, each) for name, each in truth.items()}
    scored = {name: each for name, each in sets.items() if name != "birds"}
    torch.manual_seed(0)
    windows = training_windows(frozen, data)
    print("| switchable layers |", " | ".join(COLUMNS), "|\n" + "|---" * (1 + len(COLUMNS)) + "|")
    alone = (f"{rate:.1f}" for rate in miss_rates(detections(None, scored), truth))
    print("| none: the proposer's own score |", " | ".join(alone), "|")
    for name, shape in variants(model.architecture).items():
        pretrained = name not in ("no pre-training", "one plain layer of the same size")
        trained = (train(shape, pretrained, windows, seed) for seed in range(seeds))
        rates = np.array([miss_rates(detections(layers, scored), truth) for layers in trained])
        cells = (f"{each.mean():.1f} ± {np.ptp(each) / 2:.1f}" for each in rates.T)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    alarms_at_equal_recall(network, sets, truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", type=Path, help="the model's; by default INRIA's and COCO's")
    parser.add_argument("--negatives", type=Path, action="append", default=[], help="the model's")
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    limit_threads(1)
    torch.set_num_threads(1)
    datasets = arguments.datasets or [
        arguments.data / "people" / name for name in ("inria-train", "coco-train")
    ]
    read = read_data(datasets, negatives=arguments.negatives)
    main(PeopleModel.load(arguments.model), read, arguments.data, arguments.seeds)
