"""Opening each kind of live source: a URL, an HLS playlist, a camera of each platform, or a pipe."""

import io
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace

import av
from av.container import InputContainer

from seewhy.media.decoding import open_container
from seewhy.media.hls import PIPE_IT_IN, Playlist
from seewhy.media.sources import TLS_PORTS, LiveSource
from seewhy.runtime.errors import BadFile
from seewhy.runtime.urls import ANY, Url

#: FFmpeg's options for every live source. It probes the stream for half a second at most.
_OPTIONS = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000"}
#: AVFoundation takes only a rate that the camera offers, which FFmpeg's default of 29.97 seldom is.
_MAC_RATES = ("30", "25", "29.97", "24", "20", "15", "60", "10", "5")
#: FFmpeg must not open a playlist by itself, since it would not check the certificates of the segments.
_ALL_BUT_HLS = {"format_whitelist": ",".join(sorted(av.formats_available - {"hls"}))}
#: A playlist may be silent for this many times as long as other streams, since a segment may last 10 s.
_PLAYLIST_TIMEOUT_FACTOR = 3
#: This many bytes of a pipe are read first, to see whether it holds an MP4 with its index at the end.
_HEAD_BYTES = 4096
_INDEX_AT_END = re.compile(rb"....ftyp((?!moov).)*mdat", re.DOTALL)


@dataclass(frozen=True)
class OpenSource:
    """A live source that FFmpeg has opened."""

    container: InputContainer
    timeout: float  #: the seconds of silence after which it is given up
    is_recording: bool  #: whether it has an end, so that no frame need be dropped to keep up with it
    playlist: Playlist | None = None


@contextmanager
def open_source(source: LiveSource, timeout: float) -> Iterator[OpenSource]:
    """Open a live source of any kind, waiting at most `timeout` seconds for each answer."""
    with ExitStack() as stack:
        playlist = None
        if source.is_pipe:
            container = open_container(stack.enter_context(_piped(source.address)), _OPTIONS)
        elif source.url is None:
            container = _open_camera(source, timeout)
        else:
            try:
                container = _open_url(source.url, timeout)
            except av.error.ArgumentError:  # the format is not on the whitelist, so it is HLS
                if source.url.scheme not in ("http", "https"):
                    raise
                playlist = Playlist(source.url, timeout)
                timeout = _PLAYLIST_TIMEOUT_FACTOR * timeout
                container = _open_playlist(playlist, timeout)
        stack.enter_context(container)
        if playlist:
            is_recording = playlist.is_recording
        else:
            has_length = bool(container.duration) or (container.size or 0) > 0
            is_recording = source.driver is None and has_length
        yield OpenSource(container, timeout, is_recording, playlist)


def _open_url(url: Url, timeout: float) -> InputContainer:
    # Left alone, PyAV 18 trusts anyone, and 19 a file that only some systems have.
    certificates = url.certificates()
    trust = {"tls_verify": "1", "ca_file": certificates} if certificates else {"tls_verify": "0"}
    if sys.platform == "win32" and url.scheme in TLS_PORTS and url.trust not in (None, ANY):
        cause = "on Windows, FFmpeg cannot be given a file of certificates"
        raise BadFile(url.name, f"{cause}; add them to Windows' trusted authorities, and omit #trust=")
    try:
        return open_container(url.address(), _OPTIONS | _ALL_BUT_HLS | trust, timeout=timeout)
    except av.error.ProtocolNotFoundError:
        raise BadFile(url.name, f"this build of PyAV has no {url.scheme}; {PIPE_IT_IN}") from None
    except OSError as error:
        if url.scheme in TLS_PORTS and type(error) is av.error.OSError:
            _check_certificate(url, timeout)
        raise


def _check_certificate(url: Url, timeout: float) -> None:
    """Repeat the TLS handshake, to raise the reason for a refusal. FFmpeg says only "Input/output error"."""
    host = url.host.strip("[]")
    port = url.port or TLS_PORTS[url.scheme]
    with socket.create_connection((host, port), timeout) as connection:
        url.tls().wrap_socket(connection, server_hostname=host).close()


def _open_playlist(playlist: Playlist, timeout: float) -> InputContainer:
    options = _OPTIONS | {"http_persistent": "0", "http_multiple": "0"}
    try:
        return open_container(playlist.first(), options, "hls", timeout=timeout, io_open=playlist.fetch)
    except av.FFmpegError as error:
        raise playlist.fault or error from None


def _open_camera(source: LiveSource, timeout: float) -> InputContainer:
    address = _directshow_address(source) if source.driver == "dshow" else source.address
    options = _OPTIONS
    if source.driver == "avfoundation":
        for rate in _MAC_RATES[:-1]:
            with suppress(OSError):
                return open_container(address, _OPTIONS | {"framerate": rate}, source.driver, timeout=timeout)
        options = _OPTIONS | {"framerate": _MAC_RATES[-1]}  # the failure of this last try is reported
    return open_container(address, options, source.driver, timeout=timeout)


def _directshow_address(source: LiveSource) -> str:
    """Return a camera's address with its name in place of its number, since DirectShow knows only names."""
    number = source.address.removeprefix("video=")
    if not number.isdecimal():
        return source.address
    cameras = [each for each in av.enumerate_input_devices("dshow") if "video" in each.media_types]
    if int(number) >= len(cameras):
        present = ", ".join(f"{index} is {each.description}" for index, each in enumerate(cameras))
        raise BadFile(source.name, f"no such camera; {present or 'DirectShow lists none'}")
    return f"video={cameras[int(number)].name}"


@contextmanager
def _piped(address: str) -> Iterator[object]:
    """Yield a pipe as a file object. An MP4 whose index follows its frames goes to a temporary file first."""
    with io.FileIO(0, closefd=False) if address == "-" else io.FileIO(address) as pipe:
        if pipe.seekable():
            yield pipe
            return
        head = io.BytesIO(pipe.read(_HEAD_BYTES))
        if not _INDEX_AT_END.match(head.getvalue()):
            yield SimpleNamespace(read=lambda size: head.read(size) or pipe.read(size))
            return
        with tempfile.TemporaryFile() as saved:
            saved.write(head.getvalue())
            shutil.copyfileobj(pipe, saved)
            saved.seek(0)
            yield saved
