import errno
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from receivers import eventually, free_port, web_server

from seewhy.people.delivery import Camera, outbox, receivers_for

KILLED = """
import os, sys
from seewhy.people.delivery import Camera, receivers_for
with receivers_for(Camera("gate", "gate"), sys.argv[1])[0] as hook:
    for number in range(5):
        hook.send({"event": "enter", "id": number, "name": "door"}, b"picture")
    os._exit(9)
"""


def webhook(url, camera="gate"):
    return receivers_for(Camera(camera, camera), webhook=url)[0]


def enter(number):
    return {"event": "enter", "id": number, "name": "door"}


def ids(server):
    return [event["id"] for event in server.taken]


def test_a_killed_runs_events_are_private_and_go_first_in_the_next_run(state, caplog):
    port = free_port()
    url = f"http://me:secret@127.0.0.1:{port}/secret"
    subprocess.run([sys.executable, "-c", KILLED, url], check=False)
    files = sorted(state.glob("outbox/*/*"))
    assert len(files) == 5
    assert os.name != "posix" or not files[0].parent.stat().st_mode & 0o077
    assert not any(b"secret" in bytes(file) + file.read_bytes() for file in files)
    files[1].write_bytes(b"")  # as a power cut may leave it
    with web_server(port=port) as server:
        with webhook(url, "another camera"):
            pass
        assert not server.posts
        with webhook(url.replace("me:secret", "me:changed")) as hook:
            hook.send(enter(5))
    assert ids(server) == [0, 2, 3, 4, 5]
    assert "is damaged" in caplog.text


@pytest.mark.slow
def test_a_receiver_that_hangs_costs_no_event_and_no_memory():
    with web_server() as server, webhook(f"http://{server.address}") as hook:
        server.answering.clear()
        hook.send(enter(0))
        eventually(lambda: server.posts)
        tracemalloc.start()
        for number in range(1, 1200):
            hook.send(enter(number), os.urandom(10_000))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        server.answering.set()
    assert ids(server) == list(range(1200))
    assert held < 2_000_000


def test_two_runs_at_once_do_not_share_a_queue(state):
    port = free_port()
    with webhook(f"http://127.0.0.1:{port}") as hook:
        hook.send(enter(7))
        subprocess.run([sys.executable, "-c", KILLED, f"http://127.0.0.1:{port}"], check=False)
        assert sorted(len(list(folder.iterdir())) for folder in state.glob("outbox/[!.]*")) == [1, 5]
        with web_server(port=port) as server:
            eventually(lambda: ids(server) == [7])


def test_on_a_full_disk_events_still_arrive_in_order(monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with web_server() as server, webhook(f"http://{server.address}") as hook:
        server.answering.clear()
        hook.send(enter(0))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", full)
            patch.setattr(outbox, "_MEMORY_BYTES", 2500)
            for number in (1, 2, 3):
                hook.send(enter(number), bytes(1000))
        hook.send(enter(4))
        server.answering.set()
    assert ids(server) == [0, 1, 2, 4]
    assert "No space left" in caplog.text
    assert "1 event could be neither delivered nor stored" in caplog.text


def test_with_no_folder_for_the_queue_a_refused_event_is_not_lost(state):
    state.write_text("a file")
    with web_server([400]) as server, webhook(f"http://{server.address}") as hook:
        hook.send(enter(0))
    assert ids(server) == [0]


def test_what_an_earlier_release_set_aside_is_sent(state, impatient):
    port = free_port()
    with webhook(f"http://127.0.0.1:{port}") as hook:
        for number in range(3):
            hook.send(enter(number))
    first, second, _ = sorted(state.glob("outbox/*/*"))
    first.rename(first.with_suffix(".refused"))
    second.rename(second.with_suffix(".postponed"))
    with web_server(port=port) as server, webhook(f"http://127.0.0.1:{port}"):
        eventually(lambda: ids(server) == [2, 0, 1])


def test_with_no_folder_for_the_queue_events_still_arrive(state):
    state.write_text("a file")
    with web_server() as server, webhook(f"http://{server.address}") as hook:
        hook.send(enter(0))
    assert ids(server) == [0]
