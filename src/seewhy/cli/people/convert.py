"""`seewhy people convert`: convert box annotations to COCO or YOLO."""

from pathlib import Path

import click

from seewhy.boxes.datasets.conversion import convert
from seewhy.cli import options


@click.command("convert")
@click.argument("dataset", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="FILE.json|DIR", help="Where to write."
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["coco", "yolo"], case_sensitive=False),
    default="coco",
    help="A COCO file, or a folder of YOLO labels.",
)
@options.classes
@click.option(
    "--images",
    type=options.PATH,
    metavar="PATH",
    help="For detections: the folder or video that `detect` was given.",
)
@click.option(
    "--frames",
    type=options.PATH,
    metavar="DIR",
    help="Save video frames here as photos, for a labelling tool.",
)
def command(
    dataset: Path,
    output: Path,
    format_name: str,
    classes: tuple[str, ...],
    images: Path | None,
    frames: Path | None,
) -> None:
    """Convert box annotations to COCO JSON or YOLO labels: of people, or of each --class.

    DATASET is a folder or an annotation file in any known format. It may also be the output of `detect`,
    which gives model-labelled boxes to correct in a labelling tool. Ignore regions get `iscrowd: 1`.
    """
    convert(dataset, output, classes, images, frames, yolo=format_name == "yolo")
