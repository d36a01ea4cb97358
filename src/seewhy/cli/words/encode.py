"""`seewhy words encode`: write each photo's counts of visual words."""

from pathlib import Path

import click

from seewhy.cli import options
from seewhy.words.dictionary.encoding import MAX_PYRAMID_LEVELS


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("photos", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE.npz", required=True, help="The file to write."
)
@click.option(
    "--pyramid",
    type=click.IntRange(1, MAX_PYRAMID_LEVELS),
    metavar="LEVELS",
    default=1,
    help="Levels of a spatial pyramid: 2 appends the counts of 2×2 cells, 3 those of 4×4 too.",
)
@click.option("--resume", is_flag=True, help="Refuse to start again if a stopped run had other options.")
@options.weights
@options.scheduler
@options.threads
def command(model: Path, photos: Path, output: Path, pyramid: int, resume: bool) -> None:
    """Write the counts of MODEL's visual words in PHOTOS, as the arrays `files` and `codes`."""
    from seewhy.words.outputs import write_codes

    write_codes(model, photos, output, pyramid, resume=resume)
