"""`seewhy words duplicates`: list a library's copies and bursts."""

import json
from itertools import zip_longest
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.runtime.errors import log, printable


@click.command()
@click.argument("library", type=options.PATH)
@options.as_json
@options.threads
def command(library: Path, as_json: bool) -> None:
    """List the copies and the bursts in LIBRARY. Nothing is deleted or changed.

    Copies are one shot, resized, saved again or lightly edited; the one to keep comes first.
    A burst is several shots of one moment.
    """
    from seewhy.words.library import PhotoLibrary

    with PhotoLibrary(library) as opened:
        groups = opened.duplicates()
    if as_json:
        click.echo(json.dumps([group._asdict() for group in groups]))
        return
    for group in groups:
        click.echo(group.kind)
        for file, reason in zip_longest(group.files, group.reasons):
            name = printable(click.format_filename(file))
            click.echo(f"  {name}  ({reason})" if reason else f"  {name}")
    copies = sum(group.kind == "copies" for group in groups)
    log.info("groups of copies: %d; bursts: %d", copies, len(groups) - copies)
