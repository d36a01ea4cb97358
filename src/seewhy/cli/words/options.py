"""Options of the commands that read the photos' own words."""

import click

from seewhy.words.collection import SOURCES

words_from = click.option(
    "--words-from",
    "sources",
    type=click.Choice(SOURCES, case_sensitive=False),
    multiple=True,
    metavar="SOURCE",
    help=f"Read words only from here: {', '.join(SOURCES)}. May be repeated.  [default: all]",
)
leave_out = click.option(
    "--leave-out",
    multiple=True,
    metavar="WORDS",
    help="Words to pass over, with commas between; * stands for any letters. May be repeated.",
)
