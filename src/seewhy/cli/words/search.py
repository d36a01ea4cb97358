"""`seewhy words search`: search a library by words or by example."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seewhy.cli import options
from seewhy.runtime.errors import log, printable

if TYPE_CHECKING:
    from seewhy.words.library.photo_library import Match


def _box(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    """Parse --crop as x1, y1, x2, y2."""
    if text is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give four numbers, as in 10,20,200,150.") from None
    return x1, y1, x2, y2


class _WithNegations(click.Command):
    """A command in which a word after one dash, as in `-umbrella`, belongs to the query and is no option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the arguments, after putting a space before each negated word to hide its dash from Click."""
        options_with_values = set()
        for parameter in self.params:
            if not getattr(parameter, "is_flag", False):
                options_with_values.update(parameter.opts)
        escaped = []
        previous = ""
        for argument in args:
            is_negated_word = re.match(r"-[^-].", argument) and previous not in options_with_values
            escaped.append(f" {argument}" if is_negated_word else argument)
            previous = argument
        return super().parse_args(ctx, escaped)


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

    Facts go in the same query, as in: Anna, Lisbon, 2019, five stars. A prefix asks for the fact alone:
    date:, folder:, name:, camera:, place: or rating:.

    With an open vocabulary any phrase will do, and a note names the parts that no tag has taught.
    """
    from seewhy.words.library import PhotoLibrary

    with PhotoLibrary(library) as opened:
        matches = opened.search(" ".join(query), like=like, crop=crop, top=top)
        answered = opened.answered(" ".join(query))
    zero_shot = [word for word, answerer in answered.items() if answerer == "stock"]
    if zero_shot and not (matches and all(map(_is_by_facts, matches))):
        for word in answered:
            log.info("%r: answered by %s", word, "the zero-shot model" if word in zero_shot else "your tags")
    if as_json:
        click.echo(json.dumps([_match_json(match, zero_shot) for match in matches]))
    elif matches:
        for match in matches:
            moment = "" if match.time is None else f"  at {match.time:.1f} s"
            click.echo(f"{match.score:.3f}  {printable(click.format_filename(match.file))}{moment}")
    else:
        log.info("no photo matches; --top N shows the nearest")


def _is_by_facts(match: "Match") -> bool:
    """Return whether a result matched by a fact, and not by what a model sees in it."""
    return "fact" in match.matched and "picture" not in match.matched


def _match_json(match: "Match", zero_shot_words: Sequence[str]) -> dict[str, Any]:
    """Return one result for --json. It has a "time" in a video, and "stock" for zero-shot words."""
    row: dict[str, Any] = {"file": match.file, "score": float(f"{match.score:.5g}"), "matched": match.matched}
    if match.time is not None:
        row["time"] = match.time
    if zero_shot_words and not _is_by_facts(match):
        row["stock"] = zero_shot_words
    return row
