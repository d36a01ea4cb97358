import json
import re
import socket
import subprocess
import sys

import pytest
from certificates import self_signed
from receivers import Mosquitto, eventually

from seewhy.media.sources import live_source
from seewhy.people.announcer import Announcer, Destinations, News
from seewhy.people.camera_state import CameraState
from seewhy.people.delivery import Camera, receivers_for
from seewhy.people.events.event import Event
from seewhy.people.events.rule import EventKind
from seewhy.people.frames import Gap
from seewhy.people.outputs.base import feed
from seewhy.people.outputs.events import Announcements

pytestmark = pytest.mark.slow

ENTER = {"event": "enter", "id": 3, "name": "door", "frame": 120, "time": 12.0}
KILLED = """
import sys
from seewhy.people.announcer import Announcer, Destinations
from seewhy.people.events.event import Event
from seewhy.people.events.rule import EventKind
from seewhy.people.frames import Gap
from seewhy.people.outputs.base import feed
from seewhy.people.outputs.events import Announcements
from seewhy.people.delivery import Camera, receivers_for
with receivers_for(Camera("gate", "gate", ["door", "till"], ["kerb"]), mqtt=sys.argv[1])[0] as broker:
    broker.occupancy("till", 1)
    sys.stdin.read()
"""


def mqtt(url, name="gate", zones=(), lines=()):
    return receivers_for(Camera(name, name, zones, lines), mqtt=url)[0]


def heard(client, ending):
    return [payload for topic, payload in client.heard if topic.endswith(ending)]


def sensors(retained, kind):
    pattern = rf"homeassistant/{kind}/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"
    found = [json.loads(body) for topic, body in retained.items() if re.fullmatch(pattern, topic)]
    return {sensor["name"]: sensor for sensor in found}


def test_home_assistant_finds_each_zone_and_follows_it(tmp_path):
    zones = ["door", "Tür #1/+", "Tor #1/+"]
    with Mosquitto(tmp_path, "a?b") as broker, broker.listening() as client:
        with mqtt(broker.url, "rtsp://cam/main", zones) as receiver:
            eventually(lambda: heard(client, "/status"))
            for people in (1, 1, 2, 0, 1):
                receiver.occupancy("door", people)
            receiver.send(ENTER, b"\xff\xd8")
        eventually(lambda: b"offline" in heard(client, "/status"))
        retained = broker.retained()

    found = sensors(retained, "binary_sensor")
    assert (set(found), len({each["unique_id"] for each in found.values()})) == (set(zones), 3)
    door = found["door"]
    assert (door["device_class"], door["device"]["name"]) == ("occupancy", "rtsp://cam/main")
    assert [retained[found[zone]["state_topic"]] for zone in zones] == [b"ON", b"OFF", b"OFF"]
    assert heard(client, door["state_topic"]) == [b"OFF", b"ON", b"OFF", b"ON"]
    people = [json.loads(each)["people"] for each in heard(client, door["json_attributes_topic"])]
    assert people == [0, 1, 2, 0, 1]
    of_the_door = [payload for topic, payload in client.heard if "/zones/door/" in topic]
    assert of_the_door[-2:] == [b'{"people": 1}', b"ON"]
    assert heard(client, door["availability_topic"]) == [b"online", b"offline"]
    assert heard(client, "/snapshot") == [b"\xff\xd8"]
    assert [*map(json.loads, heard(client, "/events"))] == [ENTER]
    assert not any(topic.endswith(("/snapshot", "/events")) for topic in retained)


def test_a_line_has_a_running_total_for_each_direction(tmp_path):
    with Mosquitto(tmp_path) as broker:
        announcer = Announcer(Camera("gate", "gate", lines=["kerb"]), Destinations(mqtt=broker.url))
        crossing = Event(EventKind.IN, 3, "kerb", 1.0, 1.0)
        feed([Announcements(announcer, live=None)], [Gap(False, (crossing,), {})] * 2)
        retained = broker.retained()
    found = sensors(retained, "sensor")
    totals = {name: retained[sensor["state_topic"]] for name, sensor in found.items()}
    assert totals == {"kerb in": b"2", "kerb out": b"0", "state": b"stopped"}
    assert found["kerb in"]["state_class"] == "total_increasing"


