"""Options that the `words` commands share."""

import os
from pathlib import Path

import click

from seewhy.cli.options import PATH


def _use_weights(context: click.Context, _option: click.Parameter, folder: Path | None) -> None:
    if folder is not None:
        before = os.environ.get("SEEWHY_DINOV2", "")
        context.find_root().call_on_close(lambda: os.environ.update(SEEWHY_DINOV2=before))
        os.environ["SEEWHY_DINOV2"] = str(folder)


#: Where the weights lie is a fact about the machine, not about a model, so no model or command stores it.
weights = click.option(
    "--weights",
    type=PATH,
    metavar="DIR",
    callback=_use_weights,
    expose_value=False,
    help="A folder with DINOv2's model.safetensors, to work offline.  [env var: SEEWHY_DINOV2]",
)
