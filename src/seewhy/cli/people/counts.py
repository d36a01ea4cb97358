"""`seewhy people counts`."""

import json
from pathlib import Path
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.cli.tables import print_table
from seewhy.logbook.counts import COUNT_COLUMNS, Row, counts_csv, gap_text, watched_text, with_class_column
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.times import PERIODS, By
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import log

#: A cell of the table lists at most this many gaps. The CSV and the JSON have all.
_LISTED_GAPS = 2


@click.command("counts")
@people.logbook
@click.option(
    "--by", type=click.Choice(list(PERIODS)), help="What a row stands for.  [default: hour; in a report, day]"
)
@people.camera
@people.only_classes
@people.start
@people.end
@people.zones
@people.lines
@click.option("--only", "words", metavar="QUERY", default="", help="Count these visits, as in 'NOT staff'.")
@options.as_json
@click.option("-o", "--output", type=options.PATH, metavar="FILE.csv", help="Write the table here.")
@click.option(
    "--report", type=options.PATH, metavar="FILE.html", help="Write a week as one page, with charts."
)
@options.weights
@options.threads
def command(
    path: Path, by: By | None, as_json: bool, output: Path | None, report: Path | None, **asked: Any
) -> None:
    """Count a logbook's visits at each line and zone, by the quarter hour, the hour or the day.

    The lines and zones are those drawn on the page, or else --zone and --line. With none, it counts everyone
    in the picture. Counts are only of the time that was `watched`, and `gaps` names the rest. `unknown`
    counts what moved there and no detector explained; it is in no other column. With --only, `undecided`
    counts the visits that the query cannot judge.

    A report has the seven days from --from or up to --to, or else the latest week, beside the week before.
    """
    if output:
        check_writable(output, [path])
    if output and report and output.resolve() == report.resolve():
        raise click.UsageError("-o and --report name the same file.")
    with Logbook(path) as logbook:
        if report:
            from seewhy.web.counts_report import write_counts_report  # it brings Jinja and FFmpeg

            write_counts_report(logbook, report, by or "day", **asked)
            log.info("wrote %s", report)
            if not output and not as_json:
                return
        rows = logbook.counts(by or "hour", **asked)
    if output:
        text = json.dumps(rows) if as_json else counts_csv(rows, asked["words"])
        with atomic_write(output) as temporary:
            temporary.write_text(text, "utf-8", newline="")
    elif as_json:
        print(json.dumps(rows))
    else:
        _print_counts(rows)


def _print_counts(rows: list[Row]) -> None:
    """Print a table with the columns that any row has: a line's, a zone's, or both."""
    text_columns = with_class_column(("camera", "name", "start"), rows)
    figures = [
        name
        for name in (*COUNT_COLUMNS, "undecided", "unknown", "accuracy")
        if name not in text_columns and any(name in row for row in rows)
    ]
    columns = text_columns + (figures or ["watched"])
    if any(row["gaps"] for row in rows):
        columns.append("gaps")
    print_table(columns, ([_cell(row, name) for name in columns] for row in rows), len(text_columns))


def _cell(row: Row, name: str) -> str:
    if name == "watched":
        return watched_text(row)
    if name == "gaps":
        listed = [gap_text(gap) for gap in row["gaps"][:_LISTED_GAPS]]
        others = len(row["gaps"]) - len(listed)
        return ", ".join([*listed, f"and {others} more"] if others else listed)
    if name == "unknown" and row["watched"] and row[name] is None:
        return "?"
    if name == "accuracy" and name in row:
        return row[name]["text"]
    return "" if row.get(name) is None else str(row[name])
