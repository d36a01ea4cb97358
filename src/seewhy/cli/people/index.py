"""`seewhy people index`."""

from pathlib import Path
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.logbook.logbook import Logbook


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
@options.weights
@options.scheduler
@options.threads
def command(sources: tuple[str, ...], output: Path, **settings: Any) -> None:
    """Make or update a logbook of the visits in videos and recorders' folders.

    NAME is the camera's. Without one, the folders and files name it. Only what is new is read, so it is safe
    to run again at any time. The cameras keep --class, --dwell and --looks for later runs.
    """
    Logbook.index(sources, output, **settings).close()
