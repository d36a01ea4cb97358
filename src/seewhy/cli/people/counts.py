"""`seewhy people counts`."""

import json
from pathlib import Path
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.cli.tables import print_table
from seewhy.logbook.counts import COUNT_COLUMNS, Row, as_csv, with_class_column
from seewhy.logbook.logbook import Logbook
from seewhy.runtime.atomic import atomic_write, check_writable


@click.command("counts")
@people.logbook
@click.option("--by", type=click.Choice(["hour", "day"]), default="hour", help="What a row stands for.")
@people.camera
@people.only_classes
@people.start
@people.end
@people.zones
@people.lines
@click.option("--only", "words", metavar="QUERY", default="", help="Count these visits, as in 'NOT staff'.")
@options.as_json
@click.option("-o", "--output", type=options.PATH, metavar="FILE.csv", help="Write the table here.")
@options.weights
@options.threads
def command(path: Path, as_json: bool, output: Path | None, **asked: Any) -> None:
    """Count a logbook's visits at each line and zone, by the hour or the day.

    The marks are those drawn on the page, or else --zone and --line. With none, it counts everyone in the
    picture. `watched` is the seconds that were looked at.
    """
    if output:
        check_writable(output, [path])
    with Logbook(path) as logbook:
        rows = logbook.counts(**asked)
    if output:
        with atomic_write(output) as temporary:
            temporary.write_text(
                json.dumps(rows) if as_json else as_csv(rows, COUNT_COLUMNS), "utf-8", newline=""
            )
    elif as_json:
        print(json.dumps(rows))
    else:
        _print_counts(rows)


def _print_counts(rows: list[Row]) -> None:
    """Print a table with the columns that any row has: a line's, a zone's, or both."""
    text_columns = with_class_column(("camera", "name", "start"), rows)
    figures = [
        name for name in COUNT_COLUMNS if name not in text_columns and any(name in row for row in rows)
    ]
    columns = text_columns + (figures or ["watched"])
    print_table(columns, ([_cell(row, name) for name in columns] for row in rows), len(text_columns))


def _cell(row: Row, name: str) -> str:
    if name == "watched" and not row[name]:
        return "not watched"
    return "" if row.get(name) is None else str(row[name])
