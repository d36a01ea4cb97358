"""`seewhy people track`."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import click

from seewhy.boxes.datasets.results import format_for
from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.logbook.summary import RunSummary
from seewhy.naming.loading import choose_detector
from seewhy.people.announcer import Announcer, Destinations
from seewhy.people.delivery import Camera
from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.loading import model_files
from seewhy.people.detectors.saved import SavedBoxes
from seewhy.people.footage.pipeline import LOOKS, DetectionSettings
from seewhy.people.footage.sources import Source, find_video
from seewhy.people.marks import Marks
from seewhy.people.outputs.plan import OutputPlan
from seewhy.people.run import run_track
from seewhy.people.tracking.tracker import Tracker
from seewhy.people.wording import split_unknown
from seewhy.runtime.errors import log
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
@click.option("--draw", "drawings", type=options.PATH, metavar="DIR", help="Save a copy with ids and paths.")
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
    help="Detections in a second while nothing outruns a walker; quicker things get more, and with --blur "
    "every frame has one.",
)
@click.option("--no-hindsight", is_flag=True, help="Track a file as if it were live.")
@people.reconnect
@people.rate
@people.resume
@options.threads
def command(
    source: str,
    model: str | None,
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
    min_height: float | None,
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
    frame gives a line with the people's boxes and ids, and the totals come last, on standard error. They
    say how many things moved that no detector explained, and --class unknown puts those in the lines too.
    """
    video = find_video(source, reconnect, rate)
    known_classes, shows_unknown = split_unknown(classes)
    detector: Detector
    if detections is None:
        detector = choose_detector(model, known_classes)
        other_inputs = model_files(model)
    else:
        detector = SavedBoxes(detections, video, known_classes)
        other_inputs = [detections]
        video = detector.video
    min_height = min_height or detector.min_height
    if outputs["blur"]:  # nobody may come into view between two detections
        looks = math.inf
    settings = DetectionSettings(
        detector, threshold, min_height, every, looks=looks, with_foreground=outputs["blur"]
    )
    tracker = Tracker(
        zones=zones, lines=lines, dwell=dwell, threshold=settings.min_score, min_height=min_height
    )
    announcer = _announcer(video, tracker.marks, Destinations(webhook, mqtt))
    plan = OutputPlan(
        format_name or format_for(output), output, announcer=announcer, shows_unknown=shows_unknown, **outputs
    )
    if video.live:
        plan = plan.keeping_earlier_runs()
    report = partial(write_report, plan.report) if plan.report else None
    summary = RunSummary(settings.min_score, report, classes=detector.classes)
    run_track(
        video,
        settings,
        plan,
        other_inputs,
        tracker=tracker,
        summary=summary,
        hindsight=not no_hindsight,
        resume=resume,
    )
    log.info("%s", summary.totals())


def _announcer(video: Source, marks: Marks, destinations: Destinations) -> Announcer | None:
    if not destinations:
        return None
    identity = video.live.source.identity if video.live else video.name
    zones = [zone.name for zone in marks.zones]
    lines = [line.name for line in marks.lines]
    return Announcer(Camera(video.name, identity, zones, lines, is_live=video.live is not None), destinations)
