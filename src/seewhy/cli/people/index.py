"""`seewhy people index`."""

from pathlib import Path
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.logbook.logbook import Logbook

pattern = click.option(
    "--pattern",
    metavar="PATTERN",
    help="How a file's path gives its time and camera, as in '{camera}/%Y%m%d/%H/%M'. * is any text.",
)
timezone = click.option(
    "--timezone",
    metavar="ZONE",
    help="The cameras' time zone, as in Europe/Berlin.  [default: the camera's, or the logbook's]",
)


@click.command("index")
@click.argument("sources", metavar="[NAME=]SOURCE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="LOGBOOK",
    required=True,
    help="The logbook to make or update.",
)
@people.keeping_a_logbook
@pattern
@timezone
@options.weights
@options.scheduler
@options.threads
def command(sources: tuple[str, ...], output: Path, **settings: Any) -> None:
    """Make or update a logbook of the visits in videos and recorders' folders.

    NAME= makes a source one camera. Without it, the folders and files name the cameras. Only what is new is
    read, so it is safe to run again at any time. The logbook keeps --class, --dwell, --looks,
    --pattern and --timezone for later runs.
    """
    Logbook.index(sources, output, **settings).close()
