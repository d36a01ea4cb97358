"""`seewhy words tag`: tag photos with a model's words."""

from pathlib import Path

import click

from seewhy.cli import options


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("photos", type=options.PATH, nargs=-1, required=True)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="The N likeliest words, however unlikely, withheld ones too.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="The least probability of a tag.  [default: the model's own]",
)
@click.option(
    "--word",
    "words",
    multiple=True,
    metavar="WORD",
    help="Consider only these words; with an open vocabulary, any phrases. May be repeated.",
)
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Write here, not to standard output.")
@click.option("--write-xmp", is_flag=True, help="Also put the tags in XMP sidecars, marked as machine-made.")
@click.option("--resume", is_flag=True, help="Refuse to start again if a stopped run had other options.")
@options.weights
@options.threads
def command(
    model: Path,
    photos: tuple[Path, ...],
    top: int | None,
    threshold: float | None,
    words: tuple[str, ...],
    output: Path | None,
    write_xmp: bool,
    resume: bool,
) -> None:
    """Tag PHOTOS, which are folders, metadata files or photos, with the words that MODEL has learned.

    MODEL may be a library, which also knows the words that you taught it.
    Writes a JSON line for each photo, with each tag's probability.
    """
    from seewhy.words.outputs import TagOptions, write_tags

    if resume and output is None:
        raise click.UsageError("--resume needs --output.")
    write_tags(model, photos, output, TagOptions(top, threshold, write_xmp, words), resume=resume)
