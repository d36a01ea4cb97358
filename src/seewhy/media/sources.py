"""What names a live source: a URL, a camera of each platform, or a pipe."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.urls import Url

TLS_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}
_SCHEMES = ("rtsp", "rtmp", "http", *TLS_PORTS, "tcp", "udp", "rtp", "srt")
_CAMERA = re.compile(r"camera:(.+)|(\d{1,2})|(/dev/(?:video\d+|v4l/.+))")


@dataclass(frozen=True)
class LiveSource:
    """`name` is safe to print: it lacks whatever part of a URL may be a secret."""

    name: str
    address: str = field(repr=False)
    driver: str | None = None
    is_pipe: bool = False
    url: Url | None = None

    @property
    def identity(self) -> str:
        """As safe to print, and different for two cameras of one recorder."""
        return self.url.identity if self.url else self.name


def live_source(text: str) -> LiveSource | None:
    """The live source that a command-line argument names, if it names one."""
    if text == "-":
        return LiveSource("stdin", "-", is_pipe=True)
    if url := Url.parse(text):
        if url.scheme not in _SCHEMES:
            raise SeewhyError(f"{url.name}: is no kind of stream that is read; use {', '.join(_SCHEMES)}")
        if url.scheme in TLS_PORTS:
            url.tls()  # a mistake in #trust= is named at once
        return LiveSource(url.name, url.address(), url=url)
    if Path(text).is_fifo():
        return LiveSource(Path(text).name, text, is_pipe=True)
    if (camera := _CAMERA.fullmatch(text)) and not (Path(text).is_file() or Path(text).is_dir()):
        device = camera[1] or camera[2] or camera[3]
        driver, address = {"darwin": ("avfoundation", device), "win32": ("dshow", f"video={device}")}.get(
            sys.platform, ("v4l2", f"/dev/video{device}" if device.isdigit() else device)
        )
        return LiveSource(f"camera:{device}", address, driver)
    return None
