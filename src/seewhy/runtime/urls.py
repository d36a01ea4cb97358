"""URLs of cameras and receivers: a name that is safe to show, and whom to trust over TLS."""

import hashlib
import os
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

import certifi

from seewhy.runtime.errors import SeewhyError

ANY = "any"

_SCHEME = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
_VARIABLE = re.compile(r"env:(\w+)", re.ASCII)
_HOST = re.compile(
    r"(?P<host>\[[0-9a-f:.]+(%[\w%]+)?\]|[\w.-]*)(:(?P<port>\d{1,5}))?(?=[/?#;]|\Z)", re.IGNORECASE
)
_TRUST = re.compile(r"#trust=(.+)\Z")
_PLAIN = re.compile(r"[\w.~ -]*")
_RANDOM = re.compile(
    r"[^\W_]{16}|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}|([a-z\d]{4,}[-_]){3}[a-z\d]{4}", re.IGNORECASE
)
_BEFORE_SECRET = re.compile(
    r"(?<![a-z])(admin|root|user(name)?|login|pass(word|wd)?|pwd?|(api|stream)?key|token|auth|secret)(?![a-z])",
    re.IGNORECASE,
)
_SECRET_PARAMETER = re.compile(
    r"(pass(word|wd|phrase)?|pwd?|token|auth|secret)=[^&;/?]*?(?=[&;/?]|_\w+=|\Z)", re.I
)
_DIGEST_ROUNDS = 100_000  # so that a secret is slow to guess from its digest


@dataclass(frozen=True)
class Url:
    """A URL as people type it: a password may hold any character, with or without percent signs."""

    scheme: str
    host: str
    port: int | None
    name: str  #: safe to print, and to put in outputs and file names
    rest: str = field(repr=False)  #: the path and the query
    login: str = field(repr=False)  #: `user:password`, percent-encoded
    trust: str | None = None  #: from `#trust=` at the end: a file of certificates, or `ANY`

    @classmethod
    def parse(cls, text: str) -> "Url | None":
        """None if `text` does not begin as a URL does. `env:NAME` stands for the URL in that variable."""
        if variable := _VARIABLE.fullmatch(text):
            text = os.environ.get(variable[1], "").strip()
            if not _SCHEME.match(text):
                cause = "does not hold a URL" if text else "is not set"
                raise SeewhyError(
                    f"{variable[0]}: the variable {cause}; set it to scheme://user:password@host/path"
                )
        if not (begun := _SCHEME.match(text)):
            return None
        scheme = begun[1].lower()
        body = text[begun.end() :]
        if trust := _TRUST.search(body):
            body = body[: trust.start()]
        hosts = _possible_hosts(body)
        if not hosts:
            raise SeewhyError(
                f"{scheme}://…: has no valid host and port; write {scheme}://user:password@host:port/path"
            )
        host = hosts[0]
        rest = body[host.end() :]
        # Where there are two readings, what one takes for the host is part of the other's secret.
        is_clear = len(hosts) == 1 or ":" not in body[: hosts[-1].start()]
        shown = host[0] + _plain_path(rest, scheme) if is_clear else "…"
        login = quote(body[: max(host.start() - 1, 0)], safe=":%", errors="surrogateescape")
        port = int(host["port"]) if host["port"] else None
        return cls(scheme, host["host"], port, f"{begun[0]}{shown}", rest, login, trust and trust[1])

    @property
    def origin(self) -> str:
        """`name` without its path."""
        return "/".join(self.name.split("/")[:3])

    @property
    def identity(self) -> str:
        """`name`, with a digest of what it leaves out, such as a recorder's channel, but no password."""
        address = _SECRET_PARAMETER.sub("", self.address(with_login=False).partition("://")[2])
        if address.rstrip("/?&;") == self.name.partition("://")[2].rstrip("/"):
            return self.name
        digest = hashlib.pbkdf2_hmac("sha256", ascii(address).encode(), b"seewhy", _DIGEST_ROUNDS, 4)
        return f"{self.name} {digest.hex()}"

    @property
    def credentials(self) -> tuple[str, str]:
        user, _, password = self.login.partition(":")
        return unquote(user), unquote(password)

    def address(self, with_login: bool = True) -> str:
        """The URL as programs want it."""
        login = f"{self.login}@" if self.login and with_login else ""
        return f"{self.scheme}://{login}{self.host}{'' if self.port is None else f':{self.port}'}{self.rest}"

    def certificates(self) -> str | None:
        """The file of the certificates to trust, or None if any will do."""
        if self.trust is None:
            return ssl.get_default_verify_paths().cafile or certifi.where()
        if self.trust != ANY and not Path(self.trust).expanduser().is_file():
            raise SeewhyError(
                f"{self.name}: #trust= names no file; give a PEM file of certificates, or `{ANY}`"
            )
        return None if self.trust == ANY else str(Path(self.trust).expanduser())

    def tls(self) -> ssl.SSLContext:
        certificates = self.certificates()
        try:
            context = ssl.create_default_context(cafile=certificates)
        except OSError as error:
            raise SeewhyError(f"{certificates}: holds no certificates; give a PEM file") from error
        if certificates is None:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self.trust is None:
            context.load_default_certs()
        return context


def distrust(error: ssl.SSLCertVerificationError) -> str:
    """Why a certificate was refused, and the ways out."""
    cause = error.verify_message.rstrip(".")
    return f"its certificate is not trusted: {cause}; end the URL in #trust=FILE.pem, or in #trust={ANY}"


def hide_secrets(message: str, arguments: Iterable[str]) -> str:
    """A message about a command line, with each URL in that line replaced by its scheme and host.

    A URL gets into messages where it was taken for a file, or given to an option that does not exist.
    """
    for argument in sorted(arguments, key=len, reverse=True):
        if begun := _SCHEME.search(argument):
            text = argument[begun.start() :]
            prefix = ""
        elif re.match(r"[^/\\]{2,}:.*@", argument):  # user:password@host
            text = argument
            prefix = "url://"
        else:
            continue
        try:
            url = Url.parse(prefix + text)
        except SeewhyError:
            url = None
        name = url.origin.removeprefix(prefix) if url else "the URL"
        for spelling in (text, repr(text)[1:-1], str(Path(text))):
            message = message.replace(spelling, name)
    return message


def _possible_hosts(body: str) -> list[re.Match[str]]:
    """The host follows an @, or nothing. Any later @ must lie in the value of a parameter."""
    starts = [0, *(at.end() for at in re.finditer("@", body))]
    hosts = (_HOST.match(body, start) for start in starts)
    return [
        host
        for host in hosts
        if host and int(host["port"] or 0) < 1 << 16 and not re.match("[^=]*@", body[host.end() :])
    ]


def _plain_path(rest: str, scheme: str) -> str:
    """The path, up to a part that may hold a secret: a parameter, a random key, or a word like `user`."""
    kept = []
    parts = re.split("[?#;]", rest)[0].split("/")
    for part in parts[:2] if scheme.startswith("rtmp") else parts:  # RTMP's second part is the stream key
        if not _PLAIN.fullmatch(part) or _RANDOM.search(part) or _BEFORE_SECRET.search(part):
            break
        kept.append(part)
    return "/".join(kept)
