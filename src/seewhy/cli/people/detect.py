"""`seewhy people detect`."""

from pathlib import Path

import click

from seewhy.boxes.datasets.results import format_for
from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.naming.loading import choose_detector
from seewhy.people.detectors.loading import model_files
from seewhy.people.footage.pipeline import DetectionSettings
from seewhy.people.footage.sources import find_live, find_sources
from seewhy.people.marks import Marks
from seewhy.people.outputs.plan import OutputPlan
from seewhy.people.outputs.videos import holds_drawings
from seewhy.people.run import run_detect


@click.command("detect")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@people.model
@people.classes
@people.output
@people.format_name
@click.option("--draw", type=options.PATH, metavar="DIR", help="Save copies with the boxes drawn in.")
@people.threshold
@people.min_height
@people.every
@click.option(
    "--start",
    type=click.IntRange(min=0),
    metavar="FRAME",
    default=0,
    help="The first frame to use. Caltech's test frames are --start 29 --every 30.",
)
@click.option(
    "--zone",
    "zones",
    metavar="'[NAME=]X,Y X,Y X,Y...'",
    multiple=True,
    help="Keep the boxes that stand in this polygon, in pixels or shares of 1. May be repeated.",
)
@people.counts
@people.plot
@people.interval
@people.reconnect
@people.rate
@people.resume
@options.scheduler
@options.threads
def command(
    inputs: tuple[str, ...],
    model: str | None,
    classes: tuple[str, ...],
    output: Path | None,
    format_name: str | None,
    draw: Path | None,
    threshold: float | None,
    min_height: float | None,
    every: int,
    start: int,
    zones: tuple[str, ...],
    counts: Path | None,
    plot: Path | None,
    interval: float,
    reconnect: float,
    rate: float | None,
    resume: bool,
) -> None:
    """Find people, or anything that --class names, in photos, video or a live source.

    INPUT is a photo, a video, a folder of them, or an annotation file, which stands for its pictures. Or it
    is one live source: a stream URL, a camera (0, /dev/video0, camera:NAME), or - for standard input.
    """
    detector = choose_detector(model, classes)
    settings = DetectionSettings(detector, threshold, min_height or detector.min_height, every, start)
    marks = Marks.parse(zones)
    plan = OutputPlan(format_name or format_for(output), output, draw, counts, plot, interval)
    other_inputs = model_files(model)
    live = find_live(inputs, reconnect, rate)
    if live:
        sources = [live]
    else:
        paths = [Path(each) for each in inputs]
        earlier_drawings = draw if draw and holds_drawings(draw) else None
        sources = find_sources(paths, earlier_drawings, rate)
        other_inputs += paths
    run_detect(sources, settings, plan, other_inputs, zones=marks, resume=resume)