def test_a_lost_camera_is_unavailable_even_when_the_broker_restarts(tmp_path):
    broker = Mosquitto(tmp_path)
    status = "seewhy/gate/status"
    with mqtt(broker.url, zones=["door"]) as receiver:
        with broker:
            eventually(lambda: broker.retained().get(status) == b"online")
            receiver.camera_state(CameraState.LOST)
            eventually(lambda: broker.retained().get(status) == b"offline")
        with broker, broker.listening() as client:
            eventually(lambda: heard(client, status))
            assert broker.retained()[status] == b"offline"
            receiver.camera_state(CameraState.LIVE)
            eventually(lambda: heard(client, status)[:2] == [b"offline", b"online"])


def test_a_broker_that_was_down_gets_every_event_and_the_latest_states(tmp_path, caplog):
    kept = ["persistence true", f"persistence_location {tmp_path}/"]
    broker = Mosquitto(tmp_path, settings=kept)
    with mqtt(f"{broker.url}/shop/gate?discovery=ha", "a.mp4", ["door", "till"]) as receiver:
        with broker:
            receiver.occupancy("door", 1)
            eventually(lambda: broker.retained().get("shop/gate/zones/door/occupancy") == b"ON")
            with broker.listening(session="kept"):
                pass
        caplog.clear()
        eventually(lambda: "Connection refused" in caplog.text)
        receiver.occupancy("till", 1)
        for number in range(12):
            receiver.send(ENTER | {"id": number})
        with broker, broker.listening(session="kept") as client:
            eventually(lambda: len(heard(client, "/events")) == 12)
            retained = broker.retained()
    assert [json.loads(event)["id"] for event in heard(client, "/events")] == list(range(12))
    assert [retained[f"shop/gate/zones/{zone}/occupancy"] for zone in ("door", "till")] == [b"ON", b"ON"]
    assert retained["shop/gate/status"] == b"online"
    assert "ha/binary_sensor/shop_gate/door/config" in retained
    assert "secret" not in caplog.text


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_a_snapshot_over_the_brokers_limit_is_left_out(tmp_path, caplog, limit):
    with Mosquitto(tmp_path, settings=[f"{limit} 2000"]) as broker, broker.listening() as client:
        with mqtt(broker.url) as receiver:
            for number, size in enumerate([5000, 4900, 5100, 100]):
                receiver.send(ENTER | {"id": number}, bytes(size))
        eventually(lambda: len(heard(client, "/events")) == 4)
    assert [json.loads(event)["id"] for event in heard(client, "/events")] == [0, 1, 2, 3]
    assert heard(client, "/snapshot") == [bytes(100)]
    assert caplog.text.count("raise its limit") == 1


def test_after_a_kill_the_true_states_come_before_online_and_old_sensors_go(tmp_path):
    status = "seewhy/gate/status"
    till = "seewhy/gate/zones/till/occupancy"
    old = [
        "homeassistant/binary_sensor/seewhy_gate/door/config",
        "homeassistant/sensor/seewhy_gate/kerb-in/config",
    ]
    with Mosquitto(tmp_path) as broker, broker.listening() as client:
        with subprocess.Popen([sys.executable, "-c", KILLED, broker.url], stdin=subprocess.PIPE) as run:
            eventually(lambda: (till, b"ON") in client.heard and old[1] in dict(client.heard))
            run.kill()
        eventually(lambda: (status, b"offline") in client.heard)
        client.heard.clear()
        with mqtt(broker.url, zones=["till"]):
            eventually(lambda: all((topic, b"") in client.heard for topic in old))
            assert client.heard.index((till, b"OFF")) < client.heard.index((status, b"online"))
            client.heard.clear()
            client.publish(status, "offline", retain=True)
            client.publish("homeassistant/status", "online")
            eventually(lambda: (status, b"online") in client.heard and heard(client, "/till/config"))


