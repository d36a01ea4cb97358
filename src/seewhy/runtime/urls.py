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

#: `#trust=any` at the end of a URL accepts any certificate.
ANY = "any"

_SCHEME = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
_VARIABLE = re.compile(r"env:(\w+)", re.ASCII)
_HOST = re.compile(
    r"(?P<host>\[[0-9a-f:.]+(%[\w%]+)?\]|[\w.-]*)(:(?P<port>\d{1,5}))?(?=[/?#;]|\Z)", re.IGNORECASE
)
_TRUST = re.compile(r"#trust=(.+)\Z")
# Any word in a path may be a secret, so only these are shown. Cameras' makers and owners all use them.
_COMMON_WORDS = (
    "amp axis bin cam camera cgi ch channel channels h264 h265 hd hevc high hls index live low m3u8 main "
    "media mjpeg mjpg mp4 onvif playlist preview profile realmonitor sd sdp stream streaming sub ts unicast "
    "video back door driveway entrance front garage garden gate shop yard"
)
_WORDS = f"(?:{'|'.join(_COMMON_WORDS.split())}|[._-])*"
# A part of a path that holds only those words, and at most one number, such as a channel's.
_COMMON_SEGMENT = re.compile(rf"{_WORDS}(?:\d{{1,3}}{_WORDS})?", re.IGNORECASE)
# A password or token with its value, in a query or in the `_`-separated path of some recorders.
_SECRET_PARAMETER = re.compile(
    r"(pass(word|wd|phrase)?|pwd?|token|auth|secret)=[^&;/?]*?(?=[&;/?]|_\w+=|\Z)", re.I
)
# A user and a password before a host, with no scheme.
_BARE_LOGIN = re.compile(r"[^/\\]{2,}:.*@")
# Rounds of PBKDF2, so that a secret is slow to guess from its digest.
_DIGEST_ROUNDS = 100_000
_DIGEST_BYTES = 4
_MAX_PORT = 65535


@dataclass(frozen=True)
class Url:
    """A URL as people type it: a password may hold any character, with or without percent signs."""

    scheme: str
    host: str
    port: int | None
    name: str  #: the URL without anything that may be secret, for messages, outputs and file names
    rest: str = field(repr=False)  #: the path and the query
    login: str = field(repr=False)  #: `user:password`, percent-encoded
    trust: str | None = None  #: from `#trust=` at the end: a file of certificates, or `ANY`

    @classmethod
    def parse(cls, text: str) -> "Url | None":
        """Return the URL in `text`, or None if it has no scheme. `env:NAME` stands for that variable."""
        text = _expand_variable(text)
        prefix = _SCHEME.match(text)
        if prefix is None:
            return None
        scheme = prefix[1].lower()
        body = text[prefix.end() :]
        trust = _TRUST.search(body)
        if trust:
            body = body[: trust.start()]

        hosts = _possible_hosts(body)
        if not hosts:
            raise SeewhyError(
                f"{scheme}://…: has no valid host and port; write {scheme}://user:password@host:port/path"
            )
        host = hosts[0]
        rest = body[host.end() :]
        # With several candidates, the first may really be part of a password, so it must not be shown.
        is_ambiguous = len(hosts) > 1 and ":" in body[: hosts[-1].start()]
        shown = "…" if is_ambiguous else host[0] + _path_without_secrets(rest, scheme)
        login = body[: host.start()].removesuffix("@")
        return cls(
            scheme=scheme,
            host=host["host"],
            port=int(host["port"]) if host["port"] else None,
            name=prefix[0] + shown,
            rest=rest,
            login=quote(login, safe=":%", errors="surrogateescape"),
            trust=trust[1] if trust else None,
        )

    @property
    def origin(self) -> str:
        """The scheme, host and port, as `name` shows them."""
        return "/".join(self.name.split("/")[:3])

    @property
    def identity(self) -> str:
        """A name that is safe to show, and that differs between two cameras of one recorder.

        It is `name` with a digest of what that leaves out, such as a channel. No password goes into it.
        """
        address = _SECRET_PARAMETER.sub("", self.address(with_login=False).partition("://")[2])
        if address.rstrip("/?&;") == self.name.partition("://")[2].rstrip("/"):
            return self.name
        digest = hashlib.pbkdf2_hmac(
            "sha256", ascii(address).encode(), b"seewhy", _DIGEST_ROUNDS, _DIGEST_BYTES
        )
        return f"{self.name} {digest.hex()}"

    @property
    def credentials(self) -> tuple[str, str]:
        """The user and the password, without percent-encoding."""
        user, _, password = self.login.partition(":")
        return unquote(user), unquote(password)

    def address(self, with_login: bool = True) -> str:
        """Return the URL as other programs take it: with its login percent-encoded, and no `#trust=`."""
        login = f"{self.login}@" if self.login and with_login else ""
        port = "" if self.port is None else f":{self.port}"
        return f"{self.scheme}://{login}{self.host}{port}{self.rest}"

    def certificates(self) -> str | None:
        """Return the file of the certificates to trust, or None if any will do."""
        if self.trust is None:
            return ssl.get_default_verify_paths().cafile or certifi.where()
        if self.trust == ANY:
            return None
        file = Path(self.trust).expanduser()
        if not file.is_file():
            raise SeewhyError(
                f"{self.name}: #trust= names no file; give a PEM file of certificates, or `{ANY}`"
            )
        return str(file)

    def tls(self) -> ssl.SSLContext:
        """Return a TLS context that trusts what `#trust=` names, or else what the system trusts."""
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


