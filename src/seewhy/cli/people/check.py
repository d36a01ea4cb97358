"""`seewhy people check`."""

from pathlib import Path
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.logbook.checking.sampling import ROUND
from seewhy.logbook.logbook import Logbook
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError

#: The picture's format, by its suffix.
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


@click.command("check")
@people.logbook
@click.option("--camera", metavar="NAME", required=True, help="The camera.")
@click.option(
    "--line", metavar="NAME|'[NAME=]X,Y X,Y'", required=True, help="One of its lines, or any other line."
)
@people.only_classes
@people.start
@people.end
@click.option(
    "--stretches",
    type=int,
    metavar="N",
    default=ROUND,
    show_default=True,
    help="The most rows, of 20 seconds each. Those of a longer time are chosen at random.",
)
@click.option("-o", "--output", type=options.PATH, metavar="FILE.png", required=True, help="Draw it here.")
@options.seed
@options.threads
def command(path: Path, output: Path, **asked: Any) -> None:
    """Draw a line's time slice, to see what its count has missed.

    The slice is the line's pixels, frame after frame, so whatever passed is a shape in it. Each counted
    crossing has a marker. A shape without one was missed, and a marker without a shape is false. To have the
    counts carry what you find, use "Check this count" on the page of `people serve`.
    """
    if output.suffix.lower() not in _FORMATS:
        raise SeewhyError(f"{output}: the slice is a picture; end its name with .png or .jpg")
    check_writable(output, [path])
    with Logbook(path) as logbook:
        picture = logbook.check(**asked)
    with atomic_write(output) as temporary:
        picture.save(temporary, _FORMATS[output.suffix.lower()], quality=90)