@pytest.mark.parametrize(
    "url", ["rtsp://nvr/cam/realmonitor?channel={}&subtype=0", "rtsp://nvr/user=a_password=secret_channel={}"]
)
def test_two_cameras_of_one_recorder_have_their_own_topics(tmp_path, url):
    with Mosquitto(tmp_path) as broker:
        for source in (live_source(url.format(channel)) for channel in (1, 2)):
            with receivers_for(Camera(source.name, source.identity, ["door"]), mqtt=broker.url)[
                0
            ] as receiver:
                receiver.send(ENTER)
        retained = broker.retained()
    assert sum(topic.endswith("/occupancy") for topic in retained) == 2
    assert sum(topic.endswith("/door/config") for topic in retained) == 2
    assert "secret" not in str(retained)


def test_a_certificate_is_checked(tmp_path, caplog):
    certificate = self_signed(tmp_path)[1]
    with Mosquitto(tmp_path, certificate=certificate) as broker, broker.listening() as client:
        with mqtt(broker.url):
            eventually(lambda: "certificate is not trusted" in caplog.text)
        with mqtt(f"{broker.url}#trust={certificate}") as trusting:
            trusting.send(ENTER)
        eventually(lambda: heard(client, "/events"))


def test_a_wrong_password_is_named(tmp_path, caplog):
    with Mosquitto(tmp_path) as broker, mqtt(broker.url.replace("secret", "guess")):
        eventually(lambda: "check the user and the password" in caplog.text)
    assert "guess" not in caplog.text


def test_events_that_the_brokers_acl_denies_wait_in_order_until_it_allows_them(tmp_path, caplog, impatient):
    rules = tmp_path / "acl"
    rules.write_text("user me\ntopic read #\ntopic write ready\n")
    broker = Mosquitto(tmp_path, settings=[f"acl_file {rules}"])
    with broker, mqtt(broker.url) as receiver:
        for number in range(3):
            receiver.send(ENTER | {"id": number})
        eventually(lambda: "refuses the events (Not authorized)" in caplog.text)
    assert "let this user write to seewhy/gate/# and homeassistant/#" in caplog.text
    assert "3 events could not be delivered" in caplog.text

    rules.write_text("user me\ntopic readwrite #\n")
    with broker, broker.listening() as client, mqtt(broker.url):
        eventually(lambda: len(heard(client, "/events")) == 3)
    assert [json.loads(event)["id"] for event in heard(client, "/events")] == [0, 1, 2]


def test_denied_sensors_and_snapshots_are_named_and_hold_up_no_event(tmp_path, caplog):
    rules = tmp_path / "acl"
    rules.write_text("user me\ntopic read #\ntopic write ready\ntopic write seewhy/gate/events\n")
    broker = Mosquitto(tmp_path, settings=[f"acl_file {rules}"])
    with broker, broker.listening() as client, mqtt(broker.url) as receiver:
        eventually(lambda: "refuses a message (Not authorized)" in caplog.text)
        receiver.send(ENTER, b"\xff\xd8")
        eventually(lambda: heard(client, "/events"))


@pytest.mark.parametrize("answer", [b"\x20\x02\x00\x01", b""], ids=["says so", "hangs up"])
def test_a_broker_without_mqtt_5_gets_3_1_1(answer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        with mqtt(f"mqtt://127.0.0.1:{listener.getsockname()[1]}"):
            with listener.accept()[0] as connection:
                assert b"MQTT\x05" in connection.recv(4096)
                connection.sendall(answer)
            with listener.accept()[0] as connection:
                assert b"MQTT\x04" in connection.recv(4096)
                connection.sendall(b"\x20\x02\x00\x00")
                assert b"seewhy/gate/" in connection.recv(4096)


def test_a_zone_with_only_an_undecided_visitor_is_unknown_and_not_empty(tmp_path):
    camera = Camera("gate", "gate", ["door"], has_logbook=True, has_query=True)
    with Mosquitto(tmp_path) as broker, Announcer(camera, Destinations(mqtt=broker.url)) as announcer:
        totals = {("door", "undecided"): 4}
        announcer.announce(News([], {"door": 0}, totals, CameraState.LIVE, undecided={"door": 1}))
        eventually(lambda: "door undecided" in sensors(broker.retained(), "sensor"))
        retained = broker.retained()
    door = sensors(retained, "binary_sensor")["door"]
    assert retained[door["state_topic"]] == b"None"
    assert json.loads(retained[door["json_attributes_topic"]]) == {"people": 0, "undecided": 1}
    assert retained[sensors(retained, "sensor")["door undecided"]["state_topic"]] == b"4"