def untrusted_certificate_message(error: ssl.SSLCertVerificationError) -> str:
    """Return a message that says why a certificate was refused, and how to admit it."""
    cause = error.verify_message.rstrip(".")
    return f"its certificate is not trusted: {cause}; end the URL in #trust=FILE.pem, or in #trust={ANY}"


def hide_secrets(message: str, arguments: Iterable[str]) -> str:
    """Return `message` with each URL among the command line's `arguments` replaced by its scheme and host.

    A URL gets into messages where it was taken for a file, or given to an option that does not exist.
    """
    for argument in sorted(arguments, key=len, reverse=True):
        scheme = _SCHEME.search(argument)
        if scheme:
            text = argument[scheme.start() :]
            prefix = ""
        elif _BARE_LOGIN.match(argument):
            text = argument
            prefix = "url://"  # a scheme for parsing alone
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


def _expand_variable(text: str) -> str:
    """Return the URL in the variable that `env:NAME` names. Any other text is returned as it is."""
    variable = _VARIABLE.fullmatch(text)
    if variable is None:
        return text
    value = os.environ.get(variable[1], "").strip()
    if not _SCHEME.match(value):
        cause = "does not hold a URL" if value else "is not set"
        raise SeewhyError(f"{text}: the variable {cause}; set it to scheme://user:password@host/path")
    return value


def _possible_hosts(body: str) -> list[re.Match[str]]:
    """Return each place where the host and port could be, in the part of a URL after `://`.

    A password may hold @ and /, so there can be several. The host is at the start or follows an @, and any
    later @ must lie in the value of a parameter.
    """
    starts = [0, *(at.end() for at in re.finditer("@", body))]
    hosts = []
    for start in starts:
        host = _HOST.match(body, start)
        if host is None or int(host["port"] or 0) > _MAX_PORT:
            continue
        before_any_value = body[host.end() :].partition("=")[0]
        if "@" not in before_any_value:
            hosts.append(host)
    return hosts


def _path_without_secrets(rest: str, scheme: str) -> str:
    """Return the path up to the first part that may hold a secret, which is any but the commonest."""
    kept = []
    parts = re.split("[?#;]", rest)[0].split("/")
    if scheme.startswith("rtmp"):
        parts = parts[:2]  # the path is /APPLICATION/STREAM_KEY
    for part in parts:
        if not _COMMON_SEGMENT.fullmatch(part):
            break
        kept.append(part)
    return "/".join(kept)
