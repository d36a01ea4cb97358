"""Running a local page: what its application always has, and its server."""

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
_THREADS = 8
_MAX_REQUEST_BYTES = 20 << 20
# Windows' registry may give other types, and a browser then refuses the page's modules and styles.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def new_app(page: str, guard: Guard) -> Flask:
    """It gives the static file `page` at its root, and its refusals as JSON."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    guard.protect(app)
    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.register_error_handler(HTTPException, _refusal)
    app.get("/")(lambda: app.send_static_file(page))
    return app


def json_body() -> object:
    try:
        return request.get_json()
    except RecursionError:
        abort(400, "the request is nested too deeply")


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        place = f"--port {port}" if host == LOOPBACK else f"--host {host} --port {port}"
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise SeewhyError(f"{place}: {cause}; choose another, or 0 for any port") from error


def serve(app: Flask, guard: Guard, listener: socket.socket, what: object, open_browser: bool) -> None:
    """Print the page's address on standard output, and serve it until Ctrl-C."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page of thumbnails always queues
    server = create_server(
        app, sockets=[listener], threads=_THREADS, max_request_body_size=_MAX_REQUEST_BYTES
    )
    host, port, *_ = listener.getsockname()
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    print(address + guard.query(), flush=True)
    log.info("serving %s; Ctrl-C ends it", what)
    if open_browser and _has_desktop():
        webbrowser.open(address + guard.query(once=True))
    server.run()


def _refusal(error: HTTPException) -> tuple[dict[str, str | None], int, list[tuple[str, str]]]:
    headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    return {"error": error.description}, error.code or 500, headers


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in the terminal."""
    has_screen = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_screen) and sys.stdout.isatty()
