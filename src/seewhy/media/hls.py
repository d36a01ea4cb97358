"""Fetching the parts of an HLS stream for FFmpeg, which would not check the certificates of its segments."""

import http.client
import io
import re
import urllib.request
from collections.abc import Mapping
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin

from seewhy.runtime.errors import BadFile
from seewhy.runtime.urls import Url

#: The advice for a stream that FFmpeg's own program can read and seewhy cannot.
PIPE_IT_IN = "pipe it in: ffmpeg -i URL -c copy -f mpegts - | seewhy ... -"
#: The largest playlist or segment that is fetched.
_MAX_PART_BYTES = 256 << 20
#: A segment that a playlist marks as a gap, which must not be asked for. FFmpeg does not know the tag.
_GAP = re.compile(r"^#EXT-X-GAP\s+(?:#.*\s+)*(\S+)", re.MULTILINE)


class Playlist:
    """An HTTP client for one HLS stream, with the login and the trusted certificates of its URL.

    FFmpeg calls `fetch`, and an exception cannot pass through it. So the first failure is kept as `fault`.
    """

    def __init__(self, url: Url, timeout: float) -> None:
        self.fault: Exception | None = None
        self.is_recording = False  #: whether the playlist has ended, so that nothing will be added
        self._url = url
        self._timeout = timeout
        self._gaps: dict[str, set[str]] = {}  # the addresses of the gaps, by the address of their playlist
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if url.login:
            server = url.address(with_login=False).removesuffix(url.rest)
            passwords.add_password(None, server, *url.credentials)
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=url.tls()),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPBasicAuthHandler(passwords),
            urllib.request.HTTPDigestAuthHandler(passwords),
        )

    def first(self) -> io.BytesIO:
        """Download the playlist that the URL names."""
        return self._get(self._url.address(with_login=False), {})

    def fetch(self, address: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
        """Download a playlist or a segment for FFmpeg. A gap is empty, and so is all after a failure."""
        if self.fault or any(address in gaps for gaps in self._gaps.values()):
            return io.BytesIO()
        try:
            return self._get(address, options)
        except (OSError, ValueError, http.client.HTTPException) as error:
            self.fault = error
            return io.BytesIO()

    def _get(self, address: str, options: Mapping[str, str]) -> io.BytesIO:
        if not address.lower().startswith(("http://", "https://")):
            raise BadFile(self._url.name, f"its segments are encrypted or not on the web; {PIPE_IT_IN}")
        request = urllib.request.Request(address, headers={"User-Agent": "seewhy"})
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        try:
            with self._opener.open(request, timeout=self._timeout) as answer:
                data = answer.read(_MAX_PART_BYTES)
                final_url = answer.url
        except HTTPError as error:
            error.close()
            raise BadFile(self._url.name, f"Server returned {error.code}") from None
        except OSError as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):  # one request has less time than the stream as a whole
                raise BadFile(self._url.name, f"a request got no answer for {self._timeout:g} s") from None
            raise cause if isinstance(cause, OSError) else error from None
        if len(data) == _MAX_PART_BYTES:
            raise BadFile(self._url.name, f"has a segment of over {_MAX_PART_BYTES >> 20} MB")
        if data.startswith(b"#EXTM3U"):
            text = data.decode(errors="replace")
            self._gaps[address] = {urljoin(final_url, gap) for gap in _GAP.findall(text)}
            if "#EXT-X-ENDLIST" in text:
                self.is_recording = True
        part = io.BytesIO(data)
        part.name = final_url  # the addresses in a playlist are relative to where a redirection led
        return part
