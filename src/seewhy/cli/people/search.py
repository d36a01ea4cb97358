"""`seewhy people search`."""

import json
from pathlib import Path
from typing import Any

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.cli.tables import print_table
from seewhy.logbook.counts import VISIT_COLUMNS, watched_text, with_class_column
from seewhy.logbook.listing import VisitFilter
from seewhy.logbook.logbook import Logbook
from seewhy.runtime.errors import log


@click.command("search")
@people.logbook
@click.argument("query", metavar="[QUERY]", nargs=-1)
@people.camera
@people.only_classes
@people.start
@people.end
@click.option("--mark", metavar="NAME", help="Only those who entered this stored zone, or crossed this line.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="List at most so many.")
@options.as_json
@options.weights
@options.threads
def command(path: Path, query: tuple[str, ...], as_json: bool, **asked: Any) -> None:
    """List a logbook's visits, or those that match a QUERY such as 'a red jacket', best first.

    A query needs `people index --words`, once. `time` is the second of `file` at which the visit begins.
    """
    with Logbook(path) as logbook:
        visits = logbook.search(" ".join(query), **asked)
        wanted = VisitFilter(
            asked["camera"], asked["start"], asked["end"], asked["mark"], classes=asked["classes"]
        )
        for camera, row in logbook.queries.with_gaps(wanted).items():
            if row["unwatched"] or not row["watched"]:
                share = f"was watched for {watched_text(row)}" if row["watched"] else "was not watched"
                log.warning("%s: %s in that time; `people counts` lists the gaps", camera, share)
    if as_json:
        print(json.dumps(visits))
    elif visits:
        columns = with_class_column(VISIT_COLUMNS, visits)
        cells = (
            ["" if visit.get(name) is None else str(visit[name]) for name in columns] for visit in visits
        )
        print_table(columns, cells, text_columns=4)
    else:
        log.info("no visit matches")
