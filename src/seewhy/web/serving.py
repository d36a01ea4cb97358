"""What the local pages share: the base of their Flask applications, reading requests, and the server."""

import logging
import mimetypes
import os
import socket
import sys
import webbrowser

from flask import Flask, abort, request
from waitress import create_server
from werkzeug.exceptions import HTTPException

from seewhy.runtime.errors import SeewhyError, log
from seewhy.web.access import Guard

LOOPBACK = "127.0.0.1"
# Requests that are answered at the same time.
_THREADS = 8
# A larger request, such as an uploaded photo, is refused.
_MAX_REQUEST_BYTES = 20 << 20
# Windows' registry may give other types, and a browser then refuses the page's modules and styles.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def new_app(page: str, guard: Guard) -> Flask:
    """Return an application behind `guard` that serves the static file `page` at /, and errors as JSON."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    guard.protect(app)
    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.register_error_handler(HTTPException, _error_response)
    app.get("/")(lambda: app.send_static_file(page))
    return app


def json_body() -> object:
    """Return the JSON value in the body of the current request, or answer with status 400."""
    try:
        return request.get_json()
    except RecursionError:
        abort(400, "the request is nested too deeply")


def int_argument(name: str, default: int, most: int) -> int:
    """Return a parameter of the current request, clipped to between 0 and `most`, or else `default`."""
    return min(max(request.args.get(name, default, int), 0), most)


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    """Return a socket that listens at `host` and `port`. The port 0 stands for any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        place = f"--port {port}" if host == LOOPBACK else f"--host {host} --port {port}"
        cause = "there is no such address"  # the errors of looking up a name have negative numbers
        if error.errno and error.errno > 0:
            cause = os.strerror(error.errno)
        raise SeewhyError(f"{place}: {cause}; choose another, or 0 for any port") from error


def serve(app: Flask, guard: Guard, listener: socket.socket, what: object, open_browser: bool) -> None:
    """Print the page's address on standard output, and serve it until Ctrl-C. `what` names it in the log."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page of thumbnails always queues
    server = create_server(
        app, sockets=[listener], threads=_THREADS, max_request_body_size=_MAX_REQUEST_BYTES
    )
    host, port, *_ = listener.getsockname()
    if ":" in host:  # IPv6
        host = f"[{host}]"
    address = f"http://{host}:{port}/"
    print(address + guard.query(), flush=True)
    log.info("serving %s; Ctrl-C ends it", what)
    if open_browser and _has_desktop():
        webbrowser.open(address + guard.query(once=True))
    server.run()


def _error_response(error: HTTPException) -> tuple[dict[str, str | None], int, list[tuple[str, str]]]:
    """Return an HTTP error as JSON, with its status and headers."""
    headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    return {"error": error.description}, error.code or 500, headers


def _has_desktop() -> bool:
    """Return whether a user sits at a graphical desktop. Without one, Python would start a text browser."""
    has_screen = (
        sys.platform in ("darwin", "win32") or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    )
    return has_screen and sys.stdout.isatty()
