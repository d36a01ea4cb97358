"""`seewhy people cameras`."""

import json
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.cli.tables import print_table
from seewhy.logbook.logbook import Logbook
from seewhy.runtime.locking import claim

_COLUMNS = ("camera", "sources", "timezone", "classes", "dwell", "looks", "files")


@click.command("cameras")
@people.logbook
@click.option("--rename", nargs=2, metavar="CAMERA NAME", help="Give a camera another name.")
@click.option("--merge", nargs=2, metavar="CAMERA INTO", help="Make one camera of two. The second stays.")
@click.option(
    "--remove", metavar="CAMERA", help="Delete a camera with its visits, lines and zones. Its files stay."
)
@options.as_json
def command(
    path: Path,
    rename: tuple[str, str] | None,
    merge: tuple[str, str] | None,
    remove: str | None,
    as_json: bool,
) -> None:
    """List a logbook's cameras with their sources and settings, or rename, merge or remove one."""
    changes = [change for change in (rename, merge, remove) if change is not None]
    if len(changes) > 1:
        raise click.UsageError("Give one of --rename, --merge and --remove at a time.")
    with Logbook(path) as logbook:
        if changes:
            with claim(path):
                if rename is not None:
                    logbook.rename_camera(*rename)
                if merge is not None:
                    logbook.merge_cameras(*merge)
                if remove is not None:
                    logbook.remove_camera(remove)
        rows = [logbook.camera_settings(name) for name in logbook.cameras]
    if as_json:
        print(json.dumps(rows))
        return
    print_table(_COLUMNS, ([_cell(row[name]) for name in _COLUMNS] for row in rows), text_columns=4)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else str(value)
