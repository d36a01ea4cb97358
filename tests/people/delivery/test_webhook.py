import base64
import time
from email.utils import formatdate

import pytest
from certificates import self_signed
from receivers import eventually, free_port, web_server

from seewhy.people.camera_state import CameraState
from seewhy.people.delivery import Camera, receivers_for
from seewhy.runtime.errors import SeewhyError

pytestmark = pytest.mark.slow

GATE = Camera("gate.mp4", "gate.mp4")


def webhook(url):
    return receivers_for(GATE, webhook=url)[0]


def enter(number):
    return {"event": "enter", "id": number, "name": "door", "frame": 120, "time": 12.0}


def ids(events):
    return [event["id"] for event in events]


def test_events_arrive_in_order_with_their_snapshots_and_the_login(monkeypatch, state):
    with web_server() as server:
        monkeypatch.setenv("HOOK", f"http://me:a?b@{server.address}/hook/é?key=1")
        with webhook("env:HOOK") as hook:
            hook.send(enter(3), b"\xff\n\xd8")
            hook.occupancy("door", 1)
            hook.camera_state(CameraState.LOST)
            hook.send(enter(4))
    said = "Person 3 entered door (gate.mp4)"
    assert server.taken[0] == enter(3) | {"snapshot": "/wrY", "text": said, "content": said}
    assert (ids(server.taken), server.posts[0].path) == ([3, 4], "/hook/%C3%A9?key=1")
    assert server.posts[0].headers["Authorization"] == f"Basic {base64.b64encode(b'me:a?b').decode()}"
    assert not list(state.glob("outbox/*"))


def test_a_name_stays_text_in_slack_and_discord():
    with web_server() as server, webhook(f"http://{server.address}") as hook:
        hook.send({"event": "leave", "id": 1, "name": "<!here> @everyone", "seconds": 2.54})
    assert server.taken[0]["text"] == "Person 1 left &lt;!here&gt; @everyone after 2.5 s (gate.mp4)"
    assert server.taken[0]["content"] == "Person 1 left \\<!here\\> @\u200beveryone after 2.5 s (gate.mp4)"


@pytest.mark.parametrize("status", [503, 429, 500, 502, 404, 401, 307])
def test_a_server_that_fails_for_a_while_gets_every_event(caplog, status):
    def answer(_event):
        return status if len(server.posts) <= 20 else 200

    with web_server(answer) as server, webhook(f"http://{server.address}/secret") as hook:
        for number in range(6):
            hook.send(enter(number))
    assert sorted(ids(server.taken)) == list(range(6))
    assert status not in (503, 429) or ids(server.taken) == list(range(6))
    assert len({post.headers["Idempotency-Key"] for post in server.posts}) == 6
    assert caplog.text.count(f"{status}{'' if status > 420 else ' (check the URL)'}; trying again") == 1
    assert caplog.text.count("set aside") == (0 if status in (503, 429) else 1)
    assert "secret" not in caplog.text


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_even_as_the_run_ends(impatient, as_date):
    pause = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
    with web_server([(429, {"Retry-After": pause})]) as server, webhook(f"http://{server.address}") as hook:
        hook.send(enter(0))
    assert ids(server.taken) == [0]
    assert server.posts[1].at - server.posts[0].at > 0.9


@pytest.mark.parametrize("status", [500, 400, 404])
@pytest.mark.parametrize("bad", [{1}, set(range(15)), {0, 2, 4, 19}])
def test_events_that_always_fail_block_no_other_and_wait_for_the_next_run(impatient, caplog, status, bad):
    failing = set(bad)
    with web_server(lambda event: status if event["id"] in failing else 200) as server:
        with webhook(f"http://{server.address}") as hook:
            for number in range(20):
                hook.send(enter(number))
            eventually(lambda: len(server.taken) == 20 - len(bad))
        assert ids(server.taken) == [number for number in range(20) if number not in bad]
        assert f"{len(bad)} event{'s' * (len(bad) > 1)} could not be delivered" in caplog.text
        failing.clear()
        with webhook(f"http://{server.address}"):
            eventually(lambda: len(server.taken) == 20)
    assert sorted(ids(server.taken)) == list(range(20))


