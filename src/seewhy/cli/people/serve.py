"""`seewhy people serve`."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path

import click
from platformdirs import user_data_path

from seewhy.cli import options
from seewhy.cli.people import options as people
from seewhy.logbook.announcing import Announcing
from seewhy.logbook.database import seconds_of
from seewhy.logbook.improving import Improver
from seewhy.logbook.indexing import CameraSettings
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.recordings import Given
from seewhy.logbook.watching import Watch
from seewhy.people.detectors.loading import load_detector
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
    model: str,
    clock: str | None,
    words: bool,
    keep: float | None,
    threshold: float | None,
    min_height: float,
    rate: float | None,
) -> None:
    """Watch cameras and recorders' folders, and open a page of their counts and visits.

    A SOURCE is a stream URL, env:VARIABLE for a URL with a password, a camera, a video or a folder. A LOGBOOK
    alone is only shown. Ctrl-C ends it.
    """
    password = os.environ.get("SEEWHY_PASSWORD", "") if host else ""
    if host and not password:
        raise SeewhyError(f"--host {host}: needs a password; put one in the variable SEEWHY_PASSWORD")
    named = [each for each in sources if Path(each).is_file() and stored_kind(Path(each)) == "logbook"]
    if len(named) + bool(path) > 1:
        raise click.UsageError("Name one logbook.")
    given = [Given.parse(each).checked() for each in sources if each not in named]
    path = Path(named[0]) if named else path or _usual_logbook()
    detector = load_detector(model)
    guard = Guard(user_token(), password)
    with ExitStack() as held:
        listener = held.enter_context(listen(port, host or LOOPBACK))
        if given:
            held.enter_context(claim(path))
        logbook = held.enter_context(Logbook.prepared(path, words=words or bool(only), keep=keep))
        settings = CameraSettings(detector, threshold, min_height, rate, logbook.keep > 0)
        start = None if clock is None else seconds_of(clock, 0)
        watch = Watch(logbook, given, settings, Announcing(webhook, mqtt, only), start)
        held.callback(watch.stop)
        held.callback((improver := Improver(watch)).stop)
        held.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        watch.start()
        serve(create_app(watch, improver, guard), guard, listener, path, not no_browser)


def _usual_logbook() -> Path:
    return user_data_path("seewhy", appauthor=False, ensure_exists=True) / "people.logbook"
