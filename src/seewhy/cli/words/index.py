"""`seewhy words index`: make or update a photo library."""

from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.words.options import leave_out, words_from


@click.command()
@click.argument("paths", type=options.PATH, nargs=-1, metavar="[MODEL] PHOTOS")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="LIBRARY",
    required=True,
    help="The library to make or update.",
)
@click.option("--prune", is_flag=True, help="Drop missing photos even if that is all or most of them.")
@words_from
@leave_out
@options.weights
@options.scheduler
@options.threads
def command(
    paths: tuple[Path, ...],
    output: Path,
    prune: bool,
    sources: tuple[str, ...],
    leave_out: tuple[str, ...],
) -> None:
    """Make or update a searchable library of PHOTOS, a folder or a metadata file.

    Without MODEL, a library keeps the one that it has. A new one learns its own, which needs no tags and
    answers for any word; the first time, that downloads SigLIP 2, which is 1.5 GB.

    Only new and changed photos are encoded, so a run that was stopped goes on from where it was.
    Another MODEL encodes them all again; your corrections are kept.
    """
    from seewhy.words.library import PhotoLibrary

    if len(paths) not in (1, 2):
        raise click.UsageError("Name PHOTOS, or a MODEL and PHOTOS.")
    model = paths[0] if len(paths) == 2 else None
    photos = paths[-1]
    PhotoLibrary.index(model, photos, output, prune=prune, sources=sources, leave_out=leave_out).close()
