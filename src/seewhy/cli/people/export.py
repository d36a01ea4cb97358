"""`seewhy people export`: write a detector as one ONNX file."""

import re
from pathlib import Path

import click

from seewhy import PeopleDetector
from seewhy.cli import options
from seewhy.cli.people.options import min_height


def _size(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    """Parse --size as a width and a height. One number stands for both."""
    size = re.fullmatch(r"(?P<width>\d{1,9})(?:[x×](?P<height>\d{1,9}))?", text.strip().lower())
    if size is None:
        raise click.BadParameter(f"{text!r} is not a size such as 640 or 640x384")
    return int(size["width"]), int(size["height"] or size["width"])


@click.command("export")
@click.option("-m", "--model", metavar="fast|accurate|FILE", default="fast", help="The detector.")
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="FILE.onnx", help="The file to write."
)
@click.option(
    "--size", metavar="WxH", default="640x640", callback=_size, help="The input's width and height."
)
@click.option(
    "--layout",
    type=click.Choice(["nms", "yolo"], case_sensitive=False),
    default="nms",
    help="The output's layout. Frigate's yolo-generic reads yolo.",
)
@min_height
def command(model: str, output: Path, size: tuple[int, int], layout: str, min_height: float | None) -> None:
    """Write a model as one ONNX file that other programs can run.

    It takes 1×3×H×W float RGB from 0 to 1, letterboxed. It gives 1×300×6: x1, y1, x2, y2, score and class,
    without duplicates. With --layout yolo it gives 1×(4+classes)×N: the centre, the size, and a score for
    each class. The boxes and --min-height are in the input's pixels.
    """
    PeopleDetector.load(model).export(output, size, min_height, layout)
