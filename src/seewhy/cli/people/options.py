"""Options of the commands that run a detector or use a logbook."""

from collections.abc import Callable

import click

from seewhy.boxes.datasets.results import OUTPUT_FORMATS
from seewhy.cli.options import PATH
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT, MIN_HEIGHT
from seewhy.people.footage.sources import RECONNECT_SECONDS

model = click.option(
    "-m",
    "--model",
    metavar="fast|accurate|detr|open|motion|FILE",
    help="The detector. FILE is a model of ours, or an ONNX file.  [default: fast for people, else open]",
)
threshold = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="T",
    help="The least score to report.  [default: the model's own]",
)
min_height = click.option(
    "--min-height",
    type=click.FloatRange(LEAST_MIN_HEIGHT, 100_000),
    metavar="PX",
    help=f"The shortest things to look for. Taller is faster.  [default: the model's own, or {MIN_HEIGHT}]",
)
output = click.option("-o", "--output", type=PATH, metavar="FILE", help="Write here, not to standard output.")
format_name = click.option(
    "--format",
    "format_name",
    type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
    help="The output's format.  [default: by the suffix of -o, or jsonl]",
)
every = click.option(
    "--every", type=click.IntRange(min=1), metavar="N", default=1, help="Use every Nth frame."
)
counts = click.option("--counts", type=PATH, metavar="FILE.csv", help="Write the number in view over time.")
plot = click.option("--plot", type=PATH, metavar="FILE.png", help="Plot the number in view over time.")
interval = click.option(
    "--interval",
    type=click.FloatRange(min=0.001),
    metavar="SECONDS",
    default=1,
    help="The step of --counts and --plot.",
)
reconnect = click.option(
    "--reconnect",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    default=RECONNECT_SECONDS,
    help="How long to try for a lost stream or camera; inf for ever.",
)
rate = click.option(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    metavar="FPS",
    help="Frames a second, for a video whose own clock is missing or wrong.",
)
resume = click.option(
    "--resume", is_flag=True, help="Refuse to start again if a stopped run had other options."
)
classes = click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="PHRASE",
    help="What to look for, such as raccoon. May be repeated.  [default: the model's classes, or people]",
)
zones = click.option(
    "--zone",
    "zones",
    metavar="'[NAME=]X,Y X,Y X,Y...'",
    multiple=True,
    help="A polygon that people enter and leave, in pixels or shares of the picture. May be repeated.",
)
lines = click.option(
    "--line",
    "lines",
    metavar="'[NAME=]X,Y X,Y'",
    multiple=True,
    help="A line that people cross. Drawn from left to right, in is downwards. May be repeated.",
)
webhook = click.option("--webhook", metavar="URL", help="Post each event to this address.")
mqtt = click.option("--mqtt", metavar="URL", help="Publish each event, and sensors for Home Assistant.")

# The options of a logbook.
logbook = click.argument("path", metavar="LOGBOOK", type=PATH)
camera = click.option("--camera", metavar="NAME", help="Only this camera.")
start = click.option("--from", "start", metavar="TIME", help="From this day or time, as in 2026-03-02T08:00.")
end = click.option("--to", "end", metavar="TIME", help="Until this time. A day stands for its end.")
clock = click.option(
    "--clock", metavar="TIME", help="When the footage begins, if its files do not say. They lie end to end."
)
words = click.option(
    "--words/--no-words",
    default=None,
    help="Describe each visit from now on, for searches, or stop that. It downloads SigLIP 2, 1.5 GB, once.",
)
keep = click.option(
    "--keep",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="How long portraits are kept; 0 stores none.  [default: the logbook's, or 30]",
)
camera_dwell = click.option(
    "--dwell",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="The shortest stay that counts, in the past too.  [default: the camera's, or 0]",
)
camera_looks = click.option(
    "--looks",
    type=click.FloatRange(min=1),
    metavar="N",
    help="Detections in a second while nothing outruns a walker.  [default: the camera's, or 5]",
)
only_classes = click.option(
    "--class", "classes", multiple=True, metavar="NAME", help="Only this class. May be repeated."
)


def keeping_a_logbook(command: Callable[..., None]) -> Callable[..., None]:
    """Add to a command the options that `index` and `serve` share."""
    for option in reversed(
        (model, classes, camera_dwell, camera_looks, clock, words, keep, threshold, min_height, rate)
    ):
        command = option(command)
    return command
