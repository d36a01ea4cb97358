"""`seewhy people train`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as detector_options
from seewhy.cli.tables import print_table
from seewhy.people.training.calibration import Trained
from seewhy.people.training.camera import Mistake, Taught
from seewhy.people.training.job import Request, train_model
from seewhy.runtime.errors import log


def _mistakes(
    _context: click.Context, _option: click.Parameter, given: Sequence[tuple[str, str]]
) -> list[Mistake]:
    try:
        return [
            (picture, [float(each) for each in box.strip("[]() ").replace(",", " ").split()])
            for picture, box in given
        ]
    except ValueError:
        raise click.BadParameter(
            "give a picture, and then a box as x1,y1,x2,y2 or a point in it as x,y."
        ) from None


@click.command("train")
@click.argument("datasets", metavar="DATASET...", nargs=-1, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="FILE", help="The model to write.")
@click.option("--from", "start", metavar="fast|accurate|FILE", help="Teach this model your camera.")
@click.option(
    "--footage", metavar="INPUT", help="Ordinary video, photos or a live stream of your fixed camera."
)
@click.option("--background", metavar="INPUT", help="The same with nobody there.")
@click.option(
    "--wrong",
    nargs=2,
    multiple=True,
    callback=_mistakes,
    metavar="PICTURE BOX",
    help="A box that is no person, as in: day.mp4@120 170,30,250,230. May be repeated.",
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
    help="A folder of photos with nobody in them, to learn what is no person. May be repeated.",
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
    help="Time for the whole command, or to watch a live stream.  [default: 5 with --from, or else 30]",
)
@click.option(
    "--teacher",
    metavar="detr|accurate|FILE",
    help="With --footage, a detector that labels it. With a DATASET, a model to distil into a thin one.",
)
@options.classes
@detector_options.min_height
@click.option("--weights", type=options.PATH, metavar="DIR", help="A folder with ResNet-18, for offline use.")
@click.option("--device", default="cpu", metavar="NAME", help="A PyTorch device, such as cuda.")
@options.seed
@options.threads
@options.as_json
def command(as_json: bool, **asked: Any) -> None:
    """Train a detector on labelled photos or video, or teach one your camera.

    With --footage, --background or --wrong alone, the fast model (or --from) learns the false alarms of a
    fixed camera, with no labels and no PyTorch.
    With --footage and a --teacher, it also learns the people whom it misses at that camera.
    After a kill, the same command goes on from FILE.checkpoint.
    """
    request = Request(**asked)
    trained = train_model(request)
    _report(trained, as_json, request.min_height)
    if trained.is_better is not None and not trained.is_worse:
        log.info(
            "the new model is %s on the held-out pictures", "better" if trained.is_better else "no better"
        )
    if not trained.is_worse:
        log.info("wrote %s; use it with: seewhy people detect -m %s ...", request.output, request.output)


def _report(trained: Trained, as_json: bool, min_height: float) -> None:
    results = {"before": trained.before, "after": trained.after}
    rows = {name: result for name, result in results.items() if result}
    report: dict[str, object] = {name: vars(each) for name, each in rows.items()}
    if isinstance(trained, Taught):
        report |= {"silenced": [vars(each) for each in trained.silenced], "heights": trained.heights}
    if as_json:
        print(json.dumps(report | {"better": trained.is_better}))
    elif rows:
        header = [
            "held out",
            "pictures",
            "people",
            "threshold",
            "misses",
            "false alarms",
            "log-average miss rate",
        ]
        cells = [
            [
                name,
                *map(str, (each.pictures, each.people, each.threshold, each.misses, each.false_alarms)),
                "-" if each.miss_rate is None else f"{each.miss_rate:.1%}",
            ]
            for name, each in rows.items()
        ]
        print_table(header, cells)
    if isinstance(trained, Taught):
        _tell_of_camera(trained, min_height)


def _tell_of_camera(taught: Taught, min_height: float) -> None:
    for number, each in enumerate(taught.silenced, 1):
        box = ",".join(f"{side:.0f}" for side in each.box)
        log.info("silenced %d: %s, which scored %.2f in %s", number, box, each.score, each.picture)
    if not taught.silenced:
        log.info("nothing was silenced")
    if taught.heights:
        shortest, tallest = taught.heights
        enough = int(0.08 * shortest) * 10
        advice = f"; --min-height {enough} would save time" if enough >= 1.25 * min_height else ""
        log.info("people were %.0f to %.0f pixels tall%s", shortest, tallest, advice)
