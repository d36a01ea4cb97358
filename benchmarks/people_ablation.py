"""What the switch, the mask, the parts and the pre-training each add.

Each variant of the second stage is trained from ImageNet for the same steps, behind the frozen proposer of
`accurate`. The variant "alone" is a proposer with no second stage, trained for `--minutes`. Models that are
already in `--models` are only scored, so they can be trained on one machine and scored on another.
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

from seewhy import PeopleDetector
from seewhy.people.architecture import Architecture
from seewhy.people.formats import read_dataset
from seewhy.people.model import PeopleModel
from seewhy.people.scoring import evaluate
from seewhy.people.training import pipeline
from seewhy.people.training.weights import restore

VARIANTS = {
    "whole": {},
    "no-switch": {"components": 1},
    "no-mask": {"mask_steps": 0},
    "no-parts": {"parts": ("body",)},
    "no-pretraining": {},
    "alone": {"parts": ()},
}


def train(variant: str, data: pipeline.Data, settings: pipeline.Settings, started: float) -> PeopleModel:
    learner = pipeline.learner_for(data, settings, Architecture(**VARIANTS[variant]))
    learner.lesson = replace(learner.lesson, pretrain=variant != "no-pretraining")
    if variant == "alone":
        return pipeline.train(data, replace(settings, steps=None), started=started, learner=learner).model
    for name, unit in restore(PeopleModel.load("accurate")).layers.units.items():
        if name.startswith("proposer"):
            learner.network.layers.units[name] = unit.requires_grad_(False)
    return pipeline.train(data, settings, learner=learner).model


def main(arguments: argparse.Namespace) -> None:
    people, files = (
        arguments.data / "people",
        {n: arguments.models / f"{n}.seewhy" for n in arguments.variants},
    )
    settings = pipeline.Settings(
        arguments.minutes, weights=arguments.weights, device=arguments.device, steps=arguments.steps
    )
    for variant, file in files.items():
        if not file.exists():
            started = time.monotonic()
            data = pipeline.read_data([people / "inria-train", people / "coco-train"])
            train(variant, data, settings, started).save(file)
    if arguments.train_only:
        return
    truth = read_dataset(people / "inria-test" / "with-ignore.json")
    print("| variant | held out | inria-test |\n|---|---|---|")
    for variant, file in files.items():
        detector = PeopleDetector.load(file)
        rate = evaluate(truth, [detector.detect(each.path, 0.01) for each in truth]).miss_rate
        print(f"| {variant} | {PeopleModel.load(file).training['held_out']['miss_rate']:.1%} | {rate:.1%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", default=list(VARIANTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--models", type=Path, required=True, help="a folder for the trained variants")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=4)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--train-only", action="store_true")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(parser.parse_args())
