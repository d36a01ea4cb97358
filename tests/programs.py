"""Other people's programs that the tests start on loopback: finding one, and nginx as a reverse proxy."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

_NGINX_SETTINGS = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        {locations}
    }}
}}
"""


def program(*names):
    """The first of these programs that is installed. Without any, the test skips, except in CI."""
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    for name in names:
        path = shutil.which(name, path=folders)
        if path:
            return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until_listening(process, port):
    deadline = time.monotonic() + 60
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert process.poll() is None, f"{process.args[0]} did not start"
        assert time.monotonic() < deadline, f"{process.args[0]} does not listen"
        time.sleep(0.02)


@contextmanager
def nginx(folder, locations):
    """Run nginx with its defaults and these `location` blocks, and yield its port."""
    port = free_port()
    settings = folder / "nginx.conf"
    settings.write_text(_NGINX_SETTINGS.format(port=port, locations=locations))
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", settings, "-e", "stderr"]) as process:
        try:
            wait_until_listening(process, port)
            yield port
        finally:
            process.terminate()