def posted(server):
    return ids(post.event for post in server.posts)


@pytest.mark.parametrize(("status", "tries"), [(500, 3), (400, 1)])
def test_an_event_has_its_tries_in_order_and_then_waits_behind_the_others(status, tries):
    with web_server([status] * tries) as server, webhook(f"http://{server.address}") as hook:
        server.answering.clear()
        for number in range(3):
            hook.send(enter(number))
        server.answering.set()
    assert posted(server) == [0] * tries + [1, 2, 0]


def test_a_server_that_is_down_has_nothing_set_aside(state, impatient):
    with webhook(f"http://127.0.0.1:{free_port()}") as hook:
        for number in range(3):
            hook.send(enter(number))
    assert [file.suffix for file in state.glob("outbox/*/*")] == [".event"] * 3


def test_a_server_that_fails_for_a_whole_run_gets_every_event_and_snapshot_in_the_next(impatient):
    status = 500
    with web_server(lambda _event: status) as server:
        with webhook(f"http://{server.address}") as hook:
            for number in range(4):
                hook.send(enter(number), b"picture")
            eventually(lambda: posted(server).count(3) > 4)
        status = 200
        with webhook(f"http://{server.address}"):
            eventually(lambda: len(server.taken) == 4)
    assert sorted(ids(server.taken)) == [0, 1, 2, 3]
    assert all("snapshot" in event for event in server.taken)


def test_events_that_are_set_aside_take_turns_and_hold_up_no_new_one(impatient):
    with (
        web_server(lambda event: 400 if event["id"] < 3 else 200) as server,
        webhook(f"http://{server.address}") as hook,
    ):
        server.answering.clear()
        for number in range(3):
            hook.send(enter(number))
        server.answering.set()
        eventually(lambda: len(server.posts) >= 9)
        assert posted(server)[:9] == [0, 1, 2] * 3
        hook.send(enter(3))
        before = len(server.posts)
        eventually(lambda: server.taken)
        assert posted(server).index(3) <= before + 1  # one try may have been under way


def test_an_event_that_was_set_aside_is_tried_again_in_the_same_run():
    failing = {0}
    with (
        web_server(lambda event: 500 if event["id"] in failing else 200) as server,
        webhook(f"http://{server.address}") as hook,
    ):
        hook.send(enter(0))
        hook.send(enter(1))
        eventually(lambda: len(server.posts) > 7)
        failing.clear()
        eventually(lambda: ids(server.taken) == [1, 0])


@pytest.mark.parametrize("status", [413, 400, 500])
def test_an_event_that_is_too_large_goes_without_its_picture(status):
    with (
        web_server(lambda event: status if "snapshot" in event else 200) as server,
        webhook(f"http://{server.address}") as hook,
    ):
        hook.send(enter(0), bytes(1000))
        hook.send(enter(1), bytes(1000))
    assert ids(server.taken) == [0, 1]


def test_a_certificate_is_checked(tmp_path, caplog, impatient):
    context, certificate = self_signed(tmp_path)
    with web_server(tls=context) as server:
        with webhook(f"https://{server.address}") as wary:
            wary.send(enter(0))
            eventually(lambda: "certificate is not trusted" in caplog.text)
        assert not server.posts
        with webhook(f"https://{server.address}#trust={certificate}") as trusting:
            trusting.send(enter(1))
    assert ids(server.taken) == [0, 1]


@pytest.mark.parametrize(
    "url", ["me:secret@host", "ftp://secret@host", "mqtt://", "mqtt://h/a/#", "mqtt://h?pw=secret"]
)
@pytest.mark.parametrize("kind", ["webhook", "mqtt"])
def test_a_url_of_the_wrong_form_is_refused_at_once(url, kind):
    with pytest.raises(SeewhyError, match="URL") as caught:
        receivers_for(GATE, **{kind: url})
    assert "secret" not in str(caught.value)
