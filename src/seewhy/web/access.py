"""Who may use a local page: its own site, in the hands of someone who has the token or password."""

import hmac
import os
import secrets
import time
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from flask import Flask, Response, abort, g, request
from platformdirs import user_data_path
from werkzeug.datastructures import WWWAuthenticate

_COOKIE_SECONDS = 365 * 24 * 3600
_WRONG_PASSWORD_SECONDS = 1  # of delay, against guessing
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def user_token() -> str:
    """`SEEWHY_TOKEN`, or else a token that is kept, so that open pages and bookmarks outlast a restart."""
    if token := os.environ.get("SEEWHY_TOKEN"):
        return token
    token = secrets.token_hex(24)
    with suppress(OSError):  # without a home to keep it in, it lasts for this run
        path = user_data_path("seewhy", appauthor=False, ensure_exists=True) / "token"
        path.touch(mode=0o600)
        if kept := path.read_text().strip():
            return kept
        path.write_text(token)
    return token


class Guard:
    """Takes the token as `?token=`, as `Authorization: token ...`, or from the cookie that the first sets.

    With a `password`, the page has any host name, and a browser asks for that in the token's place.
    """

    def __init__(self, token: str, password: str = "") -> None:
        self._token = token
        self._password = password
        self._tickets: set[str] = set()

    def protect(self, app: Flask) -> None:
        # A page of another site whose name was made to resolve to this machine fails the check of Host.
        app.config["TRUSTED_HOSTS"] = None if self._password else ["localhost", "127.0.0.1"]
        app.before_request(_check_origin)
        app.before_request(self._check_password if self._password else self._check_token)
        app.after_request(self._finish)

    def query(self, *, once: bool = False) -> str:
        """The end of an address that lets in. Other users can read a browser's command line, hence `once`."""
        if self._password:
            return ""
        token = self._token
        if once:
            self._tickets.add(token := secrets.token_hex(24))
        return "?" + urlencode({"token": token})

    def _check_token(self) -> None:
        in_address = request.args.get("token", "")
        g.sets_cookie = in_address in self._tickets or self._is_token(in_address)
        self._tickets.discard(in_address)
        in_header = request.headers.get("Authorization", "").partition(" ")[2]
        if not (g.sets_cookie or any(map(self._is_token, (in_header, request.cookies.get(_cookie(), ""))))):
            abort(403, "This page needs its token. Open the address that `serve` printed.")

    def _check_password(self) -> None:
        given = request.authorization and request.authorization.password
        if not (given and _is_same(given, self._password)):
            time.sleep(_WRONG_PASSWORD_SECONDS * bool(given))
            asking = WWWAuthenticate("basic", {"realm": "seewhy", "charset": "UTF-8"})
            abort(401, "This page needs its password. Any user name will do.", www_authenticate=asking)

    def _is_token(self, text: str) -> bool:
        return _is_same(text, self._token)

    def _finish(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        if g.get("sets_cookie"):
            response.set_cookie(_cookie(), self._token, _COOKIE_SECONDS, httponly=True, samesite="Lax")
        return response


def _is_same(text: str, secret: str) -> bool:
    return hmac.compare_digest(text.encode(errors="replace"), secret.encode(errors="replace"))


def _cookie() -> str:
    """A browser shares its cookies among the ports of a host, so each port has a name of its own."""
    return f"seewhy-{request.host.partition(':')[2]}"


def _check_origin() -> None:
    """Other sites may link to the page, and nothing more."""
    host = request.host  # which refuses one that is not trusted
    is_foreign = request.origin is not None and urlsplit(request.origin).netloc != host
    is_embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.path != "/"
    if is_foreign or is_embedded:
        abort(403, "only the page itself may ask")
