"""Options that several commands share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from seewhy.runtime.mapping import using_scheduler
from seewhy.runtime.pretrained import using_weights
from seewhy.runtime.threads import using_threads

#: A path that the library checks, so that its errors read the same from Python and from the shell.
PATH = click.Path(path_type=Path, readable=False)


def _binding(using: Callable[[Any], AbstractContextManager[None]]) -> Callable[..., None]:
    """Return an option's callback that stays within `using(value)` until the command ends."""

    def callback(context: click.Context, _option: click.Parameter, value: Any) -> None:
        # Click does not close the command's own context if a later option is refused, but it does the root's.
        context.find_root().with_resource(using(value))

    return callback


threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    callback=_binding(using_threads),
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
    callback=_binding(using_scheduler),
    expose_value=False,
    help="Run on this Dask scheduler's workers.",
)
weights = click.option(
    "--weights",
    type=PATH,
    metavar="DIR",
    callback=_binding(using_weights),
    expose_value=False,
    help="A folder with DINOv2's model.safetensors and, for an open vocabulary, SigLIP 2's files in siglip2/,"
    " to work offline.  [env vars: SEEWHY_DINOV2, SEEWHY_SIGLIP2]",
)
classes = click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME[=LABEL,LABEL]",
    help="A class, and the labels that are joined as it. May be repeated.  [default: person]",
)
no_browser = click.option("--no-browser", is_flag=True, help="Only print the page's address.")


def port(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return the option --port, with the default of one command."""
    ports = click.IntRange(0, 65535)
    return click.option(
        "--port", type=ports, metavar="N", default=default, help="The port; 0 takes any free one."
    )
