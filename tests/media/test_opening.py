"""Opening live sources: TLS with a server on loopback, and cameras with a stand-in for their drivers."""

import base64
import errno
import io
import socket
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import av
import pytest
from certificates import self_signed
from clips import number_of, write_video

from seewhy.media import opening
from seewhy.media.live import LiveVideo
from seewhy.media.sources import live_source
from seewhy.runtime.errors import SeewhyError

FILM = write_video(io.BytesIO(), 5, format="mpegts").getvalue()


def numbers(text):
    return [number_of(frame.pixels) for frame in LiveVideo(live_source(text), 0).frames()]


@contextmanager
def tls_server(context):
    """Its address, and the requests that it got. Each is answered with the film, after asking for a login."""

    def serve():
        while not stopped.is_set():
            with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                if request := connection.recv(4096):
                    requests.append(request)
                    granted = b"200 OK\r\nContent-Length: %d\r\n\r\n" % len(FILM) + FILM
                    refused = b'401 No\r\nWWW-Authenticate: Basic realm="a"\r\nConnection: close\r\n\r\n'
                    connection.sendall(b"HTTP/1.0 " + (granted if b"Authorization" in request else refused))

    requests = []
    stopped = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.1)
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", requests
        finally:
            stopped.set()


@pytest.mark.parametrize("scheme", ["https", "rtsps", "rtmps"])
def test_a_self_signed_certificate_is_refused_before_anything_is_sent(tmp_path, scheme):
    with tls_server(self_signed(tmp_path)[0]) as (address, requests):
        with pytest.raises(SeewhyError, match=r"certificate is not trusted: self.signed.*#trust="):
            numbers(f"{scheme}://me:secret@{address}/a/b")
        assert requests == []
        with suppress(SeewhyError):  # the server speaks HTTP only
            numbers(f"{scheme}://me:secret@{address}/a/b#trust=any")
        assert requests


def test_a_certificate_can_be_trusted_and_a_password_may_hold_anything(tmp_path, monkeypatch):
    context, certificate = self_signed(tmp_path)
    with tls_server(context) as (address, requests):
        assert numbers(f"https://me:a?b/c@d+e@{address}/#trust={certificate}") == [0, 1, 2, 3, 4]
        assert base64.b64encode(b"me:a?b/c@d+e") in requests[-1]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert numbers(f"https://me:a@{address}/") == [0, 1, 2, 3, 4]
        with pytest.raises(SeewhyError, match="#trust= names no file"):
            live_source(f"https://{address}/#trust=missing.pem")


def test_protocols_that_are_missing_are_named(monkeypatch):
    def without_srt(*_, **__):
        raise av.error.ProtocolNotFoundError(1, "Protocol not found")

    monkeypatch.setattr(av, "open", without_srt)
    with pytest.raises(SeewhyError, match=r"^srt://127.0.0.1:1: .*PyAV has no srt\); pipe it in"):
        numbers("srt://127.0.0.1:1?passphrase=secret")
    with pytest.raises(SeewhyError, match=r"^rstp://cam/1: is no kind of stream"):
        live_source("rstp://me:secret@cam/1")


class Hesitant:
    """A container that says "try again" before each packet."""

    def __init__(self):
        self._container = av.open(io.BytesIO(FILM))
        self._packets = self._container.demux()

    def __getattr__(self, name):
        return getattr(self._container, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._container.close()

    def demux(self):
        if (packet := next(self._packets, None)) is not None:
            yield packet
            raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


@pytest.fixture
def opened(monkeypatch):
    """What the camera's driver was asked for. Under AVFoundation, the camera runs at 15 frames a second."""
    calls = []

    def camera(address, options, driver, timeout):
        calls.append((address, driver, options.get("framerate")))
        if driver == "avfoundation" and options.get("framerate") != "15":
            raise av.error.OSError(errno.EIO, "Input/output error")
        return Hesitant()

    monkeypatch.setattr(opening, "open_container", camera)
    return calls


def test_a_macs_camera_is_asked_for_a_rate_that_it_has_and_waited_for(opened, monkeypatch):
    monkeypatch.setattr("seewhy.media.sources.sys", SimpleNamespace(platform="darwin"))
    assert numbers("0") == [0, 1, 2, 3, 4]
    assert (opened[0], opened[-1]) == (("0", "avfoundation", "30"), ("0", "avfoundation", "15"))


def test_on_windows_a_number_stands_for_a_cameras_name(opened, monkeypatch):
    monkeypatch.setattr("seewhy.media.sources.sys", SimpleNamespace(platform="win32"))
    devices = [
        av.DeviceInfo("@mic", "Mic", True, ["audio"]),
        av.DeviceInfo("@usb", "Webcam", False, ["video"]),
    ]
    monkeypatch.setattr(av, "enumerate_input_devices", {"dshow": devices}.get)
    assert numbers("0") == [0, 1, 2, 3, 4]
    assert opened == [("video=@usb", "dshow", None)]
    with pytest.raises(SeewhyError, match=r"no such camera\); 0 is Webcam"):
        numbers("1")
