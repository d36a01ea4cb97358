"""`seewhy people train`: train a detector or adapt one to a camera, and report how it does."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from seewhy.boxes.classes import counted_as
from seewhy.cli import options
from seewhy.cli.people import options as detector_options
from seewhy.cli.tables import print_table
from seewhy.naming.loading import choose_detector
from seewhy.people.training.camera import CameraResult, WrongBox
from seewhy.people.training.job import Request, train_model
from seewhy.people.training.results import TrainingResult
from seewhy.runtime.errors import log

# The advised --min-height is this share of the shortest person's height, rounded down to tens.
_HEIGHT_MARGIN = 0.8
# It is advised only if it is at least this many times the present one.
_WORTHWHILE_HEIGHT_RATIO = 1.25


def _mistakes(
    _context: click.Context, _option: click.Parameter, given: Sequence[tuple[str, str]]
) -> list[WrongBox]:
    """Parse each --wrong as a picture and the numbers of a box or a point in it."""
    mistakes: list[WrongBox] = []
    for picture, box in given:
        numbers = box.strip("[]() ").replace(",", " ").split()
        try:
            mistakes.append((picture, [float(number) for number in numbers]))
        except ValueError:
            raise click.BadParameter(
                "give a picture, and then a box as x1,y1,x2,y2 or a point in it as x,y."
            ) from None
    return mistakes


@click.command("train")
@click.argument("datasets", metavar="DATASET...", nargs=-1, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="FILE", help="The model to write.")
@click.option(
    "--from",
    "start",
    metavar="imagenet|fast|accurate|FILE",
    help="The model to start from. imagenet makes a new one, as quick as fast.",
)
@click.option("--footage", metavar="INPUT", help="Ordinary video, photos or a live stream, with no labels.")
@click.option("--background", metavar="INPUT", help="The same with nobody there.")
@click.option(
    "--wrong",
    nargs=2,
    multiple=True,
    callback=_mistakes,
    metavar="PICTURE BOX",
    help="A box that is a false alarm, as in: day.mp4@120 170,30,250,230. May be repeated.",
)
@click.option(
    "--sheet",
    type=options.PATH,
    metavar="FILE",
    help="The picture of what was learned.  [default: beside the model]",
)
@click.option(
    "--negatives",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="A folder of photos with none of the classes, to learn what to leave alone. May be repeated.",
)
@click.option(
    "--steps",
    type=click.IntRange(1, 10**8),
    metavar="N",
    help="Train for so many steps, whatever the time. With the same seed, the model is the same.",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, 10**6, min_open=True),
    metavar="N",
    help="Time for the whole command, or to watch a live stream.  "
    "[default: 5 from a model, 10 from imagenet, or else 30]",
)
@click.option(
    "--teacher",
    metavar="open|detr|accurate|FILE",
    help="With --footage, a detector that labels it. With a DATASET, a model to distil into a thin one.",
)
@options.classes
@click.option(
    "--review", is_flag=True, help="Correct the teacher's labels on a page before they are learned."
)
@options.port(0)
@options.no_browser
@detector_options.min_height
@click.option("--weights", type=options.PATH, metavar="DIR", help="A folder with ResNet-18, for offline use.")
@click.option("--device", default="cpu", metavar="NAME", help="A PyTorch device, such as cuda.")
@options.seed
@options.threads
@options.as_json
def command(as_json: bool, review: bool, port: int, no_browser: bool, **settings: Any) -> None:
    """Train a detector on labelled pictures, or on footage and the names of things, or teach one your camera.

    With --footage and --class, a teacher labels the footage, and a quick detector of those classes learns
    from it. For people, fast learns those whom it misses at that camera.
    With --footage, --background or --wrong alone, the fast model (or --from) learns the false alarms of a
    fixed camera, with no labels and no PyTorch.
    After a kill, the same command goes on from FILE.checkpoint.
    """
    if review:
        if as_json:
            raise click.UsageError("--review prints its page's address, so it does not go with --json.")
        from seewhy.web.label_routes import review_labels  # Flask, which nothing else here needs

        settings["review"] = partial(review_labels, port=port, open_browser=not no_browser)
    request = Request(**settings)
    trained = train_model(request, choose_detector)
    _print_results(trained, as_json)
    if isinstance(trained, CameraResult):
        _log_camera(trained)
    if trained.is_worse:  # the new model was not kept, and a warning has said so
        return
    if trained.is_better is not None:
        comparison = "better" if trained.is_better else "no better"
        log.info("the new model is %s on the held-out pictures", comparison)
    log.info("wrote %s; use it with: seewhy people detect -m %s ...", request.output, request.output)


def _print_results(trained: TrainingResult, as_json: bool) -> None:
    """Print how the model did on the held-out pictures before and after training, where that was measured."""
    stages = {"before": trained.before, "after": trained.after}
    results = {stage: result for stage, result in stages.items() if result}
    if as_json:
        report: dict[str, object] = {stage: vars(result) for stage, result in results.items()}
        if isinstance(trained, CameraResult):
            report["silenced"] = [vars(each) for each in trained.silenced]
            report["heights"] = trained.heights
        report["better"] = trained.is_better
        print(json.dumps(report))
    elif results:
        rows = []
        for stage, result in results.items():
            numbers = [result.pictures, result.people, result.threshold, result.misses, result.false_alarms]
            miss_rate = "-" if result.miss_rate is None else f"{result.miss_rate:.1%}"
            rows.append([stage, *map(str, numbers), miss_rate])
        header = [
            "held out",
            "pictures",
            counted_as(trained.model.architecture.classes),
            "threshold",
            "misses",
            "false alarms",
            "log-average miss rate",
        ]
        print_table(header, rows)


def _log_camera(taught: CameraResult) -> None:
    """Log what was learned of a camera: the false alarms that were silenced, and how tall its people are."""
    for number, each in enumerate(taught.silenced, 1):
        box = ",".join(f"{side:.0f}" for side in each.box)
        log.info("silenced %d: %s, which scored %.2f in %s", number, box, each.score, each.picture)
    if not taught.model.architecture.finds_people:
        return
    if not taught.silenced:
        log.info("nothing was silenced")
    if taught.heights:
        shortest, tallest = taught.heights
        advised = int(_HEIGHT_MARGIN / 10 * shortest) * 10
        advice = ""
        if advised >= _WORTHWHILE_HEIGHT_RATIO * taught.model.min_height:
            advice = f"; --min-height {advised} would save time"
        log.info("people were %.0f to %.0f pixels tall%s", shortest, tallest, advice)
