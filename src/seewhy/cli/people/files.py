"""`seewhy people files`."""

import json
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.cli.tables import print_table
from seewhy.logbook.files import FILE_COLUMNS
from seewhy.logbook.logbook import Logbook


@click.command("files")
@people.logbook
@people.camera
@options.as_json
def command(path: Path, camera: str | None, as_json: bool) -> None:
    """List every recording that a logbook has been given, with how much of it was watched.

    `seconds` is the footage in the file, and `watched` how much of it was decoded and tracked. `why` says
    what became of the rest.
    """
    with Logbook(path) as logbook:
        rows = logbook.files(camera)
    if as_json:
        print(json.dumps(rows))
        return
    cells = (["" if row.get(name) is None else str(row[name]) for name in FILE_COLUMNS] for row in rows)
    print_table(FILE_COLUMNS, cells, text_columns=4)
