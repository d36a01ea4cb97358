"""`seewhy people serve`."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from platformdirs import user_data_path

from seewhy.cli import options
from seewhy.cli.people import index
from seewhy.cli.people import options as people
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.ingest.indexing import check_sources
from seewhy.logbook.ingest.sources import CameraSource
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.watching import Watch
from seewhy.media.sources import live_source
from seewhy.people.announcer import Destinations
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.locking import claim
from seewhy.runtime.stored_kinds import stored_kind
from seewhy.web.access import Guard, user_token
from seewhy.web.logbook_routes import create_app
from seewhy.web.serving import LOOPBACK, listen, serve


@click.command("serve")
@click.argument("sources", metavar="[NAME=]SOURCE...|LOGBOOK", nargs=-1, required=True)
@click.option(
    "--logbook",
    "path",
    type=options.PATH,
    metavar="FILE",
    help="Where the visits are kept.  [default: with your application data]",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    help="Listen here, not on loopback. It needs a password, in the variable SEEWHY_PASSWORD.",
)
@options.port(8766)
@options.no_browser
@people.mqtt
@people.webhook
@click.option("--only", metavar="QUERY", default="", help="Announce only these visits, as in 'NOT staff'.")
@people.keeping_a_logbook
@index.pattern
@index.timezone
@options.weights
@options.threads
def command(
    sources: tuple[str, ...],
    path: Path | None,
    host: str | None,
    port: int,
    no_browser: bool,
    mqtt: str | None,
    webhook: str | None,
    only: str,
    words: bool | None,
    keep: float | None,
    **run_options: Any,
) -> None:
    """Watch cameras and recorders' folders, and open a page of their counts and visits.

    A SOURCE is a stream URL, env:VARIABLE for a URL with a password, a camera, a video or a folder. A LOGBOOK
    alone is only shown. Ctrl-C ends it. The logbook keeps --class, --dwell, --looks, --pattern and
    --timezone for later runs.
    """
    password = os.environ.get("SEEWHY_PASSWORD", "") if host else ""
    if host and not password:
        raise SeewhyError(f"--host {host}: needs a password; put one in the variable SEEWHY_PASSWORD")
    logbooks = [each for each in sources if Path(each).is_file() and stored_kind(Path(each)) == "logbook"]
    if len(logbooks) > 1 or (logbooks and path):
        raise click.UsageError("Name one logbook.")
    watched = [CameraSource.parse(each) for each in sources if each not in logbooks]
    path = Path(logbooks[0]) if logbooks else path or _usual_logbook()
    setup = CameraSetup(RunOptions(**run_options))
    check_sources([each for each in watched if not live_source(each.address)], path)
    guard = Guard(user_token(), password)
    with ExitStack() as held:
        listener = held.enter_context(listen(port, host or LOOPBACK))
        if watched:
            held.enter_context(claim(path))
        logbook = held.enter_context(
            Logbook.prepared(path, words=True if only else words, keep=keep, timezone=setup.options.timezone)
        )
        watch = Watch(logbook, watched, setup, Destinations(webhook, mqtt), only)
        improver = Improver(watch)
        held.callback(watch.stop)
        held.callback(improver.stop)
        earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)  # it ends as Ctrl-C does
        held.callback(signal.signal, signal.SIGTERM, earlier_handler)
        watch.start()
        serve(create_app(watch, improver, guard), guard, listener, path, not no_browser)


def _usual_logbook() -> Path:
    return user_data_path("seewhy", appauthor=False, ensure_exists=True) / "people.logbook"
