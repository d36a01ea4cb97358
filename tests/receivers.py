"""Receivers of events that the tests start on loopback: an HTTP server, and a real mosquitto."""

import getpass
import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from programs import free_port, program


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def web_server(statuses=(), tls=None, port=0):
    """It answers with `statuses` and then with 200, while `.answering` is set. `.posts` has what came.

    `statuses` may be a function of the event. A status may come with headers: `(429, {"Retry-After": "1"})`.
    """
    state = SimpleNamespace(posts=[], taken=[], answering=threading.Event())
    listed = iter(() if callable(statuses) else statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            post = SimpleNamespace(path=self.path, headers=self.headers, event=event, at=time.time())
            state.posts.append(post)
            state.answering.wait()
            answer = statuses(event) if callable(statuses) else next(listed, 200)
            status, headers = answer if isinstance(answer, tuple) else (answer, {"Location": "/elsewhere"})
            if status == 200:
                state.taken.append(event)
            with suppress(OSError):
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()

        def log_message(self, *_):
            pass

    state.answering.set()
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        state.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield state
        finally:
            state.answering.set()
            server.shutdown()


class Mosquitto:
    """A broker for the user `me`, which runs while it is entered. `settings` are lines of its file."""

    def __init__(self, folder, password="secret", certificate=None, settings=()):
        self.port = free_port()
        self.url = f"{'mqtts' if certificate else 'mqtt'}://me:{password}@127.0.0.1:{self.port}"
        self._password = password
        self._certificate = certificate
        self._settings = folder / "mosquitto.conf"
        subprocess.run(
            [program("mosquitto_passwd"), "-c", "-b", folder / "users", "me", password], check=True
        )
        lines = [
            *settings,
            f"user {getpass.getuser()}",
            f"password_file {folder}/users",
            f"listener {self.port} 127.0.0.1",
        ]
        if certificate:
            lines += [f"certfile {certificate}", f"keyfile {certificate.with_name('key.pem')}"]
        self._settings.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._settings], stderr=subprocess.PIPE)
        assert any(b" running" in line for line in self._process.stderr), "mosquitto did not start"
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.communicate()

    @contextmanager
    def listening(self, session=""):
        """A client whose `.heard` lists every (topic, payload), the retained ones first.

        A broker with `persistence` keeps for a named `session` what it misses.
        """
        paho = pytest.importorskip("paho.mqtt.client")
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, session, clean_session=not session)
        ready = threading.Event()
        client.heard = []
        client.username_pw_set("me", self._password)
        if self._certificate:
            client.tls_set(str(self._certificate))
        client.on_message = lambda _client, _data, got: (
            ready.set() if got.topic == "ready" else client.heard.append((got.topic, got.payload))
        )
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=int(bool(session)))
        client.publish("ready")
        client.loop_start()
        try:
            assert ready.wait(30)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

    def retained(self):
        with self.listening() as client:
            return dict(client.heard)
