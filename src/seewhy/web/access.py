"""Access control of the local pages: a token or a password, and no requests from other sites."""

import hmac
import os
import secrets
import time
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from flask import Flask, Response, abort, g, request
from platformdirs import user_data_path
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import SecurityError

# How long a browser keeps the token.
_COOKIE_SECONDS = 365 * 24 * 3600
# The delay after a wrong password, against guessing.
_WRONG_PASSWORD_SECONDS = 1
# Sent with every response.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def user_token() -> str:
    """Return `SEEWHY_TOKEN`, or else a token that is kept on disk, so that bookmarks outlast a restart."""
    given = os.environ.get("SEEWHY_TOKEN")
    if given:
        return given
    token = secrets.token_hex(24)
    with suppress(OSError):  # without a home to keep it in, it lasts for this run
        path = user_data_path("seewhy", appauthor=False, ensure_exists=True) / "token"
        path.touch(mode=0o600)
        kept = path.read_text().strip()
        if kept:
            return kept
        path.write_text(token)
    return token


class Guard:
    """Admits only the requests that carry the token, or the password if one is given.

    The token comes as `?token=`, as `Authorization: token ...`, or in the cookie that `?token=` sets.
    A `password` is asked for by Basic authentication, and the page may then be reached by any host name.
    """

    def __init__(self, token: str, password: str = "") -> None:
        self._token = token
        self._password = password
        self._one_time_tokens: set[str] = set()

    def protect(self, app: Flask) -> None:
        """Check every request of `app`, and add the security headers to its responses."""
        # A page of another site whose name was made to resolve to this machine fails the check of Host.
        app.config["TRUSTED_HOSTS"] = None if self._password else _trusted_hosts()
        app.register_error_handler(SecurityError, _untrusted_host_response)
        app.before_request(_check_origin)
        app.before_request(self._check_password if self._password else self._check_token)
        app.after_request(self._add_headers)

    def query(self, *, once: bool = False) -> str:
        """Return the `?token=...` to append to the page's address, or "" if there is a password.

        With `once` it works a single time, for a browser's command line, which other users can read.
        """
        if self._password:
            return ""
        token = self._token
        if once:
            token = secrets.token_hex(24)
            self._one_time_tokens.add(token)
        return "?" + urlencode({"token": token})

    def _check_token(self) -> None:
        in_address = request.args.get("token", "")
        g.sets_cookie = in_address in self._one_time_tokens or self._is_token(in_address)
        self._one_time_tokens.discard(in_address)
        in_header = request.headers.get("Authorization", "").partition(" ")[2]
        in_cookie = request.cookies.get(_cookie_name(), "")
        if not (g.sets_cookie or self._is_token(in_header) or self._is_token(in_cookie)):
            abort(403, "This page needs its token. Open the address that `serve` printed.")

    def _check_password(self) -> None:
        given = request.authorization.password if request.authorization else None
        if given:
            if _is_same(given, self._password):
                return
            time.sleep(_WRONG_PASSWORD_SECONDS)
        challenge = WWWAuthenticate("basic", {"realm": "seewhy", "charset": "UTF-8"})
        abort(401, "This page needs its password. Any user name will do.", www_authenticate=challenge)

    def _is_token(self, text: str) -> bool:
        return _is_same(text, self._token)

    def _add_headers(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        if g.get("sets_cookie"):
            # With no path, a browser keeps the cookie for the page's own folder, which only it knows. So the
            # other applications behind the same proxy do not get the token.
            path = None if request.path == "/" else "/"
            response.set_cookie(
                _cookie_name(), self._token, _COOKIE_SECONDS, path=path, httponly=True, samesite="Lax"
            )
        return response


def _is_same(text: str, secret: str) -> bool:
    """Compare in a time that tells nothing of the secret."""
    return hmac.compare_digest(text.encode(errors="replace"), secret.encode(errors="replace"))


def _cookie_name() -> str:
    """Return a name that holds the port, since a browser shares its cookies among the ports of a host."""
    return f"seewhy-{request.host.partition(':')[2]}"


def _trusted_hosts() -> list[str]:
    """Return this machine's own names, and those in `SEEWHY_HOSTS`, which a proxy may pass on as Host."""
    return ["localhost", "127.0.0.1", *os.environ.get("SEEWHY_HOSTS", "").lower().replace(",", " ").split()]


def _untrusted_host_response(error: SecurityError) -> tuple[dict[str, str], int]:
    advice = "If it is your proxy's name, put it in the variable SEEWHY_HOSTS."
    return {"error": f"{error.description} {advice}"}, 400


def _check_origin() -> None:
    """Refuse what another site asks for, except that it may link to the page."""
    host = request.host  # reading it refuses a host that is not trusted
    is_foreign = request.origin is not None and not _is_from_the_page(request.origin, host)
    is_embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.path != "/"
    if is_foreign or is_embedded:
        abort(403, "only the page itself may ask")


def _is_from_the_page(origin: str, host: str) -> bool:
    """Return whether a request that names an `origin` counts as the page's own.

    A proxy replaces Host, so the two may differ. Over HTTPS the browser then says whose request it is. Over
    HTTP, the page adds a header, for which another site would need our leave by CORS, and never gets it.
    The page's modules are loaded without that header, but they hold nothing private and change nothing.
    """
    return (
        urlsplit(origin).netloc == host
        or request.headers.get("Sec-Fetch-Site") == "same-origin"
        or request.headers.get("X-Requested-With") == "seewhy"
        or request.endpoint == "static"
    )
