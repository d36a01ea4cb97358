"""`seewhy people explain`: show why each box of a picture scored as it did."""

import json
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.people import options as detector_options
from seewhy.media.finding import is_image
from seewhy.people.detectors.loading import load_detector, own_network
from seewhy.people.explanation import explain, picture_at
from seewhy.people.network.model import model_path
from seewhy.runtime.atomic import check_writable
from seewhy.runtime.errors import log
from seewhy.web.explanation import write_explanation


@click.command("explain")
@click.argument("image", type=options.PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    type=options.PATH,
    metavar="FILE",
    help="The page to write, or a picture if it ends in .png, .jpg or .webp.",
)
@click.option("--frame", type=click.IntRange(0), metavar="N", help="Explain this frame of a video, from 0.")
@click.option("-m", "--model", metavar="fast|accurate|FILE", default="fast", help="The detector.")
@detector_options.threshold
@detector_options.min_height
@click.option("--json", "as_json", is_flag=True, help="Also print the page's numbers.")
@options.threads
def command(
    image: Path,
    output: Path,
    frame: int | None,
    model: str,
    threshold: float | None,
    min_height: float | None,
    as_json: bool,
) -> None:
    """Write a self-contained page that shows why each box in IMAGE scored as it did."""
    check_writable(output, [image, model_path(model)])
    network = own_network(load_detector(model))
    explanation = explain(network, picture_at(image, frame), threshold, min_height)
    if is_image(output):
        explanation.save(output)
    else:
        name = image.name if frame is None else f"{image.name}, frame {frame}"
        write_explanation(output, explanation, name, Path(model).name)
    if as_json:
        print(json.dumps([box.to_dict() for box in explanation.boxes]))
    log.info("wrote %s", output)
