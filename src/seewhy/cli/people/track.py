"""`seewhy people track`."""

import math
from pathlib import Path
from typing import Any

import click

from seewhy.boxes.datasets.results import format_for
from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.people.delivery import Camera, receivers_for
from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.loading import load_detector, model_files
from seewhy.people.detectors.saved import SavedBoxes
from seewhy.people.footage.pipeline import LOOKS, Search
from seewhy.people.footage.sources import find_video
from seewhy.people.outputs.plan import Outputs
from seewhy.people.run import run
from seewhy.people.tracking.tracker import Tracker
from seewhy.web.tracking import write_report


@click.command("track")
@click.argument("source", metavar="INPUT")
@people.model
@people.classes
@click.option(
    "--detections", type=options.PATH, metavar="FILE", help="Track these saved boxes, ours or any detector's."
)
@people.output
@people.format_name
@people.zones
@people.lines
@click.option(
    "--dwell",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    default=0,
    help="The shortest stay that counts.",
)
@click.option("--events", type=options.PATH, metavar="FILE", help="Write each event as a line of JSON.")
@people.webhook
@people.mqtt
@click.option("--snapshot", is_flag=True, help="Add a picture to each event.")
@click.option(
    "--report", type=options.PATH, metavar="FILE.html", help="Write a page of totals, stays and paths."
)
@click.option("--draw", "drawings", type=options.PATH, metavar="DIR", help="Save a copy with ids and trails.")
@click.option("--clips", type=options.PATH, metavar="DIR", help="Save the stretches with someone in them.")
@click.option("--blur", is_flag=True, help="Hide the people in every picture that is written.")
@people.counts
@people.plot
@people.interval
@people.threshold
@people.min_height
@people.every
@click.option(
    "--looks",
    type=click.FloatRange(min=1),
    metavar="N",
    default=LOOKS,
    show_default=True,
    help="The most looks in a second; boxes are predicted between. With --blur, every frame is looked at.",
)
@click.option("--no-hindsight", is_flag=True, help="Track a file as if it were live.")
@people.reconnect
@people.rate
@people.resume
@options.threads
def command(
    source: str,
    model: str,
    classes: tuple[str, ...],
    detections: Path | None,
    output: Path | None,
    format_name: str | None,
    zones: tuple[str, ...],
    lines: tuple[str, ...],
    dwell: float,
    webhook: str | None,
    mqtt: str | None,
    threshold: float | None,
    min_height: float,
    every: int,
    looks: float,
    no_hindsight: bool,
    reconnect: float,
    rate: float | None,
    resume: bool,
    **outputs: Any,
) -> None:
    """Follow and count people in a video or a live source.

    INPUT is one video, a stream URL, a camera (0, /dev/video0, camera:NAME), or - for standard input. Each
    frame gives a line with the people's boxes and ids, and the totals come last, on standard error.
    """
    video = find_video(source, reconnect, rate)
    detector: Detector
    if detections is None:
        detector = load_detector(model, classes)
        read = model_files(model)
    else:
        detector = SavedBoxes(detections, video, classes)
        read = [detections]
        video = detector.video
    search = Search(detector, threshold, min_height, every, looks=math.inf if outputs["blur"] else looks)
    tracker = Tracker(
        zones=zones, lines=lines, dwell=dwell, threshold=search.least_score, min_height=min_height
    )
    zones, lines = (tuple(mark.name for mark in kind) for kind in (tracker.marks.zones, tracker.marks.lines))
    identity = video.live.source.identity if video.live else video.name
    receivers = receivers_for(Camera(video.name, identity, zones, lines, bool(video.live)), webhook, mqtt)
    written = Outputs(
        format_name or format_for(output), output, receivers=receivers, write_report=write_report, **outputs
    )
    run([video], search, written, read, tracker=tracker, hindsight=not no_hindsight, resume=resume)
