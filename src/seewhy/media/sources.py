"""Parsing the name of a live source: a URL, a camera of each platform, or a pipe."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.urls import Url

#: The default port of each scheme that uses TLS.
TLS_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}
_SCHEMES = ("rtsp", "rtmp", "http", *TLS_PORTS, "tcp", "udp", "rtp", "srt")
_CAMERA = re.compile(r"camera:(?P<name>.+)|(?P<number>\d{1,2})|(?P<path>/dev/(?:video\d+|v4l/.+))")


@dataclass(frozen=True)
class LiveSource:
    """Where live video comes from. `name` is safe to print: it lacks any part of a URL that may be secret."""

    name: str
    address: str = field(repr=False)  #: what FFmpeg opens, with any password
    driver: str | None = None  #: FFmpeg's input device, for a local camera
    is_pipe: bool = False
    url: Url | None = None

    @property
    def identity(self) -> str:
        """A name that is safe to print and, unlike `name`, differs between two cameras of one recorder."""
        return self.url.identity if self.url else self.name


def live_source(text: str) -> LiveSource | None:
    """Return the live source that a command-line argument names, or None if it names none."""
    if text == "-":
        return LiveSource("stdin", "-", is_pipe=True)
    url = Url.parse(text)
    if url:
        if url.scheme not in _SCHEMES:
            raise SeewhyError(f"{url.name}: is no kind of stream that is read; use {', '.join(_SCHEMES)}")
        if url.scheme in TLS_PORTS:
            url.tls()  # a mistake in #trust= is named at once
        return LiveSource(url.name, url.address(), url=url)
    path = Path(text)
    if path.is_fifo():
        return LiveSource(path.name, text, is_pipe=True)
    camera = _CAMERA.fullmatch(text)
    if camera and not (path.is_file() or path.is_dir()):
        return _local_camera(camera["name"] or camera["number"] or camera["path"])
    return None


def _local_camera(device: str) -> LiveSource:
    """Return a camera of this computer, given its number, its name or its device file."""
    name = f"camera:{device}"
    if sys.platform == "darwin":
        return LiveSource(name, device, "avfoundation")
    if sys.platform == "win32":
        return LiveSource(name, f"video={device}", "dshow")
    return LiveSource(name, f"/dev/video{device}" if device.isdigit() else device, "v4l2")
