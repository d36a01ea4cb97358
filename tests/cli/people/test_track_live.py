"""A live run against a camera that stalls, restarts, changes size and jumps in time, and receivers that
come late.
"""

import json
import socket
import threading
import time
from contextlib import ExitStack, suppress
from datetime import datetime

import numpy as np
import pytest
from clips import transport_stream
from receivers import Mosquitto, free_port, web_server
from recorders import footage

pytestmark = pytest.mark.slow
pytest_plugins = ["recorders"]
WALK = footage(2, 6)[:32]  # red crosses the middle, and is still in view at the end


def play(listener, between):
    """Three connections. Each ends in a stall. The second has twice the size, and the third's stamps jump."""
    steps = np.arange(len(WALK)) / 10
    large = [each.repeat(2, 0).repeat(2, 1) for each in WALK]
    with listener, suppress(OSError):
        for pictures, stamps in (WALK, steps), (large, steps), (WALK, steps + 5000 * (steps > 1)):
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
                for piece in transport_stream(pictures, stamps):
                    connection.sendall(piece)
                    time.sleep(0.1)
                time.sleep(7)
            between()


def test_no_stay_is_left_open_no_time_is_false_and_no_event_is_lost(blocks, cli, tmp_path):
    listener = socket.create_server(("127.0.0.1", 0))
    port = free_port()
    broker = Mosquitto(tmp_path)
    hooks = []
    with ExitStack() as running:

        def start_receivers():
            if not hooks:
                hooks.append(running.enter_context(web_server(port=port)))
                running.enter_context(broker)

        camera = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        began = time.time()
        threading.Thread(target=play, args=(listener, start_receivers), daemon=True).start()
        marks = "--zone", "floor=0,.5 1,.5 1,1 0,1", "--line", "gate=.5,1 .5,.3"
        outputs = (
            "--events",
            tmp_path / "events",
            "--webhook",
            f"http://127.0.0.1:{port}/",
            "--mqtt",
            broker.url,
        )
        cli("people", "track", camera, "--reconnect", 4, *marks, *outputs)
        ended = time.time()
        retained = broker.retained()

    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    assert [event["event"] for event in events] == ["enter", "cross", "leave"] * 3
    assert [event["clock"] for event in hooks[0].taken] == [event["clock"] for event in events]
    assert all(began < datetime.fromisoformat(event["clock"]).timestamp() < ended for event in events)
    assert all(1 < event["seconds"] < 6 for event in events[2::3])
    states = {topic.rpartition("/")[2]: value for topic, value in retained.items()}
    assert (states["in"], states["occupancy"], states["status"]) == (b"3", b"OFF", b"offline")
