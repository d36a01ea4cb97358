"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from seewhy.runtime.mapping import using_scheduler
from seewhy.runtime.pretrained import using_weights
from seewhy.runtime.threads import limit_threads

#: A path that the library checks, so that its errors read the same from Python and from the shell.
PATH = click.Path(path_type=Path, readable=False)


def _limit_threads(context: click.Context, _option: click.Parameter, count: int | None) -> None:
    limit_threads(count)
    context.call_on_close(lambda: limit_threads(None))


threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    callback=_limit_threads,
    expose_value=False,
    help="Threads to use.  [default: all cores]",
)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Seed of every random choice."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    callback=lambda context, _, address: context.with_resource(using_scheduler(address)),
    expose_value=False,
    help="Run on this Dask scheduler's workers.",
)
weights = click.option(
    "--weights",
    type=PATH,
    metavar="DIR",
    callback=lambda context, _, folder: context.with_resource(using_weights(folder)),
    expose_value=False,
    help="A folder with DINOv2's model.safetensors and, for an open vocabulary, SigLIP 2's files in siglip2/,"
    " to work offline.  [env vars: SEEWHY_DINOV2, SEEWHY_SIGLIP2]",
)
classes = click.option(
    "--class", "classes", multiple=True, metavar="NAME", help="A class that counts as people."
)
no_browser = click.option("--no-browser", is_flag=True, help="Only print the page's address.")


def port(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    ports = click.IntRange(0, 65535)
    return click.option(
        "--port", type=ports, metavar="N", default=default, help="The port; 0 takes any free one."
    )
