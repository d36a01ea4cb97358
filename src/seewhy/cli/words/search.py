"""`seewhy words search`"""

import json
import re
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.runtime.errors import log, printable


def _box(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give four numbers, as in 10,20,200,150.") from None
    return x1, y1, x2, y2


class _WithNegations(click.Command):
    """A word after one dash, as in `-umbrella`, belongs to the query."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = {name for each in self.params if not getattr(each, "is_flag", False) for name in each.opts}
        pairs = zip(["", *args], args, strict=False)
        spaced = [
            " " * bool(re.match(r"-[^-].", arg) and before not in valued) + arg for before, arg in pairs
        ]
        return super().parse_args(ctx, spaced)


@click.command(cls=_WithNegations)
@click.argument("library", type=options.PATH)
@click.argument("query", nargs=-1)
@click.option("--like", type=options.PATH, metavar="IMAGE", help="Find photos like this one.")
@click.option(
    "--crop", metavar="X1,Y1,X2,Y2", callback=_box, help="Use only this box of the example, in pixels."
)
@click.option(
    "--top", type=click.IntRange(min=1), metavar="N", help="The N best photos, whether they match or not."
)
@options.as_json
@options.weights
@options.threads
def command(
    library: Path,
    query: tuple[str, ...],
    like: Path | None,
    crop: tuple[float, ...] | None,
    top: int | None,
    as_json: bool,
) -> None:
    """Search LIBRARY by words, by example, or both, and print scores and files, best first.

    QUERY holds words, "phrases", AND, OR, NOT and brackets, as in: tiger AND (water OR grass) NOT zoo

    With an open vocabulary any phrase will do, and a note says where the stock model answered.
    """
    from seewhy.words.library import PhotoLibrary

    with PhotoLibrary(library) as opened:
        matches = opened.search(" ".join(query), like=like, crop=crop, top=top)
        answered = opened.answered(" ".join(query))
    zero_shot = [word for word, answerer in answered.items() if answerer == "stock"]
    for word in answered if zero_shot else ():
        log.info("%r: answered by %s", word, "the stock model" if word in zero_shot else "your tags")
    if as_json:
        more = {"stock": zero_shot} if zero_shot else {}
        rows = (
            {"file": each.file, "score": float(f"{each.score:.5g}"), "time": each.time} for each in matches
        )
        click.echo(json.dumps([{k: v for k, v in row.items() if v is not None} | more for row in rows]))
    elif matches:
        for each in matches:
            moment = "" if each.time is None else f"  at {each.time:.1f} s"
            click.echo(f"{each.score:.3f}  {printable(click.format_filename(each.file))}{moment}")
    else:
        log.info("no photo matches; --top N shows the nearest")
